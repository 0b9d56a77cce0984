"""When draws can be trusted. Every threshold is defined here, once."""

import numpy as np
import xarray as xr

MAX_R_HAT = 1.01
MIN_ESS = 400
MAX_PARETO_K = 0.7


def sampling_problems(posterior: xr.Dataset, statistics: xr.Dataset) -> list[str]:
    """What is wrong with a set of chains, in plain sentences. Empty when they converged."""
    from arviz_stats.base import array_stats

    r_hat, ess = {}, {}
    for name, variable in posterior.data_vars.items():
        values = variable.to_numpy().reshape(*variable.shape[:2], -1)
        values = values[..., np.ptp(values, axis=(0, 1)) > 0]
        if values.size:
            r_hat[name] = np.max(array_stats.rhat(values, chain_axis=0, draw_axis=1))
            ess[name] = np.min(array_stats.ess(values, chain_axis=0, draw_axis=1))

    problems = []
    if not r_hat:
        return ["Sampling did not converge: the chains never moved."]
    if r_hat[worst := max(r_hat, key=r_hat.__getitem__)] > MAX_R_HAT:
        problems.append(
            f"Sampling did not converge: the chains disagree about {worst} "
            f"(R-hat {r_hat[worst]:.3f}, above {MAX_R_HAT})."
        )
    if ess[worst := min(ess, key=ess.__getitem__)] < MIN_ESS:
        problems.append(
            f"Sampling did not converge: {worst} rests on {ess[worst]:.0f} effective draws, "
            f"fewer than {MIN_ESS}."
        )
    if divergences := int(np.sum(statistics.get("diverging", 0))):
        problems.append(
            f"Sampling had {divergences} divergences, so part of the posterior may be missed."
        )
    return problems

"""The context regression's posterior in one form, whichever way it was found."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import xarray as xr

from bayes_review.helpfulness.context.context_data import context_data
from bayes_review.helpfulness.context.design import WIDE, Problem, Regression
from bayes_review.inference.fitters import sparse_laplace
from bayes_review.inference.fitters.choice import Posterior, Sampling, sample_hierarchy
from bayes_review.inference.priors import Prior
from bayes_review.inference.program import Program, program_for

if TYPE_CHECKING:
    import pymc as pm

TOLERANCE = 0.02


class Estimate(NamedTuple):
    posterior: Posterior
    regression: Regression
    covariance: np.ndarray
    effect_covariance: np.ndarray


def by_laplace(problem: Problem, how: Sampling) -> Estimate:
    rng = np.random.default_rng(how.seed)
    found = sparse_laplace.approximate(problem, TOLERANCE)
    weights = rng.multivariate_normal(found.weights, found.covariance, how.draws, method="cholesky")
    # A scale that may be near zero has no long right tail, so it is drawn as a folded Normal.
    scales = {
        name: scale * np.abs(rng.normal(1, deviation, how.draws))
        for name, scale, deviation in zip(
            problem.scales, found.scale, found.log_scale_sd, strict=True
        )
        if name != WIDE
    }
    scales["dispersion"] = found.dispersion * rng.lognormal(0, found.log_dispersion_sd, how.draws)
    variables = {name: (("chain", "draw"), values[None]) for name, values in scales.items()}
    divergence = sparse_laplace.divergence(problem, found, rng)
    draws = xr.Dataset(
        {**variables, "weight": (("chain", "draw", "term"), weights[None])},
        {"chain": [0], "draw": range(how.draws), "term": problem.layout.shared.labels},
        {"divergence": divergence, "effective_parameters": found.effective_parameters},
    )
    problems = []
    if not found.converged:
        problems.append(
            f"The Laplace approximation did not converge in {sparse_laplace.MAX_STEPS} steps."
        )
    if not divergence <= sparse_laplace.MAX_DIVERGENCE:
        problems.append(
            f"The Laplace approximation failed its check ({divergence:.3f} nats a parameter, above "
            f"{sparse_laplace.MAX_DIVERGENCE}), so intervals for effects are rough. "
            'The fitter "nuts" is slower and exact.'
        )
    return Estimate(
        Posterior(xr.DataTree.from_dict({"posterior": draws}), "laplace", problems),
        Regression(problem.layout, found.weights, found.effects, found.dispersion),
        found.covariance,
        found.effect_covariance,
    )


def by_nuts(problem: Problem, how: Sampling, own: pm.Model | None) -> Estimate:
    program = _program(problem) if own is None else Program.of(own)
    return from_chains(sample_hierarchy(program, how), problem)


def _program(problem: Problem) -> Program:
    """The built-in model, compiled once for all tables."""

    def build() -> pm.Model:
        from bayes_review.helpfulness.context.context_graph import context_model

        return context_model(problem)

    data, coords = context_data(problem)
    priors = {**problem.scales, "dispersion": problem.dispersion}
    structure = [
        (n, each.to_dict() if isinstance(each, Prior) else each) for n, each in priors.items()
    ]
    return program_for(structure, build, {n: values for n, (_, values) in data.items()}, coords)


def from_chains(sampled: Posterior, problem: Problem) -> Estimate:
    """Item effects are too many to keep as draws, so only their moments stay."""
    draws = sampled.tree["posterior"].to_dataset()
    weights = draws["weight"].to_numpy().reshape(-1, draws.sizes["term"])
    effects = draws["item_effect"].to_numpy().reshape(len(weights), *draws["item_effect"].shape[2:])
    centred = effects - effects.mean(axis=0)
    held: dict[str, Any] = {**problem.scales, "dispersion": problem.dispersion}
    zeros = xr.zeros_like(draws["weight"].isel(term=0, drop=True))
    kept = xr.Dataset(
        {
            name: draws[name] if name in draws else zeros + value
            for name, value in held.items()
            if name != WIDE
        }
    ).assign(weight=draws["weight"])
    sampled.tree["posterior"] = kept.merge(
        draws.drop_vars(["weight_raw", "item_effect_raw", "item_effect", "item", "effect"]),
        compat="override",
    )
    dispersion = float(kept["dispersion"].mean())
    return Estimate(
        sampled,
        Regression(problem.layout, weights.mean(axis=0), effects.mean(axis=0), dispersion),
        np.atleast_2d(np.cov(weights.T)),
        np.einsum("dij,dik->ijk", centred, centred) / len(weights),
    )

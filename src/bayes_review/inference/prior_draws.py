"""A model's prior, drawn and evaluated without compiling anything."""

import pymc as pm
import pytensor
import pytensor.tensor as pt
import xarray as xr
from pytensor.graph import rewrite_graph, vectorize_graph

from bayes_review.inference.compiler import INTERPRETED


def draw_prior(model: pm.Model, draws: int, seed: int) -> xr.Dataset:
    variables = [
        v
        for v in (*model.free_RVs, *model.deterministics)
        if not (v.ndim and v.name.endswith("_raw"))
    ]
    values = pm.draw(variables, draws, random_seed=seed, mode=INTERPRETED)
    named = {
        each.name: (
            (
                "chain",
                "draw",
                *model.named_vars_to_dims.get(
                    each.name, [f"{each.name}_dim_{axis}" for axis in range(each.ndim)]
                ),
            ),
            drawn[None],
        )
        for each, drawn in zip(variables, values, strict=True)
    }
    prior = xr.Dataset(named, {"chain": [0], "draw": range(draws)})
    return prior.assign_coords(
        {
            dim: list(labels)
            for dim, labels in model.coords.items()
            if dim in prior.dims and labels is not None
        }
    )


def log_prior(model: pm.Model, posterior: xr.Dataset) -> xr.Dataset:
    """The log density at each draw, of each free parameter that the posterior holds."""
    plain = pm.model.transform.conditioning.remove_value_transforms(model)
    variables = [variable for variable in plain.free_RVs if variable.name in posterior]
    draws = {}
    for variable in variables:
        values = posterior[variable.name].to_numpy()
        draws[plain.rvs_to_values[variable]] = pt.constant(values.reshape(-1, *values.shape[2:]))
    terms = [term.sum() for term in plain.logp(variables, sum=False)]
    terms = rewrite_graph(terms, include=("local_remove_check_parameter",))
    densities = pytensor.function([], vectorize_graph(terms, draws), mode=INTERPRETED)()
    shape = posterior.sizes["chain"], posterior.sizes["draw"]
    return xr.Dataset(
        {
            variable.name: (("chain", "draw"), density.reshape(shape))
            for variable, density in zip(variables, densities, strict=True)
        },
        {"chain": posterior["chain"], "draw": posterior["draw"]},
    )

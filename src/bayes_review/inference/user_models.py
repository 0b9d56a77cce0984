"""Whether a user's model, or their draws from it, belong to the table at hand."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pymc as pm
import xarray as xr
from pytensor.graph import Constant

from bayes_review.errors import InputError

REMEDY = "Call `build` on the same table, with the same settings, and add to that model."


def check_model(model: pm.Model, ours: pm.Model) -> None:
    """Refuse a model that does not extend `ours`."""
    if not isinstance(model, pm.Model):
        raise InputError(f"`model` takes a PyMC model. {REMEDY}")
    reported = [*model.free_RVs, *model.deterministics]
    _check_parameters({variable.name: variable.ndim for variable in reported}, ours)
    theirs = _data(model)
    _check_data({name: theirs.get(name) for name in _data(ours)}, ours)


def check_draws(tree: xr.DataTree, ours: pm.Model) -> None:
    """Refuse draws that came from another model or from other rows."""
    if not isinstance(tree, xr.DataTree) or "posterior" not in tree or "observed_data" not in tree:
        raise InputError(
            "Pass the whole result of pm.sample, with its posterior and observed_data."
        )
    _check_parameters({str(n): v.ndim - 2 for n, v in tree["posterior"].data_vars.items()}, ours)
    given = {name: tree["observed_data"].get(name) for name in (v.name for v in ours.observed_RVs)}
    _check_data(
        given | dict(tree["constant_data"].data_vars if "constant_data" in tree else {}), ours
    )


def _check_parameters(dimensions: Mapping[str, int], ours: pm.Model) -> None:
    for variable in (*ours.free_RVs, *ours.deterministics):
        if dimensions.get(variable.name) != variable.ndim:
            raise InputError(f"That model lacks this one's parameter {variable.name}. {REMEDY}")


def _check_data(given: Mapping[Any, object], ours: pm.Model) -> None:
    for name, values in _data(ours).items():
        theirs = np.asarray(given.get(name, values), float)
        if theirs.size != values.size or not np.allclose(
            theirs.ravel(), values.ravel(), equal_nan=True
        ):
            raise InputError(f"That model was built from other rows: its {name} differ. {REMEDY}")


def _data(model: pm.Model) -> dict[str, np.ndarray]:
    found = {variable.name: variable for variable in model.data_vars}
    for variable in model.observed_RVs:
        found[variable.name] = model.rvs_to_values[variable]
        for place, given in enumerate(variable.owner.inputs):
            if isinstance(given, Constant) and np.ndim(given.data):
                found[f"{variable.name}' histories ({place})"] = given
    return {
        name: np.asarray(v.data if isinstance(v, Constant) else v.eval(mode="FAST_COMPILE"), float)
        for name, v in found.items()
    }

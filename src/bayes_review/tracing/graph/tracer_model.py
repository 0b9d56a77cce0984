"""The tracer with levels as a PyMC model."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt

from bayes_review.inference.compiler import compiling
from bayes_review.tracing.graph.distribution import HiddenMastery
from bayes_review.tracing.graph.layout import Layout
from bayes_review.tracing.graph.model_data import layout_of, model_data
from bayes_review.tracing.inputs.encoding import Encoding
from bayes_review.tracing.inputs.sequences import Sequences
from bayes_review.tracing.model.description import Description
from bayes_review.tracing.model.emissions.gaussian import stretched
from bayes_review.tracing.model.parameters import FLOOR, Values, bounds, vary


@compiling()
def build_model(encoding: Encoding, sequences: Sequences) -> pm.Model:
    """The scores and their order are constants. Covariates are `pm.Data`."""
    data, coords = model_data(encoding, sequences)
    coords["row"] = np.arange(len(sequences.order))
    return _model(encoding.tracer, layout_of(encoding, sequences), data, coords)


def swappable_model(
    tracer: Description, layout: Layout, data: Mapping[str, Any], coords: Mapping[str, Any]
) -> pm.Model:
    """The same, with every array a named variable."""
    shared = Layout(*(pytensor.shared(each, name) for name, each in layout._asdict().items()))
    return _model(tracer, shared, data, coords)


def _model(
    tracer: Description, layout: Layout, data: Mapping[str, Any], coords: Mapping[str, Any]
) -> pm.Model:
    row = "row" if "row" in coords else None
    with pm.Model(coords=coords) as model:
        floored = any(parameter.floored for parameter in tracer.parameters)
        values: dict[str, Any] = {
            FLOOR: pm.Data(FLOOR, data[FLOOR]) if floored else 0.0,
            **tracer.fixed,
        }
        for parameter in tracer.parameters:
            if parameter.name in tracer.fixed:
                pm.Deterministic(parameter.name, pt.as_tensor(np.float64(values[parameter.name])))
            else:
                limits = bounds(parameter, values, tracer.parameters, pt)
                values[parameter.name] = parameter.prior.variable(parameter.name, *limits)
        if "group" in coords:
            information = pm.Data("group_information", data["group_information"], dims="group")
            values = _by_group(tracer, values, information)
        if "stretch" in data:
            values = stretched(values, pm.Data("stretch", data["stretch"]))

        names = [f"{term.name}_data" for term in tracer.terms]
        offsets = tracer.offsets([pm.Data(name, data[name], dims=row) for name in names], values)
        HiddenMastery(
            "scores",
            layout,
            emission=tracer.emission,
            dynamics=tracer.dynamics,
            levels=tracer.levels,
            groups="group" if "group" in coords else None,
            dims=row,
            **{p.name: values[p.name] for p in tracer.parameters if p.by_group},
            **offsets,
        )
    return model


def _by_group(tracer: Description, population: Values, information: Any) -> dict[str, Any]:
    """Partial pooling: each group deviates from the population by Normal(0, scale).

    The sampled variable is the deviation over its approximate posterior sd. That is centred for a
    group with much data and non-centred for one with little, so neither makes a funnel, and the
    joint mode of the scale is close to its marginal one.
    """
    deviations = {}
    for name in tracer.varying:
        scale = tracer.prior("group_scale").variable(
            f"{name}_scale", lower=0.0, default_transform=pm.distributions.transforms.log
        )
        stretch = pt.sqrt(1 + information * scale**2)
        deviations[name] = pm.Normal(f"{name}_raw", 0, stretch, dims="group") * scale / stretch
    values = vary(tracer.parameters, population, deviations, pt)
    for name in deviations:
        pm.Deterministic(f"{name}_by_group", values[name], dims="group")
    return values

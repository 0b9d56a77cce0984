"""The product's side of a comparison with `reference`."""

import numpy as np
import xarray as xr
from reference import Model

import bayes_review as br
from bayes_review.data.table import Table
from bayes_review.tracing.graph.layout import Layout, packed
from bayes_review.tracing.graph.op import ForwardBackward
from bayes_review.tracing.inputs.encoding import Encoding
from bayes_review.tracing.kernel.likelihood import SLOPES
from bayes_review.tracing.posterior.tracer_fit import TracerFit


def tracer_for(model, **settings):
    return br.Tracer(
        model.emission,
        model.dynamics,
        levels=model.levels if model.dynamics == "graded" else None,
        covariates=model.covariates("weight_"),
        learn_covariates=model.covariates("learn_weight_"),
        **settings,
    )


def fit_for(*models):
    """A fit whose posterior draws are the parameters of these reference models."""
    if len(models) == 1 and models[0].dynamics != "graded":
        return tracer_for(models[0]).with_parameters(**models[0].p)
    # With no `mastered_at` on record, graded mastery is the expected level, as in the reference.
    tracer = tracer_for(models[0])
    draws = {name: (("chain", "draw"), [[m.p[name] for m in models]]) for name in models[0].p}
    tree = xr.DataTree.from_dict({"posterior": xr.Dataset(draws)})
    details = {"seconds": 0.0, "problems": [], "encoding": Encoding(tracer).to_dict()}
    described = TracerFit.describe(tree, model=tracer.to_dict(), fitter="given", seed=0, **details)
    return TracerFit(described)


def kernel_likelihood(fit, table, vectors=None, slopes=True):
    """The fitting kernel's log likelihood and gradient, by default at the fit's first draw."""
    sequences = fit.encoding.sequences(table)
    layout, (_, variant, _, _) = Layout.of(sequences, fit.tracer.states), fit.ensemble._in_lanes
    shared, by_row = kernel_parameters(fit, table) if vectors is None else vectors
    scores = packed(fit.tracer.family, layout.value, layout.size, layout.unit, layout.slots)
    layout.blocks[:, SLOPES] = slopes
    op, found = ForwardBackward(variant), [[None], [None], [None]]
    op.perform(None, [shared, by_row, np.empty(0), *scores, layout.slots, layout.blocks], found)
    return found[0][0].sum(), (found[1][0], found[2][0])


def kernel_parameters(fit, table):
    sequences, (_, variant, vectors, _) = fit.encoding.sequences(table), fit.ensemble._in_lanes
    by_row = fit.ensemble.by_row(sequences)
    own = np.hstack([np.empty((len(table), 0)), *(by_row[name][:, 0] for name in variant.by_row)])
    return vectors[..., 0], sequences.unsorted(own)


def fit_without_sampling(tracer, table):
    """All that a fit learns from its rows, with the reference's values as its one draw."""
    encoding, _ = Encoding.learn(tracer, Table(table))
    values = Model(tracer.emission, tracer.dynamics).p
    draws = {p.name: (("chain", "draw"), [[values.get(p.name, 0.4)]]) for p in tracer.parameters}
    tree = xr.DataTree.from_dict({"posterior": xr.Dataset(draws)})
    if tracer.adjust:
        tree["adjustment"] = encoding.adjustment.to_tree()
    details = {"seconds": 0.0, "problems": [], "encoding": encoding.to_dict()}
    return TracerFit(
        TracerFit.describe(tree, model=tracer.to_dict(), fitter="given", seed=0, **details)
    )

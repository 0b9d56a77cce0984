"""Continuous ability as a PyMC model, with every hidden value as a variable."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayes_review.inference.compiler import compiling
from bayes_review.inference.observed import observe
from bayes_review.inference.priors import Prior
from bayes_review.tracing.continuous.effects import (
    active_parameters,
    forecast_columns,
    halves,
    motions,
    pool_design,
    pools_of,
    stretch_column,
    weight_priors,
)
from bayes_review.tracing.continuous.plan import Plan
from bayes_review.tracing.continuous.steps import Steps


@compiling()
def ability_model(plan: Plan, steps: Steps) -> pm.Model:
    """`scores` has the rows that give evidence, in the table's order."""
    tracer, sequences, columns = (
        plan.encoding.tracer,
        steps.sequences,
        forecast_columns(plan, steps),
    )
    scored = np.argsort(sequences.order)
    scored = scored[~np.isnan(sequences.values[scored])]
    coords: dict[str, Any] = {
        over: list(labels) for over, labels in plan.indexes.items() if len(labels)
    }
    coords |= {
        "person": list(sequences.keys["person"]),
        "entry": range(len(steps.slot)),
        "row": sequences.order[scored],
    }
    with pm.Model(coords=coords) as model:
        values = {
            p.name: _parameter(p.name, tracer.fixed.get(p.name, p.prior), *p.support)
            for p in active_parameters(plan)
        }
        values |= {
            name: _parameter(name, prior)
            for name, prior in weight_priors(plan, list(columns)).items()
        }
        design = pm.Data("design", np.array(list(columns.values())).T[scored])
        moved = {
            "location": design @ pt.stack([values[name] for name in columns]),
            "loading": 0.0,
            "spread": 0.0,
        }
        for pool in pools_of(plan):
            raw = pm.Normal(f"{pool.name}_raw", dims=pool.over)
            if pool.moves != "location" or pool.name in ("item", "skill"):
                raw = raw - raw.mean()
            effect = pm.Deterministic(
                f"{pool.name}_effect", raw * values[f"{pool.name}_scale"], dims=pool.over
            )
            cells = pool_design(plan, pool, steps)[scored].tocoo()
            moved[pool.moves] += pt.zeros(len(scored))[cells.row].inc(
                effect[cells.col] * cells.data
            )

        location = moved["location"] + (1 + moved["loading"]) * _state(values, steps)[scored]
        power = sum(values[term.name] for term in tracer.terms if term.kind == "spread_offset")
        spread, *lapse = [values[parameter.name] for parameter in tracer.family.noise] or [1.0]
        spread = spread * pt.exp(moved["spread"] + power * stretch_column(plan, steps)[scored])
        law, value, size = (
            tracer.family.law,
            tracer.family.tamed(sequences.values),
            sequences.data[:, 1],
        )
        observed = value[scored].astype(int if law.discrete else float)
        observe(
            law,
            "scores",
            size[scored].astype(int),
            location,
            spread,
            lapse,
            observed=observed,
            dims="row",
        )
    return model


def _parameter(name: str, prior: Prior | float, *bounds: float) -> Any:
    if isinstance(prior, Prior):
        return prior.variable(name, *bounds)
    return pm.Deterministic(name, pt.as_tensor(np.float64(prior)))


def _state(values: dict[str, Any], steps: Steps) -> Any:
    """Each row's lasting ability, plus both halves of its parts."""
    variance, moves = motions(values)
    lasting = (pt.sqrt(variance) * pm.Normal("lasting_raw", dims="person"))[steps.sequences.owner]
    found, total = halves(moves, steps.kind, steps.elapsed, lasting[steps.row], pt), 0.0
    for name, (kept, mean, sd) in zip(("slow", "fast"), found, strict=True):
        value, earlier = mean + sd * pm.Normal(f"{name}_raw", dims="entry"), steps.neighbours(-1)
        # Each pass doubles how far back the sum reaches. A first entry keeps nothing.
        while (earlier >= 0).any():
            value, kept = value + kept * value[earlier], kept * kept[earlier]
            earlier = np.where(earlier >= 0, earlier[earlier], -1)
        total += value
    return lasting + pt.zeros(len(steps))[steps.row].inc(steps.weight * total)

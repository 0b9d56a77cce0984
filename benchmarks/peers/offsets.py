"""What an offset by row adds to the cost of `HiddenMastery`'s log density and gradient."""

import functools
from collections.abc import Iterator

import numpy as np
import pandas as pd

import bayes_review as br
from benchmarks import workloads
from benchmarks.peers.comparison import compared, people
from benchmarks.peers.gradients import UNIT, Density, agreement, cpu_seconds, through_pymc
from benchmarks.table import Row

TARGET = 0.5  # of the scalar case's speed: at most twice its cost
WEIGHT = 0.05
DYNAMICS = {"initial": 0.3, "learn": 0.1}
EMISSIONS = {
    "gaussian": {"guess_mean": 0.4, "slip_mean": 0.2, "guess_sd": 0.2, "slip_sd": 0.15},
    "binary": {"guess": 0.25, "slip": 0.2},
    "votes": {"guess_mean": 0.4, "slip_mean": 0.2, "concentration": 10.0},
    "counts": {"low_rate": 4.0, "high_rate": 10.0, "shape": 1.5},
}


def offset(emission: str, quick: bool) -> Iterator[Row]:
    table, values = _table(emission, quick), DYNAMICS | EMISSIONS[emission]
    scalar, by_row = (_density(table, emission, list(values), shifted) for shifted in (False, True))
    point = np.array(list(values.values()))
    value, gradient = by_row(np.append(point, 0))
    same = agreement((value, gradient[:-1]), scalar(point))
    yield compared(
        f"`HiddenMastery`, {emission}, density and gradient with an offset by row",
        cpu_seconds(by_row, np.append(point, WEIGHT)) * 1e9 / len(table),
        "the same with no offset",
        cpu_seconds(scalar, point) * 1e9 / len(table),
        same._replace(description=f"at an offset of 0, {same.description}"),
        target=TARGET,
        unit=UNIT,
    )


def _table(emission: str, quick: bool) -> pd.DataFrame:
    table = workloads.cohort(people(quick), binary=emission == "binary")
    if emission in ("gaussian", "binary"):
        return table
    rng = np.random.default_rng(1)
    votes = 1 + rng.negative_binomial(1.2, 0.08, len(table))
    return table.assign(votes=votes, helpful=rng.binomial(votes, table["score"]))


def _density(table: pd.DataFrame, emission: str, names: list[str], shifted: bool) -> Density:
    """Priors are flat, so that only the distribution is timed."""
    import pymc as pm

    with pm.Model() as model:
        parameters = {name: pm.Flat(name) for name in names}
        if shifted:
            # The weight's gradient needs that of every row's offset.
            covariate = np.random.default_rng(1).normal(size=len(table))
            parameters["offset"] = pm.Flat("weight") * covariate
        br.HiddenMastery("scores", table, emission=emission, **parameters)
    return through_pymc(model)


CASES = {f"offset-{emission}": functools.partial(offset, emission) for emission in EMISSIONS}

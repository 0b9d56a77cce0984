"""The Gaussian tracer's log density and its gradient, on one core."""

import functools
import time
import timeit
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

import bayes_review as br
from bayes_review.inference.program import Program
from bayes_review.tracing.graph.level_fitting import Compiled
from bayes_review.tracing.inputs.encoding import sd_floor
from benchmarks import workloads
from benchmarks.peers.comparison import PLAIN_PRIORS, Agreement, compared, people
from benchmarks.peers.environments import STAN
from benchmarks.table import Row

if TYPE_CHECKING:
    import pymc as pm

type Density = Callable[[np.ndarray], tuple[float, np.ndarray]]

UNIT = "ns a score"
ROUNDING = 1e-8
# Unconstrained, in the order of the model's parameters. Near the truth, but no slope is near zero.
POINT = np.array([-0.7, -2.0, -0.5, -0.6, -1.5, -1.8])


def uneven(quick: bool) -> Iterator[Row]:
    yield from _against_scan("Log density and gradient", workloads.cohort(people(quick)), 50)


def equal(quick: bool) -> Iterator[Row]:
    scores = workloads.histories(np.full(people(quick), workloads.MEAN_LENGTH))
    yield from _against_scan("The same, equal histories", scores, 5)


def long(quick: bool) -> Iterator[Row]:
    rows, length = 40_000 if quick else 400_000, workloads.MEAN_LENGTH
    even = workloads.histories(np.full(rows // length, length), forget=0.05)
    uneven = even.assign(person=even["person"].mask(even.index < rows // 4, "one"), time=even.index)
    ours, spread = (cpu_seconds(_program(each)) * 1e9 / rows for each in (uneven, even))
    by_row = br.Tracer().with_parameters(**_values(uneven)).predict(uneven)["log_score"].sum()
    gap = abs(_program(uneven).log_likelihoods(POINT).sum() / by_row - 1)
    yield compared(
        f"A gradient with one history of {rows // 4:,} among {rows:,} rows",
        ours,
        "the same rows, spread evenly",
        spread,
        Agreement(f"likelihood within {gap:.0e} of the trace's, relative", gap <= ROUNDING),
        target=0.5,
        unit=UNIT,
    )


def stan(quick: bool) -> Iterator[Row]:
    scores = workloads.cohort(people(quick))
    model = br.Tracer(priors=PLAIN_PRIORS).build(scores)
    point = _values(scores)
    floor = sd_floor(scores["score"].to_numpy())
    peer = STAN.ask(scores, job="gradient", point=point, sd_floor=floor)
    ours = through_pymc(model)
    yield compared(
        "Log density and gradient, through PyMC",
        cpu_seconds(ours) * 1e9 / len(scores),
        peer["name"],
        peer["seconds"] * 1e9 / len(scores),
        agreement(ours(POINT), (peer["logp"], peer["gradient"])),
        target=50,
        unit=UNIT,
    )


def through_pymc(model: pm.Model) -> Density:
    """The function that PyMC's own samplers call."""
    density = model.logp_dlogp_function(ravel_inputs=True, mode="NUMBA")
    density.set_extra_values({})
    return density


def _program(scores: pd.DataFrame) -> Program:
    tracer = br.Tracer(priors=PLAIN_PRIORS)
    return Compiled(*tracer._encode(scores)).program


def _values(scores: pd.DataFrame) -> dict[str, float]:
    posterior = _program(scores).posterior(POINT[None, None])
    return {str(name): values.item() for name, values in posterior.items()}


def _against_scan(work: str, scores: pd.DataFrame, target: float) -> Iterator[Row]:
    from benchmarks.peers.scan_model import keep_freed_memory, scan_model

    keep_freed_memory()
    scan = through_pymc(scan_model(scores))
    routes = {
        "through PyMC": through_pymc(br.Tracer(priors=PLAIN_PRIORS).build(scores)),
        "as `fit` calls it": _program(scores),
    }
    theirs = cpu_seconds(scan) * 1e9 / len(scores)
    for route, density in routes.items():
        ours = cpu_seconds(density) * 1e9 / len(scores)
        same = agreement(density(POINT), scan(POINT))
        yield compared(
            f"{work}, {route}", ours, "PyMC `scan`", theirs, same, target=target, unit=UNIT
        )


def cpu_seconds(density: Density, point: np.ndarray = POINT) -> float:
    """The CPU time of a call, in the median of several batches."""
    density(point)
    timer = timeit.Timer(functools.partial(density, point), timer=time.thread_time)
    calls, _ = timer.autorange()
    return np.median(timer.repeat(5, calls)) / calls


def agreement(ours: tuple, theirs: tuple) -> Agreement:
    gap = np.abs(np.append(*ours) / np.append(*theirs) - 1).max()
    return Agreement(f"value and gradient within {gap:.0e}, relative", gap <= ROUNDING)

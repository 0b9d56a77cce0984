"""One row of the table of peers: two times, their ratio, and whether the two sides agree."""

import statistics
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from benchmarks import workloads
from benchmarks.table import Row, figure, verdict

COLUMNS = ("Work", "bayes-review", "Peer", "Its figure", "Ratio", "Target", "Agreement")
# Naming a prior lifts the default bounds on it, which the `scan` and Stan models do not have.
PLAIN_PRIORS: dict[str, Any] = {"guess_sd": {}, "slip_sd": {}}


class Agreement(NamedTuple):
    description: str
    holds: bool


def compared(
    work: str,
    ours: float,
    peer: str,
    theirs: float,
    agreement: Agreement,
    *,
    target: float | None,
    unit: str = "s",
) -> Row:
    """Figures are times, unless the unit is a rate such as "ESS/s". Above 1, we are faster."""
    ratio = ours / theirs if unit.endswith("/s") else theirs / ours
    goal = "none" if target is None else verdict(f"{target:g}x", ratio >= target)
    outcome = [f"{figure(ratio)}x", goal] if agreement.holds else ["**results differ**", ""]
    figures = [f"{figure(ours)} {unit}", peer, f"{figure(theirs)} {unit}"]
    return [work, *figures, *outcome, agreement.description]


def close_estimates(
    ours: Mapping[str, float], theirs: Mapping[str, float], tolerance: float
) -> Agreement:
    gap = np.max([abs(ours[name] - value) for name, value in theirs.items()])
    return Agreement(f"{len(theirs)} estimates within {gap:.1g}", gap <= tolerance)


def people(quick: bool) -> int:
    return 300 if quick else workloads.PEOPLE


def warm[Result](work: Callable[[], Result], repeats: int = 3) -> tuple[float, Result]:
    """The median seconds of a call, after one that loads or compiles its code, and its result."""
    result, seconds = work(), []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds), result


def least_ess(posterior: xr.Dataset) -> float:
    """The bulk effective sample size of the worst parameter."""
    from arviz_stats import ess

    return min(float(values.min()) for values in ess(posterior).data_vars.values())


def caveat(fit: Any) -> str:
    """What to add to the name of a row whose fit reported problems."""
    return " (**our fit warned**)" if fit.problems else ""

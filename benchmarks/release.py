"""Whole commands, against the same commands of the last release."""

import functools
import json
import math
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import pandas as pd

import bayes_review as br
from benchmarks import workloads
from benchmarks.peers.comparison import COLUMNS, Agreement, close_estimates, compared, people, warm
from benchmarks.peers.environments import RELEASE
from benchmarks.process import BAYES_REVIEW, empty_caches, measure
from benchmarks.table import Row, Suite

NAME = "bayes-review 0.1.0"
WARM_UP_ROWS, QUICK_ROWS = 3_000, 6_000
TURNS = 2  # each side's faster one counts, since a shared machine's speed wanders
WORSE = 1.005  # an error this many times the release's is no longer as good


def demo(quick: bool) -> Iterator[Row]:
    arguments = ["demo", "--people", 60 if quick else 300]
    yield _study("The demo, cold", arguments, 2, empty_caches)
    _warm_up(arguments)
    yield _study("The demo, warm", arguments, 3)


def study(command: str, name: str, target: float, quick: bool) -> Iterator[Row]:
    source = workloads.real_file(f"{name}.csv.gz")
    with tempfile.TemporaryDirectory() as folder:
        few = Path(folder) / "few.csv"
        pd.read_csv(source, nrows=QUICK_ROWS if quick else WARM_UP_ROWS).to_csv(few, index=False)
        _warm_up([command, few, "--fitter", "laplace"])
        yield _study(f"`{command}` on `{name}`", [command, few if quick else source], target)


def fit(quick: bool) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        workloads.cohort(people(quick)).to_csv(source := Path(folder) / "scores.csv", index=False)
        seconds, estimates = [], []
        for side, program in enumerate(_programs()):
            command = [*program, "fit", "tracer", source, "--out", out := f"{folder}/{side}.nc"]
            seconds.append(warm(functools.partial(measure, command))[0])
            estimates.append(br.load(out).parameters)
    agreement = close_estimates(*estimates, 0.003)
    yield compared("A repeated `fit tracer`", seconds[0], NAME, seconds[1], agreement, target=2)


def _programs() -> list[Sequence[object]]:
    return [BAYES_REVIEW, [RELEASE.python(), *BAYES_REVIEW[1:]]]


def _warm_up(arguments: Sequence[object]) -> None:
    for program in _programs():
        with tempfile.TemporaryDirectory() as out:
            measure([*program, *arguments, "--out", out])


def _study(
    work: str,
    arguments: Sequence[object],
    target: float,
    caches: Callable[[], AbstractContextManager] = nullcontext,
) -> Row:
    seconds, errors = [math.inf, math.inf], {}
    for side, program in [*enumerate(_programs())] * TURNS:
        with tempfile.TemporaryDirectory() as out, caches() as variables:
            usage = measure([*program, *arguments, "--out", out], variables)
            contest = json.loads((Path(out) / "summary.json").read_text())["comparison"]
        seconds[side] = min(seconds[side], usage.seconds)
        errors[side] = {row["model"]: row["rmse"] for row in contest["reporting"]}[contest["best"]]
    description = f"the chosen model's held-out RMSE is {errors[0]:.4f}, against {errors[1]:.4f}"
    agreement = Agreement(description, errors[0] <= WORSE * errors[1])
    return compared(work, seconds[0], NAME, seconds[1], agreement, target=target)


SUITE = Suite(
    lambda quick: (
        "Each command is timed whole, in a fresh process on all cores, and more than once. Cold "
        f"means empty numba and PyTensor caches. `fit tracer` has {people(quick):,} simulated "
        "people."
    ),
    lambda quick: COLUMNS,
    {
        "release-demo": demo,
        "release-fit": fit,
        "release-run": functools.partial(study, "run", "imdb_train", 3),
        "release-compare": functools.partial(study, "compare", "assistments09_items_train", 5),
    },
)

"""Each job in fresh processes: with empty caches, then at each size with the caches it left."""

import functools
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.features.calls import CALLS
from benchmarks.features.inputs import REVIEWS_A_PERSON, SHAPES
from benchmarks.process import BAYES_REVIEW, Usage, empty_caches, measure
from benchmarks.table import Row, Suite, figure, verdict

GROWTH = 12  # at most, for ten times the rows

type Variables = dict[str, object]


class Command(NamedTuple):
    arguments: str  # FILE is the input, FIT a tracer fitted beforehand, and PEOPLE a count
    out: str
    shape: str = "reviews"


COMMANDS = {
    "simulate": Command("simulate --people PEOPLE", "reviews.csv"),
    "features": Command("features FILE", "features.parquet"),
    "fit-tracer": Command("fit tracer FILE", "fit.nc", "scores"),
    "fit-helpfulness": Command("fit helpfulness FILE", "fit.nc"),
    "predict": Command("predict FIT FILE", "trace.parquet", "scores"),
    "update": Command("update FIT FILE", "state.nc", "scores"),
    "compare": Command("compare FILE", "out", "scores"),
    "paper": Command("paper FILE --min-reviews 8", "out"),
    "run": Command("run FILE", "out"),  # `demo` is `simulate`, then this
}


def sizes(quick: bool) -> tuple[int, ...]:
    return (1_000, 10_000) if quick else (1_000, 40_000, 400_000)


def time_call(name: str, quick: bool) -> Iterator[Row]:
    label, shape, _ = CALLS[name]

    def run(rows: int, variables: Variables, cold: bool) -> Usage:
        files = [_input(shape, each, ".parquet") for each in (sizes(quick)[0], rows)[cold:]]
        usage = measure(
            [sys.executable, "-m", "benchmarks.features.calls", name, *files], variables
        )
        return usage._replace(seconds=float(usage.output.split()[-1]))

    yield [label, shape, *_cells(run, quick)]


def time_command(name: str, quick: bool) -> Iterator[Row]:
    arguments, out, shape = COMMANDS[name]

    def run(rows: int, variables: Variables, cold: bool) -> Usage:
        values = {
            "FILE": lambda: _input(shape, rows, ".csv"),
            "FIT": _saved_fit,
            "PEOPLE": lambda: rows // REVIEWS_A_PERSON,
        }
        words = [values[word]() if word in values else word for word in arguments.split()]
        with tempfile.TemporaryDirectory() as folder:
            return measure([*BAYES_REVIEW, *words, "--out", Path(folder) / out], variables)

    yield [f"`bayes-review {name.replace('-', ' ')}`", shape, *_cells(run, quick)]


def _cells(run: Callable[[int, Variables, bool], Usage], quick: bool) -> list[str]:
    with empty_caches() as variables:
        usages = [run(sizes(quick)[0], variables, True)]
        usages += [run(rows, variables, False) for rows in sizes(quick)]
    growth = usages[-1].seconds / usages[-2].seconds
    cells = [f"{figure(usage.seconds)} s, {usage.gigabytes:.2f} GB" for usage in usages]
    return [*cells, verdict(f"{growth:.1f}x", growth <= GROWTH)]


@functools.cache
def _folder() -> tempfile.TemporaryDirectory:
    """Holds the inputs until the program ends."""
    return tempfile.TemporaryDirectory()


@functools.cache
def _input(shape: str, rows: int, suffix: str) -> Path:
    table = SHAPES[shape](rows)
    path = Path(_folder().name) / f"{SHAPES[shape].__name__}-{rows}{suffix}"
    (table.to_csv if suffix == ".csv" else table.to_parquet)(path, index=False)
    return path


@functools.cache
def _saved_fit() -> Path:
    path = Path(_folder().name) / "fit.nc"
    measure([*BAYES_REVIEW, "fit", "tracer", _input("scores", 1_000, ".csv"), "--out", path])
    return path


SUITE = Suite(
    lambda quick: (
        "Seconds and peak memory, each in a fresh process, on simulated rows. Cold means empty "
        "numba and PyTensor caches; compiling does not depend on the rows, so it is timed at the "
        "smallest size. A command is timed whole. A warm Python job follows a small one in the "
        "same process. A model's job is to fit, and then to predict every row with intervals."
    ),
    lambda quick: [
        "Job",
        "Data",
        f"Cold, {sizes(quick)[0]:,} rows",
        *(f"Warm, {rows:,}" for rows in sizes(quick)),
        f"Last step's growth, at most {GROWTH}x",
    ],
    {
        **{f"api-{name}": functools.partial(time_call, name) for name in CALLS},
        **{f"cli-{name}": functools.partial(time_command, name) for name in COMMANDS},
    },
)

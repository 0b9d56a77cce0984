"""Markdown tables that print each row as soon as it is measured."""

import os
import platform
import re
import traceback
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import joblib
import psutil

LIBRARIES = ("bayes-review", "pymc", "pytensor", "nutpie", "numba", "numpy", "pandas", "duckdb")

type Row = Sequence[str]
type Case = Callable[[bool], Iterable[Row]]  # given whether to be quick, yields its rows


class Suite(NamedTuple):
    method: Callable[[bool], str]
    columns: Callable[[bool], Row]
    cases: Mapping[str, Case]


class Unavailable(Exception):
    """A case needs a peer or a file that this machine lacks."""


def print_table(columns: Row, cases: Mapping[str, Case], quick: bool) -> bool:
    """Run each case, whatever became of the others, and say whether none failed."""

    def print_row(cells: Row) -> None:
        cells = [" ".join(cell.replace("|", "/").split()) for cell in cells]
        print("|", " | ".join(cells + [""] * (len(columns) - len(cells))), "|", flush=True)

    print_row(columns)
    print_row(["---"] * len(columns))
    passed = True
    for name, case in cases.items():
        try:
            for row in case(quick):
                print_row(row)
        except Unavailable as reason:
            print_row([name, f"skipped: {reason}"])
        except Exception as error:
            traceback.print_exc()
            print_row([name, f"**failed**: {type(error).__name__}: {error}"])
            passed = False
    return passed


def machine() -> str:
    description = Path("/proc/cpuinfo").read_text() if platform.system() == "Linux" else ""
    model = re.search(r"model name\s*: (.*)", description)
    vectors = next(
        (f" with {name.upper()}" for name in ("avx512", "avx2") if name in description), ""
    )
    limits = "".join(f" {name}={os.environ[name]}." for name in os.environ if "NUM_THREADS" in name)
    return (
        f"{joblib.cpu_count()} cores of {model[1] if model else platform.machine()}{vectors}, "
        f"{psutil.virtual_memory().total / 1e9:.0f} GB, {platform.system()}, "
        f"load {psutil.getloadavg()[0]:.1f} at the start. Python {platform.python_version()}, "
        f"{', '.join(f'{name} {version(name)}' for name in LIBRARIES)}.{limits}"
    )


def figure(value: float) -> str:
    """Three significant digits, or a whole number."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def verdict(target: str, met: bool) -> str:
    return f"{target}, met" if met else f"{target}, **missed**"

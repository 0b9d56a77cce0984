"""The time and peak memory of a command in a fresh process."""

import contextlib
import itertools
import math
import os
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import psutil

ROOT = Path(__file__).parents[1]
BAYES_REVIEW = (sys.executable, "-m", "bayes_review")
POLL_SECONDS = 0.01


class Usage(NamedTuple):
    seconds: float
    gigabytes: float  # resident at the peak, workers included
    output: str


class ProcessError(Exception):
    """A command failed, or went over its cap on memory."""


def measure(
    command: Sequence[object],
    variables: Mapping[str, object] | None = None,
    cap: float = math.inf,
) -> Usage:
    """Run a command from the project's root. Stop it at `cap` gigabytes."""
    environment = os.environ | {name: str(value) for name, value in (variables or {}).items()}
    # Without bytecode, a repeated command would mostly be timed compiling its imports.
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = psutil.Popen(
            list(map(str, command)), cwd=ROOT, env=environment, stdout=output, stderr=errors
        )
        peak = _watch(process, cap)
        seconds = time.perf_counter() - started
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            complaint = errors.read().strip() or "no message"
            print(complaint, file=sys.stderr)
            raise ProcessError(f"exit {process.returncode}: {complaint.splitlines()[-1]}")
        return Usage(seconds, peak, output.read())


@contextlib.contextmanager
def empty_caches() -> Iterator[dict[str, object]]:
    """Variables under which a first command has everything to compile."""
    with tempfile.TemporaryDirectory() as folder:
        yield {
            "NUMBA_CACHE_DIR": f"{folder}/numba",
            "PYTENSOR_FLAGS": f"base_compiledir={folder}/pytensor",
        }


def _watch(process: psutil.Popen, cap: float) -> float:
    # Sampled, because the system's own peak starts from the parent's and leaves out workers.
    peak, family = 0.0, [process]
    for tick in itertools.count():
        if process.poll() is not None:
            break
        with contextlib.suppress(psutil.NoSuchProcess):
            if tick % 25 == 0:  # Finding children is the costly part.
                family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family) / 1e9)
        if peak > cap:
            for member in family:
                with contextlib.suppress(psutil.NoSuchProcess):
                    member.kill()
            process.wait()
            raise ProcessError(f"stopped at the cap of {cap:g} GB")
        time.sleep(POLL_SECONDS)
    return peak

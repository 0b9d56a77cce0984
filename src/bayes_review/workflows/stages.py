"""One step of a workflow: shown, timed, and allowed to find the data too thin."""

import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from bayes_review.errors import FitWarning, TooLittleDataError
from bayes_review.evaluation.findings import Findings
from bayes_review.progress import progress


@contextmanager
def stage(findings: Findings, name: str, section: str) -> Iterator[None]:
    """`section` is the part of the report that shows its results, or says why there are none."""
    started, findings.sections[name] = time.perf_counter(), section
    try:
        # Each fit keeps its problems, and the summary states them once, by model.
        with progress(name), warnings.catch_warnings(action="ignore", category=FitWarning):
            yield
    except TooLittleDataError as error:
        findings.skipped[name] = str(error)
    else:
        findings.seconds[name] = time.perf_counter() - started

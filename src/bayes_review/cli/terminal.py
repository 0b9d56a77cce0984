"""What commands print. Users' text goes out as it is, never as markup."""

import logging
import shutil
import sys
import textwrap
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from bayes_review.errors import FitWarning
from bayes_review.progress import printable, show_progress

if TYPE_CHECKING:
    from bayes_review.data.reader.scan import Survey
    from bayes_review.evaluation.findings import Findings
    from bayes_review.inference.result import Fit


@contextmanager
def working(scheduler: str | None = None) -> Iterator[None]:
    from bayes_review.parallel import cluster

    if scheduler:  # a lost cluster gets one message of ours, in place of Dask's tracebacks
        for name in ("distributed", "tornado"):
            logging.getLogger(name).addHandler(logging.NullHandler())
            logging.getLogger(name).propagate = False
    # A fit's problems are printed with its results.
    with (
        warnings.catch_warnings(action="ignore", category=FitWarning),
        cluster(scheduler),
        show_progress(),
    ):
        yield


def say(sentences: Iterable[str]) -> None:
    width = min(shutil.get_terminal_size().columns, 100)
    for sentence in map(printable, sentences):
        if sys.stdout.isatty():
            sentence = textwrap.fill(
                sentence, width, subsequent_indent="  ", break_long_words=False
            )
        print(sentence)


def say_findings(findings: Findings, out: Path) -> None:
    from bayes_review.report.words import plain_summary

    covered, *answers = plain_summary(findings)
    if len(findings.reading.set_aside):
        covered += f" The rows set aside are listed in {out / 'set_aside.csv'}."
    say([*findings.reading.notes, covered, *answers, f"The report is {out / 'report.html'}"])


def say_reading(survey: Survey, out: Path) -> None:
    """Account for every row."""
    from bayes_review.workflows.one_file import listing_of

    layouts = ", ".join(dict.fromkeys(survey.layouts))
    say([f"Read {survey.rows_read:,} rows ({layouts}).", *survey.notes])
    say(
        f"The filter {name} removed {rows:,} rows." for name, rows in survey.removed.items() if rows
    )
    if count := len(survey.set_aside):
        say([f"Rows set aside: {count:,}, listed with their reasons in {listing_of(out)}"])
    say([f"Wrote {out}"])


def say_fit(fit: Fit) -> None:
    draws = " Intervals are from bootstrap draws." if fit.fitter == "heuristic" else ""
    say([f"Fitted by {fit.fitter} in {fit.seconds:.1f} s.{draws}"])
    table = fit.overview().rename(index=printable)
    formats = {"ess_bulk": "{:.0f}".format}
    print(table.to_string(float_format="{:.3f}".format, formatters=formats))
    say(f"Warning: {problem}" for problem in fit.problems)

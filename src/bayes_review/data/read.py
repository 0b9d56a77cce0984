"""Review files and score logs to tidy tables."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields

import pandas as pd

from bayes_review.data.cohort import Cohort
from bayes_review.data.reader.options import Kind, ReadOptions
from bayes_review.data.reader.scan import HELD_BYTES, Scan, Survey, scan
from bayes_review.data.reader.sources import Source
from bayes_review.errors import ReadWarning

__all__ = [
    "ReadOptions",
    "Reading",
    "Scan",
    "Source",
    "read",
    "read_reviews",
    "read_scores",
    "scan",
]


@dataclass(frozen=True, eq=False)
class Reading(Survey):
    """A tidy table, and the account of how it was read."""

    table: pd.DataFrame


def read_reviews(
    source: Source,
    *,
    columns: Mapping[str, str] | None = None,
    out_of: float | str | None = None,
    dates: str | None = None,
    encoding: str | None = None,
    sheets: str | Sequence[str] | None = None,
) -> pd.DataFrame:
    """Read reviews from a path, several paths or a frame, in any known layout.

    The columns are `person, item, time, rating, summary, text, helpful, votes` and `score`, which
    is helpful / votes. The keywords are those of `ReadOptions`. Warns of whatever was chosen or
    left out.
    """
    options = ReadOptions(columns, out_of, dates, encoding, sheets)
    return _table(read(source, kind="reviews", options=options))


def read_scores(
    source: Source,
    *,
    columns: Mapping[str, str] | None = None,
    out_of: float | str | None = None,
    dates: str | None = None,
    encoding: str | None = None,
    sheets: str | Sequence[str] | None = None,
    order: str | None = None,
) -> pd.DataFrame:
    """Read a log of scores, a gradebook or reviews, from a path, several paths or a frame.

    The columns are `person` and `score`, from 0 to 1, and whatever else the source has, such as
    `time` and `skill`. The keywords are those of `ReadOptions`. Warns of whatever was chosen or
    left out.
    """
    options = ReadOptions(columns, out_of, dates, encoding, sheets, order)
    return _table(read(source, kind="scores", options=options))


def read(
    source: Source,
    *,
    kind: Kind = "any",
    options: ReadOptions | None = None,
    cohort: Cohort | None = None,
    text: bool = True,
) -> Reading:
    """Read a source, and account for every row.

    With a `cohort`, only its rows need to fit in memory. With `text=False` the table has no
    `summary` or `text` column, but the same rows.
    """
    keeps_everything = cohort is None or cohort == Cohort()
    held_bytes = math.inf if keeps_everything else HELD_BYTES
    found = scan(
        source, kind=kind, options=options, cohort=cohort, text=text, held_bytes=held_bytes
    )
    survey = {field.name: getattr(found, field.name) for field in fields(Survey)}
    return Reading(**survey, table=pd.concat(found.batches(), ignore_index=True))


def _table(reading: Reading) -> pd.DataFrame:
    said = list(reading.notes)
    if len(reading.set_aside):
        file, line, reason = reading.set_aside.iloc[0]
        said.append(
            f"Set aside {len(reading.set_aside):,} of {reading.rows_read:,} rows. The first, line "
            f"{line} of {file}, {reason}. `read(source).set_aside` lists them all."
        )
    if said:
        warnings.warn(" ".join(said), ReadWarning, stacklevel=3)
    return reading.table

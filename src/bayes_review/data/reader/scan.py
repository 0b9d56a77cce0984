"""Reading in two passes, so that a file may be larger than memory.

The first pass checks every row and keeps a ledger, which gives the duplicates, the item statistics
and the cohort. The second delivers the rows that are kept: from memory, if they were few enough
to hold on to, and otherwise from the file again.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayes_review.data.cohort import Cohort, cohort_rows
from bayes_review.data.reader.formats.records import Batch, Lines, Records, among
from bayes_review.data.reader.layouts import TEXT_FIELDS
from bayes_review.data.reader.ledger import Ledger
from bayes_review.data.reader.options import Kind, ReadOptions
from bayes_review.data.reader.remarks import Remarks
from bayes_review.data.reader.shape import Shape
from bayes_review.data.reader.sources import Source, open_source
from bayes_review.data.reader.tidy import Tidier
from bayes_review.data.reader.vocabulary import HARMLESS
from bayes_review.errors import InputError

HELD_BYTES = 400_000_000
FAULTY_SHARE = 0.05
FAULTY_ROWS_ALWAYS_ALLOWED = 5
FAULTY_ROWS_TO_STOP_EARLY = 100_000
REPEATS = {
    "reviews": ("is a duplicate of an earlier review", "Duplicate reviews"),
    "scores": ("repeats an earlier attempt", "Rows that repeat an attempt"),
    "copies": ("is a copy of a review of another item", "Copies of a review under other items"),
}


@dataclass(frozen=True, eq=False)
class Survey:
    """What a source holds. Every row read is kept, set aside, or removed by a filter."""

    files: tuple[str, ...]
    layouts: tuple[str, ...]  # one for each file
    kind: str  # "reviews" or "scores"
    rows_read: int
    set_aside: pd.DataFrame  # file, line, reason
    removed: dict[str, int]  # rows, by the name of the cohort's filter
    notes: tuple[str, ...]
    items: pd.DataFrame  # item statistics before any filter
    reviews_per_person: pd.Series  # people by their number of rows, before any filter


@dataclass(frozen=True, eq=False)
class Scan(Survey):
    """A survey, and `batches()`, which yields the rows kept, numbered on from one to the next."""

    rows_kept: int
    batches: Callable[[], Iterator[pd.DataFrame]]


def scan(
    source: Source,
    *,
    kind: Kind = "any",
    options: ReadOptions | None = None,
    cohort: Cohort | None = None,
    text: bool = True,
    held_bytes: float = HELD_BYTES,
) -> Scan:
    """Survey a source without loading it. Rows that fit in `held_bytes` are read only once."""
    options = options or ReadOptions()
    tables = [_Table(each, options) for each in open_source(source, kind, options)]
    kind_found = _common_kind(tables)
    ledger, shape, held = Ledger(), Shape(text), 0
    for table in tables:
        for rows in table.first_pass():
            ledger.add(rows, table.records.columns)
            shape.watch(rows)
            table.held.append(
                rows if text else rows.drop(columns=list(TEXT_FIELDS), errors="ignore")
            )
            held += table.held[-1].memory_usage(deep=True).sum()
            if held > held_bytes:
                for each in tables:
                    each.held.clear()
    _check_times_compare(tables)

    repeated = ledger.repeats("identity")
    repeats = {
        REPEATS[kind_found]: repeated,
        REPEATS["copies"]: ledger.repeats("content") & ~repeated,
    }
    counted = ~(repeated | repeats[REPEATS["copies"]])
    items = ledger.items(counted)
    reviews, reviews_per_person = ledger.people(counted)
    kept = counted.copy()
    kept[counted], removed = cohort_rows(reviews, ledger.votes()[counted], cohort or Cohort())
    lines, start = ledger.lines(), 0
    for table in tables:
        part = slice(start, start := start + table.valid)
        table.kept = lines[part][kept[part]]
        for (reason, _), which in repeats.items():
            table.faults.append(pd.Series(reason, lines[part][which[part]], dtype="str"))

    def batches() -> Iterator[pd.DataFrame]:
        done = 0
        for table in tables:
            for rows in filter(len, table.second_pass()):
                yield shape.cast(rows).set_axis(pd.RangeIndex(done, done := done + len(rows)))

    notes = _notes(tables)
    for (_, what), which in repeats.items():
        if which.any():
            notes.append(f"{what} ({which.sum():,}) were set aside, so each counts once.")
    return Scan(
        files=tuple(table.records.name for table in tables),
        layouts=tuple(table.records.columns.layout.name for table in tables),
        kind=kind_found,
        rows_read=sum(table.read for table in tables),
        set_aside=pd.concat([table.set_aside() for table in tables], ignore_index=True),
        removed=removed,
        notes=tuple(notes),
        items=items,
        reviews_per_person=reviews_per_person,
        rows_kept=int(np.count_nonzero(kept)),
        batches=batches,
    )


class _Table:
    """The progress of one table through both passes."""

    def __init__(self, records: Records, options: ReadOptions) -> None:
        self.records = records
        self.tidier = Tidier(records, options)
        self.remarks = Remarks(records.columns, options)
        self.read = self.valid = self.faulty = 0
        self.faults: list[pd.Series] = []
        self.held: list[pd.DataFrame] = []
        self.kept: Lines = np.empty(0, dtype=np.int64)

    def first_pass(self) -> Iterator[pd.DataFrame]:
        """Yield the valid rows, and stop if too many are not."""
        for batch in self.records.batches():
            rows, faults = self.tidier.tidy(batch)
            if len(faults):
                rows = rows.drop(faults.index, errors="ignore")
                self.faults.append(faults)
                self.faulty += (~faults.isin(HARMLESS)).sum()
            self.valid += len(rows)
            self.read += len(rows) + len(faults)
            if self.faulty > FAULTY_ROWS_TO_STOP_EARLY:
                self._check_faults()
            if len(rows):
                self.remarks.watch(rows)
                yield rows
        if not self.read:
            raise InputError(f"{self.records.name} has a header but no rows. Export it again.")
        self._check_faults()
        self.tidier.marks.check()

    def second_pass(self) -> Iterator[pd.DataFrame]:
        delivered = 0
        for rows in self.held or self._read_again():
            wanted = among(rows.index.to_numpy(), self.kept)
            delivered += int(wanted.sum())
            yield rows if wanted.all() else rows[wanted]
        if delivered != len(self.kept):
            raise InputError(f"{self.records.name} changed while it was being read. Try again.")

    def set_aside(self) -> pd.DataFrame:
        faults = self._by_line(pd.concat(self.faults).sort_index())
        columns = {"file": self.records.name, "line": faults.index, "reason": faults.array}
        return pd.DataFrame(columns).astype({"file": "str", "line": int})

    def notes(self) -> list[str]:
        readers = [*self.tidier.times.notes, *self.tidier.marks.notes()]
        return [*self.records.notes, *readers, *self.remarks.notes()]

    def _by_line(self, faults: pd.Series) -> pd.Series:
        if len(self.records.parts) == 1:
            return faults
        reasons = [why + self.records.under(row) for row, why in faults.items()]
        return pd.Series(reasons, faults.index // len(self.records.parts), dtype="str")

    def _read_again(self) -> Iterator[pd.DataFrame]:
        for batch in self.records.batches(self.kept):
            cells = batch.cells[among(batch.cells.index.to_numpy(), self.kept)]
            if len(cells):
                yield self.tidier.tidy(Batch(cells))[0]

    def _check_faults(self) -> None:
        allowed = max(FAULTY_SHARE * self.read, FAULTY_ROWS_ALWAYS_ALLOWED)
        if self.valid and self.faulty <= allowed:
            return
        faults = pd.concat(self.faults)
        shown = faults[~faults.isin(HARMLESS)] if self.faulty else faults
        first = self._by_line(shown.head(3))
        examples = "; ".join(f"{self.records.unit} {n} {why}" for n, why in first.items())
        raise InputError(
            f"{self.records.name}: {len(shown):,} of {self.read:,} rows cannot be used, which is "
            f"more than {FAULTY_SHARE:.0%}: {examples}. Correct them, or name the right column "
            "with --column FIELD=NAME (columns= in Python)."
        )


def _notes(tables: list[_Table]) -> list[str]:
    """What holds of every table is said once. The rest is said under its table's name."""
    said = [(table.records.name, table.notes()) for table in tables]
    # A number in brackets counts one table's rows.
    common = [
        note
        for note in said[0][1]
        if all(note in notes for _, notes in said)
        and not (said[1:] and re.search(r"\([\d,]+\)", note))
    ]
    return common + [
        f"{name}: {note}" for name, notes in said for note in notes if note not in common
    ]


def _common_kind(tables: list[_Table]) -> str:
    files = {table.records.columns.kind: table.records.name for table in tables}
    if len(files) > 1:
        raise InputError(
            f"{files['reviews']} holds reviews and {files['scores']} scores. Read them separately."
        )
    return next(iter(files))


def _check_times_compare(tables: list[_Table]) -> None:
    styles = {table.tidier.times.style: table.records.name for table in tables}
    if "numbers" in styles and "dates" in styles:
        raise InputError(
            f"The times in {styles['dates']} are dates, and those in {styles['numbers']} are "
            "numbers, so the rows cannot be put in one order. Write them alike."
        )

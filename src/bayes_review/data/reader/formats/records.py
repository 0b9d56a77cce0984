"""What every format delivers, and the limits that all of them keep."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from bayes_review.data.reader.header import Columns
from bayes_review.errors import InputError

MAX_RECORD_CHARACTERS = 5_000_000
MAX_COLUMNS = 2_000
MAX_CELLS = 5_000_000  # of a gradebook or a workbook, which are held whole
BATCH_ROWS = 100_000
HEADER_SEARCH_ROWS = 50
UNCALCULATED = "#UNCALCULATED"  # stands for a formula that was saved without its value

type Lines = NDArray[np.int64]


@dataclass(frozen=True)
class Batch:
    """Consecutive rows: their cells, indexed by line, and why each unreadable one is absent."""

    cells: pd.DataFrame
    broken: dict[int, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Records:
    """One table, which can be read more than once.

    `read` takes the columns and the sorted lines that are wanted, or None for all. It may return
    other lines too.
    """

    name: str
    columns: Columns
    read: Callable[[Columns, Lines | None], Iterator[Batch]]
    unit: str = "line"
    notes: Sequence[str] = ()
    titles: Sequence[list[str]] = ()  # the rows above the header
    # A gradebook's line makes a row for each of these. They are numbered on from line to line.
    parts: Sequence[str] = ("",)

    def batches(self, wanted: Lines | None = None) -> Iterator[Batch]:
        return self.read(self.columns, wanted)

    def at(self, row: int) -> str:
        return f"{self.name}, {self.unit} {row // len(self.parts)}{self.under(row)}"

    def under(self, row: int) -> str:
        part = self.parts[row % len(self.parts)]
        return part and f", under {part!r}"


def text_cells(cells: list[str], lines: list[int], width: int, columns: Columns) -> pd.DataFrame:
    """A frame from rows of equal width that were laid end to end."""
    return pd.DataFrame(
        {
            name: pd.array(pa.array(cells[position::width], pa.large_string()), dtype="str")
            for name, position in columns.positions.items()
        },
        index=np.array(lines, dtype=np.int64),
    )


def among(lines: Lines, wanted: Lines) -> NDArray[np.bool_]:
    """Which of the sorted `lines` are in the sorted `wanted`, however long that is."""
    return np.searchsorted(wanted, lines, "right") > np.searchsorted(wanted, lines, "left")


def too_long(name: str, line: int) -> InputError:
    return InputError(
        f"{name}, line {line}: this record is longer than the limit of "
        f"{MAX_RECORD_CHARACTERS:,} characters. Check that it is closed, or remove it."
    )


def too_wide(name: str) -> InputError:
    return InputError(
        f"{name} has more than the limit of {MAX_COLUMNS:,} columns. Keep only those you need."
    )


def too_many_cells(name: str) -> InputError:
    return InputError(
        f"{name} has more than the limit of {MAX_CELLS:,} cells. Save it as CSV, with a row for "
        "each score."
    )


def cut_short(name: str, line: int) -> InputError:
    return InputError(
        f"{name}, line {line}: the last record is incomplete, so the file seems to be cut short. "
        "Copy or download it again. If it is whole, remove that record."
    )

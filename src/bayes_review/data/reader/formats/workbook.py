"""Excel workbooks."""

import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from decimal import Decimal
from functools import cache, partial
from itertools import batched, chain, islice
from typing import Any

import openpyxl
from openpyxl.cell.read_only import EMPTY_CELL

from bayes_review.data.reader.formats.records import (
    BATCH_ROWS,
    HEADER_SEARCH_ROWS,
    MAX_CELLS,
    MAX_COLUMNS,
    UNCALCULATED,
    Batch,
    Records,
    text_cells,
    too_many_cells,
    too_wide,
)
from bayes_review.data.reader.formats.stream import Opener, readable
from bayes_review.data.reader.header import Columns, Request, listed
from bayes_review.errors import InputError

MAX_SHEET_ROWS = 2**20  # Excel's own limit

type Row = tuple[int, list[str]]


def open_workbook(opener: Opener, request: Request) -> dict[str, Records]:
    """By title, each sheet that is not empty, or those that were asked for."""
    asked = request.options.sheets
    asked = [asked] if isinstance(asked, str) else asked
    with ExitStack() as stack:
        book = stack.enter_context(_workbook(opener, request.name, values=True))
        formulas = cache(lambda: stack.enter_context(_workbook(opener, request.name, values=False)))
        titles = [sheet.title for sheet in book.worksheets]
        if absent := [title for title in asked or () if title not in titles]:
            raise InputError(
                f"{request.name} has no sheet {absent[0]!r} for --sheet (sheets= in Python). "
                f"Its sheets are: {listed(titles)}."
            )
        sheets, cells = {}, 0
        for title in dict.fromkeys(asked or titles):
            rows, width = [], 0
            for line, row in _rows(book[title], formulas):
                cells += (width := max(width, len(row)))
                if cells > MAX_CELLS or line > MAX_SHEET_ROWS:
                    raise too_many_cells(request.name)
                if any(row):
                    rows.append((line, row))
            if rows:
                name = f"{request.name} [{title}]" if titles[1:] else request.name
                sheets[title] = _records(name, rows, request)
    if not sheets:
        raise InputError(f"{request.name} is empty. Export or download it again.")
    return sheets


def _records(name: str, rows: list[Row], request: Request) -> Records:
    def likeness(place: int) -> tuple[int, int]:
        cells = rows[place][1]
        return request.recognised(cells), sum(any(map(str.isalpha, cell)) for cell in cells)

    place = max(range(min(len(rows), HEADER_SEARCH_ROWS)), key=likeness)
    line, names = rows[place]
    if len(names) > MAX_COLUMNS:
        raise too_wide(name)
    return Records(
        name,
        request.columns(names),
        partial(_batches, rows[place + 1 :]),
        unit="row",
        notes=[f"The header is on row {line}."] if place else [],
        titles=[row for _, row in rows[:place]],
    )


def _batches(rows: list[Row], columns: Columns, _: object) -> Iterator[Batch]:
    width = len(columns.names)
    for batch in batched(rows, BATCH_ROWS, strict=False):
        cells = list(chain.from_iterable((row + [""] * width)[:width] for _, row in batch))
        yield Batch(text_cells(cells, [line for line, _ in batch], width, columns))


@contextmanager
def _workbook(opener: Opener, name: str, values: bool) -> Iterator[Any]:
    # Broken XML raises a SyntaxError, and a missing or garbled part one of the others.
    damage = SyntaxError, LookupError, ValueError, TypeError, ArithmeticError, RuntimeError
    with readable(name, *damage), opener() as file:
        with warnings.catch_warnings(action="ignore"):  # about styles, which do not matter here
            book = openpyxl.load_workbook(file, read_only=True, data_only=values, keep_links=False)
        with closing(book):
            yield book


def _rows(sheet: Any, formulas: Callable[[], Any]) -> Iterator[Row]:
    """Rows as text. Only a second reading can tell an empty cell from a formula with no value."""
    sheet.reset_dimensions()  # the size that a sheet declares is often wrong

    def written() -> Iterator[tuple[int, Any]]:
        (twin := formulas()[sheet.title]).reset_dimensions()
        yield from enumerate(twin.iter_rows(), 1)

    twins = written()
    for line, cells in enumerate(islice(sheet.iter_rows(), MAX_SHEET_ROWS + 1), 1):
        row = list(map(_shown, cells))
        if any(c.value is None and c.data_type == "n" and c is not EMPTY_CELL for c in cells):
            twin = next(each for number, each in twins if number == line)
            for position, (cell, source) in enumerate(zip(cells, twin, strict=True)):
                if cell.value is None and cell.data_type == "n" and source.data_type == "f":
                    row[position] = UNCALCULATED
        while row and not row[-1]:
            row.pop()
        yield line, row


def _shown(cell: Any) -> str:
    """A cell as text, keeping what its format adds: a per cent sign, or leading zeros."""
    if cell.value is None:
        return ""
    if cell.data_type == "n" and cell.has_style:
        spelling = cell.number_format
        if "%" in spelling:
            # One in quotes or after a backslash is only shown. A bare one also multiplies by 100.
            scaled = "%" in re.sub(r'"[^"]*"|[\\_*].', "", spelling)
            return f"{Decimal(str(cell.value)).scaleb(2 * scaled):f}%"
        if not spelling.strip("0"):
            return str(cell.value).zfill(len(spelling))
    return str(cell.value).removesuffix(" 00:00:00" * (cell.data_type == "d"))

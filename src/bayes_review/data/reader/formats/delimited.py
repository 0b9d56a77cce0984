"""CSV and TSV.

The standard parser splits the rows, because it is strict about quotes and knows the line on which
each row starts, also where cells span lines. Arrow lets an open quote swallow the rows below it,
and neither it nor DuckDB gives the line of a row that it accepts.
"""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayes_review.data.output import FORMULA
from bayes_review.data.reader.formats.records import (
    HEADER_SEARCH_ROWS,
    MAX_COLUMNS,
    MAX_RECORD_CHARACTERS,
    Batch,
    Records,
    cut_short,
    text_cells,
    too_long,
    too_wide,
)
from bayes_review.data.reader.formats.stream import Text, not_text
from bayes_review.data.reader.header import Columns, Request
from bayes_review.errors import InputError

SEPARATORS = ",\t;|"
HEADER_SEARCH_CHARACTERS = 500_000
NUMBER = re.compile(r"\s*[-\[]?\d[\d.,/%\] ]*")


@dataclass(frozen=True)
class _Header:
    line: int  # its last, since a name may run over several
    separator: str
    names: list[str]


def open_delimited(text: Text, request: Request) -> Records:
    """Find the separator and the header, which may lie under title rows."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARACTERS))
    end = text.head.find("\n", HEADER_SEARCH_CHARACTERS)
    lines = text.head[: end if end > 0 else None].split("\n", HEADER_SEARCH_ROWS)[
        :HEADER_SEARCH_ROWS
    ]
    header = max(
        (_row(lines, start, each) for start in range(len(lines)) for each in SEPARATORS),
        key=lambda each: (
            request.recognised(each.names[:MAX_COLUMNS]),
            _likeness_to_names(each.names),
        ),
    )
    if len(header.names) > MAX_COLUMNS:
        raise too_wide(text.name)
    if any(re.search(r"[\x00-\x08]", line) for line in lines[: header.line]):
        raise not_text(text, 1)
    columns = request.columns(header.names)
    quoted = columns.layout.quoted or header.separator != "\t" or '"' in lines[header.line - 1]
    above = header.line - 1 - "".join(header.names).count("\n")
    return Records(
        text.name,
        columns,
        lambda columns, _: _batches(text, header, columns, quoted),
        notes=[f"The header is on line {above + 1}."] if "".join(lines[:above]).strip() else [],
        titles=[_row(lines, start, header.separator).names for start in range(above)],
    )


def _row(lines: list[str], start: int, separator: str) -> _Header:
    """The cells from this line on. If its quotes do not close soon, those of this line alone."""
    split = partial(csv.reader, delimiter=separator, skipinitialspace=True)
    reader = split((line + "\n" for line in lines[start:]), strict=True)
    with suppress(csv.Error):
        names = next(reader)
        if all(name.count("\n") < 3 for name in names):
            return _Header(start + reader.line_num, separator, names)
    return _Header(start + 1, separator, next(split([lines[start]]), []))


def _likeness_to_names(cells: list[str]) -> int:
    """A header has many cells, all short and none a number."""
    if any(len(cell) > 100 or NUMBER.fullmatch(cell) for cell in cells):
        return 0
    return sum(bool(cell.strip()) for cell in cells)


class _Feed:
    """Hands lines to the parser, and notes when it has moved on to another block."""

    def __init__(self, text: Text) -> None:
        self.text = text
        self.unbatched = 0  # characters in blocks that were finished since the last batch
        self.unfinished_line: int | None = None  # the last, if no newline ends it

    def blocks(self) -> Iterator[io.StringIO]:
        for line, block in self.text.blocks():
            if self.unbatched > 3 * MAX_RECORD_CHARACTERS:
                raise too_long(self.text.name, line)
            if not block.endswith("\n"):
                self.unfinished_line = line + block.count("\n")
            yield io.StringIO(block)
            self.unbatched += len(block)


def _batches(text: Text, header: _Header, columns: Columns, quoted: bool) -> Iterator[Batch]:
    feed, width = _Feed(text), len(header.names)
    reader = csv.reader(
        islice(chain.from_iterable(feed.blocks()), header.line, None),
        delimiter=header.separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    cells: list[str] = []
    lines: list[int] = []
    broken: dict[int, str] = {}
    end = header.line
    for row in _rows_or_errors(reader):
        start, end = end + 1, header.line + reader.line_num
        if start != end:
            _check_quotes(row, header, text.name, start, end)
        if isinstance(row, list) and (len(row) == width or _fit(row, header.names)):
            cells += row
            lines.append(start)
        elif isinstance(row, csv.Error):
            if "limit" in str(row):
                raise too_long(text.name, start)
            if "end of data" in str(row):
                raise cut_short(text.name, start)
            broken[start] = "has a stray quote"
        elif "".join(row).strip():
            if end == feed.unfinished_line:
                raise cut_short(text.name, start)
            broken[start] = f"has the wrong number of cells: {len(row)}, not {width}"
        if feed.unbatched:
            yield Batch(_unguarded(text_cells(cells, lines, width, columns)), broken)
            cells, lines, broken, feed.unbatched = [], [], {}, 0
    yield Batch(_unguarded(text_cells(cells, lines, width, columns)), broken)


def _unguarded(cells: pd.DataFrame) -> pd.DataFrame:
    """Remove the apostrophe that keeps a spreadsheet from running a cell as a formula."""
    for name, column in list(cells.items()):
        if pc.any(pc.starts_with(pa.array(column), "'")).as_py():
            cells[name] = column.str.replace(f"^'({FORMULA})", r"\1", regex=True)
    return cells


def _rows_or_errors(reader: Any) -> Iterator[list[str] | csv.Error]:
    while True:
        try:
            yield from reader
            return
        except csv.Error as error:
            yield error


def _fit(row: list[str], names: list[str]) -> bool:
    """Give the row the header's width, if only empty cells or unnamed columns differ."""
    if "".join(row[len(names) :] + names[len(row) :]).strip():
        return False
    row[:] = (row + [""] * len(names))[: len(names)]
    return True


def _check_quotes(
    row: list[str] | csv.Error, header: _Header, name: str, start: int, end: int
) -> None:
    """Refuse a row of several lines, if a stray quote may have drawn other rows into it."""
    if isinstance(row, list):
        joined = header.separator.join(row)
        if len(joined) > MAX_RECORD_CHARACTERS:
            raise too_long(name, start)
        fits = len(row) == len(header.names) or _fit(row, header.names)
        if fits and not _holds_rows(joined, header):
            return
    elif "limit" in str(row):
        raise too_long(name, start)
    raise InputError(
        f"{name}, line {start}: a quote opens here and runs on to line {end}, over what may be "
        'other rows. Close it, or write a quote inside a quoted cell as "". If the file ends '
        "there, it may be cut short."
    )


def _holds_rows(joined: str, header: _Header) -> bool:
    """Whether the first line and another are each a full row, with numbers in the same places."""
    first, _, rest = joined.partition("\n")
    shape = _shape(first, header)
    return any(shape) and any(_shape(line, header) == shape for line in rest.split("\n"))


def _shape(line: str, header: _Header) -> list[bool]:
    cells = line.split(header.separator, len(header.names) - 1)
    if len(cells) < len(header.names):
        return []
    return [NUMBER.fullmatch(cell) is not None for cell in cells]

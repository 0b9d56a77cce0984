"""SNAP's format: a `key: value` line for each field, and a blank line after each record."""

import re
from collections.abc import Iterator

from bayes_review.data.reader.formats.records import (
    BATCH_ROWS,
    MAX_COLUMNS,
    MAX_RECORD_CHARACTERS,
    Batch,
    Records,
    cut_short,
    text_cells,
    too_long,
    too_wide,
)
from bayes_review.data.reader.formats.stream import BLOCK_CHARACTERS, Text
from bayes_review.data.reader.header import Columns, Request

KEY = re.compile(r"(\w+/\w+):(?: |$)")


def open_blocks(text: Text, request: Request) -> Records:
    """The keys of the first record serve as the header."""
    columns = request.columns(list(next(_records(text))[1]))
    if len(columns.names) > MAX_COLUMNS:
        raise too_wide(text.name)
    return Records(text.name, columns, lambda columns, _: _batches(text, columns))


def _batches(text: Text, columns: Columns) -> Iterator[Batch]:
    cells: list[str] = []
    lines: list[int] = []
    broken: dict[int, str] = {}
    size = 0
    for line, record in _records(text):
        if size > BLOCK_CHARACTERS or len(broken) > BATCH_ROWS:
            yield Batch(text_cells(cells, lines, len(columns.names), columns), broken)
            cells, lines, broken, size = [], [], {}, 0
        if absent := [name for name in columns.names if name not in record]:
            broken[line] = f"has no {absent[0]} line"
        else:
            row = [" ".join(record[name]) for name in columns.names]
            cells += row
            lines.append(line)
            size += sum(map(len, row))
    if line in broken:
        raise cut_short(text.name, line)
    yield Batch(text_cells(cells, lines, len(columns.names), columns), broken)


def _records(text: Text) -> Iterator[tuple[int, dict[str, list[str]]]]:
    """Yield each record's first line, and the lines of each of its values."""
    record: dict[str, list[str]] = {}
    start, size, key = 0, 0, ""
    for first, block in text.blocks():
        for number, line in enumerate(block.split("\n"), first):
            if match := KEY.match(line):
                key = match[1]
                if key in record:
                    yield start, record
                    record = {}
                if not record:
                    start, size = number, 0
                record[key] = [line[match.end() :]]
            elif line.strip():
                record[key].append(line)  # some names and texts run over several lines
            size += len(line)
            if size > MAX_RECORD_CHARACTERS:
                raise too_long(text.name, start)
    yield start, record

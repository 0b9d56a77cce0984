"""JSON Lines, parsed by DuckDB a block at a time.

Arrow refuses a whole block for one bad line, or for a key that holds both numbers and text.
"""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import accumulate

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayes_review.data.reader.formats.records import (
    MAX_COLUMNS,
    Batch,
    Lines,
    Records,
    among,
    cut_short,
    too_wide,
)
from bayes_review.data.reader.formats.stream import Text
from bayes_review.data.reader.header import Columns, Request
from bayes_review.errors import InputError

MAX_NESTING = 100
MANY_BRACKETS = rf"^(?:[^\[{{]*[\[{{]){{{MAX_NESTING + 1}}}"
STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|([\[{])|([\]}])')


def open_json_lines(text: Text, request: Request) -> Records:
    """The keys of the records serve as the header."""
    names = _keys(text.name, [(1, text.head)])
    if not names:
        raise InputError(
            f"{text.name} does not hold one whole JSON object on each line. If it is a JSON array, "
            "convert it: jq -c '.[]' FILE. If not, it may be cut short."
        )
    # A record may leave keys out, so the first block need not show them all.
    found = request.columns(names)
    layout, fields = found.layout, found.fields
    if layout.kind == "reviews" and not request.options.columns:
        names += [key.split("|")[0] for field, key in layout.fields.items() if field not in fields]
    elif "person" in fields:
        names = _keys(text.name, text.blocks())
    return Records(text.name, request.columns(names), partial(_batches, text))


def _keys(name: str, blocks: Iterable[tuple[int, str]]) -> list[str]:
    keys: dict[str, None] = {}
    with _connect() as database:
        for first, block in blocks:
            found = _select(database, "try(json_keys(line))", _lines(name, first, block)[1])
            keys |= dict.fromkeys(pc.unique(pc.list_flatten(found)).to_pylist())
            if len(keys) > MAX_COLUMNS:
                raise too_wide(name)
    return list(keys)


def _batches(text: Text, columns: Columns, wanted: Lines | None) -> Iterator[Batch]:
    keys = [columns.names[position] for position in columns.positions.values()]
    pointers = ["/" + key.replace("~", "~0").replace("/", "~1") for key in keys]
    unfinished = None
    with _connect() as database:
        for first, block in text.blocks():
            numbers, lines = _lines(text.name, first, block, wanted)
            if not len(lines):
                continue
            is_object = pc.starts_with(lines, "{")
            values = _select(database, "try(json_extract_string(line, ?))", lines, pointers)
            valid = np.asarray(pc.and_(is_object, values.is_valid()))
            unfinished = numbers[-1] if is_object[-1].as_py() and not valid[-1] else None
            values = values.filter(valid)
            cells = {
                name: pd.array(pc.list_element(values, position), dtype="str")
                for position, name in enumerate(columns.positions)
            }
            yield Batch(
                pd.DataFrame(cells, index=numbers[valid]),
                dict.fromkeys(numbers[~valid].tolist(), "is not a valid JSON object"),
            )
    if unfinished is not None:
        raise cut_short(text.name, unfinished)


def _lines(
    name: str, first: int, block: str, wanted: Lines | None = None
) -> tuple[Lines, pa.Array]:
    """The wanted lines that are not blank, and their numbers."""
    lines = pc.ascii_trim(pc.split_pattern(pa.array([block]), "\n").flatten(), " \t")
    numbers = first + np.flatnonzero(pc.binary_length(lines))
    if wanted is not None:
        numbers = numbers[among(numbers, wanted)]
    lines = lines.take(numbers - first)
    # Depth is measured only where there are enough brackets to pass the limit.
    for position in np.flatnonzero(pc.match_substring_regex(lines, MANY_BRACKETS)):
        if _is_too_deep(lines[position].as_py()):
            raise InputError(
                f"{name}, line {numbers[position]}: this record is nested deeper than the limit "
                f"of {MAX_NESTING} levels. Flatten it, or remove it."
            )
    return numbers, lines


def _is_too_deep(line: str) -> bool:
    steps = (bool(token[1]) - bool(token[2]) for token in STRING_OR_BRACKET.finditer(line))
    return any(depth > MAX_NESTING for depth in accumulate(steps))


def _connect() -> duckdb.DuckDBPyConnection:
    offline = dict.fromkeys(["autoinstall_known_extensions", "autoload_known_extensions"], False)
    return duckdb.connect(config={**offline, "threads": 1})


def _select(
    database: duckdb.DuckDBPyConnection, expression: str, lines: pa.Array, *parameters: object
) -> pa.Array:
    try:
        database.register("lines", pa.table({"line": lines}))
        query = database.sql(f"SELECT {expression} FROM lines", params=parameters)
        return query.to_arrow_table()[0].combine_chunks()
    except RuntimeError as error:
        if "interrupted" in str(error).lower():  # DuckDB's way of passing on Ctrl-C
            raise KeyboardInterrupt from None
        raise

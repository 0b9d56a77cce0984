"""Tables whose cells already have types: Parquet files and pandas frames."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa

from bayes_review.data.reader.formats.records import BATCH_ROWS, Batch, Records
from bayes_review.data.reader.formats.stream import Opener, readable
from bayes_review.data.reader.header import Columns, Request
from bayes_review.data.table import as_pandas

PARQUET_BATCH_ROWS = 20_000


def open_frame(frame: pd.DataFrame, request: Request) -> Records:
    """Rows are numbered from 1, whatever the index. A named index counts as a column."""
    if named := [name for name in frame.index.names if name and name not in frame.columns]:
        frame = frame.reset_index(named)
    columns = request.columns([str(name) for name in frame.columns])

    def batches(columns: Columns, _: object) -> Iterator[Batch]:
        for start in range(0, len(frame), BATCH_ROWS):
            yield _batch(frame.iloc[start : start + BATCH_ROWS], start, columns)

    return Records(request.name, columns, batches, unit="row")


def open_parquet(opener: Opener, request: Request) -> Records:
    import pyarrow.parquet as pq

    with readable(request.name, pa.ArrowException, ValueError), opener() as file:
        columns = request.columns(pq.ParquetFile(file).schema_arrow.names)

    def batches(columns: Columns, _: object) -> Iterator[Batch]:
        with readable(request.name, pa.ArrowException, ValueError), opener() as file:
            parquet = pq.ParquetFile(file, pre_buffer=False, page_checksum_verification=True)
            start = 0
            for rows in parquet.iter_batches(PARQUET_BATCH_ROWS):
                rows.validate(full=True)
                frame = as_pandas(rows.replace_schema_metadata())
                yield _batch(frame, start, columns)
                start += len(frame)

    return Records(request.name, columns, batches, unit="row")


def _batch(rows: pd.DataFrame, start: int, columns: Columns) -> Batch:
    cells = rows.iloc[:, list(columns.positions.values())]
    lines = np.arange(start + 1, start + 1 + len(rows))
    return Batch(cells.set_axis(list(columns.positions), axis="columns").set_axis(lines))

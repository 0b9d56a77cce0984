"""Tables as data for the page's script."""

import base64
import gzip
import json
from typing import Any

import numpy as np
import pandas as pd

type Columns = dict[str, list[Any]]


def pack(data: dict[str, Any]) -> str:
    """JSON, gzipped and in base 64, where no id can be taken for markup."""
    text = json.dumps(data, separators=(",", ":"), allow_nan=False)
    return base64.b64encode(gzip.compress(text.encode(), 5, mtime=0)).decode()


def texts(table: pd.DataFrame) -> Columns:
    return {str(name): table[name].astype("str").tolist() for name in table}


def rounded(table: pd.DataFrame, places: int) -> Columns:
    values = table.round(places).astype("Float64" if places else "Int64")
    return {str(name): values[name].to_numpy(object, na_value=None).tolist() for name in values}


def orders(table: pd.DataFrame) -> Columns:
    """What to sort each column by, since rounding makes ties that the figures do not have.

    These are ranks, as steps from one row's to the next, which compress to almost nothing where
    the rows are nearly in order.
    """
    ranks = table.rank(method="dense", na_option="bottom").astype(int)
    return {str(name): np.diff(ranks[name], prepend=0).tolist() for name in ranks}

"""The few numbers kept about every row, from which duplicates, statistics and the cohort follow.

People and reviews are held as 64-bit hashes, so a row costs about 60 bytes, however long its text.
"""

from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from bayes_review.data.items import item_statistics
from bayes_review.data.reader.header import Columns, Header

type Hashes = NDArray[np.uint64]

DTYPES = {
    "line": "int64",
    "person": "uint64",
    "identity": "uint64",
    "content": "uint64",
    "votes": "float32",
    "rating": "float64",
}
UNIDENTIFIED = 0  # the hash of a row that cannot repeat another
STOCK_PHRASE = 25  # characters: anyone might write a shorter text twice in a day


class Ledger:
    """Takes tidy batches. Each question is then asked once, and frees the columns that it used."""

    def __init__(self) -> None:
        # Bytes grow in place and become arrays without a copy, so no column is ever held twice.
        self._columns = {name: bytearray() for name in DTYPES}
        self._items: list[pa.Array] = []

    def add(self, rows: pd.DataFrame, columns: Columns) -> None:
        entries = rows.reindex(columns=["item", "rating", "votes"])
        entries["line"] = rows.index
        entries["person"] = people = _hashes(rows["person"])
        if columns.kind == "reviews":
            entries["identity"], entries["content"] = _review_hashes(rows, people)
        else:
            entries["identity"], entries["content"] = _attempt_hashes(rows, columns), UNIDENTIFIED
        for name, dtype in DTYPES.items():
            self._columns[name] += entries[name].to_numpy(dtype).tobytes()
        self._items += pa.chunked_array(entries["item"].astype("str")).chunks

    def lines(self) -> NDArray[np.int64]:
        return self._take("line")

    def repeats(self, of: Literal["identity", "content"]) -> NDArray[np.bool_]:
        """Which rows are an earlier one again, or have its content under any item."""
        hashes = self._take(of)
        order = np.argsort(hashes, kind="stable")
        hashes.sort()
        repeats = np.zeros(len(hashes), dtype=bool)
        repeats[order[1:][(hashes[1:] == hashes[:-1]) & (hashes[1:] != UNIDENTIFIED)]] = True
        return repeats

    def items(self, counted: NDArray[np.bool_]) -> pd.DataFrame:
        encoded = pa.chunked_array(self._items).dictionary_encode().combine_chunks()
        self._items.clear()
        codes = np.where(counted, encoded.indices.fill_null(-1), -1)
        names = pd.Index(pd.array(encoded.dictionary, dtype="str"), name="item")
        # Grouping by code spares a string for every row.
        item = pd.Categorical.from_codes(codes, pd.RangeIndex(len(names)))
        items = item_statistics(
            pd.DataFrame({"item": item, "rating": self._take("rating")}, copy=False)
        )
        return items.set_axis(names[items.index.to_numpy(int)]).sort_index()

    def people(self, counted: NDArray[np.bool_]) -> tuple[NDArray[np.int32], pd.Series]:
        """For each counted row its writer's number of reviews, and how many people have each."""
        people = self._take("person")[counted]
        order = np.argsort(people)
        people.sort()
        starts = np.flatnonzero(np.append(True, people[1:] != people[:-1]))
        sizes = np.diff(starts, append=len(people)).astype(np.int32)
        reviews = np.empty(len(people), dtype=np.int32)
        reviews[order] = np.repeat(sizes, sizes)
        histogram = pd.Series(sizes, dtype=int, name="reviews").value_counts().sort_index()
        return reviews, histogram.rename("people")

    def votes(self) -> NDArray[np.float32]:
        return self._take("votes")

    def _take(self, name: str) -> np.ndarray:
        return np.frombuffer(self._columns.pop(name), DTYPES[name])


def _review_hashes(rows: pd.DataFrame, people: Hashes) -> tuple[Hashes, Hashes]:
    """Of each row's person, item, time and text, and of what its copies under other items share."""
    placed = (rows["item"].notna() & rows["time"].notna()).to_numpy()
    written = rows["text"].notna().to_numpy()
    parts = {"person": people, "time": rows["time"]}
    parts |= {name: _hashes(rows[name]) for name in ("item", "text")}
    # Where one of these is missing, they do not identify a review: the numbers must agree too.
    for name in ("rating", "helpful", "votes", "score"):
        parts[name] = np.where(placed & written, 0, rows[name].fillna(-1))
    identity = _combined(parts, placed | written)

    # Copies share their votes too, which gives away a short one.
    long = (rows["text"].str.len() >= STOCK_PHRASE).to_numpy()
    content = {name: parts[name] for name in ("person", "time", "text")}
    content |= {"rating": rows["rating"], "helpful": np.where(long, 0, rows["helpful"])}
    return identity, _combined(content, placed & written & (long | (rows["helpful"] > 1)))


def _attempt_hashes(rows: pd.DataFrame, columns: Columns) -> Hashes:
    """Equal rows in a log are separate attempts, unless its layout is known to repeat them."""
    header, repeats = Header(columns.names), columns.layout.repeats
    if not repeats or not header.all(repeats[0]):
        return np.full(len(rows), UNIDENTIFIED, np.uint64)
    wanted = {position for pattern in repeats[1:] for position in header.all(pattern)}
    own = [name for name, position in columns.others.items() if position in wanted]
    placed = rows.filter(["time", *own]).notna().any(axis=1)
    return _combined(dict(rows.filter([*columns.fields, *own]).items()), placed)


def _combined(parts: dict[str, ArrayLike], identified: ArrayLike) -> Hashes:
    hashes = pd.util.hash_pandas_object(pd.DataFrame(parts), index=False).to_numpy()
    return np.where(identified, hashes, np.uint64(UNIDENTIFIED))


def _hashes(text: pd.Series) -> Hashes:
    codes, distinct = pd.factorize(text.fillna(""))
    return pd.util.hash_array(distinct.to_numpy(object), categorize=False)[codes]

"""Splits by person, so that nobody is on both sides."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayes_review.data.table import Table, as_pandas
from bayes_review.errors import InputError


def deal_people(table: pd.DataFrame, shares: Sequence[float], seed: int | None) -> np.ndarray:
    """For each row, which part its person falls in. The order of the rows plays no part."""
    if min(shares) <= 0:
        raise InputError(f"Each part needs a positive share of the people, not {list(shares)}.")
    person, people = Table(table).labels("person")
    places = (np.random.default_rng(seed).permutation(len(people)) + 0.5) / len(people)
    return np.searchsorted(np.cumsum(shares) / sum(shares), places)[person]


def split_people(
    table: pd.DataFrame, shares: Sequence[float] = (0.8, 0.2), seed: int | None = None
) -> list[pd.DataFrame]:
    """The table in parts that hold these shares of its people."""
    part = deal_people(table := as_pandas(table), shares, seed)
    return [table[part == index] for index in range(len(shares))]

"""What the forecasting peers share. Their tables hold a person at a time, in time order."""

import statistics
import time
from collections.abc import Callable

import numpy as np
import pandas as pd


class Histories:
    """The rows that share a key, side by side, so that a running figure is one array operation."""

    def __init__(self, key: np.ndarray) -> None:
        self.order = np.argsort(key, kind="stable")
        self.places = np.empty_like(self.order)
        self.places[self.order] = rows = np.arange(len(key))
        first = np.diff(key[self.order], prepend=-1) != 0
        self.start = np.maximum.accumulate(rows * first)
        self.count = rows - self.start

    def earlier_sum(self, values: np.ndarray) -> np.ndarray:
        """Of values in this order, as is the result. Index it by `places` for the table's."""
        before = np.cumsum(values) - values
        return before - before[self.start]

    def lagged(self, values: np.ndarray, lag: int = 1) -> np.ndarray:
        return np.where(self.count >= lag, np.roll(values, lag), np.nan)


def codes(labels: pd.Series) -> np.ndarray:
    """From 0, and a missing label is one more label."""
    return pd.factorize(labels, use_na_sentinel=False)[0]


def pairs(person: np.ndarray, code: np.ndarray) -> np.ndarray:
    return person * (code.max() + 1) + code


def timed(name: str, forecast: Callable[[], np.ndarray], repeats: int) -> dict:
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        predicted = forecast()
        seconds.append(time.perf_counter() - started)
    return {"name": name, "seconds": statistics.median(seconds), "predicted": predicted.tolist()}

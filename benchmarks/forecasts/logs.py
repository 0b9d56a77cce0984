"""Real logs in the form that every forecaster is handed, and how a forecast of each is judged."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score, root_mean_squared_error

from benchmarks import workloads

QUICK_ROWS = 10_000


class Log(NamedTuple):
    name: str
    emission: str
    goal: float  # for our accuracy
    skill: str = "skill"  # the column that serves as one

    @property
    def metric(self) -> str:
        return "AUC" if self.emission == "binary" else "RMSE"

    def accuracy(self, scores: pd.Series, predicted: list[float]) -> float:
        judge = roc_auc_score if self.metric == "AUC" else root_mean_squared_error
        return float(judge(scores, predicted))

    def meets_goal(self, accuracy: float) -> bool:
        return accuracy >= self.goal if self.metric == "AUC" else accuracy <= self.goal

    def table(self, quick: bool) -> pd.DataFrame:
        """A quick run splits part of the training file, so that nothing is tried on the test."""
        train = self._read("train")
        return joined(*split(train, QUICK_ROWS)) if quick else joined(train, self._read("test"))

    def _read(self, part: str) -> pd.DataFrame:
        table = pd.read_csv(workloads.real_file(f"{self.name}_{part}.csv.gz"))
        table = table.rename(columns={self.skill: "skill"})
        return table.filter(["person", "time", "item", "skill", "score"])


def split(table: pd.DataFrame, rows: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Random people with at most this many rows in all: four fifths of them, and the rest."""
    lengths = table["person"].value_counts().sample(frac=1, random_state=1)
    people = lengths.index[lengths.cumsum() <= rows]
    test = people[::5]
    return table[table["person"].isin(people.difference(test))], table[table["person"].isin(test)]


def joined(train: pd.DataFrame, test: pd.DataFrame) -> pd.DataFrame:
    """One table with a column `test`, a person at a time, each numbered and in time order."""
    table = pd.concat([train, test], ignore_index=True)
    table["test"] = np.arange(len(table)) >= len(train)
    table["person"] = table.groupby(["test", "person"]).ngroup()
    return table.sort_values(["person", "time"], kind="stable", ignore_index=True)

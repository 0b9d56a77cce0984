"""The part of a score that is due to what was reviewed and when, and not to who wrote it."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import xarray as xr

from bayes_review.data.table import Table
from bayes_review.errors import InputError
from bayes_review.helpfulness.circumstances import Audience
from bayes_review.helpfulness.context.design import Regression
from bayes_review.inference.laws import Outcome
from bayes_review.parallel import parallel_map

FOLDS = 5
EVERYONE = -1  # the fold of people unseen in training, whose model leaves nobody out
CALENDAR = ["date", "days_since_first", "earlier_share"]


class _Offset(NamedTuple):
    audience: Audience
    regression: Regression
    average: float


@dataclass(frozen=True)
class Adjustment:
    """Offsets for a tracer, from regressions that never saw the person they are used for."""

    folds: pd.Series  # of each person in training
    models: dict[int, _Offset]  # by the fold left out; absent if no other fold had a score

    def offsets(self, table: Table) -> np.ndarray:
        """One offset for each row, scored or not, centred on the training rows."""
        fold = _fold_of(table, self.folds)
        offsets = np.zeros(len(table))
        for left_out, (audience, regression, average) in self.models.items():
            if (rows := fold == left_out).any():
                offsets[rows] = regression.predictor(audience.describe(table.take(rows))) - average
        return offsets

    def to_tree(self) -> xr.DataTree:
        people = {"person": self.folds.index.to_numpy(object)}
        nodes = {"people": xr.Dataset({"fold": ("person", self.folds.to_numpy())}, people)}
        for fold, (audience, regression, average) in self.models.items():
            nodes[f"models/{fold}/audience"] = audience.to_dataset()
            nodes[f"models/{fold}/regression"] = regression.to_dataset().assign(average=average)
        return xr.DataTree.from_dict(nodes)

    @classmethod
    def from_tree(cls, tree: xr.DataTree) -> Self:
        models = {
            int(fold): _Offset(
                Audience.from_dataset(node["audience"].to_dataset()),
                Regression.from_dataset(node["regression"].to_dataset()),
                float(node["regression/average"]),
            )
            for fold, node in tree["models"].children.items()
        }
        return cls(tree["people/fold"].to_series(), models)


def fit_adjustment(table: Table, outcome: Outcome) -> Adjustment:
    """Regress the outcome on item, rating and time, whichever of them the table has.

    Offsets are on the scale of its law's location, and for counts include the age.
    """
    if not any(map(table.has, ["item", "rating", "time"])):
        raise InputError(
            "Adjusting needs an item, rating or time column, and this table has none. "
            "Add one, or leave the adjustment out."
        )
    # Where people move through time together, the calendar would take the credit for learning.
    ignored, known = [] if table.staggered else CALENDAR, outcome.known
    table = Table(table.frame.filter(["person", "item", "time", "rating", "counted_on"]))
    people = table.labels("person").distinct.astype("str").unique().sort_values()
    folds = pd.Series(np.random.default_rng(0).permutation(len(people)) % FOLDS, people)
    fold = _fold_of(table, folds)
    kept = {left_out: fold != left_out for left_out in range(min(FOLDS, len(people)))}
    kept = {EVERYONE: np.full(len(table), True)} | {f: r for f, r in kept.items() if known[r].any()}
    # Each fold starts afresh: a start taken from the full fit would carry a trace of its scores.
    tasks = ((table.take(rows), outcome.take(rows), ignored) for rows in kept.values())
    return Adjustment(folds, dict(zip(kept, parallel_map(_fit_offset, tasks), strict=True)))


def _fit_offset(task: tuple[Table, Outcome, list[str]]) -> _Offset:
    table, outcome, ignored = task
    audience = Audience.of(table)
    variables = audience.describe(table, training=True).drop(columns=ignored)
    regression = Regression.estimate(variables, outcome)
    return _Offset(audience, regression, regression.predictor(variables[outcome.known]).mean())


def _fold_of(table: Table, folds: pd.Series) -> np.ndarray:
    codes, people = table.labels("person")
    return np.append(folds, EVERYONE)[folds.index.get_indexer(people.astype("str"))][codes]

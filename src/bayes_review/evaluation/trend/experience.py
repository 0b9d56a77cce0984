"""The rows that a verdict rests on, each with its score and the experience behind it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from bayes_review.data.table import Table
from bayes_review.evaluation.trend.nuisance import calendar_curves, repeated_items, without_effects
from bayes_review.tracing.inputs.sequences import Sequences

FEWEST_PEOPLE = 8
LONGEST = 0.05  # the share of histories, and of people, that are cut short


@dataclass(frozen=True)
class Experience:
    """Sorted by history, and then by time."""

    step: np.ndarray  # earlier rows in the history, scored or not
    score: np.ndarray
    history: np.ndarray
    person: np.ndarray
    day: np.ndarray
    item: np.ndarray | None
    curves: np.ndarray | None

    @classmethod
    def of(cls, table: Table, score: np.ndarray, items: bool, calendar: bool) -> Self:
        sequences = Sequences.of(table, score)
        kept = np.flatnonzero(~np.isnan(sequences.values))
        owner, person = sequences.owner, table.labels("person").codes
        # A huge account is cut short. Weighing by length would let its later scores bias its first.
        by_time = table.order(person)
        by_time = by_time[~np.isnan(score[by_time])]
        early = np.zeros(len(table), bool)
        early[by_time] = _early(person[by_time])
        kept = kept[_early(owner[kept]) & early[sequences.order[kept]]]
        at = sequences.order[kept]
        # Plain numbers are a calendar when people start far apart on it, and else count attempts.
        day = table.days(table.has_plain_times and table.staggered)[at].round(6)
        rows = table.frame.filter(["item"]).iloc[at].reset_index(drop=True).assign(day=day)
        return cls(
            1.0 * sequences.steps[kept],
            sequences.values[kept],
            pd.factorize(owner[kept])[0],
            pd.factorize(person[at])[0],
            day,
            repeated_items(rows) if items else None,
            calendar_curves(rows) if calendar else None,
        )

    @property
    def last(self) -> np.ndarray:
        return np.diff(self.history, append=-1) != 0

    @property
    def repeated(self) -> np.ndarray:
        return np.bincount(self.history)[self.history] > 1

    @property
    def span(self) -> float:
        """The length of the history that a typical row is in."""
        lengths = (self.step[self.last] + 1)[self.history]
        return float(np.median(lengths[self.repeated]))

    def take(self, rows: np.ndarray) -> Self:
        parts = {name: each[rows] for name, each in vars(self).items() if each is not None}
        return replace(self, **parts | {"history": pd.factorize(self.history[rows])[0]})

    def means(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.history, values) / np.bincount(self.history)

    def centred(self, values: np.ndarray) -> np.ndarray:
        return values - self.means(values)[self.history]

    def net(self, pooling: float = 0.0) -> np.ndarray:
        """Steps and scores, less the effects of the items and the calendar."""
        both = np.array([self.step, self.score]).T
        return without_effects(both, self.history, self.item, self.curves, pooling).T

    def order_agreement(self) -> float:
        """The rank correlation of people's own order of items with the order that others take.

        Skipping leaves it at one, however much is skipped.
        """
        if self.item is None:
            return 0.0
        others = np.maximum(np.bincount(self.item)[self.item] - 1, 1)
        usual = (np.bincount(self.item, self.step)[self.item] - self.step) / others
        # Rows of one item get one place, or leaving a row out would itself put them in order.
        visit = pd.factorize(self.history * (self.item.max() + 1) + self.item)[0]
        usual = (np.bincount(visit, usual) / np.bincount(visit))[visit]
        theirs = self.centred(pd.Series(usual).groupby(self.history).rank().to_numpy())
        own = self.centred(np.arange(len(usual)))
        return float(own @ theirs / (own @ own))

    def apart_from_calendar(self) -> float:
        """The share of the variation in experience that the calendar leaves, over all people."""
        alike = np.zeros_like(self.history)
        left = without_effects(self.step[:, None], alike, None, self.curves)
        return float(left.var() / self.step.var())


def _early(group: np.ndarray) -> np.ndarray:
    """Which rows of sorted groups lie within a length that several groups reach."""
    lengths = np.bincount(group)
    place = np.arange(len(group)) - (lengths.cumsum() - lengths)[group]
    lengths = np.sort(lengths[lengths > 1])
    several = max(int(LONGEST * len(lengths)), min(FEWEST_PEOPLE, len(lengths) // 2))
    return place < (lengths[-several] if several else 2)

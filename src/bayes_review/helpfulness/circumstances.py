"""What was reviewed and when, measured against the other reviews of the same item."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr

from bayes_review.data.items import item_statistics
from bayes_review.data.table import YEAR, Table

PRIOR_RATINGS = 2  # an item's mean rating starts from this many ratings at the overall mean


@dataclass(frozen=True)
class Audience:
    """How the training reviews rated each item, and when."""

    items: pd.DataFrame  # mean_rating, ratings and reviews, by item
    # Each dated review as item position + day * 1j: complex numbers sort by item, then by day.
    timeline: np.ndarray
    last_day: float
    borrowed: bool  # the ratings came from elsewhere, so a training review is not among them
    plain_days: bool  # times are numbers that count days

    @classmethod
    def of(cls, table: Table, items: pd.DataFrame | None = None) -> Self:
        labels, day = table.items, table.days(table.has_plain_times)
        plain = pd.DataFrame({"item": labels, "rating": table.numbers("rating")})
        known = (
            item_statistics(plain) if items is None else items.set_axis(items.index.astype("str"))
        )
        position = known.index.get_indexer(labels)
        return cls(
            known[["mean_rating", "ratings", "reviews"]].astype(float).rename_axis("item"),
            np.sort((position + 1j * day)[(position >= 0) & ~np.isnan(day)]),
            float(pd.Series(day).max()),
            borrowed=items is not None,
            plain_days=table.has_plain_times,
        )

    def describe(self, table: Table, *, training: bool = False) -> pd.DataFrame:
        """Each row's circumstances. A training row is left out of its item's statistics, so that
        it looks as a new review would.
        """
        labels = table.items
        item = self.items.index.get_indexer(labels)
        rating, day = table.numbers("rating"), table.days(self.plain_days)
        counts = self.items.fillna(0.0)
        totals = counts["mean_rating"] * counts["ratings"]
        overall = totals.sum() / counts["ratings"].sum() if counts["ratings"].any() else np.nan
        total, ratings, reviews = (
            np.append(values, 0.0)[item]  # an unseen item is at position -1
            for values in (totals, counts["ratings"], counts["reviews"])
        )
        own = training & (item >= 0)
        if not self.borrowed:
            rated = own & ~np.isnan(rating)
            total, ratings, reviews = (
                total - np.where(rated, rating, 0),
                ratings - rated,
                reviews - own,
            )
        # Rounded, so that the order of summation cannot make one value into two.
        mean = np.round((total + PRIOR_RATINGS * overall) / (ratings + PRIOR_RATINGS), 9)

        start, stop = (
            np.searchsorted(self.timeline.real, item, side) for side in ("left", "right")
        )
        before, through = (
            np.searchsorted(self.timeline, item + 1j * day, side) - start
            for side in ("left", "right")
        )
        earlier, others = (before + through - own) / 2, stop - start - own
        first = np.append(self.timeline.imag, np.nan)[start]
        dated = np.where(np.isnan(day), np.nan, 1.0)
        return pd.DataFrame(
            {
                "item": labels,
                "rating": rating,
                "signed_deviation": np.round(rating - mean, 9),
                "item_mean": mean,
                "item_reviews": reviews,
                "days_since_first": dated * np.where(before > 0, day - first, 0.0),
                "earlier_share": dated * (earlier + 0.5) / np.maximum(others + 1, 1),
                "date": 1970 + day / YEAR,
                "age": table.ages(self.last_day, self.plain_days),
            }
        )

    def to_dataset(self) -> xr.Dataset:
        timeline = {
            "of_item": ("review", self.timeline.real),
            "day": ("review", self.timeline.imag),
        }
        columns = {name: ("item", values.to_numpy()) for name, values in self.items.items()}
        flags = {"borrowed": int(self.borrowed), "plain_days": int(self.plain_days)}
        variables = {**columns, **timeline, **flags, "last_day": self.last_day}
        return xr.Dataset(variables, {"item": self.items.index.to_numpy(object)})

    @classmethod
    def from_dataset(cls, data: xr.Dataset) -> Self:
        items = data[["mean_rating", "ratings", "reviews"]].to_dataframe()
        return cls(
            items.set_axis(items.index.astype("str")),
            (data["of_item"] + 1j * data["day"]).to_numpy(),
            float(data["last_day"]),
            bool(data["borrowed"]),
            bool(data["plain_days"]),
        )

"""A regression with smooth effects that all items share, and pooled effects for each item."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr

from bayes_review.helpfulness.context.basis import MISSING, Basis, Term
from bayes_review.inference.fitters.sparse_laplace import Design, Hierarchy, approximate
from bayes_review.inference.laws import Outcome
from bayes_review.inference.priors import Prior

WIDE = "wide"  # the intercept's scale, the one that is not learned
WIDE_SD = 3.0
SCALE_WIDTH = 0.5  # of the HalfNormal prior on every other scale
DETAIL_ROWS = 10  # items earn more than an intercept and a slope at this many rows each, on average
_BLOCK_ROWS = 16384

CIRCUMSTANCES = [
    Term(WIDE, {}),
    Term("context_scale", {"rating": 4}),
    Term("context_scale", {"rating": MISSING}),
    Term("context_scale", {"signed_deviation": 4}),
    Term("context_scale", {"item_mean": 3}),
    Term("context_scale", {"item_reviews": 3}),
    Term("context_scale", {"days_since_first": 5}),
    Term("context_scale", {"earlier_share": 4}),
    Term("context_scale", {"date": 8}),
    Term("context_scale", {"date": MISSING}),
    Term("interaction_scale", {"rating": 2, "item_mean": 2}),
    Term("interaction_scale", {"rating": 3, "days_since_first": 3}),
    Term("interaction_scale", {"rating": 3, "date": 3}),
    Term("interaction_scale", {"rating": 2, "earlier_share": 2}),
    Term("interaction_scale", {"rating": 2, "item_reviews": 1}),
    Term("interaction_scale", {"rating": MISSING, "item_mean": 1}),
    Term("interaction_scale", {"days_since_first": 3, "date": 3}),
]
PER_ITEM = [Term("item_scale", {}), Term("item_rating_scale", {"rating": 1})]
PER_ITEM_IN_DETAIL = [
    Term("item_scale", {}),
    Term("item_rating_scale", {"rating": 3}),
    Term("item_unrated_scale", {"rating": MISSING}),
    Term("item_timing_scale", {"earlier_share": 4}),
    Term("item_drift_scale", {"rating": 1, "earlier_share": 1}),
]
# Votes rarely pile up in proportion to age, so the exposure is allowed to bend.
AGE = Term("age_scale", {"age": 6})


@dataclass(frozen=True)
class Layout:
    """How variables become the columns of a design."""

    shared: Basis
    local: Basis
    centre: np.ndarray  # of the shared columns, so that the first weight is the average predictor
    items: pd.Index
    level: float
    typical_age: float  # NaN unless age is an exposure

    def rows(self, variables: pd.DataFrame) -> Design:
        """The design for any rows. An unseen item's group is -1."""
        shared = np.empty((len(variables), self.centre.size))
        for rows in blocks(len(variables)):
            np.subtract(self.shared(variables[rows]), self.centre, out=shared[rows])
        local = np.ascontiguousarray(self.local(variables))
        return Design(shared, local, self.items.get_indexer(variables["item"]))

    def offset(self, variables: pd.DataFrame) -> np.ndarray:
        if np.isnan(self.typical_age):
            return np.full(len(variables), self.level)
        return self.level + np.log(variables["age"] / self.typical_age).fillna(0.0).to_numpy()


@dataclass(frozen=True)
class Problem(Hierarchy):
    """The rows that give evidence, sorted by item, ready for either fitter."""

    layout: Layout
    rows: np.ndarray  # their positions among the rows given

    @classmethod
    def pose(
        cls,
        variables: pd.DataFrame,
        outcome: Outcome,
        extra: Sequence[Term] = (),
        given: Mapping[str, Prior | float] | None = None,
    ) -> Self:
        """`variables` holds `item`, the circumstances, and whatever the `extra` terms name.

        `given` has a user's priors and fixed values.
        """
        rows = np.flatnonzero(outcome.known)
        group, items = pd.factorize(variables["item"].iloc[rows], sort=True)
        rows = rows[np.argsort(group, kind="stable")]
        variables, outcome = variables.iloc[rows], outcome.take(rows)

        law, exposed = outcome.law, outcome.law.exposed
        shared = Basis.learn([*CIRCUMSTANCES, *extra, *[AGE] * exposed], variables)
        detailed = np.count_nonzero(group >= 0) >= DETAIL_ROWS * len(items) > 0
        # Counts have long tails, and detail would chase each item's one runaway review.
        local = Basis.learn(PER_ITEM_IN_DETAIL if detailed and not exposed else PER_ITEM, variables)
        sums = [shared(variables[block]).sum(axis=0) for block in blocks(len(rows))]
        centre = np.sum(sums, axis=0) / len(rows)
        centre[0] = 0
        typical_age = float(variables["age"].median()) if exposed else np.nan
        items = items if len(items) else pd.Index([""])
        layout = Layout(shared, local, centre, items, law.level(outcome.value), typical_age)
        design = layout.rows(variables)
        design.local[design.group < 0] = 0  # a row with no item has no item's effects
        design = design._replace(group=np.maximum(design.group, 0))

        scale_of = [basis.terms[owner].scale for basis in (shared, local) for owner in basis.owners]
        priors = {WIDE: WIDE_SD * law.unit, "dispersion": law.spread_prior, **(given or {})}
        usual = Prior("HalfNormal", sigma=SCALE_WIDTH * law.unit)
        scales = {name: priors.get(name, usual) for name in scale_of}
        offset = layout.offset(variables)
        return cls(design, offset, outcome, scale_of, scales, priors["dispersion"], layout, rows)


@dataclass(frozen=True)
class Regression:
    """Point estimates, which need no training row to predict."""

    layout: Layout
    weights: np.ndarray
    effects: np.ndarray
    dispersion: float

    @classmethod
    def estimate(
        cls, variables: pd.DataFrame, outcome: Outcome, extra: Sequence[Term] = ()
    ) -> Self:
        problem = Problem.pose(variables, outcome, extra)
        # Predictions settle long before the scales do.
        found = approximate(problem, tolerance=0.5)
        return cls(problem.layout, found.weights, found.effects, found.dispersion)

    def item_part(self, design: Design) -> np.ndarray:
        """An unseen item has the population's effects, which are zero."""
        return np.where(design.group >= 0, design.local_part(self.effects), 0.0)

    def predictor(self, variables: pd.DataFrame) -> np.ndarray:
        predictor = self.layout.offset(variables)
        for rows in blocks(len(variables)):
            design = self.layout.rows(variables[rows])
            predictor[rows] += design.shared @ self.weights + self.item_part(design)
        return predictor

    def to_dataset(self) -> xr.Dataset:
        layout = self.layout
        return xr.Dataset(
            {
                "weights": ("column", self.weights),
                "centre": ("column", layout.centre),
                "effects": (("item", "effect"), self.effects),
                "dispersion": self.dispersion,
                "shared": layout.shared.to_json(),
                "local": layout.local.to_json(),
                "level": layout.level,
                "typical_age": layout.typical_age,
            },
            {"item": layout.items.to_numpy(object)},
        )

    @classmethod
    def from_dataset(cls, data: xr.Dataset) -> Self:
        layout = Layout(
            Basis.from_json(data["shared"].item()),
            Basis.from_json(data["local"].item()),
            data["centre"].to_numpy(),
            data.indexes["item"].astype("str"),
            float(data["level"]),
            float(data["typical_age"]),
        )
        weights, effects = data["weights"].to_numpy(), data["effects"].to_numpy()
        return cls(layout, weights, effects, float(data["dispersion"]))


def blocks(rows: int) -> Iterator[slice]:
    """Slices small enough that a design matrix for one takes little memory."""
    return (slice(start, start + _BLOCK_ROWS) for start in range(0, max(rows, 1), _BLOCK_ROWS))

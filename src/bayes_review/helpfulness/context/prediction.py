"""Predictions and explanations from a fitted context regression."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr
from numpy.polynomial.hermite_e import hermegauss
from scipy.special import expit

from bayes_review.helpfulness.context.basis import MISSING, Term
from bayes_review.helpfulness.context.design import Regression
from bayes_review.helpfulness.predictive import Count, Ratio
from bayes_review.inference.fitters.sparse_laplace import Design
from bayes_review.inference.laws import NORMAL, Outcome

# Three points that stand for a standard Normal, and their weights.
_NODES, _CHANCES = hermegauss(3)[0], hermegauss(3)[1] / np.sqrt(2 * np.pi)
_FEW_VALUES = 12
# Shares of the training ratings, narrow at the ends: rare ratings are received most differently.
_RATING_BANDS = (1 + np.sin(np.pi / 2 * np.linspace(-1, 1, 8))) / 2
_LOG_VOTES = 4.0  # brings log votes to the size of a score, which the Gaussian priors expect


def fit_turnout(variables: pd.DataFrame, min_votes: int, terms: list[Term]) -> Regression:
    """How many votes a review gets, given that it gets at least `min_votes`."""
    votes = variables["votes"].to_numpy()
    log_votes = np.where(votes >= min_votes, np.log(votes) / _LOG_VOTES, np.nan)
    return Regression.estimate(variables, Outcome(NORMAL, log_votes, votes), terms)


@dataclass(frozen=True)
class ContextPosterior:
    draws: xr.Dataset
    regression: Regression
    covariance: np.ndarray
    effect_covariance: np.ndarray
    turnout: Regression | None  # None where there are no vote totals
    min_votes: int
    ceiling: float  # on expected counts, which effects that multiply would carry beyond all reason

    @classmethod
    def from_tree(cls, tree: xr.DataTree, min_votes: int) -> Self:
        data = tree["regression"].to_dataset()
        return cls(
            tree["posterior"].to_dataset(),
            Regression.from_dataset(data),
            data["covariance"].to_numpy(),
            data["effect_covariance"].to_numpy(),
            Regression.from_dataset(tree["turnout"].to_dataset()) if "turnout" in tree else None,
            min_votes,
            float(data.get("ceiling", np.inf)),
        )

    def predictive(self, variables: pd.DataFrame) -> Ratio | Count:
        """One distribution with the mean and variance of the mixture over all that is unknown."""
        dispersion = self.regression.dispersion
        if self.turnout is None:
            mean, variance = self._predictor(variables)
            shape = 1 / (np.exp(variance) * (1 + 1 / dispersion) - 1)
            return Count(np.minimum(np.exp(mean + variance / 2), self.ceiling), shape)

        votes = self._likely_votes(variables)
        mean, spread = np.zeros((2, len(variables)))
        for likely, chance in zip(votes, _CHANCES, strict=True):
            centre, variance = self._predictor(variables.assign(votes=likely))
            share = expit(centre + np.outer(_NODES, np.sqrt(variance)))
            mean += chance * _CHANCES @ share
            spread += chance * _CHANCES @ (share * (1 - share)) * dispersion / (1 + dispersion)
        # Under a Beta of concentration c, p (1 - p) averages mean (1 - mean) c / (1 + c).
        return Ratio(mean, spread / (mean * (1 - mean) - spread), 1 / (_CHANCES @ (1 / votes)))

    def beliefs(self, variables: pd.DataFrame, *, stars: bool) -> tuple[Ratio | Count, np.ndarray]:
        """Stacked predictions and their chances: without `stars`, one for each possible rating."""
        cases, chances = [variables], np.ones(1)
        if not stars:
            middles, chances = (_RATING_BANDS[1:] + _RATING_BANDS[:-1]) / 2, np.diff(_RATING_BANDS)
            cases = [
                variables.assign(rating=rating, signed_deviation=rating - variables["item_mean"])
                for rating in self.regression.layout.shared.quantiles("rating", middles)
            ]
        parts = [self.predictive(case) for case in cases]
        return type(parts[0])(*np.stack(parts, axis=1)), chances

    def contrast(self, before: pd.DataFrame, after: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """The mean and standard deviation of what a change of features adds to the predictor.

        The number of votes is held still.
        """
        basis = self.regression.layout.shared
        moved = {name for name in before if not before[name].equals(after[name])}
        terms = [at for at, term in enumerate(basis.terms) if moved.intersection(term.degrees)]
        own, basis = np.isin(basis.owners, terms), basis.only([basis.terms[at] for at in terms])
        step = basis(after) - basis(before)
        variance = ((step @ self.covariance[np.ix_(own, own)]) * step).sum(axis=1)
        return step @ self.regression.weights[own], np.sqrt(variance)

    def contributions(self, variables: pd.DataFrame) -> pd.DataFrame:
        if self.turnout is not None:
            variables = variables.assign(votes=_CHANCES @ self._likely_votes(variables))
        layout = self.regression.layout
        design = layout.rows(variables)
        membership = np.eye(len(layout.shared.terms))[layout.shared.owners]
        parts = pd.DataFrame(
            (design.shared * self.regression.weights) @ membership,
            columns=[term.name for term in layout.shared.terms],
        )
        if self.turnout is not None and "votes" in parts:
            # Reaching `min_votes` is assumed of every review, so it explains none of them.
            usual = variables[:1].assign(votes=np.exp(_LOG_VOTES * self.turnout.layout.level))
            own = layout.shared.owners == parts.columns.get_loc("votes")
            parts["votes"] -= (
                layout.rows(usual).shared[:, own] @ self.regression.weights[own]
            ).sum()
        if "age" in parts:
            parts["age"] += layout.offset(variables) - layout.level
        return parts.drop(columns="intercept").assign(item=self.regression.item_part(design))

    def curves(self) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
        """Each main effect's name, values from low to high, and draws at them."""
        layout = self.regression.layout
        basis = layout.shared
        weights = self.draws["weight"].to_numpy().reshape(-1, layout.centre.size)
        for position, term in enumerate(basis.terms):
            if len(term.degrees) != 1:
                continue
            ((name, degree),) = term.degrees.items()
            values = np.array([0.0, 1.0] if degree == MISSING else basis.knots[name][0])
            if values.size > _FEW_VALUES:
                values = values[1:-1]  # the extremes are often outliers, which would fill a plot
            grid = pd.DataFrame({name: [0.0, np.nan] if degree == MISSING else values})
            own = basis.owners == position
            draws = weights[:, own] @ (basis.only([term])(grid) - layout.centre[own]).T
            if name == "age":
                draws += layout.offset(grid) - layout.level
            yield term.name, values, draws

    def _likely_votes(self, variables: pd.DataFrame) -> np.ndarray:
        assert self.turnout is not None
        log_votes = self.turnout.predictor(variables) + self.turnout.dispersion * _NODES[:, None]
        return np.maximum(np.exp(_LOG_VOTES * log_votes), max(self.min_votes, 1))

    def _predictor(self, variables: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """The mean and variance of each row's predictor."""
        regression = self.regression
        design = regression.layout.rows(variables)
        mean = design.shared @ regression.weights + regression.item_part(design)
        variance = ((design.shared @ self.covariance) * design.shared).sum(axis=1)
        return regression.layout.offset(variables) + mean, variance + self._item_variance(design)

    def _item_variance(self, design: Design) -> np.ndarray:
        """An unseen item is as uncertain as items are varied."""
        local = self.regression.layout.local
        scales = [np.median(self.draws[local.terms[owner].scale]) for owner in local.owners]
        covariance = self.effect_covariance[design.group]
        seen = np.einsum("rj,rjk,rk->r", design.local, covariance, design.local)
        return np.where(design.group >= 0, seen, design.local**2 @ np.square(scales))

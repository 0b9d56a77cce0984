"""Each feature of the regression, traced as a skill of its own.

The paper traces the scaled features as they are. But a tracer only climbs, so a harmful feature is
then "mastered" by getting worse, and one outlier squeezes all other values into a sliver of [0, 1].
So by default a feature is traced as its rank among the training reviews, most helpful highest.
"""

import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from bayes_review.data.table import Table
from bayes_review.errors import FitWarning, InputError, TooLittleDataError
from bayes_review.evaluation.comparison import AnyFit
from bayes_review.helpfulness.helpfulness_fit import HelpfulnessFit
from bayes_review.inference.draws import TAILS, evenly
from bayes_review.inference.result import resolve_seed
from bayes_review.parallel import parallel_map
from bayes_review.tracing.heuristic.heuristic_fit import HeuristicFit
from bayes_review.tracing.inputs.sequences import Sequences
from bayes_review.tracing.posterior.ensemble import Ensemble
from bayes_review.tracing.tracer import AS_PUBLISHED, Tracer

FIT_DRAWS = 400
DRAWS = 128  # carried into an aggregate
FEWEST_PEOPLE = 5  # to learn an aggregation from
# Both states keep the spread of uniform ranks. A higher rank is then always evidence of mastery,
# and no state can collapse onto a tie, such as all the summaries with no misspelling.
# Many features show no skill at all. The priors then keep both states in use, so that the fit
# says "the states are alike" and not also "one of them is empty".
RANK_TRACER = Tracer(
    fixed={"guess_sd": 12**-0.5, "slip_sd": 12**-0.5}, priors={"initial": (4, 4), "learn": (2, 20)}
)


class Ranking(NamedTuple):
    """From a scaled feature to the share of training reviews that it beats, and roughly back."""

    sign: float
    grid: np.ndarray  # quantiles of the feature times its sign
    line: np.ndarray  # slope and intercept of the feature on its rank

    @classmethod
    def learn(cls, values: np.ndarray, weight: float) -> Self:
        sign = 1.0 if weight >= 0 else -1.0
        grid = np.quantile(sign * values, np.linspace(0, 1, 1001), method="nearest")
        ranks = cls(sign, grid, np.zeros(2)).of(values)
        line = np.linalg.lstsq(np.vander(ranks, 2), values)[0]
        return cls(sign, grid, line)

    def of(self, values: np.ndarray) -> np.ndarray:
        """Ties share their middle rank, and no rank is exactly 0 or 1."""
        below, through = (self.grid.searchsorted(self.sign * values, s) for s in ("left", "right"))
        return (below + through + 1) / (2 * len(self.grid) + 2)


@dataclass(frozen=True)
class Subskills:
    """A linear regression, and a fitted tracer for each of its features."""

    helpfulness: HelpfulnessFit
    tracers: dict[str, AnyFit]
    rankings: dict[str, Ranking]  # empty when the features are traced as published

    @property
    def problems(self) -> dict[str, list[str]]:
        """By feature, why not to trust its tracer."""
        return {name: fit.problems for name, fit in self.tracers.items() if fit.problems}

    def features(self) -> pd.DataFrame:
        """Each feature's weight and learning rate, with 90% intervals."""
        names = self.helpfulness.scaling.names
        table = self.helpfulness.weights().loc[names]
        table.columns = ["weight", "weight_low", "weight_high"]
        fits = [self.tracers[name] for name in names]
        draws = pd.DataFrame([fit.posterior["learn"].to_numpy().ravel() for fit in fits]).T
        low, high = draws.quantile(list(TAILS)).to_numpy()
        learn = [fit.parameters["learn"] for fit in fits]
        return table.assign(learn=learn, learn_low=low, learn_high=high)

    def masteries(self, reviews: pd.DataFrame) -> pd.DataFrame:
        """By person and feature, the chance of mastery after their last review."""
        people, scores = _scores(self.helpfulness, self.rankings, reviews)
        means = {n: self._mastery(n, people, scores[n]).mean(axis=1) for n in scores}
        return pd.DataFrame(means, _distinct(people)).rename_axis(columns="feature")

    def profiles(self, reviews: pd.DataFrame) -> pd.DataFrame:
        """By person and feature, the share of reviews that their next is expected to beat.

        0.5 is average, and higher is always more helpful. Unlike masteries, these compare across
        features: where people do not differ, everyone stays near 0.5.
        """
        if not self.rankings:
            raise InputError("A profile needs ranked features. Fit without as_published.")
        return self.masteries(reviews).apply(lambda m: _expected(self.tracers[m.name], m))

    def aggregate(self, reviews: pd.DataFrame) -> pd.DataFrame:
        """By person, the paper's bias + Σ weight * mastery, summed for each draw of both.

        Gives `aggregate` with its 90% interval and sd, and whether the sum was `clipped` to [0, 1].
        Mastery of a ranked feature is first put back on the scale that its weight applies to.
        """
        people, scores = _scores(self.helpfulness, self.rankings, reviews)
        scaling = self.helpfulness.scaling
        draws = self.helpfulness.posterior.stack(sample=("chain", "draw"))
        draws = draws.isel(sample=evenly(draws.sizes["sample"], DRAWS))
        weights = dict(zip(scaling.columns, draws["weight"].to_numpy(), strict=True))
        total = np.tile(draws["bias"].to_numpy(), (people.nunique(), 1))
        for name, usual in zip(scaling.columns, scaling.centre, strict=True):
            # Leaving a field empty is no skill, so its indicator stays at the training mean.
            level = self._mastery(name, people, scores[name]) if name in scores else usual
            if name in self.rankings:
                level = np.polyval(self.rankings[name].line, _expected(self.tracers[name], level))
            total += weights[name] * level
        unclipped, total = total.mean(axis=1), total.clip(0, 1)
        low, high = np.quantile(total, TAILS, axis=1)
        columns = {
            "aggregate": total.mean(axis=1),
            "aggregate_low": low,
            "aggregate_high": high,
            "aggregate_sd": total.std(axis=1),
            "clipped": (unclipped < 0) | (unclipped > 1),
        }
        return pd.DataFrame(columns, _distinct(people))

    def learn_aggregation(
        self, reviews: pd.DataFrame, target: pd.Series | None = None
    ) -> LearnedAggregation:
        """Learn the weights from these people, by ridge regression of `target` on their masteries.

        `target` is indexed by person, from 0 to 1. The default is their mean score.
        """
        from sklearn.linear_model import RidgeCV

        if target is None:
            target = pd.Series(Table(reviews).score).groupby(reviews["person"].to_numpy()).mean()
        masteries = self.masteries(reviews)
        known = target.reindex(masteries.index).dropna()
        if len(known) < FEWEST_PEOPLE:
            raise TooLittleDataError(
                f"Learning an aggregation needs {FEWEST_PEOPLE} people with scores, "
                f"and there are {len(known)}."
            )
        ridge = RidgeCV(np.logspace(-3, 4, 15)).fit(masteries.loc[known.index], known)
        weights = pd.Series(ridge.coef_, masteries.columns, name="weight")
        return LearnedAggregation(self, float(ridge.intercept_), weights)

    def _mastery(self, name: str, people: pd.Series, scores: pd.Series) -> np.ndarray:
        return mastery_draws(self.tracers[name], pd.DataFrame({"person": people, "score": scores}))


@dataclass(frozen=True)
class LearnedAggregation:
    """bias + Σ weight * mastery, with weights learned from people instead of from reviews."""

    subskills: Subskills
    bias: float
    weights: pd.Series

    def predict(self, reviews: pd.DataFrame) -> pd.DataFrame:
        """By person, the `aggregate`, and whether it was `clipped` to [0, 1]."""
        total = self.bias + self.subskills.masteries(reviews) @ self.weights
        return pd.DataFrame({"aggregate": total.clip(0, 1), "clipped": ~total.between(0, 1)})


def fit_subskills(
    helpfulness_fit: HelpfulnessFit,
    reviews: pd.DataFrame,
    fitter: str = "laplace",
    seed: int | None = None,
    *,
    as_published: bool = False,
    threshold: float | None = None,
) -> Subskills:
    """Fit a tracer to each feature that a linear regression kept. No vote plays a part.

    `as_published` traces the scaled features, not their ranks. `threshold` is the heuristic's.
    """
    if helpfulness_fit.record["model"]["kind"] != "linear":
        raise InputError('Sub-skills need the weights of Helpfulness("linear").')
    if threshold is not None and fitter != "heuristic":
        raise InputError('Only the fitter "heuristic" takes a threshold.')
    if reviews.empty:
        raise TooLittleDataError("There are no reviews to trace sub-skills in.")
    people, scores = _scores(helpfulness_fit, {}, reviews)
    weights = helpfulness_fit.weights()["mean"]
    rankings = {
        name: Ranking.learn(scores[name].to_numpy(), weights[name])
        for name in ([] if as_published else scores)
    }
    tracer = Tracer() if fitter == "heuristic" else AS_PUBLISHED if as_published else RANK_TRACER
    options = {"threshold": threshold} if fitter == "heuristic" else {"draws": FIT_DRAWS}
    seeds = np.random.SeedSequence(resolve_seed(seed)).generate_state(scores.shape[1])
    tasks = (
        (pd.DataFrame({"person": people, "score": score}), int(each))
        for (_, score), each in zip(_ranked(scores, rankings).items(), seeds, strict=True)
    )
    # Each tracer keeps its problems, and `Subskills.problems` lists them by feature.
    with warnings.catch_warnings(action="ignore", category=FitWarning):
        fits = list(
            parallel_map(lambda task: tracer.fit(task[0], fitter, task[1], **options), tasks)
        )
    return Subskills(helpfulness_fit, dict(zip(scores, fits, strict=True)), rankings)


def mastery_draws(fit: AnyFit, table: pd.DataFrame) -> np.ndarray:
    """Draws of the chance of mastery after each person's last row: (sorted people, DRAWS)."""
    if isinstance(fit, HeuristicFit):
        mean, sd = fit.people(table)[["mastery", "mastery_sd"]].to_numpy().T
        half = np.random.default_rng(fit.record["seed"]).standard_normal(DRAWS // 2)
        return (mean[:, None] + np.outer(sd, [half, -half])).clip(0, 1)
    pieces = fit.ensemble.resampled(DRAWS).collect(_final, fit.encoding.sequences(table))
    return np.vstack([np.empty((0, DRAWS)), *pieces])


def _scores(
    helpfulness: HelpfulnessFit, rankings: dict[str, Ranking], reviews: pd.DataFrame
) -> tuple[pd.Series, pd.DataFrame]:
    """Each review's person, and what each tracer sees of it. Sorted once, for all the tracers."""
    table = Table(reviews)
    codes, people = table.labels("person")
    order = table.order(codes)
    scaled = helpfulness.scaled(table)[helpfulness.scaling.names].iloc[order]
    person = pd.Series(pd.Categorical.from_codes(codes[order], people))
    return person, _ranked(scaled.reset_index(drop=True), rankings)


def _ranked(scaled: pd.DataFrame, rankings: dict[str, Ranking]) -> pd.DataFrame:
    return scaled.assign(**{n: rank.of(scaled[n].to_numpy()) for n, rank in rankings.items()})


def _distinct(people: pd.Series) -> pd.Index:
    return people.cat.categories.rename("person")


def _final(ensemble: Ensemble, sequences: Sequences) -> np.ndarray:
    return np.exp(ensemble.run(sequences).ends[:, 1, 1])


def _expected(fit: AnyFit, mastery: Any) -> Any:
    """The expected rank at this mastery. A state that nobody was seen in counts as average."""
    guess, slip = np.nan_to_num([fit.parameters[n] for n in ("guess_mean", "slip_mean")], nan=0.5)
    return guess + mastery * (1 - slip - guess)

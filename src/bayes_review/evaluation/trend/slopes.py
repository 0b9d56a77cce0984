"""The change in score with each row of experience, and its error over people."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import stdtrit

from bayes_review.evaluation.trend.experience import Experience
from bayes_review.evaluation.trend.mixture import NODES, Grid, fit_weights
from bayes_review.evaluation.trend.nuisance import Unsolved
from bayes_review.evaluation.trend.streaks import Sums

TAIL = 0.025
MOST_STEPS = 50
SETTLING = 2  # steps in which only the noise is fitted
TINY = 1e-9
SPELLS, HALVINGS = (0.02, 5.0), 4  # the range of their variance over the noise's, and its search
# Corrections rest on a model, so these shares of them are added to the margin.
STOPPING_DOUBT, SPELLS_DOUBT = 0.1, 0.25


class Slope(NamedTuple):
    value: float
    margin: float  # of a 95% interval

    @classmethod
    def of(cls, value: float, pulls: np.ndarray, weights: np.ndarray) -> Self:
        """From each person's pull on the value, and their weight in it.

        Heavy people drag the value towards themselves, so each pull is taken as if they were left
        out, and they leave fewer degrees of freedom.
        """
        shares = weights / weights.sum()
        error = np.linalg.norm((pulls - shares * pulls.sum()) / np.maximum(1 - shares, TINY))
        freedom = max(1 / (shares @ shares) - 1, 1)
        return cls(float(value), float(stdtrit(freedom, 1 - TAIL) * error + TINY))

    def doubting(self, uncorrected: Self, share: float) -> Self:
        return self._replace(margin=self.margin + share * abs(self.value - uncorrected.value))

    @property
    def sign(self) -> int:
        """Zero unless the interval is clear of it."""
        return int(np.sign(self.value)) if abs(self.value) > self.margin else 0


class _Fit(NamedTuple):
    slope: Slope
    weights: np.ndarray  # of the grid's nodes
    streakiness: float  # that is left


def within_people(rows: Experience) -> tuple[Slope, float]:
    """Least squares with a level for each history, and the share of experience that it rests on.

    It holds whoever leaves early, unless they leave because of a score.
    """
    step, score = map(rows.centred, rows.net())
    if (weight := step @ step) < TINY:
        return Slope(0.0, np.inf), 0.0
    value = step @ score / weight
    pulls = np.bincount(rows.person, step * (score - value * step)) * _widening(rows) / weight
    share = weight / np.sum(rows.centred(rows.step) ** 2)
    return Slope.of(value, pulls, np.bincount(rows.person, step**2)), share


def by_likelihood(rows: Experience, within: Slope, binomial: bool) -> Slope:
    """The same, with each history's level drawn from a distribution that is fitted too.

    It holds whatever scores make people stop. Least squares takes a lucky last run for skill, where
    this leaves some of each history's mean as luck, which then counts against its length.
    """
    size = np.bincount(rows.history)
    noise = np.sum(rows.centred(rows.score) ** 2) / np.sum(size - 1)
    if noise < TINY:
        return Slope(0.0, TINY)
    spread = rows.means(rows.score).var() - noise * np.mean(1 / size)
    step, score = rows.net(pooling=noise / max(spread, noise / 100))
    grid = Grid.over(rows.means(score), binomial)

    step = step - step.mean()
    steady = _fit(rows, Sums.of(step, score, size, 0.0), grid, np.full(NODES, 1 / NODES), within)
    # Bisection finds the size of spells that leaves no streaks.
    fit, (low, high) = steady, np.log(SPELLS)
    for _ in range(HALVINGS if steady.streakiness > 0 else 0):
        middle = (low + high) / 2
        fit = _fit(rows, Sums.of(step, score, size, np.exp(middle)), grid, fit.weights, within)
        low, high = (middle, high) if fit.streakiness > 0 else (low, middle)
    return fit.slope.doubting(steady.slope, SPELLS_DOUBT)


def _fit(rows: Experience, sums: Sums, grid: Grid, weights: np.ndarray, within: Slope) -> _Fit:
    """Newton's method on the slope, with the weights at their best.

    It takes just one step from zero unless that rejects zero. The model is exact only there, and
    where histories end at their first right answer, it would drift off on nothing.
    """
    worth, mean_step, mean_score, weight, moved, scatter, _ = sums
    size, person, widening = np.bincount(rows.history), rows.person[rows.last], _widening(rows)
    value, pace, before = 0.0, 1.0, 0.0
    dispersion = max(scatter.sum() / np.sum(size - 1) / grid.variance.mean(), TINY)
    for turn in range(MOST_STEPS):
        means = mean_score - value * mean_step
        precision = np.minimum(worth / dispersion, grid.sharpest)
        weights, posterior, curvature = fit_weights(grid.likelihood(means, precision), weights)
        powers = [grid.level, grid.natural, grid.level * grid.natural, grid.level**2, grid.variance]
        level, natural, product, square, variance = np.array(powers) @ posterior
        lever = mean_step * precision * dispersion
        pulls = moved - value * weight + lever * (means - level)

        # The weights move with the slope, and with each history, and that moves the levels.
        by_weights = np.linalg.solve(curvature, _tilt(posterior, grid.level, level, lever))
        pulls -= by_weights @ posterior - by_weights @ weights
        between = lever * mean_step * (1 - precision * (product - level * natural))
        shift = _tilt(posterior, grid.natural, natural, mean_step * precision)
        firmness = weight.sum() + max(between.sum() - by_weights @ shift, 0)
        if firmness < TINY:
            break
        found = Slope.of(
            value + pulls.sum() / firmness,
            np.bincount(person, pulls) * widening / firmness,
            np.bincount(person, weight + np.maximum(between, 0)),
        )
        move = found.value - value if turn >= SETTLING else 0.0
        doubted = found.doubting(within, STOPPING_DOUBT)
        if turn >= SETTLING and (abs(move) < found.margin / 50 or not (value or doubted.sign)):
            return _Fit(doubted, weights, sums.streakiness(value, level, square))
        if move * before < 0 and abs(move) > abs(before) / 2:  # swinging, and not settling
            pace /= 2
        value, before = value + pace * move, move
        squares = scatter.sum() - 2 * value * moved.sum() + value**2 * weight.sum()
        squares += dispersion * precision @ (means**2 - 2 * means * level + square)
        dispersion = max(squares / (size @ variance), TINY)
    raise Unsolved


def _tilt(
    posterior: np.ndarray, nodes: np.ndarray, means: np.ndarray, levers: np.ndarray
) -> np.ndarray:
    """How a weighted sum of posterior means moves with the log of each node's weight."""
    return nodes * (posterior @ levers) - posterior @ (levers * means)


def _widening(rows: Experience) -> float:
    """Fitted effects soak up noise, which the spread between people would miss."""
    freedom = len(rows.step) - rows.last.sum()
    effects = 0 if rows.item is None else np.count_nonzero(np.bincount(rows.item)) - 1
    effects += 0 if rows.curves is None else rows.curves.shape[1]
    return float(np.sqrt(freedom / max(freedom - effects, 1)))

"""How people's levels are spread, with no shape assumed: free weights on a grid."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import logit

from bayes_review.evaluation.trend.nuisance import Unsolved

NODES = 25
PRIOR = 0.02  # histories imagined at each node, which keep its weight above zero
MOST_STEPS = 200


class Grid(NamedTuple):
    """Levels, with the law of a score at each as an exponential family."""

    level: np.ndarray
    natural: np.ndarray
    cumulant: np.ndarray
    variance: np.ndarray  # of a score, over the dispersion

    @classmethod
    def over(cls, means: np.ndarray, binomial: bool) -> Self:
        low, high = np.quantile(means, [0.002, 0.998]) + np.array([-1e-3, 1e-3])
        if not binomial:
            level = np.linspace(low, high, NODES)
            return cls(level, level, level**2 / 2, np.ones(NODES))
        level = np.linspace(np.clip(low, 0.005, 0.95), np.clip(high, 0.05, 0.995), NODES)
        return cls(level, logit(level), -np.log1p(-level), level * (1 - level))

    @property
    def sharpest(self) -> float:
        """With more precision than this, a history's level would snap to a node."""
        return float(self.variance.mean() / (self.level[1] - self.level[0]) ** 2)

    def likelihood(self, means: np.ndarray, precision: np.ndarray) -> np.ndarray:
        """Of each node (down) for each history (across), up to a factor."""
        logs = np.column_stack([self.natural, -self.cumulant]) @ [precision * means, precision]
        logs -= logs.max(axis=0)
        return np.exp(np.maximum(logs, -50, out=logs), out=logs)


def fit_weights(
    likelihood: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The likeliest weights, each history's posterior, and the curvature in relative weights."""
    total = likelihood.shape[1] + PRIOR * NODES
    for _ in range(MOST_STEPS):
        posterior = likelihood * weights[:, None]
        posterior /= weights @ likelihood
        slope = posterior.sum(axis=1) + PRIOR - total * weights
        # A weight that is far too large has the curvature that it will have once it is small.
        curvature = posterior @ posterior.T + np.diag(PRIOR + np.maximum(-slope, 0))
        step = np.linalg.solve(curvature, slope)
        if slope @ step < 1e-4:
            return weights, posterior, curvature
        weights = weights * (1 + step / max(1, -step.min() / 0.9))
    raise Unsolved

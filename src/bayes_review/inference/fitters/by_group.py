"""Importance sampling for a model with many groups, one group at a time.

Over hundreds of parameters, importance weights are hopeless. But groups are independent given the
population's values, so each can have weights of its own, and one pass over the data tries a point
for all of them. Averaging over a group's points then integrates it out, which leaves a small
problem in the population's values.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp, ndtri, softmax

from bayes_review.inference.diagnostics import MIN_ESS
from bayes_review.inference.fitters.curvature import NO_GROUPS, local_scale, on_every_core
from bayes_review.inference.fitters.laplace import Approximation, approximate
from bayes_review.inference.fitters.mode import Mode

ROUNDS = (64, 64, 128, 256, 256, 512, 1024, 2048, 4096)  # new points for each unfinished group
EXPLORING = 3  # rounds in which the population's values move, and no group finishes
ENOUGH, TOO_FEW = MIN_ESS, 100  # effective points of one group
KEPT = 768
STRIDE, ALL = 8, slice(None)  # each draw picks among every eighth of those, in turn
FREEDOM = 4.0
FARTHER = 1.4  # for a group that is slow to finish, which has a ridge still to be found
WIDER = 1.15  # than the likeliest scale, so that the points also serve larger ones


class Pooling(NamedTuple):
    """A group's values are means + raw * scale / sqrt(1 + information * scale ** 2).

    The first three say where those lie in a point. Scales are in logarithms.
    """

    means: np.ndarray
    scales: np.ndarray
    members: np.ndarray  # (groups, values)
    information: np.ndarray
    only: Callable[[np.ndarray], Any]  # the program on some groups' rows, with likelihoods by group

    def steps(self, points: np.ndarray) -> np.ndarray:
        """How far one unit of `raw` moves each group's values."""
        scale = np.exp(points[..., None, self.scales])
        return scale / np.sqrt(1 + self.information[:, None] * scale**2)

    def values(self, points: np.ndarray) -> np.ndarray:
        return points[..., None, self.means] + points[..., self.members] * self.steps(points)

    def holding(self, points: np.ndarray, values: np.ndarray) -> np.ndarray:
        """These points, with the groups at these values."""
        points = np.array(np.broadcast_to(points, (len(values), points.shape[-1])))
        points[:, self.members] = (values - points[:, None, self.means]) / self.steps(points)
        return points

    def log_likelihoods(self, groups: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Of these groups, at each point: (groups, points)."""
        found = np.array(on_every_core(self.only(groups).log_likelihoods, points)).T
        unscored = len(self.members) - len(found)  # these come last
        return np.nan_to_num(np.pad(found, [(0, unscored), (0, 0)])[groups], nan=-np.inf)

    def best_of(self, points: np.ndarray) -> np.ndarray:
        values, groups = self.values(points), np.arange(len(self.members))
        likelihoods = self.log_likelihoods(groups, self.holding(points[0], values))
        population = points[0, np.append(self.means, self.scales)]
        best = _weights(values.swapaxes(0, 1), likelihoods, population).argmax(axis=1)
        return self.holding(points[0], values[None, best, groups])[0]


class _Population:
    """The density of the means and log scales, with each group integrated out over its points."""

    def __init__(self, pooling: Pooling, point: np.ndarray) -> None:
        self.pooling, self.point = pooling, point.copy()
        self.point[pooling.members] = 0
        self.where = np.append(pooling.means, pooling.scales)
        self.prior = pooling.only(np.empty(0))

    def hold(self, values: np.ndarray, reference: np.ndarray) -> None:
        """`values` are (groups, points, values), drawn under the population `reference`."""
        self.values, self.reference = values, reference
        centred = (values - np.split(reference, 2)[0]).astype(np.float32)
        self.powers = np.ascontiguousarray(np.concatenate([centred, centred**2], axis=2).mT)

    def weights(self, population: np.ndarray, which: slice = ALL) -> tuple[np.ndarray, float]:
        """Of each group's points, and the log of what they were all divided by."""
        (mean, log_scale), (centre, usual) = (
            population.reshape(2, -1),
            self.reference.reshape(2, -1),
        )
        precision, shift = np.exp(-2 * log_scale), mean - centre
        slopes = np.append(shift * precision, (np.exp(-2 * usual) - precision) / 2)
        logs = slopes.astype(np.float32) @ self.powers[..., which]
        logs -= (largest := logs.max(axis=1, keepdims=True))
        constant = (
            largest.sum(dtype=float) - len(logs) * (log_scale + precision * shift**2 / 2).sum()
        )
        return np.exp(logs, out=logs), constant

    def log_density(self, population: np.ndarray) -> float:
        return self._weighed(population)[0]

    def __call__(self, population: np.ndarray) -> tuple[float, np.ndarray]:
        logp, gradient, weights = self._weighed(population)
        moments = (self.powers @ weights[..., None])[..., 0] / weights.sum(axis=1, keepdims=True)
        first, second = moments.mean(axis=0, dtype=float).reshape(2, -1)
        mean, log_scale = population.reshape(2, -1)
        shift, precision = mean - self.reference[: mean.size], np.exp(-2 * log_scale)
        by_mean = (first - shift) * precision
        by_scale = (second - 2 * shift * first + shift**2) * precision - 1
        return logp, gradient + len(weights) * np.append(by_mean, by_scale)

    def _weighed(self, population: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """The log density, the gradient of its prior, and the weights."""
        point, scales = self.point.copy(), self.pooling.scales
        point[self.where] = population
        logp, gradient = self.prior(point)
        # The program's density includes that of the `raw` variables at zero, which is taken out.
        pooled = self.pooling.information[:, None] * np.exp(2 * point[scales])
        gradient[scales] += (pooled / (1 + pooled)).sum(axis=0)
        weights, constant = self.weights(population)
        logp += constant + np.log(weights.sum(axis=1), dtype=float).sum()
        return logp + np.log1p(pooled).sum() / 2, gradient[self.where], weights

    def climb(self, start: np.ndarray) -> np.ndarray:
        """Only as far as the points can be trusted."""

        def cost(population: np.ndarray) -> tuple[float, np.ndarray]:
            logp, slope = self(population)
            return -logp, -slope

        limits = list(zip(start - 0.7, start + 0.7, strict=True))
        return minimize(
            cost, start, jac=True, method="L-BFGS-B", bounds=limits, options={"maxiter": 15}
        ).x


def approximate_by_group(
    density: Any, mode: Mode, pooling: Pooling, draws: int, rng: np.random.Generator
) -> tuple[Approximation, np.ndarray]:
    """Draws, with the population's check, and each group's number of effective points."""
    around = mode.point + rng.standard_normal((200, mode.point.size)) @ mode.scale.T
    population = _Population(pooling, mode.point)
    peak, effective = _explore(population, pooling.values(around), rng)
    # Single precision is too coarse for tiny steps.
    scale = local_scale(population, peak, NO_GROUPS, step=2e-3)
    found = approximate(population, Mode(peak, scale, []), draws, rng)

    groups = np.arange(len(pooling.members))
    chances = rng.permuted((np.arange(draws) + rng.random((len(groups), 1))) / draws, axis=1).T

    def pick(draw: int) -> np.ndarray:
        which = slice(draw % STRIDE, None, STRIDE)
        below = population.weights(found.points[draw], which)[0].cumsum(axis=1)
        places = (below[:, :-1] < (chances[draw] * below[:, -1])[:, None]).sum(axis=1)
        return population.values[:, which][groups, places]

    points = np.tile(mode.point, (draws, 1))
    points[:, population.where] = found.points
    points = pooling.holding(points, np.array(on_every_core(pick, np.arange(draws))))
    others = np.setdiff1d(np.arange(mode.point.size), np.append(population.where, pooling.members))
    return found._replace(points=_free(density, mode, others, points, rng)), effective


def _explore(
    population: _Population, around: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Leave each group's posterior in `population`, as equally weighted points.

    Each round draws from a Student t with the moments found so far, and weighs all the points
    against the mixture of all rounds.
    """
    pooling, peak = population.pooling, population.point[population.where]
    _, groups, size = around.shape
    active, effective, kept = np.arange(groups), np.zeros(groups), np.empty((groups, KEPT, size))
    centre, covariance = _moments(
        around.swapaxes(0, 1), np.full((groups, len(around)), 1 / len(around))
    )
    covariance, wider = 2 * covariance, np.repeat([0, np.log(WIDER)], size)
    values, likelihoods, proposals = np.empty((groups, 0, size)), np.empty((groups, 0)), []
    for done, count in enumerate(ROUNDS, 1):
        reach = FARTHER if done > EXPLORING + 1 else 1.0
        proposals.append((centre, reach * np.linalg.cholesky(covariance)))
        fresh = centre[:, None] + _standard_t(len(active), count, size, rng) @ proposals[-1][1].mT
        tried = np.zeros((count, groups, size))
        tried[:, active] = fresh.swapaxes(0, 1)
        found = pooling.log_likelihoods(active, pooling.holding(population.point, tried))
        values = np.concatenate([values, fresh], axis=1)
        likelihoods = np.hstack([likelihoods, found])
        mixture = [
            np.log(n) + _log_t(values, *each) for n, each in zip(ROUNDS, proposals, strict=False)
        ]
        ratios = likelihoods - logsumexp(mixture, axis=0)

        if done <= EXPLORING:
            population.hold(
                _resampled(values, _weights(values, ratios, peak + wider), rng)[:, ::3],
                peak + wider,
            )
            peak = population.climb(peak)
        weights = _weights(values, ratios, peak + wider)
        kept[active] = _resampled(values, weights, rng)
        effective[active] = 1 / (weights**2).sum(axis=1)
        trust = (effective[active] / (effective[active] + 2 * size))[:, None, None]
        centre, found_covariance = _moments(values, weights)
        covariance = trust * found_covariance + (1 - trust) * covariance
        left = (effective[active] < ENOUGH) | (done <= EXPLORING)
        if not left.any():
            break
        active, values, likelihoods = active[left], values[left], likelihoods[left]
        centre, covariance = centre[left], covariance[left]
        proposals = [(middle[left], root[left]) for middle, root in proposals]
    population.hold(kept, peak + wider)
    return population.climb(peak), effective


def _free(
    density: Any, mode: Mode, others: np.ndarray, points: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Draw the parameters that all groups share, which were held at the mode until now.

    They are few and well determined, so the Normal at the mode says how the rest move with them.
    """
    if not others.size:
        return points
    picks = np.equal.outer(np.arange(mode.point.size), others) * 1.0
    covariance = mode.scale @ (mode.scale.T @ picks)
    pull = np.mean([slope[others] for _, slope in on_every_core(density, points[:100])], axis=0)
    noise = rng.multivariate_normal(
        np.zeros(others.size), np.linalg.inv(covariance[others]), len(points)
    )
    return points + (pull + noise) @ covariance.T


def _weights(values: np.ndarray, ratios: np.ndarray, population: np.ndarray) -> np.ndarray:
    mean, log_scale = np.split(population, 2)
    return softmax(ratios - (((values - mean) / np.exp(log_scale)) ** 2).sum(axis=2) / 2, axis=1)


def _moments(values: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    centre = (weights[:, None] @ values)[:, 0]
    centred = values - centre[:, None]
    return centre, (weights[..., None] * centred).mT @ centred


def _standard_t(groups: int, count: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """Evenly spread points, turned anew for each group so that their errors do not add up."""
    from scipy.stats import chi2, qmc

    even = qmc.Sobol(size + 1, rng=rng).random(count).clip(1e-9, 1 - 1e-9)
    points = ndtri(even[:, :size]) / np.sqrt(chi2.ppf(even[:, size:], FREEDOM) / FREEDOM)
    return (
        points
        @ np.linalg.qr(rng.standard_normal((groups, size, size)))[0]
        * rng.choice([-1, 1], (groups, 1, size))
    )


def _log_t(values: np.ndarray, centre: np.ndarray, root: np.ndarray) -> np.ndarray:
    standard = (values - centre[:, None]) @ np.linalg.inv(root).mT
    falling = (FREEDOM + centre.shape[1]) / 2 * np.log1p((standard**2).sum(axis=2) / FREEDOM)
    return -falling - np.linalg.slogdet(root)[1][:, None]


def _resampled(values: np.ndarray, weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """KEPT points of each group, from the centre outwards, so that even picks keep the spread."""
    centre, covariance = _moments(values, weights)
    distance = (
        (values - centre[:, None]) ** 2 / (1e-12 + np.diagonal(covariance, 0, 1, 2))[:, None]
    ).sum(axis=2)
    order, groups = distance.argsort(axis=1), np.arange(len(values))[:, None]
    below = (groups + weights[groups, order].cumsum(axis=1)).ravel()
    marks = groups + (np.arange(KEPT) + rng.uniform(0.01, 0.99, groups.shape)) / KEPT
    return values[groups, order.ravel()[np.searchsorted(below, marks)]]

"""Draws around the mode, corrected and checked by importance sampling."""

from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import softmax

from bayes_review.inference.diagnostics import MAX_PARETO_K
from bayes_review.inference.fitters.curvature import (
    MANY_DIMENSIONS,
    Scale,
    on_every_core,
)
from bayes_review.inference.fitters.mode import Mode

REFINEMENTS = 3
TRIAL_DRAWS = 100
NORMAL = 1e6  # degrees of freedom
EXACT = 0.98  # at this efficiency no mean is off by more than 0.15 standard deviations
EVEN = 0.8  # weights this efficient have no tail to speak of
USABLE = 0.1  # the least efficiency at which resampling does more good than harm


class Target(Protocol):
    def log_density(self, point: np.ndarray, /) -> float: ...


class Approximation(NamedTuple):
    points: np.ndarray
    pareto_k: float
    efficiency: float  # effective draws as a share of those made

    @property
    def reliable(self) -> bool:
        return self.efficiency > EVEN or (self.pareto_k < MAX_PARETO_K and self.efficiency > 0.25)


def approximate(density: Target, mode: Mode, draws: int, rng: np.random.Generator) -> Approximation:
    """Draw from the Laplace approximation, and resample towards the true posterior."""
    # A short trial settles both plain cases: a posterior that is Normal, and one far from it.
    best = _weigh(density, mode.point, mode.scale, TRIAL_DRAWS, rng, freedom=NORMAL)
    hopeless = mode.point.size >= MANY_DIMENSIONS and best.efficiency < USABLE
    if best.efficiency < EXACT and not hopeless:
        best = _refine(density, mode, draws, rng)
        # A few heavy weights would leave a few distinct draws, and intervals far too narrow.
        if best.efficiency > USABLE:
            return best
    points, _ = _student_t(mode.point, mode.scale, draws, rng, NORMAL)
    return best._replace(points=rng.permutation(points))


def _refine(density: Target, mode: Mode, draws: int, rng: np.random.Generator) -> Approximation:
    """Where the weights are uneven, the proposal moves to their moments and tries again."""
    centre, scale, attempts = mode.point, mode.scale, []
    for _ in range(1 + REFINEMENTS):
        attempts.append(last := _weigh(density, centre, scale, draws, rng, max(8, 3 * centre.size)))
        if centre.size >= MANY_DIMENSIONS or (last.reliable and last.efficiency > 0.5):
            break
        # Trust the weighted moments only as far as the effective draws can estimate them.
        trust = last.efficiency * draws / (last.efficiency * draws + 2 * centre.size)
        covariance = np.atleast_2d(np.cov(last.points.T))
        centre = trust * last.points.mean(axis=0) + (1 - trust) * centre
        scale = np.linalg.cholesky(trust * covariance + (1 - trust) * scale @ scale.T)
    return max(attempts, key=lambda attempt: (attempt.reliable, attempt.efficiency))


def _weigh(
    density: Target,
    centre: np.ndarray,
    scale: Scale,
    draws: int,
    rng: np.random.Generator,
    freedom: float,
) -> Approximation:
    points, log_proposal = _student_t(centre, scale, draws, rng, freedom)
    log_target = np.array(on_every_core(density.log_density, points))
    weights, pareto_k = smoothed_weights(log_target - log_proposal)
    efficiency = float(1 / (draws * weights @ weights))
    return Approximation(points[_resample(weights, rng)], pareto_k, efficiency)


def smoothed_weights(log_weights: np.ndarray) -> tuple[np.ndarray, float]:
    """Pareto-smoothed importance weights that sum to one, and the shape k of any tail."""
    finite = np.isfinite(log_weights)
    weights = softmax(np.where(finite, log_weights, -np.inf))
    if weights.size * weights @ weights < 1 / EVEN:
        return weights, np.nan
    from arviz_stats.base import array_stats  # takes a second

    # ArviZ expects log likelihoods, and takes their reciprocals as the weights.
    smoothed, pareto_k = array_stats.psislw(-log_weights[finite])
    weights[finite] = np.exp(smoothed)
    return weights / weights.sum(), float(pareto_k)


def _student_t(
    centre: np.ndarray, scale: Scale, draws: int, rng: np.random.Generator, freedom: float
) -> tuple[np.ndarray, np.ndarray]:
    """Mirrored pairs of draws, and their log density. Heavy tails keep the weights bounded."""
    size, pairs = centre.size, (draws + 1) // 2
    half = rng.standard_normal((pairs, size)) / np.sqrt(
        rng.chisquare(freedom, (pairs, 1)) / freedom
    )
    standard = np.concatenate([half, -half])[:draws]
    log_density = -(freedom + size) / 2 * np.log1p((standard**2).sum(axis=1) / freedom)
    return centre + standard @ scale.T, log_density


def _resample(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Systematic resampling, which repeats as few draws as it can."""
    marks = (rng.random() + np.arange(weights.size)) / weights.size
    return rng.permutation(np.searchsorted(np.cumsum(weights)[:-1], marks))

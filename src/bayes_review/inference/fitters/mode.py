"""The peak of a log density, and its shape there."""

import functools
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from scipy.optimize import minimize

from bayes_review.errors import InputError
from bayes_review.inference.fitters.curvature import (
    MANY_DIMENSIONS,
    NO_GROUPS,
    Density,
    Scale,
    local_scale,
    on_every_core,
)

RIVAL_NATS = 3.0  # a lower peak within this much of the highest could hold real mass
ROUNDS, SCOUTS = 12, 7
SAME_HILL = 0.2  # on the unconstrained scale, however narrow the peak

type Peak = tuple[float, np.ndarray, Scale]  # its height, place and shape


class Mode(NamedTuple):
    point: np.ndarray
    scale: Scale  # point + scale @ standard normals is the Laplace approximation
    rivals: list[np.ndarray]  # other peaks, nearly as high


class Groups(Protocol):
    """Sets of coordinates that are independent of one another, given the rest."""

    @property
    def members(self) -> np.ndarray: ...

    def best_of(self, points: np.ndarray) -> np.ndarray:
        """The first point, with each group taken from whichever suits it best."""


def find_mode(
    density: Density, start: np.ndarray, pooling: Groups | None, rng: np.random.Generator
) -> Mode:
    """Climb from `start` and from points around it, and keep the highest peak."""
    groups, others = NO_GROUPS, 1
    if pooling is not None:
        groups, others, start = pooling.members, 0, _scout(density, start, pooling, rng)
    starts = _around(start, 4 if start.size < MANY_DIMENSIONS else others, groups, rng)
    peaks = on_every_core(lambda at: _climb(density, at, groups), starts[:2])
    if len(starts) > 2:
        known = peaks[0] if np.isfinite(peaks[0][0]) else None
        peaks += on_every_core(lambda at: _climb(density, at, groups, known), starts[2:])
    (height, point, scale), *lower = sorted(peaks, key=lambda peak: -peak[0])
    if not np.isfinite(height):
        raise InputError(
            "The model gives these data no probability. Check its priors and fixed parameters."
        )
    rivals = [
        other
        for other_height, other, _ in lower
        if height - other_height < RIVAL_NATS and np.any(np.abs(other - point) > 4 * _sd(scale))
    ]
    return Mode(point, scale, rivals)


def _around(
    start: np.ndarray, count: int, groups: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    offsets = rng.uniform(-1.5, 1.5, (count, start.size))
    offsets[:, groups] = 0
    return np.vstack([start, start + offsets])


def _scout(
    density: Density, start: np.ndarray, pooling: Groups, rng: np.random.Generator
) -> np.ndarray:
    """Any one climb leaves some groups on a lesser peak, so each takes the best of several."""
    scale = local_scale(density, start, pooling.members)
    starts = _around(start, SCOUTS, pooling.members, rng)
    found = on_every_core(lambda at: _round(density, at, scale, lambda _: False), starts)
    found.sort(key=lambda each: -each[0])
    return pooling.best_of(np.array([point for _, point in found]))


def _climb(
    density: Density, point: np.ndarray, groups: np.ndarray, known: Peak | None = None
) -> Peak:
    """L-BFGS in short rounds, each in coordinates that undo the curvature where it starts.

    A `known` peak lends the first round its curvature. A climb that comes close to it would only
    find it again, and stops.
    """
    density = _remembering(density)
    reach = 0.0 if known is None else np.maximum(2 * _sd(known[2]), SAME_HILL)

    def arrived(point: np.ndarray) -> bool:
        return known is not None and bool(np.all(np.abs(point - known[1]) < reach))

    scale = local_scale(density, point, groups) if known is None else known[2]
    for _ in range(ROUNDS):
        height, point = _round(density, point, scale, arrived)
        if known is not None and height <= known[0] and arrived(point):
            return known
        scale = local_scale(density, point, groups)
        remaining = scale.T @ density(point)[1]  # in posterior standard deviations
        if not np.isfinite(height) or np.abs(remaining).max() < 0.02:
            break
    return height, point, scale


def _remembering(density: Density) -> Density:
    """One round's last point is wanted again for its curvature, and to start the next."""
    at = functools.lru_cache(MANY_DIMENSIONS)(lambda point: density(np.frombuffer(point).copy()))
    return lambda point: at(point.tobytes())


def _sd(scale: Scale) -> np.ndarray:
    return np.sqrt((scale**2).sum(axis=1))


def _round(
    density: Density, origin: np.ndarray, scale: Scale, arrived: Callable[[np.ndarray], bool]
) -> tuple[float, np.ndarray]:
    height, transposed = density(origin)[0], scale.T
    if not np.isfinite(height):
        return -np.inf, origin

    def cost(step: np.ndarray) -> tuple[float, np.ndarray]:
        logp, gradient = density(origin + scale @ step)
        if not (np.isfinite(logp) and np.isfinite(gradient).all()):
            return 1e3, np.zeros_like(step)  # worse than staying put, so the search backs off
        return height - logp, -(transposed @ gradient)

    def stop_on_arrival(step: np.ndarray) -> None:
        if arrived(origin + scale @ step):
            raise StopIteration

    options = {"maxcor": 20, "ftol": 0, "gtol": 0.005, "maxiter": 30}
    found = minimize(
        cost,
        np.zeros_like(origin),
        jac=True,
        method="L-BFGS-B",
        callback=stop_on_arrival,
        options=options,
    )
    return height - found.fun, origin + scale @ found.x

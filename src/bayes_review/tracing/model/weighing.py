"""What one row says of a location that is believed to be Normal, on lanes.

`weigh(value, size, mean, variance, spread, lapse)` gives the log of the row's probability, with
its slope and its curvature, turned positive, in that mean.
"""

import math
from typing import Any

from numpy.polynomial.hermite_e import hermegauss

from bayes_review.tracing.kernel.block import Slopes
from bayes_review.tracing.vector.lanes import every_lane, first_lane, lanes, maximum, square_root
from bayes_review.tracing.vector.special import (
    LOG_ROOT_2_PI,
    Lanes,
    exp,
    inline,
    log,
    log_normal_cdf,
)

_NODES = tuple(hermegauss(5)[0])
_LOG_WEIGHTS = tuple(
    math.log(w) - LOG_ROOT_2_PI + x * x / 2 for x, w in zip(*hermegauss(5), strict=True)
)
_SEARCHES = 3
_NEAR = 0.3  # a step of so few standard deviations needs no other after it


@inline
def censored_normal(score: Lanes, mean: Lanes, variance: Lanes, edge: Lanes) -> Slopes:
    """Exactly. A score of 0 or 1 stands for all beyond `edge`."""
    precision = 1.0 / variance
    if 0.0 < first_lane(score) < 1.0:
        slope = (score - mean) * precision
        return 0.5 * (log(precision) - (score - mean) * slope) - LOG_ROOT_2_PI, slope, precision
    outwards = (2.0 * score - 1.0) * square_root(precision)
    z = (mean - edge) * outwards
    log_mass, hazard = log_normal_cdf(z)
    return log_mass, hazard * outwards, hazard * (hazard + z) * precision


@inline
def mixed(usual: Slopes, other: Slopes, share: Lanes) -> Slopes:
    """The mixture in which `other` has this share."""
    gap = other[0] - usual[0]
    top = maximum(gap, 0.0)
    first, second = (1.0 - share) * exp(-top), share * exp(gap - top)
    weight, apart = second / (first + second), other[1] - usual[1]
    curvature = usual[2] + weight * (other[2] - usual[2] - (1.0 - weight) * apart * apart)
    return usual[0] + top + log(first + second), usual[1] + weight * apart, curvature


@inline
def by_quadrature(
    prepare: Any,
    log_density: Any,
    value: Lanes,
    size: Lanes,
    mean: Lanes,
    variance: Lanes,
    spread: Lanes,
    hint: tuple[Lanes, Lanes],
) -> Slopes:
    """For any density: find roughly where the posterior lies, and put five points there.

    `hint` is about where the row alone points, and how precisely. From afar the search overshoots.
    """
    precision = hint[1] + 1.0 / variance
    shift, width = (hint[0] - mean) * hint[1] / precision, square_root(1.0 / precision)
    for _ in range(_SEARCHES):
        total = difference = lanes(0.0)
        for side in (-1.0, 1.0):
            slope = log_density(value, size, prepare(mean + shift + side * width, spread, value))[1]
            total, difference = total + 0.5 * slope, difference - 0.5 * side * slope
        precision = maximum(difference / width, 0.0) + 1.0 / variance
        step = (total - shift / variance) / precision
        shift, width = shift + step, square_root(1.0 / precision)
        if every_lane(step * step * precision < _NEAR**2):
            break

    mass = first = second = top = lanes(0.0)
    for point in range(len(_NODES)):
        away = shift + _NODES[point] * width
        height = log_density(value, size, prepare(mean + away, spread, value))[0]
        height += _LOG_WEIGHTS[point] - 0.5 * away * away / variance
        higher = maximum(height, top) if point else height
        older, weight = exp(top - higher) if point else lanes(0.0), exp(height - higher)
        mass, top = older * mass + weight, higher
        first, second = (
            older * first + weight * _NODES[point],
            older * second + weight * _NODES[point] ** 2,
        )
    first, second = first / mass, second / mass
    left = width * width * maximum(second - first * first, 0.1)
    log_mass = top + log(mass * width) - 0.5 * log(variance)
    return log_mass, (shift + width * first) / variance, (variance - left) / (variance * variance)

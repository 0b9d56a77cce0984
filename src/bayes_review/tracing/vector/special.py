"""Special functions on lanes, without branches, to about 1e-14. libm's do not vectorise."""

import math
from typing import Any

import numpy as np
from numba.extending import register_jitable
from scipy.special import bernoulli, erfcx

from bayes_review.tracing.vector.lanes import (
    binary_exponent,
    every_lane,
    lanes,
    low_bits_as_exponent,
    maximum,
    where,
)

type Lanes = Any  # LANES floats, inside compiled code

inline = register_jitable(forceinline=True, error_model="numpy", no_cfunc_wrapper=True)

LOG_2 = math.log(2)
ROOT_2 = math.sqrt(2)
ROOT_2_PI = math.sqrt(2 * math.pi)
LOG_ROOT_2_PI = math.log(ROOT_2_PI)

# Adding this rounds to a whole number, which lands in the lowest bits with the exponent's bias.
_ROUNDER = 1.5 * 2**52 + 1023
_SHIFT = 7  # Stirling's series is exact to 1e-13 from here up


def _coefficients(values: Any) -> tuple[float, ...]:
    return tuple(float(value) for value in values)[::-1]


def _smooth_erfcx(u: Any) -> Any:
    """(x + 4) erfcx(x), which is nearly a polynomial in u = (x - 4) / (x + 4)."""
    x = 4 * (1 + u) / (1 - u)
    return (x + 4) * erfcx(x)


_EXP = _coefficients(1 / math.factorial(n) for n in range(12))
_ATANH = _coefficients(2 / (2 * n + 1) for n in range(10))
_LOG_GAMMA = _coefficients(bernoulli(12)[n] / (n * (n - 1)) for n in range(2, 13, 2))
_DIGAMMA = _coefficients(bernoulli(12)[n] / n for n in range(2, 13, 2))
_ERFCX = _coefficients(
    np.polynomial.chebyshev.cheb2poly(np.polynomial.chebyshev.chebinterpolate(_smooth_erfcx, 21))
)


@inline
def polynomial(x: Lanes, coefficients: tuple[float, ...]) -> Lanes:
    """An even number of coefficients, in two chains that the processor runs side by side."""
    square, odd, even = x * x, lanes(coefficients[0]), lanes(coefficients[1])
    for index in range(2, len(coefficients), 2):
        odd, even = odd * square + coefficients[index], even * square + coefficients[index + 1]
    return odd * x + even


@inline
def exp(x: Lanes) -> Lanes:
    """For x below 700. The result stops falling at exp(-700)."""
    x = maximum(-700.0, x)
    rounded = x * (1 / LOG_2) + _ROUNDER
    return polynomial(x - (rounded - _ROUNDER) * LOG_2, _EXP) * low_bits_as_exponent(rounded)


@inline
def log(x: Lanes) -> Lanes:
    """For positive x."""
    exponent = binary_exponent(x * ROOT_2)
    near_one = x * low_bits_as_exponent(_ROUNDER - exponent)
    ratio = (near_one - 1.0) / (near_one + 1.0)
    return exponent * LOG_2 + ratio * polynomial(ratio * ratio, _ATANH)


@inline
def magnitude(x: Lanes) -> Lanes:
    return maximum(x, -x)


@inline
def log_add_exp(a: Lanes, b: Lanes) -> Lanes:
    if every_lane(magnitude(a - b) > 40.0):  # as after a move that cannot happen
        return maximum(a, b)
    return maximum(a, b) + log(1.0 + exp(-magnitude(a - b)))


@inline
def logistic(x: Lanes) -> tuple[Lanes, Lanes]:
    """The probability with log odds x, and its complement, each to full precision."""
    odds = exp(-magnitude(x))
    large = 1.0 / (1.0 + odds)
    return where(x > 0.0, large, odds * large), where(x > 0.0, odds * large, large)


@inline
def log_gamma(x: Lanes) -> tuple[Lanes, Lanes]:
    """log Γ(x) and its derivative, for positive x."""
    rising, slope = x, lanes(1.0)
    for step in range(1, _SHIFT):
        rising, slope = rising * (x + step), slope * (x + step) + rising
    far = x + _SHIFT
    log_far, inverse = log(far), 1.0 / far
    square = inverse * inverse
    value = (far - 0.5) * log_far - far + LOG_ROOT_2_PI + inverse * polynomial(square, _LOG_GAMMA)
    digamma = log_far - 0.5 * inverse - square * polynomial(square, _DIGAMMA)
    return value - log(rising), digamma - slope / rising


@inline
def log_rising(
    base: Lanes, count: Lanes, gamma_of_base: tuple[Lanes, Lanes]
) -> tuple[Lanes, Lanes]:
    """log Γ(base + count) - log Γ(base), and its derivative by base."""
    value, slope = log_gamma(base + count)
    return value - gamma_of_base[0], slope - gamma_of_base[1]


@inline
def log_normal_cdf(z: Lanes) -> tuple[Lanes, Lanes]:
    """log Φ(z) and its derivative, however far out in either tail."""
    inverse = 1.0 / (magnitude(z) * (1 / ROOT_2) + 4.0)
    scaled_tail = 0.5 * inverse * polynomial(1.0 - 8.0 * inverse, _ERFCX)
    bell = exp(-0.5 * z * z)
    left = z < 0.0
    mass = where(left, scaled_tail, 1.0 - scaled_tail * bell)
    return log(mass) - where(left, 0.5 * z * z, 0.0), where(left, 1.0, bell) / (ROOT_2_PI * mass)

"""Scores from 0 to 1."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from bayes_review.data.table import Table
from bayes_review.inference.laws import (
    CENSORED_NORMAL,
    Array,
)
from bayes_review.inference.priors import Prior
from bayes_review.tracing.kernel.block import Density, Slopes, State
from bayes_review.tracing.model.emission import (
    Emission,
    Ends,
    ordered_pair,
    positive,
)
from bayes_review.tracing.model.parameters import Parameter, Values
from bayes_review.tracing.model.weighing import censored_normal, mixed
from bayes_review.tracing.vector.lanes import lanes, where
from bayes_review.tracing.vector.special import (
    LOG_ROOT_2_PI,
    Lanes,
    exp,
    inline,
    log,
    log_normal_cdf,
)

WIDEST_SD = 2.0  # marks that are nearly all 0 or 1 would otherwise drive it on for ever


@inline
def _tail(side: Lanes, mean: Lanes, precision: Lanes) -> Slopes:
    """The mass beyond a score of 0 or 1."""
    outwards = (2.0 * side - 1.0) * precision
    z = (mean - side) * outwards
    log_mass, slope = log_normal_cdf(z)
    return log_mass, slope * outwards, -slope * z * precision


@inline
def _prepare(mean: Lanes, sd: Lanes, score: Lanes | None) -> State:
    precision = 1.0 / sd
    if score is None:
        zero, one = _tail(lanes(0.0), mean, precision), _tail(lanes(1.0), mean, precision)
    else:
        zero = one = _tail(score, mean, precision)
    return mean, precision, log(precision) - LOG_ROOT_2_PI, zero, one


@inline
def _log_density(score: Lanes, size: Lanes, state: State) -> Slopes:
    """A Normal censored to [0, 1]: a score at either end takes the whole tail."""
    mean, precision, log_peak, zero, one = state
    z = (score - mean) * precision
    inside = log_peak - 0.5 * z * z, z * precision, (z * z - 1.0) * precision
    at_zero, at_one = score == 0.0, score == 1.0
    return (
        where(at_zero, zero[0], where(at_one, one[0], inside[0])),
        where(at_zero, zero[1], where(at_one, one[1], inside[1])),
        where(at_zero, zero[2], where(at_one, one[2], inside[2])),
    )


@inline
def _mean_excess(z: Lanes) -> Lanes:
    """E max(z + N(0, 1), 0)."""
    log_mass, hazard = log_normal_cdf(z)
    return exp(log_mass) * (z + hazard)


@inline
def _mean(mean: Lanes, sd: Lanes) -> Lanes:
    return sd * (_mean_excess(mean / sd) - _mean_excess((mean - 1.0) / sd))


@inline
def _weigh(
    score: Lanes, size: Lanes, mean: Lanes, variance: Lanes, sd: Lanes, lapse: Any
) -> Slopes:
    share, drop, lapse_sd = lapse
    usual = censored_normal(score, mean, variance + sd * sd, score)
    lapsed = censored_normal(score, mean - drop, variance + sd * sd + lapse_sd * lapse_sd, score)
    return mixed(usual, lapsed, share)


class Gaussian(Emission):
    shows = "each score"
    law = CENSORED_NORMAL
    density = Density("gaussian", _prepare, _log_density, _mean)
    parameters = (
        *ordered_pair("guess_mean", "slip_mean"),
        positive("guess_sd", 0.2, 0.75, floored=True),
        positive("slip_sd", 0.2, 0.75, floored=True),
    )
    weigh = staticmethod(_weigh)
    # A lapse is a mark that says less of the person: noisier, and most often lower.
    noise = (
        positive("noise_sd", 0.12, 1, floored=True),
        Parameter("lapse_share", Prior("Beta", alpha=2, beta=18), upper=0.5),
        Parameter("lapse_drop", Prior("Normal", mu=0, sigma=0.15), -math.inf, math.inf),
        Parameter("lapse_sd", Prior("HalfNormal", sigma=0.25), upper=math.inf),
    )
    cost = 1.5e-9

    def observe(self, table: Table, min_votes: int) -> tuple[Array, Array]:
        return np.where(table.votes < min_votes, np.nan, table.score), np.zeros(len(table))

    def limits(self, levels: int) -> dict[str, Callable[[Values, Any], tuple[Any, Any]]]:
        def in_order(known: Values, xp: Any) -> tuple[Any, Any]:
            """A perfect score is likelier with mastery than without, and a zero less likely."""
            guess, slip, sd = known["guess_mean"], known["slip_mean"], known["guess_sd"]
            return sd * slip / (1 - guess), xp.minimum(
                sd * (1 - slip) / (guess + 1e-9), sd + WIDEST_SD
            )

        return {"guess_sd": lambda known, xp: (0.0, WIDEST_SD), "slip_sd": in_order}

    def ends(self, values: Values, xp: Any) -> Ends:
        means = values["guess_mean"], 1 - values["slip_mean"]
        return means, (values["guess_sd"], values["slip_sd"])


def stretched(values: Values, stretch: Any) -> dict[str, Any]:
    """The states for marks that are nearly all 0 or 1: further apart, and of one wider spread.

    With a spread each they would tell partial credit from full, and not mastery from its lack.
    """
    spread = stretch * (values["guess_sd"] * values["slip_sd"]) ** 0.5
    means = {name: 0.5 + stretch * (values[name] - 0.5) for name in ("guess_mean", "slip_mean")}
    return {**values, **means, "guess_sd": spread, "slip_sd": spread}


EMISSION = Gaussian()

"""Helpful votes with no total."""

from typing import Any

import numpy as np
from scipy.special import gammaln

from bayes_review.data.table import YEAR, Table
from bayes_review.inference.laws import (
    NEGATIVE_BINOMIAL,
    Array,
)
from bayes_review.inference.priors import Prior
from bayes_review.tracing.kernel.block import Density, Slopes, State
from bayes_review.tracing.model.emission import Emission, Ends, Term, positive
from bayes_review.tracing.model.parameters import Values
from bayes_review.tracing.model.weighing import by_quadrature
from bayes_review.tracing.vector.lanes import lanes
from bayes_review.tracing.vector.special import (
    Lanes,
    exp,
    inline,
    log,
    log_add_exp,
    log_gamma,
    log_rising,
    logistic,
)

VIRAL = 1.5  # times the largest count, apart from one in a thousand


@inline
def _prepare(log_mean: Lanes, shape: Lanes, count: Lanes | None) -> State:
    log_odds = log_mean - log(shape)
    log_stop = -log_add_exp(lanes(0.0), log_odds)
    return shape, logistic(log_odds)[0], log_odds + log_stop, log_stop, log_gamma(shape)


@inline
def _log_density(count: Lanes, censored: Lanes, state: State) -> Slopes:
    """Negative binomial. A censored count of 0 stands for "0 or 1"."""
    shape, go, log_go, log_stop, gamma = state
    rising, rising_slope = log_rising(shape, count, gamma)
    one_to_zero = censored * shape * go
    share_of_one = one_to_zero / (1.0 + one_to_zero)
    by_log_odds = (count + share_of_one) * (1.0 - go) - shape * go
    return (
        rising + count * log_go + shape * log_stop + log(1.0 + one_to_zero),
        by_log_odds,
        rising_slope + log_stop + (share_of_one - by_log_odds) / shape,
    )


@inline
def _mean(log_mean: Lanes, shape: Lanes) -> Lanes:
    return exp(log_mean)


@inline
def _weigh(
    count: Lanes, censored: Lanes, mean: Lanes, variance: Lanes, shape: Lanes, lapse: Any
) -> Slopes:
    some = count + 0.5
    hint = log(some), some * shape / (some + shape)
    return by_quadrature(_prepare, _log_density, count, censored, mean, variance, shape, hint)


class Counts(Emission):
    shows = "each review's helpful votes"
    law = NEGATIVE_BINOMIAL
    density = Density("counts", _prepare, _log_density, _mean)
    parameters = (
        positive("low_rate", 0.5, 2, order=("below", "high_rate")),
        positive("high_rate", 5, 2, order=("above", "low_rate")),
        positive("shape", 1, 1.25),
    )
    weigh = staticmethod(_weigh)
    noise = parameters[2:]
    mastered_at = None
    cost = 5e-9
    bounded = False

    def observe(self, table: Table, min_votes: int) -> tuple[Array, Array]:
        if table.has_outcome:
            table.require("helpful")
        return self.law.observe(table)

    def ends(self, values: Values, xp: Any) -> Ends:
        return (xp.log(values["low_rate"]), xp.log(values["high_rate"])), (values["shape"],) * 2

    def terms(self, adjust: bool, continuous: bool) -> list[Term]:
        # An adjustment's offset includes the age.
        return [] if adjust else [Term("age_power", Prior("Normal", mu=1, sigma=0.5))]

    def columns(self, table: Table, counted_on: float) -> dict[str, Array]:
        """Log years, in whole days. An undated review is a year old."""
        return {"age_power": np.nan_to_num(np.log(np.floor(table.ages(counted_on) + 1e-6) / YEAR))}

    def tamed(self, value: Array) -> Array:
        """A review that went viral would otherwise take a level for itself."""
        known = np.sort(value[~np.isnan(value)])
        if len(known) < 20:
            return value
        return np.minimum(value, np.ceil(VIRAL * max(known[-2 - len(known) // 1000], 5)))

    def log_constant(self, value: Array, size: Array) -> Array:
        return -gammaln(value + 1)


EMISSION = Counts()

"""Helpful out of total votes."""

from typing import Any

import numpy as np
from scipy.special import gammaln

from bayes_review.data.table import Table
from bayes_review.inference.laws import (
    BETA_BINOMIAL,
    Array,
)
from bayes_review.inference.priors import Prior
from bayes_review.tracing.kernel.block import Density, Slopes, State
from bayes_review.tracing.model.emission import (
    Emission,
    Ends,
    Term,
    log_odds,
    ordered_pair,
    positive,
)
from bayes_review.tracing.model.parameters import Values
from bayes_review.tracing.model.weighing import by_quadrature
from bayes_review.tracing.vector.special import (
    Lanes,
    inline,
    log,
    log_gamma,
    log_rising,
    logistic,
)

USUAL_VOTES = 10  # where `concentration` applies as it stands


@inline
def _prepare(location: Lanes, concentration: Lanes, helpful: Lanes | None) -> State:
    yes, no = logistic(location)
    gammas = log_gamma(yes * concentration), log_gamma(no * concentration), log_gamma(concentration)
    return yes, no, concentration, gammas


@inline
def _log_density(helpful: Lanes, votes: Lanes, state: State) -> Slopes:
    """Beta-binomial."""
    yes, no, concentration, gammas = state
    up, up_slope = log_rising(yes * concentration, helpful, gammas[0])
    down, down_slope = log_rising(no * concentration, votes - helpful, gammas[1])
    both, both_slope = log_rising(concentration, votes, gammas[2])
    return (
        up + down - both,
        concentration * yes * no * (up_slope - down_slope),
        yes * up_slope + no * down_slope - both_slope,
    )


@inline
def _mean(location: Lanes, spread: Lanes) -> Lanes:
    return logistic(location)[0]


@inline
def _weigh(
    helpful: Lanes, votes: Lanes, mean: Lanes, variance: Lanes, concentration: Lanes, lapse: Any
) -> Slopes:
    yes, no = helpful + 0.5, votes - helpful + 0.5
    hint = log(yes / no), yes * no / (yes + no) * concentration / (concentration + votes)
    return by_quadrature(
        _prepare, _log_density, helpful, votes, mean, variance, concentration, hint
    )


class Votes(Emission):
    shows = "each review's helpful and total votes"
    law = BETA_BINOMIAL
    density = Density("votes", _prepare, _log_density, _mean)
    parameters = (*ordered_pair("guess_mean", "slip_mean"), positive("concentration", 10, 1.25))
    weigh = staticmethod(_weigh)
    noise = parameters[2:]
    mastered_at = None
    cost = 6e-9
    averaged_as = "gaussian"

    def observe(self, table: Table, min_votes: int) -> tuple[Array, Array]:
        remedy = 'With helpful votes alone use emission="counts", and with scores "gaussian".'
        if table.has_outcome:
            table.require("helpful", "votes", remedy=remedy)
        return self.law.observe(table)

    def ends(self, values: Values, xp: Any) -> Ends:
        locations = log_odds(values["guess_mean"], values["slip_mean"], xp)
        return locations, (values["concentration"],) * 2

    def terms(self, adjust: bool, continuous: bool) -> list[Term]:
        # Heavily voted reviews stray further from their context. The mean is left alone.
        return [Term("concentration_power", Prior("Normal", mu=0, sigma=0.5), "spread_offset")] * (
            adjust or continuous
        )

    def columns(self, table: Table, counted_on: float) -> dict[str, Array]:
        return {"concentration_power": np.log(np.fmax(table.votes, 1) / USUAL_VOTES)}

    def attention(self, size: Array) -> dict[str, Array]:
        """Curves in the number of votes, each zero at USUAL_VOTES."""
        votes = np.where(size > 0, size, np.nan)
        rises = {
            half: np.exp(-(USUAL_VOTES - 1) / half) - np.exp(-(votes - 1) / half)
            for half in (0.5, 2, 8, 32, 128)
        }
        return {f"votes_{half:g}": rise for half, rise in rises.items()}

    def log_constant(self, value: Array, size: Array) -> Array:
        return gammaln(size + 1) - gammaln(value + 1) - gammaln(size - value + 1)


EMISSION = Votes()

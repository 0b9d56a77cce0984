"""Right or wrong answers."""

from collections.abc import Callable
from typing import Any

from bayes_review.data.table import Table
from bayes_review.inference.laws import BERNOULLI, Array
from bayes_review.tracing.kernel.block import Density, Slopes, State
from bayes_review.tracing.model.emission import Emission, Ends, log_odds, ordered_pair
from bayes_review.tracing.model.parameters import Values
from bayes_review.tracing.model.weighing import censored_normal, mixed
from bayes_review.tracing.vector.lanes import lanes, maximum, where
from bayes_review.tracing.vector.special import Lanes, inline, log, logistic

NARROW, WIDE, WIDE_SHARE = 1.3975, 2.4653, 0.3213  # by weighted least squares


@inline
def _prepare(location: Lanes, spread: Lanes, correct: Lanes | None) -> State:
    right, wrong = logistic(location)
    log_likelier = log(maximum(right, wrong))
    return right, log_likelier - maximum(-location, 0.0), log_likelier - maximum(location, 0.0)


@inline
def _log_density(correct: Lanes, size: Lanes, state: State) -> Slopes:
    right, log_right, log_wrong = state
    return where(correct == 1.0, log_right, log_wrong), correct - right, lanes(0.0)


@inline
def _mean(location: Lanes, spread: Lanes) -> Lanes:
    return logistic(location)[0]


@inline
def _weigh(
    correct: Lanes, size: Lanes, mean: Lanes, variance: Lanes, spread: Lanes, lapse: Any
) -> Slopes:
    """The logistic is within 0.003 of a mixture of two Normals, which integrate exactly."""
    narrow = censored_normal(correct, mean, variance + NARROW**2, lanes(0.0))
    wide = censored_normal(correct, mean, variance + WIDE**2, lanes(0.0))
    return mixed(narrow, wide, lanes(WIDE_SHARE))


class Binary(Emission):
    shows = "each right or wrong answer"
    law = BERNOULLI
    density = Density("binary", _prepare, _log_density, _mean)
    parameters = ordered_pair("guess", "slip")
    weigh = staticmethod(_weigh)
    cost = 1.5e-9

    def observe(self, table: Table, min_votes: int) -> tuple[Array, Array]:
        if table.has_outcome:
            table.require("score")
        remedy = 'The binary emission needs 0 or 1. For partial credit use emission="gaussian".'
        table.refuse(table.score % 1 > 0, "score", remedy)
        return self.law.observe(table)

    def limits(self, levels: int) -> dict[str, Callable[[Values, Any], tuple[Any, Any]]]:
        def telling(known: Values, xp: Any) -> tuple[Any, Any]:
            """A wrong answer counts against mastery, and by more than the chance to learn adds."""
            return 0.0, 0.6 * (1 - known["guess"]) * xp.maximum(
                1 - 2 * known.get("learn", 0.0), 0.1
            )

        def up_to(most: float) -> Callable[[Values, Any], tuple[Any, Any]]:
            return lambda known, xp: (0.0, most)

        if levels > 2:
            return {"guess": up_to(0.5), "slip": up_to(0.2)}
        return {"learn": up_to(0.45), "forget": up_to(0.3), "guess": up_to(0.5), "slip": telling}

    def ends(self, values: Values, xp: Any) -> Ends:
        unused = xp.ones_like(values["guess"])
        return log_odds(values["guess"], values["slip"], xp), (unused, unused)


EMISSION = Binary()

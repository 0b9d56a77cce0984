"""What an emission has to say for itself."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

from bayes_review.data.table import Table
from bayes_review.inference.laws import Array, Law
from bayes_review.inference.priors import Prior
from bayes_review.tracing.kernel.block import Density
from bayes_review.tracing.model.parameters import Parameter, Values

# What may be added by row to the location, to the log odds of moving up, and to the log spread.
OFFSETS = ("offset", "learn_offset", "spread_offset")
SHIFTED = dict(zip(OFFSETS, ("offset", "transition", "spread"), strict=True))  # kernel's sections

type Ends = tuple[tuple[Any, Any], tuple[Any, Any]]


class Term(NamedTuple):
    """A weight, times a column, as part of one of the OFFSETS."""

    name: str
    prior: Prior
    kind: str = "offset"


class Emission(ABC):
    shows: str  # in words, for the report
    law: Law
    density: Density  # the same law, compiled
    parameters: tuple[Parameter, ...]  # with levels
    weigh: Any  # for continuous ability, as `weighing` describes
    noise: tuple[Parameter, ...] = ()  # its spread, and then any lapse's share, drop and sd
    mastered_at: float | None = 0.8  # None stands for the average person
    cost: float  # nominal seconds for one state of one row, which "auto" budgets with
    bounded = True  # whether scores run from 0 to 1
    averaged_as: str | None = None  # the emission that judges a plain average, if not this one

    def observe(self, table: Table, min_votes: int) -> tuple[Array, Array]:
        """Each row's value, NaN where it gives no evidence, and size."""
        return self.law.observe(table)

    @abstractmethod
    def ends(self, values: Values, xp: Any) -> Ends:
        """The locations, then the spreads, of the lowest and the highest level."""

    def limits(self, levels: int) -> dict[str, Callable[[Values, Any], tuple[Any, Any]]]:
        """Bounds on default priors, under which the states mean what their names say."""
        return {}

    def terms(self, adjust: bool, continuous: bool) -> list[Term]:
        """Weights of its own, for the `columns` that follow."""
        return []

    def columns(self, table: Table, counted_on: float) -> dict[str, Array]:
        return {}

    def attention(self, size: Array) -> dict[str, Array]:
        """What a row's size says of its outcome, and what the person may take credit for."""
        return {}

    def tamed(self, value: Array) -> Array:
        """The values that parameters are learned from."""
        return value

    def log_constant(self, value: Array, size: Array) -> Array:
        """The part of the log density that the kernel leaves out. NaN without evidence."""
        return 0 * value


def ordered_pair(guess: str, slip: str) -> tuple[Parameter, Parameter]:
    """Together, uniform over the triangle in which mastery raises the score."""
    return (
        Parameter(guess, Prior("Beta", alpha=1, beta=2), order=("below one minus", slip)),
        Parameter(slip, Prior("Uniform"), order=("below one minus", guess)),
    )


def log_odds(guess: Any, slip: Any, xp: Any) -> tuple[Any, Any]:
    tiny = 1e-100  # lets a user fix either at exactly 0
    return xp.log(guess + tiny) - xp.log1p(-guess), xp.log1p(-slip) - xp.log(slip + tiny)


def positive(name: str, median: float, sigma: float, **options: Any) -> Parameter:
    prior = Prior("LogNormal", mu=math.log(median), sigma=sigma)
    return Parameter(name, prior, upper=math.inf, **options)

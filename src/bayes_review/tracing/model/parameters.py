"""A tracer's named parameters: their ranges, their order, and how they vary between groups."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from bayes_review.errors import InputError
from bayes_review.inference.priors import Prior

type Values = Mapping[str, Any]  # numbers, arrays or tensors, by parameter name

FLOOR = "sd_floor"  # among the values: the narrowest Normal that the scores can support


class Parameter(NamedTuple):
    name: str
    prior: Prior
    lower: float = 0.0
    upper: float = 1.0
    # Mastery must raise the score, which ties the two ends of the scale together.
    order: tuple[Literal["below", "above", "below one minus"], str] | None = None
    floored: bool = False
    by_group: bool = True
    limits: Callable[[Values, Any], tuple[Any, Any]] | None = None  # given the earlier values

    @property
    def support(self) -> tuple[float, float]:
        lower, upper = self.prior.support
        return max(lower, self.lower), min(upper, self.upper)


def bounds(
    parameter: Parameter, known: Values, others: Sequence[Parameter], xp: Any
) -> tuple[Any, Any]:
    """The range open to a parameter, given those that already have values. Ends may be infinite."""
    lower, upper = parameter.support
    if parameter.floored:
        lower = xp.maximum(lower, known[FLOOR])
    if parameter.limits is not None:
        least, most = parameter.limits(known, xp)
        lower, upper = _larger(lower, least, xp), -_larger(-upper, -most, xp)
    if parameter.order is None:
        return lower, upper
    relation, name = parameter.order
    support = next(other for other in others if other.name == name).support
    partner = known.get(name, support[relation == "below"])
    if relation == "above":
        return _larger(lower, partner, xp), upper
    limit = partner if relation == "below" else 1 - partner
    return lower, -_larger(-upper, -limit, xp)


def _larger(first: Any, second: Any, xp: Any) -> Any:
    """Numbers stay numbers, so that PyMC can see which bounds are infinite."""
    if isinstance(first, float) and isinstance(second, float):
        return max(first, second)
    return second if isinstance(first, float) and first == -math.inf else xp.maximum(first, second)


def vary(
    parameters: Sequence[Parameter], population: Values, deviations: Values, xp: Any
) -> dict[str, Any]:
    """Each group's values: the population's, moved on the logit or log scale within their range."""
    shared = {name: value for name, value in population.items() if name not in deviations}
    typical, groups = dict(shared), dict(shared)
    for parameter in parameters:
        if (name := parameter.name) not in deviations:
            continue
        lower, upper = bounds(parameter, typical, parameters, xp)
        group_lower, group_upper = bounds(parameter, groups, parameters, xp)
        rise = (population[name] - lower) * xp.exp(deviations[name])
        if not (isinstance(upper, float) and math.isinf(upper)):
            rise = (group_upper - group_lower) * rise / (rise + upper - population[name])
        typical[name], groups[name] = population[name], group_lower + rise
    return groups


def check_values(parameters: Sequence[Parameter], values: Mapping[str, float]) -> None:
    """Refuse hand-set values that are out of range, or under which mastery lowers the score."""
    for parameter in parameters:
        if (value := values.get(parameter.name)) is None:
            continue
        open_ended = math.isinf(parameter.upper) and value in (parameter.lower, parameter.upper)
        if open_ended or not parameter.lower <= value <= parameter.upper:
            raise InputError(
                f"{parameter.name} is {value:g}, and must lie between {parameter.lower:g} and "
                f"{parameter.upper:g}."
            )
    for parameter in parameters:
        if parameter.order is None or parameter.order[0] == "above":
            continue
        relation, name = parameter.order
        least, most = next(other for other in parameters if other.name == name).support
        value = values.get(parameter.name, parameter.support[0])
        limit = values.get(name, most) if relation == "below" else 1 - values.get(name, least)
        if value >= limit:
            raise InputError(
                f"With these values mastery would lower the score: {parameter.name} ({value:g}) "
                f"must be {relation} {name}, that is below {limit:g}."
            )

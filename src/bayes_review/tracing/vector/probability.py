"""Probabilities held plainly or as logarithms, behind the same operators.

The recursion is written once with `+`, `*` and `/`. On plain lanes it is fast. On `LogLanes`
those operators become log-add-exp, addition and subtraction, and nothing can underflow.
"""

import operator
from typing import Any

from numba.extending import overload

from bayes_review.tracing.vector.lanes import (
    ONE,
    define,
    every_lane,
    lanes,
    lanes_type,
    logs_type,
    mask_type,
    maximum,
    primitive,
    where,
)
from bayes_review.tracing.vector.special import Lanes, exp, inline, log, log_add_exp

type Probability = Any  # Lanes or LogLanes

# Plain probabilities never fall below this. The backward pass measures what that changed.
FLOOR = 1e-130
LOG_FLOOR = -300.0  # a little under log(FLOOR), and far from slow subnormal numbers
IMPOSSIBLE = -1e200  # stands for log(0), and survives being subtracted from itself

_INLINE = {"forceinline": True, "no_cfunc_wrapper": True}
_LOGS = [(logs_type, logs_type)]

define(operator.mul, _LOGS, logs_type, lambda builder, a, b: builder.fadd(a, b))
define(operator.truediv, _LOGS, logs_type, lambda builder, a, b: builder.fsub(a, b))
define(where, [(mask_type, logs_type, logs_type)], logs_type, where)


@primitive(ONE, logs_type)
def from_log(builder: Any, logarithm: Any) -> Any:
    """The probability that has this logarithm."""
    return logarithm


@primitive([(logs_type,)], lanes_type)
def _stored(builder: Any, probability: Any) -> Any:
    return probability


@overload(operator.add, jit_options=_INLINE, strict=False)
@overload(operator.iadd, jit_options=_INLINE, strict=False)
def _add(a: Any, b: Any) -> Any:
    if a == b == logs_type:
        return lambda a, b: from_log(log_add_exp(_stored(a), _stored(b)))
    return None


def _by_kind(if_plain: Any, if_log: Any) -> Any:
    """A function of one probability, chosen at compile time by how that is held."""

    def function(x: Probability) -> Any:
        raise NotImplementedError("for compiled code only")

    choose = overload(function, jit_options=_INLINE, strict=False)
    choose(lambda x: if_log if x == logs_type else if_plain)
    return function


@inline
def _exp_or_nothing(x: Lanes) -> Lanes:
    return lanes(0.0) if every_lane(x < -700.0) else exp(x)


plain = _by_kind(lambda x: x, lambda x: _exp_or_nothing(_stored(x)))
log_of = _by_kind(lambda x: where(x > 0.0, log(x), IMPOSSIBLE), lambda x: _stored(x))
can_underflow = _by_kind(lambda x: True, lambda x: False)
floored = _by_kind(lambda x: x + FLOOR, lambda x: x)


def held_like(example: Probability, x: Probability) -> Probability:
    """`x`, held the same way as `example`."""
    raise NotImplementedError("for compiled code only")


@overload(held_like, jit_options=_INLINE, strict=False)
def _held_like(example: Any, x: Lanes) -> Any:
    if example == x:
        return lambda example, x: x
    if example == logs_type:
        return lambda example, x: from_log(log_of(x))
    return lambda example, x: exp(maximum(LOG_FLOOR, _stored(x)))

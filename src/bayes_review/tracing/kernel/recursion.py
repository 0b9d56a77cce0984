"""The forward-backward recursion, which fitting, tracing and live updates all run.

It knows nothing of emissions or dynamics. Its grids have a row for each step and a column for
each state, and hold probabilities either plainly or as logarithms.
"""

from typing import NamedTuple

from bayes_review.tracing.vector.grid import Grid, as_logs
from bayes_review.tracing.vector.lanes import every_lane, lanes, maximum, where
from bayes_review.tracing.vector.probability import (
    FLOOR,
    Probability,
    can_underflow,
    floored,
    from_log,
    held_like,
    log_of,
    plain,
)
from bayes_review.tracing.vector.special import Lanes, inline, magnitude


class Chain(NamedTuple):
    """Working memory for one block of sequences."""

    before: Grid  # P(state | earlier rows), with one more row for the step after the last
    after: Grid  # P(state | this row too)
    surprise: Grid  # P(this row | state) / P(this row | earlier rows)
    scale: Grid  # one column: the best state's density / P(this row | earlier rows)
    future: Grid  # P(later rows | state) / P(later rows | rows so far), for this step and the next
    transition: Grid  # column `source * states + target`, in one row or in a row for each step


@inline
def in_logs(chain: Chain) -> Chain:
    before, after, surprise, scale, future, transition = chain
    return Chain(
        as_logs(before),
        as_logs(after),
        as_logs(surprise),
        as_logs(scale),
        as_logs(future),
        as_logs(transition),
    )


@inline
def best_density(log_density: Grid, step: int, states: int) -> Lanes:
    best = log_density[step, 0]
    for state in range(1, states):
        best = maximum(best, log_density[step, state])
    return best


@inline
def forward(
    chain: Chain, log_density: Grid, steps: int, states: int, varying: bool, scaled: bool
) -> Lanes:
    """Filter from the first row of `chain.before`, and return the log likelihood.

    Unless `scaled`, logarithms are spared the sum at each step, and keep part of that likelihood:
    see `total_of`.
    """
    before, after, surprise, scale, _, transition = chain
    one = held_like(before[0, 0], lanes(1.0))
    log_likelihood, product = lanes(0.0), one
    for step in range(steps):
        best = best_density(log_density, step, states)
        # Of two states one is the best, so a single exponential serves both.
        gap = log_density[step, 1] - log_density[step, 0]
        other, total = held_like(one, from_log(-magnitude(gap))), one
        for state in range(states):
            if states == 2:
                density = where(gap > 0.0, one, other) if state else where(gap > 0.0, other, one)
            else:
                density = held_like(one, from_log(log_density[step, state] - best))
            joint = floored(before[step, state] * density)
            surprise[step, state], after[step, state] = density, joint
            if scaled or can_underflow(one):
                total = total + joint if state else joint
        scale[step, 0] = inverse = one / total
        for state in range(states):
            surprise[step, state] = surprise[step, state] * inverse
            after[step, state] = after[step, state] * inverse

        row = step if varying else 0
        for target in range(states):
            arriving = after[step, 0] * transition[row, target]
            for source in range(1, states):
                arriving += after[step, source] * transition[row, source * states + target]
            before[step + 1, target] = arriving

        # One logarithm serves many steps.
        log_likelihood, product = log_likelihood + best, product * total
        if can_underflow(one) and not every_lane(plain(product) > FLOOR):
            log_likelihood, product = log_likelihood + log_of(product), one
    return log_likelihood + log_of(product)


@inline
def total_of(chances: Grid, step: int, states: int) -> Probability:
    total = chances[step, 0]
    for state in range(1, states):
        total += chances[step, state]
    return total


@inline
def clear_of_floor(chain: Chain, steps: int, states: int) -> bool:
    """Whether a forward pass is plainly exact, with no need to ask the backward one."""
    if can_underflow(chain.after[0, 0]):
        for step in range(steps):
            least = 1e20 * FLOOR * plain(chain.scale[step, 0])
            for state in range(states):
                if not every_lane(plain(chain.after[step, state]) > least):
                    return False
    return True


@inline
def backward(
    chain: Chain,
    smoothed: Grid,
    moves: Grid,
    steps: int,
    states: int,
    varying: bool,
    goes_on: bool,
) -> bool:
    """Fill `smoothed` with P(state | all rows), and `moves` with the expected transitions.

    If the history `goes_on` past these steps, the second row of `chain.future` says how.

    Returns whether the floor under plain probabilities was harmless. The floor adds mass to each
    state at each step, and `future` says exactly how much of the likelihood that mass became.
    """
    before, after, surprise, scale, future, transition = chain
    one = held_like(after[0, 0], lanes(1.0))
    unit = one if can_underflow(one) else one / total_of(before, steps, states)
    for state in range(states):
        future[0, state] = unit
        if goes_on:
            future[1, state] = future[1, state] * unit
        else:
            smoothed[steps - 1, state] = plain(after[steps - 1, state] * unit)
    for move in range(states * states):
        moves[steps - 1 if varying else 0, move] = lanes(0.0)

    gain = lanes(0.0)
    for step in range(steps - 1, -1, -1):
        row = step if varying else 0
        for source in range(states if goes_on or step < steps - 1 else 0):
            total, leaving = one, lanes(0.0)
            for target in range(states):
                move = source * states + target
                onward = transition[row, move] * future[1, target]
                total = total + onward if target else onward
                expected = plain(after[step, source] * onward)
                moves[row, move] = expected if varying else moves[row, move] + expected
                leaving = leaving + expected if target else expected
            future[0, source], smoothed[step, source] = total, leaving

        for state in range(states):
            if can_underflow(one):
                gain += plain(future[0, state] * scale[step, 0])
            future[1, state] = surprise[step, state] * future[0, state]
    return every_lane(gain * FLOOR < 1e-18)

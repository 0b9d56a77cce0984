"""One long history, cut into a piece for each lane and joined up again exactly."""

import math

import numpy as np

from bayes_review.tracing.vector.lanes import LANES
from bayes_review.tracing.vector.special import inline


@inline
def join(links: np.ndarray, states: int) -> None:
    """Tell each piece what the others hold. `links` is (states + 2, states, LANES), in logarithms.

    On entry `links[source, target]` is P(a piece's rows, and then `target` | it starts at
    `source`), and the next row has where the first piece starts. That row is filled with where each
    piece starts, and the last with P(later pieces | state) / P(later pieces | rows so far).
    """
    start, onward = states, states + 1
    for lane in range(1, LANES):
        total = -math.inf
        for target in range(states):
            arriving = -math.inf
            for source in range(states):
                path = links[start, source, lane - 1] + links[source, target, lane - 1]
                arriving = _log_add(arriving, path)
            links[start, target, lane], total = arriving, _log_add(total, arriving)
        for target in range(states):
            links[start, target, lane] -= total

    for state in range(states):
        links[onward, state, LANES - 1] = 0.0
    for lane in range(LANES - 1, 0, -1):
        total = -math.inf
        for source in range(states):
            leaving = -math.inf
            for target in range(states):
                path = links[source, target, lane] + links[onward, target, lane]
                leaving = _log_add(leaving, path)
            links[onward, source, lane - 1] = leaving
            total = _log_add(total, links[start, source, lane] + leaving)
        for source in range(states):
            links[onward, source, lane - 1] -= total


@inline
def _log_add(a: float, b: float) -> float:
    gap = abs(a - b)
    return max(a, b) + (math.log1p(math.exp(-gap)) if gap < 40 else 0.0)

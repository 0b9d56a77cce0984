"""How the filter's forecasts answer to a change in the rows' offsets, with its gains held still.

A change at one row moves the belief the other way, and so every later forecast. The two functions
are transposes of each other. Between them they give the slope and the curvature of the likelihood
in any effect, with the person integrated out.
"""

import numpy as np

from bayes_review.jit import compiled
from bayes_review.tracing.continuous.ability_filter import CURVATURE, GAIN, LEAN, SCALE


@compiled
def forwards(
    change: np.ndarray,
    gains: np.ndarray,
    part_gains: np.ndarray,
    bounds: np.ndarray,
    slot: np.ndarray,
    weight: np.ndarray,
    starts: np.ndarray,
) -> np.ndarray:
    """The change in each row's forecast."""
    moved, parts, lasting = np.empty(len(change)), np.zeros((slot.max() + 1, 2)), 0.0
    for row in range(len(change)):
        lasting *= not starts[row]
        state = gains[row, LEAN] * lasting
        for entry in range(bounds[row], bounds[row + 1]):
            for half in range(2):
                parts[slot[entry], half] *= part_gains[entry, half]
                state += weight[entry] * parts[slot[entry], half]
        moved[row] = change[row] + gains[row, SCALE] * state
        slope = -gains[row, SCALE] * gains[row, CURVATURE] * moved[row]
        lasting += gains[row, GAIN] * slope
        for entry in range(bounds[row], bounds[row + 1]):
            for half in range(2):
                parts[slot[entry], half] += part_gains[entry, 2 + half] * (
                    slope - part_gains[entry, 4] * lasting
                )
    return moved


@compiled
def backwards(
    worth: np.ndarray,
    gains: np.ndarray,
    part_gains: np.ndarray,
    bounds: np.ndarray,
    slot: np.ndarray,
    weight: np.ndarray,
    starts: np.ndarray,
) -> np.ndarray:
    """What a change in each row's offset is worth, given what one in each forecast is."""
    total, parts, lasting = np.empty(len(worth)), np.zeros((slot.max() + 1, 2)), 0.0
    for row in range(len(worth) - 1, -1, -1):
        slope = 0.0
        for entry in range(bounds[row], bounds[row + 1]):
            pull = (
                part_gains[entry, 2] * parts[slot[entry], 0]
                + part_gains[entry, 3] * parts[slot[entry], 1]
            )
            slope += pull
            lasting -= part_gains[entry, 4] * pull
        slope += gains[row, GAIN] * lasting
        total[row] = worth[row] - gains[row, SCALE] * gains[row, CURVATURE] * slope
        state = gains[row, SCALE] * total[row]
        lasting = (lasting + gains[row, LEAN] * state) * (not starts[row])
        for entry in range(bounds[row], bounds[row + 1]):
            for half in range(2):
                parts[slot[entry], half] = (
                    parts[slot[entry], half] + weight[entry] * state
                ) * part_gains[entry, half]
    return total

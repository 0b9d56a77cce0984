"""Each history's sums for least squares, allowing for good and bad spells."""

from typing import NamedTuple, Self

import numpy as np

from bayes_review.jit import compiled

PERSISTENCE = 0.8  # of a spell, from one row to the next


class Sums(NamedTuple):
    """For each history: its worth in independent rows, its means, and products about them."""

    worth: np.ndarray
    step: np.ndarray
    score: np.ndarray
    step_step: np.ndarray
    step_score: np.ndarray
    score_score: np.ndarray
    echoes: np.ndarray

    @classmethod
    def of(cls, step: np.ndarray, score: np.ndarray, lengths: np.ndarray, spell: float) -> Self:
        """`spell` is the variance of spells, over that of the noise."""
        products, echoes = _filter(
            np.column_stack([np.ones_like(step), step, score]), lengths, spell
        )
        (worth, x, y), (_, xx, xy), (_, _, yy) = products.transpose(1, 2, 0)
        about = np.maximum(xx - x * x / worth, 0), xy - x * y / worth, yy - y * y / worth
        return cls(worth, x / worth, y / worth, *about, echoes)

    def streakiness(self, slope: float, level: np.ndarray, square: np.ndarray) -> float:
        """How far surprises still follow earlier ones, given two moments of each level."""
        line = np.array([-slope, 1])
        crossed = (self.echoes[:, 0, 1:] + self.echoes[:, 1:, 0]) @ line
        each = (
            self.echoes[:, 1:, 1:] @ line @ line - level * crossed + square * self.echoes[:, 0, 0]
        )
        return float(each.sum())


@compiled
def _filter(
    columns: np.ndarray, lengths: np.ndarray, spell: float
) -> tuple[np.ndarray, np.ndarray]:
    """A Kalman filter leaves each column's surprises: their products, and those with the past's."""
    products, echoes = np.zeros((len(lengths), 3, 3)), np.zeros((len(lengths), 3, 3))
    past, foretold, surprise, row = np.empty(3), np.empty(3), np.empty(3), 0
    for history, length in enumerate(lengths):
        past[:], foretold[:], unknown = 0.0, 0.0, spell
        for _ in range(length):
            weight = 1 / (1 + unknown)
            for a in range(3):
                surprise[a] = columns[row, a] - foretold[a]
            for a in range(3):
                for b in range(3):
                    products[history, a, b] += weight * surprise[a] * surprise[b]
                    echoes[history, a, b] += weight * past[a] * surprise[b]
                foretold[a] = PERSISTENCE * (foretold[a] + unknown * weight * surprise[a])
                past[a] = PERSISTENCE * weight * (past[a] + surprise[a])
            unknown = spell + PERSISTENCE**2 * (unknown * weight - spell)
            row += 1
    return products, echoes

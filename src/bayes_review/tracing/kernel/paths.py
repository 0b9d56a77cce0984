"""Random histories of the hidden level."""

import numpy as np

from bayes_review.jit import compiled


@compiled
def random_paths(
    initial: np.ndarray,
    transition: np.ndarray,
    source: np.ndarray,
    first: np.ndarray,
    chance: np.ndarray,
) -> np.ndarray:
    """A level for each row and draw, from uniform `chance`s of that shape. Rows are in time order.

    `first` marks the start of each history. A row's probabilities are `initial[source[0, row]]`
    and `transition[source[1, row]]`, each (columns, draws).
    """
    states = initial.shape[1]
    path = np.zeros(chance.shape, np.int64)
    for row in range(len(path)):
        for draw in range(path.shape[1]):
            left = chance[row, draw]
            for state in range(states - 1):
                if first[row]:
                    left -= initial[source[0, row], state, draw]
                else:
                    left -= transition[
                        source[1, row - 1], path[row - 1, draw] * states + state, draw
                    ]
                path[row, draw] += left >= 0
    return path

"""Where each row of a table lies in the kernel's lanes."""

from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from bayes_review.tracing.inputs.sequences import Sequences
from bayes_review.tracing.kernel.likelihood import LONGEST_PLAIN
from bayes_review.tracing.model.emission import Emission
from bayes_review.tracing.vector.lanes import LANES

JOINING = 40  # the cost of joining a history's pieces, in steps
IN_LOGS = 2.5  # the cost of a step there
LONGEST_WHOLE = 8192  # past this, a block's working memory costs more than splitting it would
PACKED = ("unit_constants", "cells")


class Layout(NamedTuple):
    """Arrays, or tensors that hold them."""

    value: Any  # these four have an entry for each row, in the table's order
    size: Any
    row_group: Any
    unit: Any  # whose log likelihood the row adds to, or -1
    order: Any  # the rows in time order, one history after another
    first: Any  # along that order, whether a history starts
    slots: Any  # as `likelihood_kernel` takes them
    blocks: Any

    @classmethod
    def of(cls, sequences: Sequences, states: int, units: np.ndarray | None = None) -> Self:
        """`units` has one for each history. By default they are the people who have a score.

        LANES histories of one group and of similar length lie side by side in a block, so padding
        stays small. One far longer than its neighbours is spread over a block of its own. Rows
        after a history's last score cannot change the likelihood, and are cut.
        """
        owner, steps = sequences.owner, sequences.steps
        seen = ~np.isnan(sequences.values)
        seen |= not seen.any()  # a table with no scores is a design, for any values
        lengths = np.zeros(len(sequences), np.int64)
        np.maximum.at(lengths, owner[seen], steps[seen] + 1)
        if units is None:
            person = sequences.keys["person"].factorize()[0]
            units = np.cumsum(np.bincount(person, lengths) > 0)[person] - 1

        ranked = np.lexsort((-lengths, sequences.groups))
        ranked = ranked[lengths[ranked] > 0]
        groups = sequences.groups[ranked]
        place = np.arange(len(ranked)) - np.searchsorted(groups, groups)
        place -= _worth_splitting(lengths[ranked], place, states)
        lanes, split = place.clip(0) % LANES, place < 0
        block, leaders, joined = np.cumsum(lanes == 0) - 1, ranked[lanes == 0], split[lanes == 0]
        heights = np.where(joined, -(-lengths[leaders] // LANES), lengths[leaders])
        starts = np.cumsum(heights) - heights
        lane_units = units[leaders, None].repeat(LANES, axis=1)
        lane_units[block, lanes] = units[ranked]

        corner, height = np.ones((2, len(sequences)), np.int64)
        corner[ranked], height[ranked] = starts[block] * LANES + lanes, heights[block]
        kept, (piece, step) = steps < lengths[owner], np.divmod(steps, height[owner])
        slots = np.full(heights.sum() * LANES, -1, np.int32)
        slots[(corner[owner] + piece + step * LANES)[kept]] = sequences.order[kept]
        by_row = *sequences.data[:, :2].T, sequences.groups[owner], np.where(seen, units[owner], -1)
        columns = groups[lanes == 0], starts, heights, joined, np.ones_like(starts)
        blocks = np.column_stack([*columns, lane_units])
        histories = sequences.order, steps == 0, slots.reshape(-1, LANES), blocks.astype(np.int32)
        return cls._make([*map(sequences.unsorted, by_row), *histories])


def packed(family: Emission, value: Any, size: Any, unit: Any, slots: Any) -> list[np.ndarray]:
    """PACKED: each unit's constant, and the kernel's cells. NumPy checks every index."""
    value = np.where(unit >= 0, value, np.nan)
    constants = np.bincount(unit + 1, np.nan_to_num(family.log_constant(value, size)), 1)[1:]
    return [
        constants,
        np.stack([np.append(value, np.nan)[slots], np.append(size, 0)[slots]], axis=1),
    ]


def _worth_splitting(lengths: np.ndarray, place: np.ndarray, states: int) -> np.ndarray:
    """For each history, how many of its group's longest it is quickest to split."""
    counts = np.zeros_like(place)
    for first, stop in pairwise([*np.flatnonzero(place == 0), len(place)]):
        own = lengths[first:stop]
        # A piece is run forwards once more for each state.
        passes = (1 + states / 3) * np.where(own > LONGEST_PLAIN * LANES, IN_LOGS, 1)
        apart = np.cumsum(own / LANES * passes + JOINING)
        padded = np.append(own, np.zeros(LANES - len(own) % LANES)).reshape(-1, LANES)
        together = padded[::-1].cumsum(axis=0)[::-1].ravel()[: len(own) + 1]
        least = np.count_nonzero(own > LONGEST_WHOLE)
        counts[first:stop] = least + np.argmin((np.append(0, apart) + together)[least:])
    return counts

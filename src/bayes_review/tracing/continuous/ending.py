"""What is kept of a person's last attempt at a skill, from which their standing in it follows.

Later work at other skills still sharpens it, through the lasting ability. But what the person has
gained since is not credited to a skill that they have not shown it in.
"""

from typing import NamedTuple, Self

import numpy as np

from bayes_review.tracing.continuous.belief import OWN
from bayes_review.tracing.continuous.steps import Entries, Steps


class Endings(NamedTuple):
    """A line for each person and skill. Its entries are the person's own part, and any skill's."""

    kinds: np.ndarray  # (lines, entries), as are the next two
    codes: np.ndarray
    counts: np.ndarray
    usual: np.ndarray  # (lines, traits)
    parts: np.ndarray  # (lines, entries, PART, LANES)

    @classmethod
    def of(cls, steps: Steps, wanted: int, parts: np.ndarray) -> Self:
        """`parts` are those after each entry's row."""
        rows = steps.row[last := steps.last(wanted)]
        entries = np.column_stack([steps.bounds[rows], last][: 1 + (wanted != OWN)])
        kinds, codes, counts = (each[entries] for each in (steps.kind, steps.code, steps.count))
        return cls(kinds, codes, counts, steps.usual[rows], parts[entries])

    @property
    def entries(self) -> Entries:
        """Each has a slot of its own."""
        size, width = self.kinds.size, self.kinds.shape[1]
        return Entries(
            bounds=np.arange(0, size + 1, width),
            kind=self.kinds.ravel(),
            code=self.codes.ravel(),
            slot=np.arange(size),
            weight=np.ones(size),
            count=self.counts.ravel(),
            usual=self.usual,
        )

"""The settings of a model of helpfulness."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bayes_review.errors import InputError
from bayes_review.inference.settings import Settings


@dataclass(frozen=True, repr=False)
class Specification(Settings):
    kind: str = "linear"
    min_votes: int = 5
    features: Sequence[str] | None = None
    select: bool = True
    polarity: str = "lexicon"
    record: bool = False
    priors: Mapping[str, Any] = field(default_factory=dict, hash=False)
    fixed: Mapping[str, float] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        if not isinstance(self.min_votes, int | np.integer) or self.min_votes < 0:
            raise InputError(f"min_votes must be a whole number from 0 up, not {self.min_votes!r}.")
        if not isinstance(self.select, bool) or not isinstance(self.record, bool):
            raise InputError("select and record must each be true or false.")
        features = None if self.features is None else _column_names(self.features)
        if leaked := sorted({"score", "helpful", "votes"}.intersection(features or ())):
            raise InputError(f"{leaked[0]} is part of the outcome, so it cannot be a feature.")
        vars(self).update(min_votes=int(self.min_votes), features=features)

    def __repr__(self) -> str:
        return f"Helpfulness({self._changes()})"


def _column_names(given: Any) -> tuple[str, ...]:
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else []
    if not names or not all(isinstance(name, str) for name in names):
        raise InputError('features must be a list of column names, such as ["a", "b"].')
    return tuple(dict.fromkeys(names))

"""The experiment's settings, its folds, and how its many fits are run."""

import functools
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayes_review.data.table import Table
from bayes_review.errors import FitWarning, InputError
from bayes_review.evaluation.splits import deal_people
from bayes_review.helpfulness.helpfulness import Helpfulness
from bayes_review.helpfulness.helpfulness_fit import HelpfulnessFit
from bayes_review.inference.result import resolve_seed
from bayes_review.parallel import parallel_map
from bayes_review.progress import progress
from bayes_review.text.features import FEATURES

FEWEST_REVIEWS, FEWEST_PEOPLE = 100, 10
SELECTIONS = ("all", "selected")

# A Dask worker has several threads, but compiling, warning filters and CPU time are per process.
_one_task = threading.Lock()


class Fold(NamedTuple):
    training: pd.DataFrame
    held_out: pd.DataFrame
    seed: int


@dataclass(frozen=True)
class Protocol:
    """`features` name columns. With no `threshold`, each heuristic fit picks one."""

    folds: int = 10
    threshold: float | None = None
    seed: int = 0
    features: tuple[str, ...] = FEATURES

    def __post_init__(self) -> None:
        vars(self).update(seed=resolve_seed(self.seed))
        if self.folds < 2:
            raise InputError(f"--folds (folds= in Python) must be 2 or more, not {self.folds}.")
        if self.threshold is not None and not 0 <= self.threshold <= 1:
            raise InputError(f"The threshold is a score, from 0 to 1, not {self.threshold}.")

    @property
    def fewest_people(self) -> int:
        """Mismatching reviewers takes two of them in each fold."""
        return max(FEWEST_PEOPLE, 2 * self.folds)

    def suffices(self, person: pd.Series) -> bool:
        """Whether these reviews, given by their writers, are enough to run on."""
        return len(person) >= FEWEST_REVIEWS and person.nunique() >= self.fewest_people

    def arrange(self, reviews: pd.DataFrame) -> pd.DataFrame:
        """Only what the fits read, in time order, with the row number as the time."""
        table = Table(reviews)
        order = table.order(table.labels("person").codes)
        rows = reviews.filter(["person", "score", "votes", *self.features]).iloc[order]
        return rows.reset_index(drop=True).assign(time=np.arange(len(rows)))

    def split(self, reviews: pd.DataFrame) -> Iterator[Fold]:
        """Folds of whole people. Each has its own seed, so it does not matter where it runs."""
        part = deal_people(reviews, [1] * self.folds, self.seed)
        for index, seed in enumerate(np.random.SeedSequence(self.seed).generate_state(self.folds)):
            yield Fold(reviews[part != index], reviews[part == index], int(seed))

    def regression(self, reviews: pd.DataFrame, selection: str, seed: int) -> HelpfulnessFit:
        model = Helpfulness(min_votes=0, features=self.features, select=selection == "selected")
        return model.fit(reviews, "laplace", seed)


def each[Task, Result](
    description: str, function: Callable[[Task], Result], tasks: Sequence[Task]
) -> list[Result]:
    """Run the tasks on every core, or on the cluster, under a progress bar."""
    results = []
    with progress(description, len(tasks)) as advance:
        for result in parallel_map(functools.partial(_quietly, function), tasks, processes=True):
            results.append(result)
            advance(len(results))
    return results


def _quietly[Task, Result](function: Callable[[Task], Result], task: Task) -> Result:
    # Hundreds of warnings would go unread. The tables count the fits that had a problem instead.
    with _one_task, warnings.catch_warnings(action="ignore", category=FitWarning):
        return function(task)

"""Which people and reviews an analysis keeps."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bayes_review.errors import TooLittleDataError


@dataclass(frozen=True)
class Cohort:
    """People are chosen by their number of reviews, and then their rows by votes."""

    min_reviews: int | None = None
    max_reviews: int | None = None
    min_votes: int | None = None


def cohort_rows(
    reviews: NDArray[np.integer], votes: NDArray[np.floating], cohort: Cohort
) -> tuple[NDArray[np.bool_], dict[str, int]]:
    """Mark the rows to keep, given each row's votes and its writer's number of reviews."""
    filters = {}
    if cohort.min_reviews is not None:
        filters["min_reviews"] = reviews >= cohort.min_reviews
    if cohort.max_reviews is not None:
        filters["max_reviews"] = reviews <= cohort.max_reviews
    if cohort.min_votes is not None:
        filters["min_votes"] = (votes >= cohort.min_votes) | (cohort.min_votes <= 0)

    kept = np.ones(len(reviews), dtype=bool)
    removed: dict[str, int] = {}
    for name, passes in filters.items():
        removed[name] = int(np.count_nonzero(kept & ~passes))
        if kept.any() and removed[name] == np.count_nonzero(kept):
            counts = ", ".join(
                f"{_option(each)} {getattr(cohort, each)} removed {rows:,}"
                for each, rows in removed.items()
            )
            raise TooLittleDataError(
                f"The filters leave none of the {len(kept):,} rows: {counts}. "
                + _remedy(name, reviews[kept], votes[kept])
            )
        kept &= passes
    return kept, removed


def _remedy(name: str, reviews: NDArray[np.integer], votes: NDArray[np.floating]) -> str:
    option = f"{_option(name)} ({name}= in Python)"
    if name == "min_reviews":
        return f"Set {option} to {reviews.max()} or less, the most reviews that anyone has."
    if name == "max_reviews":
        return f"Set {option} to {reviews.min()} or more, the fewest reviews of anyone left."
    if np.isnan(votes).all():
        return f"These rows have no vote totals: set {option} to 0."
    return f"Set {option} to {np.nanmax(votes):.0f} or less, the most votes on any row left."


def _option(name: str) -> str:
    return "--" + name.replace("_", "-")

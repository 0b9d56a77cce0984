"""When the filters leave too little: what each removed, and which values would work."""

import pandas as pd

from bayes_review.paper.protocol import FEWEST_REVIEWS, Protocol

LOOSER_MIN_REVIEWS = (20, 10, 5, 2, 1)


def explain_thin_level(reviews: pd.DataFrame, protocol: Protocol, min_votes: int) -> str:
    """`reviews` are the cohort's, which are enough at some lower level."""
    left = reviews[reviews["votes"] >= min_votes]
    return (
        f"--min-votes {min_votes} removed {len(reviews) - len(left):,} of the {len(reviews):,} "
        f"voted reviews. {_too_few(left, protocol)} "
        f"--min-votes {_highest_level(reviews, protocol, min_votes)} would work."
    )


def explain_shortage(
    everything: pd.DataFrame, protocol: Protocol, min_reviews: int, max_reviews: int, min_votes: int
) -> str:
    """`everything` holds the person and votes of every review, before any filter."""
    if everything["votes"].isna().all():
        return (
            "The paper's protocol needs each review's helpful and total votes, and these reviews "
            "have no totals. Name their column with --column votes=NAME, or use `bayes-review run`."
        )
    written = everything.groupby("person")["person"].transform("size")
    in_range = everything[written.between(min_reviews, max_reviews)]
    left = in_range[in_range["votes"] >= min_votes]
    removed = (
        f"Of {len(everything):,} reviews, --min-reviews {min_reviews} removed "
        f"{(written < min_reviews).sum():,}, --max-reviews {max_reviews} removed "
        f"{(written > max_reviews).sum():,} and --min-votes {min_votes} removed "
        f"{len(in_range) - len(left):,}."
    )
    most = max(max_reviews, written.max())
    ranges = [(min_reviews, max_reviews), (min_reviews, most)]
    ranges += [(fewest, most) for fewest in LOOSER_MIN_REVIEWS if fewest < min_reviews]
    # The range closest to the one asked for, for each level of votes that can be reached.
    options: dict[int, str] = {}
    for low, high in ranges:
        if level := _highest_level(everything[written.between(low, high)], protocol, min_votes):
            options.setdefault(
                level, f"--min-reviews {low} --max-reviews {high} --min-votes {level}"
            )
    if options:
        ends = dict.fromkeys([options[min(options)], options[max(options)]])
        remedy = f"These would work: {', or '.join(ends)}."
    elif _highest_level(everything, Protocol(folds=2), min_votes):
        remedy = "No filter would leave enough reviewers for so many folds: lower --folds."
    else:
        remedy = "No values would work: too few reviews have a vote. Add more reviews."
    return f"The filters leave too little. {removed} {_too_few(left, protocol)} {remedy}"


def _too_few(reviews: pd.DataFrame, protocol: Protocol) -> str:
    return (
        f"{len(reviews):,} reviews by {reviews['person'].nunique():,} reviewers are left, and "
        f"{protocol.folds} folds need {FEWEST_REVIEWS} reviews by {protocol.fewest_people}."
    )


def _highest_level(reviews: pd.DataFrame, protocol: Protocol, at_most: int) -> int | None:
    """The highest minimum of votes that leaves enough of these reviews, if any does."""
    voted = reviews[reviews["votes"] >= 1]
    if not protocol.suffices(voted["person"]):
        return None
    by_reviews = voted["votes"].nlargest(FEWEST_REVIEWS).min()
    by_people = voted.groupby("person")["votes"].max().nlargest(protocol.fewest_people).min()
    return int(min(by_reviews, by_people, at_most))

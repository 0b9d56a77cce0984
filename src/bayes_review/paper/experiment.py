"""The paper's whole experiment: from review files to every table, and one page."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from bayes_review.data.cohort import Cohort
from bayes_review.data.inputs import Inputs
from bayes_review.data.output import write_table
from bayes_review.data.ownership import results_folder
from bayes_review.data.read import Scan, Source
from bayes_review.errors import InputError, TooLittleDataError
from bayes_review.paper.page.conclusions import summarise
from bayes_review.paper.page.paper_page import write_page
from bayes_review.paper.protocol import Protocol
from bayes_review.paper.published import beside_published
from bayes_review.paper.regressions import sweep
from bayes_review.paper.shortage import explain_shortage, explain_thin_level
from bayes_review.paper.study import Tables, study
from bayes_review.progress import progress
from bayes_review.text.features import extract_features
from bayes_review.text.tagging import tagger_folders

TABLES = (
    *("features", "filters", "four_curves", "knowledge_rmse", "learned_weights", "mastery"),
    *("parameters", "profiles", "regressions", "reviewers", "samples", "set_aside", "subskills"),
    *("sweep", "thresholds", "timings", "weights"),
)
RESULTS = ("report.html", *(f"{name}.csv" for name in TABLES))


def paper(
    source: Source | Inputs,
    out: str | Path,
    *,
    min_reviews: int = 30,
    max_reviews: int = 50,
    min_votes: int | Sequence[int] = (12, 23),
    folds: int = 10,
    polarity: str = "lexicon",
    threshold: float | None = None,
    seed: int = 0,
) -> list[str]:
    """Write the tables and `report.html` to `out`, and return the findings in a few sentences.

    The experiment runs once for each level of `min_votes` that leaves enough reviews.
    """
    protocol = Protocol(folds, threshold, seed)
    levels = sorted(set(min_votes)) if isinstance(min_votes, Sequence) else [min_votes]
    if not levels or levels[0] < 1:
        raise InputError("Each --min-votes (min_votes= in Python) must be 1 or more.")
    if min_reviews > max_reviews:
        raise InputError(
            f"--min-reviews {min_reviews} is above --max-reviews {max_reviews}. Raise the latter."
        )
    if polarity == "tagged":
        tagger_folders()  # missing data should stop us now, not after a long read
    cohort = Cohort(min_reviews, max_reviews, min_votes=1)
    inputs = replace(Inputs.of(source), cohort=cohort)
    with results_folder(out, RESULTS, inputs.paths) as folder:
        try:
            survey, reviews = _read(inputs, polarity)
            enough = protocol.suffices(reviews.loc[reviews["votes"] >= levels[0], "person"])
        except TooLittleDataError:
            enough = False
        if not enough:
            everything = _votes_alone(inputs)
            raise TooLittleDataError(
                explain_shortage(everything, protocol, min_reviews, max_reviews, levels[0])
            )

        reviews = protocol.arrange(reviews)
        tables, skipped = _study_levels(reviews, protocol, levels)
        tables["sweep"] = sweep(reviews, protocol)
        tables["reviewers"] = survey.reviews_per_person.rename_axis("reviews").reset_index(
            name="reviewers"
        )
        tables["filters"] = _filters(survey, cohort)
        tables = {name: beside_published(name, table) for name, table in tables.items()}
        for name, table in {**tables, "set_aside": survey.set_aside}.items():
            write_table(table, folder / f"{name}.csv")
        sentences = summarise(tables, skipped)
        with progress("Writing the page"):
            settings = {"survey": survey, "cohort": cohort, "protocol": protocol}
            write_page(folder / "report.html", tables, sentences, polarity=polarity, **settings)
    return [*survey.notes, *sentences]


def _read(inputs: Inputs, polarity: str) -> tuple[Scan, pd.DataFrame]:
    """The cohort's reviews, each with its features in place of its text."""
    survey = inputs.scan("reviews")
    parts = []
    with progress("Measuring texts", survey.rows_kept) as advance:
        for rows in survey.batches():
            features = extract_features(rows, survey.items, polarity=polarity)
            parts.append(rows[["person", "item", "time", "votes", "score"]].join(features))
            advance(rows.index.stop)
    return survey, pd.concat(parts).dropna(subset="score")


def _votes_alone(inputs: Inputs) -> pd.DataFrame:
    with progress("Looking for filters that would work"):
        batches = replace(inputs, cohort=Cohort()).scan("reviews", text=False).batches()
        return pd.concat(
            rows[["person"]].assign(votes=rows["votes"].where(rows["helpful"].notna()))
            for rows in batches
        )


def _study_levels(
    reviews: pd.DataFrame, protocol: Protocol, levels: list[int]
) -> tuple[Tables, dict[int, str]]:
    """Each table with the levels stacked, and why any level could not run."""
    studies, skipped, samples = {}, {}, []
    for level in levels:
        rows = reviews[reviews["votes"] >= level]
        samples.append((level, len(reviews) - len(rows), rows["person"].nunique(), len(rows)))
        if not protocol.suffices(rows["person"]):
            skipped[level] = explain_thin_level(reviews, protocol, level)
            continue
        try:
            with progress(f"At {level} votes or more"):
                studies[level] = study(rows, protocol)
        except TooLittleDataError as error:
            skipped[level] = str(error)
    if not studies:
        raise TooLittleDataError(f"At --min-votes {levels[0]}: {skipped[levels[0]]}")
    tables = {
        name: pd.concat({level: each[name] for level, each in studies.items()}, names=["min_votes"])
        .reset_index("min_votes")
        .reset_index(drop=True)
        for name in studies[min(studies)]
    }
    columns = ["min_votes", "removed", "reviewers", "reviews"]
    return {"samples": pd.DataFrame(samples, columns=columns), **tables}, skipped


def _filters(survey: Scan, cohort: Cohort) -> pd.DataFrame:
    removed = {
        "rows read": 0,
        "unusable or repeated": len(survey.set_aside),
        f"by people with under {cohort.min_reviews} reviews": survey.removed["min_reviews"],
        f"by people with over {cohort.max_reviews} reviews": survey.removed["max_reviews"],
        "with no vote": survey.removed["min_votes"],
    }
    table = pd.Series(removed).rename_axis("step").reset_index(name="removed")
    return table.assign(left=survey.rows_read - table["removed"].cumsum())

"""What to call things, for a reader who has not read the manual."""

from collections.abc import Iterable, Sequence
from pathlib import PurePath
from typing import NamedTuple, Self

from bayes_review.evaluation.findings import Findings
from bayes_review.tracing.model.description import Description

RATIO = "share of helpful votes"


class Nouns(NamedTuple):
    row: str
    rows: str
    people: str
    score: str

    @classmethod
    def of(cls, findings: Findings) -> Self:
        if findings.table.outcome == "counts":
            return cls("review", "reviews", "reviewers", "number of helpful votes")
        if findings.reading.kind != "reviews":
            return cls("attempt", "attempts", "people", "score")
        voted = findings.table.outcome == "votes"
        return cls("review", "reviews", "reviewers", RATIO if voted else "score")


def without_folders(texts: Iterable[str], files: Iterable[str]) -> list[str]:
    """Each text with files called by their bare names, since results get passed on."""
    shortened = list(texts)
    for file in sorted(files, key=len, reverse=True):
        shortened = [text.replace(file, PurePath(file).name) for text in shortened]
    return shortened


def model_in_words(tracer: Description) -> str:
    parts = [f"{tracer.motion.words}, judged by {tracer.family.shows}"]
    if tracer.adjust:
        parts.append("net of the item and the circumstances")
    if covariates := [*tracer.covariates, *tracer.learn_covariates]:
        parts.append(f"allowing for {listed(covariates)}")
    return ", ".join(parts)


def listed(parts: Sequence[str], last: str = "and") -> str:
    return f" {last} ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"

"""The main job, and its text-free twin: from files to a folder of results."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from bayes_review.data.inputs import Inputs
from bayes_review.data.ownership import results_folder
from bayes_review.data.read import Source
from bayes_review.data.simulate import simulate_reviews
from bayes_review.errors import InputError
from bayes_review.evaluation.findings import Findings
from bayes_review.evaluation.subskills import RANK_TRACER
from bayes_review.helpfulness.helpfulness import Helpfulness
from bayes_review.progress import progress
from bayes_review.text.features import with_text_measures
from bayes_review.tracing.posterior.companion import companion_of
from bayes_review.tracing.tracer import Tracer
from bayes_review.workflows.candidates import candidates
from bayes_review.workflows.outputs import RESULTS, write_outputs
from bayes_review.workflows.rehearsal import Model, rehearsing
from bayes_review.workflows.score_stages import study_tracers
from bayes_review.workflows.stages import stage
from bayes_review.workflows.text_stages import study_regressions


def run(
    source: Source | Inputs,
    out: str | Path,
    *,
    min_votes: int = 5,
    polarity: str = "lexicon",
    fitter: str = "auto",
    items: bool = True,
    calendar: bool = True,
    seed: int = 0,
    simulated: bool = False,
) -> Findings:
    """From reviews to skill, helpfulness and a comparison of fitters, written to `out`.

    A score log goes through the stages that need no text. `items` and `calendar` are those of
    `learning_evidence`.
    """
    inputs = Inputs.of(source)
    with results_folder(out, RESULTS, inputs.paths) as folder:
        reading = inputs.read()
        findings, table = Findings(reading, seed, min_votes, simulated), reading.table
        if reading.kind == "reviews":
            with stage(findings, "Measuring texts", "helpfulness"):
                table = with_text_measures(table, polarity=polarity)
                findings.foreign_texts = int(table["text_foreign"].sum())
            # From here on the texts would only be copied into every split.
            table = table.drop(columns=["text", "summary"])
            findings.reading = replace(reading, table=table)
        tracers = candidates(findings.table, min_votes)
        on_text: list[Model] = [Helpfulness(min_votes=0, polarity=polarity), RANK_TRACER]
        with rehearsing(findings.table, [*_later(tracers), *on_text * (reading.kind == "reviews")]):
            study_tracers(findings, tracers, fitter, items=items, calendar=calendar)
            if reading.kind == "reviews":
                study_regressions(findings, polarity)
        _finish(findings, table, folder)
    return findings


def compare_models(
    source: Source | Inputs,
    out: str | Path,
    *,
    min_votes: int = 5,
    tracers: Sequence[Tracer] = (),
    fitter: str = "auto",
    loo: bool = False,
    items: bool = True,
    calendar: bool = True,
    seed: int = 0,
) -> Findings:
    """Compare fitters and models on scores alone. `tracers` join the usual ones."""
    inputs = Inputs.of(source)
    with results_folder(out, RESULTS, inputs.paths) as folder:
        reading = inputs.read(text=False)
        findings = Findings(reading, seed, min_votes)
        rivals = [*candidates(findings.table, min_votes), *tracers]
        with rehearsing(findings.table, _later(rivals)):
            study_tracers(findings, rivals, fitter, loo, items=items, calendar=calendar)
        _finish(findings, reading.table, folder)
    return findings


def demo(out: str | Path, *, people: int = 300, seed: int = 0) -> Findings:
    """Simulate reviews, then run."""
    return run(simulate_reviews(people, seed=seed), out, seed=seed, simulated=True)


def _later(tracers: Sequence[Tracer]) -> list[Tracer]:
    """From the last backwards, so that the helper and this process meet in the middle."""
    return [*tracers[:1:-1], *map(companion_of, tracers[:1])]


def _finish(findings: Findings, table: pd.DataFrame, folder: Path) -> None:
    if not findings.fits:
        raise InputError(f"Nothing could be fitted. {next(iter(findings.skipped.values()))}")
    with progress("Writing the report"):
        write_outputs(findings, table, folder)

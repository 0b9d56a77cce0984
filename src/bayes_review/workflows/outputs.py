"""The files that `run` and `compare` leave."""

import json
from pathlib import Path

import pandas as pd

from bayes_review.data.output import write_table
from bayes_review.evaluation.decisions import standing
from bayes_review.evaluation.findings import Findings

FITS = ("tracer", "tracer-reference", "heuristic-person", "heuristic-pooled")
RESULTS = (
    *("report.html", "summary.json", "people.csv", "set_aside.csv"),
    *("reviews.parquet", "scores.parquet"),
    *(f"fits/{name}.nc" for name in (*FITS, "helpfulness-linear", "helpfulness-context")),
)


def write_outputs(findings: Findings, table: pd.DataFrame, folder: Path) -> None:
    from bayes_review.report.page import write_report
    from bayes_review.report.summary import summary_of

    write_report(findings, folder / "report.html")
    summary = json.dumps(summary_of(findings), indent=2, allow_nan=False)
    (folder / "summary.json").write_text(summary + "\n", encoding="utf-8")
    write_table(_people(findings, table), folder / "people.csv")
    rows = "reviews" if findings.reading.kind == "reviews" else "scores"
    write_table(_rows(findings, table), folder / f"{rows}.parquet")
    write_table(findings.reading.set_aside, folder / "set_aside.csv")
    for name, fit in findings.fits.items():
        fit.save(folder / "fits" / f"{name}.nc")


def _people(findings: Findings, table: pd.DataFrame) -> pd.DataFrame:
    if findings.tracing is None:
        return table.groupby("person").size().rename("rows").reset_index()
    people = findings.tracing.people.assign(
        standing=standing, model=findings.tracing.best.tracer.name
    )
    if findings.text_tracing:
        by_text = findings.text_tracing.people.set_index("person").filter(like="mastery")
        people = people.join(by_text.add_prefix("text_"), on="person")
    if findings.subskills:
        people = people.join(findings.subskills.profiles.add_prefix("subskill_"), on="person")
    return people


def _rows(findings: Findings, table: pd.DataFrame) -> pd.DataFrame:
    parts = [findings.tracing.trace] if findings.tracing else []
    if findings.regressions:
        predictions = findings.regressions.predictions
        parts += [frame.add_prefix(f"{kind}_") for kind, frame in predictions.items()]
    if findings.text_tracing:
        parts.append(findings.text_tracing.trace.filter(like="mastery").add_prefix("text_"))
    return beside(table, *parts)


def beside(table: pd.DataFrame, *results: pd.DataFrame) -> pd.DataFrame:
    """The table with results as further columns. An input column of the same name gets `_input`."""
    made = {name for result in results for name in result.columns}
    kept = table.rename(columns=lambda name: f"{name}_input" if name in made else name)
    return pd.concat([kept, *results], axis=1)

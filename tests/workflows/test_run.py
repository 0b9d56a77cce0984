import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayes_review as br
from bayes_review.data.table import Table
from bayes_review.evaluation.findings import Findings
from bayes_review.workflows.candidates import candidates
from bayes_review.workflows.run import run
from bayes_review.workflows.text_stages import study_regressions


@pytest.fixture(scope="module")
def reviews():
    """Simulated, with one reviewer whom nobody voted on and whose id looks like a formula."""
    table = br.simulate_reviews(100, seed=5)
    unvoted = table["person"] == table["person"].iloc[0]
    table.loc[unvoted, ["person", "helpful", "votes", "score"]] = "=1+1", 0, 0, np.nan
    return table


@pytest.fixture(scope="module")
def job(reviews, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    return run(reviews, out, seed=1), out


def test_every_stage_runs_and_every_file_is_written(job, reviews):
    findings, out = job
    assert findings.skipped == {}
    assert {"report.html", "summary.json", "people.csv", "reviews.parquet"} <= {
        path.name for path in out.iterdir()
    }
    assert json.loads((out / "summary.json").read_text())
    rows = pd.read_parquet(out / "reviews.parquet")
    again = br.load(out / "fits/tracer.nc").predict(reviews)
    pd.testing.assert_frame_equal(rows[again.columns], again)


def test_it_finds_the_simulated_skill(job):
    findings, out = job
    rows = pd.read_parquet(out / "reviews.parquet")
    assert rows["mastery_smoothed"].corr(rows["true_mastery"]) > 0.8
    assert findings.verdict.change > 0
    assert {"training mean", "running mean", "gaussian + learning", "heuristic, pooled"} <= set(
        findings.contest.reporting.index
    )
    assert findings.contest.best != "votes + static"


def test_a_reviewer_with_no_votes_gets_an_estimate_from_their_text(job):
    findings, out = job
    person = pd.read_csv(out / "people.csv").set_index("person").loc["'=1+1"]
    assert person["scored"] == 0
    assert 0 < person["text_mastery"] < 1
    assert person["model"] == findings.contest.best


def test_a_thin_file_runs_the_stages_that_it_can(tmp_path):
    findings = run(br.simulate_reviews(2, seed=1).head(15), tmp_path)
    assert findings.tracing is not None
    assert findings.contest is None
    assert "15" in findings.skipped["Comparing models on held-out people"]
    assert any("prior dominates" in problem for problem in findings.problems)


def test_compare_needs_no_text(command, scores_file):
    outcome = command("compare", scores_file, "--fitter", "laplace", "--loo", "--out", "out")
    assert outcome.status == 0
    assert "report.html" in outcome.out
    assert "elpd_loo" in Path("out/summary.json").read_text()


def test_the_data_decides_which_tracers_compete(reviews):
    def emissions(table):
        return [tracer.emission for tracer in candidates(Table(table), 5)]

    assert emissions(reviews) == ["gaussian", "votes", "votes", "votes"]
    assert set(emissions(reviews.assign(votes=np.nan, score=np.nan))) == {"counts"}
    assert set(emissions(br.simulate_scores(5, binary=True, seed=1))) == {"binary"}


def test_reviews_with_skills_run_to_the_end(tmp_path, monkeypatch):
    few = [br.Tracer(groups=False), br.Tracer("votes", "continuous")]  # pooling is slow to compile
    monkeypatch.setattr("bayes_review.workflows.run.candidates", lambda *_: few)
    reviews = br.simulate_reviews(20, seed=1)
    findings = run(reviews.assign(skill=reviews.index % 2), tmp_path, fitter="laplace")
    assert findings.subskills is not None
    assert len(pd.read_csv(tmp_path / "people.csv")) == 40


def test_no_prediction_sees_its_own_reviews_votes(job, reviews):
    findings, _ = job
    table = findings.reading.table
    own = table["person"].isin(table["person"].unique()[5:6])
    changed = table.assign(helpful=table["helpful"].mask(own, 0), score=table["score"].mask(own, 0))
    again = Findings(replace(findings.reading, table=changed), findings.seed, findings.min_votes)
    study_regressions(again, "lexicon")
    for kind, before in findings.regressions.predictions.items():
        after = again.regressions.predictions[kind]
        pd.testing.assert_frame_equal(after[own], before[own])
        assert not after.equals(before)

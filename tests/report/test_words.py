import json
from dataclasses import replace

import numpy as np
import pytest
import xarray as xr

import bayes_review as br
from bayes_review.evaluation.findings import Findings
from bayes_review.inference.diagnostics import sampling_problems
from bayes_review.report.cautions import can_people_be_judged, cautions
from bayes_review.report.summary import summary_of
from bayes_review.report.words import answers, headline, plain_summary


@pytest.fixture
def findings(findings, monkeypatch):
    """With nothing to warn of about people, so that each test sees only what it brings."""
    monkeypatch.setitem(findings.tracing.ability_fit.record, "problems", [])
    return replace(findings, predictive_checks=None)


def changed(findings, stage, **changes):
    return replace(findings, **{stage: replace(getattr(findings, stage), **changes)})


def with_scores(findings, model, **scores):
    table = findings.contest.reporting.copy()
    table.loc[model, list(scores)] = list(scores.values())
    return changed(findings, "contest", reporting=table)


def test_the_first_sentence_labels_simulated_data_and_accounts_for_rows(findings):
    first = plain_summary(findings)[0]
    assert f"simulated: {len(findings.reading.table):,} reviews by 80 people" in first
    assert "1 set aside" in first
    assert "simulated" not in plain_summary(replace(findings, simulated=False))[0]


def test_foreign_texts_are_counted(findings):
    assert "English" not in plain_summary(findings)[0]
    assert "12 texts do not look English" in plain_summary(replace(findings, foreign_texts=12))[0]


def test_counts_are_named_only_without_totals(findings):
    table = findings.reading.table.assign(votes=np.nan, score=np.nan)
    assert "no vote totals" in plain_summary(changed(findings, "reading", table=table))[0]
    assert "no vote totals" not in plain_summary(findings)[0]


@pytest.mark.parametrize(
    ("verdict", "change", "title"),
    [
        ("improving", 0.1, "Reviewers improve with experience"),
        ("declining", -0.1, "Reviewers do worse with experience"),
        ("no evidence", 0.01, "No evidence that reviewers improve"),
        ("no evidence", np.nan, "These data cannot show whether reviewers improve"),
    ],
)
def test_the_verdict_leads_and_overrules_the_learning_rate(findings, verdict, change, title):
    found = changed(findings, "verdict", verdict=verdict, change=change)
    assert headline(found) == title
    assert ("is no evidence of learning" in answers(found)["change"]) == (verdict != "improving")
    assert "nan" not in " ".join(plain_summary(found))


@pytest.mark.parametrize(
    ("low", "high", "trend"),
    [
        (0.1, 0.2, "rises, but"),
        (-0.2, -0.1, "falls, but"),
        (-0.1, 0.1, "shows no clear trend, and"),
    ],
)
def test_a_raw_trend_leads_where_its_cause_cannot_be_told(findings, low, high, trend):
    found = changed(findings, "verdict", low=low, high=high, inseparable_from=("items",))
    assert headline(found).endswith(f"{trend} experience cannot be told apart from the items")


def test_a_change_in_log_votes_is_a_percentage(findings):
    found = changed(findings, "verdict", measure="log of helpful votes", change=np.log(1.5))
    assert "changes by +50.0%" in answers(found)["change"]


def test_a_clear_winner_has_no_rival_named(findings):
    assert findings.contest.best == "gaussian + learning"
    assert "better than a simple average" not in answers(findings)["models"]
    assert "nobody learns" not in answers(findings)["models"]


def test_a_baseline_within_the_noise_is_named(findings):
    error = findings.contest.reporting.loc[findings.contest.best, "rmse"]
    found = with_scores(findings, "training mean", rmse=error + 0.001, rmse_diff_se=0.001)
    assert "not clearly better than a simple average" in answers(found)["models"]


def test_a_no_learning_model_that_ties_or_wins_is_named(findings):
    top = findings.contest.reporting.loc[findings.contest.best, "log_score"]
    tied = with_scores(findings, "gaussian + static", log_score=top)
    assert "not clearly better than the model in which nobody learns" in answers(tied)["models"]
    winning = changed(findings, "contest", best="gaussian + static")
    assert "It is the model in which nobody learns" in answers(winning)["models"]


@pytest.mark.parametrize(
    ("r", "words"),
    [
        (0.8, "agrees well"),
        (0.4, "partly agrees"),
        (0.1, "barely agrees"),
        (-0.5, "does not agree"),
        (np.nan, "could not be checked"),
    ],
)
def test_agreement_of_text_with_votes(findings, r, words):
    assert words in answers(changed(findings, "text_tracing", agreement=r))["text"]


def test_a_regression_that_explains_nothing_names_no_features(findings):
    assert "higher text length" in answers(findings)["helpfulness"]
    useless = changed(findings, "regressions", held_out=findings.regressions.held_out.assign(r2=-1))
    said = answers(useless)["helpfulness"]
    assert "next to none" in said
    assert "text length" not in said


def test_problems_come_before_any_answer(findings, monkeypatch):
    monkeypatch.setitem(findings.tracing.best.record, "problems", ["Sampling did not converge."])
    assert plain_summary(findings)[1].startswith("Warning: Masteries and the chosen model's")
    assert "gaussian + learning: Sampling did not converge." in summary_of(findings)["problems"]


def test_a_failed_check_reaches_the_terminal_and_the_problems(findings):
    assert not findings.failed_checks
    table = findings.contest.reliability
    found = changed(
        findings, "contest", reliability=table.assign(observed=table["predicted"] - 0.3)
    )
    _, warning, advice, *_ = plain_summary(found)
    assert warning.startswith("Warning: Some forecasts are too high")
    assert "should not decide anything alone" in advice
    summary = summary_of(found)
    assert summary["problems"][0] == warning.replace("Warning", "gaussian + learning")
    assert [check["outcome"] for check in summary["checks"]].count("failed") == 1


def test_every_doubtful_fit_is_named_without_jargon(findings, monkeypatch):
    problem = "The Laplace approximation failed its check (Pareto k 0.9)."
    fits = {**findings.contest.fits, "linear regression": findings.regressions.fits["linear"]}
    for fit in fits.values():
        monkeypatch.setitem(fit.record, "problems", [problem])
    said = " ".join(cautions(findings))
    assert all(name in said for name in fits)
    assert "Pareto" not in said
    assert "can be used" in can_people_be_judged(findings)


def test_the_samplers_own_problems_are_put_plainly(findings, monkeypatch):
    apart = np.random.default_rng(0).normal([[0], [5]], size=(2, 50))
    problems = sampling_problems(
        xr.Dataset({"learn": (("chain", "draw"), apart)}), xr.Dataset({"diverging": 3})
    )
    monkeypatch.setitem(findings.tracing.best.record, "problems", problems)
    assert cautions(findings)[0].endswith(
        "The sampler did not settle on one answer. "
        "The sampler may have missed some plausible values."
    )


def test_a_problem_of_the_fit_behind_abilities_is_not_lost(findings, monkeypatch):
    monkeypatch.setitem(findings.tracing.ability_fit.record, "problems", ["Bad."])
    assert findings.problems[0] == "gaussian + continuous: Bad."
    assert "should not decide anything alone" in can_people_be_judged(findings)


def test_continuous_ability_is_not_the_model_in_which_nobody_learns(findings):
    fits = {**findings.contest.fits, findings.contest.best: findings.tracing.ability_fit}
    assert "It is the model" not in answers(changed(findings, "contest", fits=fits))["models"]


def test_a_rival_that_fits_poorly_is_listed_and_is_no_warning(findings):
    falling = br.simulate_scores(40, 12, initial=1, learn=0, forget=0.2, seed=1)
    with pytest.warns(br.FitWarning, match="poor fit"):
        rival = br.Tracer(dynamics="static").fit(falling, "laplace", seed=1)
    findings = changed(findings, "contest", fits=findings.contest.fits | {rival.tracer.name: rival})
    assert any("static, in the comparison: The model is a poor" in p for p in findings.problems)
    assert not any("comparison" in caution for caution in cautions(findings))


def test_the_average_is_given(findings):
    assert f"{findings.tracing.people['ability'].mean():.3f}" in answers(findings)["people"]


def test_the_problems_of_sub_skills_share_one_warning(findings):
    found = changed(findings, "subskills", problems={"rating": ["Bad."], "deviation": ["Bad."]})
    (warning,) = [sentence for sentence in plain_summary(found) if "sub-skill" in sentence]
    assert warning.startswith("Warning: The fits of 2 of the")
    assert "sub-skill rating: Bad." in summary_of(found)["problems"]


def test_the_summary_is_strict_json_without_folders(findings):
    note = f"{findings.reading.files[0]}: a note"
    summary = summary_of(changed(findings, "reading", notes=(note,)))
    assert "private-folder" not in json.dumps(summary, allow_nan=False)
    data = summary["data"]
    assert data["files"] == ["reviews.csv"]
    assert data["rows_read"] == data["rows_used"] + data["rows_set_aside"]
    assert summary["model"] == findings.contest.best
    assert summary["model_parameters"] == findings.tracing.best.parameters
    bootstrapped = [row for row in summary["parameters"] if row["draws"] == "bootstrap"]
    assert {row["r_hat"] for row in bootstrapped} == {None}


def test_a_summary_with_every_stage_skipped(findings):
    summary = summary_of(Findings(findings.reading, 1, 5, skipped={"Tracing everyone": "Too few."}))
    assert summary["model"] is summary["comparison"] is summary["verdict"] is None
    assert "tracing everyone" in summary["findings"][-1]

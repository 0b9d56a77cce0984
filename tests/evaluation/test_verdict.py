"""A small version of scripts/verdict_study.py, and the verdict on odd tables."""

import re
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reference import histories

import bayes_review as br
from bayes_review.data.table import Table
from bayes_review.evaluation.trend.experience import Experience
from bayes_review.evaluation.trend.slopes import within_people

STUDY = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "verdict_study.py"))
CASES = Path(__file__).parents[1] / "fixtures" / "cases"
simulate, simulate_log, verdicts = STUDY["simulate"], STUDY["simulate_log"], STUDY["verdicts"]
THREE, SKIPPED = "three good in a row", ("skipped work, one order", "continuous", "marks")
DESIGNS = [("no dates", False), ("staggered, steady pace", False), ("staggered, own pace", True)]
STAGGERED = "staggered, steady pace"


@pytest.mark.parametrize("kind", [kind for kind in STUDY["KINDS"] if kind != "learning"])
def test_people_who_do_not_improve_are_rarely_said_to(kind):
    said = verdicts(simulate(kind, *design, seed) for design in DESIGNS for seed in range(10))
    assert said["improving"] <= 4  # at a true 2.5%, other seeds pass 998 times in 1,000


@pytest.mark.parametrize("design", DESIGNS)
def test_learning_is_found(design):
    assert verdicts(simulate("learning", *design, seed) for seed in range(5))["improving"] >= 4


def test_the_change_is_the_true_one_and_reverses_with_time():
    table = simulate("learning", "no dates", False, seed=0)
    true_curve = 0.15 * (1 - 0.7 * 0.95 ** np.arange(20))
    forwards, backwards = (br.learning_evidence(t, seed=0) for t in (table, table[::-1]))
    assert forwards.change == pytest.approx(19 * np.polyfit(range(20), true_curve, 1)[0], abs=0.02)
    assert (backwards.verdict, backwards.change) == ("declining", pytest.approx(-forwards.change))
    assert str(forwards).startswith("People are improving: over 20 rows")


def test_the_check_within_people_is_least_squares_with_a_column_for_each_effect():
    table = simulate("streaks", "staggered, own pace", False, seed=0).head(600)
    table["item"] = np.random.default_rng(0).permutation(600) % 40
    rows = Experience.of(Table(table), table["score"].to_numpy(), items=True, calendar=True)
    design = np.column_stack(
        [rows.step, np.eye(30)[rows.person], np.eye(41)[rows.item], rows.curves]
    )
    expected = np.linalg.lstsq(design, rows.score)[0][0]
    assert within_people(rows)[0].value == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("log", STUDY["LOGS"], ids=", ".join)
def test_what_shapes_a_log_is_rarely_taken_for_a_change(log):
    said = verdicts(simulate_log(*log, False, seed) for seed in range(8))
    assert said["no evidence"] >= 6


@pytest.mark.parametrize("log", [log for log in STUDY["LOGS"] if log != SKIPPED], ids=", ".join)
def test_learning_is_found_whatever_shapes_the_log(log):
    assert verdicts(simulate_log(*log, True, seed) for seed in range(4))["improving"] >= 3


def test_a_stopping_rule_leaves_no_change_and_is_named():
    found = br.learning_evidence(simulate_log(THREE, "two classes", "answers", False, seed=0))
    assert found.change == pytest.approx(0, abs=0.07)
    assert "if histories ended after good scores" in found.note


@pytest.mark.parametrize("last", [0.0, 1.0])
def test_histories_that_end_at_their_first_right_or_wrong_answer_show_nothing(last):
    lengths = np.random.default_rng(0).geometric(0.6, 2000)
    table = histories(*([1 - last] * (length - 1) + [last] for length in lengths))
    assert br.learning_evidence(table).verdict == "no evidence"


def test_a_decline_is_found_under_a_rule_that_stops_after_low_marks():
    table = simulate_log(THREE, "two classes", "marks", True, seed=0)
    assert br.learning_evidence(table.assign(score=1 - table["score"])).verdict == "declining"


def test_skipped_work_does_not_part_experience_from_the_items():
    found = br.learning_evidence(simulate_log(*SKIPPED, False, seed=0))
    assert (found.verdict, found.inseparable_from) == ("no evidence", ("items",))


@pytest.mark.parametrize("skipped", [0.05, 0.3, 0.6])
@pytest.mark.parametrize("days_apart", [7, 100])
def test_skipped_work_does_not_part_experience_from_the_calendar(skipped, days_apart):
    rng = np.random.default_rng(0)
    person, week = np.indices((2000, 7))
    done = rng.random(week.shape) > skipped
    score = rng.normal(0.7 - 0.08 * np.cumsum(~done, axis=1), 0.1).clip(0, 1)
    time = pd.Timestamp("2024-01-01") + pd.to_timedelta(days_apart * week[done], "D")
    table = pd.DataFrame({"person": person[done], "time": time, "score": score[done]})
    assert br.learning_evidence(table).verdict != "improving"


def test_a_class_with_shared_tests_gets_its_raw_trend_and_an_option_that_works():
    table = br.read_scores(CASES / "class25x6.csv")
    raw, told = br.learning_evidence(table), br.learning_evidence(table, items=False)
    means = table.groupby("item")["score"].mean()
    assert raw.change == pytest.approx(5 * np.polyfit(range(6), means, 1)[0], abs=0.01)
    assert str(raw).startswith("The typical score rises, but experience cannot be told apart")
    assert re.findall(r"--[\w-]+", raw.note) == ["--no-items"]
    assert (raw.verdict, told.verdict, told.change) == ("no evidence", "improving", raw.change)


def test_a_real_course_whose_marks_fall_is_shown_to_fall(real_data):
    marks = pd.read_csv(real_data / "oulad_train.csv.gz")
    for course in ("DDD-2013J", "DDD-2014J"):
        found = br.learning_evidence(marks[marks["person"].str.endswith(course)])
        assert (found.verdict, found.inseparable_from) == ("no evidence", ("items",))
        assert -0.2 < found.low < found.high < -0.05


def test_one_huge_account_neither_makes_a_change_nor_hides_one():
    table = br.read_scores(CASES / "one_long_history.csv")
    found = br.learning_evidence(table)
    assert (found.verdict, found.span) == ("no evidence", 8)
    step, length = (table.groupby("person")["score"].transform(f) for f in ("cumcount", "size"))
    table["score"] = (table["score"] + 0.04 * step * (length == 8)).clip(0, 1)
    assert br.learning_evidence(table).verdict == "improving"


def test_a_huge_account_spread_over_many_skills_does_not_decide():
    rng = np.random.default_rng(0)
    person = np.minimum(np.arange(1000), 40).repeat(8)
    rise = 0.05 * (person == 40) * (np.arange(8000) % 8)
    score = rng.normal(0.4 + rise, 0.1).clip(0, 1)
    table = pd.DataFrame({"person": person, "skill": np.arange(8000) // 8, "score": score})
    assert br.learning_evidence(table).change == pytest.approx(0, abs=0.05)


def test_one_very_long_history_does_not_inflate_the_change():
    rng = np.random.default_rng(0)
    progress = [np.linspace(0, 1, length) for length in [3000, *rng.integers(5, 30, 500)]]
    table = histories(*(0.3 + 0.2 * each + rng.normal(0, 0.05, each.size) for each in progress))
    found = br.learning_evidence(table, seed=0)
    assert (found.verdict, found.change) == ("improving", pytest.approx(0.2, abs=0.05))


@pytest.mark.parametrize("design", DESIGNS)
def test_learning_is_found_in_histories_of_uneven_length(design):
    table = simulate("learning", *design, seed=0)
    table = table[table.groupby("person").cumcount() < 6 + table["person"] % 15]
    assert br.learning_evidence(table, seed=0).verdict == "improving"


def test_better_early_starters_are_not_taken_for_learning():
    table = simulate("unequal", STAGGERED, False, seed=0)
    start = table.groupby("person")["time"].transform("min").dt.year
    table["score"] = (table["score"] - 0.02 * (start - start.mean())).clip(0, 1)
    assert br.learning_evidence(table, seed=0).verdict == "no evidence"


@pytest.mark.parametrize(
    "written", [lambda t: t, lambda t: t.astype(str), lambda t: t.dt.date, lambda t: t.astype(int)]
)
def test_a_drift_of_the_site_is_removed_however_time_is_written(written):
    table = simulate("site drift", STAGGERED, False, seed=0)
    table["time"] = written(table["time"])
    assert br.learning_evidence(table, seed=0, calendar=False).verdict == "improving"
    assert br.learning_evidence(table, seed=0).verdict == "no evidence"


def test_numbered_attempts_are_no_calendar():
    found = br.learning_evidence(br.simulate_scores(100, seed=0), seed=0)
    assert (found.verdict, found.adjusted_for) == ("improving", ())


def test_a_class_that_sits_weekly_quizzes_together_can_be_improving():
    table = br.simulate_scores(40, 12, seed=0)
    table["time"] = pd.Timestamp("2024-09-02") + pd.to_timedelta(7 * table["time"], unit="D")
    found = br.learning_evidence(table, seed=0)
    assert (found.verdict, found.adjusted_for) == ("improving", ())
    assert "same dates" in found.note


def test_learning_on_years_of_shared_dates_cannot_be_told_from_the_calendar():
    table = simulate("learning", "the same dates", False, seed=0)
    assert "calendar=False" in str(br.learning_evidence(table, seed=0))
    assert br.learning_evidence(table, seed=0, calendar=False).verdict == "improving"


def test_the_order_of_rows_plays_no_part():
    table = simulate("streaks", "staggered, own pace", True, seed=0)
    shuffled = table.sample(frac=1, random_state=0)
    assert br.learning_evidence(shuffled, seed=0) == br.learning_evidence(table, seed=0)


@pytest.mark.parametrize(
    "change",
    [
        lambda table: table.head(0),
        lambda table: table.head(60),
        lambda table: table.groupby("person").head(1),
        lambda table: table.assign(score=0.7),
        lambda table: table.assign(score=np.nan),
    ],
)
def test_too_little_to_go_on_is_no_evidence(change):
    table = change(simulate("learning", STAGGERED, True, seed=0))
    assert br.learning_evidence(table, seed=0).verdict == "no evidence"


def dated_log():
    rng = np.random.default_rng(0)
    days = np.tile(7 * np.arange(12), 60)
    marks = 0.5 + days / 500 + rng.normal(0, 0.1, days.size)
    return pd.DataFrame(
        {
            "person": np.arange(60).repeat(12),
            "time": pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"),
            "item": rng.integers(9, size=days.size),
            "score": marks.clip(0, 1),
        }
    )


@pytest.mark.parametrize("unit", ["s", "ms"])
def test_unix_times_give_the_verdict_of_their_dates(unit):
    dated = dated_log()
    unix = dated.assign(time=dated["time"].dt.as_unit(unit).astype("int64"))
    assert br.learning_evidence(unix, seed=1) == br.learning_evidence(dated, seed=1)


@pytest.mark.parametrize("solver", ["nuisance", "mixture", "slopes"])
def test_a_solver_that_does_not_converge_gives_no_verdict(monkeypatch, solver):
    assert br.learning_evidence(dated_log(), seed=1).verdict == "improving"
    monkeypatch.setattr(f"bayes_review.evaluation.trend.{solver}.MOST_STEPS", 1)
    evidence = br.learning_evidence(dated_log(), seed=1)
    assert (evidence.verdict, np.isnan(evidence.change)) == ("no evidence", True)

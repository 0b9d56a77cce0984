import re

import pandas as pd
import pytest

from bayes_review.data.simulate import simulate_reviews
from bayes_review.errors import InputError, TooLittleDataError
from bayes_review.paper import study
from bayes_review.paper.controls import CONTROLS, best_case
from bayes_review.paper.experiment import paper

HOSTILE = "=<b>x</b>"


@pytest.fixture(scope="module")
def reviews():
    table = simulate_reviews(30, seed=1).drop(columns="true_mastery")
    busiest = table[table["votes"] >= 12].groupby("person").size().idxmax()
    return table.replace({"person": {busiest: HOSTILE}})


@pytest.fixture(scope="module")
def result(reviews, tmp_path_factory):
    out = tmp_path_factory.mktemp("paper")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(study, "THRESHOLDS", (0.4, 0.8))
        return out, paper(reviews, out, min_reviews=10, min_votes=(12, 500), folds=2)


def test_the_conclusion_leads_the_terminal_and_the_page(result):
    out, sentences = result
    assert sentences[0].startswith("The paper's conclusion")
    assert sentences[0].replace("'", "&#39;") in (out / "report.html").read_text("utf-8")


def test_a_thin_level_is_explained_and_the_other_runs(result):
    out, sentences = result
    assert re.match(r"Not run at 500 .* removed .* --min-votes \d+ would work", sentences[-1])
    assert sentences[-1] in (out / "report.html").read_text("utf-8")
    assert set(pd.read_csv(out / "knowledge_rmse.csv")["min_votes"]) == {12}


def test_the_tables_count_the_cohort(result, reviews):
    kept = reviews[reviews.groupby("person")["person"].transform("size") >= 10]
    sweep = pd.read_csv(result[0] / "sweep.csv")
    assert list(sweep["reviews"]) == [(kept["votes"] >= level).sum() for level in range(1, 26)]
    assert pd.read_csv(result[0] / "filters.csv")["left"].iloc[-1] == sweep["reviews"][0]
    assert pd.read_csv(result[0] / "reviewers.csv")["reviewers"].sum() == 30


def test_published_values_stand_beside_ours(result):
    table = pd.read_csv(result[0] / "knowledge_rmse.csv", index_col=[1, 2, 3])
    assert table["published_rmse"]["heuristic", "selected", "aggregated"] == 0.062
    assert table[["rmse", "constant", "mismatched", "reversed"]].notna().all(axis=None)


def test_our_figure_is_told_apart_from_the_published_one(result):
    out, sentences = result
    table = pd.read_csv(out / "knowledge_rmse.csv", keep_default_na=False)
    case = best_case(table)
    ours, theirs = sentences[1].split("the paper published")
    assert f"has a knowledge RMSE of {case['rmse']:.3f}" in ours.partition("On these data")[2]
    assert theirs.startswith(f" {float(case['published_rmse']):.3f}")
    won, _, lost = ours.partition("Of the controls")[2].partition("does not beat")
    for name in CONTROLS:
        assert name.replace("_", " ") in (won if name in case["beats"].split() else lost)


def test_the_page_ticks_each_control_that_is_beaten(result):
    beats = [
        pd.read_csv(result[0] / f"{name}.csv")["beats"] for name in ("knowledge_rmse", "thresholds")
    ]
    beaten = pd.concat(beats).dropna().str.split().str.len().sum()
    assert (result[0] / "report.html").read_text("utf-8").count("\N{CHECK MARK}") == beaten > 0


def test_a_feature_has_one_name_on_the_page(result):
    page = (result[0] / "report.html").read_text("utf-8")
    cells = re.findall(r"<t[hd][ >][^<]*", page)
    assert not [cell for cell in cells if re.search(r"(text|summary)_|number of votes", cell)]
    assert any(cell.endswith("text difficulty (FOG)") for cell in cells)


def test_a_higher_threshold_lowers_the_heuristics_mastery(result):
    mastery = pd.read_csv(result[0] / "thresholds.csv").groupby("threshold")["votes_mastery"].mean()
    assert mastery[0.4] > mastery[0.8] + 0.1


def test_a_reviewers_id_stays_text(result):
    page = (result[0] / "report.html").read_text("utf-8")
    assert "=&lt;b&gt;x&lt;/b&gt;" in page
    assert HOSTILE not in page
    assert set(pd.read_csv(result[0] / "four_curves.csv")["person"]) == {f"'{HOSTILE}"}


@pytest.mark.parametrize("fewest", [30, 45])
def test_too_little_names_each_filter_and_values_that_work(reviews, tmp_path, fewest):
    with pytest.raises(TooLittleDataError) as error:
        paper(reviews, tmp_path / "out", min_reviews=fewest)
    written, message = reviews.groupby("person")["person"].transform("size"), str(error.value)
    assert f"--min-reviews {fewest} removed {(written < fewest).sum()}," in message
    offers = re.findall(r"--min-reviews (\d+) --max-reviews (\d+) --min-votes (\d+)", message)
    assert offers
    for low, high, votes in offers:
        left = reviews[written.between(int(low), int(high)) & (reviews["votes"] >= int(votes))]
        assert len(left) >= 100
        assert left["person"].nunique() >= 20
    assert not (tmp_path / "out").exists()


def test_reviews_without_totals_are_sent_to_run(reviews, tmp_path):
    with pytest.raises(TooLittleDataError, match="no totals"):
        paper(reviews.drop(columns=["votes", "score"]), tmp_path, min_reviews=1)


@pytest.mark.parametrize(
    ("setting", "named"),
    [
        ({"folds": 1}, "--folds"),
        ({"folds": 40, "min_reviews": 1}, "lower --folds"),
        ({"threshold": 2}, "threshold"),
        ({"min_votes": (0, 5)}, "--min-votes"),
        ({"min_reviews": 60}, "--max-reviews"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_settings_are_named(reviews, tmp_path, setting, named):
    with pytest.raises(InputError, match=named):
        paper(reviews, tmp_path, **setting)

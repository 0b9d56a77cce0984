"""Tables on which a model could see an answer early, or give someone else the credit."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import bayes_review as br

CASES = Path(__file__).parents[1] / "fixtures/cases"
pytestmark = pytest.mark.filterwarnings("ignore::bayes_review.errors.FitWarning")


def test_an_answer_filed_under_two_skills_does_not_forecast_itself():
    flips = br.read_scores(CASES / "twin_rows.csv.gz")
    fit = br.Tracer("binary", covariates=br.HISTORY, groups=False).fit(flips, "laplace", seed=1)
    assert roc_auc_score(flips["score"], fit.predict(flips)["predicted"]) < 0.55


@pytest.mark.parametrize("dated", [False, True], ids=["attempt numbers", "shared dates"])
def test_adjusting_leaves_a_rise_in_the_person(dated):
    rng = np.random.default_rng(0)
    step, item = np.tile(np.arange(20), 150), rng.integers(30, size=3000)
    score = 0.4 + 0.35 * step / 19 + rng.normal(0, 0.05, 30)[item] + rng.normal(0, 0.1, 3000)
    time = pd.Timestamp("2024-01-01") + pd.to_timedelta(7 * step, "D") if dated else step
    marks = pd.DataFrame(
        {"person": np.arange(150).repeat(20), "time": time, "item": item, "score": score.clip(0, 1)}
    )
    fit = br.Tracer(dynamics="graded", adjust=True).fit(marks, "laplace", seed=1)
    assert fit.people(marks)["ability"].mean() == pytest.approx(0.74, abs=0.03)


@pytest.mark.parametrize(
    ("name", "weight"),
    [("pretest_raw", "weight_pretest_raw"), ("hints/min", "weight_hints_per_min")],
)
def test_a_covariate_may_have_any_name(name, weight, tmp_path):
    table = br.simulate_scores(60, seed=0)
    table[name] = table["score"] + np.random.default_rng(0).normal(size=len(table))
    fit = br.Tracer(covariates=[name]).fit(table, "laplace", seed=1)
    fit.save(tmp_path / "fit.nc")
    assert fit.summary().loc[weight, "mean"] > 0.02
    assert br.load(tmp_path / "fit.nc").predict(table).equals(fit.predict(table))

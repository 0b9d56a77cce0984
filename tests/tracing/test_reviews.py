"""The fullest model, votes + graded + adjust, on simulated reviews."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayes_review as br
from bayes_review.evaluation.checks import predictive_checks


@pytest.fixture(scope="module")
def split():
    return br.split_people(br.simulate_reviews(260, seed=0), (0.6, 0.4), seed=0)


@pytest.fixture(scope="module")
def fit(split):
    return br.Tracer("votes", "graded", adjust=True).fit(split[0], seed=1, draws=400)


def test_it_finds_who_is_skilled_among_new_people(fit, split):
    assert fit.predict(split[1])["mastery_after"].corr(split[1]["true_mastery"]) > 0.6


def test_its_intervals_cover_new_peoples_votes(fit, split):
    pit = fit.score(split[1])["pit"].dropna()
    assert pit.between(0.05, 0.95).mean() == pytest.approx(0.9, abs=0.025)


def test_a_forecast_never_sees_its_own_votes_or_later_ones(fit, split):
    for table in split:
        late = table.groupby("person").cumcount() >= 5
        changed = table.assign(helpful=table["helpful"].mask(late, 0)).drop(columns="score")
        kept = table.groupby("person").cumcount() <= 5
        assert_allclose(
            fit.predict(changed)["predicted"][kept], fit.predict(table)["predicted"][kept]
        )


def test_it_predicts_the_same_after_saving_and_one_row_at_a_time(fit, split, tmp_path):
    fit.save(tmp_path / "fit.nc")
    state, table = br.load(tmp_path / "fit.nc").live(), split[1]
    rows = table.head(12).drop(columns=["score", "true_mastery"]).to_dict("records")
    live = pd.DataFrame([state.update(**row) for row in rows])
    names = ["mastery_next", "predicted", "log_score"]
    assert_allclose(live[names], fit.predict(table).head(12)[names], rtol=1e-9)
    assert np.isfinite(state.forecast(rows[0]["person"])).all(axis=None)


def test_its_replicates_resemble_the_data(fit, split):
    checks = predictive_checks(fit, split[0])
    assert checks["check"].nunique() == 3
    assert (checks["observed"] - checks["mean"]).abs().mean() < 0.03

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bayes_review.paper.protocol import Protocol
from bayes_review.paper.regressions import (
    PYMC,
    accuracy,
    compare_regressions,
    sweep,
    weights,
)
from bayes_review.paper.rivals import BASELINES, predict_baseline

SCRIPTS = Path(__file__).parents[2] / "scripts"


@pytest.mark.parametrize("name", BASELINES)
def test_baselines_find_a_line_through_a_squeezed_feature(name):
    rng = np.random.default_rng(0)
    features = rng.random((1000, 2)) * [1, 0.01]
    line = 0.3 + features @ [0.4, -20]
    predicted = predict_baseline(name, features, line + rng.normal(0, 0.05, 1000), features, seed=0)
    np.testing.assert_allclose(predicted, line, atol=0.02)


def test_accuracy_by_hand():
    found = accuracy(pd.Series([0.0, 0.5, 1.0]), pd.Series([0.25, 0.5, 0.75]))
    assert found == pytest.approx({"r": 1, "r2": 0.75, "mae": 1 / 6, "rmse": 24**-0.5})


def test_the_sweep_counts_every_level_and_fits_those_with_enough(learners):
    protocol = Protocol(folds=2, features=("care", "noise"))
    reviews = protocol.arrange(learners.assign(votes=np.where(learners.index < 30, 9, 1)))
    full, thin, empty = sweep(reviews, protocol, [1, 9, 10]).itertuples()
    assert (full.reviews, thin.reviews, empty.reviews) == (len(reviews), 30, 0)
    assert full.r > 0.7
    assert "care" not in full.covering_zero
    assert np.isnan([thin.r, empty.r]).all()


def test_the_papers_books_table(real_data):
    read_books = runpy.run_path(SCRIPTS / "paper_books.py")["read_books"]
    reviews, protocol = read_books(real_data / "paper_books_features.csv")
    assert reviews["person"].nunique() == 1667
    table = compare_regressions(reviews, protocol).set_index(["features", "share", "model"])
    assert table["r"]["all", 1.0, PYMC] == pytest.approx(0.60, abs=0.01)
    assert table["rmse"]["all", 1.0, PYMC] == pytest.approx(0.222, abs=0.003)
    found = weights(reviews, protocol, "all")
    assert ((found["weight"] - found["least_squares"]).abs() < found["sd"] / 2).all()


def test_the_simulation_study_measures_errors_against_the_truth():
    script = runpy.run_path(SCRIPTS / "simulation_study.py")
    trial = script["run_trial"](script["Trial"](learn=0.1, length=15, people=300, seed=0))
    errors = trial.pivot(index="parameter", columns="fitter", values="error")
    assert errors["posterior"].abs().max() < 0.08
    assert errors.loc["learn", "person"] > 0.15

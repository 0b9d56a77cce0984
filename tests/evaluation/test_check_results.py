import numpy as np
import pandas as pd
import pytest

from bayes_review.evaluation import check_results
from bayes_review.evaluation.checks import BY_POSITION, calibration, reliability


def intervals(pit):
    return check_results.judge_intervals(calibration({"a": pd.DataFrame({"pit": pit})}), len(pit))


def forecasts(rows, bias, rng):
    predicted = rng.uniform(0.3, 0.8, rows)
    observed = 1.0 * (rng.random(rows) < predicted + bias)
    table = reliability(pd.DataFrame({"predicted": predicted, "observed": observed}))
    return check_results.judge_forecasts(table, bounded=True)


@pytest.mark.parametrize("rows", [30, 100, 1000])
def test_a_true_model_seldom_fails(rows):
    rng = np.random.default_rng(rows)
    results = [(intervals(rng.random(rows)), forecasts(rows, 0, rng)) for _ in range(100)]
    assert sum(result.outcome == "failed" for pair in results for result in pair) <= 4


@pytest.mark.parametrize(
    ("shape", "outcome", "words"),
    [
        (0.6, "failed", "too narrow"),
        (1.6, "failed", "too wide"),
        (1.1, "close", "slightly too wide"),
    ],
)
def test_intervals_of_the_wrong_size(shape, outcome, words):
    result = intervals(np.random.default_rng(0).beta(shape, shape, 50_000))
    assert result.outcome == outcome
    assert words in result.words


@pytest.mark.parametrize(
    ("bias", "outcome", "words"),
    [
        (0.08, "failed", "are too low"),
        (-0.08, "failed", "are too high"),
        (0.02, "close", "slightly"),
    ],
)
def test_biased_forecasts(bias, outcome, words):
    result = forecasts(100_000, bias, np.random.default_rng(0))
    assert result.outcome == outcome
    assert words in result.words


@pytest.mark.parametrize(
    ("observed", "reach", "bounded", "outcome"),
    [
        (0.6, 0.01, True, "failed"),
        (0.6, 0.1, True, "passed"),
        (0.53, 0.01, True, "close"),
        (0.6, 0.01, False, "close"),
    ],
)
def test_a_miss_must_be_both_clear_and_large(observed, reach, bounded, outcome):
    table = pd.DataFrame({"check": BY_POSITION, "x": [1, 9], "observed": [0.5, observed]})
    table = table.assign(mean=0.5, low=0.5 - reach, high=0.5 + reach, out_of=1000)
    (result,) = check_results.judge_replicates(table, bounded)
    assert result.outcome == outcome
    assert (f"near step 9 they average {observed:.2f}" in result.words) == (outcome != "passed")


@pytest.mark.parametrize(("people", "outcome"), [(10, "passed"), (1000, "failed")])
def test_one_stray_person_fails_no_model(people, outcome):
    table = pd.DataFrame({"check": "share of people by mean score", "x": [1.0], "observed": 0.1})
    table = table.assign(mean=0.002, low=0, high=0, out_of=people)
    assert check_results.judge_replicates(table, True)[0].outcome == outcome


def test_the_prior_that_matters_most_is_named():
    diagnoses = ["\N{CHECK MARK}", "potential prior-data conflict"]
    table = pd.DataFrame({"prior": [0.01, 0.2], "diagnosis": diagnoses}, ["guess", "learn"])
    assert "1 of the 2 parameters, and learn the most" in check_results.judge_priors(table).words
    assert check_results.judge_priors(table[:1]).outcome == "passed"

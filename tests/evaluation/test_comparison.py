import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reference import Model, awkward_table, by_recursion
from scipy import stats
from tracing.support import fit_for

import bayes_review as br
from bayes_review.evaluation.checks import calibration, reliability

TRUTH, STATIC = Model(), Model(dynamics="static")


@pytest.fixture(scope="module")
def split():
    return br.split_people(br.simulate_scores(800, (2, 20), seed=0, **TRUTH.p), (1, 1), seed=0)


@pytest.fixture(scope="module")
def table(split):
    heuristic = br.Tracer().fit(split[0], "heuristic", seed=0, threshold=0.55)
    fits = {"static": fit_for(STATIC), "heuristic": heuristic, "truth": fit_for(TRUTH)}
    return br.compare(fits, split[1])


def test_the_true_model_wins_and_covers(table):
    assert table.index[0] == "truth"
    assert table["log_score"].is_monotonic_decreasing
    assert list(table["rank"]) == [1, 2, 3, 4, 5]
    assert table.loc["truth", "coverage"] == pytest.approx(0.9, abs=0.015)


def test_scores_and_standard_errors_match_a_bootstrap_over_people(table, split):
    held_out = split[1]
    truth, static = (model.trace(held_out, by_recursion) for model in (TRUTH, STATIC))
    terms = {
        "behind": static["log_score"] - truth["log_score"],
        "truth": (truth["predicted"] - held_out["score"]) ** 2,
        "static": (static["predicted"] - held_out["score"]) ** 2,
        "rows": 1,
    }
    totals = pd.DataFrame(terms).groupby(held_out["person"]).sum().to_numpy()

    def differences(people):
        behind, truth, static, rows = people.sum(axis=0)
        return behind / rows, np.sqrt(static / rows) - np.sqrt(truth / rows)

    resamples = np.random.default_rng(0).choice(totals, (2000, len(totals)))
    errors = np.std([differences(people) for people in resamples], axis=0)
    row = table.loc["static"]
    assert list(row[["log_score_diff", "rmse_diff"]]) == pytest.approx(differences(totals))
    assert_allclose(list(row[["log_score_diff_se", "rmse_diff_se"]]), errors, rtol=0.1)


def test_baselines_know_only_training_and_earlier_scores(table, split):
    mean, score = split[0]["score"].mean(), split[1]["score"]
    running = score.groupby(split[1]["person"]).transform(lambda s: s.expanding().mean().shift())
    expected = [np.sqrt(((score - guess) ** 2).mean()) for guess in (mean, running.fillna(mean))]
    assert_allclose(table.loc[["training mean", "running mean"], "rmse"], expected)


def test_log_scores_of_different_emissions_are_not_ranked_together():
    from sklearn.metrics import roc_auc_score

    answers = br.simulate_scores(200, binary=True, seed=0)
    fits = {"gaussian": fit_for(Model()), "binary": fit_for(Model("binary"))}
    table = br.compare(fits, answers)
    assert list(table["rank"]) == [1, 1]
    assert list(table["log_score_diff"]) == [0, 0]
    assert table["rmse"].is_monotonic_increasing
    expected = roc_auc_score(answers["score"], fits["binary"].predict(answers)["predicted"])
    assert table.loc["binary", "auc"] == pytest.approx(expected)


def test_emissions_meet_on_the_same_rows():
    reviews = awkward_table("votes").assign(censored=False)
    table = br.compare({e: fit_for(Model(e)) for e in ("counts", "votes", "gaussian")}, reviews)
    voted, well_voted = (reviews["votes"] > 0).sum(), (reviews["votes"] >= 5).sum()
    assert table.loc["votes", ["rows", "rmse_rows"]].tolist() == [voted, well_voted]
    assert table.loc["gaussian", ["rows", "rmse_rows"]].tolist() == [well_voted, well_voted]
    assert (table.index[-1], table.loc["counts", "rmse_rows"]) == ("counts", len(reviews))


@pytest.mark.parametrize("emission", ["gaussian", "binary", "votes", "counts"])
def test_pit_is_uniform_on_the_models_own_data(emission):
    fit, table = fit_for(Model(emission)), awkward_table(emission, 1500)
    drawn = fit.replicate(table, draws=1)[0]
    outcome = {"votes": "helpful", "counts": "helpful"}.get(emission, "score")
    table[outcome] = (drawn * table.get("votes", 1)).round(9)
    if emission == "counts":
        table["censored"] = drawn == 0  # the table censors, so its replicates hide each 1
    score = fit.score(table)
    assert stats.kstest(score["pit"].dropna(), "uniform").pvalue > 0.001
    curve = calibration({"model": score})
    assert_allclose(curve["covered"], curve["nominal"], atol=0.03)


def test_reliability_of_the_true_model(split):
    bins = reliability(fit_for(TRUTH).score(split[1]))
    assert ((bins["observed"] - bins["predicted"]).abs() < 4 * bins["se"]).all()
    assert bins["rows"].sum() == len(split[1])


def test_no_scored_row_is_refused(split):
    with pytest.raises(br.InputError, match="No held-out row"):
        br.compare({"truth": fit_for(TRUTH)}, split[1].assign(score=np.nan))


def test_a_split_keeps_people_whole_whatever_the_order_of_rows(split):
    parts = br.split_people(split[0], (0.5, 0.3, 0.2), seed=1)
    assert [part["person"].nunique() for part in parts] == [200, 120, 80]
    assert sum(map(len, parts)) == len(split[0])
    shuffled = br.split_people(split[0].sample(frac=1, random_state=0), (0.5, 0.3, 0.2), seed=1)
    assert all(a.sort_index().equals(b) for a, b in zip(shuffled, parts, strict=True))

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reference import histories

import bayes_review as br
from bayes_review.tracing.heuristic.knowledge import SAMPLES, Estimates, knowledge, update

SCORES = [
    [0.2, 0.4, 0.9, 0.8, 0.7],
    [0.1, 0.6, 0.3, 0.9, 0.9],
    [0.9, 0.8, 0.2, 0.7, 0.6],
    [0.1, 0.2, 0.6, 0.1, 0.3],
]
BOUNDS = np.arange(0, 21, 5)
SIX_DECIMALS, NINE_DECIMALS = 5e-7, 1e-9


@pytest.fixture(scope="module")
def log():
    return br.simulate_scores(150, seed=1)


@pytest.fixture(scope="module")
def fit(log):
    return br.Tracer().fit(log, "heuristic", seed=1)


def test_worked_knowledge_sequences():
    expected = [[0, 0, 1, 1, 1], [0, 0.5, 0.5, 1, 1], [1] * 5, [0] * 5]
    assert_allclose(knowledge(np.ravel(SCORES) >= 0.5, BOUNDS), np.ravel(expected))


def test_knowledge_equals_trying_every_switch_point():
    rng = np.random.default_rng(0)
    people = [rng.random(length) < 0.5 for length in rng.integers(1, 12, 200)]
    expected = []
    for correct in people:
        candidates = np.arange(len(correct)) >= np.arange(len(correct) + 1)[:, None]
        agreement = (candidates == correct).sum(axis=1)
        expected += list(candidates[agreement == agreement.max()].mean(axis=0))
    bounds = np.cumsum([0, *map(len, people)])
    assert_allclose(knowledge(np.concatenate(people), bounds), expected)


def test_worked_updates():
    expected = [
        [0.255146755, 0.340521547, 0.671743189, 0.786137472, 0.779088850],
        [0.200454733, 0.397203519, 0.349849958, 0.678932458, 0.851788467],
        [0.637990905, 0.771873267, 0.482912350, 0.637130897, 0.644125231],
        [0.200454733, 0.217299791, 0.412002525, 0.233560684, 0.279255989],
    ]
    noise = np.random.default_rng(0).normal(size=(3, 3, SAMPLES))
    values = Estimates(0.3, 0.1, 0.2, 0.0, 0.1, 0.0)
    trace = update(np.ravel(SCORES), BOUNDS, np.zeros(4, int), noise, values)
    assert_allclose(trace[:, 4], np.ravel(expected), rtol=0, atol=NINE_DECIMALS)


def test_the_update_carries_the_mean_and_spread_of_its_draws():
    noise = np.random.default_rng(0).normal(size=(5, 3, SAMPLES))
    values = Estimates(0.3, 0.1, 0.3, 0.05, 0.2, 0.04)
    trace = update(np.array(SCORES[0]), BOUNDS[:2], np.zeros(1, int), noise, values)
    mean, sd = 0.3, 0.0
    for y, normals, row in zip(SCORES[0], noise, trace, strict=True):
        known, guess, slip = ([mean, 0.3, 0.2] + [sd, 0.05, 0.04] * normals.T).clip(0, 1).T
        right = known * (1 - slip) + (1 - known) * guess
        after = y * known * (1 - slip) / right + (1 - y) * known * slip / (1 - right)
        following = after + (1 - after) * 0.1
        mean, sd = following.mean(), following.std()
        assert_allclose(row[4:], [mean, sd], rtol=1e-9)


@pytest.mark.parametrize(
    ("averaging", "expected"),
    [
        ("pooled", [0.25, 0.28125, 0.272222, 0.175770, 0.286364, 0.218040]),
        ("person", [0.25, 0.454545, 0.150000, 0.108012, 0.122222, 0.087489]),
    ],
)
def test_worked_estimates(averaging, expected):
    fit = br.Tracer().fit(histories(*SCORES), "heuristic", threshold=0.5, averaging=averaging)
    found = [fit.parameters[name] for name in Estimates._fields]
    assert_allclose(found, expected, atol=SIX_DECIMALS)


@pytest.mark.parametrize("averaging", ["pooled", "person"])
@pytest.mark.parametrize("emission", ["gaussian", "binary"])
def test_what_nobody_shows_is_not_estimable(emission, averaging, tmp_path):
    with pytest.warns(br.FitWarning, match="not estimable: learn, guess"):
        fit = br.Tracer(emission).fit(histories(*[[1, 1, 1]] * 3), "heuristic", averaging=averaging)
    fit.save(tmp_path / "fit.nc")
    loaded = br.load(tmp_path / "fit.nc")
    assert np.isnan(loaded.parameters["learn"])
    assert np.isnan(loaded.summary().loc["learn", "mean"])
    trace = loaded.predict(histories([1, 1, 0, 1]))
    assert np.isfinite(trace[["mastery_next", "predicted", "log_score"]]).all(axis=None)


def test_the_default_threshold_forecasts_best(fit, log):
    def error(fit):
        return ((fit.predict(log)["predicted"] - log["score"]) ** 2).mean()

    others = [br.Tracer().fit(log, "heuristic", seed=1, threshold=t) for t in (0.2, 0.5, 0.9)]
    assert error(fit) <= min(map(error, others))


def test_bootstrap_draws_are_labelled_and_have_no_chain_diagnostics(fit):
    summary = fit.summary()
    assert "bootstrap" in fit.tree["posterior"].attrs["draws"]
    assert summary[["r_hat", "ess_bulk"]].isna().all(axis=None)
    assert ((summary["mean"] - pd.Series(fit.parameters)).abs() < summary["sd"] / 2).all()


def test_the_bootstrap_draws_whole_people_with_all_their_skills(log):
    copied = pd.concat([log.assign(skill=skill) for skill in "abcd"])
    once, repeated = (br.Tracer().fit(t, "heuristic", 1, threshold=0.6) for t in (log, copied))
    assert_allclose(repeated.summary()["sd"], once.summary()["sd"])


def test_a_trace_depends_on_nobody_elses_rows_and_no_later_ones(fit, log):
    early = log[(log["person"] == log["person"].iloc[-1]) & (log["time"] < 4)]
    assert fit.predict(early).equals(fit.predict(log).loc[early.index])


@pytest.mark.parametrize(
    ("tracer", "options", "message"),
    [
        (br.Tracer(dynamics="forgetting"), {}, "paper's model alone"),
        (br.Tracer(fixed={"learn": 0.1}), {}, "paper's model alone"),
        (br.Tracer(), {"averaging": "mean"}, "Unknown averaging"),
        (br.Tracer(), {"threshold": 50}, "from 0 to 1"),
    ],
)
def test_what_the_heuristic_cannot_do_is_refused(tracer, options, message):
    with pytest.raises(br.InputError, match=message):
        tracer.fit(histories(*SCORES), "heuristic", **options)

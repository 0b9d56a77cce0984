"""Both kernels against answers that share no code with them."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import COLUMNS, Model, awkward_table, by_enumeration, by_recursion, histories
from tracing.support import fit_for, kernel_likelihood, kernel_parameters

from bayes_review.tracing.graph.layout import Layout

EXACT = {"rtol": 1e-9, "atol": 1e-9}
FINITE_DIFFERENCE = {"rtol": 1e-5, "atol": 1e-8}

BOTH = {"weight_x": 0.15, "learn_weight_z": -0.8}
TWO_STATES = ("static", "learning", "forgetting")
# Each emission, number of levels and count of covariates compiles its own pair of kernels.
MODELS = [
    *(Model(e, d) for e in ("gaussian", "binary", "votes", "counts") for d in TWO_STATES),
    Model("gaussian", "graded", 3, BOTH),
    Model("binary", "graded", 4),
    Model("votes", "graded", 7, {"weight_x": 0.4}),
    Model("counts", "graded", 3),
    Model("binary", "learning", p=BOTH),
    Model("binary", "forgetting", p=BOTH),
]
every_model = pytest.mark.parametrize(
    "model", MODELS, ids=lambda m: "-".join([m.emission, m.dynamics, *m.covariates("weight_")])
)


def assert_exact(model, table, method=by_enumeration):
    fit, expected = fit_for(model), model.trace(table, method)
    trace = fit.predict(table)
    for name in COLUMNS:
        assert_allclose(trace[name], expected[name], **EXACT, err_msg=name)
    for slopes in (True, False):
        found = kernel_likelihood(fit, table, slopes=slopes)[0]
        assert_allclose(found, expected["log_score"].sum(), **EXACT)


def assert_gradient(model, table, names=None):
    fit = fit_for(model)
    gradient = kernel_likelihood(fit, table)[1]
    for name in names or model.p:
        step = 2e-5 * abs(model.p[name])
        up, down = (
            kernel_parameters(
                fit_for(replace(model, p={**model.p, name: model.p[name] + change})), table
            )
            for change in (step, -step)
        )
        rise = np.subtract(*(kernel_likelihood(fit, table, v)[0] for v in (up, down)))
        slope = sum((g * (u - d)).sum() for g, u, d in zip(gradient, up, down, strict=True))
        assert_allclose(slope, rise, **FINITE_DIFFERENCE, err_msg=name)


@every_model
def test_likelihood_and_trace_equal_enumeration(model):
    assert_exact(model, awkward_table(model.emission, longest=4 if model.levels > 4 else 5))


@every_model
def test_gradient_equals_finite_differences(model):
    assert_gradient(model, awkward_table(model.emission, people=70, longest=30))


@every_model
def test_long_histories_equal_a_recursion_in_logarithms(model):
    table = awkward_table(model.emission, people=3, longest=1500, seed=2)
    assert_exact(model, table, by_recursion)


def test_the_two_references_agree():
    model, table = Model("gaussian", "graded", 3, BOTH), awkward_table("gaussian", people=5)
    assert_allclose(model.trace(table), model.trace(table, by_recursion), atol=1e-12)


@pytest.mark.parametrize("dynamics", TWO_STATES)
def test_likelihood_equals_hmmlearns(dynamics):
    from hmmlearn.hmm import GaussianHMM

    model, table = Model("gaussian", dynamics), awkward_table("gaussian", 50, 60)
    table = table[table["score"].between(0, 1, "neither")]
    peer = GaussianHMM(2, "spherical")
    peer.startprob_, peer.transmat_ = model.chain()
    peer.means_, peer.covars_ = np.array([[0.3], [0.8]]), np.array([0.2, 0.15]) ** 2
    expected = peer.score(table[["score"]].to_numpy(), table.groupby("person").size().to_numpy())
    assert_allclose(kernel_likelihood(fit_for(model), table)[0], expected, **EXACT)


NARROW = {"guess_sd": 0.005, "slip_sd": 0.004}
HARD = {
    "thousands of steps": ({}, [np.random.default_rng(0).normal(0.6, 0.3, 6000).clip(0, 1)]),
    "far from both means": (NARROW, [[0.0, 0.55, 1.0, 0.01, 0.99], [0.3, 0.8], [1.0, 0.0]]),
    "underflows and is revived": ({}, [[0.85] * 400 + [0.2] * 900, [0.2] * 200 + [0.85] * 700]),
    "revived in one step": (NARROW, [[0.8, 0.3, 0.3], [0.3, 0.8, 0.8, 0.3]]),
    "one hard lane among easy ones": ({}, [[0.3, 0.8]] * 40 + [[0.85] * 200 + [0.2] * 500]),
}


@pytest.mark.parametrize("dynamics", TWO_STATES)
@pytest.mark.parametrize("case", HARD)
def test_hard_histories_stay_exact(case, dynamics):
    values, scores = HARD[case]
    model, table = Model("gaussian", dynamics, p=values), histories(*scores)
    assert_exact(model, table, by_recursion)
    assert_gradient(model, table)


@pytest.mark.parametrize("longest", [100, 3000, 100_000])
def test_a_long_history_among_short_ones_adds_little_padding(longest):
    table = histories(np.full(longest, 0.5), *np.full((3200, 10), 0.5))
    layout = Layout.of(fit_for(Model()).encoding.sequences(table), states=2)
    assert np.array_equal(np.sort(layout.slots[layout.slots >= 0]), np.arange(len(table)))
    assert layout.slots.size < 1.1 * len(table)


def test_covariates_keep_their_gradient_when_a_state_underflows():
    table = histories([1] * 400 + [0] * 900, [0, 1, 1])
    table[["x", "z"]] = np.random.default_rng(0).normal(size=(len(table), 2))
    model = Model("binary", p=BOTH)
    assert_exact(model, table, by_recursion)
    assert_gradient(model, table)


@pytest.mark.parametrize("values", [{"initial": 0}, {"initial": 1}, {"learn": 0}, {"learn": 1}])
def test_certain_parameters(values):
    model, table = Model(p=values), awkward_table("gaussian")
    assert_exact(model, table)
    assert_gradient(model, table, [name for name in model.p if name not in values])


def test_a_trace_averages_over_draws():
    rng, table = np.random.default_rng(0), awkward_table("gaussian", people=3)
    models = [
        Model(p={"learn": rng.random(), "guess_sd": rng.uniform(0.1, 0.4)}) for _ in range(41)
    ]
    traces = np.array([model.trace(table)[COLUMNS] for model in models])
    trace = fit_for(*models).predict(table)
    for name, draws in zip(COLUMNS[:-1], traces.T, strict=False):
        assert_allclose(trace[name], draws.mean(axis=1), **EXACT)
        bands = trace[[f"{name}_low", f"{name}_high"]].T
        assert_allclose(bands, np.quantile(draws, [0.05, 0.95], axis=1), **EXACT)
    assert_allclose(trace["log_score"], np.log(np.exp(traces[..., -1]).mean(axis=0)), **EXACT)

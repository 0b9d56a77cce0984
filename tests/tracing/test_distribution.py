"""`HiddenMastery` in a user's own model."""

import itertools

import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from numpy.testing import assert_allclose
from reference import Model, awkward_table, by_enumeration, histories
from scipy import stats
from scipy.special import expit

import bayes_review as br
from bayes_review.inference.compiler import INTERPRETED

VARIED = [
    Model("gaussian", "forgetting"),
    Model("binary"),
    Model("votes", "graded", 3),
    Model("counts", "static"),
]


def varied(model, rows):
    """A value of each parameter for each row, and an offset."""
    rng = np.random.default_rng(0)
    values = {n: v * rng.uniform(0.7, 1.2, rows) for n, v in model.p.items() if n != "age_power"}
    return values | {"offset": rng.normal(0, 0.2, rows)}


def enumerated(model, table, values):
    """Each person's log likelihood, from the reference model of each row alone."""
    by_row = []
    for row in range(len(table)):
        p = {name: each[row] for name, each in values.items()} | {"weight_o": 1, "age_power": 0}
        own = Model(model.emission, model.dynamics, model.levels, p)
        by_row.append(
            (*own.chain(), own.emissions(table[row : row + 1].assign(o=p["offset"]))[0][0])
        )
    initial, moves, densities = map(np.array, zip(*by_row, strict=True))
    return [
        by_enumeration(initial[rows[0]], moves[rows], np.nan_to_num(densities[rows]))[-1].sum()
        for rows in table.groupby("person").indices.values()
        if not np.isnan(densities[rows]).all()
    ]


def log_likelihood(model, table, **parameters):
    levels = model.levels if model.dynamics == "graded" else None
    with pm.Model() as graph:
        br.HiddenMastery(
            "scores",
            table,
            emission=model.emission,
            dynamics=model.dynamics,
            levels=levels,
            **parameters,
        )
    return graph.logp(sum=False)[0]


@pytest.mark.parametrize("model", VARIED, ids=lambda model: model.emission)
def test_parameters_by_row_equal_enumeration_and_finite_differences(model):
    table = awkward_table(model.emission, people=35, longest=4)
    values, shuffle = varied(model, len(table)), np.random.default_rng(1).permutation(len(table))
    tensors = {name: pt.dvector(name) for name in values}
    logp = log_likelihood(model, table.iloc[shuffle], **{n: t[shuffle] for n, t in tensors.items()})
    expected = enumerated(model, table, values)
    weights = np.random.default_rng(2).normal(size=len(expected))
    slopes = [pt.grad(total, list(tensors.values())) for total in (logp.sum(), logp @ weights)]
    function = pytensor.function(
        list(tensors.values()), [logp, *slopes[0], *slopes[1]], INTERPRETED
    )

    found, *gradients = function(**values)
    assert_allclose(found, expected, rtol=1e-9, atol=1e-9)
    for place, name in enumerate(values):
        step = 1e-6 * np.random.default_rng(place).normal(size=len(table))
        up, down = (function(**values | {name: values[name] + each})[0] for each in (step, -step))
        found = [2 * gradients[at] @ step for at in (place, place + len(values))]
        assert_allclose(
            found, [(up - down).sum(), (up - down) @ weights], rtol=1e-5, atol=1e-9, err_msg=name
        )


def test_a_spread_offset_multiplies_the_concentration():
    model, table = Model("votes"), awkward_table("votes", people=9)
    log = np.random.default_rng(0).normal(size=len(table))
    values = {name: np.full(len(table), value) for name, value in model.p.items()}
    values |= {"concentration": values["concentration"] * np.exp(log), "offset": log}
    found = log_likelihood(model, table, **model.p, offset=log, spread_offset=log)
    assert_allclose(found.eval(mode=INTERPRETED), enumerated(model, table, values), rtol=1e-9)


def test_draws_follow_the_density():
    model, people = Model("binary"), 4000
    values, patterns = varied(model, 3), list(itertools.product([0, 1], repeat=3))

    def repeated(times):
        return {name: np.tile(each, times) for name, each in values.items()}

    chances = np.exp(
        log_likelihood(model, histories(*patterns), **repeated(8)).eval(mode=INTERPRETED)
    )
    design = pd.DataFrame({"person": np.arange(people).repeat(3), "score": np.nan})
    drawn = pm.draw(
        br.HiddenMastery.dist(design, emission="binary", **repeated(people)), 3, random_seed=1
    )
    counts = np.bincount((drawn.reshape(-1, 3) @ [4, 2, 1]).astype(int))
    assert not np.array_equal(drawn[0], drawn[1])
    assert stats.chisquare(counts, chances * counts.sum()).pvalue > 1e-3


def test_impossible_parameters_have_no_probability():
    with pm.Model() as model:
        br.HiddenMastery(
            "scores",
            histories([0, 1]),
            emission="binary",
            **Model("binary").p | {"learn": pm.Normal("x")},
        )
    assert model.compile_logp(mode="FAST_COMPILE")({"x": 1.5}) == -np.inf


@pytest.mark.parametrize(
    ("change", "message"),
    [({"lern": 0.1}, "Unknown parameter 'lern'"), ({"learn": [0.1] * 3}, "one for each row")],
)
def test_bad_parameters_are_named(change, message):
    with pytest.raises(br.InputError, match=message):
        br.HiddenMastery.dist(histories([0.2, 0.8]), **Model().p | change)


def test_swapped_data_never_reach_the_kernel_unchecked():
    from bayes_review.tracing.graph.level_fitting import Compiled

    table = br.simulate_scores(40, seed=0)
    compiled = Compiled(*br.Tracer()._encode(table))
    layout, point = compiled.layout, compiled.program.start
    swaps = [(name, compiled.program.data[name][:5]) for name in ("cells", "slots")]
    swaps += [("unit_constants", []), ("blocks", layout.blocks[:, :-1])]
    swaps += [("blocks", layout.blocks + shift) for shift in (10**6, -(10**6))]
    for name, swapped in swaps:
        with pytest.raises((ValueError, IndexError)):
            compiled.program.with_data({name: swapped})(point)


def test_a_rate_for_each_tutor_and_an_effect_for_each_item_are_recovered():
    from bayes_review.inference.fitters.choice import Sampling, sample_posterior
    from bayes_review.inference.program import Program

    rng, people, steps = np.random.default_rng(0), 1500, 12
    rates, ease = rng.uniform(0.03, 0.35, 20), rng.normal(0, 0.7, 200)
    tutor, item = (
        rng.integers(20, size=people).repeat(steps),
        rng.integers(200, size=people * steps),
    )
    switch = np.where(rng.random(people) < 0.2, 0, rng.geometric(rates[tutor[::steps]]))
    mastered = np.tile(np.arange(steps), people) >= switch.repeat(steps)
    right = rng.random(item.size) < expit(np.where(mastered, 2.2, -1.4) + ease[item])
    table = pd.DataFrame({"person": np.arange(people).repeat(steps), "score": right})
    with pm.Model() as model:
        learn, effect = pm.Beta("learn", 1, 3, shape=20), pm.Normal("ease", 0, 0.7, shape=200)
        known = {"initial": 0.2, "guess": expit(-1.4), "slip": expit(-2.2)}
        br.HiddenMastery(
            "scores", table, emission="binary", learn=learn[tutor], offset=effect[item], **known
        )

    draws = sample_posterior(Program.of(model), Sampling("laplace", 1)).tree["posterior"]
    for name, truth in {"learn": rates, "ease": ease}.items():
        mean, sd = draws[name].mean(("chain", "draw")), draws[name].std(("chain", "draw"))
        assert np.corrcoef(mean, truth)[0, 1] > 0.88
        assert np.mean(abs(mean - truth) < 1.645 * sd) == pytest.approx(0.9, abs=0.16)

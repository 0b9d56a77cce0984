"""Real fits. Each new model structure costs seconds to compile, so most use the default one."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reference import Model, histories
from scipy import stats
from scipy.special import expit, logit

import bayes_review as br
from bayes_review.data.table import Table
from bayes_review.evaluation.comparison import compare_parameters

TRUTH = {"initial": 0.3, "learn": 0.1, "guess_mean": 0.4, "guess_sd": 0.2}
TRUTH |= {"slip_mean": 0.2, "slip_sd": 0.15}
POSTERIOR_SDS = 4  # between an estimate and the truth


@pytest.fixture(scope="module")
def log():
    return br.simulate_scores(400, seed=1, **TRUTH)


@pytest.fixture(scope="module")
def fit(log):
    return br.Tracer().fit(log, seed=1)


def run_python(code, *arguments):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def test_all_six_parameters_are_recovered(fit):
    summary = fit.summary().loc[list(TRUTH)]
    assert (fit.fitter, fit.problems, set(fit.parameters)) == ("nuts", [], set(TRUTH))
    assert ((summary["mean"] - pd.Series(TRUTH)).abs() < POSTERIOR_SDS * summary["sd"]).all()
    assert (summary["sd"] < 0.03).all()


def test_laplace_agrees_with_nuts(fit, log):
    exact, quick = fit.summary(), br.Tracer().fit(log, "laplace", seed=1)
    assert (quick.fitter, quick.problems) == ("laplace", [])
    assert ((quick.summary()["mean"] - exact["mean"]).abs() < 0.2 * exact["sd"]).all()
    assert_allclose(quick.summary()["sd"], exact["sd"], rtol=0.15)


def test_shuffled_rows_give_the_same_fit(fit, log):
    shuffled = br.Tracer().fit(log.sample(frac=1, random_state=0), seed=1)
    assert shuffled.posterior.equals(fit.posterior)


def test_a_fresh_process_with_the_same_seed_gives_the_same_fit(fit):
    code = f"""
import json, bayes_review as br
print(json.dumps(br.Tracer().fit(br.simulate_scores(400, seed=1, **{TRUTH}), seed=1).parameters))
"""
    assert run_python(code) == fit.parameters


def test_a_saved_fit_predicts_in_a_fresh_process_without_pymc(fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    code = """
import json, sys, bayes_review as br
trace = br.load(sys.argv[1]).predict(br.simulate_scores(3, seed=5))
print(json.dumps([trace.to_numpy().tolist(), list(sys.modules)]))
"""
    trace, modules = run_python(code, tmp_path / "fit.nc")
    assert trace == fit.predict(br.simulate_scores(3, seed=5)).to_numpy().tolist()
    assert not {"pymc", "pytensor", "nutpie"}.intersection(modules)


def test_arviz_opens_a_saved_fit(fit, tmp_path):
    import arviz as az

    fit.save(tmp_path / "fit.nc")
    summary = az.summary(az.from_netcdf(tmp_path / "fit.nc"), round_to="none")
    assert summary["mean"].to_dict() == pytest.approx(fit.parameters)


def test_loo_leaves_out_whole_people(fit, log):
    draw = {name: values.item() for name, values in fit.posterior.isel(chain=1, draw=7).items()}
    few = log[log["person"].isin(log["person"].unique()[:5]) & (log["time"] < 6)]
    expected = Model(p=draw).trace(few)["log_score"].groupby(few["person"]).sum()
    assert_allclose(fit.log_likelihood(few)["log_likelihood"]["scores"][1, 7], expected, rtol=1e-9)
    loo = fit.loo()
    assert loo.elpd_i.size == 400
    assert loo.p == pytest.approx(len(TRUTH), abs=1.5)


def test_parameters_stand_side_by_side(fit, log):
    heuristic = br.Tracer().fit(log, "heuristic", seed=1, threshold=0.6)
    table = compare_parameters({"posterior": fit, "heuristic": heuristic}).loc["slip_mean"]
    assert list(table["draws"]) == ["NUTS", "NUTS", "bootstrap"]
    assert table["estimate"].between(table["low"], table["high"]).all()
    assert list(table["r_hat"].notna()) == [True, False, False]


def test_people_who_get_worse_keep_the_states_in_order_and_are_flagged():
    with pytest.warns(br.FitWarning) as caught:
        fit = br.Tracer().fit(histories(*[[0.9, 0.8, 0.2, 0.1]] * 30), seed=1, draws=100)
    assert any("poor fit" in str(warning.message) for warning in caught)
    assert (fit.posterior["guess_mean"] < 1 - fit.posterior["slip_mean"]).all()


def test_three_scores_leave_the_prior_in_charge():
    with pytest.warns(br.FitWarning, match="prior dominates"):
        fit = br.Tracer().fit(histories([0.3, 0.6, 0.8]), seed=1)
    assert (fit.summary().loc[["initial", "learn"], "sd"] > 0.15).all()


@pytest.mark.filterwarnings("ignore::bayes_review.errors.FitWarning")
@pytest.mark.parametrize("by_person", [False, True])
def test_tied_scores_collapse_no_standard_deviation(by_person):
    rng = np.random.default_rng(0)
    kind = np.sort(rng.random(3000)) if by_person else rng.random(3000)
    scores = np.select([kind < 0.5, kind < 0.6], [1, 0.5], rng.random(3000))
    fit = br.Tracer().fit(histories(*scores.reshape(-1, 15)), seed=1, draws=150)
    assert min(fit.posterior["guess_sd"].min(), fit.posterior["slip_sd"].min()) > 0.03


def test_marks_out_of_ten_keep_their_narrow_spread():
    table = br.simulate_scores(200, seed=1, guess_sd=0.06, slip_sd=0.06).round({"score": 1})
    found = br.Tracer().fit(table, "laplace", seed=1).parameters
    assert_allclose([found["guess_sd"], found["slip_sd"]], np.hypot(0.06, 0.1 / 12**0.5), rtol=0.1)


@pytest.mark.parametrize("name", ["imdb_train.csv.gz", "amazon2014_digital_music.json.gz"])
def test_default_settings_converge_on_real_reviews(real_data, name):
    fit = br.Tracer().fit(br.read_reviews(real_data / name), seed=1)
    assert fit.problems == []
    assert fit.fitter == "nuts" or fit.posterior.attrs["effective_draws"] > 500


@pytest.fixture(scope="module")
def small():
    return br.simulate_scores(40, (1, 6), seed=2)


@pytest.fixture(scope="module")
def model(small):
    import pymc as pm

    with br.Tracer().build(small) as model:
        pm.Binomial("entry_test", 1000, model["initial"], observed=600)
        pm.Deterministic("wait", 1 / model["learn"])
    return model


@pytest.fixture(scope="module")
def extended(small, model):
    return br.Tracer().fit(small, seed=1, model=model)


def test_a_users_term_moves_the_posterior(extended, small):
    assert extended.parameters["initial"] == pytest.approx(0.6, abs=0.03)
    assert_allclose(extended.posterior["wait"], 1 / extended.posterior["learn"])
    assert extended.predict(small)["mastery_before"][0] == pytest.approx(0.6, abs=0.03)


def test_plain_pymc_samples_the_extended_model_and_agrees(model, extended):
    import pymc as pm

    tree = pm.sample(500, tune=300, chains=2, model=model, random_seed=1, quiet=True)
    summary = extended.summary().loc[list(TRUTH)]
    means = pd.Series({name: float(tree["posterior"][name].mean()) for name in TRUTH})
    assert ((means - summary["mean"]).abs() < 0.25 * summary["sd"]).all()


def test_the_compiled_density_is_the_stated_prior_times_the_likelihood():
    from bayes_review.tracing.graph.level_fitting import Compiled
    from bayes_review.tracing.inputs.encoding import Encoding

    tracer = br.Tracer(priors={"guess_sd": {}, "slip_sd": {}})  # which lifts their bounds
    table = br.simulate_scores(40, (1, 5), seed=2)
    encoding, sequences = Encoding.learn(tracer, Table(table))
    program = Compiled(encoding, sequences).program

    def expected(point):
        p = {name: v.item() for name, v in program.posterior(point[None, None]).items()}
        shares = np.array([p["initial"], p["learn"], p["guess_mean"], p["slip_mean"]])
        shares[3] /= 1 - p["guess_mean"]
        assert_allclose(shares, expit(point[:4]))
        sds = np.array([p["guess_sd"], p["slip_sd"]])
        prior = stats.beta.logpdf(shares, 1, [1, 3, 2, 1]).sum()
        prior += stats.lognorm.logpdf(sds, 0.75, scale=0.2).sum()
        jacobian = np.log(shares * (1 - shares)).sum() + np.log(sds - encoding.sd_floor).sum()
        return prior + jacobian + Model(p=p).trace(table)["log_score"].sum()

    point, step = np.append(logit([0.3, 0.2, 0.35, 0.3]), [-1.5, -2.0]), 1e-5
    value, gradient = program(point)
    slopes = [(expected(point + h) - expected(point - h)) / (2 * step) for h in step * np.eye(6)]
    assert value == pytest.approx(expected(point), abs=1e-5)  # less the mass under the sd floor
    assert_allclose(gradient, slopes, rtol=1e-6)

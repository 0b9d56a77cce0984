"""Every kind of model in the usual PyMC and ArviZ workflow."""

import inspect

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pymc as pm
import pytest
import xarray as xr
from helpfulness.simulated import FEATURES, simulated_reviews, without_totals
from numpy.testing import assert_allclose

import bayes_review as br

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")
QUICK = {"compile_kwargs": {"mode": "FAST_COMPILE"}}
REVIEWS = simulated_reviews(rows=400, items=12, people=40)
CENSORED = without_totals(REVIEWS).assign(censored=REVIEWS["helpful"] < 2)
KINDS = {
    "tracer": (br.Tracer(), REVIEWS, "guess_mean"),
    "tracer of counts": (br.Tracer("counts"), CENSORED, "shape"),
    "continuous": (br.Tracer("votes", "continuous"), REVIEWS, "ability_sd"),
    "linear": (br.Helpfulness(features=FEATURES), REVIEWS, "sigma"),
    "context": (br.Helpfulness("context", features=FEATURES), REVIEWS, "item_scale"),
    "context of counts": (br.Helpfulness("context", features=FEATURES), CENSORED, "item_scale"),
}


@pytest.fixture(scope="module", params=KINDS)
def case(request):
    model, table, parameter = KINDS[request.param]
    return model, table, parameter, model.fit(table, "laplace", seed=1, draws=200)


def test_arviz_has_all_that_it_asks_for(case, tmp_path):
    _, table, parameter, fit = case
    fit.save(tmp_path / "fit.nc")
    tree = br.load(tmp_path / "fit.nc").to_arviz(table)
    assert az.loo(tree).elpd == pytest.approx(fit.loo().elpd)
    assert az.loo(tree, pointwise=True).elpd_i.dims == ("person",)
    assert len(az.compare({"a": tree, "b": fit.to_arviz()})) == 2
    assert np.isfinite(az.psense_summary(tree, var_names=parameter).loc[parameter, "prior"])
    for group in ("prior_predictive", "posterior_predictive"):
        az.plot_ppc_dist(tree, group=group, num_samples=3)
    az.plot_prior_posterior(tree, var_names=parameter)
    plt.close("all")
    ((name, observed),) = tree["observed_data"].data_vars.items()
    assert float(tree["posterior_predictive"][name].mean()) == pytest.approx(
        float(observed.mean()), rel=0.15
    )
    assert "observed_data" not in az.from_netcdf(tmp_path / "fit.nc").children


def test_a_built_model_is_ordinary_and_its_draws_become_a_fit(case):
    model, table, _, _ = case
    with model.build(table) as graph:
        tree = pm.sample_prior_predictive(20, random_seed=1, **QUICK)
        halves = [
            tree["prior"]
            .to_dataset()
            .isel(draw=slice(at, at + 10))
            .assign_coords(draw=range(10), chain=[at])
            for at in (0, 10)
        ]
        tree["posterior"] = xr.concat(halves, "chain")
        pm.compute_log_likelihood(tree, progressbar=False, **QUICK)
        predictive = pm.sample_posterior_predictive(tree, progressbar=False, **QUICK)
    (observed,) = graph.observed_RVs
    assert predictive["posterior_predictive"][observed.name].dims[2] in ("row", "review")
    assert observed.name in pm.model_to_mermaid(graph)

    fit = model.from_posterior(tree, table)
    assert np.isfinite(fit.predict(table)["predicted"]).all()
    # The others integrate out hidden values, on which PyMC's own log likelihood is conditional.
    if model.kind == "linear" if isinstance(model, br.Helpfulness) else not model.continuous:
        theirs, ours = (
            each["log_likelihood"][observed.name] for each in (tree, fit.log_likelihood())
        )
        assert_allclose(theirs.sum(theirs.dims[2]), ours.sum("person"), rtol=1e-8)
    with pytest.raises(br.InputError, match=r"other rows|lacks"):
        model.from_posterior(tree, table[1:].iloc[::-1])


def test_a_model_of_other_rows_is_refused(case):
    model, table, _, _ = case
    changed = table.assign(person=table["person"].to_numpy()[::-1], clarity=table["noise"] ** 2)
    with pytest.raises(br.InputError, match="other rows"):
        model.fit(table, model=model.build(changed))


def test_models_and_fits_show_themselves(case):
    model, table, parameter, fit = case
    assert repr(fit).startswith(f"<{model!r} fitted by laplace")
    assert parameter in model._repr_html_()
    assert parameter in fit._repr_html_()
    if isinstance(model, br.Tracer):
        drawn = fit.plot_people(table), fit.plot_trace(table, "p1")
    else:
        drawn = fit.plot_weights(), fit.plot_effect("clarity")
    assert all(ax.lines for ax in drawn)
    plt.close("all")


def test_a_notebook_can_show_every_methods_signature(case):
    model, *_, fit = case
    for thing in (model, fit):
        for name, _ in inspect.getmembers(type(thing), inspect.isfunction):
            if not name.startswith("_"):
                assert "self" not in inspect.signature(getattr(thing, name)).parameters


def test_regressions_are_compared_on_the_rows_that_they_share():
    training, held_out = br.split_people(simulated_reviews(), seed=1)
    models = {
        "linear": br.Helpfulness(min_votes=8, features=FEATURES),
        "context": KINDS["context"][0],
    }
    fits = {name: model.fit(training, "laplace", seed=1) for name, model in models.items()}
    table = br.compare(fits, held_out)
    assert list(table.index) == ["context", "linear"]
    assert (table["rmse_rows"] == (held_out["votes"] >= 8).sum()).all()
    assert table.loc["linear", "rmse"] == pytest.approx(fits["linear"].evaluate(held_out)["rmse"])
    assert_allclose(table["coverage"], 0.9, atol=0.04)

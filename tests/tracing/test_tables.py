"""Settings and tables as users write them."""

import pickle

import numpy as np
import pandas as pd
import pytest
from reference import Model, awkward_table, histories
from tracing.support import fit_for

import bayes_review as br

METHODS = ["predict", "score", "people"]


@pytest.fixture(scope="module", params=["posterior", "heuristic"])
def fit(request):
    if request.param == "posterior":
        return fit_for(Model())
    return br.Tracer().fit(br.simulate_scores(30, seed=0), "heuristic", seed=0, threshold=0.6)


def test_shuffling_changes_nothing_but_the_order_at_one_time(fit):
    table = awkward_table("gaussian", longest=12)
    table = table.assign(time=table["time"].dt.to_period("Q").dt.start_time, item=table["z"])
    shuffled = table.sort_values("time", ascending=False, kind="stable")
    assert fit.predict(shuffled).equals(fit.predict(table).loc[shuffled.index])
    assert fit.people(shuffled).equals(fit.people(table))
    pd.testing.assert_frame_equal(fit.score(shuffled), fit.score(table).loc[shuffled.index])


def test_results_keep_an_index_with_repeats(fit):
    table = histories([0.2, 0.9], [0.4])
    odd = table.set_axis(["b", "b", "a"])
    assert fit.predict(odd).equals(fit.predict(table).set_axis(odd.index))


@pytest.mark.parametrize(
    "retyped",
    [
        lambda table: table.convert_dtypes(),
        lambda table: table.convert_dtypes(dtype_backend="pyarrow"),
        lambda table: table.astype({"person": "category"}),
        lambda table: table.astype(object),
        lambda table: table.assign(time=table["time"].dt.tz_localize("UTC")),
        lambda table: table.assign(time=table["time"].astype(str)),
        lambda table: table.assign(time=table.index.astype(str)),
        lambda table: table.drop(columns="time"),
    ],
)
def test_column_types_change_nothing(fit, retyped):
    table = awkward_table("gaussian")
    assert fit.predict(retyped(table)).equals(fit.predict(table))


@pytest.mark.parametrize(
    "times", [["9/30/2020", "10/1/2020", "1/5/2021"], ["week 9", "week 10", "x"]]
)
def test_times_as_text_are_never_sorted_by_their_letters(fit, times):
    with pytest.raises(br.InputError, match="time"):
        fit.predict(histories([0.2, 0.5, 0.9]).assign(time=times))


@pytest.mark.parametrize("method", METHODS)
def test_an_empty_table_gives_an_empty_result(fit, method):
    table = awkward_table("gaussian")
    empty, full = (getattr(fit, method)(rows) for rows in (table.head(0), table))
    assert empty.empty
    assert list(empty.columns) == list(full.columns)


@pytest.mark.parametrize("fitter", ["auto", "heuristic"])
@pytest.mark.parametrize("table", [histories(), histories([None, None])], ids=["no rows", "blank"])
def test_nothing_to_learn_from_is_refused(table, fitter):
    with pytest.raises(br.InputError, match="No row has a score"):
        br.Tracer().fit(table, fitter)


@pytest.mark.parametrize(
    ("emission", "columns", "message"),
    [
        ("gaussian", {"person": ["p1", None], "score": [0, 1]}, "Row 1: person is missing"),
        ("gaussian", {"score": [0.5, "high"]}, "Row 1: score is high"),
        ("gaussian", {"mark": [0, 1]}, "no column 'score'"),
        ("binary", {"score": [1, 0.5]}, "Row 1: score is 0.5"),
        ("votes", {"score": [1, 0.5]}, "no column 'helpful' or 'votes'"),
        ("votes", {"helpful": [0, 3], "votes": [1, 1]}, "Row 1: helpful is 3"),
        ("counts", {"helpful": [0, -2]}, "Row 1: helpful is -2"),
        ("counts", {"helpful": [0, 5], "censored": [True, True]}, "Row 1: helpful is 5"),
    ],
)
def test_a_bad_table_is_refused_with_the_cause(emission, columns, message):
    with pytest.raises(br.InputError, match=message):
        br.Tracer(emission).fit(pd.DataFrame({"person": "p1", **columns}))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"emission": "normal"}, "Unknown emission"),
        ({"dynamics": "graded", "levels": 99}, "levels"),
        ({"dynamics": "static", "learn_covariates": ["x"]}, "no learning rate"),
        ({"fixed": {"forget": 0.1}}, "Unknown parameter 'forget'"),
        ({"fixed": {"learn": 1.5}}, "between 0 and 1"),
        ({"fixed": {"guess_sd": 0}}, "guess_sd"),
        ({"priors": {"lern": (1, 1)}}, "Unknown parameter 'lern'"),
        ({"priors": {"learn": 0.3}}, "Cannot read the prior"),
        ({"priors": {"learn": {"lower": 2}}}, "outside its range"),
        ({"priors": {"guess_sd": {"dist": "Uniform"}}}, "bound"),
        (
            {"priors": {"guess_mean": {"lower": 0.7}}, "fixed": {"slip_mean": 0.6}},
            "lower the score",
        ),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(br.InputError, match=message):
        br.Tracer(**settings)


@pytest.mark.parametrize("options", [{"threshold": 0.5}, {"fitter": "heuristic", "chains": 2}])
def test_another_fitters_option_is_refused(options):
    with pytest.raises(br.InputError, match="threshold"):
        br.Tracer().fit(histories([0.2, 0.8]), **options)


@pytest.mark.parametrize("name", ["guess_mean", "slip_mean"])
def test_a_prior_reads_the_same_however_it_is_written(name):
    ways = [(100, 100), [100.0, 100.0], {"alpha": 100, "beta": 100}]
    expected = br.Tracer(priors={name: br.Prior("Beta", alpha=100.0, beta=100.0)})
    assert all(br.Tracer(priors={name: way}) == expected for way in ways)


def test_a_tracer_can_be_sent_to_another_process():
    tracer = br.Tracer("votes", "graded", priors={"initial": (2, 3)}, fixed={"concentration": 5})
    assert pickle.loads(pickle.dumps(tracer)) == tracer


def test_history_covariates_come_from_earlier_rows_alone():
    table = br.simulate_scores(12, seed=0).sample(frac=1, random_state=0)
    table["skill"] = table["time"] % 3
    changed = table.assign(score=table["score"].where(table["time"] < 4, 0.0))
    before, after = (br.with_history(each)[list(br.HISTORY)] for each in (table, changed))
    early = table["time"] <= 4
    assert before[early].equals(after[early])
    assert not np.allclose(before[~early], after[~early])

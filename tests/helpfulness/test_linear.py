import numpy as np
import pandas as pd
import pytest
from helpfulness.simulated import FEATURES, simulated_reviews, split, without_totals
from scipy import stats

from bayes_review.data.table import Table
from bayes_review.errors import InputError, TooLittleDataError
from bayes_review.helpfulness import linear
from bayes_review.helpfulness.helpfulness import Helpfulness
from bayes_review.helpfulness.training import Training

MODEL = Helpfulness("linear", features=[*FEATURES, "rating"])


@pytest.fixture(scope="module")
def reviews():
    return simulated_reviews()


@pytest.fixture(scope="module")
def fit(reviews):
    return MODEL.fit(split(reviews)[0], seed=1)


def least_squares(scaled, score):
    design = np.column_stack([np.ones(len(scaled)), scaled])
    weights, (error,), *_ = np.linalg.lstsq(design, score)
    variance = error / (len(design) - design.shape[1])
    return weights[1:], np.sqrt(variance * np.diag(np.linalg.inv(design.T @ design)))[1:]


def test_the_posterior_is_that_of_least_squares(reviews, fit):
    voted = split(reviews)[0].query("votes >= 5")
    weights, errors = least_squares(fit.scaled(voted), voted["score"])
    assert (fit.fitter, fit.problems, fit.rows) == ("nuts", [], len(voted))
    assert (np.abs(fit.weights()["mean"] - weights) < 0.15 * errors).all()
    np.testing.assert_allclose(fit.posterior["weight"].std(("chain", "draw")), errors, rtol=0.1)


def test_sufficient_statistics_give_the_likelihood_of_the_rows(reviews):
    model = Helpfulness(features=FEATURES, min_votes=1).build(reviews)
    point = {"intercept": 0.55, "slope": np.array([0.07, -0.02]), "sigma_log__": np.log(0.3)}
    voted = reviews.query("votes > 0")
    mean = 0.55 + stats.zscore(voted[FEATURES]) @ point["slope"]
    training = Training.gather(Helpfulness(features=FEATURES, min_votes=1), Table(reviews), None)
    statistics = linear.sufficient_statistics(
        training.scaling.apply(training.features), training.target
    )
    for each in (model, linear._summarised(statistics, FEATURES, Helpfulness())):
        likelihood = each.compile_fn(each.datalogp, inputs=each.value_vars, mode="FAST_COMPILE")
        assert likelihood(point) == pytest.approx(
            stats.norm.logpdf(voted["score"], mean, 0.3).sum()
        )


def test_a_feature_squeezed_by_an_outlier_is_not_shrunk():
    rng = np.random.default_rng(0)
    tight = np.r_[-30, rng.uniform(0, 0.5, 20_000)]
    table = pd.DataFrame({"a": tight, "score": np.clip(rng.normal(0.4 + tight / 3, 0.1), 0, 1)})
    fit = Helpfulness(features=["a"]).fit(table, "laplace", seed=1)
    (weight,), (error,) = least_squares(fit.scaled(table), table["score"])
    assert weight > 1
    assert fit.parameters["weight[a]"] == pytest.approx(weight, abs=0.2 * error)


def test_predictions_are_calibrated_and_ignore_the_votes(reviews, fit):
    held_out = split(reviews)[1]
    predicted = fit.predict(held_out)
    pd.testing.assert_frame_equal(predicted, fit.predict(held_out[list(MODEL.features)]))
    assert predicted.index.equals(held_out.index)
    assert predicted.stack().between(0, 1).all()
    voted = held_out.query("votes >= 5")
    scores = fit.evaluate(held_out)
    error = voted["score"] - predicted["predicted"][voted.index]
    assert scores["rows"] == len(voted)
    assert scores["rmse"] == pytest.approx(np.sqrt(np.mean(error**2)))
    assert scores["coverage"] == pytest.approx(0.9, abs=0.04)


def test_contributions_add_up_to_the_prediction(reviews, fit):
    some = reviews[:20]
    total = fit.explain(some, top=99).groupby(level=0)["contribution"].sum()
    np.testing.assert_allclose(total + fit.parameters["intercept"], fit.predict(some)["predicted"])
    rebuilt = fit.parameters["bias"] + fit.scaled(some) @ fit.weights()["mean"]
    np.testing.assert_allclose(rebuilt, fit.predict(some)["predicted"])


def test_loo_leaves_out_people(reviews, fit):
    assert fit.loo().elpd_i.size == split(reviews)[0]["person"].nunique()


def test_selection_keeps_the_better_of_two_alike(reviews):
    table = reviews.assign(echo=reviews["clarity"] + 0.6 * reviews["noise"], flat=1.0)
    features = ["echo", "clarity", "flat"]
    fit = Helpfulness(features=features).fit(table, "laplace", seed=1)
    assert set(fit.dropped) == {"echo", "flat"}
    assert "with clarity" in fit.dropped["echo"]
    assert list(Helpfulness(features=features, select=False).fit(table, "laplace", 1).dropped) == [
        "flat"
    ]


def test_scaling_is_learned_from_the_training_rows(reviews, fit):
    voted = split(reviews)[0].query("votes >= 5")
    new = pd.DataFrame({"clarity": [1e6, -1e6], "noise": 0.0, "rating": [np.nan, 2]})
    scaled = fit.scaled(new)
    assert scaled["clarity"].tolist() == [1, 0]
    assert scaled["rating"].tolist() == pytest.approx([(voted["rating"].mean() - 1) / 4, 0.25])
    assert scaled["rating_missing"].tolist() == [1, 0]


def test_priors_and_fixed_values_are_obeyed(reviews):
    model = Helpfulness(features=FEATURES, priors={"slope": {"sigma": 1e-4}}, fixed={"sigma": 0.4})
    parameters = model.fit(reviews, "laplace", seed=1).parameters
    assert parameters["sigma"] == pytest.approx(0.4)
    assert abs(parameters["slope[clarity]"]) < 1e-4


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        (lambda table: table[:12], TooLittleDataError, "Lower min_votes"),
        (without_totals, TooLittleDataError, '"context" model'),
        (lambda table: table.assign(score=1.0), TooLittleDataError, "equally well"),
        (lambda table: table.assign(score=85), InputError, "Row 0: score is 85"),
        (lambda table: table.drop(columns="noise"), InputError, "no column 'noise'"),
        (lambda table: table.assign(noise="loud"), InputError, "noise is loud"),
        (lambda table: table.assign(noise=np.inf), InputError, "noise is inf"),
    ],
)
def test_unusable_tables_are_refused(reviews, change, error, message):
    with pytest.raises(error, match=message):
        MODEL.fit(change(reviews))


def test_ten_folds_of_the_papers_books(real_data):
    books = pd.read_csv(real_data / "paper_books_features.csv").rename(
        columns={"expected": "score"}
    )
    model = Helpfulness(features=list(books.columns.drop(["problem", "score"])))
    fold = np.random.default_rng(0).permutation(len(books)) % 10
    predicted = pd.concat(
        model.fit(books[fold != k], "laplace", seed=k).predict(books[fold == k]) for k in range(10)
    )["predicted"]
    assert predicted.corr(books["score"]) == pytest.approx(0.60, abs=0.01)
    assert np.sqrt(np.mean((predicted - books["score"]) ** 2)) == pytest.approx(0.222, abs=0.003)
    fit = model.fit(books, "laplace", seed=1)
    weights, errors = least_squares(fit.scaled(books), books["score"])
    assert (np.abs(fit.weights()["mean"] - weights) < 0.2 * errors).all()

import numpy as np
import pytest
import xarray as xr
from helpfulness.simulated import simulated_reviews, split

from bayes_review.data.table import Table
from bayes_review.errors import InputError
from bayes_review.helpfulness import adjustment as adjusting
from bayes_review.helpfulness.adjustment import Adjustment
from bayes_review.inference.laws import Outcome
from bayes_review.tracing.model.emissions import EMISSIONS


def fit_adjustment(reviews, emission):
    table = Table(reviews)
    return adjusting.fit_adjustment(table, Outcome.of(EMISSIONS[emission].law, table))


@pytest.fixture(scope="module")
def reviews():
    return simulated_reviews()


@pytest.fixture(scope="module")
def adjustment(reviews):
    return fit_adjustment(split(reviews)[0], "votes")


@pytest.mark.parametrize("family", ["votes", "binary", "gaussian", "counts"])
def test_offsets_follow_the_true_context(reviews, family):
    if family == "binary":
        reviews = reviews.assign(score=(reviews["score"] > 0.6).where(reviews["votes"] > 0) * 1.0)
    offsets = fit_adjustment(split(reviews)[0], family).offsets(Table(reviews))
    assert np.corrcoef(offsets, reviews["context"])[0, 1] > 0.65
    assert abs(offsets.mean()) < 0.1 * offsets.std()


def test_offsets_are_on_the_logit_scale(reviews, adjustment):
    slope, _ = np.polyfit(adjustment.offsets(Table(reviews)), reviews["context"], 1)
    assert slope == pytest.approx(1, abs=0.12)


def test_no_offset_depends_on_its_own_persons_scores(reviews, adjustment):
    training = split(reviews)[0]
    own = (training["person"] == training["person"].iloc[0]).to_numpy()
    changed = fit_adjustment(training.assign(helpful=training["helpful"] * ~own), "votes")
    before, after = adjustment.offsets(Table(training)), changed.offsets(Table(training))
    np.testing.assert_array_equal(before[own], after[own])
    assert np.abs(before - after).max() > 0.01


def test_row_order_does_not_matter(reviews, adjustment):
    shuffled = fit_adjustment(split(reviews)[0].sample(frac=1, random_state=1), "votes")
    np.testing.assert_allclose(
        shuffled.offsets(Table(reviews[::-1]))[::-1], adjustment.offsets(Table(reviews)), atol=1e-8
    )


def test_it_survives_a_file(reviews, adjustment, tmp_path):
    adjustment.to_tree().to_netcdf(tmp_path / "a.nc", engine="h5netcdf")
    restored = Adjustment.from_tree(xr.load_datatree(tmp_path / "a.nc"))
    np.testing.assert_allclose(
        restored.offsets(Table(reviews)), adjustment.offsets(Table(reviews)), atol=1e-12
    )


@pytest.mark.parametrize("column", ["item", "rating", "time"])
@pytest.mark.parametrize("rows", [2, 300])
def test_one_kind_of_context_is_enough(reviews, column, rows):
    table = reviews[["person", "score", column]]
    assert np.isfinite(fit_adjustment(table[:rows], "gaussian").offsets(Table(table))).all()


def test_a_lone_person_and_equal_scores_give_no_offset(reviews):
    for table in (reviews[:200].assign(person="p1"), reviews[:200].assign(score=0.5)):
        np.testing.assert_allclose(
            fit_adjustment(table, "gaussian").offsets(Table(table)), 0, atol=1e-9
        )


def test_it_needs_context(reviews):
    with pytest.raises(InputError, match="item, rating or time"):
        fit_adjustment(reviews[["person", "score"]], "gaussian")

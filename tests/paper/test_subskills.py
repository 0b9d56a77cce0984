from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from bayes_review.errors import InputError, TooLittleDataError
from bayes_review.evaluation.splits import split_people
from bayes_review.evaluation.subskills import Ranking, fit_subskills
from bayes_review.helpfulness.helpfulness import Helpfulness
from bayes_review.helpfulness.helpfulness_fit import HelpfulnessFit

FEATURES = ["care", "typos", "noise"]


@pytest.fixture(scope="module")
def regression(learners):
    return Helpfulness(features=FEATURES, select=False).fit(learners, "laplace", seed=1)


@pytest.fixture(scope="module", params=["laplace", "heuristic"])
def subskills(request, regression, learners):
    return fit_subskills(regression, learners, request.param, seed=1)


@pytest.fixture(scope="module")
def published(regression, learners):
    return fit_subskills(regression, learners, seed=1, as_published=True)


def with_draws(subskills, **changes):
    tree = subskills.helpfulness.tree.copy(deep=True)
    for name, change in changes.items():
        tree["posterior"][name] = change(tree["posterior"][name])
    return replace(subskills, helpfulness=HelpfulnessFit(tree))


def test_ranks_turn_with_the_weight_and_ties_share_one():
    values = np.array([0.0, 0.0, 0.1, 1.0])
    np.testing.assert_allclose(
        Ranking.learn(values, 1).of(values), [0.25, 0.25, 2 / 3, 11 / 12], atol=0.01
    )
    np.testing.assert_allclose(
        Ranking.learn(values, -1).of(values), [0.75, 0.75, 1 / 3, 1 / 12], atol=0.01
    )


def test_higher_is_more_helpful_even_for_a_harmful_squeezed_feature(subskills, learners):
    profiles = subskills.profiles(learners)
    mastered = learners.groupby("person")["true_mastery"].last()
    assert subskills.features().loc["typos", "weight"] < 0
    assert profiles.corrwith(mastered)[["care", "typos"]].min() > 0.6
    assert profiles["noise"].std() < profiles["typos"].std() / 3


def test_the_posterior_finds_the_learning_rate(regression, learners):
    care = fit_subskills(regression, learners, seed=2).features().loc["care"]
    assert care["learn_low"] < care["learn"] < care["learn_high"]
    assert care["learn"] == pytest.approx(0.06, abs=0.025)


def test_row_order_and_other_people_change_nothing(subskills, learners):
    some = learners[learners["person"] > "simulated-100"].sample(frac=1, random_state=0)
    alone = subskills.profiles(some)
    pd.testing.assert_frame_equal(alone, subskills.profiles(learners).loc[alone.index])


def test_the_published_aggregate_is_the_papers_sum(published, learners):
    p, scaled = published.helpfulness.parameters, published.helpfulness.scaled(learners)
    expected = p["bias"]
    for name in FEATURES:
        people = published.tracers[name].people(learners.assign(score=scaled[name]))
        expected += p[f"weight[{name}]"] * people["mastery"].to_numpy()
    found = published.aggregate(learners)
    inside = (found["aggregate_low"] > 0) & (found["aggregate_high"] < 1)  # no draw to clip
    assert inside.sum() > 50
    np.testing.assert_allclose(found["aggregate"][inside], expected[inside], atol=0.02)


def test_the_aggregate_carries_doubt_about_weights_and_about_masteries(published, learners):
    def held(draws):
        return 0 * draws + draws.mean(("chain", "draw"))

    both = published.aggregate(learners)["aggregate_sd"].mean()
    masteries = with_draws(published, weight=held, bias=held).aggregate(learners)["aggregate_sd"]
    assert 1e-4 < masteries.mean() < both


def test_clips_are_counted(published, learners):
    found = with_draws(published, bias=lambda bias: bias + 5).aggregate(learners)
    assert found["clipped"].all()
    assert (found["aggregate"] == 1).all()


def test_a_learned_aggregation_predicts_new_people(subskills, learners):
    training, held_out = split_people(learners, (0.7, 0.3), seed=1)
    predicted = subskills.learn_aggregation(training).predict(held_out.drop(columns="score"))
    assert predicted["aggregate"].corr(held_out.groupby("person")["score"].mean()) > 0.7


def test_what_cannot_be_done_is_refused(regression, published, learners):
    with pytest.raises(InputError, match="ranked"):
        published.profiles(learners)
    with pytest.raises(InputError, match="threshold"):
        fit_subskills(regression, learners, threshold=0.5)
    with pytest.raises(TooLittleDataError, match="needs 5 people"):
        published.learn_aggregation(learners.head(10))

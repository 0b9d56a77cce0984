import itertools

import numpy as np
import pandas as pd
import pytest

from bayes_review.paper.controls import FAILS, HOLDS, IN_PART, best_case, judge
from bayes_review.paper.folds import FITTERS, FoldTracing
from bayes_review.paper.protocol import Protocol
from bayes_review.paper.study import tracing_tables

PROTOCOL = Protocol(folds=2, features=("care", "typos"))


@pytest.fixture
def people():
    rng = np.random.default_rng(0)
    truth = rng.random(60)
    return pd.DataFrame(
        {
            "fold": np.arange(60) % 3,
            "votes_mastery": truth,
            "reversed_votes_mastery": truth,
            "mastery": truth + rng.normal(0, 0.05, 60),
            "constant": 0.5,
            "length_only": 0.5,
            "reversed_mastery": rng.random(60),
        }
    )


def test_mismatching_averages_every_other_reviewer_of_the_fold(people):
    errors = [
        (one.mastery - other.votes_mastery) ** 2
        for one, other in itertools.permutations(people.itertuples(), 2)
        if one.fold == other.fold
    ]
    assert judge(people)["mismatched"] == pytest.approx(np.sqrt(np.mean(errors)))


def test_each_outcome_can_happen(people):
    assert judge(people)["conclusion"] == HOLDS
    assert judge(people.assign(reversed_mastery=people["mastery"]))["conclusion"] == IN_PART
    assert judge(people.assign(length_only=people["mastery"]))["conclusion"] == FAILS


def test_a_small_rmse_between_curves_that_all_reach_one_proves_nothing(people):
    near_one = 1 - 0.02 * np.random.default_rng(1).random((3, 60))
    columns = dict(zip(["votes_mastery", "mastery", "reversed_mastery"], near_one, strict=True))
    found = judge(
        people.assign(
            **columns, reversed_votes_mastery=near_one[0], constant=0.99, length_only=0.99
        )
    )
    assert found["rmse"] < 0.01
    assert found["conclusion"] == FAILS


@pytest.mark.parametrize(("telling", "outcome"), [(True, HOLDS), (False, FAILS)])
def test_the_conclusion_holds_only_if_the_features_show_the_learning(learners, telling, outcome):
    reviews = PROTOCOL.arrange(learners)
    if not telling:
        features = list(PROTOCOL.features)
        reviews[features] = np.random.default_rng(0).random((len(reviews), 2))
    errors = tracing_tables(reviews, PROTOCOL)["knowledge_rmse"]
    assert best_case(errors)["conclusion"] == outcome


def test_folds_hold_out_each_person_once(learners):
    folds = list(Protocol(folds=7).split(learners))
    assert sorted(pd.concat(fold.held_out for fold in folds).index) == list(learners.index)
    for training, held_out, _ in folds:
        assert set(training["person"]).isdisjoint(held_out["person"])
        assert len(training) + len(held_out) == len(learners)


@pytest.mark.filterwarnings("ignore::bayes_review.errors.FitWarning")
@pytest.mark.parametrize("fitter", FITTERS)
def test_no_held_out_vote_reaches_a_fit(learners, fitter):
    fold = next(PROTOCOL.split(PROTOCOL.arrange(learners)))
    flipped = fold._replace(held_out=fold.held_out.assign(score=1 - fold.held_out["score"]))
    first, second = (FoldTracing(PROTOCOL, each, fitter).run() for each in (fold, flipped))
    pd.testing.assert_frame_equal(first.fits, second.fits, check_exact=True)
    pd.testing.assert_frame_equal(first.learned_weights, second.learned_weights, check_exact=True)
    unchanged = first.people["mastery"] == second.people["mastery"]
    assert unchanged[first.people["tracing"] != "votes"].all()
    assert not unchanged.all()

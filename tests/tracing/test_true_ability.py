"""What is said of people is true, on people whom no model here generated."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import bayes_review as br
from bayes_review.evaluation.decisions import standing

CASES = Path(__file__).parents[1] / "fixtures/cases"
pytestmark = pytest.mark.filterwarnings("ignore::bayes_review.errors.FitWarning")

# Each gives every person's expected mark at `rows` attempts, and at the next.
PEOPLE = {
    "normal": lambda rng, n, rows: rng.normal(0.58, 0.11, (n, 1)) + np.zeros(rows + 1),
    "skewed": lambda rng, n, rows: 0.3 + 0.55 * rng.beta(5, 1.5, (n, 1)) + np.zeros(rows + 1),
    "two classes": lambda rng, n, rows: rng.choice([0.4, 0.7], (n, 1)) + np.zeros(rows + 1),
    "drifting": lambda rng, n, rows: (
        rng.normal(0.5, 0.08, (n, 1)) + rng.normal(0, 0.1 / rows**0.5, (n, rows + 1)).cumsum(1)
    ),
    "learning": lambda rng, n, rows: (
        rng.normal(0.7, 0.07, (n, 1))
        - rng.uniform(0.1, 0.4, (n, 1)) * rng.uniform(0.8, 0.97, (n, 1)) ** np.arange(rows + 1)
    ),
}


def long_form(scores):
    people, rows = scores.shape
    return pd.DataFrame({"person": np.arange(people).repeat(rows), "score": scores.ravel()})


def marks(kind, people, rows, seed=0):
    """The table, and each person's true expected score on their next attempt."""
    rng = np.random.default_rng(seed)
    skill = PEOPLE[kind](rng, people, rows)
    truth = (skill[:, -1:] + rng.normal(0, 0.12, 4000)).clip(0, 1).mean(axis=1)
    return long_form(rng.normal(skill[:, :-1], 0.12).clip(0, 1)), truth


def coverage(people, truth):
    return ((people["ability_low"] <= truth) & (truth <= people["ability_high"])).mean()


@pytest.mark.parametrize("rows", [6, 40, 150])
@pytest.mark.parametrize("kind", PEOPLE)
def test_intervals_cover_true_ability(kind, rows):
    tracer, cases = br.Tracer(dynamics="continuous"), (marks(kind, 600, rows, s) for s in range(3))
    covered = [coverage(tracer.fit(table, seed=1).people(table), truth) for table, truth in cases]
    assert 0.85 <= np.mean(covered) <= 0.95


@pytest.mark.parametrize("rows", [6, 40])
def test_intervals_cover_true_ability_from_right_and_wrong(rows):
    rng = np.random.default_rng(0)
    truth = rng.beta(5, 3, 3000)
    table = long_form(1.0 * (rng.random((3000, rows)) < truth[:, None]))
    people = br.Tracer("binary", "continuous").fit(table, seed=1).people(table)
    assert 0.85 <= coverage(people, truth) <= 0.95


@pytest.mark.parametrize(("dynamics", "rows"), [("learning", 6), ("learning", 90), ("graded", 40)])
def test_so_do_those_of_a_tracer_with_levels(dynamics, rows):
    table, truth = marks("normal", 400, rows)
    people = br.Tracer(dynamics=dynamics).fit(table, "laplace", seed=1).people(table)
    assert 0.85 <= coverage(people, truth) <= 0.95


def test_a_long_history_does_not_snap_to_a_level():
    """Intervals from alternate rows should differ as two such intervals do."""
    table = br.read_scores(CASES / "graded_150_rows.csv.gz")
    fit = br.Tracer(dynamics="graded").fit(table, "laplace", seed=1)
    odd, even = (fit.people(table[table.index % 2 == half]) for half in (0, 1))
    reach = np.hypot(*((p["ability_high"] - p["ability_low"]) / 2 for p in (odd, even)))
    assert 0.85 <= ((odd["ability"] - even["ability"]).abs() <= reach).mean() <= 0.97


@pytest.mark.parametrize("dynamics", ["learning", "forgetting", "static", "graded", "continuous"])
def test_mastery_follows_a_run_of_answers(dynamics):
    """Even where most people rise at once, which tempts a model to say that all do."""
    rng = np.random.default_rng(0)
    chance = expit(rng.normal(-0.5, 1, (300, 1)) + 2 * (np.arange(15) > 0))
    answers = np.vstack([1.0 * (rng.random(chance.shape) < chance), np.zeros(15), np.ones(15)])
    table = long_form(answers)
    table = table[(table["person"] != 300) | (table.index % 15 < 8)]
    mastery = br.Tracer("binary", dynamics).fit(table, "laplace", seed=1).people(table)["mastery"]
    assert mastery[300] < 0.5 < mastery[301]


def test_a_failed_skill_is_not_mended_by_later_success_at_others():
    rng = np.random.default_rng(0)
    chance = expit(rng.normal(0, 1, (200, 1)) + rng.normal(1, 1.5, (200, 1)) * np.arange(60) / 30)
    answers = np.vstack([1.0 * (rng.random(chance.shape) < chance), np.arange(60) >= 10])
    table = long_form(answers).assign(skill=np.tile(np.arange(6).repeat(10), 201))
    people = br.Tracer("binary", "continuous").fit(table, seed=1).people(table)
    first, *_, last = people.loc[people["person"] == 200, "mastery"]
    assert first < 0.5 < last


def test_marks_that_are_nearly_all_zero_or_one_have_a_sound_fit():
    rng = np.random.default_rng(0)
    chance = expit(rng.normal(0, 1, (200, 1)) + np.arange(12) / 6)
    scores = np.where(rng.random(chance.shape) < 0.07, 0.5, rng.random(chance.shape) < chance)
    fit = br.Tracer().fit(table := long_form(scores), seed=1, draws=500)
    assert not [problem for problem in fit.problems if "converge" in problem]
    predicted = fit.predict(table)["predicted"]
    assert predicted.between(0, 1).all() and fit.people(table)["ability"].between(0, 1).all()
    assert np.mean((predicted - table["score"]) ** 2) < 0.95 * table["score"].var()


@pytest.mark.parametrize("dynamics", ["learning", "continuous"])
def test_a_viral_review_leaves_other_people_alone(dynamics):
    reviews = br.read_scores(CASES / "viral_2000.csv.gz")
    viral = reviews["helpful"].idxmax()
    found, without = (
        br.Tracer("counts", dynamics)
        .fit(rows, "laplace", seed=1)
        .people(rows)
        .set_index("person")
        .drop(reviews["person"][viral])
        for rows in (reviews, reviews.drop(viral))
    )
    assert (found["mastery"] - without["mastery"]).abs().max() < 0.06
    assert (found["ability"] / without["ability"]).between(0.94, 1.06).all()


@pytest.mark.parametrize("name", ["ceiling_iid.csv", "grid5_iid.csv"])
@pytest.mark.parametrize("dynamics", ["learning", "continuous"])
def test_nobody_stands_out_among_identical_people(name, dynamics):
    table = br.read_scores(CASES / name)
    people = br.Tracer(dynamics=dynamics).fit(table, "laplace", seed=1).people(table)
    assert set(standing(people)) == {"unclear"}


def test_constant_scores_are_not_said_to_rise():
    fit = br.Tracer().fit(br.read_scores(CASES / "const01.csv"), "laplace", seed=1)
    assert not [problem for problem in fit.problems if "rise" in problem]


def test_a_perfect_score_never_lowers_mastery_nor_a_zero_raises_it():
    rng = np.random.default_rng(0)
    mastered = rng.random((200, 1)) < 0.5
    scores = np.where(mastered, rng.normal(0.7, 0.03, (200, 8)), rng.normal(0.5, 0.3, (200, 8)))
    fit = br.Tracer().fit(long_form(scores.clip(0, 1)), "laplace", seed=1)
    trace = fit.predict(long_form(np.array([[0.0], [1.0]])))
    zero, perfect = trace["mastery_after"] - trace["mastery_before"]
    assert zero <= 0 <= perfect


@pytest.fixture(scope="module")
def voted():
    """Readers flock to some reviewers, whatever their skill. Longer reviews come from the able."""
    rng = np.random.default_rng(0)
    skill, fame = rng.normal(0.7, 0.8, 400), rng.normal(1.5, 0.8, 400)
    person = np.arange(400).repeat(10)
    votes = rng.poisson(np.exp(fame[person] + rng.normal(0, 0.5, 4000))) * (person >= 60)
    words = np.exp(rng.normal(3.5 + 0.4 * skill[person], 0.4)).astype(int) + 3
    reviews = pd.DataFrame(
        {
            "person": person,
            "votes": votes,
            "helpful": rng.binomial(votes, expit(skill[person] + rng.normal(0, 0.5, 4000))),
            "text": ["The film was good. " * (1 + count // 4) for count in words],
        }
    )
    return reviews, skill, fame, br.Tracer("votes", "continuous").fit(reviews, seed=1)


def test_a_much_read_reviewer_does_not_lose_rank(voted):
    reviews, skill, fame, fit = voted
    lost = fit.people(reviews)["rank"] - pd.Series(-skill).rank()
    assert abs(np.corrcoef(lost[60:], fame[60:])[0, 1]) < 0.15


def test_reviewers_with_no_votes_are_judged_by_their_writing_and_doubted(voted):
    reviews, skill, _, fit = voted
    people = fit.people(reviews)
    width = people["ability_high"] - people["ability_low"]
    assert np.corrcoef(people["ability"][:60], skill[:60])[0, 1] > 0.7
    assert width[:60].median() > width[60:].median()


def test_one_review_does_not_outrank_a_record(voted):
    rows = [("once", 10, 16), *[("often", 10, 10)] * 8, ("often", 9, 10)]
    table = pd.DataFrame(rows, columns=["person", "helpful", "votes"])
    often, once = voted[-1].people(table).itertuples()
    assert once.ability < often.ability_low
    assert once.ability_high - once.ability_low > 1.5 * (often.ability_high - often.ability_low)

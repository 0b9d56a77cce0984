"""Decisions from the posterior are wrong as often as they say."""

import numpy as np
import pytest
from scipy.stats import norm
from tracing.test_true_ability import marks

import bayes_review as br


@pytest.fixture(scope="module", params=["normal", "skewed", "learning"])
def case(request):
    table, truth = marks(request.param, 2000, 12, seed=1)
    return table, truth, br.Tracer(dynamics="continuous").fit(table, seed=1)


@pytest.mark.parametrize(("end", "sign"), [("top", 1), ("bottom", -1)])
def test_a_shortlist_keeps_its_error_rate_and_is_not_needlessly_short(case, end, sign):
    table, truth, fit = case
    belongs = sign * truth >= np.quantile(sign * truth, 0.8)
    listed = fit.shortlist(table, error_rate=0.1, **{end: 0.2})["person"]
    assert 1 - belongs[listed].mean() <= 0.12
    # The longest list at that error rate, for someone who could check each against the truth.
    in_order = belongs[np.argsort(-sign * fit.people(table)["ability"])]
    longest = np.flatnonzero(in_order.cumsum() >= 0.9 * np.arange(1, 2001)).max()
    assert len(listed) >= 0.75 * longest


def test_joint_draws_agree_with_the_table_and_say_who_is_better(case):
    table, truth, fit = case
    draws, people = fit.abilities(table), fit.people(table)
    assert np.abs(draws.mean(("chain", "draw")) - people["ability"].to_numpy()).max() < 0.01
    values = draws.to_numpy()[0]
    chance, better = (values[:, :1000] > values[:, 1000:]).mean(0), truth[:1000] > truth[1000:]
    likely = (chance > 0.6) & (chance < 0.95)
    assert better[likely].mean() == pytest.approx(chance[likely].mean(), abs=0.07)


def test_the_chance_of_a_low_score_is_calibrated(case):
    table, truth, fit = case
    chance, real = fit.chance_below(table, 0.5)["chance"], norm.cdf(0.5, truth, 0.12)
    for part in (chance < chance.median(), chance >= chance.median()):
        assert chance[part].mean() == pytest.approx(real[part].mean(), abs=0.02)


def test_unclear_requests_are_refused(case):
    table, _, fit = case
    with pytest.raises(br.InputError, match="not both"):
        fit.shortlist(table, top=0.1, bottom=0.1)
    with pytest.raises(br.InputError, match="from 0 to 1"):
        fit.chance_below(table, 50)

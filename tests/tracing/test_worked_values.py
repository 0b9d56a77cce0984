"""Small examples that can be followed by hand."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import EMISSIONS, Model, histories
from scipy import stats
from tracing.support import fit_for

import bayes_review as br
from bayes_review.tracing.posterior.moments import censored_moments, likelihood_ratio

SIX_DECIMALS, FOUR_DECIMALS = 5e-7, 5e-5


def test_the_gaussian_example():
    trace = fit_for(Model()).predict(histories([0.2, 0.7, 1.0, 0.4]))
    names = ["mastery_before", "mastery_after", "mastery_next", "mastery_smoothed", "log_score"]
    expected = [
        [0.300000, 0.000217, 0.200174, 0.000968, 0.209042],
        [0.200174, 0.663795, 0.731036, 0.892331, -0.442828],
        [0.731036, 0.999063, 0.999250, 0.982722, -2.706932],
        [0.999250, 0.982907, 0.986325, 0.982907, -2.560883],
    ]
    assert_allclose(trace[names], expected, atol=SIX_DECIMALS)
    assert trace["predicted"][0] == pytest.approx(0.452187, abs=SIX_DECIMALS)


@pytest.mark.parametrize(
    ("answers", "column", "expected"),
    [
        ([1, 1, 1], "mastery_before", [0.3, 0.7268, 0.9383]),
        ([1], "mastery_after", [0.6585]),
        ([1], "mastery_next", [0.7268]),
        ([1, 0], "predicted", [0.41, 0.7088]),
        ([1, 1], "predicted", [0.41, 0.7088]),
        ([1, 0], "log_score", [-0.8916, -1.2337]),
        ([1, None, 1], "predicted", [0.41, 0.7088, 0.7470]),
    ],
)
def test_classic_knowledge_tracing(answers, column, expected):
    trace = fit_for(Model("binary")).predict(histories(answers))
    assert_allclose(trace[column], expected, atol=FOUR_DECIMALS)


def test_a_review_with_few_votes_is_only_a_chance_to_learn():
    votes = histories([0, 0, 0]).drop(columns="score").assign(helpful=[1, 4, 7], votes=[5, 4, 10])
    fit = fit_for(Model())
    assert fit.predict(votes).equals(fit.predict(histories([0.2, None, 0.7])))


def test_values_under_which_mastery_lowers_the_score_are_refused():
    with pytest.raises(br.InputError, match="mastery would lower the score"):
        br.Tracer("binary").with_parameters(initial=0.3, learn=0.2, guess=0.7, slip=0.6)


@pytest.mark.parametrize("score", [85, -0.1])
def test_a_score_out_of_range_is_refused_with_its_row(score):
    table = histories([0.5, 0.6, score])
    for use in (br.Tracer().fit, fit_for(Model()).predict):
        with pytest.raises(br.InputError, match=r"Row 2: .* 0 to 1"):
            use(table)


def test_censored_moments_equal_those_of_clipped_normals():
    moments = censored_moments(fit_for(Model()).posterior)
    quantiles = stats.norm.ppf((np.arange(200_000) + 0.5) / 200_000)
    guess, slip = (0.3 + 0.2 * quantiles).clip(0, 1), (0.2 + 0.15 * quantiles).clip(0, 1)
    found = [moments[name].item() for name in EMISSIONS["gaussian"]]
    assert_allclose(found, [guess.mean(), guess.std(), slip.mean(), slip.std()], atol=1e-5)


def test_the_likelihood_ratio_peaks_where_it_is_said_to_turn():
    curve, turn = likelihood_ratio({**EMISSIONS["gaussian"], "slip_sd": 0.08})
    inside = curve.iloc[1:-1].set_index("score")["log_ratio"]
    assert turn == pytest.approx(inside.idxmax(), abs=0.005)
    assert likelihood_ratio({**EMISSIONS["gaussian"], "slip_sd": 0.2})[1] is None

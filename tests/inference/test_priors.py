import math

import pytest

import bayes_review as br


@pytest.mark.parametrize(
    ("dist", "arguments", "message"),
    [
        ("Cauchy", {}, "Unknown prior"),
        ("Beta", {"alpha": 1}, "takes alpha, beta"),
        ("Beta", {"alpha": 1, "beta": -1}, "positive"),
        ("Beta", {"alpha": 1, "beta": "two"}, "must be a number"),
        ("Normal", {"mu": math.nan, "sigma": 1}, "must be a number"),
        ("Uniform", {"lower": 0.5, "upper": 0.2}, "must be below"),
    ],
)
def test_an_impossible_prior_is_refused(dist, arguments, message):
    with pytest.raises(br.InputError, match=message):
        br.Prior(dist, **arguments)


def test_a_partial_prior_keeps_the_rest_of_the_default():
    capped = br.Prior("Beta", alpha=1, beta=2).replaced_by({"upper": 0.3})
    assert capped == br.Prior("Beta", alpha=1, beta=2, upper=0.3) == br.Prior(**capped.to_dict())
    assert capped.support == (0, 0.3)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("emission = ", "not valid TOML"),
        ('emision = "votes"', "'emision'"),
        ("priors = 3", "by parameter name"),
        ('adjust = "no"', "true or false"),
        (None, "Cannot open"),
    ],
)
def test_a_bad_toml_file_is_refused(content, message, tmp_path):
    if content:
        (tmp_path / "model.toml").write_text(content)
    with pytest.raises(br.InputError, match=message):
        br.Tracer.from_toml(tmp_path / "model.toml")

"""A review's helpfulness once votes have come: its prediction is the prior, and they update it."""

import numpy as np
from scipy import special

from bayes_review.data.table import Table
from bayes_review.helpfulness.predictive import Count, Ratio
from bayes_review.inference.draws import TAILS
from bayes_review.inference.laws import BETA_BINOMIAL, NEGATIVE_BINOMIAL


def updated(prior: Ratio | Count, chances: np.ndarray, reviews: Table) -> np.ndarray:
    """Columns of the estimate and its interval. The prior is a mixture along its first axis."""
    if isinstance(prior, Ratio):
        mean, variance = _pooled(chances, *_ratio(prior, reviews))
        size = mean * (1 - mean) / variance - 1
        low, high = (special.betaincinv(mean * size, (1 - mean) * size, tail) for tail in TAILS)
    else:
        mean, variance = _pooled(chances, *_count(prior, reviews))
        low, high = (special.gammaincinv(mean**2 / variance, t) * variance / mean for t in TAILS)
    # A very skewed belief has its mean in one of its tails.
    return np.column_stack([mean, np.minimum(low, mean), np.maximum(high, mean)])


def _ratio(prior: Ratio, reviews: Table) -> tuple[np.ndarray, ...]:
    """The log evidence, and the moments of the chance that a voter finds the review helpful."""
    remedy = "This fit ranks by helpful out of total votes. With no totals, fit on such reviews."
    reviews.refuse((reviews.helpful > 0) & np.isnan(reviews.votes), "helpful", remedy)
    up, down = np.nan_to_num([reviews.helpful, reviews.votes - reviews.helpful])
    votes, location = up + down, special.logit(prior.mean)
    size = prior.concentration + votes
    mean = (prior.concentration * prior.mean + up) / size
    evidence = BETA_BINOMIAL.log_density(up, votes, location, prior.concentration)
    return evidence, mean, mean * (1 - mean) / (1 + size)


def _count(prior: Count, reviews: Table) -> tuple[np.ndarray, ...]:
    """The log evidence, and the moments of the helpful votes that the review draws on average."""
    known, helpful = ~np.isnan(reviews.helpful), np.nan_to_num(reviews.helpful)
    # A censored count is 0 or 1, and these are the odds of 1.
    odds = reviews.censored * prior.shape * prior.mean / (prior.shape + prior.mean)
    one = odds / (1 + odds)
    shape, rate = prior.shape + helpful + one, prior.shape / prior.mean + known
    evidence = NEGATIVE_BINOMIAL.log_density(
        helpful, reviews.censored, np.log(prior.mean), prior.shape
    )
    return known * evidence, shape / rate, (shape + one * (1 - one)) / rate**2


def _pooled(chances: np.ndarray, *parts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    evidence, means, variances = parts
    weights = special.softmax(np.log(chances)[:, None] + evidence, axis=0)
    mean = (weights * means).sum(axis=0)
    return mean, (weights * (variances + (means - mean) ** 2)).sum(axis=0)

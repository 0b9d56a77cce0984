"""The laws of counts against SciPy, on both sides of the limit of a short product."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from bayes_review.inference.laws import BETA_BINOMIAL, NEGATIVE_BINOMIAL, SHORT_PRODUCT

COUNTS = np.array([0, 1, 2, SHORT_PRODUCT, SHORT_PRODUCT + 1, 3000, np.nan])
LOCATIONS = np.array([[-9.0], [0.3], [9.0]])


@pytest.mark.parametrize("spread", [1e-3, 7.0, 1e5])
def test_votes(spread):
    up, down = spread * special.expit([LOCATIONS, -LOCATIONS])
    for unhelpful in COUNTS[:-1]:
        found = BETA_BINOMIAL.log_density(COUNTS, COUNTS + unhelpful, LOCATIONS, spread)
        assert_allclose(
            found, stats.betabinom.logpmf(COUNTS, COUNTS + unhelpful, up, down), atol=1e-8
        )


@pytest.mark.parametrize("spread", [1e-3, 7.0, 1e5])
def test_counts(spread):
    expected = stats.nbinom.logpmf(COUNTS, spread, spread / (spread + np.exp(LOCATIONS)))
    assert_allclose(
        NEGATIVE_BINOMIAL.log_density(COUNTS, 0, LOCATIONS, spread), expected, atol=1e-8
    )

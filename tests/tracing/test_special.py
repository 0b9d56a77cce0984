"""The kernel's special functions against SciPy's."""

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from bayes_review.tracing.vector.grid import grid
from bayes_review.tracing.vector.lanes import LANES
from bayes_review.tracing.vector.special import exp, log, log_gamma, log_normal_cdf, logistic

NAMES = ["exp", "log", "log_gamma", "digamma", "log_cdf", "hazard", "logistic", "complement"]
POINTS = 64 * LANES
POSITIVE = np.geomspace(1e-100, 1e12, POINTS // 2), np.linspace(0.01, 30, POINTS // 2)
TAILS = np.sinh(np.linspace(-9, 9, POINTS))  # out to 4,000 standard deviations


@numba.njit
def _evaluate(points, results):
    x, out = grid(points), grid(results)
    for row in range(len(points)):
        out[row, 0], out[row, 1] = exp(x[row, 0]), log(x[row, 0])
        out[row, 2], out[row, 3] = log_gamma(x[row, 0])
        out[row, 4], out[row, 5] = log_normal_cdf(x[row, 0])
        out[row, 6], out[row, 7] = logistic(x[row, 0])


def hazard(z):
    return np.sqrt(2 / np.pi) / special.erfcx(-z / np.sqrt(2))


@pytest.mark.parametrize(
    ("name", "points", "expected", "atol"),
    [
        ("exp", np.linspace(-700, 699, POINTS), np.exp, 0),
        ("log", np.geomspace(1e-300, 1e300, POINTS), np.log, 0),
        ("log", np.linspace(0.5, 2, POINTS), np.log, 1e-15),
        ("log_gamma", np.concatenate(POSITIVE), special.gammaln, 1e-13),
        ("digamma", np.concatenate(POSITIVE), special.digamma, 1e-12),
        ("log_cdf", TAILS, stats.norm.logcdf, 1e-13),
        ("hazard", TAILS, hazard, 1e-13),
        ("logistic", np.linspace(-600, 600, POINTS), special.expit, 0),
        ("complement", np.linspace(-600, 600, POINTS), lambda x: special.expit(-x), 0),
    ],
)
def test_equals_scipy(name, points, expected, atol):
    results = np.empty((POINTS // LANES, len(NAMES), LANES))
    _evaluate(points.reshape(-1, 1, LANES), results)
    assert_allclose(results[:, NAMES.index(name)].ravel(), expected(points), rtol=1e-12, atol=atol)

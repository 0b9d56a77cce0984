import numpy as np
import pytest

import bayes_review as br
from benchmarks import workloads
from benchmarks.peers.comparison import PLAIN_PRIORS
from benchmarks.peers.scan_model import scan_model

ROUNDING = 1e-9


def density(model, point):
    """Interpreted, as compiling would take longer than the rest of these tests."""
    function = model.logp_dlogp_function(ravel_inputs=True, mode="FAST_COMPILE")
    function.set_extra_values({})
    return np.append(*function(point))


@pytest.mark.parametrize("lengths", [[1, 2, 5, 5, 12], [6, 6, 6]])
def test_the_scan_model_is_the_default_tracer(lengths):
    scores = workloads.histories(np.array(lengths))
    scores.loc[[0, 4], "score"] = 0.0, 1.0
    point = np.random.default_rng(1).normal(-1, 0.5, 6)
    model = br.Tracer(priors=PLAIN_PRIORS).build(scores)
    ours, theirs = density(model, point), density(scan_model(scores), point)
    np.testing.assert_allclose(theirs, ours, rtol=ROUNDING)

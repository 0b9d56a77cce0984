import numpy as np
import pytest

from bayes_review.data.simulate import simulate_scores
from bayes_review.paper import protocol


@pytest.fixture(scope="package", autouse=True)
def in_this_process():
    """Worker processes would each compile the models again."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            protocol, "parallel_map", lambda function, tasks, processes: map(function, tasks)
        )
        yield


@pytest.fixture(scope="package")
def learners():
    """Simulated people whose `care` rises and `typos` fall with mastery. `noise` means nothing."""
    log = simulate_scores(120, (8, 16), learn=0.06, guess_sd=0.1, slip_sd=0.1, seed=1)
    rng = np.random.default_rng(2)
    log["care"] = log["true_mastery"] + rng.normal(0, 0.3, len(log))
    log["typos"] = np.exp(rng.normal(-log["true_mastery"], 0.5))
    log.loc[0, "typos"] = 40.0  # squeezes every other value into a sliver of the scaled range
    log["noise"] = rng.random(len(log))
    return log

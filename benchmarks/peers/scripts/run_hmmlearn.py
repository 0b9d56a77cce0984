"""hmmlearn's point estimate of a two-state Gaussian model that never forgets."""

import json
import sys
import timeit
from importlib.metadata import version

import numpy as np
import pandas as pd
from hmmlearn.hmm import GaussianHMM


def main(path: str, repeats: int) -> dict:
    table = pd.read_csv(path)
    scores, lengths = table[["score"]].to_numpy(), table.groupby("person", sort=False).size()
    # One good start, its faster recursion, and enough iterations to meet its own tolerance.
    model = GaussianHMM(2, n_iter=1000, init_params="", implementation="scaling")

    def fit() -> None:
        model.startprob_ = np.array([0.5, 0.5])
        model.transmat_ = np.array([[0.8, 0.2], [0.0, 1.0]])
        model.means_ = np.quantile(scores, [[0.25], [0.75]])
        model.covars_ = np.full((2, 1), scores.var())
        model.fit(scores, lengths.to_numpy())

    seconds = np.median(timeit.repeat(fit, number=1, repeat=repeats))
    (low, high), (guess_sd, slip_sd) = model.means_.ravel(), np.sqrt(model.covars_.ravel())
    return {
        "name": f"hmmlearn {version('hmmlearn')}",
        "seconds": seconds,
        "estimates": {
            "initial": model.startprob_[1],
            "learn": model.transmat_[0, 1],
            "guess_mean": low,
            "guess_sd": guess_sd,
            "slip_mean": 1 - high,
            "slip_sd": slip_sd,
        },
    }


if __name__ == "__main__":
    print(json.dumps(main(sys.argv[1], **json.loads(sys.argv[2]))))

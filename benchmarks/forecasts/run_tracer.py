"""Our side, as a script like each peer's, so that its memory is measured in the same way."""

import json
import sys

import pandas as pd

import bayes_review as br
from benchmarks.peers.comparison import caveat, warm


def main(path: str, emission: str, repeats: int) -> dict:
    table = pd.read_csv(path)
    held_out = table.pop("test")
    train, test = table[~held_out], table[held_out]

    def forecast() -> tuple:
        fit = br.Tracer(emission, "continuous").fit(train, seed=1)
        return fit, fit.score(test)

    seconds, (fit, scored) = warm(forecast, repeats)
    return {
        "name": f"bayes-review{caveat(fit)}",
        "seconds": seconds,
        "predicted": scored["predicted"].tolist(),
    }


if __name__ == "__main__":
    print(json.dumps(main(sys.argv[1], **json.loads(sys.argv[2]))))

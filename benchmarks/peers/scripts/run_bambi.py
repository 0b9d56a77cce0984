"""Bambi's posterior for a linear regression of `score` on every other column."""

import json
import sys
from importlib.metadata import version

import bambi
import pandas as pd


def main(path: str) -> dict:
    table = pd.read_csv(path)
    features = list(table.columns.drop("score"))
    model = bambi.Model(f"score ~ {' + '.join(features)}", table)
    posterior = model.fit(draws=1000, chains=4, random_seed=1, progressbar=False)["posterior"]
    return {
        "name": f"Bambi {version('bambi')}",
        # Its own clock, which leaves out building and compiling the model.
        "seconds": posterior.attrs["sampling_time"],
        "estimates": {name: float(posterior[name].mean()) for name in [*features, "sigma"]},
    }


if __name__ == "__main__":
    print(json.dumps(main(sys.argv[1])))

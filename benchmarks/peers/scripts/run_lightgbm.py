"""LightGBM on history features: 200 trees of 40 leaves."""

import json
import sys

import lightgbm
import numpy as np
import pandas as pd
from forecasting import timed
from history_features import history_features

TREES = 200
SETTINGS = {"num_leaves": 40, "learning_rate": 0.05, "force_col_wise": True, "verbose": -1}


def boost(
    features: dict[str, np.ndarray], table: pd.DataFrame, emission: str, threads: int = 0
) -> np.ndarray:
    values, test = np.stack(list(features.values()), 1, dtype=np.float32), table["test"].to_numpy()
    train = lightgbm.Dataset(values[~test], table["score"].to_numpy()[~test])
    objective = "binary" if emission == "binary" else "regression"
    model = lightgbm.train(
        SETTINGS | {"objective": objective, "num_threads": threads}, train, TREES
    )
    return model.predict(values[test], num_threads=threads)


def main(path: str, emission: str, repeats: int) -> dict:
    table = pd.read_csv(path)

    def answer(threads: int, label: str) -> dict:
        name = f"LightGBM {lightgbm.__version__}, {label}"
        return timed(
            name, lambda: boost(history_features(table), table, emission, threads), repeats
        )

    # Its threads spin as they wait, so any other work on the machine can make one the faster.
    return min(answer(1, "one thread"), answer(0, "all threads"), key=lambda each: each["seconds"])


if __name__ == "__main__":
    print(json.dumps(main(sys.argv[1], **json.loads(sys.argv[2]))))

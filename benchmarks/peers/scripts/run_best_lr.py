"""Best-LR (Gervet et al. 2020): logistic regression on items, skills and counts of practice."""

import json
import sys

import numpy as np
import pandas as pd
import sklearn
from forecasting import Histories, codes, pairs, timed
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits


def design(table: pd.DataFrame) -> sparse.csr_array:
    person, score = table["person"].to_numpy(), table["score"].to_numpy(float)
    item, rows = codes(table["item"]), np.arange(len(table))
    counts = [*_practice(person, score), *_practice(pairs(person, item), score)]
    blocks = [
        sparse.csr_array(np.column_stack(counts)),
        sparse.csr_array((np.ones(len(rows)), (rows, item))),
    ]
    if "skill" in table:
        label, labels = pd.factorize(table["skill"].astype(str), use_na_sentinel=False)
        row, skill = sparse.csr_array(pd.Series(labels).str.get_dummies("~~"))[label].nonzero()
        by_skill = np.ones(len(row)), *_practice(pairs(person[row], skill), score[row])
        shape = len(rows), skill.max() + 1
        blocks += [sparse.csr_array((values, (row, skill)), shape) for values in by_skill]
    return sparse.hstack(blocks, format="csr")


def _practice(key: np.ndarray, score: np.ndarray) -> list[np.ndarray]:
    """Earlier attempts and earlier successes, on the paper's log scale."""
    histories = Histories(key)
    counts = histories.count, histories.earlier_sum(score[histories.order])
    return [np.log1p(each)[histories.places] for each in counts]


def forecast(table: pd.DataFrame) -> np.ndarray:
    values, test = design(table), table["test"].to_numpy()
    with threadpool_limits(1):  # Sparse products use one core, and idle threads only spin.
        model = LogisticRegression(max_iter=1000).fit(values[~test], table["score"][~test])
    return model.predict_proba(values[test])[:, 1]


def main(path: str, repeats: int, **_: object) -> dict:
    table = pd.read_csv(path)
    return timed(f"Best-LR, scikit-learn {sklearn.__version__}", lambda: forecast(table), repeats)


if __name__ == "__main__":
    print(json.dumps(main(sys.argv[1], **json.loads(sys.argv[2]))))

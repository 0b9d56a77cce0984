"""Features for gradient boosting. None of a row's depends on its own score or on a later one."""

import numpy as np
import pandas as pd
from forecasting import Histories, codes, pairs
from scipy.signal import lfilter

FOLDS = 5
IMAGINED_ROWS = 5  # at the wider mean, which steady that of a rare skill or item
DECAYS = (0.7, 0.95)


def history_features(table: pd.DataFrame) -> dict[str, np.ndarray]:
    person, test = table["person"].to_numpy(), table["test"].to_numpy()
    score, time = table["score"].to_numpy(float), table["time"].to_numpy(float)
    fold = np.where(test, FOLDS, person % FOLDS)
    features, keys = {}, {"person": person}
    expected = np.full(len(table), score[~test].mean())
    for name in ("skill", "item"):
        if name in table:
            code = codes(table[name])
            total, rows = (_in_other_folds(code, fold, each) for each in (score, None))
            expected = (total + IMAGINED_ROWS * expected) / (rows + IMAGINED_ROWS)
            features[f"{name}_mean"], keys[f"person_{name}"] = expected, pairs(person, code)
    for name, key in keys.items():
        histories = Histories(key)
        ordered = (values[histories.order] for values in (score, score - expected, time))
        for feature, values in _running(histories, *ordered).items():
            features[f"{name}_{feature}"] = values.astype(np.float32)[histories.places]
    return features


def _in_other_folds(code: np.ndarray, fold: np.ndarray, values: np.ndarray | None) -> np.ndarray:
    """A sum, or else a count, over the training rows with this code outside the row's fold."""
    width = FOLDS + 1
    sums = np.bincount(code * width + fold, values, (code.max() + 1) * width).reshape(-1, width)
    sums[:, FOLDS] = 0
    return sums.sum(axis=1)[code] - sums[code, fold]


def _running(
    histories: Histories, score: np.ndarray, residual: np.ndarray, time: np.ndarray
) -> dict[str, np.ndarray]:
    count = histories.count
    return {
        "count": count,
        "mean": histories.earlier_sum(score) / np.where(count > 0, count, np.nan),
        "residual": histories.earlier_sum(residual) / (count + IMAGINED_ROWS),
        **{f"last_{lag}": histories.lagged(residual, lag) for lag in (1, 2, 3)},
        **{f"moving_{decay}": _moving_average(histories, residual, decay) for decay in DECAYS},
        "gap": time - histories.lagged(time),
    }


def _moving_average(histories: Histories, values: np.ndarray, decay: float) -> np.ndarray:
    # One filter runs through all histories, and then each sheds what it inherited.
    running = lfilter([0, 1 - decay], [1, -decay], values)
    fading = decay ** np.arange(histories.count.max() + 1)
    return running - fading[histories.count] * running[histories.start]

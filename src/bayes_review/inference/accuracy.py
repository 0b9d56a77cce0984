"""How close predictions came."""

import numpy as np


def accuracy(observed: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """Correlation, Efron's R², mean absolute error and root mean squared error."""
    error, varied = observed - predicted, np.ptp(observed) > 0
    return {
        "r": np.corrcoef(predicted, observed)[0, 1] if varied and np.ptp(predicted) else np.nan,
        "r2": 1 - np.mean(error**2) / np.var(observed) if varied else np.nan,
        "mae": np.abs(error).mean(),
        "rmse": np.sqrt(np.mean(error**2)),
    }

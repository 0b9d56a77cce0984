"""Posterior draws, thinned or reduced to an estimate with its interval."""

import numpy as np

INTERVAL = 0.9
TAILS = (0.05, 0.95)


def with_ends(name: str) -> list[str]:
    return [name, f"{name}_low", f"{name}_high"]


def evenly(total: int, wanted: int) -> np.ndarray:
    """Evenly spaced positions, which repeat if more are wanted than there are."""
    return (np.arange(wanted) * total + total // 2) // wanted


def mean_and_interval(draws: np.ndarray) -> np.ndarray:
    """Mean, low and high, in place of the last axis, which is left sorted."""
    draws.sort(axis=-1)
    low, high = (round(tail * (draws.shape[-1] - 1)) for tail in TAILS)
    mean = draws.mean(axis=-1)
    # Near 0 or 1 a few draws can pull the mean past a quantile, and the interval follows it.
    ends = np.minimum(draws[..., low], mean), np.maximum(draws[..., high], mean)
    return np.stack([mean, *ends], axis=-1)

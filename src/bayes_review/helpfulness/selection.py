"""Choosing among correlated features, and scaling those kept to [0, 1]."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

MAX_CORRELATION = 0.8
OFTEN_MISSING = 0.01  # the share of rows from which being missing is a feature of its own


def drop_reasons(features: pd.DataFrame, target: np.ndarray, *, select: bool) -> dict[str, str]:
    """The features to leave out, each with why.

    One that never varies always goes. With `select`, features are taken in order of their
    correlation with the target, and one goes if it is too like one already taken.
    """
    values = features.to_numpy()
    varies = np.fmax.reduce(values) > np.fmin.reduce(values)
    dropped = dict.fromkeys(features.columns[~varies], "it does not vary")
    if not select or not varies.any():
        return dropped
    names, centred = features.columns[varies], values[:, varies] - np.nanmean(values[:, varies], 0)
    correlation = np.corrcoef(np.nan_to_num(centred), target, rowvar=False)
    kept: list[int] = []
    for feature in np.argsort(-np.abs(correlation[-1, :-1]).round(12), kind="stable"):
        alike = [other for other in kept if abs(correlation[feature, other]) > MAX_CORRELATION]
        if alike:
            dropped[names[feature]] = (
                f"it correlates {correlation[feature, alike[0]]:.2f} with {names[alike[0]]}, "
                "which follows helpfulness at least as closely"
            )
        else:
            kept.append(feature)
    return dropped


class Scaling(NamedTuple):
    """The training range of each feature."""

    names: list[str]
    low: list[float]
    high: list[float]
    mean: list[float]  # what a missing value takes
    flagged: dict[str, float]  # features with an indicator of being missing, and how often they are

    @classmethod
    def learn(cls, features: pd.DataFrame) -> Self:
        values = features.to_numpy()
        # Features that go missing together share one indicator.
        patterns: dict[bytes, tuple[str, float]] = {}
        for name, missing in zip(features.columns, np.isnan(values).T, strict=True):
            if missing.mean() >= OFTEN_MISSING:
                patterns.setdefault(missing.tobytes(), (name, float(missing.mean())))
        low, high, mean = (f(values, axis=0).tolist() for f in (np.nanmin, np.nanmax, np.nanmean))
        return cls(list(features.columns), low, high, mean, dict(patterns.values()))

    @property
    def columns(self) -> list[str]:
        return [*self.names, *(f"{name}_missing" for name in self.flagged)]

    @property
    def centre(self) -> np.ndarray:
        """The training mean of each column."""
        means = np.subtract(self.mean, self.low) / np.subtract(self.high, self.low)
        return np.r_[means, list(self.flagged.values())]

    def apply(self, features: pd.DataFrame) -> np.ndarray:
        """A value outside the training range counts as the nearer end of it."""
        values = features[self.names].to_numpy()
        missing = np.isnan(values)
        scaled = (np.where(missing, self.mean, values) - self.low) / np.subtract(
            self.high, self.low
        )
        flags = missing[:, [self.names.index(name) for name in self.flagged]]
        return np.hstack([np.clip(scaled, 0, 1), flags])

"""Rows that hold a class's statistics, and no person's marks."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayes_review.data.reader.cells import Floats, scores
from bayes_review.data.reader.vocabulary import HIGHEST, LOWEST, STATISTIC, STATISTIC_OR_NAME


def labelled(labels: pd.Series, pattern: str) -> NDArray[np.bool_]:
    """Which labels are this pattern, give or take a closing mark."""
    codes, distinct = pd.factorize(labels.astype("str").fillna(""))
    return np.array(distinct.str.fullmatch(rf"(?i)(?:{pattern})[.:]?"))[codes]


def summary_rows(labels: pd.Series, marks: pd.Series | Floats | None = None) -> NDArray[np.bool_]:
    """Max, Min and SD may be pupils. They count only beside another statistic, if the marks fit."""
    sure, unsure = labelled(labels, STATISTIC), labelled(labels, STATISTIC_OR_NAME)
    if not unsure.any():
        return sure
    unsure &= ~labels.duplicated(keep=False).to_numpy()
    if marks is not None:
        values = scores(marks)[:, None] if isinstance(marks, pd.Series) else marks
        values = np.where(np.isfinite(values), values, np.nan)
        for pattern, sign in ((HIGHEST, 1), (LOWEST, -1)):
            extreme = np.fmax.reduce(sign * values[~sure & ~unsure], initial=-np.inf)
            unsure &= ~(labelled(labels, pattern) & (sign * values < extreme).any(axis=1))
    either = np.pad(sure | unsure, 1)
    return sure | (unsure & (either[:-2] | either[2:]))

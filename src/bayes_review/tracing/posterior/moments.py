"""A Gaussian fit's two states, as the scores show them."""

import numpy as np
import pandas as pd
import xarray as xr

from bayes_review.inference.laws import CENSORED_NORMAL


def censored_moments(posterior: xr.Dataset) -> xr.Dataset:
    """Guess and slip as moments of the scores that each state gives, like the heuristic's."""
    moments = xr.Dataset()
    for state in ("guess", "slip"):
        names = f"{state}_mean", f"{state}_sd"
        moments.update(
            dict(zip(names, CENSORED_NORMAL.moments(*map(posterior.get, names)), strict=True))
        )
    return moments


def likelihood_ratio(parameters: dict[str, float]) -> tuple[pd.DataFrame, float | None]:
    """The log evidence for mastery that each score gives, and the score where that turns, if any.

    With unequal spreads it is a parabola, so past the turn a higher score counts for less.
    """
    means = np.array([parameters["guess_mean"], 1 - parameters["slip_mean"]])
    sds = np.array([parameters["guess_sd"], parameters["slip_sd"]])
    scores = np.linspace(0, 1, 101)
    guess, mastered = CENSORED_NORMAL.log_density(scores[:, None], 0, means, sds).T
    curvature = np.diff(sds**-2)[0]
    turn = np.diff(means / sds**2)[0] / curvature if curvature else np.inf
    curve = pd.DataFrame({"score": scores, "log_ratio": mastered - guess})
    return curve, float(turn) if 0 < turn < 1 else None

"""Whether a model describes the data, and whether its sampler can be trusted."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bayes_review.drawing.style import (
    BLUE,
    COLOURS,
    GREY,
    INK,
    axes,
    band,
    legend_above,
    log_scale,
    spans_decades,
)
from bayes_review.inference.result import Fit

DRAWS_SHOWN = 250  # of each chain


def plot_calibration(
    calibration: pd.DataFrame, ax: Axes | None = None, *, highlight: str | None = None
) -> Axes:
    """How often each model's intervals held the score. With a `highlight`, the rest are grey."""
    ax = axes(ax)
    for model, curve in calibration.groupby("model", sort=False):
        faint = highlight not in (None, model)
        style = {"color": GREY, "linewidth": 0.7, "zorder": 1} if faint else {"label": model}
        ax.plot(curve["nominal"], curve["covered"], **style)
    _diagonal(ax, 0, 1)
    ax.set(xlabel="Size of the interval", ylabel="Share of scores inside")
    legend_above(ax, columns=1)
    return ax


def plot_reliability(reliability: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Mean outcomes against forecasts, give or take two standard errors."""
    ax = axes(ax)
    predicted, observed, error = reliability[["predicted", "observed", "se"]].to_numpy().T
    ax.errorbar(predicted, observed, 2 * error, fmt="o", color=BLUE, markersize=4.5)
    _diagonal(ax, predicted.min(), predicted.max())
    ax.set(xlabel="Forecast", ylabel="Mean outcome")
    ax.locator_params(nbins=5)
    if spans_decades(predicted):
        log_scale(ax, "x")
        log_scale(ax, "y")
    return ax


def plot_predictive_check(checks: pd.DataFrame, name: str, ax: Axes | None = None) -> Axes:
    """One check of `predictive_checks`: the data, against 90% of the model's replicates."""
    ax = axes(ax)
    rows = checks.set_index("check").loc[[name]]
    band(ax, rows["x"], rows["mean"], rows["low"], rows["high"], label="the model")
    ax.plot(rows["x"], rows["observed"], "o", color=INK, markersize=4, label="the data")
    measure, _, along = name.partition(" by ")
    ax.set(xlabel=along.capitalize(), ylabel=measure.capitalize())
    ax.locator_params(axis="y", nbins=5)
    legend_above(ax)
    return ax


def plot_chains(fit: Fit, name: str, ax: Axes | None = None) -> Axes:
    """One parameter along each chain, thinned. Chains that converged lie on top of each other."""
    ax = axes(ax)
    chains = fit.posterior[name].to_numpy()
    draws = np.arange(chains.shape[1])[:: -(-chains.shape[1] // DRAWS_SHOWN)]
    for place, chain in enumerate(chains):
        colour = COLOURS[place % len(COLOURS)]
        ax.plot(draws, chain[draws], color=colour, linewidth=0.6, alpha=0.7)
    ax.set_xlabel("Draw")
    ax.set_ylabel(name, parse_math=False)
    return ax


def _diagonal(ax: Axes, start: float, end: float) -> None:
    ax.plot([start, end], [start, end], color=INK, linewidth=0.8, linestyle=":")

"""What makes a review helpful."""

from typing import Protocol

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bayes_review.drawing.style import (
    BLUE,
    GREY,
    axes,
    band,
    forest,
    name_rows,
    zero_line,
)
from bayes_review.text.feature_names import feature_name

SKEWED = 20  # a range this many times the median reads better on a log scale


class Regression(Protocol):
    def weights(self) -> pd.DataFrame: ...
    def effects(self) -> pd.DataFrame: ...


def plot_weights(weights: Regression | pd.DataFrame, ax: Axes | None = None) -> Axes:
    """A forest plot of a fit, or of its `weights()`. Grey intervals cover zero."""
    ax = axes(ax)
    table = weights if isinstance(weights, pd.DataFrame) else weights.weights()
    table = table.sort_values("mean", ascending=False)[["mean", "low", "high"]]
    clear = ((table["low"] > 0) | (table["high"] < 0)).to_numpy()
    for rows, colour in ((clear, BLUE), (~clear, GREY)):
        mean, low, high = table[rows].to_numpy().T
        forest(ax, np.flatnonzero(rows), mean, low, high, colour)
    name_rows(ax, table.index.map(feature_name))
    zero_line(ax, vertical=True)
    ax.set_xlabel("Effect, from lowest to highest")
    return ax


def plot_effect(effects: Regression | pd.DataFrame, name: str, ax: Axes | None = None) -> Axes:
    """One effect of a fit, or of its `effects()`, with a 90% band."""
    ax = axes(ax)
    table = effects if isinstance(effects, pd.DataFrame) else effects.effects()
    curve = table.set_index("effect").loc[[name], ["value", "mean", "low", "high"]]
    value, mean, low, high = curve.to_numpy().T
    band(ax, value, mean, low, high)
    zero_line(ax)
    ax.locator_params(nbins=4)
    if name.endswith("_missing"):
        ax.set_xticks([0, 1], ["no", "yes"])
    elif value.min() >= 0 and value.max() > max(SKEWED * np.median(value), 100):
        ax.set_xscale("symlog", linthresh=1)
        ticks = 10 ** np.arange(0, np.log10(value.max()), 1 + (value.max() > 1e4))
        ticks = ticks[ticks >= value.min()]
        ax.set_xticks(ticks, [f"{tick:,.0f}" for tick in ticks])
    ax.set_xlabel(feature_name(name), parse_math=False)
    return ax


def plot_subskills(features: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Each feature's weight against its learning rate, from `Subskills.features()`."""
    ax = axes(ax)
    table = features.sort_values("weight")
    ax.hlines(table["weight"], table["learn_low"], table["learn_high"], color=BLUE, alpha=0.6)
    ax.vlines(table["learn"], table["weight_low"], table["weight_high"], color=BLUE, alpha=0.6)
    ax.plot(table["learn"], table["weight"], "o", color=BLUE, markersize=4.5)
    # Names stand evenly in the margin, where they cannot overlap.
    for place, (name, row) in enumerate(table.iterrows()):
        ax.annotate(
            feature_name(str(name)),
            (row["learn"], row["weight"]),
            (1.04, (place + 0.5) / len(table)),
            textcoords="axes fraction",
            arrowprops={"arrowstyle": "-", "color": GREY, "linewidth": 0.4, "relpos": (0, 0.5)},
            verticalalignment="center",
            fontsize="small",
            parse_math=False,
        )
    zero_line(ax)
    ax.set(xlabel="Learning rate", ylabel="Weight")
    return ax


def plot_profiles(profiles: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The median and middle 90% of people on each sub-skill. Pass one row for one person."""
    ax = axes(ax)
    median, low, high = profiles.quantile([0.5, 0.05, 0.95]).to_numpy()
    order = np.lexsort([-median, low - high])
    forest(ax, np.arange(len(order)), median[order], low[order], high[order])
    name_rows(ax, profiles.columns[order].map(feature_name))
    ax.axvline(0.5, color=GREY, linewidth=0.8, zorder=0)
    ax.set(xlabel="Share of reviews beaten", xlim=(0, 1))
    return ax

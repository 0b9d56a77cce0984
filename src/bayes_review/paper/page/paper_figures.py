"""The figures of the paper's experiment, each drawn from one of its tables."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator

from bayes_review.drawing.abilities import plot_four_curves
from bayes_review.drawing.style import (
    BLUE,
    GREEN,
    INK,
    ORANGE,
    PURPLE,
    legend_above,
    name_rows,
    zero_line,
)
from bayes_review.paper.controls import CONTROLS


def beaten(errors: pd.DataFrame, control: str) -> pd.Series:
    """Whether each tracing beats this control."""
    return errors["beats"].map(lambda names: control in names.split())


def plot_reviewers(reviewers: pd.DataFrame, fewest: int, most: int, ax: Axes) -> None:
    ax.plot(reviewers["reviews"], reviewers["reviewers"], "o", color=BLUE, markersize=3)
    kept = fewest - 0.5, min(most, reviewers["reviews"].max()) + 0.5
    ax.axvspan(*kept, color=ORANGE, alpha=0.15, linewidth=0, label="kept")
    wide = reviewers["reviews"].max() > 100 * reviewers["reviews"].min()
    ax.set(xlabel="Reviews written", ylabel="Reviewers", yscale="log")
    ax.set_xscale("log" if wide else "linear")
    _plain_log_ticks(ax)
    legend_above(ax)


def plot_sweep_accuracy(sweep: pd.DataFrame, ax: Axes) -> None:
    ax.plot(sweep["min_votes"], sweep["r"], "o-", color=BLUE, markersize=3, label="these data")
    ax.plot(sweep["min_votes"], sweep["published_r"], "D", color=ORANGE, label="published")
    zero_line(ax)
    ax.set(xlabel="Minimum votes", ylabel="Held-out correlation")
    legend_above(ax)


def plot_sweep_sizes(sweep: pd.DataFrame, ax: Axes) -> None:
    for name, colour in (("reviews", BLUE), ("reviewers", GREEN)):
        ax.plot(sweep["min_votes"], sweep[name].where(sweep[name] > 0), color=colour, label=name)
    ax.set(xlabel="Minimum votes", yscale="log")
    _plain_log_ticks(ax)
    legend_above(ax)


def plot_controls(errors: pd.DataFrame, ax: Axes) -> None:
    """A control's mark is filled where the tracing beats it."""
    rows = np.arange(len(errors))
    ax.barh(rows, errors["rmse"], height=0.7, color=BLUE, alpha=0.35, label="tracing")
    styles = zip(CONTROLS, "sD^o", (INK, ORANGE, GREEN, PURPLE), strict=True)
    for place, (name, marker, colour) in enumerate(styles):
        # Each at its own height, since controls often come to the same value.
        x, y = errors[name].to_numpy(), rows + 0.17 * (place - 1.5)
        won = beaten(errors, name).to_numpy()
        ax.plot(x, y, marker, color=colour, ms=5, fillstyle="none", label=name.replace("_", " "))
        ax.plot(x[won], y[won], marker, color=colour, ms=5)
    name_rows(ax, errors["tracing"] + "\n" + errors["fitter"])
    ax.set_xlabel("Knowledge RMSE")
    legend_above(ax, 3)


def plot_thresholds(thresholds: pd.DataFrame, ax: Axes) -> None:
    votes = thresholds.drop_duplicates("threshold")
    ax.plot(votes["threshold"], votes["votes_mastery"], "o-", color=BLUE, label="votes")
    for (name, rows), colour in zip(thresholds.groupby("tracing"), (GREEN, ORANGE), strict=True):
        ax.plot(rows["threshold"], rows["mastery"], "o-", color=colour, label=name)
    ax.set(xlabel="Threshold", ylabel="Mean final mastery", ylim=(-0.03, 1.03))
    ax.set_xticks(votes["threshold"])
    legend_above(ax, 3)


def plot_curves(curves: pd.DataFrame, ax: Axes) -> None:
    ratio, model = (
        curves.rename(columns=lambda name, prefix=prefix: name.removeprefix(prefix))
        for prefix in ("ratio_", "model_")
    )
    plot_four_curves(curves["ratio"], curves["model_score"], ratio, model, ax)


def _plain_log_ticks(ax: Axes) -> None:
    """The pages draw no mathematical text, which a log axis uses by default."""
    for axis in (ax.xaxis, ax.yaxis):
        if axis.get_scale() == "log":
            low, high = axis.get_view_interval()
            if high < 100 * low:
                axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            axis.set_major_formatter("{x:,.10g}")
            axis.set_minor_formatter("")

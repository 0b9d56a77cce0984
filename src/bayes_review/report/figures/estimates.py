"""Whether people improve, what the fitters estimate, and how the models forecast."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bayes_review.drawing.style import (
    BLUE,
    COLOURS,
    GREY,
    INK,
    axes,
    forest,
    legend_above,
    name_rows,
    zero_line,
)
from bayes_review.evaluation.verdict import LearningEvidence
from bayes_review.inference.result import Fit
from bayes_review.tracing.model.emissions import EMISSIONS
from bayes_review.tracing.posterior.moments import likelihood_ratio


def plot_verdict(evidence: LearningEvidence, ax: Axes | None = None) -> Axes:
    """The change within people and its 95% interval, against no change."""
    ax = axes(ax)
    values = np.array([evidence.change, evidence.low, evidence.high])
    if evidence.measure != "score":
        values = np.expm1(values)
        ax.xaxis.set_major_formatter(lambda value, _: f"{value:z.0%}")
    change, low, high = values
    forest(ax, [0], [change], [low], [high], GREY if evidence.verdict == "no evidence" else BLUE)
    reach = 1.2 * np.abs(np.nan_to_num(values)).max() or 1
    for place, side, label in ((0, "left", "worse"), (1, "right", "better")):
        ax.text(place, 0.95, label, ha=side, va="top", transform=ax.transAxes)
    if evidence.inseparable_from:
        ax.set_xlabel("Raw trend: its cause cannot be told")
    zero_line(ax, vertical=True)
    ax.spines["left"].set_visible(False)
    ax.set(xlim=(-reach, reach), ylim=(-1, 1.6), yticks=[])
    ax.locator_params(axis="x", nbins=6)
    return ax


def plot_parameters(parameters: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Each model's estimates with their 90% intervals, from `compare_parameters`."""
    ax = axes(ax)
    names, models = (parameters.index.unique(level) for level in ("parameter", "model"))
    for place, model in enumerate(models):
        rows = parameters.xs(model, level="model")
        y = names.get_indexer(rows.index) + 0.8 * ((place + 0.5) / len(models) - 0.5)
        label = f"{model} (bootstrap)" if (rows["draws"] == "bootstrap").all() else model
        colour = COLOURS[place % len(COLOURS)]
        forest(ax, y, rows["estimate"], rows["low"], rows["high"], colour, label)
    for row in range(0, len(names), 2):
        ax.axhspan(row - 0.5, row + 0.5, color=GREY, alpha=0.1, linewidth=0)
    name_rows(ax, names)
    legend_above(ax, columns=1)
    return ax


def plot_comparison(comparison: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """How far each model's RMSE is behind the lowest, give or take two standard errors.

    Takes the result of `compare`. RMSE is the one measure that holds across emissions, though
    not between ratios and counts: where there are both, the counts are left out.
    """
    ax = axes(ax)
    counts = comparison["emission"].map(lambda name: not EMISSIONS[name].bounded)
    table = comparison[counts == counts.iloc[0]].sort_values("rmse_diff")
    bayesian = ~table["fitter"].isin(["baseline", "heuristic"]).to_numpy()
    for rows, colour in ((bayesian, BLUE), (~bayesian, GREY)):
        gap, error = table.loc[rows, ["rmse_diff", "rmse_diff_se"]].to_numpy().T
        forest(ax, np.flatnonzero(rows), gap, gap - 2 * error, gap + 2 * error, colour)
    name_rows(ax, table.index)
    zero_line(ax, vertical=True)
    ax.set_xlabel("Extra error (RMSE)")
    ax.locator_params(axis="x", nbins=4)
    return ax


def plot_likelihood_ratio(fit: Fit, ax: Axes | None = None) -> Axes:
    """The evidence for mastery that each score gives under a Gaussian fit, and where it turns."""
    ax = axes(ax)
    curve, turn = likelihood_ratio(fit.parameters)
    score, log_ratio = curve[["score", "log_ratio"]].to_numpy().T
    ax.plot(score[1:-1], log_ratio[1:-1], color=BLUE)
    # Exactly 0 and exactly 1 hold a whole tail each, and so lie off the curve.
    ax.plot(score[[0, -1]], log_ratio[[0, -1]], "o", color=BLUE, markersize=4.5)
    if turn is not None:
        ax.axvline(turn, color=INK, linewidth=0.8, linestyle=":", label=f"turns at {turn:.2f}")
        legend_above(ax)
    zero_line(ax)
    ax.set(xlabel="Score", ylabel="Log likelihood ratio")
    return ax

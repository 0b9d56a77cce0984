"""People, and how each of them moves."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bayes_review.drawing.style import (
    BLUE,
    GREY,
    ORANGE,
    axes,
    band,
    legend_above,
    log_scale,
    spans_decades,
)
from bayes_review.inference.draws import with_ends

BINS = 25
RANKED = 100  # more intervals than this would merge into one block


def plot_skill(people: pd.DataFrame, ax: Axes | None = None, *, column: str = "ability") -> Axes:
    """A histogram of one column of a fit's `people`, such as "ability" or "mastery"."""
    ax = axes(ax)
    values = people[column].dropna().round(9)
    edges = np.histogram_bin_edges(values, BINS, (0, 1) if column == "mastery" else None)
    if column == "ability" and spans_decades(values):
        edges = np.geomspace(values.min(), values.max(), BINS + 1)
        log_scale(ax, "x")
    ax.hist(values, edges.tolist(), color=BLUE, edgecolor="white", linewidth=0.8)
    ax.set(xlabel=column.replace("_", " ").capitalize(), ylabel=_who(people))
    ax.locator_params(axis="y", integer=True, nbins=5)
    return ax


def plot_ranking(people: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """People in order of ability, evenly sampled, each with the 90% interval about that person."""
    ax = axes(ax)
    places = np.linspace(0, len(people) - 1, min(len(people), RANKED)).round().astype(int)
    ranked = people.sort_values("ability", ascending=False).iloc[places]
    ability, low, high = ranked[with_ends("ability")].to_numpy().T
    ax.vlines(places + 1, low, high, color=BLUE, alpha=0.3)
    ax.plot(places + 1, ability, "o", color=BLUE, markersize=2.5)
    ax.axhline(people["ability"].mean(), color=GREY, linewidth=0.8, zorder=0)
    if spans_decades(people["ability"]):
        log_scale(ax, "y")
    ax.set(xlabel=f"{_who(people)}, from the highest", ylabel="Ability")
    ax.locator_params(axis="x", integer=True, nbins=5)
    return ax


def plot_trace(scores: pd.Series, trace: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """One person's scores in time order, and their ability, or else mastery, after each."""
    ax = axes(ax)
    _draw_trace(ax, scores, trace, BLUE, "o", "score")
    legend_above(ax)
    return ax


def plot_four_curves(
    ratio: pd.Series,
    model_score: pd.Series,
    ratio_trace: pd.DataFrame,
    model_trace: pd.DataFrame,
    ax: Axes | None = None,
) -> Axes:
    """One reviewer's helpful ratios and model scores, and the mastery traced from each.

    All four hold that reviewer's rows in time order. The traces come from `predict`.
    """
    ax = axes(ax)
    _draw_trace(ax, ratio, ratio_trace, BLUE, "o", "helpful ratio")
    _draw_trace(ax, model_score, model_trace, ORANGE, "x", "model score")
    ax.set_xlabel("Review")
    legend_above(ax)
    return ax


def _draw_trace(
    ax: Axes, scores: pd.Series, trace: pd.DataFrame, colour: str, marker: str, name: str
) -> None:
    steps = np.arange(1, len(scores) + 1)
    ax.plot(steps, scores, marker, color=colour, markersize=3.5, alpha=0.7, label=name)
    column, label = (
        ("ability", "ability") if "ability" in trace else ("mastery_next", "mastery from it")
    )
    mean, low, high = trace[with_ends(column)].to_numpy().T
    band(ax, steps, mean, low, high, colour, label)
    ax.set(xlabel="Step", ylim=(-0.03, 1.03) if not max(scores.max(), high.max()) > 1 else None)
    ax.locator_params(axis="x", integer=True)


def _who(people: pd.DataFrame) -> str:
    return "Person and skill pairs" if "skill" in people else "People"

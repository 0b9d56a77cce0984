"""Colours and strokes that the figures share."""

from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.rcsetup import cycler
from numpy.typing import ArrayLike

BLUE, ORANGE, GREEN, PURPLE, GREY, INK = (
    "#1f63a8", "#c9611a", "#23866b", "#8a56a8", "#8b96a3", "#1c2733",
)  # fmt: skip
COLOURS = (BLUE, ORANGE, GREEN, PURPLE, GREY)

# For the pages only: on a caller's axes, the caller's style holds.
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "bayes-review",
    "font.family": "sans-serif",
    "font.sans-serif": ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"],
    "font.size": 10.5,
    "text.parse_math": False,
    "text.usetex": False,
    "text.color": INK,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.formatter.useoffset": False,
    "axes.labelcolor": INK,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
    "legend.fontsize": 9.5,
}


def axes(ax: Axes | None) -> Axes:
    """The caller's axes, or those of a new pyplot figure."""
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.subplots(layout="constrained")[1]


def band(
    ax: Axes, x: ArrayLike, mean: ArrayLike, low: ArrayLike, high: ArrayLike,
    colour: str = BLUE, label: str | None = None,
) -> None:  # fmt: skip
    ax.fill_between(x, low, high, color=colour, alpha=0.18, linewidth=0)
    ax.plot(x, mean, color=colour, label=label)


def forest(
    ax: Axes, y: ArrayLike, mean: ArrayLike, low: ArrayLike, high: ArrayLike,
    colour: str = BLUE, label: str | None = None,
) -> None:  # fmt: skip
    ax.hlines(y, low, high, color=colour, linewidth=1.8)
    ax.plot(mean, y, "o", color=colour, markersize=4.5, label=label)


def name_rows(ax: Axes, names: Any) -> None:
    """Label rows 0, 1, ... from the top. A name such as $x$ stays text."""
    ax.set_yticks(range(len(names)), [str(name) for name in names], parse_math=False)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)


def zero_line(ax: Axes, vertical: bool = False) -> None:
    (ax.axvline if vertical else ax.axhline)(0, color=GREY, linewidth=0.8, zorder=0)


def legend_above(ax: Axes, columns: int = 2) -> None:
    legend = ax.legend(
        loc="lower right", bbox_to_anchor=(1, 1), ncols=columns, borderaxespad=0.2, frameon=False,
        columnspacing=1.2, handlelength=1.4, handletextpad=0.5,
    )  # fmt: skip
    for text in legend.get_texts():
        text.set_parse_math(False)


def spans_decades(values: ArrayLike) -> bool:
    """Whether these are counts, spread too widely for a plain axis. Ratios never are."""
    values = np.asarray(values)
    return bool(values.min() > 0 and values.max() > max(1, 10 * values.min()))


def log_scale(ax: Axes, direction: Literal["x", "y"]) -> None:
    ax.set(**{f"{direction}scale": "log"})
    axis = ax.xaxis if direction == "x" else ax.yaxis
    axis.set_major_formatter("{x:,g}")
    axis.set_minor_formatter("")

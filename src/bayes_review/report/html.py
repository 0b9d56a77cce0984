"""What every page shares: templates that escape, figures as inline images, and tables."""

import base64
import functools
import io
import warnings
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from bayes_review.data.output import whole_file
from bayes_review.drawing.style import STYLE

MISSING = "\N{EN DASH}"
WIDTH = 4.6  # inches: two fit side by side on paper, and one stays legible on a phone


def render(package: str, template_name: str, path: str | Path, **context: Any) -> None:
    """Write a page from a package's `templates/`, whole or not at all."""
    page = _environment(package).get_template(template_name).render(**context)
    with whole_file(path) as draft:
        draft.write_text(page, encoding="utf-8")


def image(
    plot: Callable[..., object],
    *data: Any,
    height: float = 3.0,
    width: float = WIDTH,
    **options: Any,
) -> str:
    """What `plot(*data, ax=..., **options)` draws, as the address of an inline SVG image."""
    svg = io.BytesIO()
    with rc_context(STYLE), warnings.catch_warnings():
        # The browser sets the text, and has fonts that Matplotlib lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure((width, height), layout="constrained")
        plot(*data, ax=figure.subplots(), **options)
        # `savefig` would draw it twice.
        FigureCanvasSVG(figure).print_svg(svg, metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def number(value: Any, digits: int = 3) -> str:
    """A cell: whole numbers with separators, others to `digits` places, and text as it is."""
    if pd.isna(value):
        return MISSING
    if isinstance(value, int | np.integer):
        return f"{value:,}"
    if isinstance(value, float | np.floating):
        return f"{value:z,.{digits}f}".replace("-", "\N{MINUS SIGN}")
    return str(value)


def interval(value: float, low: float, high: float, digits: int = 3) -> str:
    """An estimate with its interval: "0.300 (0.250 to 0.350)".

    The mean of very skewed draws can lie past their quantiles. The interval then reaches to it.
    """
    if pd.isna(value) or pd.isna(low):
        return number(value, digits)
    low, high = min(low, value), max(high, value)
    return f"{number(value, digits)} ({number(low, digits)} to {number(high, digits)})"


@functools.cache
def _environment(package: str) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(name) for name in (package, __package__)]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = number
    environment.globals |= {
        "image": image,
        "interval": interval,
        "version": version("bayes-review"),
    }
    return environment

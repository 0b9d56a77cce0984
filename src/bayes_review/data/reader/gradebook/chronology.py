"""The order in which a gradebook's assessments were taken."""

import re

import numpy as np
import pandas as pd

from bayes_review.data.reader.dates import readings
from bayes_review.data.reader.header import Request
from bayes_review.data.reader.vocabulary import MONTH
from bayes_review.errors import InputError

OPTION = '--order left-to-right or --order right-to-left (order="left-to-right" in Python)'
NO_YEAR = rf"(?i)(?:{MONTH})\.?[ -]\d\d?|\d\d?[ -](?:{MONTH})"


def chronology(
    names: list[str], dates: list[str] | None, request: Request, caution: str
) -> tuple[list[int], str]:
    """The assessments' places, earliest first, and in words what settled it."""
    forward = list(range(len(names)))
    ways = {
        "left-to-right": (forward, "taken from left to right"),
        "right-to-left": (forward[::-1], "taken from right to left"),
    }
    if request.options.order or len(names) == 1:
        return ways[request.options.order or "left-to-right"]

    cells = pd.Series(dates or names, dtype="str")
    no_year = cells.str.fullmatch(NO_YEAR)
    if not dates and cells.str.fullmatch(r"[\d.]{1,7}").all():  # question numbers are not years
        found = []
    else:
        found = readings(
            cells.mask(no_year, cells.str.replace("-", " ") + " 2000"), request.options.dates
        )
    orders = {_by_date(times, no_year.any()) for times in found if times.nunique() > 1}
    if len(orders) > 1:
        raise InputError(
            f"{request.name}: the assessments' dates could have the day or the month first. Say "
            'which with --dates day-first or --dates month-first (dates="day-first" in Python).'
        )
    if orders:
        return list(orders.pop()), "in the order of their dates"
    if dates or _count_down(names):
        raise InputError(
            f"{request.name}: no dates show whether {names[0]!r} or {names[-1]!r} came first. "
            f"Say which way time runs with {OPTION}."
        )
    return forward, f"taken from left to right{caution}"


def _by_date(times: pd.Series, no_year: bool) -> tuple[int, ...]:
    """Ties and undated columns follow the way that most dates run, as do all that have no year."""
    if np.sign(times.dropna().diff().dt.total_seconds()).sum() < 0:
        times = times[::-1]
    return tuple((times if no_year else times.ffill().bfill().sort_values(kind="stable")).index)


def _count_down(names: list[str]) -> bool:
    """Whether like names have falling numbers, as in Quiz 3, Quiz 2, Quiz 1."""
    series: dict[str, list[int]] = {}
    for name in names:
        if match := re.match(r"(\D*)(\d{1,6})", name):
            series.setdefault(match[1], []).append(int(match[2]))
    steps = [step for numbers in series.values() for step in np.diff(numbers)]
    return bool(steps and max(steps) < 0)

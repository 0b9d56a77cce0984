"""Which of a gradebook's columns are assessments, and what each is out of."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from bayes_review.data.reader.gradebook.sheet import Roll, Sheet
from bayes_review.data.reader.layouts import IDS, Layout
from bayes_review.data.reader.vocabulary import DETAIL, TOTAL

_NUMBER, _UNIT = r"(\d{1,3}(?:[.,]\d+)?|1000)", r"(?:points?|pts?\.?|marks?)"
# As in "Quiz (20)", "Quiz [max 20 pts]", "Quiz /20" or "Quiz out of 20". "Quiz 3/20" may be a date.
STATED = re.compile(
    rf"(?i) ?[(\[] ?(?:/|out of|max(?:imum)?[.:]?)? ?{_NUMBER} ?{_UNIT}? ?[)\]]$"
    rf"|(?:(?<!\d)/| /|(?<=[a-z]\d)/|[ ,-]+out of|[ ,-]+max[.:]?) ?{_NUMBER} ?{_UNIT}?$"
    rf"|[ ,-]+{_NUMBER} ?{_UNIT}$"
)
SHOWN_AS = re.compile(r"(?i)(?<=[^\d ]) ?%$| %$| ?\((?:real|percent(?:age)?|%)\)$")


class Assessment(NamedTuple):
    position: int
    name: str
    maximum: float  # NaN if the file does not say
    in_shares: bool  # whether its marks need none


def find_assessments(sheet: Sheet, roll: Roll, layout: Layout) -> list[Assessment]:
    """The columns of marks, from left to right."""
    numeric, values = sheet.numeric[roll.people], sheet.values[roll.people]
    marks, words = numeric.sum(axis=0), (np.isinf(values) & ~numeric).sum(axis=0)
    in_points = (numeric & ~sheet.shares[roll.people]).any(axis=0)
    people = {*roll.named_by, *sheet.header.all(IDS)}
    found = []
    for position, header in enumerate(sheet.names):
        name, maximum, known = _split(header[:300], layout)
        if roll.maxima is not None and sheet.text[roll.maxima, position]:
            cell = sheet.text[roll.maxima, position]
            stated = re.fullmatch(rf"(?i)(?:/|out of)? ?(\d+(?:[.,]\d+)?) ?{_UNIT}?", cell)
            maximum = float(stated[1].replace(",", ".")) if stated else maximum
            if maximum == 0 or cell == "(read only)":
                continue
        if layout.suffix and not known and not maximum > 0:
            continue
        holds_marks = marks[position] > words[position] or (maximum > 0 and marks[position])
        # A platform's own mark of an assessment outweighs a name such as "Mean and median".
        other = re.fullmatch(rf"(?:{TOTAL}|{DETAIL})\.?(?: ?\(.*\))?", name.replace("_", " "), re.I)
        if name and holds_marks and position not in people and (known or not other):
            found.append(Assessment(position, name, maximum, not in_points[position]))
    return _distinct(_without_sums(_without_twins(found, sheet), values), sheet)


def _split(header: str, layout: Layout) -> tuple[str, float, bool]:
    """An assessment's name, the maximum that its header states, and whether it is surely one."""
    if layout.suffix and (match := re.search(layout.suffix, header)):
        return header[: match.start()], np.nan, True
    if match := SHOWN_AS.search(header):
        maximum = np.nan if "real" in match[0].lower() else 100
        return header[: match.start()], maximum, False
    if match := STATED.search(header):
        maximum = float(next(filter(None, match.groups())).replace(",", "."))
        return header[: match.start()], maximum or np.nan, False
    return header, np.nan, False


def _without_twins(found: list[Assessment], sheet: Sheet) -> list[Assessment]:
    """Where marks stand both as points and as percentages, the percentages are enough."""
    percent = {each for each in found if re.search(r"(?i)%|percent", sheet.names[each.position])}
    names = {each.name for each in percent}
    return [each for each in found if each in percent or each.name not in names]


def _without_sums(found: list[Assessment], values: np.ndarray) -> list[Assessment]:
    """A column that is the sum or the mean of all before it is a total, whatever it is called."""
    kept: list[Assessment] = []
    total, count = np.zeros((2, len(values)))
    for each in found:
        column = values[:, each.position]
        known = np.isfinite(column)
        if len(kept) > 1 and len(np.unique(column[known])) > 3:
            sums = total[known], total[known] / np.maximum(count[known], 1)
            if any(np.allclose(column[known], made, rtol=0.002, atol=0.005) for made in sums):
                continue
        kept.append(each)
        total, count = total + np.where(known, column, 0), count + known
    return kept


def _distinct(found: list[Assessment], sheet: Sheet) -> list[Assessment]:
    names = Counter(each.name for each in found)
    headers = Counter(sheet.names)

    def unique(each: Assessment) -> str:
        header = sheet.names[each.position]
        return header if headers[header] == 1 else f"{header}, column {each.position + 1}"

    return [each if names[each.name] == 1 else each._replace(name=unique(each)) for each in found]

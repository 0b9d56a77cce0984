"""A gradebook as a log: the time is an assessment's place in the order, and the item its name."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayes_review.data.reader.formats.records import BATCH_ROWS, Batch, Records, too_many_cells
from bayes_review.data.reader.gradebook.assessments import Assessment, find_assessments
from bayes_review.data.reader.gradebook.chronology import chronology
from bayes_review.data.reader.gradebook.sheet import Roll, Sheet
from bayes_review.data.reader.header import Columns, Header, Request, listed
from bayes_review.data.reader.layouts import GRADEBOOKS, IDS, PLAIN, Layout
from bayes_review.data.reader.vocabulary import GROUP
from bayes_review.errors import InputError

FIELDS = {
    "person": "name",
    "item": "assessment",
    "time": "place",
    "score": "mark",
    "out_of": "full mark",
}
NAMESAKES = 0.2  # a share of rows: with more, this is a log whose column of scores is not known
SHOWN = 8


@dataclass(frozen=True)
class Marks:
    """Delivers a gradebook's rows. Its refusal waits, in case another sheet is the one to read."""

    people: pd.DataFrame  # by line: the person, and columns such as their class
    marks: np.ndarray
    assessments: list[Assessment]
    aside: dict[int, str]
    refusal: InputError | None
    start: int = 1

    def __call__(self, columns: Columns, _: object) -> Iterator[Batch]:
        if self.refusal:
            raise self.refusal
        count = len(self.assessments)
        aside = {line * (count + 1): why for line, why in self.aside.items()}
        items = pd.array([each.name for each in self.assessments], dtype="str")
        maxima = np.array([each.maximum for each in self.assessments])
        step = max(BATCH_ROWS // count, 1)
        for first in range(0, len(self.people), step):
            rows = self.people.iloc[np.arange(len(self.people))[first : first + step].repeat(count)]
            places = np.arange(len(rows)) % count
            cells = rows.assign(
                item=items[places],
                time=self.start + places,
                score=pd.array(self.marks[first : first + step].ravel(), dtype="str"),
                out_of=maxima[places],
            )
            yield Batch(
                cells.set_axis(rows.index * (count + 1) + places + 1), {} if first else aside
            )


def unfolded(records: Records, request: Request) -> Records | None:
    """The gradebook that this table is, if it is one."""
    if not _may_be_one(records.columns, request):
        return None
    sheet, options, fields = Sheet(records), request.options, records.columns.fields
    layout = next(each for each in GRADEBOOKS if not sheet.header.lacks(each))
    known = [fields["person"]] if "person" in fields else sheet.name_columns()
    if not len(sheet.lines) or not (named_by := known or sheet.first_words()):
        return None
    roll = Roll(sheet, named_by, layout, options.out_of)
    found = find_assessments(sheet, roll, layout)
    stated = [each for each in found if each.maximum > 0 or each.in_shares]
    shaped = len(found) > 1 and roll.names.duplicated().mean() <= NAMESAKES
    hinted = (known or options.out_of) and "score" not in fields
    if not found or (roll.maxima is None and not (shaped and (hinted or len(stated) > 1))):
        return None
    if not sheet.is_whole:
        raise too_many_cells(records.name)
    if options.full_mark is None and any(each.maximum > 0 for each in stated):
        # After the last column with a maximum, numbers are not marks unless their name is like one.
        stems = {each.name.rstrip("0123456789") for each in stated}
        last = stated[-1].position
        found = [a for a in found if a.position <= last or a.name.rstrip("0123456789") in stems]
    return _as_log(records, request, layout, roll, found)


def _as_log(
    records: Records, request: Request, layout: Layout, roll: Roll, found: list[Assessment]
) -> Records:
    sheet = roll.sheet
    groups = {
        name: position
        for position, name in enumerate(sheet.names)
        if re.fullmatch(GROUP, name, re.I) and position not in roll.named_by
    }
    cells, refusal, how = sheet.text[roll.people], None, ""
    people = pd.DataFrame(
        cells[:, list(groups.values())], sheet.lines[roll.people], list(groups), "str"
    )
    try:
        people["person"] = _people(roll, records).array
        dates = None if roll.dates is None else [sheet.text[roll.dates, a.position] for a in found]
        places, how = chronology([each.name for each in found], dates, request, layout.caution)
        found = _with_maxima([found[place] for place in places], roll, request)
    except InputError as error:
        refusal = error
    fields = {field: place for place, field in enumerate(FIELDS)}
    others = {name: place for place, name in enumerate(groups, len(FIELDS))}
    marks = cells[:, [each.position for each in found]]
    return replace(
        records,
        columns=Columns([*FIELDS.values(), *groups], layout, "scores", fields, others),
        read=Marks(people, marks, found, sheet.broken | roll.aside, refusal),
        notes=[*records.notes, *_notes(roll, found, how, groups.values())],
        parts=["", *(each.name for each in found)],
    )


def _notes(roll: Roll, found: list[Assessment], how: str, groups: Iterable[int]) -> Iterator[str]:
    names = [name or f"column {p + 1}" for p, name in enumerate(roll.sheet.names)]
    maxima = ", ".join("100%" if a.in_shares else f"{a.maximum:g}" for a in found[:SHOWN])
    source = f", by the row {roll.maxima_label!r}" if roll.maxima_label else ""
    yield (
        f"This is a gradebook, with people named by {listed(names[p] for p in roll.named_by)}. "
        f"The assessments are {listed((each.name for each in found), SHOWN)}, {how}. "
        f"They are out of {maxima}{' and so on' * (len(found) > SHOWN)}{source}."
    )
    present = np.flatnonzero(
        (roll.sheet.text != "").any(axis=0) | list(map(bool, roll.sheet.names))
    )
    read = {*roll.named_by, *groups, *(each.position for each in found)}
    if unread := [names[p] for p in present if p not in read]:
        yield f"Columns not read as marks: {listed(unread, 2 * SHOWN)}."


def in_sequence(tables: list[Records]) -> list[Records]:
    """Where people are in several gradebooks, as of two terms, the later carries on the earlier."""
    next_time: dict[str, int] = {}
    joined = []
    for table in tables:
        if isinstance(marks := table.read, Marks) and not marks.refusal:
            people = marks.people["person"].tolist()
            if seen := [person for person in people if person in next_time]:
                marks = replace(marks, start=max(map(next_time.__getitem__, seen)))
                note = (
                    f"Names that an earlier gradebook has too ({len(seen):,}), such as "
                    f"{seen[0]!r}, are taken as the same people, and these marks as later ones."
                )
                table = replace(table, read=marks, notes=[*table.notes, note])
            next_time |= dict.fromkeys(people, marks.start + len(marks.assessments))
        joined.append(table)
    return joined


def _may_be_one(columns: Columns, request: Request) -> bool:
    """It has no column of a log or of reviews, and none that the user or the job asks for."""
    wanted = {field for field, name in request.chosen.items() if name} - {"out_of"}
    covariates = [name for name in request.options.needs if name != "score"]
    fields = columns.fields.keys() - {"person"}
    if "person" not in columns.fields:  # one of our names may well head an assessment or a remark
        fields -= {"summary", "rating", "time"}
    elif columns.layout is not PLAIN and len(columns.names) > 3:
        fields -= {"score"}  # or a total
    return (
        request.kind != "reviews"
        and len(columns.names) > 1
        and columns.layout.name == PLAIN.name
        and not fields
        and wanted <= columns.fields.keys() & {"person"}
        and all(Header(columns.names).named(name) is None for name in covariates)
    )


def _people(roll: Roll, records: Records) -> pd.Series:
    """Names, each with an id where two are the same."""
    names, sheet = roll.names, roll.sheet
    shared = names.duplicated(keep=False)
    for position in sheet.header.all(IDS) if shared.any() else ():
        ids = pd.Series(sheet.text[roll.people, position], names.index, dtype="str")
        if not (told_apart := names.mask(shared, names + " (" + ids + ")")).duplicated().any():
            return told_apart
    if shared.any():
        row = names.duplicated().idxmax()
        raise InputError(
            f"{records.at(sheet.lines[row])}: {names[row]!r} has a second row. If these are two "
            "people, add a column called ID, or name one with --column person=NAME."
        )
    return names


def _with_maxima(found: list[Assessment], roll: Roll, request: Request) -> list[Assessment]:
    options = request.options
    if isinstance(options.out_of, str) and roll.maxima is None:
        raise InputError(
            f"{request.name} has no row or column {options.out_of!r} for --out-of "
            "(out_of= in Python)."
        )
    bare = [each for each in found if not each.maximum > 0 and not each.in_shares]
    marks = roll.sheet.values[roll.people][:, [each.position for each in bare]]
    from_0_to_1 = len(bare) == len(found) and not (marks[np.isfinite(marks)] > 1).any()
    if bare and not options.full_mark and not from_0_to_1:
        raise InputError(
            f"{request.name} seems to be a gradebook, but does not say what {bare[0].name!r} is "
            "out of. Give the full mark, as in --out-of 20 (out_of=20 in Python), or put each in a "
            "row called Points Possible, where 0 leaves a column out. From Moodle, export "
            "percentages. If this is a log, name its scores with --column score=NAME."
        )
    return [a if a.maximum > 0 else a._replace(maximum=options.full_mark or 1) for a in found]

"""What a table holds, where its header alone cannot say, and which of a workbook's to read."""

from dataclasses import replace

from bayes_review.data.reader.formats.records import Records
from bayes_review.data.reader.gradebook.unfold import unfolded
from bayes_review.data.reader.header import Request, key_of, listed
from bayes_review.data.reader.ordering import with_time
from bayes_review.errors import InputError


def interpret(records: Records, request: Request) -> Records:
    """The table with a row for each attempt or review, or else what it lacks."""
    if gradebook := unfolded(records, request):
        return gradebook
    request.check(records.columns)
    return with_time(records, request)


def choose_sheets(sheets: dict[str, Records], request: Request) -> list[Records]:
    """The sheet that is best understood, and all that are like it."""
    tables: dict[str, Records] = {}
    errors: dict[str, InputError] = {}
    for title, records in sheets.items():
        try:
            if not sheets.keys() - {title} or next(records.batches(), None):
                tables[title] = interpret(records, replace(request, name=records.name))
        except InputError as error:
            errors[title] = error

    def rank(title: str) -> tuple[int, bool]:
        return request.recognised(sheets[title].columns.names), title in tables

    def names(title: str) -> set[str]:
        return set(map(key_of, sheets[title].columns.names))

    if not tables and not errors:
        raise InputError(f"{request.name} has a header but no rows. Export it again.")
    best = max([*tables, *errors], key=rank)
    for title, refusal in errors.items():
        if request.options.sheets or names(title) == names(best) or not tables:
            raise errors.get(best, refusal)
    best = max(tables, key=rank)
    read = [each for each in tables if request.options.sheets or _alike(tables[each], tables[best])]
    if rivals := [each for each in tables if each not in read and rank(each) == rank(best)]:
        raise InputError(
            f"{request.name}: the sheets {listed([best, *rivals])} have different columns, and "
            "each could hold the data. Name those to read with --sheet NAME (sheets= in Python)."
        )
    notes = []
    if len(sheets) > 1 and not request.options.sheets:
        notes.append(f"Sheets read: {listed(read, 10)}.")
        if unread := [title for title in sheets if title not in read]:
            notes[0] += f" Sheets left out: {listed(unread, 10)}. To choose, use --sheet NAME."
    return [replace(tables[title], notes=[*notes, *tables[title].notes]) for title in read]


def _alike(one: Records, other: Records) -> bool:
    """Logs have the same fields, and gradebooks share an assessment."""
    if one.parts[1:] or other.parts[1:]:
        return bool(set(map(key_of, one.parts[1:])) & set(map(key_of, other.parts[1:])))
    return one.columns.fields.keys() == other.columns.fields.keys()

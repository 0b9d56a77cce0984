"""From a file's column names to its layout, and the position of each field."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from bayes_review.data.reader.layouts import (
    FIELDS,
    IDS,
    LAST_NAMES,
    LAYOUTS,
    NAMES,
    PLAIN,
    REVIEW_FIELDS,
    Layout,
)
from bayes_review.data.reader.options import Kind, ReadOptions
from bayes_review.errors import InputError

NAMES_SHOWN = 40


class Header:
    """Column names, to be searched with the patterns of a layout."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self.places: dict[str, list[int]] = {}
        for position, name in enumerate(names):
            self.places.setdefault(key_of(name), []).append(position)

    def all(self, pattern: str) -> list[int]:
        """The positions that match, the best first."""
        found: list[int] = []
        for choice in pattern.split("|"):
            wanted = key_of(choice)
            keys = self.places if choice.endswith("*") else [wanted]
            found += (p for key in keys if key.startswith(wanted) for p in self.places.get(key, ()))
        return list(dict.fromkeys(found))

    def named(self, name: str) -> int | None:
        """The column that a user means."""
        if name in self.names:
            return self.names.index(name)
        return self.places.get(key_of(name), [None])[0]

    def lacks(self, layout: Layout) -> list[str]:
        return [mark for mark in layout.marks if not self.all(mark)]


@dataclass(frozen=True)
class Columns:
    """The columns of one table, and what each is read as."""

    names: Sequence[str]
    layout: Layout
    kind: str
    fields: dict[str, int]  # also those that only serve another: out_of, clock, attempt
    others: dict[str, int]  # the user's own columns, which come along

    @property
    def positions(self) -> dict[str, int]:
        return self.fields | self.others

    def name(self, field: str) -> str:
        return self.names[self.fields[field]].strip()


@dataclass(frozen=True)
class Request:
    """What is wanted from one named table."""

    name: str
    kind: Kind
    options: ReadOptions

    @property
    def chosen(self) -> dict[str, str]:
        """The columns that the user named, by field. An empty name means none."""
        out_of = self.options.out_of
        return {
            **(self.options.columns or {}),
            **({"out_of": out_of} if isinstance(out_of, str) else {}),
        }

    def recognised(self, names: Sequence[str]) -> int:
        """How many fields this row would locate as a header, if the person is among them."""
        fields = self._locate(header := Header(names))[1]
        if "person" in fields:
            return len(fields)
        return int(len(names) > 1 and bool(header.all(f"{NAMES}|{LAST_NAMES}|{IDS}")))

    def columns(self, names: Sequence[str]) -> Columns:
        """The layout that these names belong to, and what each is read as."""
        layout, fields = self._locate(Header(names))
        others = {} if layout.kind == "reviews" else other_columns(names, fields)
        return Columns(names, layout, self._kind(layout, fields), fields, others)

    def check(self, columns: Columns) -> None:
        """Say what a header lacks."""
        names, fields, header = columns.names, columns.fields, Header(columns.names)
        for field, name in self.chosen.items():
            if name and field not in fields:
                option = f"--column {field}={name} (columns="
                option = f"--out-of {name} (out_of=" if field == "out_of" else option
                raise InputError(
                    f"{self.name} has no column {name!r} for {option} in Python). "
                    f"Its columns are: {listed(names)}."
                )
        if "person" not in fields:
            raise self._lacks("person", names, "is in no known layout")
        for field, position in fields.items():
            repeated = len(header.places[key_of(names[position])]) > 1
            joint = field.startswith("skill") and columns.layout.joint_skills
            if repeated and not joint and list(names).count(self.chosen.get(field, "")) != 1:
                raise InputError(
                    f"{self.name} has more than one column named {names[position]!r}. Rename one."
                )
        if columns.kind == "scores" and self.kind == "reviews":
            raise InputError(
                f"{self.name} is a log of scores ({columns.layout.name}), and reviews are needed "
                "here. Use it with `compare` or `fit tracer` (read_scores in Python)."
            )
        needs_scores = "scores" in (columns.kind, self.kind) and "score" in self.options.needs
        if needs_scores and not fields.keys() & {"score", "helpful"}:
            raise self._lacks("score", names, "has no column of scores")

    def _locate(self, header: Header) -> tuple[Layout, dict[str, int]]:
        lacking = [(each, header.lacks(each)) for each in LAYOUTS]
        layout = next((each for each, marks in lacking if not marks), PLAIN)
        fields = self._fields(header, layout)
        # One of a layout's marks may stand under our own name, if two other names give it away.
        for rival in (each for each, marks in lacking if len(marks) == 1 and layout is PLAIN):
            renamed = [field for field, name in rival.fields.items() if name in header.lacks(rival)]
            found = self._fields(header, rival)
            foreign = set(found.values()) - set(header.all("|".join(PLAIN.fields.values())))
            foreign -= {found.get(field) for field in self.chosen}
            if renamed and renamed[0] in found and len(foreign) > 1 and len(found) > len(fields):
                layout, fields = rival, found
        return layout, fields

    def _fields(self, header: Header, layout: Layout) -> dict[str, int]:
        named = {field: header.named(name) for field, name in self.chosen.items() if name}
        fields = {field: position for field, position in named.items() if position is not None}
        poor = set(header.all("|".join(layout.last_resort))) if layout.last_resort else set()
        for patterns in (layout.fields, PLAIN.fields):
            for field in layout.fields:
                if field in patterns and field not in fields and field not in self.chosen:
                    free = [p for p in header.all(patterns[field]) if p not in fields.values()]
                    if free:
                        fields[field] = min(free, key=poor.__contains__)
        if layout.joint_skills and "skill" in fields:
            twins = header.places[key_of(header.names[fields["skill"]])]
            fields |= {f"skill {p}": p for p in twins if p != fields["skill"]}
        return fields

    def _kind(self, layout: Layout, fields: dict[str, int]) -> str:
        if layout.kind != "any":
            return layout.kind
        if self.kind == "scores":
            # Beside a score and no votes, a text is an answer, and may well be given twice.
            return "reviews" if fields.keys() >= {"text", "helpful"} else "scores"
        if self.kind == "any" and "text" not in fields and "summary" not in fields:
            return "scores"
        return "reviews"

    def _lacks(self, field: str, names: Sequence[str], trouble: str) -> InputError:
        choices = ["person", "score", "time", "skill"] if self.kind == "scores" else REVIEW_FIELDS
        return InputError(
            f"{self.name} {trouble}. Its columns are: {listed(names)}. Say which holds the "
            f'{field} with --column {field}=NAME (columns={{"{field}": "NAME"}} in Python), and '
            f"likewise for any of: {', '.join(each for each in choices if each != field)}."
            + " A gradebook has a row for each name, and several columns of marks."
            * (self.kind != "reviews")
        )


def key_of(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold())) or name.strip()


def other_columns(names: Sequence[str], fields: dict[str, int]) -> dict[str, int]:
    others: dict[str, int] = {}
    for position, name in enumerate(map(str.strip, names)):
        if name and position not in fields.values():
            taken = name in FIELDS or name in fields or name in others
            others[f"{name}_{position + 1}" if taken else name] = position
    return others


def listed(names: Iterable[str], most: int = NAMES_SHOWN) -> str:
    shown = [repr(name.strip()[:60]) for name in names if name.strip()]
    more = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more or "none"

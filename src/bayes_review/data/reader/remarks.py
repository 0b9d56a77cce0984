"""What a user should know about a table that was read without fault."""

import unicodedata
from collections import Counter

import pandas as pd

from bayes_review.data.reader.cells import numbers
from bayes_review.data.reader.header import Columns, Header, key_of, listed
from bayes_review.data.reader.layouts import FIELDS, NO_SKILL
from bayes_review.data.reader.options import ReadOptions
from bayes_review.data.table import JOINT


class Remarks:
    """Watches the valid rows of one table, and then speaks in plain sentences."""

    def __init__(self, columns: Columns, options: ReadOptions) -> None:
        self.columns = columns
        self.options = options
        self.header = Header(columns.names)
        self.rows = self.zeros = 0
        self.steps: Counter[str] = Counter()  # from one row of a person to their next
        self.filled: Counter[str] = Counter()
        self.skills: set[str] = set()
        self.best = 0.0

    def watch(self, rows: pd.DataFrame) -> None:
        self.rows += len(rows)
        self.filled.update({name: rows[name].count() for name in FIELDS if name in rows})
        self.best = max(self.best, rows["score"].max())
        if "skill" in rows:
            self.skills.update(rows["skill"].dropna().unique())
        if zeros := self.columns.layout.zeros:
            for name in (name for name in self.columns.others if key_of(name) == zeros[0]):
                self.zeros += (numbers(rows[name]) == 0).sum()
        if "time" in rows and self.columns.kind == "scores":
            before = rows["time"].groupby(rows["person"]).shift()
            self.steps.update(
                {way: getattr(rows["time"], way)(before).sum() for way in ("lt", "eq", "gt")}
            )

    def notes(self) -> list[str]:
        return [
            *self._on_columns(),
            *self._on_absent_fields(),
            *self._on_votes(),
            *self._on_skills(),
        ]

    def _on_columns(self) -> list[str]:
        columns, notes = self.columns, []
        free = set(range(len(columns.names))) - set(columns.fields.values())
        for field, pattern in columns.layout.fields.items():
            if field not in columns.fields or field in (self.options.columns or {}):
                continue
            rivals = free.intersection(self.header.all(f"{pattern}|{field}"))
            # In a plain table, the time is settled by the cells, which has its own note.
            wavers = field == "skill" or (field == "time" and columns.layout.kind == "scores")
            guessed = columns.layout.kind == "any" and field in ("person", "item")
            if (wavers and rivals) or (guessed and key_of(columns.name(field)) != field):
                notes.append(
                    f"The {field} is the column {columns.name(field)!r}. "
                    f"For another, use --column {field}=NAME."
                )
        unread = free.intersection(self.header.all("|".join(FIELDS))) - set(columns.others.values())
        if unread:
            notes.append(
                f"This layout does not read {listed(columns.names[p] for p in sorted(unread))}. "
                "To use such a column, name it with --column FIELD=NAME."
            )
        if self.zeros and columns.layout.zeros:
            notes.append(columns.layout.zeros[1].format(self.zeros))
        if self.steps["lt"] and self.steps["eq"] and not self.steps["gt"]:
            notes.append(
                "The newest rows come first, but rows at one time are taken in the file's order. "
                "If those too are newest first, reverse the file."
            )
        return notes

    def _on_absent_fields(self) -> list[str]:
        notes = []
        if not self.filled["time"]:
            notes.append(
                "There are no times, so each person's rows are taken in the file's order. "
                "If a column holds them, name it with --column time=NAME."
            )
        elif untimed := self.rows - self.filled["time"]:
            notes.append(f"Rows with no time ({untimed:,}) go last in their person's history.")
        expected = ["item", "rating", "text"] if self.columns.kind == "reviews" else []
        absent = [field for field in expected if not self.filled[field]]
        if not self.filled["score"] and not self.filled["helpful"]:
            absent.append("helpful" if self.columns.kind == "reviews" else "score")
        if absent:
            notes.append(
                f"No row has a value for: {', '.join(absent)}. "
                f"If a column holds one, name it, as in --column {absent[0]}=NAME."
            )
        return notes

    def _on_votes(self) -> list[str]:
        notes = []
        if self.filled["helpful"] and not self.filled["score"] and not self.filled["votes"]:
            notes.append("There are helpful votes but no totals, so there is no helpful ratio.")
        if self.columns.layout.censored:
            notes.append("In this layout, a review with no vote count had 0 or 1 helpful votes.")
        out_of = self.options.full_mark
        if self.options.out_of and "score" not in self.columns.fields:
            notes.append("--out-of was not used, since there is no column of scores.")
        elif out_of and out_of > 1 and self.best <= 1 / out_of:
            notes.append(f"No score is above 1 out of {out_of:g}. Check --out-of.")
        return notes

    def _on_skills(self) -> list[str]:
        notes = []
        if "skill" in self.columns.fields and (bare := self.rows - self.filled["skill"]):
            notes.append(f"Rows that name no skill ({bare:,}) are kept under {NO_SKILL!r}.")
        if any(JOINT in skill for skill in self.skills):
            notes.append("Tracers with levels take several skills on a row as one joint skill.")
        spellings: dict[str, str] = {}
        for skill in sorted(self.skills):
            key = unicodedata.normalize("NFKC", skill).casefold().rstrip(".")
            if spellings.setdefault(key, skill) != skill:
                notes.append(
                    f"The skills {spellings[key]!r} and {skill!r} are spelled differently, so "
                    "they count as two."
                )
                break
        return notes

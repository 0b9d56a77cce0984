"""From paths and frames to tables of raw cells. A file's content says what it is, not its name."""

import gzip
import os
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, cast

from bayes_review.data.output import at_home
from bayes_review.data.reader.formats.blocks import KEY, open_blocks
from bayes_review.data.reader.formats.delimited import open_delimited
from bayes_review.data.reader.formats.frames import open_frame, open_parquet
from bayes_review.data.reader.formats.records import Records
from bayes_review.data.reader.formats.stream import Opener, open_text, readable
from bayes_review.data.reader.gradebook.unfold import in_sequence
from bayes_review.data.reader.header import Request, listed
from bayes_review.data.reader.meaning import choose_sheets, interpret
from bayes_review.data.reader.options import Kind, ReadOptions
from bayes_review.data.table import Frame, as_pandas
from bayes_review.errors import InputError

type Source = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | Frame

MAX_PACKING_DEPTH = 3
MAX_WORKBOOK_BYTES = 50_000_000
TABLE_SUFFIXES = {".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx", ".gz"}
JSON_START = re.compile(r"(?:[ \t]*(?:(?://|#|```).*)?\n){0,50}+\s*(?:\{|\[\s*[\[{\]])")


def paths_of(source: Source) -> list[Path]:
    paths = [source] if isinstance(source, str | os.PathLike) else source
    if not isinstance(paths, Sequence):
        return []
    if not all(isinstance(each, str | os.PathLike) for each in paths):
        raise InputError("Name one or more files, or pass one frame. Join several frames first.")
    return list(map(at_home, paths))


def open_source(source: Source, kind: Kind, options: ReadOptions) -> list[Records]:
    """Every table in the source. All headers are checked before any rows are read."""
    if isinstance(source, Iterator):
        source = list(source)  # as from Path.glob
    if not isinstance(source, str | os.PathLike | Sequence):
        request = Request("the DataFrame", kind, options)
        return [interpret(open_frame(as_pandas(source), request), request)]
    tables: list[Records] = []
    seen = set()
    for path in paths_of(source):
        if path.name.startswith("~$"):
            raise InputError(
                f"{path} is the lock file that Excel keeps beside an open workbook. "
                "Close the workbook, or leave this file out."
            )
        with readable(str(path)):
            if not path.exists():
                raise InputError(f"{path} does not exist. Check the name and the folder.")
            if not path.is_file():
                raise InputError(f"{path} is a folder or a pipe. Name one or more ordinary files.")
        if path.resolve() in seen:
            raise InputError(f"{path} is named twice. Name each file once.")
        seen.add(path.resolve())
        tables += _open(partial(_file, path), Request(str(path), kind, options), depth=0)
    if not tables:
        raise InputError("No file was named. Name one or more.")
    return in_sequence(tables)


def _open(opener: Opener, request: Request, depth: int) -> list[Records]:
    if depth > MAX_PACKING_DEPTH:
        raise InputError(f"{request.name} has archives inside archives. Unpack it first.")
    with readable(request.name), opener() as file:
        magic = file.read(4)
    if magic.startswith(b"\x1f\x8b"):
        return _open(partial(_gunzipped, opener), request, depth + 1)
    if magic in (b"PK\x03\x04", b"PK\x05\x06"):
        return _open_zip(opener, request, depth)
    if magic == b"PAR1":
        return [interpret(open_parquet(opener, request), request)]

    text = open_text(request.name, opener, request.options.encoding)
    if JSON_START.match(text.head):
        from bayes_review.data.reader.formats.json_lines import open_json_lines

        records = open_json_lines(text, request)
    elif KEY.match(text.head.lstrip("\n")):
        records = open_blocks(text, request)
    else:
        records = open_delimited(text, request)
    if not text.encoding.startswith("utf"):
        records = replace(records, notes=[*records.notes, f"The text was read as {text.encoding}."])
    return [interpret(records, request)]


def _open_zip(opener: Opener, request: Request, depth: int) -> list[Records]:
    with readable(request.name, ValueError), opener() as file:
        members = zipfile.ZipFile(file).infolist()
    if any(member.filename == "xl/workbook.xml" for member in members):
        if sum(member.file_size for member in members) > MAX_WORKBOOK_BYTES:
            raise InputError(
                f"{request.name} unpacks to more than the limit of "
                f"{MAX_WORKBOOK_BYTES // 10**6} MB. Save it as CSV."
            )
        from bayes_review.data.reader.formats.workbook import open_workbook

        return choose_sheets(open_workbook(opener, request), request)

    tables: list[Records] = []
    for member in sorted(filter(_is_table, members), key=lambda member: member.filename):
        inner = replace(request, name=f"{request.name}/{member.filename}")
        tables += _open(partial(_unzipped, opener, member, inner.name), inner, depth + 1)
    if not tables:
        raise InputError(f"{request.name} holds no CSV, TSV, JSON Lines, Parquet or xlsx file.")
    if unread := [each.filename for each in members if not (each.is_dir() or _is_table(each))]:
        note = f"Files in the archive that were not read: {listed(unread, 5)}."
        tables[0] = replace(tables[0], notes=[*tables[0].notes, note])
    return tables


def _is_table(member: zipfile.ZipInfo) -> bool:
    path = PurePosixPath(member.filename.lower())
    return path.suffix in TABLE_SUFFIXES and not path.name.startswith(
        (".", "~$", "readme", "licen")
    )


def _file(path: Path) -> IO[bytes]:
    return path.open("rb")


@contextmanager
def _gunzipped(opener: Opener) -> Iterator[IO[bytes]]:
    with opener() as file, gzip.GzipFile(fileobj=file) as unpacked:
        yield cast(IO[bytes], unpacked)


@contextmanager
def _unzipped(opener: Opener, member: zipfile.ZipInfo, name: str) -> Iterator[IO[bytes]]:
    with opener() as file, zipfile.ZipFile(file) as archive:
        try:
            unpacked = archive.open(member)
        except RuntimeError as error:
            raise InputError(
                f"{name} needs a password, or is packed in an unusual way. Unpack it first."
            ) from error
        with unpacked:
            yield unpacked

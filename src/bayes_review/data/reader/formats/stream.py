"""A file's bytes, and its text in blocks of whole lines."""

import io
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from lzma import LZMAError
from typing import IO

import chardet

from bayes_review.data.reader.formats.records import MAX_RECORD_CHARACTERS, too_long
from bayes_review.errors import InputError

BLOCK_CHARACTERS = 4_000_000  # no more than a record may hold, so only a last line can be too long
MAX_EMPTY_LINES = 2_000_000  # a spreadsheet may save a million
ENCODING_SAMPLE_BYTES = 8_000_000
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252")

type Opener = Callable[[], AbstractContextManager[IO[bytes]]]


@contextmanager
def readable(name: str, *damage: type[Exception]) -> Iterator[None]:
    """Turn a failure to read into one message. `damage` adds a library's own exceptions."""
    damage += (OSError, EOFError, zlib.error, zipfile.BadZipFile, NotImplementedError, LZMAError)
    try:
        yield
    except InputError:
        raise
    except PermissionError as error:
        raise InputError(f"Cannot read {name}: permission denied.") from error
    except damage as error:
        raise InputError(
            f"{name} is damaged or cut short ({error}). Copy or download it again."
        ) from error


@dataclass(frozen=True)
class Text:
    """A text file whose encoding is settled."""

    name: str
    opener: Opener
    encoding: str
    head: str = ""  # its first lines

    def blocks(self) -> Iterator[tuple[int, str]]:
        """Yield the number of a line, and whole lines from there on. All end in a plain newline."""
        line, written = 1, 0
        with readable(self.name), self.opener() as file:
            text = io.TextIOWrapper(file, self.encoding)
            try:
                while block := text.read(BLOCK_CHARACTERS):
                    block += text.readline(MAX_RECORD_CHARACTERS + 1)
                    last_line = block.rfind("\n", 0, -1) + 1
                    if len(block) - last_line > MAX_RECORD_CHARACTERS + 1:
                        raise too_long(self.name, line + block.count("\n", 0, last_line))
                    first, line = line, line + block.count("\n")
                    if line > written:
                        written += len(block.encode().translate(None, b' \t\n,;|"'))
                    if line > MAX_EMPTY_LINES + written:
                        raise InputError(
                            f"{self.name} has more than the limit of {MAX_EMPTY_LINES:,} empty "
                            f"lines by line {line:,}. Remove them, or export it again."
                        )
                    yield first, block.removeprefix("\ufeff")
            except UnicodeError as error:
                raise not_text(self, line) from error


def not_text(text: Text, line: int) -> InputError:
    return InputError(
        f"{text.name} does not look like text in {text.encoding} from line {line} on. Name its "
        "encoding with --encoding (encoding= in Python), such as cp1252 for Windows, or save it "
        "as CSV, TSV, JSON Lines, Parquet or xlsx, packed with gzip or zip if at all."
    )


def open_text(name: str, opener: Opener, encoding: str | None) -> Text:
    """Settle the encoding, unless it is given, and read the first lines."""
    if encoding is None:
        with readable(name), opener() as file:
            found = chardet.detect(
                file.read(ENCODING_SAMPLE_BYTES),
                max_bytes=ENCODING_SAMPLE_BYTES,
                include_encodings=("ascii", *ENCODINGS),
                compat_names=False,
            )["encoding"]
        encoding = found if found in ENCODINGS else None
    text = Text(name, opener, encoding or "utf-8")  # of which ASCII is a part
    head = next(text.blocks(), (1, ""))[1]
    if not head.strip():
        raise InputError(f"{name} is empty. Export or download it again.")
    return Text(name, opener, text.encoding, head)

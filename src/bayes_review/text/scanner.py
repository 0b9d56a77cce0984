"""One compiled pass over UTF-8 bytes, which finds the words and the punctuation between them."""

import functools
import unicodedata
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from bayes_review.jit import compiled

# Kinds of character. The first three make up words; a MARK is an accent or is invisible.
LETTER, DIGIT, MARK, SPACE, NEWLINE, APOSTROPHE, DOT, SEPARATOR, DOTS, STOP, OTHER = range(11)
# What follows a word, from weakest to strongest. A PAUSE is an ellipsis or a single line break.
NOTHING, FULL_STOP, PAUSE, END = range(4)

# \x85, \x91 and \x92 are Windows-1252 punctuation that was once read as Latin-1.
APOSTROPHES = "'`\x91\x92\xb4\u2018\u2019\u02bc"
_PUNCTUATION = {
    SPACE: "\t\r\u200b",
    NEWLINE: "\n\v\f\u2028\u2029",
    APOSTROPHE: APOSTROPHES,
    DOT: ".",
    SEPARATOR: ",:",
    DOTS: "\x85\u2026",
    STOP: "!?\u3002\uff01\uff1f",
}
_CATEGORIES = {"L": LETTER, "Nd": DIGIT, "M": MARK, "Cf": MARK, "Zs": SPACE}
_LAST_CODE = 0xFFFF  # Beyond it lie emoji and rare scripts.

# Words are told apart by a 64-bit FNV-1a hash, whose low bits choose a bucket.
_HASH_START, _HASH_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)
_BUCKETS = 1 << 18


class Scan(NamedTuple):
    vocabulary: pa.Array  # the distinct words, as written
    words: np.ndarray  # every word of every text, as a position in the vocabulary
    follows: np.ndarray  # per word: the strongest punctuation before the next one
    bounds: np.ndarray  # text i holds words[bounds[i]:bounds[i + 1]]
    length: np.ndarray  # per text: characters, where a run of white space is one
    paragraphs: np.ndarray  # per text: lines that are not blank


def scan(texts: pa.LargeStringArray) -> Scan:
    """Split plain texts, none of them missing, into words."""
    _, offsets, data = texts.buffers()
    letters, word_offsets, *counts = _scan(
        np.frombuffer(memoryview(data).toreadonly(), np.uint8),
        np.frombuffer(offsets, np.int64, len(texts) + 1, 8 * texts.offset).copy(),
        _character_kinds(),
    )
    vocabulary = pa.LargeStringArray.from_buffers(
        len(word_offsets) - 1, pa.py_buffer(word_offsets), pa.py_buffer(letters)
    )
    return Scan(vocabulary, *counts)


@functools.cache
def _character_kinds() -> np.ndarray:
    categories = map(unicodedata.category, map(chr, range(_LAST_CODE + 1)))
    kinds = [_CATEGORIES.get(name, _CATEGORIES.get(name[0], OTHER)) for name in categories]
    for kind, characters in _PUNCTUATION.items():
        for character in characters:
            kinds[ord(character)] = kind
    return np.array(kinds, np.uint8)


# These allocate nothing. Counting references to their arrays would make the scan 8 times slower.
_inlined = functools.partial(compiled, forceinline=True, _nrt=False)


@_inlined
def _byte(data: np.ndarray, at: int) -> int:
    return data[np.uint64(at)]  # Unsigned, so that numba need not allow for a negative index.


@_inlined
def _read(data: np.ndarray, at: int, kinds: np.ndarray) -> tuple[int, int]:
    """The kind of the character that starts at a byte, and where the next one starts."""
    code: Any = np.int64(_byte(data, at))
    size = 1
    if code >= 0x80:
        size = 2 + (code >= 0xE0) + (code >= 0xF0)
        code &= 0x7F >> size
        for later in range(at + 1, at + size):
            code = code << 6 | _byte(data, later) & 0x3F
        code = min(code, _LAST_CODE)
    return kinds[np.uint64(code)], at + size


@_inlined
def _read_word(data: np.ndarray, at: int, end: int, kinds: np.ndarray) -> tuple[int, int, Any]:
    """Where the word that starts at a byte ends, its length in characters, and its hash.

    Punctuation stays inside "don't", "90's", "3.5", "1,000", "9:30" and "U.S.A".
    """
    length = dots = 0
    last, digest = OTHER, _HASH_START
    while at < end:
        kind, after = _read(data, at, kinds)
        if kind > MARK:
            if not APOSTROPHE <= kind <= SEPARATOR or after == end:
                break
            coming, beyond = _read(data, after, kinds)
            if kind == APOSTROPHE:
                joins = coming == LETTER
            elif last == DIGIT:
                joins = coming == DIGIT
            else:
                only_initials = kind == DOT and length == 2 * dots + 1 and coming == LETTER
                next_but_one = _read(data, beyond, kinds)[0] if beyond < end else SPACE
                joins = only_initials and next_but_one > MARK and next_but_one != APOSTROPHE
                dots += 1
            if not joins:
                break
        length += kind != MARK
        last = kind
        digest = (digest ^ _byte(data, at)) * _HASH_PRIME
        at += 1
        while at < after:
            digest = (digest ^ _byte(data, at)) * _HASH_PRIME
            at += 1
    return at, length, digest


@compiled
def _scan(data: np.ndarray, offsets: np.ndarray, kinds: np.ndarray) -> tuple[np.ndarray, ...]:
    texts = len(offsets) - 1
    most_words = len(data) // 2 + texts
    words = np.empty(most_words, np.int32)
    follows = np.empty(most_words, np.uint8)
    bounds = np.empty(texts + 1, np.int64)
    lengths = np.empty(texts, np.int64)
    paragraphs = np.empty(texts, np.int64)
    # The vocabulary: its spellings in Arrow's layout, and a hash table of chained entries.
    letters = np.empty(len(data), np.uint8)
    starts = np.empty(most_words + 1, np.int64)
    digests = np.empty(most_words, np.uint64)
    earlier = np.empty(most_words, np.int32)
    newest = np.full(_BUCKETS, -1, np.int32)
    count = distinct = starts[0] = bounds[0] = 0

    for text in range(texts):
        at, end, first = offsets[text], offsets[text + 1], count
        length = lines = 0
        spaced, line_is_blank, last, gap = False, True, OTHER, NOTHING
        while at < end:
            kind, after = _read(data, at, kinds)
            if kind == SPACE:
                spaced = True
            elif kind == NEWLINE:
                gap = END if line_is_blank or gap == FULL_STOP else max(gap, PAUSE)
                spaced = line_is_blank = True
            elif kind != MARK:
                size = 1
                if kind <= DIGIT:
                    after, size, digest = _read_word(data, at, end, kinds)
                    bucket = digest % np.uint64(_BUCKETS)
                    word = newest[bucket]
                    while word >= 0 and digests[word] != digest:
                        word = earlier[word]
                    if word < 0:
                        word, distinct = distinct, distinct + 1
                        digests[word], earlier[word], newest[bucket] = digest, newest[bucket], word
                        starts[distinct] = starts[word] + after - at
                        for byte in range(after - at):
                            letters[starts[word] + byte] = data[at + byte]
                    if count > first:
                        follows[count - 1] = gap
                    words[count], follows[count], gap = word, END, NOTHING
                    count += 1
                elif kind == STOP:
                    gap = END
                elif kind == DOTS or (kind == DOT and last == DOT):
                    gap = max(gap, PAUSE)
                elif kind == DOT:
                    gap = max(gap, FULL_STOP)
                length += size + (spaced and length > 0)
                lines += line_is_blank
                spaced = line_is_blank = False
                last = kind
            at = after
        bounds[text + 1], lengths[text], paragraphs[text] = count, length, lines
    starts = starts[: distinct + 1]
    return letters, starts, words[:count], follows[:count], bounds, lengths, paragraphs

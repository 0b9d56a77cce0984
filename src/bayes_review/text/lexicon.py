"""What is known about single words, from the table that scripts/build_lexicon.py writes."""

import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bayes_review.text.tokens import fold, matches

LEXICON_FILE = Path(__file__).parent / "resources" / "lexicon.parquet"
PARTS_OF_SPEECH = ("noun", "verb", "adjective", "adverb")
POLARITY_UNIT = 1e-4  # Polarities are stored as whole multiples of this.
_HISSING_END = "(?:[sxz]|[cs]h|[cgsz]e)$"  # "'s" adds a syllable to these.


class Entries(NamedTuple):
    """One value per word looked up."""

    characters: np.ndarray  # letters and digits
    syllables: np.ndarray
    unknown: np.ndarray  # written in Latin letters, but in no English word list
    english: np.ndarray  # the word is a sign of English
    foreign: np.ndarray  # the word is a sign of another language
    polarity: np.ndarray  # under its commonest part of speech
    polarity_as: np.ndarray  # a column for each of PARTS_OF_SPEECH


def look_up(words: pa.Array) -> Entries:
    """Describe words as they were written, whether or not the lexicon has them."""
    folded = fold(words)
    possessive = pc.ends_with(folded, "'s")
    stems = pc.if_else(possessive, pc.utf8_slice_codeunits(folded, 0, -2), folded)
    # Hashing the few words asked for is quicker than hashing the whole lexicon.
    relevant = _lexicon().filter(pc.is_in(_lexicon()["word"], stems))
    rows = relevant.take(pc.index_in(stems, relevant["word"]))

    def column(name: str) -> np.ndarray:
        return rows[name].fill_null(pa.scalar(0).cast(rows[name].type)).to_numpy()

    syllables = column("syllables").astype(np.int64)
    unlisted = syllables == 0
    syllables[unlisted] = _estimate_syllables(stems.filter(unlisted))
    syllables[np.asarray(possessive)] += matches(stems.filter(possessive), _HISSING_END)

    known, foreign = column("known"), column("foreign")
    return Entries(
        characters=np.asarray(pc.utf8_length(folded)) - pc.count_substring_regex(folded, "['.,:]"),
        syllables=syllables,
        unknown=~known & matches(stems, r"^[\p{Latin}']+$"),
        english=known & ~foreign,
        foreign=foreign | matches(stems, r"^[^\p{Latin}\d]+$"),
        polarity=POLARITY_UNIT * column("polarity"),
        polarity_as=POLARITY_UNIT * np.column_stack([column(part) for part in PARTS_OF_SPEECH]),
    )


@functools.cache
def _lexicon() -> pa.Table:
    with pq.ParquetFile(LEXICON_FILE) as file:
        return file.read(use_threads=False)


def _estimate_syllables(words: pa.Array) -> np.ndarray:
    """Groups of vowels, less a silent final e, and at least one."""
    groups = np.asarray(pc.count_substring_regex(words, "[aeiouy]+"))
    silent = matches(words, "(?:[^aeiouyl]e|[aeiouy]le|[^aeiouytd]ed|[^aeiouyscgxzhl]es)$")
    return np.maximum(groups - silent, 1)

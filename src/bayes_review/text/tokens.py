"""Texts to words and sentences. Each distinct spelling is examined once."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayes_review.text.markup import remove_markup
from bayes_review.text.scanner import APOSTROPHES, END, FULL_STOP, NOTHING, PAUSE, scan

_DOMAIN = r"\.(?:com|org|net|edu|gov|co\.uk)\b"
_ADDRESS = (
    r"""(?:https?://|\bwww\.\w)[^\s<>"]*[\w/]"""
    rf"""|[\w@-]+(?:\.[a-z\d@_-]+)*{_DOMAIN}(?:/[^\s<>"]*[\w/])?"""
)
# A full stop after a title does not end the sentence.
_TITLES = "mr|mrs|ms|dr|prof|st|mt|sgt|capt|lt|col|gen|rev|vs|cf|esp|approx|e\\.g|i\\.e"
# After an abbreviation it does so before a capital.
_ABBREVIATIONS = r"etc|jr|sr|inc|ltd|co|bros|vol|pt|ft|feat|oz|lbs?|mins?|hrs?|pp?|(?:\pL\.)+\pL"
# After initials it does so before a word that is no surname: "R&B. The", but not "J.K. Rowling".
_INITIALS = r"[A-HJ-Z]|(?:[A-Z]\.)+[A-Z]"
_OPENERS = (
    "A|After|All|An|And|As|At|But|For|He|Her|His|However|I|If|In|It|Its|My|Not|Now|On|One|She|So|"
    "That|The|Their|There|These|They|This|We|What|When|While|With|You"
)


class Tokens(NamedTuple):
    """The words of several texts, as positions in their shared vocabulary."""

    vocabulary: pa.Array  # the distinct words, as written
    words: np.ndarray
    ends_sentence: np.ndarray  # per word
    bounds: np.ndarray  # text i holds words[bounds[i]:bounds[i + 1]]
    length: np.ndarray  # per text
    paragraphs: np.ndarray  # per text
    is_ascii: np.ndarray  # per text


def tokenise(texts: pa.LargeStringArray) -> Tokens:
    """Find the words and sentences of texts that may hold markup or be missing."""
    plain = remove_markup(texts.fill_null(""))
    prose, shortened = _shorten_addresses(plain)
    found = scan(prose)
    return Tokens(
        found.vocabulary,
        found.words,
        _sentence_ends(found.vocabulary, found.words, found.follows),
        found.bounds,
        found.length + shortened,
        found.paragraphs,
        np.asarray(pc.string_is_ascii(plain)),
    )


def fold(words: pa.Array) -> pa.Array:
    """Words as the lexicon spells them: lower case, no accents, straight apostrophes."""
    unusual = pc.invert(pc.ascii_is_alnum(words))
    folded = pc.replace_substring_regex(words.filter(unusual), f"[{APOSTROPHES}]", "'")
    folded = pc.replace_substring_regex(pc.utf8_normalize(folded, "NFKD"), r"[\pM\p{Cf}]", "")
    return pc.utf8_lower(pc.replace_with_mask(words, unusual, folded))


def matches(words: pa.Array, pattern: str) -> np.ndarray:
    """Which words hold a match of a regular expression."""
    return np.asarray(pc.match_substring_regex(words, pattern))


def _shorten_addresses(texts: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """Make each web or mail address one short word, and count the characters each text lost."""
    # Searches that start with a fixed character are far quicker than the whole pattern.
    likely = matches(texts, "://") | matches(texts, r"www\.") | matches(texts, _DOMAIN)
    before = texts.filter(likely)
    after = pc.replace_substring_regex(before, _ADDRESS, "link")
    lost = np.zeros(len(texts), np.int64)
    lost[likely] = pc.subtract(pc.utf8_length(before), pc.utf8_length(after))
    return pc.replace_with_mask(texts, likely, after), lost


def _sentence_ends(vocabulary: pa.Array, words: np.ndarray, follows: np.ndarray) -> np.ndarray:
    ends = follows != NOTHING
    stops = np.flatnonzero(ends & (follows != END))
    maybe_shortened = matches(vocabulary, f"^(?i:{_TITLES}|{_ABBREVIATIONS}|{_INITIALS}|no)$")
    doubtful = stops[(follows[stops] == PAUSE) | maybe_shortened[words[stops]]]
    # A text's last word is never in doubt, so each of these has a next word in its own text.
    word, coming = vocabulary.take(words[doubtful]), vocabulary.take(words[doubtful + 1])
    before_number, before_capital = matches(coming, r"^\d"), matches(coming, r"^\p{Lu}")
    shortens_word = (
        matches(word, f"^(?i:{_TITLES})$")
        | (matches(word, f"^(?i:{_ABBREVIATIONS})$") & ~before_capital)
        | (matches(word, f"^(?:{_INITIALS})$") & ~matches(coming, rf"^(?:{_OPENERS})(?:$|[^\pL.])"))
        | (matches(word, "^(?i:no)$") & before_number)
    )
    after_pause = before_capital | before_number
    ends[doubtful] = np.where(follows[doubtful] == FULL_STOP, ~shortens_word, after_pause)
    return ends

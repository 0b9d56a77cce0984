"""Parts of speech in context, from NLTK's tagger."""

import functools
from typing import Any

import numpy as np
import pyarrow.compute as pc

from bayes_review.errors import InputError
from bayes_review.text.lexicon import PARTS_OF_SPEECH
from bayes_review.text.scanner import APOSTROPHES
from bayes_review.text.tokens import Tokens

_PENN_TAGS = {"NN": "noun", "VB": "verb", "JJ": "adjective", "RB": "adverb"}
NO_PART = -1


def part_of_speech(tag: str) -> int:
    """A Penn Treebank tag as a position in PARTS_OF_SPEECH, or NO_PART for a function word."""
    return PARTS_OF_SPEECH.index(_PENN_TAGS[tag[:2]]) if tag[:2] in _PENN_TAGS else NO_PART


def tagger_folders() -> tuple[str, ...]:
    """NLTK's search path, for workers to use. Fails at once if the tagger is not on it."""
    import nltk

    folders = tuple(map(str, nltk.data.path))
    _tagger(folders)
    return folders


def tag(tokens: Tokens, folders: tuple[str, ...]) -> np.ndarray:
    """The part of speech of every word, tagged a sentence at a time."""
    tagger = _tagger(folders)
    vocabulary = pc.replace_substring_regex(tokens.vocabulary, f"[{APOSTROPHES}]", "'").to_pylist()
    parts: list[int] = []
    for sentence in np.split(tokens.words, np.flatnonzero(tokens.ends_sentence) + 1):
        tagged = tagger.tag([*(vocabulary[word] for word in sentence), "."])
        parts.extend(part_of_speech(label) for _, label in tagged[:-1])
    return np.array(parts, np.int8)


@functools.cache
def _tagger(folders: tuple[str, ...]) -> Any:
    import nltk

    nltk.data.path.extend(folder for folder in folders if folder not in nltk.data.path)
    try:
        return nltk.tag.PerceptronTagger()
    except LookupError:
        raise InputError(
            "Tagged polarity needs NLTK's English tagger, which is not installed. Get it with "
            "`python -m nltk.downloader averaged_perceptron_tagger_eng`, or set NLTK_DATA to a "
            "folder that has it. The default polarity, lexicon, needs no download."
        ) from None

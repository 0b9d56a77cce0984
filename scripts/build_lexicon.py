"""Build the lexicon that ships in bayes_review/text/resources. The same sources give the same file.

    pip install ".[dev]"
    python -m nltk.downloader averaged_perceptron_tagger_eng cmudict sentiwordnet wordnet
    apt install wamerican-large wbritish-large
    python scripts/build_lexicon.py /usr/share/dict/{american,british}-english-large

The sources, their versions and their licences are listed beside the lexicon, in NOTICE.txt.
"""

import argparse
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import textstat
from nltk.corpus import cmudict, sentiwordnet, wordnet
from nltk.corpus.reader.wordnet import Lemma
from nltk.tag import PerceptronTagger
from nltk.tokenize import TreebankWordTokenizer
from spellchecker import SpellChecker

from bayes_review.data.output import whole_file
from bayes_review.text.lexicon import LEXICON_FILE, PARTS_OF_SPEECH, POLARITY_UNIT
from bayes_review.text.tagging import NO_PART, part_of_speech
from bayes_review.text.tokens import fold

WORDNET_PARTS = dict(zip(PARTS_OF_SPEECH, "nvar", strict=True))
OTHER_LANGUAGES = ("de", "es", "fr", "it", "nl", "pt")
# A word is foreign if it is this common in another language, and this many times rarer in English.
# One that English has too must be among that language's commonest: "de" is, "piano" is not.
FOREIGN_SHARE, FOREIGN_RATIO, SHARED_WORD_SHARE = 1e-5, 20, 1e-3
ENOUGH_TAGS = 3
# Words are split at hyphens, which leaves these on their own.
AFFIXES = {"esque", "fi", "ish", "multi", "neo", "pre", "sci", "un"}


def spellings(words: Iterable[str]) -> set[str]:
    """The single words among these, as the lexicon spells them. Possessives use their stem."""
    folded = fold(pa.array(list(words))).to_pylist()
    return {word for word in folded if re.fullmatch(r"[a-z]+('[a-z]+)*(?<!'s)", word)}


def word_shares(language: str) -> dict[str, float]:
    """Each word's share of running text in a language."""
    counts = SpellChecker(language=language).word_frequency.dictionary
    total = sum(counts.values())
    shares: dict[str, float] = defaultdict(float)
    for word, count in zip(fold(pa.array(list(counts))).to_pylist(), counts.values(), strict=True):
        shares[word] += count / total
    return dict(shares)


def foreign_words(english: dict[str, float], known: set[str]) -> set[str]:
    return spellings(
        word
        for language in OTHER_LANGUAGES
        for word, share in word_shares(language).items()
        if share > (SHARED_WORD_SHARE if word in known else FOREIGN_SHARE)
        and share > FOREIGN_RATIO * english.get(word, 0)
    )


def senses(word: str, part: str) -> list[Lemma]:
    """WordNet's senses of a word's base form, commonest first. Adjectives include satellites."""
    base = wordnet.morphy(word, WORDNET_PARTS[part])
    return wordnet.lemmas(base, WORDNET_PARTS[part]) if base else []


def polarity(lemmas: list[Lemma]) -> float:
    """Positive minus negative score, averaged over senses with weights of 1 / rank."""
    if not lemmas:
        return 0.0
    scores = [sentiwordnet.senti_synset(lemma.synset().name()) for lemma in lemmas]
    differences = [score.pos_score() - score.neg_score() if score else 0.0 for score in scores]
    return float(np.average(differences, weights=1 / np.arange(1, len(lemmas) + 1)))


def tag_examples() -> dict[str, Counter[int]]:
    """How often the tagger gives each word each part of speech in WordNet's example sentences."""
    tagger, tokeniser = PerceptronTagger(), TreebankWordTokenizer()
    tags: dict[str, Counter[int]] = defaultdict(Counter)
    for synset in wordnet.all_synsets():
        for example in synset.examples():
            for word, tag in tagger.tag([*tokeniser.tokenize(example), "."]):
                tags[word.lower()][part_of_speech(tag)] += 1
    return tags


def commonest_part(tags: Counter[int], senses_by_part: list[list[Lemma]]) -> int:
    """By the tagger where it met the word often enough, else by WordNet's own sense counts."""
    if tags.total() >= ENOUGH_TAGS:
        return tags.most_common(1)[0][0]
    uses = [sum(lemma.count() + 1 for lemma in lemmas) for lemmas in senses_by_part]
    return int(np.argmax(uses))


def polarities(word: str, tags: Counter[int]) -> list[float]:
    """The word's polarity under its commonest part of speech, then under each."""
    senses_by_part = [senses(word, part) for part in PARTS_OF_SPEECH]
    scores = [polarity(lemmas) for lemmas in senses_by_part]
    part = commonest_part(tags, senses_by_part) if any(scores) else NO_PART
    return [0.0 if part == NO_PART else scores[part], *scores]


def build(word_lists: list[Path]) -> pa.Table:
    english = word_shares("en")
    listed = [word for path in word_lists for word in path.read_text("utf-8").split()]
    known = spellings([*english, *listed, *wordnet.all_lemma_names(), *AFFIXES])
    foreign = foreign_words(english, known)
    words = sorted(known | foreign | spellings(cmudict.words()))
    tags = tag_examples()
    scores = np.array([polarities(word, tags[word]) for word in words])
    stored = np.rint(scores / POLARITY_UNIT).astype(np.int16)
    return pa.table(
        {
            "word": pa.array(words, pa.large_string()),
            # "hmm" has no vowel, but takes a beat like any word.
            "syllables": pa.array([max(textstat.syllable_count(w), 1) for w in words], pa.int8()),
            "known": [word in known for word in words],
            "foreign": [word in foreign for word in words],
            **dict(zip(("polarity", *PARTS_OF_SPEECH), stored.T, strict=True)),
        }
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("word_lists", nargs="+", type=Path, help="files with one word a line")
    lexicon = build(parser.parse_args().word_lists)
    with whole_file(LEXICON_FILE) as draft:
        pq.write_table(
            lexicon,
            draft,
            compression="zstd",
            compression_level=19,
            use_dictionary=False,
            column_encoding={"word": "DELTA_BYTE_ARRAY"},
        )
    print(f"Wrote {len(lexicon):,} words to {LEXICON_FILE}")


if __name__ == "__main__":
    main()

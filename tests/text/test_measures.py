import re
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from bayes_review.text.features import measure_texts
from bayes_review.text.lexicon import LEXICON_FILE, POLARITY_UNIT
from bayes_review.text.tokens import tokenise

ROUNDING = 1e-9
READABILITY = ["fog", "flesch", "ari", "cli"]


def measured(*texts):
    table = measure_texts(pd.DataFrame({"text": list(texts)})).filter(regex="^text_")
    return table.rename(columns=lambda name: name.removeprefix("text_"))


def one(text):
    return measured(text).iloc[0]


def sentences(text):
    """The words of a text, with a bar between sentences."""
    tokens = tokenise(pa.array([text], pa.large_string()))
    words = tokens.vocabulary.take(tokens.words).to_pylist()
    marked = (word + " |" * int(end) for word, end in zip(words, tokens.ends_sentence, strict=True))
    return " ".join(marked).removesuffix(" |")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It works.Buy it!Now?Yes", "It works | Buy it | Now | Yes"),
        ("it works.buy it. it is fine", "it works | buy it | it is fine"),
        ("I don\u2019t like the '90's 'style'.", "I don\u2019t like the 90's style"),
        ("It cost $1,299.50 at 9:30. 3.5 stars", "It cost 1,299.50 at 9:30 | 3.5 stars"),
        ("Made in 1999.It lasts", "Made in 1999 | It lasts"),
        ("Dr. No vs. Mr. T, e.g. Vol. 2 or No. 5", "Dr No vs Mr T e.g Vol 2 or No 5"),
        ("Cups etc. are here etc. Buy them", "Cups etc are here etc | Buy them"),
        ("By J.K. Smith of the U.S. The end", "By J.K Smith of the U.S | The end"),
        ("I like R&B. It swings", "I like R B | It swings"),
        ("So do I.It isn't.I know", "So do I | It isn't | I know"),
        ("Well...maybe . . . not\u2026 Never", "Well maybe not | Never"),
        ("Awww...so cute", "Awww so cute"),
        ("What?!?! No!!!", "What | No"),
        ('He said "go." (Then he went.) Fine', "He said go | Then he went | Fine"),
        ("See https://example.com/a.b?c=1. Or www.example.de!", "See link | Or link"),
        ("I got it.Example.com sent it, p1@example.org", "I got it | link sent it link"),
        ("I <3 it, 2 > 1 <sigh> a<b and c>d", "I 3 it 2 1 sigh a b and c d"),
        ('<P>One <a href="/x?y=1">w<b>or</b>d</a></P><ul><li>two</li></ul>', "One word | two"),
        ("a line that\r\nwraps\r\n\r\nand another", "a line that wraps | and another"),
        ("caf&eacute; &#34;R&amp;B;&#x22; &amp;quot;x&notes;", "café R B x notes"),
        ("well-made\u2014really\xa0good\U0001f600yes", "well made really good yes"),
    ],
)
def test_words_and_sentences(text, expected):
    assert sentences(text) == expected


@pytest.mark.parametrize(("text", "length"), [("", 0), (" \n", 0), ("!!!", 3), (None, 0)])
def test_no_words_leave_readability_missing(text, length):
    row = one(text)
    assert row[[*READABILITY, "polarity"]].isna().all()
    assert row["length"] == length
    assert not row["foreign"]


def test_worked_sentence():
    row = one("The lid is red.")
    expected = [1.6, 118.175, 4.71 * 11 / 4 + 2 - 21.43, 5.89 * 11 / 4 - 7.5 - 15.8, 15]
    assert list(row[[*READABILITY, "length"]]) == pytest.approx(expected, abs=ROUNDING)


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("The zorblat broke.", 1),
        ("Teh lid is definately TERIBLE, I dont like it", 4),
        ("My favourite colour, my favorite color", 0),
        ("It's the café's naïve cliché, isn\u2019t it?", 0),
        ("A 3D sci-fi DVD from the 1990s, i.e. 2.5 hours", 0),
        ("Zorblat is here. I like Zorblat and the iZorb and ZRB.", 0),
    ],
)
def test_misspellings(text, count):
    row = one(text)
    assert row["spelling"] == pytest.approx(count / len(text), abs=ROUNDING)
    assert np.isfinite(row.astype(float)).all()


def test_a_name_in_one_text_excuses_no_other():
    assert list(measured("Zorblat broke.", "I like Zorblat.")["spelling"] > 0) == [True, False]


def test_polarity_has_the_right_sign():
    polarity = measured("A superb kettle.", "She loved it", "A dreadful kettle.", "He hates it")
    assert list(np.sign(polarity["polarity"])) == [1, 1, -1, -1]


@pytest.mark.parametrize(
    ("stored", "plain"),
    [
        ("Good.<br/><br/>Tom &amp; Jo agree.", "Good.\n\nTom & Jo agree."),
        ("\ufeff  Good.\r\n\r\nIt   is.\n", "Good.\nIt is."),
        ("It isn\u2019t Jo\x92s", "It isn't Jo's"),
        ("A cafe\u0301 cliche\u0301", "A café cliché"),
        ("A won\xadder\xadful lid", "A wonderful lid"),
    ],
)
def test_storage_does_not_matter(stored, plain):
    pd.testing.assert_frame_equal(measured(stored), measured(plain))


def test_length_and_paragraphs():
    table = measured(
        "Good.<br/><br/>Tom &amp; Jo agree.", "See http://example.com/a", "é\U0001f600"
    )
    assert list(table["length"]) == [len("Good. Tom & Jo agree."), 24, 2]
    assert list(table["paragraphs"]) == [2, 1, 1]


def test_foreign_texts_are_flagged():
    foreign = [
        "Me gusta mucho la película, es muy buena.",
        "Das Buch ist sehr gut und ich lese es gern.",
        "Czajnik jest bardzo dobry i szybko gotuje wodę.",
        "这个水壶很好。我喜欢。",
        "Отличный чайник",
        "\U0001f600\U0001f600",
    ]
    english = ["Great debut", "Die Hard", "Awsome", "10/10", "Good \U0001f600", "A tour de force"]
    assert list(measured(*foreign, *english)["foreign"]) == [True] * 6 + [False] * 6


def test_any_text_is_measured_alike_alone_and_in_company():
    rng = np.random.default_rng(0)
    pieces = [*"aI.'.,:!? \n3é水\u0301\u2026\U0001f600<>&\0", "<br>", "Mr", "hmm", "&#0;", "'s"]
    texts = ["".join(rng.choice(pieces, rng.integers(12))) for _ in range(3000)]
    table = measured(*texts)
    assert table["flesch"].max() <= 121.22 + ROUNDING
    assert not np.isinf(table.astype(float)).any(axis=None)
    backwards = measured(*texts[::-1])[::-1].reset_index(drop=True)
    pd.testing.assert_frame_equal(table, backwards, check_exact=True)


def test_agrees_with_plain_python():
    lexicon = pd.read_parquet(LEXICON_FILE).set_index("word")
    lexicon = lexicon[lexicon["known"] & lexicon.index.str.fullmatch("[a-z]{7,}|the|is|not|good")]
    rng = np.random.default_rng(1)
    vocabulary = [*rng.choice(lexicon.index, 200), "the", "is", "not", "good"]

    def sentence():
        return " ".join(rng.choice(vocabulary, rng.integers(1, 20))) + rng.choice([".", "!", "?"])

    def reference(text):
        words = re.findall("[a-z]+", text)
        entries = lexicon.loc[words]
        per_sentence = len(words) / len(re.findall("[.!?]", text))
        letters = np.mean([len(word) for word in words])
        return [
            entries["polarity"].mean() * POLARITY_UNIT,
            0,
            0.4 * (per_sentence + 100 * (entries["syllables"] >= 3).mean()),
            206.835 - 1.015 * per_sentence - 84.6 * entries["syllables"].mean(),
            4.71 * letters + 0.5 * per_sentence - 21.43,
            5.89 * letters - 30 / per_sentence - 15.8,
            len(text),
        ]

    texts = [" ".join(sentence() for _ in range(rng.integers(1, 6))) for _ in range(50)]
    ours = measured(*texts)[["polarity", "spelling", *READABILITY, "length"]]
    np.testing.assert_allclose(ours, [reference(text) for text in texts], atol=ROUNDING)


@pytest.fixture
def textstat(nltk_data, tmp_path, monkeypatch):
    import nltk
    import textstat

    # textstat tries a download unless it finds the dictionary unzipped.
    with zipfile.ZipFile(nltk_data / "corpora" / "cmudict.zip") as archive:
        archive.extractall(tmp_path / "corpora")
    for path in tmp_path.rglob("*"):
        path.chmod(0o700)
    monkeypatch.setattr(nltk.data, "path", [str(tmp_path), *nltk.data.path])
    return textstat


def test_agrees_with_textstat(textstat):
    # Its counts are ours for sentences of three words or more, with no hyphens or abbreviations.
    texts = [
        "The kettle boils quickly. Unfortunately the handle becomes dangerously hot!",
        "I didn't expect the actress's performance to be so extraordinary. Would you watch it?",
        "Every chapter develops a different idea, and the conclusion ties everything together.",
    ]
    for text, (_, row) in zip(texts, measured(*texts).iterrows(), strict=True):
        assert row["flesch"] == pytest.approx(textstat.flesch_reading_ease(text), abs=ROUNDING)
        # Its ARI would count punctuation as characters.
        words, letters = textstat.lexicon_count(text), len(re.findall(r"\w", text))
        ari = 4.71 * letters / words + 0.5 * words / textstat.sentence_count(text) - 21.43
        assert row["ari"] == pytest.approx(ari, abs=ROUNDING)

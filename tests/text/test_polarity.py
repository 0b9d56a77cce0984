import functools
import re

import numpy as np
import pandas as pd
import pytest

from bayes_review.errors import InputError
from bayes_review.text.features import measure_texts

LEAST_CORRELATION = 0.9
STORED_PRECISION = 1e-4


@pytest.fixture(scope="module")
def sentiwordnet_polarity(nltk_data):
    """The paper's polarity, straight from NLTK's tokeniser, tagger and SentiWordNet."""
    import nltk
    from nltk.corpus import sentiwordnet

    tagger, tokeniser = nltk.tag.PerceptronTagger(), nltk.TreebankWordTokenizer()
    parts = {"NN": "n", "VB": "v", "JJ": "a", "RB": "r"}

    @functools.cache
    def score(word, part):
        senses = sentiwordnet.senti_synsets(word, part) if part else []
        scores = [sense.pos_score() - sense.neg_score() for sense in senses]
        return np.average(scores, weights=1 / np.arange(1, len(scores) + 1)) if scores else 0

    def polarity(text):
        sentences = re.split(r"(?<=[.!?])\s+", text.replace("<br/>", " "))
        tagged = [pair for part in sentences for pair in tagger.tag(tokeniser.tokenize(part))]
        words = [(word.lower(), tag) for word, tag in tagged if re.search(r"\w", word)]
        return np.mean([score(word, parts.get(tag[:2])) for word, tag in words])

    return polarity


def test_tagged_polarity_follows_the_context(sentiwordnet_polarity):
    texts = ["The well is deep.", "It works well.", "A superb kettle.", "They paid a fine."]
    table = measure_texts(pd.DataFrame({"text": [*texts, None]}), polarity="tagged")
    expected = [*map(sentiwordnet_polarity, texts), np.nan]
    np.testing.assert_allclose(table["text_polarity"], expected, atol=STORED_PRECISION)


def test_default_polarity_is_close_to_tagged_on_real_reviews(real_data, sentiwordnet_polarity):
    texts = pd.read_csv(real_data / "imdb_train.csv.gz", nrows=20_000)["review"][::50]
    reviews = texts.to_frame("text")
    default, tagged = measure_texts(reviews), measure_texts(reviews, polarity="tagged")
    assert default["text_polarity"].corr(tagged["text_polarity"]) >= LEAST_CORRELATION
    assert default["text_polarity"].corr(texts.map(sentiwordnet_polarity)) >= LEAST_CORRELATION
    assert default.drop(columns=["text_polarity", "summary_polarity"]).equals(
        tagged.drop(columns=["text_polarity", "summary_polarity"])
    )


def test_a_missing_tagger_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setattr("nltk.data.path", [str(tmp_path)])
    with pytest.raises(InputError, match="downloader averaged_perceptron_tagger_eng"):
        measure_texts(pd.DataFrame({"text": ["Fine."]}), polarity="tagged")

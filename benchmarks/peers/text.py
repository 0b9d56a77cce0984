"""All 16 features against textstat's four indices, on real reviews."""

import time
from collections.abc import Iterator

import pandas as pd

import bayes_review as br
from bayes_review.data.read import read
from benchmarks import workloads
from benchmarks.peers.comparison import Agreement, compared
from benchmarks.peers.environments import TEXTSTAT
from benchmarks.table import Row

# The two split sentences differently, and textstat's FOG excuses a list of easy words.
LEAST_CORRELATION = 0.8


def textstat(quick: bool) -> Iterator[Row]:
    """Per core means CPU time, over all threads. Only textstat is given text free of markup."""
    cmudict = workloads.nltk_file("corpora/cmudict.zip")
    reviews = read(workloads.real_file("imdb_train.csv.gz")).table
    reviews = reviews.sample(1_000 if quick else 10_000, random_state=1)
    plain = reviews["text"].str.replace("<br/>", " ").to_frame()
    peer = TEXTSTAT.ask(plain, cmudict=str(cmudict))

    br.extract_features(br.simulate_reviews(5, seed=1))  # loads the lexicon and the compiled code
    started = time.process_time()
    features = br.extract_features(reviews)
    seconds = time.process_time() - started

    theirs = pd.DataFrame(peer["indices"], reviews.index)
    ranks = {name: features[f"text_{name}"].corr(theirs[name], "spearman") for name in theirs}
    description = ", ".join(f"{name} {value:.2f}" for name, value in ranks.items())
    yield compared(
        f"All 16 features of {len(reviews):,} IMDb reviews, per core",
        len(reviews) / seconds,
        f"{peer['name']}, four indices",
        len(reviews) / peer["seconds"],
        Agreement(f"rank correlations: {description}", min(ranks.values()) >= LEAST_CORRELATION),
        target=20,
        unit="reviews/s",
    )

"""Made-up reviews whose true effects are known."""

import numpy as np
import pandas as pd
from scipy.special import expit

ITEM_SD, CONCENTRATION = 0.6, 15.0
FEATURES = ["clarity", "noise"]


def simulated_reviews(rows=2400, items=60, people=80, seed=0):
    """`context` is the true effect of the item and the rating, and `chance` the true mean ratio."""
    rng = np.random.default_rng(seed)
    item, rating = rng.integers(items, size=rows), rng.integers(1, 6, rows)
    clarity, votes = rng.normal(size=rows), rng.poisson(rng.gamma(2, 5, rows))
    context = rng.normal(0, ITEM_SD, items)[item] + (rating - 3) * rng.normal(0.2, 0.1, items)[item]
    chance = expit(0.4 + context + 0.5 * np.tanh(clarity))
    helpful = rng.binomial(votes, rng.beta(CONCENTRATION * chance, CONCENTRATION * (1 - chance)))
    table = pd.DataFrame(
        {
            "person": [f"p{each}" for each in rng.integers(people, size=rows)],
            "item": [f"{each:05}" for each in item],
            "time": pd.Timestamp("2015-01-01")
            + pd.to_timedelta(rng.integers(1500, size=rows), "D"),
            "rating": np.where(rng.random(rows) < 0.05, np.nan, rating),
            "helpful": helpful,
            "votes": votes,
            "clarity": clarity,
            "noise": rng.normal(size=rows),
            "context": context,
            "chance": chance,
        }
    )
    return table.assign(score=table["helpful"] / table["votes"])


def without_totals(reviews):
    return reviews.assign(votes=np.nan, score=np.nan)


def split(reviews):
    held_out = pd.factorize(reviews["person"])[0] % 3 == 0
    return reviews[~held_out], reviews[held_out]

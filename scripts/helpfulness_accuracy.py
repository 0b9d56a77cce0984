"""Held-out accuracy of the regressions on IMDb, and of `rank` from a few of each review's votes.

Usage: python scripts/helpfulness_accuracy.py FOLDER

The folder holds imdb_train and imdb_test, as .csv.gz.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import spearmanr

import bayes_review as br
from bayes_review.helpfulness.helpfulness_fit import HelpfulnessFit
from bayes_review.text.features import with_text_measures

ENOUGH_VOTES, REPEATS = 30, 20


def wilson(ratio: pd.Series, votes: int, z: float = 1.96) -> pd.Series:
    margin = z * np.sqrt(ratio * (1 - ratio) / votes + z**2 / (4 * votes**2))
    return (ratio + z**2 / (2 * votes) - margin) / (1 + z**2 / votes)


def contest(fit: HelpfulnessFit, held_out: pd.DataFrame, shown: int) -> pd.DataFrame:
    """Each rival against the votes not shown. `pairs` is the share it orders rightly in an item."""
    reviews, rng = held_out[held_out["votes"] >= ENOUGH_VOTES], np.random.default_rng(1)
    helpful, votes = (reviews[name].to_numpy(int) for name in ("helpful", "votes"))
    item = pd.factorize(reviews["item"])[0]
    first, second = np.nonzero(np.triu(item[:, None] == item, 1))
    predicted, results = fit.predict(reviews)["predicted"], []
    starless = fit.rank(reviews.assign(helpful=0, votes=0))["helpfulness"]
    for _ in range(REPEATS):
        up = rng.hypergeometric(helpful, votes - helpful, shown)
        seen, rest = reviews.assign(helpful=up, votes=shown), (helpful - up) / (votes - shown)
        truth = np.sign(rest[first] - rest[second])
        rivals = {
            "rank": fit.rank(seen)["helpfulness"],
            "rank, stars=True": fit.rank(seen, stars=True)["helpfulness"],
            "raw ratio": seen["helpful"] / shown,
            "Wilson's lower bound": wilson(seen["helpful"] / shown, shown),
            "prediction alone": predicted,
            "prediction alone, without stars": starless,
        }
        for name, values in rivals.items():
            order = np.sign(values.to_numpy()[first] - values.to_numpy()[second])
            pairs = (1 + (order * truth)[truth != 0].mean()) / 2  # a tie counts as half
            rmse = np.sqrt(np.mean((values - rest) ** 2))
            results.append((name, rmse, spearmanr(values, rest).statistic, pairs))
    print(f"\n{shown} votes shown: {len(reviews):,} reviews, {len(first):,} pairs")
    table = pd.DataFrame(results, columns=["rival", "rmse", "spearman", "pairs"])
    return table.groupby("rival", sort=False).mean()


def report(model: br.Helpfulness, train: pd.DataFrame, test: pd.DataFrame) -> HelpfulnessFit:
    fit = model.fit(train, "laplace", seed=1)
    print(f"\n{fit}\n{fit.evaluate(test).round(3).to_dict()}")
    print(f"Unfamiliar texts: {fit.unfamiliar(test).count()} of {len(test):,}", flush=True)
    return fit


def main(folder: Path) -> None:
    train, test = (
        with_text_measures(br.read_reviews(folder / f"imdb_{part}.csv.gz"))
        for part in ("train", "test")
    )
    for kind in ("linear", "context"):
        fit = report(br.Helpfulness(kind, min_votes=12), train, test)
        for shown in (5, 15):
            print(contest(fit, test, shown).round(3).to_string(), flush=True)
    report(br.Helpfulness("context", min_votes=12, record=True), train, test)
    report(br.Helpfulness("context"), train, test)
    print("\nWith the totals hidden:")
    train, test = (table.assign(votes=np.nan, score=np.nan) for table in (train, test))
    report(br.Helpfulness("context"), train, test)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

"""How well the features predict helpfulness: by minimum votes, by method and by selection."""

import functools
import time
from collections.abc import Iterable

import numpy as np
import pandas as pd

from bayes_review.errors import TooLittleDataError
from bayes_review.inference.accuracy import accuracy
from bayes_review.paper.protocol import SELECTIONS, Fold, Protocol, each
from bayes_review.paper.rivals import BASELINES, predict_baseline

SWEEP = range(1, 26)
SHARES = (0.125, 0.25, 0.5)  # of the training rows, for the smaller sizes
SMALLEST_SIZE = 150
PYMC = "PyMC"


def sweep(reviews: pd.DataFrame, protocol: Protocol, levels: Iterable[int] = SWEEP) -> pd.DataFrame:
    """By minimum votes: the sample, held-out `r`, and the weights whose interval covers zero."""
    work = functools.partial(_sweep_level, reviews, protocol)
    table = pd.DataFrame(each("Sweeping the minimum votes", work, list(levels)))
    counts = ["weights", "weights_covering_zero"]
    columns = ["min_votes", "reviewers", "reviews", "r", *counts, "covering_zero"]
    return table.reindex(columns=columns).astype(dict.fromkeys(counts, "Int64"))


def compare_regressions(reviews: pd.DataFrame, protocol: Protocol) -> pd.DataFrame:
    """Held-out accuracy and CPU seconds a fit, by features, training size and model.

    Smaller sizes thin the training rows alone, so every line is scored on the same reviews.
    """
    shares = [*(share for share in SHARES if share * len(reviews) >= SMALLEST_SIZE), 1.0]
    work = functools.partial(_predict_fold, protocol, shares)
    rows = pd.concat(each("Comparing regressions", work, list(protocol.split(reviews))))

    def summarise(group: pd.DataFrame) -> pd.Series:
        clipped = group["predicted"].clip(0, 1)
        return pd.Series(
            {
                "training_reviews": group["training_reviews"].mean().round(),
                **accuracy(group["score"].to_numpy(), clipped.to_numpy()),
                "clipped": clipped.isin([0, 1]).sum(),
                "seconds": group["seconds"].median(),
            }
        )

    keys = ["features", "share", "model"]
    table = rows.reset_index(drop=True).groupby(keys, sort=False).apply(summarise)
    return table.astype({"training_reviews": int, "clipped": int}).reset_index()


def weights(reviews: pd.DataFrame, protocol: Protocol, selection: str) -> pd.DataFrame:
    """The bias and weights on all these reviews, beside least squares. Dropped features say why."""
    fit = protocol.regression(reviews, selection, protocol.seed)
    scaled = fit.scaled(reviews).assign(bias=1.0)
    table = fit.summary(var_names=["weight", "bias"]).iloc[:, :4]
    table = table.rename(lambda name: name.removeprefix("weight[").removesuffix("]"))
    table.columns = ["weight", "sd", "low", "high"]
    table["least_squares"] = pd.Series(np.linalg.lstsq(scaled, reviews["score"])[0], scaled.columns)
    dropped = pd.Series(fit.dropped, name="dropped_because", dtype="str")
    table = pd.concat([table, dropped], axis=1).reset_index(names="feature")
    table.insert(0, "features", selection)
    return table


def _sweep_level(reviews: pd.DataFrame, protocol: Protocol, min_votes: int) -> dict[str, object]:
    reviews = reviews[reviews["votes"] >= min_votes]
    row = {
        "min_votes": min_votes,
        "reviewers": reviews["person"].nunique(),
        "reviews": len(reviews),
    }
    if not protocol.suffices(reviews["person"]):
        return {**row}
    try:
        found = protocol.regression(reviews, "all", protocol.seed).weights()
        predicted = pd.concat(
            protocol.regression(training, "all", seed).predict(held_out)["predicted"]
            for training, held_out, seed in protocol.split(reviews)
        )
    except TooLittleDataError:
        return {**row}
    unclear = found.index[(found["low"] <= 0) & (found["high"] >= 0)]
    return {
        **row,
        "r": reviews["score"].corr(predicted),
        "weights": len(found),
        "weights_covering_zero": len(unclear),
        "covering_zero": " ".join(unclear),
    }


def _predict_fold(protocol: Protocol, shares: list[float], fold: Fold) -> pd.DataFrame:
    shuffled, parts = fold.training.sample(frac=1, random_state=fold.seed), []
    for selection, share in [*((SELECTIONS[0], share) for share in shares), (SELECTIONS[1], 1.0)]:
        training = shuffled.head(round(share * len(shuffled)))
        started = time.process_time()
        fit = protocol.regression(training, selection, fold.seed)
        results = {PYMC: (fit.predict(fold.held_out)["predicted"], time.process_time() - started)}
        known, new = fit.scaled(training).to_numpy(), fit.scaled(fold.held_out).to_numpy()
        for name in BASELINES:
            started = time.process_time()
            predicted = predict_baseline(name, known, training["score"].to_numpy(), new, fold.seed)
            results[name] = predicted, time.process_time() - started
        labels = {"features": selection, "share": share, "training_reviews": len(training)}
        parts += [
            fold.held_out[["score"]].assign(**labels, model=name, predicted=values, seconds=seconds)
            for name, (values, seconds) in results.items()
        ]
    return pd.concat(parts)

"""The Python API's jobs. Run with NAME FILE..., it prints the seconds that the last file took."""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

import bayes_review as br


class Call(NamedTuple):
    label: str
    shape: str
    work: Callable[[pd.DataFrame], object]


def _trace(fitter: str = "auto", **settings: Any) -> Callable[[pd.DataFrame], object]:
    return lambda table: br.Tracer(**settings).fit(table, fitter, seed=1).predict(table)


def _regress(kind: str) -> Callable[[pd.DataFrame], object]:
    return lambda reviews: br.Helpfulness(kind).fit(reviews, seed=1).predict(reviews)


def _use_fit(scores: pd.DataFrame) -> None:
    fit = br.Tracer().fit(scores, "laplace", seed=1)
    br.compare({"laplace": fit}, scores, loo=True)
    with tempfile.TemporaryDirectory() as folder:
        fit.save(path := Path(folder) / "fit.nc")
        br.load(path).people(scores)
    fit.live(scores).update("p1", 0.5)


def _decide(scores: pd.DataFrame) -> None:
    fit = br.Tracer(dynamics="continuous").fit(scores, seed=1)
    fit.shortlist(scores, top=0.2)
    fit.chance_below(scores, 0.4)


def _rank(reviews: pd.DataFrame) -> None:
    fit = br.Helpfulness().fit(reviews, seed=1)
    fit.rank(reviews)
    fit.advise(reviews.head(100))


CALLS = {
    "features": Call("`extract_features`", "reviews", lambda table: br.extract_features(table)),
    "linear": Call("Linear helpfulness", "reviews", _regress("linear")),
    "context": Call("Context helpfulness", "reviews", _regress("context")),
    "gaussian": Call("Gaussian, learning", "very uneven", _trace()),
    "static": Call("Gaussian, static", "short, tied", _trace(dynamics="static")),
    "binary": Call(
        "Binary, forgetting", "long, binary", _trace(emission="binary", dynamics="forgetting")
    ),
    "skills": Call("Binary, learning, pooled", "ten skills", _trace(emission="binary")),
    "votes": Call(
        "Votes, graded, adjusted",
        "reviews",
        _trace(emission="votes", dynamics="graded", adjust=True),
    ),
    "counts": Call("Counts, learning", "reviews", _trace(emission="counts")),
    "continuous": Call(
        "Votes, continuous, adjusted",
        "reviews",
        _trace(emission="votes", dynamics="continuous", adjust=True),
    ),
    "decide": Call("Continuous, `shortlist`, `chance_below`", "scores", _decide),
    "rank": Call("Linear helpfulness, `rank`, `advise`", "reviews", _rank),
    "heuristic": Call("The heuristic", "scores", _trace("heuristic")),
    "use-fit": Call(
        "Laplace, `compare`, LOO, `save`, `load`, `people`, `live`", "scores", _use_fit
    ),
    "evidence": Call(
        "`learning_evidence`", "reviews", lambda table: br.learning_evidence(table, 1)
    ),
}

if __name__ == "__main__":
    for path in sys.argv[2:]:
        table = pd.read_parquet(path)
        started = time.perf_counter()
        CALLS[sys.argv[1]].work(table)
    print(time.perf_counter() - started)

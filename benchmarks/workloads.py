"""The tables that are timed: simulated in the shapes that the targets name, or real."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import bayes_review as br
from benchmarks.process import ROOT
from benchmarks.table import Unavailable

PEOPLE, MEAN_LENGTH, LONGEST = 2_643, 16, 50  # the paper's cohort


def histories(lengths: np.ndarray, **settings: Any) -> pd.DataFrame:
    """Simulated scores of people with these numbers of rows, in time order."""
    tables = []
    for length, people in zip(*np.unique(lengths, return_counts=True), strict=True):
        table = br.simulate_scores(int(people), int(length), seed=int(length), **settings)
        tables.append(table.assign(person=table["person"] + f"-of-{length}"))
    return pd.concat(tables, ignore_index=True).drop(columns="true_mastery")


def cohort(people: int = PEOPLE, mean_length: float = MEAN_LENGTH, **settings: Any) -> pd.DataFrame:
    """1 to 50 scores a person, and more people with few than with many."""
    rng = np.random.default_rng(1)
    share = rng.beta(1, (LONGEST - mean_length) / (mean_length - 1), people)
    return histories(1 + rng.binomial(LONGEST - 1, share), **settings)


def real_file(name: str) -> Path:
    return _find("BAYES_REVIEW_DATA", "../shared/data", name)


def nltk_file(name: str) -> Path:
    return _find("NLTK_DATA", "../shared/nltk_data", name)


def _find(variable: str, default: str, name: str) -> Path:
    path = Path(os.environ.get(variable, ROOT / default)) / name
    if not path.exists():
        raise Unavailable(f"point {variable} at a folder that holds {name}")
    return path.resolve()

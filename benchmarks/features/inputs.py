"""Simulated tables of about a given number of rows, in shapes that stress different things."""

from collections.abc import Callable

import numpy as np
import pandas as pd

import bayes_review as br
from benchmarks.workloads import MEAN_LENGTH, cohort, histories

REVIEWS_A_PERSON = 20  # the simulator's mean


def reviews(rows: int) -> pd.DataFrame:
    return br.simulate_reviews(rows // REVIEWS_A_PERSON, seed=1).drop(columns="true_mastery")


def scores(rows: int) -> pd.DataFrame:
    return cohort(rows // MEAN_LENGTH)


def short_tied(rows: int) -> pd.DataFrame:
    """Three scores a person, in fifths."""
    table = histories(np.full(rows // 3, 3))
    return table.assign(score=(5 * table["score"]).round() / 5)


def long_binary(rows: int) -> pd.DataFrame:
    """Ten people, however many the rows."""
    return histories(np.full(10, rows // 10), binary=True, forget=0.05, guess_mean=0.25)


def uneven(rows: int) -> pd.DataFrame:
    """One person has a quarter of the rows, and most have under five."""
    lengths = np.random.default_rng(1).zipf(1.8, rows).clip(max=rows // 100)
    return histories(np.append(lengths[lengths.cumsum() <= 0.75 * rows], rows // 4))


def skills(rows: int) -> pd.DataFrame:
    """Right and wrong answers in ten skills."""
    table = cohort(rows // MEAN_LENGTH, binary=True, guess_mean=0.25)
    return table.assign(skill=pd.factorize(table["person"])[0] % 10).astype({"skill": str})


SHAPES: dict[str, Callable[[int], pd.DataFrame]] = {
    "reviews": reviews,
    "scores": scores,
    "short, tied": short_tied,
    "long, binary": long_binary,
    "very uneven": uneven,
    "ten skills": skills,
}

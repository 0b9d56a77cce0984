"""The knowledge RMSE, beside what it comes to without the knowledge."""

import numpy as np
import pandas as pd

from bayes_review.paper.folds import AGGREGATED, KEYS, MODEL, NO_FEATURES

CONTROLS = ("constant", "mismatched", "length_only", "reversed")
SIGNIFICANCE = 0.01  # one-sided, and strict since any of four tracings may carry the conclusion
OUTCOMES = HOLDS, IN_PART, FAILS = "holds", "holds in part", "does not hold"


def squared_errors(people: pd.DataFrame) -> pd.DataFrame:
    """For each held-out person, how far a tracing and its CONTROLS are from the votes' mastery."""
    truth, mastery = people["votes_mastery"], people["mastery"]
    # The mean over every other reviewer of the fold, which a shuffle would only estimate.
    folds = people["fold"]
    others = mastery.groupby(folds).transform("size") - 1
    mean, square = (
        (each.groupby(folds).transform("sum") - each) / others for each in (mastery, mastery**2)
    )
    return pd.DataFrame(
        {
            "rmse": (mastery - truth) ** 2,
            "constant": (people["constant"] - truth) ** 2,
            "mismatched": (square - 2 * mean * truth + truth**2).clip(lower=0),
            "length_only": (people["length_only"] - truth) ** 2,
            # Both sides turn round. Were only the text to, it would lose even where order means
            # nothing, since the two would no longer end on the same reviews.
            "reversed": (people["reversed_mastery"] - people["reversed_votes_mastery"]) ** 2,
        }
    )


def judge(people: pd.DataFrame) -> dict[str, object]:
    """One tracing's RMSEs, the controls that it reliably beats, and what that means."""
    from scipy.stats import t

    errors = squared_errors(people)
    gains = errors[list(CONTROLS)].sub(errors["rmse"], axis=0).round(12)
    beaten = list(gains.columns[gains.mean() > t.isf(SIGNIFICANCE, len(gains) - 1) * gains.sem()])
    unbeaten = set(CONTROLS).difference(beaten)
    outcome = HOLDS if not unbeaten else IN_PART if unbeaten == {"reversed"} else FAILS
    random = (people["mastery"] - people.get("random_mastery", np.nan)) ** 2
    return {
        **np.sqrt(errors.mean()),
        "against_random": np.sqrt(random.mean()),
        "beats": " ".join(beaten),
        "conclusion": outcome,
    }


def knowledge_errors(people: pd.DataFrame) -> pd.DataFrame:
    """`judge` for each tracing of the text."""
    tracings = people[people["features"] != NO_FEATURES].groupby(KEYS, sort=False)
    return pd.DataFrame(dict(zip(KEYS, key, strict=True)) | judge(rows) for key, rows in tracings)


def best_case(errors: pd.DataFrame) -> pd.Series:
    """The row that speaks most for the paper, among its own two tracings after selection."""
    rows = errors[(errors["features"] == "selected") & errors["tracing"].isin([MODEL, AGGREGATED])]
    rows = rows.assign(
        rank=rows["conclusion"].map(OUTCOMES.index), ratio=rows["rmse"] / rows["constant"]
    )
    return rows.sort_values(["rank", "ratio"]).iloc[0]

"""What Megasari et al. (2018) report for Amazon Books, keyed like the tables that we write."""

import pandas as pd

from bayes_review.paper.folds import AGGREGATED, MODEL, NO_FEATURES, VOTES

_SAMPLES = {12: (2643, 41681), 23: (793, 11083)}
_DROPPED = ("text_fog", "text_ari", "summary_flesch", "summary_ari")
_LINEAR = 1.0, "linear regression"

# For each table: its key columns, its value columns, and rows of both.
_PUBLISHED: dict[str, tuple[list[str], list[str], list[tuple]]] = {
    "sweep": (
        ["min_votes"],
        ["reviewers", "reviews", "r"],
        [
            (1, None, None, 0.335),
            (12, *_SAMPLES[12], 0.608),
            (23, *_SAMPLES[23], 0.682),
            (25, None, None, 0.690),
        ],
    ),
    "samples": (
        ["min_votes"],
        ["reviewers", "reviews"],
        [(level, *sample) for level, sample in _SAMPLES.items()],
    ),
    "regressions": (
        ["min_votes", "features", "share", "model"],
        ["r", "r2", "mae", "rmse"],
        [
            (12, "all", *_LINEAR, 0.608, 0.370, 0.152, 0.201),
            (23, "all", *_LINEAR, 0.682, 0.465, 0.149, 0.201),
            (12, "selected", *_LINEAR, 0.607, None, None, None),
            (23, "selected", *_LINEAR, 0.680, None, None, None),
        ],
    ),
    "weights": (
        ["features", "feature"],
        ["selection"],
        [("selected", name, "dropped") for name in _DROPPED],
    ),
    "parameters": (
        ["min_votes", "features", "tracing"],
        ["initial", "learn"],
        [(12, "all", MODEL, 0.008, 0.030), (23, "all", MODEL, 0.033, 0.078)],
    ),
    "mastery": (
        ["min_votes", "features", "tracing"],
        ["mastery", "mastery_sd"],
        [
            (12, NO_FEATURES, VOTES, 0.968, 0.025),
            (12, "all", MODEL, 0.784, 0.091),
            (12, "all", AGGREGATED, 1.000, 0.001),
            (23, NO_FEATURES, VOTES, 0.961, 0.033),
            (23, "all", MODEL, 0.801, 0.091),
            (23, "all", AGGREGATED, 1.000, 0.000),
        ],
    ),
    "knowledge_rmse": (
        ["min_votes", "features", "tracing"],
        ["rmse", "against_random"],
        [
            (12, "all", MODEL, 0.165, 0.674),
            (12, "all", AGGREGATED, 0.065, None),
            (12, "selected", MODEL, 0.171, None),
            (12, "selected", AGGREGATED, 0.062, None),
            (23, "all", MODEL, 0.156, 0.670),
            (23, "all", AGGREGATED, 0.082, None),
            (23, "selected", MODEL, 0.156, None),
            (23, "selected", AGGREGATED, 0.051, None),
        ],
    ),
}


def beside_published(name: str, table: pd.DataFrame) -> pd.DataFrame:
    """The table, with a `published_` column after each column that the paper has values for."""
    if name not in _PUBLISHED:
        return table
    keys, values, rows = _PUBLISHED[name]
    published = table[keys].merge(pd.DataFrame(rows, columns=[*keys, *values]), how="left")
    table = table.copy()
    for value in values:
        cells = published[value]
        cells = cells.astype("Int64") if value in ("reviewers", "reviews") else cells
        place = table.columns.get_loc(value) + 1 if value in table else table.shape[1]
        table.insert(place, f"published_{value}", cells.array)
    return table

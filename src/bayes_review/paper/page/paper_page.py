"""The experiment's tables and figures on one page."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from bayes_review.paper.controls import CONTROLS
from bayes_review.paper.page.conclusions import threshold_sentence
from bayes_review.paper.study import Tables
from bayes_review.report.html import interval, number, render
from bayes_review.report.names import without_folders
from bayes_review.text.feature_names import feature_name

_HEADINGS = {"r2": "R²", "mae": "MAE", "rmse": "RMSE"}
_SUBSKILL = "sub-skill "
# The figures name features in words, so every column that holds one does too.
_FEATURES_IN_WORDS: dict[str, Callable[[str], str]] = {
    "feature": feature_name,
    "covering_zero": lambda names: ", ".join(map(feature_name, names.split())),
    "tracing": lambda name: (
        feature_name(name.removeprefix(_SUBSKILL)) if name.startswith(_SUBSKILL) else name
    ),
}


def write_page(path: Path, tables: Tables, sentences: list[str], **settings: Any) -> None:
    from bayes_review.drawing.weights import plot_profiles, plot_subskills, plot_weights
    from bayes_review.paper.page import paper_figures as figures

    ran = tables["features"]["min_votes"].unique()
    render(
        __package__,
        "paper.html",
        path,
        tables=tables,
        levels={level: _at_level(tables, level) for level in ran},
        sentences=sentences,
        figures=figures,
        plot_weights=plot_weights,
        plot_subskills=plot_subskills,
        plot_profiles=plot_profiles,
        without_folders=without_folders,
        shown=_shown,
        ticked=_ticked,
        feature_name=feature_name,
        threshold_sentence=threshold_sentence,
        **settings,
    )


def _at_level(tables: Tables, level: int) -> dict[str, Any]:
    """One level's rows of each table, and the views of them that only the page needs."""
    at = {
        name: table[table["min_votes"] == level].drop(columns="min_votes")
        for name, table in tables.items()
        if "min_votes" in table
    }
    at["regressions"] = at["regressions"].merge(at["timings"])
    weights = dict(list(at["weights"].set_index("feature").groupby("features")))
    before, after = weights["all"], weights["selected"]
    side_by_side = {
        "all features": _intervals(before, "weight", "low", "high"),
        "least squares": before["least_squares"],
        "after selection": _intervals(after, "weight", "low", "high").mask(
            after["dropped_because"].notna(), "dropped"
        ),
        "published": after["published_selection"],
    }
    subskills = at["subskills"].set_index(["fitter", "feature"])
    learned = at["learned_weights"].set_index(["fitter", "feature"])["weight"]
    by_feature = pd.DataFrame(
        {"weight": _intervals(subskills.loc["posterior"], "weight", "weight_low", "weight_high")}
    )
    for fitter, rows in subskills.groupby("fitter"):
        rows = rows.loc[fitter]
        by_feature[f"learn, {fitter}"] = _intervals(rows, "learn", "learn_low", "learn_high")
        by_feature[f"learned weight, {fitter}"] = learned[fitter]
    example = at["four_curves"]["person"].iloc[0]
    profiles = at["profiles"].set_index(["fitter", "person"])
    return {
        **at,
        "weights_side_by_side": pd.DataFrame(side_by_side, before.index).reset_index(),
        "kept_weights": after.drop("bias")
        .dropna(subset="weight")
        .rename(columns={"weight": "mean"}),
        "by_feature": by_feature.reset_index(),
        "example": example,
        "profile": profiles.loc["posterior"].loc[[example]].dropna(axis=1),
    }


def _intervals(table: pd.DataFrame, *columns: str) -> pd.Series:
    return table[list(columns)].apply(lambda row: interval(*row), axis=1)


def _ticked(errors: pd.DataFrame) -> pd.DataFrame:
    """With a tick after each control that the tracing beats."""
    from bayes_review.paper.page.paper_figures import beaten

    ticks = {True: "\N{NO-BREAK SPACE}\N{CHECK MARK}", False: ""}
    cells = {name: errors[name].map(number) + beaten(errors, name).map(ticks) for name in CONTROLS}
    return errors.assign(**cells).drop(columns="beats")


def _shown(table: pd.DataFrame, *index: str) -> pd.DataFrame:
    """The table under plain headings, with `index` as row headings and no column that is empty."""
    headings = {
        name: " ".join(_HEADINGS.get(word, word) for word in name.split("_")) for name in table
    }
    named = {
        name: table[name].map(words, na_action="ignore")
        for name, words in _FEATURES_IN_WORDS.items()
        if name in table
    }
    table = table.assign(**named).dropna(axis=1, how="all").rename(columns=headings)
    return table.set_index([headings[name] for name in index])

"""What the experiment found, in plain sentences."""

import pandas as pd

from bayes_review.paper.controls import CONTROLS, FAILS, HOLDS, IN_PART, OUTCOMES, best_case
from bayes_review.paper.regressions import PYMC
from bayes_review.paper.study import Tables
from bayes_review.report.names import listed

_MEANINGS = {
    HOLDS: "mastery traced from the text is reliably closer to mastery traced from the votes than "
    "every control is, though that alone does not show that anyone learns",
    IN_PART: "mastery traced from the text tells reviewers apart, but not reliably better than "
    "with time reversed, so it is no evidence of learning",
    FAILS: "neither of its two ways of tracing mastery from the text comes reliably closer to "
    "mastery traced from the votes than all of the controls",
}


def summarise(tables: Tables, skipped: dict[int, str]) -> list[str]:
    """The conclusion comes first, then each level's figures, then what could not run."""
    cases = {
        level: best_case(rows) for level, rows in tables["knowledge_rmse"].groupby("min_votes")
    }
    outcomes: dict[str, list[str]] = {}
    for level, case in cases.items():
        outcomes.setdefault(case["conclusion"], []).append(str(level))
    conclusion = " ".join(
        f"The paper's conclusion {outcome} on this data (at least {' or '.join(levels)} votes): "
        f"{_MEANINGS[outcome]}."
        for outcome, levels in outcomes.items()
    )
    return [
        conclusion,
        *(_figures(tables, case) for case in cases.values()),
        *(f"Not run at {level} votes or more: {why}" for level, why in skipped.items()),
    ]


def threshold_sentence(thresholds: pd.DataFrame) -> str:
    """How far the heuristic's findings at one level of votes rest on its threshold."""
    first, last = thresholds.iloc[0], thresholds.iloc[-1]
    best = thresholds["conclusion"].map(OUTCOMES.index).groupby(thresholds["threshold"]).min()
    outcomes = "; ".join(
        f"{OUTCOMES[rank]} at {listed([f'{each:g}' for each in at])}"
        for rank, at in best.groupby(best).groups.items()
    )
    return (
        f"From threshold {first['threshold']:g} to {last['threshold']:g}, the heuristic's mean "
        f"final mastery by the votes goes from {first['votes_mastery']:.2f} to "
        f"{last['votes_mastery']:.2f}. The paper's conclusion {outcomes}."
    )


def _figures(tables: Tables, case: pd.Series) -> str:
    level = case["min_votes"]
    sample = tables["samples"].set_index("min_votes").loc[level]
    regressions = tables["regressions"].set_index(["min_votes", "features", "share", "model"])
    r = regressions["r"][level, "selected", 1.0, PYMC]
    beaten = case["beats"].split()
    controls = {name: f"{name.replace('_', ' ')} ({case[name]:.3f})" for name in CONTROLS}
    sides = {
        "beats": [words for name, words in controls.items() if name in beaten],
        "does not beat": [words for name, words in controls.items() if name not in beaten],
    }
    results = [
        f"{verb} {listed(names, 'and' if verb == 'beats' else 'or')}"
        for verb, names in sides.items()
        if names
    ]
    said = (
        f"At least {level} votes: {sample['reviews']:,} reviews by {sample['reviewers']:,} "
        f"reviewers, and held-out r = {r:.3f}. On these data, the tracing most favourable to the "
        f"paper ({case['tracing']}, by the {case['fitter']}) has a knowledge RMSE of "
        f"{case['rmse']:.3f}. Of the controls, it {', but '.join(results)}."
    )
    if pd.notna(published := case.get("published_rmse")):
        said += f" For that tracing the paper published {published:.3f}, on Amazon Books."
    return said

"""The data behind the table of people, packed so that the page stays small."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayes_review.evaluation.decisions import average_ability, standing
from bayes_review.evaluation.findings import Findings, Tracing
from bayes_review.inference.draws import with_ends
from bayes_review.report.packing import orders, pack, rounded, texts
from bayes_review.text.feature_names import feature_name

MOST_ROWS = 1_000_000  # up to this many scores, everyone is listed and traced
MOST_LISTED = 120_000  # past it
PLACES = {
    **dict.fromkeys(["rows", "scored", *with_ends("rank"), *with_ends("reached_at")], 0),
    **dict.fromkeys([*with_ends("ability"), "average"], 3),
    **dict.fromkeys(["mastery", "text_mastery"], 2),
}
STANDINGS = {"above": 1, "unclear": 0, "below": -1}


@dataclass(frozen=True)
class Directory:
    packed: str
    listed: int
    traced: int


def directory_of(findings: Findings, tracing: Tracing) -> Directory:
    """People by descending ability. Where not all fit, those at the two ends are kept."""
    people = tracing.people.reset_index(drop=True)
    people = people.assign(average=average_ability, standing=standing)
    if findings.text_tracing:
        people = people.assign(text_mastery=findings.text_tracing.people["mastery"].to_numpy())
    people = people.sort_values("ability", ascending=False, kind="stable")
    chosen = people
    if len(findings.table) > MOST_ROWS:
        people = _from_both_ends(people, pd.Series(1, people.index), MOST_LISTED)
        chosen = _from_both_ends(people, people["rows"], MOST_ROWS)

    columns = texts(people.filter(["person", "skill"]))
    columns["standing"] = people["standing"].map(STANDINGS).tolist()
    for name, places in PLACES.items():
        columns |= rounded(people.filter([name]), places)
    profiles = {}
    if findings.subskills:
        by_person = findings.subskills.profiles.reindex(chosen["person"])
        profiles = rounded(by_person.rename(columns=feature_name), 2)
    data = {
        "columns": columns,
        "orders": orders(people.filter(["ability", "mastery", "text_mastery", "rank"])),
        "traced": people.index.isin(chosen.index).astype(int).tolist(),
        "profiles": profiles,
        "hundredths": rounded(100 * _traces(findings, tracing, chosen.index.to_numpy()), 0),
    }
    return Directory(pack(data), len(people), len(chosen))


def _traces(findings: Findings, tracing: Tracing, chosen: np.ndarray) -> pd.DataFrame:
    """The rows of the chosen people, one history after another."""
    sequences = tracing.best.histories(findings.table)
    lengths = sequences.lengths[chosen]
    shifts = sequences.bounds[chosen] - (lengths.cumsum() - lengths)
    rows = np.arange(lengths.sum()) + shifts.repeat(lengths)
    line = "ability" if "ability" in tracing.trace else "mastery_next"
    traces = tracing.trace[with_ends(line)].iloc[sequences.order[rows]]
    return traces.set_axis(["line", "low", "high"], axis=1).assign(score=sequences.values[rows])


def _from_both_ends(people: pd.DataFrame, costs: pd.Series, budget: int) -> pd.DataFrame:
    """Whole people, from the ablest and the least able inwards. None may take half the budget."""
    by_person = people.assign(cost=costs).groupby("person")
    totals = by_person["cost"].sum()[by_person["ability"].mean().sort_values().index]
    places = np.arange(len(totals))
    inwards = totals.iloc[np.argsort(np.minimum(places, places[::-1]), kind="stable")]
    inwards = inwards[inwards <= budget / 2]
    return people[people["person"].isin(inwards.index[inwards.cumsum() <= budget])]

"""The data behind the tables of skills and of items."""

from dataclasses import dataclass

import pandas as pd

from bayes_review.data.table import JOINT
from bayes_review.evaluation.findings import Tracing
from bayes_review.report.packing import orders, pack, rounded, texts
from bayes_review.tracing.posterior.companion import WHOLE

MOST_LISTED = 50_000


@dataclass(frozen=True)
class Difficulties:
    packed: str
    listed: int
    total: int
    harder: int  # clearly, than the average
    easier: int


def difficulties_of(tracing: Tracing) -> dict[str, Difficulties]:
    """Under "skill" and "item", whichever the data have more than one of."""
    if (fit := tracing.ability_fit) is None:
        return {}
    found = {}
    if fit.plan.skills:
        skills = fit.skills()
        skills["skill"] = skills["skill"].str.replace(WHOLE, JOINT)
        found["skill"] = _listed(skills, "skill")
    if fit.plan.items:
        found["item"] = _listed(fit.items(), "item")
    return found


def _listed(table: pd.DataFrame, name: str) -> Difficulties:
    """From the hardest. Where not all fit, those with the most rows are kept."""
    kept = table.nlargest(MOST_LISTED, "rows").sort_values("difficulty", ascending=False)
    columns = texts(kept[[name]]) | rounded(kept[["rows"]], 0)
    columns |= rounded(kept.filter(regex="^(difficulty|gain)"), 2)
    return Difficulties(
        pack({"columns": columns, "orders": orders(kept.filter(["difficulty", "gain"]))}),
        len(kept),
        len(table),
        (table["difficulty_low"] > 0).sum(),
        (table["difficulty_high"] < 0).sum(),
    )

"""What the writer of a draft could change, where reviews that differ in that way did better."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from bayes_review.helpfulness.context.prediction import ContextPosterior
from bayes_review.helpfulness.linear import LinearPosterior
from bayes_review.inference.draws import TAILS, with_ends
from bayes_review.text.feature_names import feature_name

COLUMNS = ["feature", "advice", *with_ends("gain")]
SURE = 0.99  # several changes are tried on each draft, so 95% would often speak by chance
WORTHWHILE = 0.005  # as a share of the prediction
CAVEAT = "Such reviews tend to do better, though this may not be why."
_PARAGRAPH = 200  # characters: no draft is asked for shorter paragraphs than this


class Change(NamedTuple):
    feature: str
    directions: Mapping[str, int]  # the features that it moves, each up or down
    words: str


# Stars and tone are missing on purpose: they are the writer's opinion. Nor is anyone told to
# misspell or to be harder to read, whatever the data say.
_LENGTH = ": about {to:,.0f} characters, where this has {now:,.0f}."
CHANGES = [
    Change("text_length", {"text_length": 1}, "Say more" + _LENGTH),
    Change("text_length", {"text_length": -1}, "Cut it down" + _LENGTH),
    Change("text_paragraphs", {"text_paragraphs": 1}, "Break it into {to:.0f} paragraphs."),
    Change("text_spelling", {"text_spelling": -1}, "Check the spelling."),
    Change(
        "text_readability",
        {"text_fog": -1, "text_ari": -1, "text_cli": -1, "text_flesch": 1},
        "Use shorter sentences and simpler words.",
    ),
    Change("summary_length", {"summary_length": 1}, "Write a longer headline" + _LENGTH),
    Change("summary_length", {"summary_length": -1}, "Shorten the headline" + _LENGTH),
    Change("summary_spelling", {"summary_spelling": -1}, "Check the headline's spelling."),
]


def changes_to(features: Sequence[str]) -> Iterator[Change]:
    """The changes to a user's own features, of which only the name is known."""
    for name in features:
        plain = feature_name(name).replace("{", "{{").replace("}", "}}")
        for direction, verb in {1: "Raise", -1: "Lower"}.items():
            yield Change(name, {name: direction}, f"{verb} {plain} from {{now:g}} to {{to:g}}.")


def learn_aims(features: pd.DataFrame) -> dict[str, list[float]]:
    """The values that a writer may be asked to reach: ones that many training reviews have."""
    aims = features.quantile([0.1, 0.5, 0.9], interpolation="nearest")
    yes_or_no = features.loc[:, features.nunique() == 2]  # either answer is an aim, however rare
    aims.update(yes_or_no.quantile([0, 0.5, 1], interpolation="nearest").set_axis(aims.index))
    return aims.to_dict("list")


def advice_for(
    drafts: pd.DataFrame,
    oddities: np.ndarray,
    model: LinearPosterior | ContextPosterior,
    changes: Sequence[Change],
    aims: Mapping[str, Sequence[float]],
) -> pd.DataFrame:
    """For each draft and feature, the change that gains most, of those that surely gain."""
    odd = oddities != ""
    # Silence would tell the writer of an unfamiliar text that all is well.
    notes = [
        f"This text {sign}, unlike the reviews that advice comes from." for sign in oddities[odd]
    ]
    found = [_rows(drafts.index[odd], "text", notes, np.nan, np.nan, np.nan)]
    expected = model.predictive(drafts)
    for change in changes:
        names = [name for name in change.directions if name in aims]
        for targets in zip(*(aims[name] for name in names), strict=True):
            moved = {
                name: _towards(drafts, name, target, change.directions[name])
                for name, target in zip(names, targets, strict=True)
            }
            mean, sd = model.contrast(drafts, drafts.assign(**moved))
            gain, low, high = (
                expected.shifted(mean + sd * ndtri(level)).mean - expected.mean
                for level in (0.5, *TAILS)
            )
            keep = ~odd & (mean > ndtri(SURE) * sd) & (gain > WORTHWHILE * expected.mean)
            steps = zip(drafts[names[0]][keep], moved[names[0]][keep], strict=True)
            words = [f"{change.words.format(now=now, to=to)} {CAVEAT}" for now, to in steps]
            found.append(
                _rows(drafts.index[keep], change.feature, words, gain[keep], low[keep], high[keep])
            )
    table = pd.concat(found).sort_values("gain", ascending=False, kind="stable")
    return table[~table.set_index("feature", append=True).index.duplicated()]


def _rows(labels: pd.Index, *columns: object) -> pd.DataFrame:
    table = pd.DataFrame(dict(zip(COLUMNS, columns, strict=True)), labels)
    return table.astype({"feature": "str", "advice": "str"})


def _towards(drafts: pd.DataFrame, name: str, target: float, direction: int) -> np.ndarray:
    """The feature after the change. One that is missing, or past the target already, stays."""
    now = drafts[name].to_numpy()
    aim = np.full(len(now), target)
    if name == "text_paragraphs" and "text_length" in drafts:
        aim = np.minimum(aim, drafts["text_length"].to_numpy() // _PARAGRAPH)
    if name in ("text_length", "summary_length"):
        # A rewrite at ten times the length is another review, and not a change to this one.
        aim = np.clip(aim, now / 2, now * 3)
        step = 10 ** np.floor(np.log10(np.fmax(aim, 10)) - 1)
        aim = np.round(aim / step) * step
    return np.where(direction * (aim - now) > 0, aim, now)

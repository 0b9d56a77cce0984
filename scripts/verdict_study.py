"""How often `learning_evidence` gives each verdict, on simulated people who learn and who do not.

python scripts/verdict_study.py [--runs 200]
"""

import argparse
from collections import Counter
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd
from scipy.special import expit, logit

import bayes_review as br

SD = 0.15  # of a score, and also the gap between the two states' means
STEPS = 20
NULL_PEOPLE, POWER_PEOPLE = 200, 500
KINDS = ["unequal", "streaks", "decline", "votes grow", "votes shrink", "site drift", "learning"]

type Schedule = Callable[[np.random.Generator, int], np.ndarray]  # days: (people, STEPS)


def _starts(rng: np.random.Generator, people: int) -> np.ndarray:
    return rng.uniform(0, 8 * 365, (people, 1))


def _steady(rng: np.random.Generator, people: int) -> np.ndarray:
    return np.tile(60.0 * np.arange(STEPS), (people, 1))


def _random(rng: np.random.Generator, people: int) -> np.ndarray:
    return (1 + rng.exponential(60, (people, STEPS))).cumsum(axis=1)


def _own(rng: np.random.Generator, people: int) -> np.ndarray:
    return _random(rng, people) * rng.lognormal(0, 0.5, (people, 1))


SCHEDULES: dict[str, Schedule | None] = {
    "no dates": None,
    "staggered, steady pace": lambda rng, n: _starts(rng, n) + _steady(rng, n),
    "staggered, random pace": lambda rng, n: _starts(rng, n) + _random(rng, n),
    "staggered, own pace": lambda rng, n: _starts(rng, n) + _own(rng, n),
    "one start, random pace": _random,
    "the same dates": _steady,
}
DESIGNS = [  # a schedule, and whether rows have items
    ("no dates", False),
    ("no dates", True),
    ("staggered, steady pace", False),
    ("staggered, random pace", False),
    ("staggered, own pace", True),
    ("one start, random pace", False),
    ("the same dates", False),
]


def _states(
    rng: np.random.Generator, people: int, initial: float, up: float, down: float
) -> np.ndarray:
    states = [rng.random(people) < initial]
    for _ in range(STEPS - 1):
        states.append(rng.random(people) < np.where(states[-1], 1 - down, up))
    return np.column_stack(states)


def simulate(kind: str, schedule: str, items: bool, seed: int) -> pd.DataFrame:
    """A scores table of one kind. Only under "learning" does anyone's mean rise with experience."""
    rng = np.random.default_rng([seed, KINDS.index(kind), list(SCHEDULES).index(schedule), items])
    people = POWER_PEOPLE if kind == "learning" else NULL_PEOPLE
    table = pd.DataFrame({"person": np.arange(people).repeat(STEPS)})
    chain = {"streaks": (0.5, 0.1, 0.1), "decline": (0.7, 0, 0.02), "learning": (0.3, 0.05, 0)}
    if kind in chain:
        mean = 0.5 + SD * _states(rng, people, *chain[kind]).ravel()
    else:
        mean = rng.normal(0.55, 0.1, people).repeat(STEPS)

    if days_of := SCHEDULES[schedule]:
        days = days_of(rng, people).ravel()
        table["time"] = pd.Timestamp("2005-01-01") + pd.to_timedelta(days.round(), unit="D")
        if kind == "site drift":
            years = days / 365
            mean = mean + 0.02 * (years - years.mean()) + 0.02 * np.sin(years)
    if items:
        count = len(table) // 10
        popularity = rng.lognormal(0, 1, count)
        table["item"] = rng.choice(count, len(table), p=popularity / popularity.sum())
        mean = mean + rng.normal(0, 0.07, count)[table["item"]]

    if not kind.startswith("votes"):
        return table.assign(score=rng.normal(mean, SD).clip(0, 1))
    usual = np.geomspace(1, 40, STEPS)[:: 1 if kind == "votes grow" else -1]
    votes = rng.poisson(np.tile(usual, people))
    return table.assign(helpful=rng.binomial(votes, (mean + 0.2).clip(0, 1)), votes=votes)


LOGS = [  # what shapes the log, who is in it, and what is recorded
    ("three good in a row", "alike", "answers"),
    ("three good in a row", "continuous", "answers"),
    ("three good in a row", "two classes", "answers"),
    ("three good in a row, with items", "continuous", "answers"),
    ("three good in a row", "two classes", "marks"),
    ("three good in a row", "continuous", "votes"),
    ("three good in a row", "continuous", "counts"),
    ("leaving after a low score", "continuous", "answers"),
    ("leaving after a low score", "continuous", "marks"),
    ("leaving after a low score", "two classes", "votes"),
    ("leaving after a low score", "continuous", "counts"),
    ("weaker people leave sooner", "continuous", "marks"),
    ("skipped work, one order", "continuous", "marks"),
    ("skipped work, own order", "continuous", "marks"),
    ("one huge account", "continuous", "answers"),
    ("one huge account", "continuous", "marks"),
    ("three good in a row", "streaky", "answers"),
    ("leaving after a low score", "streaky", "marks"),
]


def _outcomes(rng: np.random.Generator, mean: np.ndarray, outcome: str) -> dict[str, np.ndarray]:
    if outcome == "answers":
        return {"score": 1.0 * (rng.random(mean.shape) < mean)}
    if outcome == "marks":
        return {"score": rng.normal(mean, SD).clip(0, 1)}
    if outcome == "counts":
        return {"helpful": rng.poisson(rng.gamma(2, np.exp(3 * mean) / 4))}
    votes = 1 + rng.geometric(0.2, mean.shape)
    helpful = rng.binomial(votes, mean)
    return {"score": helpful / votes, "helpful": helpful, "votes": votes}


def simulate_log(shape: str, who: str, outcome: str, learning: bool, seed: int) -> pd.DataFrame:
    """A log that is no random sample of practice. Learning adds up to 1 to the log odds."""
    rng = np.random.default_rng([seed, *f"{shape}{who}{outcome}{learning}".encode()])
    people, steps = {"one": (300, 500), "skipped": (300, 7)}.get(shape.split()[0], (600, STEPS))
    level = {
        "alike": np.full((people, 1), 0.6),
        "continuous": rng.beta(6, 4, (people, 1)),
        "two classes": rng.choice([0.35, 0.8], (people, 1)),
        "streaky": 0.45 + 0.3 * _states(rng, people, 0.5, 0.1, 0.1),
    }[who]
    person, step = np.indices((people, steps))
    odds = logit(level) + (1 - 0.75**step if learning else 0 * step)
    columns, kept = {"person": person}, np.ones((people, steps), bool)
    if "items" in shape:
        columns["item"] = rng.integers(200, size=step.shape)
        odds = odds + rng.normal(0, 0.8, 200)[columns["item"]]
    if "skipped" in shape:
        columns["item"] = step if "one order" in shape else rng.permuted(step, axis=1)
        odds = odds + rng.normal(0, 0.3, steps)[columns["item"]]
        kept = rng.random(step.shape) > rng.uniform(0.05, 0.3)
    mean = expit(odds)
    if "one order" in shape:
        mean = mean - 0.08 * (np.cumsum(~kept, axis=1) > 0)
    columns |= _outcomes(rng, mean, outcome)

    result = columns.get("score", columns.get("helpful"))
    good = result >= np.median(result).clip(min=0.5)
    stops, chance = np.zeros_like(kept), rng.random(step.shape)
    if "three" in shape:
        stops[:, 2:] = good[:, 2:] & good[:, 1:-1] & good[:, :-2]
    elif "leaving" in shape:
        stops = chance < np.where(result <= np.quantile(result, 0.25), 0.4, 0.03)
    elif "weaker" in shape:
        stops = chance < np.where(level < 0.6, 0.3, 0.05)
    elif "huge" in shape:
        stops[1:, 11] = True
    kept &= np.cumsum(stops, axis=1) == stops
    return pd.DataFrame({name: column[kept] for name, column in columns.items()})


def verdicts(tables: Iterable[pd.DataFrame]) -> Counter[str]:
    return Counter(br.learning_evidence(table).verdict for table in tables)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200, help="simulations in each cell")
    parser.add_argument("--only", choices=["logs", "dates"], help="print one of the two tables")
    options = parser.parse_args()
    seeds = range(options.runs)

    def cell(tables: Iterable[pd.DataFrame]) -> str:
        said = verdicts(tables)
        return " / ".join(
            f"{100 * said[each] / len(seeds):g}" for each in ("improving", "declining")
        )

    if options.only != "dates":
        print("| Log | People | Outcome | nobody learns | learning |\n|---|---|---|---|---|")
        for log in LOGS:
            cells = [cell(simulate_log(*log, on, seed) for seed in seeds) for on in (False, True)]
            print(f"| {' | '.join([*log, *cells])} |", flush=True)
    if options.only != "logs":
        print(f"\n| Dates | Items | {' | '.join(KINDS)} |\n{'|---' * (2 + len(KINDS))}|")
        for schedule, items in DESIGNS:
            cells = [
                cell(simulate(kind, schedule, items, seed) for seed in seeds)
                if SCHEDULES[schedule] or kind != "site drift"
                else ""
                for kind in KINDS
            ]
            print(f"| {schedule} | {'yes' if items else 'no'} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()

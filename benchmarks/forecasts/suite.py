"""Accuracy, time and memory of fitting on some people and forecasting others."""

import functools
import sys
from collections.abc import Iterator, Mapping

from benchmarks.forecasts.logs import QUICK_ROWS, Log
from benchmarks.peers.environments import BEST_LR, LIGHTGBM, LSTM, Peer, ask
from benchmarks.table import Row, Suite, Unavailable, figure, verdict

COLUMNS = ("Log", "Model", "Accuracy", "Time", "Peak memory", "Its time over ours", "Target")
TRACER = (sys.executable, "-m", "benchmarks.forecasts.run_tracer")


def forecasts(
    log: Log, peers: Mapping[Peer, float | None], gigabytes: float | None, quick: bool
) -> Iterator[Row]:
    """Beside each peer is how many times as fast as it we aim to be."""
    table = log.table(quick)
    scores = table.loc[table["test"], "score"]
    settings = {"emission": log.emission, "repeats": 1 if quick else 3}

    def cells(answer: dict) -> Row:
        return [
            log.name,
            answer["name"],
            f"{log.metric} {log.accuracy(scores, answer['predicted']):.4f}",
            f"{figure(answer['seconds'])} s",
            f"{answer['gigabytes']:.2f} GB",
        ]

    ours = ask(TRACER, table, settings)
    accurate = log.meets_goal(log.accuracy(scores, ours["predicted"]))
    goals = [verdict(f"{log.metric} {log.goal:g}", accurate)]
    if gigabytes is not None:
        goals.append(verdict(f"{gigabytes:g} GB", ours["gigabytes"] < gigabytes))
    yield [*cells(ours), "", "; ".join(goals)]

    for peer, target in peers.items():
        try:
            theirs = peer.ask(table, **settings)
        except Unavailable as reason:
            yield [log.name, f"skipped: {reason}"]
            continue
        ratio = theirs["seconds"] / ours["seconds"]
        goal = "none" if target is None else verdict(f"{target:g}x", ratio >= target)
        yield [*cells(theirs), f"{figure(ratio)}x", goal]


def _method(quick: bool) -> str:
    people = (
        f"four fifths of the people in up to {QUICK_ROWS:,} training rows, and forecasts the rest"
        if quick
        else "a training file, and forecasts the test file"
    )
    return (
        f"Each model is fitted to {people}: every row from that person's earlier ones. Ours is "
        '`Tracer(emission, "continuous")`. Time is elapsed, on all cores, with the making of '
        "features but without reading or compiling. It is the median of three runs, except in a "
        "quick run and for the LSTM. LightGBM is given the better of one thread and all. "
        "Memory is the peak of the whole process."
    )


SUITE = Suite(
    _method,
    lambda quick: COLUMNS,
    {
        f"forecast-{log.name}": functools.partial(forecasts, log, peers, gigabytes)
        for log, peers, gigabytes in [
            (
                Log("assistments09_items", "binary", 0.788),
                {LIGHTGBM: 2, BEST_LR: None, LSTM: 10},
                1.5,
            ),
            (Log("statics", "binary", 0.833), {LIGHTGBM: None, BEST_LR: None}, None),
            (Log("oulad", "gaussian", 0.155, skill="kind"), {LIGHTGBM: None}, None),
        ]
    },
)

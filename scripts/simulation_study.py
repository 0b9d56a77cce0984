"""How well each fitter recovers known parameters from simulated scores.

python scripts/simulation_study.py --out simulation.csv
"""

import argparse
import itertools
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from bayes_review.data.output import write_table
from bayes_review.data.simulate import simulate_scores
from bayes_review.inference.draws import TAILS
from bayes_review.paper.protocol import each
from bayes_review.progress import show_progress
from bayes_review.tracing.posterior.moments import censored_moments
from bayes_review.tracing.tracer import AS_PUBLISHED, Tracer

LEARNING_RATES = (0.0, 0.05, 0.1, 0.2, 0.3)
LENGTHS = (5, 15, 50)
TRUTH = {"initial": 0.3, "guess_mean": 0.4, "guess_sd": 0.2, "slip_mean": 0.2, "slip_sd": 0.15}
FITTERS = {
    "posterior": {"fitter": "laplace"},
    "pooled": {"fitter": "heuristic", "averaging": "pooled"},
    "person": {"fitter": "heuristic", "averaging": "person"},
}


class Trial(NamedTuple):
    learn: float
    length: int
    people: int
    seed: int


def run_trial(trial: Trial) -> pd.DataFrame:
    """Each fitter's error in each parameter, and whether its 90% interval covers the truth."""
    truth = {**TRUTH, "learn": trial.learn}
    # The heuristic describes the scores as they are seen, after censoring, and is judged on that.
    seen = truth | {name: float(x) for name, x in censored_moments(xr.Dataset(truth)).items()}
    scores = simulate_scores(trial.people, trial.length, seed=trial.seed, **truth)
    rows = []
    for name, options in FITTERS.items():
        tracer = Tracer() if options["fitter"] == "heuristic" else AS_PUBLISHED
        fit = tracer.fit(scores, seed=trial.seed, **options)
        for parameter, value in (truth if name == "posterior" else seen).items():
            low, high = pd.Series(fit.posterior[parameter].to_numpy().ravel()).quantile(TAILS)
            error = fit.parameters[parameter] - value
            rows.append((name, parameter, error, low <= value <= high, bool(fit.problems)))
    table = pd.DataFrame(rows, columns=["fitter", "parameter", "error", "covered", "problem"])
    return table.assign(learn=trial.learn, length=trial.length)


def summarise(trials: pd.DataFrame, *by: str) -> pd.DataFrame:
    return trials.groupby([*by, "fitter"], sort=False).agg(
        bias=("error", "mean"),
        rmse=("error", lambda error: np.sqrt((error**2).mean())),
        coverage=("covered", "mean"),
        problems=("problem", "mean"),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", required=True, help="a table of every parameter in every setting")
    parser.add_argument("--repeats", type=int, default=100)
    parser.add_argument("--people", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()

    settings = list(itertools.product(LEARNING_RATES, LENGTHS)) * given.repeats
    seeds = np.random.SeedSequence(given.seed).generate_state(len(settings)).tolist()
    tasks = [Trial(*at, given.people, seed) for at, seed in zip(settings, seeds, strict=True)]
    with show_progress():
        trials = pd.concat(each("Simulating and fitting", run_trial, tasks))
    write_table(summarise(trials, "learn", "length", "parameter").reset_index(), given.out)

    of_learn = summarise(trials[trials["parameter"] == "learn"], "learn", "length")
    for table in (summarise(trials, "parameter"), of_learn):
        print(table.unstack("fitter", sort=False).round(3).to_string(), end="\n\n")


if __name__ == "__main__":
    main()

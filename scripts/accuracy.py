"""Held-out accuracy of the tracers on four real logs, and the cards' reference fits.

Usage: python scripts/accuracy.py FOLDER

The folder holds NAME_train.csv.gz and NAME_test.csv.gz, for imdb, assistments09_items, statics
and oulad.
"""

import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import bayes_review as br

COLUMNS = ["fitter", "rows", "log_score", "rmse", "coverage", "auc", "seconds"]


def report(
    title: str,
    tracers: list[br.Tracer],
    train: pd.DataFrame,
    test: pd.DataFrame,
    heuristic: bool = False,
) -> dict[str, Any]:
    fits = {tracer.name: tracer.fit(train, seed=1) for tracer in tracers}
    if heuristic:
        fits["heuristic"] = tracers[0].fit(train, "heuristic", seed=1)
    print(f"\n{title}\n{br.compare(fits, test).filter(COLUMNS).round(4).to_string()}")
    for name, fit in fits.items():
        scalars = {key: f"{value:.3g}" for key, value in fit.parameters.items() if "[" not in key}
        print(name, scalars, *fit.problems, flush=True)
    return fits


def bias_by_votes(fit: Any, test: pd.DataFrame) -> pd.Series:
    scores = fit.score(test)
    bands = pd.cut(test["votes"], [0, 1, 4, 11, np.inf])
    return (scores["predicted"] - scores["observed"]).groupby(bands).mean()


def exam_correlations(train: pd.DataFrame, test: pd.DataFrame) -> pd.DataFrame:
    """For each course, how well ability and the plain average of coursework foretell the exam."""
    module = test.loc[test["kind"] == "Exam", "module"]
    train, work = (
        table[(table["kind"] != "Exam") & table["module"].isin(module)] for table in (train, test)
    )
    people = br.Tracer(dynamics="continuous").fit(train, seed=1).people(work).set_index("person")
    people["average"] = work.groupby("person")["score"].mean()
    people["exam"] = test[test["kind"] == "Exam"].groupby("person")["score"].mean()
    people = people[["ability", "average", "exam"]].dropna()
    courses = people.groupby(people.index.str.partition("-").get_level_values(2))
    return courses.corr()["exam"].unstack().drop(columns="exam").assign(people=courses.size())


def main(folder: Path) -> None:
    def both(name: str) -> list[pd.DataFrame]:
        return [br.read_scores(folder / f"{name}_{part}.csv.gz") for part in ("train", "test")]

    train, test = both("imdb")
    votes = [br.Tracer("votes", dynamics) for dynamics in ("static", "learning", "graded")]
    votes += [br.Tracer("votes", "continuous", adjust=adjust) for adjust in (False, True)]
    fits = report("IMDb", [br.Tracer(), *votes], train, test, heuristic=True)
    print("Bias", bias_by_votes(fits[votes[-1].name], test).round(3).to_dict())

    train, test = (table.assign(votes=np.nan, score=np.nan) for table in (train, test))
    counts = [br.Tracer("counts"), br.Tracer("counts", "continuous", adjust=True)]
    report("IMDb with the totals hidden", counts, train, test)

    binary = [br.Tracer("binary", each) for each in ("learning", "forgetting", "continuous")]
    report("ASSISTments", binary, *both("assistments09_items"))
    report("Statics", binary[-1:], *both("statics"))

    train, test = both("oulad")
    by_kind = (table.assign(skill=table["kind"]) for table in (train, test))
    report("OULAD", [br.Tracer(dynamics="continuous")], *by_kind)
    print(exam_correlations(train, test).round(3))


if __name__ == "__main__":
    warnings.simplefilter("ignore", br.FitWarning)  # printed with each fit instead
    main(Path(sys.argv[1]))

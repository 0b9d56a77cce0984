"""Our posteriors against other libraries' point estimates."""

import functools
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

import bayes_review as br
from benchmarks import workloads
from benchmarks.peers.comparison import (
    Agreement,
    caveat,
    close_estimates,
    compared,
    least_ess,
    people,
    warm,
)
from benchmarks.peers.environments import HMMLEARN, PYBKT
from benchmarks.process import BAYES_REVIEW, measure
from benchmarks.table import Row

# A posterior mean is not a maximum of the likelihood, and EM stops a little short of one.
TOLERANCE = 0.03


def binary(quick: bool) -> Iterator[Row]:
    answers = _answers(quick)
    theirs = PYBKT.ask(answers, repeats=5)
    for fitter, label, target in [("laplace", "Laplace", 2), ("nuts", "NUTS", None)]:
        seconds, fit = warm(functools.partial(br.Tracer("binary").fit, answers, fitter, 1), 5)
        ess = fit.posterior.attrs.get("effective_draws") or least_ess(fit.posterior)
        agreement = close_estimates(fit.parameters, theirs["estimates"]["all"], TOLERANCE)
        work = f"Binary {label} posterior, ESS {ess:,.0f}{caveat(fit)}"
        yield compared(work, seconds, theirs["name"], theirs["seconds"], agreement, target=target)


def hmmlearn(quick: bool) -> Iterator[Row]:
    scores = workloads.cohort(people(quick))
    theirs = HMMLEARN.ask(scores, repeats=3)
    seconds, fit = warm(lambda: br.Tracer().fit(scores, "laplace", seed=1))
    # hmmlearn does not censor, so the two models are the same only where no score is 0 or 1.
    inside = scores[scores["score"].between(0, 1, inclusive="neither")]
    description, holds = close_estimates(
        br.Tracer().fit(inside, "laplace", seed=1).parameters,
        HMMLEARN.ask(inside, repeats=1)["estimates"],
        TOLERANCE,
    )
    agreement = Agreement(f"{description}, on the scores inside (0, 1)", holds)
    work = f"Gaussian Laplace posterior{caveat(fit)}"
    yield compared(work, seconds, theirs["name"], theirs["seconds"], agreement, target=2)


def assistments(quick: bool) -> Iterator[Row]:
    answers = br.read_scores(workloads.real_file("assistments2009_train.csv.gz"))
    if quick:
        sizes = answers["skill"].value_counts()
        answers = answers[answers["skill"].isin(sizes[sizes.between(1_000, 2_000)].index[:5])]
    answers = answers.sort_values("time", kind="stable")
    seconds, fit = warm(lambda: br.Tracer("binary").fit(answers, seed=1))
    work = f"ASSISTments, {answers['skill'].nunique()} skills, with intervals{caveat(fit)}"
    theirs = PYBKT.ask(answers[["person", "skill", "score"]], repeats=3)
    estimates = pd.DataFrame(theirs["estimates"]).T
    ours = pd.DataFrame(
        {
            name: fit.posterior[f"{name}_by_group"].mean(("chain", "draw")).to_series()
            for name in estimates
        }
    )
    # Ours are partially pooled, and EM ends on other peaks for some skills.
    gap = (ours - estimates).abs().stack().median()
    agreement = Agreement(f"median difference in a skill's estimate {gap:.3f}", gap <= TOLERANCE)
    yield compared(work, seconds, theirs["name"], theirs["seconds"], agreement, target=1)


def command(quick: bool) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        source, out = Path(folder) / "answers.csv", Path(folder) / "fit.nc"
        _answers(quick).to_csv(source, index=False)
        script = [*PYBKT.command(), source, "{}"]
        ours = [*BAYES_REVIEW, "fit", "tracer", source, "--emission", "binary", "--out", out]
        their_seconds, usage = warm(lambda: measure(script))
        seconds, _ = warm(lambda: measure(ours))
        theirs = json.loads(usage.output.splitlines()[-1])
        agreement = close_estimates(br.load(out).parameters, theirs["estimates"]["all"], TOLERANCE)
    work = "A repeated `fit tracer`, whole process"
    yield compared(work, seconds, f"{theirs['name']} script", their_seconds, agreement, target=None)


def _answers(quick: bool) -> pd.DataFrame:
    return workloads.cohort(people(quick), binary=True, guess_mean=0.25)

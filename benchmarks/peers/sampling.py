"""Posteriors against posteriors."""

import time
from collections.abc import Iterator

import joblib
import numpy as np
import pandas as pd
import xarray as xr

import bayes_review as br
from benchmarks import workloads
from benchmarks.peers.comparison import (
    PLAIN_PRIORS,
    Agreement,
    caveat,
    compared,
    least_ess,
    people,
    warm,
)
from benchmarks.peers.environments import BAMBI, STAN
from benchmarks.table import Row

UNIT = "ESS/s"


def scan(quick: bool) -> Iterator[Row]:
    """Ours pays for encoding, its search for the mode and its checks. `scan` starts at the mode."""
    import nutpie

    from benchmarks.peers.scan_model import keep_freed_memory, scan_model

    keep_freed_memory()
    scores = workloads.cohort(people(quick))
    seconds, fit = warm(lambda: br.Tracer(priors=PLAIN_PRIORS).fit(scores, "nuts", seed=1))
    compiled = nutpie.compile_pymc_model(
        scan_model(scores), initial_points=fit.parameters, jitter_rvs=set()
    )
    started = time.perf_counter()
    tree = nutpie.sample(
        compiled,
        draws=200 if quick else 1000,
        chains=4,
        cores=joblib.cpu_count(),
        adaptation="low_rank",
        seed=1,
        progress_bar=False,
    )
    theirs = time.perf_counter() - started
    posterior = tree["posterior"].to_dataset()[list(fit.posterior)]
    yield compared(
        f"Effective samples, worst parameter{caveat(fit)}",
        least_ess(fit.posterior) / seconds,
        "PyMC `scan`, nutpie low-rank",
        least_ess(posterior) / theirs,
        _agreement(fit.posterior, posterior.mean()),
        target=150,
        unit=UNIT,
    )


def stanbkt(quick: bool) -> Iterator[Row]:
    """StanBKT always has forgetting. Its run is cut to a chain a core, and warm-up is free."""
    answers = workloads.cohort(people(quick), binary=True, forget=0.05, guess_mean=0.25)
    draws, chains = 100 if quick else 200, max(2, joblib.cpu_count())
    peer = STAN.ask(answers, job="posterior", draws=draws, chains=chains)
    posterior = xr.Dataset({name: (("chain", "draw"), x) for name, x in peer["draws"].items()})
    tracer = br.Tracer("binary", "forgetting")
    seconds, fit = warm(lambda: tracer.fit(answers, "nuts", seed=1))
    yield compared(
        f"The same, binary with forgetting{caveat(fit)}",
        least_ess(fit.posterior) / seconds,
        f"{peer['name']}, warm-up not counted",
        least_ess(posterior) / peer["seconds"],
        _agreement(fit.posterior, posterior.mean()),
        target=50,
        unit=UNIT,
    )


def bambi(quick: bool) -> Iterator[Row]:
    """Both sides draw 4 x 1,000 with NUTS, given 16 correlated features that span 0 to 1."""
    rng, rows = np.random.default_rng(1), 2_000 if quick else 40_000
    values = rng.normal(size=(rows, 16)) + 0.6 * rng.normal(size=(rows, 1))
    values = (values - values.min(axis=0)) / np.ptp(values, axis=0)
    features = [f"x{index}" for index in range(16)]
    score = rng.normal(0.5 + (values - 0.5) @ rng.normal(0, 0.1, 16), 0.1).clip(0, 1)
    table = pd.DataFrame(values, columns=features).assign(score=score)

    peer = BAMBI.ask(table)
    model = br.Helpfulness("linear", features=features)
    seconds, fit = warm(lambda: model.fit(table, "nuts", seed=1))
    posterior = fit.posterior["weight"].to_dataset("feature").assign(sigma=fit.posterior["sigma"])
    yield compared(
        f"Linear helpfulness posterior, {rows:,} rows{caveat(fit)}",
        seconds,
        f"{peer['name']}, sampling alone",
        peer["seconds"],
        _agreement(posterior, peer["estimates"]),
        target=20,
    )


def _agreement(ours: xr.Dataset, means: xr.Dataset | dict[str, float]) -> Agreement:
    gap = np.max([abs(ours[name].mean() - means[name]) / ours[name].std() for name in means])
    return Agreement(f"{len(means)} means within {gap:.2f} posterior sd", gap <= 0.5)

"""Are the posteriors right? Two checks that take too many fits for the test suite.

python scripts/calibration.py ranks [--fits 200] [--out docs/images]
python scripts/calibration.py laplace [REVIEW_FILE ...]

`ranks` is simulation-based calibration: draw parameters from the prior, simulate data, and fit.
The truth should rank uniformly among the posterior draws. The priors and simulators here are
written out afresh, and share no code with the models.
"""

import argparse
import functools
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import bayes_review as br
from bayes_review.inference.result import Fit
from bayes_review.parallel import parallel_map
from bayes_review.tracing.tracer import AS_PUBLISHED

PEOPLE, STEPS, ROWS = 96, 12, 30
THINNED, BINS = 199, 10
SIGNIFICANCE = 0.01  # for each model, shared between its parameters
MEAN_GAP, SD_GAP = 0.2, 0.15


def _mastery(rng: np.random.Generator) -> tuple[dict[str, float], pd.DataFrame, np.ndarray]:
    guess, slip, _ = rng.dirichlet(np.ones(3))
    truth = {
        "initial": rng.random(),
        "learn": rng.beta(1, 3),
        "guess_mean": guess,
        "slip_mean": slip,
    }
    reached = np.where(
        rng.random(PEOPLE) < truth["initial"], 0, rng.geometric(truth["learn"], PEOPLE)
    )
    table = pd.DataFrame({"person": np.arange(PEOPLE).repeat(STEPS)})
    return truth, table, (np.arange(STEPS) >= reached[:, None]).ravel()


def gaussian(rng: np.random.Generator, seed: int) -> tuple[dict[str, float], Fit]:
    truth, table, mastered = _mastery(rng)
    truth["guess_sd"], truth["slip_sd"] = rng.lognormal(np.log(0.2), 0.75, 2)
    guessed = rng.normal(truth["guess_mean"], truth["guess_sd"], len(table))
    slipped = rng.normal(truth["slip_mean"], truth["slip_sd"], len(table))
    table["score"] = np.where(mastered, 1 - slipped, guessed).clip(0, 1)
    return truth, AS_PUBLISHED.fit(table, seed=seed)


def votes(rng: np.random.Generator, seed: int) -> tuple[dict[str, float], Fit]:
    truth, table, mastered = _mastery(rng)
    truth["concentration"] = size = rng.lognormal(np.log(10), 1.25)
    mean = np.where(mastered, 1 - truth["slip_mean"], truth["guess_mean"])
    table["votes"] = rng.geometric(0.1, len(table)) - 1
    table["helpful"] = rng.binomial(table["votes"], rng.beta(mean * size, (1 - mean) * size))
    return truth, br.Tracer("votes").fit(table, seed=seed)


def linear(rng: np.random.Generator, seed: int) -> tuple[dict[str, float], Fit]:
    """Priors are narrowed so that most scores fall in [0, 1], and other data sets are redrawn.

    A choice that looks at the data alone leaves the posterior as it is.
    """
    features = rng.random((ROWS, 1)) + rng.random((ROWS, 2))
    standard, score = stats.zscore(features), np.array([np.inf])
    while score.min() < 0 or score.max() > 1:
        intercept, slopes = rng.normal(0.5, 0.1), rng.normal(0, 0.05, 2)
        sigma = abs(rng.normal(0, 0.1))
        score = rng.normal(intercept + standard @ slopes, sigma)
    truth = {"intercept": intercept, "slope[a]": slopes[0], "slope[b]": slopes[1], "sigma": sigma}
    priors = {"intercept": (0.5, 0.1), "slope": (0, 0.05), "sigma": (0.1,)}
    model = br.Helpfulness("linear", features=["a", "b"], select=False, priors=priors)
    table = pd.DataFrame(features, columns=["a", "b"]).assign(score=score)
    return truth, model.fit(table, seed=seed)


MODELS = {"gaussian": gaussian, "votes": votes, "linear": linear}


def ranks_of(model: str, seed: int) -> dict[str, int]:
    with warnings.catch_warnings(action="ignore", category=br.FitWarning):
        truth, fit = MODELS[model](np.random.default_rng([seed, len(model)]), seed)
    ranks = {"flagged": int(bool(fit.problems))}
    for name, value in truth.items():
        variable, _, label = name.rstrip("]").partition("[")
        draws = fit.posterior[variable].sel({"feature": label} if label else {}).to_numpy().ravel()
        ranks[name] = int((draws[:: len(draws) // THINNED][:THINNED] < value).sum())
    return ranks


def check_ranks(fits: int, out: Path) -> bool:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 5.6), layout="constrained")
    passed = True
    print("| Model | Fits | With a warning | Lowest p | 90% intervals cover |\n" + "|---" * 5 + "|")
    for model, panel in zip(MODELS, figure.subfigures(len(MODELS)), strict=True):
        ranks = pd.DataFrame(
            parallel_map(functools.partial(ranks_of, model), range(fits), processes=True)
        )
        flagged, shares = ranks.pop("flagged").sum(), (ranks + 0.5) / (THINNED + 1)
        panel.suptitle(f"{model}: rank of the simulated truth among the draws", x=0.01, ha="left")
        p_values = {}
        for axes, name in zip(
            panel.subplots(1, len(ranks.columns), sharey=True), ranks, strict=True
        ):
            axes.axhspan(*stats.binom.interval(0.99, fits, 1 / BINS), color="0.88")
            counts, *_ = axes.hist(shares[name], BINS, range=(0, 1), rwidth=0.8, color="#2f6690")
            p_values[name] = stats.chisquare(counts).pvalue
            axes.set(xlabel=name, xticks=[], xlim=(0, 1))
        worst = min(p_values, key=p_values.__getitem__)
        covered = ((shares > 0.05) & (shares < 0.95)).mean()
        passed &= p_values[worst] > SIGNIFICANCE / len(p_values)
        print(
            f"| {model} | {fits} | {flagged} | {p_values[worst]:.3f} (`{worst}`) | "
            f"{covered.min():.0%} to {covered.max():.0%} |",
            flush=True,
        )
    out.mkdir(parents=True, exist_ok=True)
    figure.savefig(out / "calibration-ranks.png", dpi=90)
    return passed


def _large_jobs(files: list[Path]) -> Iterator[tuple[str, br.Tracer, pd.DataFrame]]:
    yield "simulated", br.Tracer(), br.simulate_scores(8000, seed=0)
    for path in files:
        reviews = br.read_reviews(path)
        for tracer in (br.Tracer("votes"), br.Tracer("votes", "graded", adjust=True)):
            yield path.name, tracer, reviews


def check_laplace(files: list[Path]) -> bool:
    passed = True
    print(
        "| Data | Model | Rows | `auto` ran | Means differ by | Sds differ by |\n"
        + "|---" * 6
        + "|"
    )
    for data, tracer, table in _large_jobs(files):
        chosen, gaps = tracer.fit(table, seed=1), "|"
        if chosen.fitter == "laplace":
            quick, exact = chosen.summary(), tracer.fit(table, "nuts", seed=2, draws=500).summary()
            mean_gap = ((quick["mean"] - exact["mean"]) / exact["sd"]).abs().max()
            sd_gap = (quick["sd"] / exact["sd"] - 1).abs().max()
            passed &= mean_gap < MEAN_GAP and sd_gap < SD_GAP
            gaps = f"{mean_gap:.2f} sd | {sd_gap:.0%}"
        print(f"| {data} | {tracer.name} | {len(table):,} | {chosen.fitter} | {gaps} |", flush=True)
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    checks = parser.add_subparsers(dest="check", required=True)
    ranks = checks.add_parser("ranks", help="simulation-based calibration")
    ranks.add_argument("--fits", type=int, default=200, help="for each model")
    ranks.add_argument("--out", type=Path, default=Path("docs/images"))
    laplace = checks.add_parser("laplace", help="Laplace against NUTS, where auto takes Laplace")
    laplace.add_argument("files", nargs="*", type=Path, help="review files to check it on too")
    given = parser.parse_args()
    passed = (
        check_ranks(given.fits, given.out) if given.check == "ranks" else check_laplace(given.files)
    )
    sys.exit(0 if passed else "The check failed.")


if __name__ == "__main__":
    main()

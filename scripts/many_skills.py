"""Is the posterior right with over a hundred skills?

python scripts/many_skills.py coverage
python scripts/many_skills.py chains LOG_OF_ANSWERS [--sweeps 40000]

`coverage` simulates logs of 120 skills. `chains` holds the default fit to long Metropolis chains on
the model's exact density, which move every skill at once and accept or refuse each by itself.
"""

import argparse
from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import expit

import bayes_review as br
from bayes_review.inference.fitters.by_group import Pooling
from bayes_review.inference.fitters.mode import find_mode
from bayes_review.parallel import parallel_map
from bayes_review.tracing.graph.level_fitting import Compiled

SKILLS, THINNED = 120, 10
LOG_ODDS = {"initial": (-0.3, 0.7), "learn": (-1.9, 0.5), "guess": (-1.3, 0.4), "slip": (-2.2, 0.4)}


def coverage(seed: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    truth = {name: expit(rng.normal(*normal, SKILLS)) for name, normal in LOG_ODDS.items()}
    skill = np.arange(SKILLS).repeat(rng.lognormal(4.3, 1, SKILLS).astype(int) + 3)
    initial, learn, guess, slip = (each[skill, None] for each in truth.values())
    reached = np.where(rng.random(initial.shape) < initial, 0, rng.geometric(learn))
    right = rng.random((len(skill), 15)) < np.where(np.arange(15) >= reached, 1 - slip, guess)
    person, step = np.nonzero(np.arange(15) < rng.integers(2, 16, (len(skill), 1)))
    log = pd.DataFrame({"person": person, "skill": skill[person], "score": right[person, step]})
    fit, found = br.Tracer("binary").fit(log, seed=seed), {}
    for name, values in truth.items():
        draws = fit.posterior[f"{name}_by_group"].sel(group=list(map(str, range(SKILLS))))
        low, high = draws.quantile([0.05, 0.95], ("chain", "draw")).to_numpy()
        found[name] = np.mean((low <= values) & (values <= high))
    return found | {"warnings": len(fit.problems)}


def chain(compiled: Compiled, start: np.ndarray, sweeps: int, seed: int) -> np.ndarray:
    """`start` is draws around the mode, which also shape the steps."""
    pooling, rng = compiled.pooling, np.random.default_rng(seed)
    assert isinstance(pooling, Pooling)
    around, shared = pooling.values(start), np.append(pooling.means, pooling.scales)
    shapes = np.linalg.cholesky([np.cov(each.T) for each in around.swapaxes(0, 1)])
    everyone, nobody = pooling.only(np.arange(len(shapes))), pooling.only(np.empty(0))
    point, values, strides = start[seed], around[seed], start[:, shared].std(axis=0)

    def likelihoods(values: np.ndarray) -> np.ndarray:
        return everyone.log_likelihoods(pooling.holding(point, values[None])[0])

    def pooled(point: np.ndarray, values: np.ndarray) -> np.ndarray:
        scale = np.exp(point[pooling.scales])
        return -(((values - point[pooling.means]) / scale) ** 2 / 2 + np.log(scale)).sum(axis=1)

    def population(point: np.ndarray) -> float:
        point = pooling.holding(point, values[None])[0]
        return nobody(point)[0] - np.log(pooling.steps(point)).sum()

    current, kept = likelihoods(values), []
    for sweep in range(sweeps):
        tried = values + (shapes @ rng.standard_normal((*values.shape, 1)))[..., 0]
        found = likelihoods(tried)
        gain = found + pooled(point, tried) - current - pooled(point, values)
        taken = np.log(rng.random(len(gain))) < gain
        values, current = np.where(taken[:, None], tried, values), np.where(taken, found, current)
        moved = point.copy()
        moved[shared] += 0.35 * strides * rng.standard_normal(len(shared))
        if np.log(rng.random()) < population(moved) - population(point):
            point = moved
        if sweep > sweeps // 10 and sweep % THINNED == 0:
            kept.append(pooling.holding(point, values[None])[0])
    return np.array(kept)


def against_chains(path: Path, sweeps: int) -> None:
    table, tracer = br.read_scores(path), br.Tracer("binary")
    fit, compiled = tracer.fit(table, seed=1), Compiled(*tracer._encode(table))
    program = compiled.program
    assert compiled.pooling is not None
    rng = np.random.default_rng(0)
    mode = find_mode(program, program.start, compiled.pooling, rng)
    start = mode.point + rng.standard_normal((400, mode.point.size)) @ mode.scale.T
    points = np.array(list(parallel_map(lambda seed: chain(compiled, start, sweeps, seed), [0, 1])))
    names = [name for name in fit.posterior if not str(name).endswith("_raw")]
    exact = program.posterior(points)[names]
    quick, each = fit.posterior[names], ("chain", "draw")

    def flat(found: xr.Dataset) -> np.ndarray:
        return np.hstack([np.ravel(found[name]) for name in names])

    sd = flat(exact.std(each))
    gaps = np.abs(flat(quick.mean(each)) - flat(exact.mean(each))) / sd
    ratios = np.abs(flat(quick.std(each)) / sd - 1)
    print(f"{fit.fitter} in {fit.seconds:.1f} s, problems: {fit.problems}")
    print(f"{len(sd)} parameters. Fewest effective draws: {flat(az.ess(exact)).min():.0f}")
    print("Median, 99% and worst gap in means:", np.quantile(gaps, [0.5, 0.99, 1]).round(3))
    print("And in standard deviations:", np.quantile(ratios, [0.5, 0.99, 1]).round(3))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    checks = parser.add_subparsers(dest="check", required=True)
    checks.add_parser("coverage")
    chains = checks.add_parser("chains")
    chains.add_argument("log", type=Path)
    chains.add_argument("--sweeps", type=int, default=40_000)
    given = parser.parse_args()
    if given.check == "chains":
        against_chains(given.log, given.sweeps)
    else:
        print(pd.DataFrame(map(coverage, range(10))).mean().round(3))


if __name__ == "__main__":
    main()

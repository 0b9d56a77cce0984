"""The default tracer in plain PyMC: the forward algorithm as a `scan`, vectorised over people."""

import ctypes
import platform

import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import pytensor.tensor as pt

from bayes_review.tracing.inputs.encoding import sd_floor

TRIM_THRESHOLD, MMAP_THRESHOLD = -1, -3  # glibc's numbers for them


def keep_freed_memory() -> None:
    """`scan` at its best: glibc would otherwise hand its large arrays back after every gradient."""
    if platform.libc_ver()[0] == "glibc":
        for threshold in (TRIM_THRESHOLD, MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(threshold, 10**9)


def scan_model(scores: pd.DataFrame) -> pm.Model:
    """The tracer under `PLAIN_PRIORS`, without the kernel, for a complete table in time order."""
    score = scores["score"].to_numpy()
    person, people = pd.factorize(scores["person"])
    step = scores.groupby("person").cumcount().to_numpy()
    shape = step.max() + 1, len(people)
    cell = np.ravel_multi_index((step, person), shape)
    score, cell = score[cell.argsort()], np.sort(cell)

    def padded(values: pt.TensorVariable) -> pt.TensorVariable:
        """Time-major, with a density of 1 after each history's end."""
        if len(cell) < np.prod(shape):
            values = pt.ones(np.prod(shape))[cell].set(values)
        return values.reshape(shape)

    with pm.Model() as model:
        initial = pm.Beta("initial", 1, 1)
        learn = pm.Beta("learn", 1, 3)
        guess_mean = pm.Beta("guess_mean", 1, 2)
        slip_mean = pm.Uniform("slip_mean", 0, 1 - guess_mean)
        width = pm.LogNormal.dist(np.log(0.2), 0.75)
        guess_sd = pm.Truncated("guess_sd", width, lower=sd_floor(score))
        slip_sd = pm.Truncated("slip_sd", width, lower=sd_floor(score))

        # Densities are computed outside the loop, for real rows only, and rescaled by the larger.
        low = _censored_normal(score, guess_mean, guess_sd)
        high = _censored_normal(score, 1 - slip_mean, slip_sd)
        larger = pytensor.gradient.disconnected_grad(pt.maximum(low, high))
        _, evidence = pytensor.scan(
            _step,
            sequences=[padded(pt.exp(low - larger)), padded(pt.exp(high - larger))],
            outputs_info=[pt.full(len(people), initial), None],
            non_sequences=[learn],
            return_updates=False,
        )
        pm.Potential("scores", pt.log(evidence.ravel()[cell]).sum() + larger.sum())
    return model


def _step(
    low: pt.TensorVariable,
    high: pt.TensorVariable,
    mastery: pt.TensorVariable,
    learn: pt.TensorVariable,
) -> tuple[pt.TensorVariable, pt.TensorVariable]:
    unmastered = (1 - mastery) * low
    evidence = unmastered + mastery * high
    return 1 - (1 - learn) * unmastered / evidence, evidence


def _censored_normal(
    score: np.ndarray, mean: pt.TensorVariable, sd: pt.TensorVariable
) -> pt.TensorVariable:
    """As `pm.Censored`, but each tail is computed once instead of for every row."""
    standard = pm.Normal.dist()
    inside = -0.5 * ((score - mean) / sd) ** 2 - pt.log(sd * np.sqrt(2 * np.pi))
    at_zero, at_one = pm.logcdf(standard, -mean / sd), pm.logcdf(standard, (mean - 1) / sd)
    return pt.where(score == 0, at_zero, pt.where(score == 1, at_one, inside))

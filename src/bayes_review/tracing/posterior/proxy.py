"""Mastery from a regression's estimates of the scores, as uncertain as the regression makes it.

Traced as if they were scores, a weak regression's estimates would call a writing style mastery.
Here the states stay those of the real scores, and an estimate is a noisy glimpse of the score.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from bayes_review.data.table import Table
from bayes_review.errors import InputError, TooLittleDataError
from bayes_review.tracing.inputs.sequences import Sequences
from bayes_review.tracing.kernel.block import Density, Slopes, State
from bayes_review.tracing.posterior.ensemble import Ensemble
from bayes_review.tracing.posterior.moments import censored_moments
from bayes_review.tracing.posterior.people import people_table
from bayes_review.tracing.posterior.tracer_fit import TracerFit
from bayes_review.tracing.posterior.traces import trace_rows
from bayes_review.tracing.results import TRACE_COLUMNS
from bayes_review.tracing.vector.special import LOG_ROOT_2_PI, Lanes, inline, log

FEWEST_PAIRS = 20


@inline
def _prepare_proxy(mean: Lanes, sd: Lanes, estimate: Lanes | None) -> State:
    return mean, sd


@inline
def _proxy(estimate: Lanes, noise: Lanes, state: State) -> Slopes:
    """A Normal score, seen only through an estimate whose error has variance `noise`."""
    mean, sd = state
    precision = 1.0 / (sd * sd + noise)
    slope = (estimate - mean) * precision
    log_density = 0.5 * (log(precision) - (estimate - mean) * slope) - LOG_ROOT_2_PI
    return log_density, slope, sd * (slope * slope - precision)


@inline
def _proxy_mean(mean: Lanes, sd: Lanes) -> Lanes:
    return mean


PROXY = Density("proxy", _prepare_proxy, _proxy, _proxy_mean)


@dataclass(frozen=True)
class ProxyTracer:
    """estimate = intercept + slope * score + error, with errors alike within a person."""

    fit: TracerFit
    intercept: float
    slope: float
    error_variance: float
    persistence: float  # the correlation between two errors of one person

    @classmethod
    def calibrate(cls, fit: TracerFit, table: pd.DataFrame, estimates: pd.Series) -> Self:
        """Learn how estimates relate to scores, on people whom the regression has not seen."""
        if fit.tracer.emission != "gaussian" or fit.tracer.terms or fit.encoding.group_column:
            raise InputError(
                "Estimates are traced with a Gaussian fit without covariates or groups."
            )
        score, _ = fit.tracer.family.observe(Table(table), fit.tracer.min_votes)
        seen = ~np.isnan(score) & estimates.notna().to_numpy()
        score, estimate = score[seen], estimates.to_numpy()[seen]
        if len(score) < FEWEST_PAIRS or not np.ptp(score):
            raise TooLittleDataError(
                f"Checking the regression against the votes needs {FEWEST_PAIRS} held-out reviews "
                f"with varied scores, and there are {len(score)}."
            )
        slope, intercept = np.polyfit(score, estimate, 1)
        errors = pd.Series(estimate - intercept - slope * score)
        by_person = errors.groupby(table["person"].to_numpy()[seen])
        pairs = (by_person.size() * (by_person.size() - 1)).sum()
        shared = ((by_person.sum() ** 2).sum() - (errors**2).sum()) / pairs if pairs else np.inf
        variance = max(errors.var(), 1e-12)
        return cls(fit, intercept, slope, variance, float(np.clip(shared / variance, 0, 1)))

    def predict(self, table: pd.DataFrame, estimates: pd.Series) -> pd.DataFrame:
        """The trace from the estimates alone. No vote plays a part."""
        sequences = self._sequences(table, estimates)
        pieces = self._ensemble.collect(trace_rows, sequences)
        return sequences.frame(pieces, TRACE_COLUMNS).drop(columns="log_score")

    def people(self, table: pd.DataFrame, estimates: pd.Series) -> pd.DataFrame:
        return people_table(self._ensemble, self._sequences(table, estimates), one_way=False)

    @property
    def _ensemble(self) -> Ensemble:
        posterior = self.fit.posterior
        ensemble = Ensemble.of(self.fit.encoding, posterior.assign(censored_moments(posterior)))
        return replace(ensemble, density=PROXY)

    def _sequences(self, table: pd.DataFrame, estimates: pd.Series) -> Sequences:
        slope = self.slope if self.slope > 0 else np.nan  # then the estimates are no evidence
        # A person's style repeats in every review, so many reviews count as fewer independent ones.
        reviews = table.groupby("person")["person"].transform("size").to_numpy()
        noise = self.error_variance / slope**2 * (1 + (reviews - 1) * self.persistence)
        return Sequences.of(Table(table), (estimates.to_numpy() - self.intercept) / slope, noise)

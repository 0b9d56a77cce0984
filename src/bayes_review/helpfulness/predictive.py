"""What a fit expects of reviews that have no votes yet, and how votes then bear it out."""

from typing import NamedTuple, Self

import numpy as np
from scipy import special

from bayes_review.inference.draws import TAILS
from bayes_review.inference.laws import Outcome

VAGUE = 2.0  # the concentration of a flat Beta


class Result(NamedTuple):
    observed: np.ndarray
    log_score: np.ndarray
    below: np.ndarray  # the chance of a lower value
    tied: np.ndarray  # and of this very one

    @property
    def covered(self) -> np.ndarray:
        """The share of the value's step in the distribution function that is between the tails."""
        low, high = (
            np.clip((tail - self.below) / np.maximum(self.tied, 1e-300), 0, 1) for tail in TAILS
        )
        return high - low


class Score(NamedTuple):
    """A Normal censored to [0, 1]."""

    location: np.ndarray
    sd: np.ndarray

    @property
    def mean(self) -> np.ndarray:
        """The regression's own score, clipped: the median, and the mean but for the censoring."""
        return np.clip(self.location, 0, 1)

    def quantile(self, probability: float) -> np.ndarray:
        return np.clip(self.location + self.sd * special.ndtri(probability), 0, 1)

    def shifted(self, by: np.ndarray) -> Self:
        return self._replace(location=self.location + by)

    def doubted(self, rows: np.ndarray) -> Self:
        """Those rows at the widest spread that a score can have."""
        # A location far past either end would leave the interval narrow all the same.
        location = np.where(rows, self.mean, self.location)
        return type(self)(location, np.where(rows, np.maximum(self.sd, 0.5), self.sd))

    def meet(self, seen: Outcome) -> Result:
        score, log_score = seen.value, seen.log_density(self.location, self.sd)
        below = np.where(score > 0, special.ndtr((score - self.location) / self.sd), 0)
        return Result(score, log_score, below, np.where(score % 1 == 0, np.exp(log_score), 0))


class Ratio(NamedTuple):
    """A Beta chance that a voter finds the review helpful, and how many voters to expect."""

    mean: np.ndarray
    concentration: np.ndarray
    votes: np.ndarray

    def shifted(self, by: np.ndarray) -> Self:
        return self._replace(mean=special.expit(special.logit(self.mean) + by))

    def doubted(self, rows: np.ndarray) -> Self:
        """Those rows with next to nothing known."""
        vague = np.minimum(self.concentration, VAGUE)
        return self._replace(concentration=np.where(rows, vague, self.concentration))

    def quantile(self, probability: float) -> np.ndarray:
        """From a Beta with the ratio's moments, wider by half a vote so as to reach 0 and 1."""
        margin = 0.5 / self.votes
        spread = self.mean * (1 - self.mean)
        variance = spread * (1 + self.concentration / self.votes) / (1 + self.concentration)
        width = 1 + 2 * margin
        mean, variance = (self.mean + margin) / width, variance / width**2
        size = mean * (1 - mean) / variance - 1
        stretched = special.betaincinv(mean * size, (1 - mean) * size, probability)
        return np.clip(stretched * width - margin, 0, 1)

    def meet(self, seen: Outcome) -> Result:
        predictor = special.logit(self.mean)
        log_score = seen.log_density(predictor, self.concentration)
        # The distribution function, summed over the counts below each row's.
        counts = seen.value.astype(int)
        row = np.repeat(np.arange(counts.size), counts)
        fewer = Outcome(
            seen.law, np.arange(row.size) - (counts.cumsum() - counts)[row], seen.size[row]
        )
        chances = np.exp(fewer.log_density(predictor[row], self.concentration[row]))
        below = np.bincount(row, chances, counts.size)
        return Result(seen.value / seen.size, log_score, below, np.exp(log_score))


class Count(NamedTuple):
    """A negative binomial number of helpful votes."""

    mean: np.ndarray
    shape: np.ndarray

    def shifted(self, by: np.ndarray) -> Self:
        return self._replace(mean=self.mean * np.exp(by))

    def doubted(self, rows: np.ndarray) -> Self:
        """Those rows with twice the variance, and no surer than an exponential."""
        return self._replace(shape=np.where(rows, np.minimum(self.shape / 2, 1), self.shape))

    def quantile(self, probability: float) -> np.ndarray:
        from scipy.stats import nbinom

        return nbinom.ppf(probability, self.shape, self.shape / (self.shape + self.mean))

    def meet(self, seen: Outcome) -> Result:
        log_score = seen.log_density(np.log(self.mean), self.shape)
        below = special.betainc(self.shape, seen.value, self.shape / (self.shape + self.mean))
        return Result(seen.value, log_score, np.where(seen.value > 0, below, 0), np.exp(log_score))

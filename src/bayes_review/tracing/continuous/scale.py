"""Between locations, where effects add, and scores."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from bayes_review.inference.draws import TAILS
from bayes_review.inference.laws import NODES, WEIGHTS, Array, Law
from bayes_review.tracing.model.emission import Emission
from bayes_review.tracing.model.parameters import Values

REACH = ndtri(TAILS[1])  # standard deviations to an interval's end


@dataclass(frozen=True)
class Scale:
    law: Law
    spread: Array
    lapse: tuple[Array, Array, Array]  # its share, drop and standard deviation
    form: Array  # the variance of a person's passing form

    @classmethod
    def of(cls, family: Emission, values: Values) -> Self:
        spread, *lapse = [values[parameter.name] for parameter in family.noise] or [1.0]
        share, drop, sd = lapse or [0.0] * 3
        return cls(family.law, spread, (share, drop, sd), values["form_sd"] ** 2)

    def expected(self, location: Array, variance: Array, stretch: Array = 1.0) -> Array:
        """The mean score, where the location is Normal. `stretch` multiplies the spread."""
        share, drop, sd = self.lapse
        usual = self.law.mean(location, self.spread * stretch, variance)
        if not np.any(share):
            return usual
        return usual + share * (
            self.law.mean(location - drop, self.spread * stretch, variance + sd**2) - usual
        )

    def ability(self, location: Array, variance: Array) -> np.ndarray:
        """The expected score, and the ends of its interval."""
        ends = [self.ability_at(location + side * np.sqrt(variance)) for side in (-REACH, REACH)]
        return np.column_stack([self.expected(location, variance + self.form).clip(*ends), *ends])

    def ability_at(self, location: Array) -> Array:
        return np.interp(location, *self._curve)

    def location_of(self, ability: float) -> float:
        locations, abilities = self._curve
        return float(np.interp(ability, abilities, locations))

    def draw(self, rng: np.random.Generator, size: Array, location: Array, stretch: Array) -> Array:
        share, drop, sd = self.lapse
        if np.any(share):
            location = location + (rng.random(location.shape) < share) * rng.normal(
                -drop, sd, location.shape
            )
        return self.law.draw(rng, size, location, self.spread * stretch)

    @cached_property
    def _curve(self) -> tuple[np.ndarray, np.ndarray]:
        locations = np.linspace(-20, 20, 8001) * self.law.unit
        if not self.law.discrete:
            locations *= 1 + self.spread
        return locations, self.expected(locations, self.form)


def pooled(mean: np.ndarray, variance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One Normal for those in the lanes."""
    return mean.mean(axis=-1), variance.mean(axis=-1) + mean.var(axis=-1)


def chance_above(mean: np.ndarray, variance: np.ndarray, threshold: float) -> np.ndarray:
    """The chance, and how far the lanes' parameters move it."""
    centre, total = pooled(mean, variance)
    margin = REACH * ((mean - threshold) / np.sqrt(variance)).std(axis=-1)
    return ndtr(((centre - threshold) / np.sqrt(total))[:, None] + np.outer(margin, [0, -1, 1]))


def ranks(mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Expected rank, 1 being the best, with its interval."""
    sd = np.sqrt(variance)
    grid = np.linspace((mean - 5 * sd).min(), (mean + 5 * sd).max(), 300)
    above = np.array([ndtr((mean - place) / sd).sum() for place in grid])

    def rank_at(away: float) -> np.ndarray:
        return 1 + np.interp(mean + away * sd, grid, above) - ndtr(-away)

    expected = sum(weight * rank_at(node) for node, weight in zip(NODES, WEIGHTS, strict=True))
    best, worst = (
        np.floor(np.minimum(rank_at(REACH) + 0.5, expected)),
        np.ceil(np.maximum(rank_at(-REACH) - 0.5, expected)),
    )
    return np.column_stack([expected, best, worst]).clip(1, len(mean))

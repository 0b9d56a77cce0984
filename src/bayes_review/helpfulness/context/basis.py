"""Smooth effects, as polynomials in where a value ranks among the training values."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.polynomial.legendre import legvander

MISSING = 0  # as a degree: whether the variable is missing

# Knots crowd towards the ends, where a few reviews often differ a great deal from the rest.
_PLACES = np.linspace(-1, 1, 25)
_QUANTILES = (1 + np.sin(np.pi / 2 * _PLACES)) / 2


class Term(NamedTuple):
    """A smooth effect of one variable, a product of several, or with none a constant."""

    scale: str  # terms that name the same scale share a prior
    degrees: dict[str, int]

    @property
    def name(self) -> str:
        parts = [name + "_missing" * (degree == MISSING) for name, degree in self.degrees.items()]
        return " x ".join(parts) or "intercept"

    @property
    def width(self) -> int:
        return int(np.prod([max(degree, 1) for degree in self.degrees.values()]))


@dataclass(frozen=True)
class Basis:
    terms: list[Term]
    knots: dict[str, list[list[float]]]  # a variable's values, and their places in [-1, 1]

    @classmethod
    def learn(cls, terms: Iterable[Term], variables: pd.DataFrame) -> Self:
        """Keep the terms that these rows can tell anything about, at degrees they can support."""
        terms = [term for term in terms if set(term.degrees) <= set(variables)]
        knots, gaps = {}, {}
        for name in dict.fromkeys(name for term in terms for name in term.degrees):
            known = variables[name].dropna().to_numpy()
            quantiles = np.quantile(known if known.size else [0.0], _QUANTILES, method="nearest")
            values, tie = np.unique(quantiles, return_inverse=True)
            knots[name] = [values.tolist(), (np.bincount(tie, _PLACES) / np.bincount(tie)).tolist()]
            gaps[name] = 0 < known.size < len(variables)
        kept = []
        for scale, degrees in terms:
            limits = {name: len(knots[name][0]) - 1 for name in degrees}
            if all(limits[name] if degree else gaps[name] for name, degree in degrees.items()):
                kept.append(
                    Term(scale, {n: min(degree, limits[n]) for n, degree in degrees.items()})
                )
        return cls(kept, knots)

    def only(self, terms: Sequence[Term]) -> Self:
        return type(self)(list(terms), self.knots)

    def quantiles(self, name: str, levels: np.ndarray) -> np.ndarray:
        """Of a variable's training values, as far as its knots tell."""
        values, places = self.knots[name]
        return np.interp(np.arcsin(2 * levels - 1) * 2 / np.pi, places, values)

    @property
    def owners(self) -> np.ndarray:
        """The position of the term that each column belongs to."""
        return np.repeat(np.arange(len(self.terms)), np.array([t.width for t in self.terms], int))

    @property
    def labels(self) -> list[str]:
        return [
            f"{term.name} {column + 1}" if term.width > 1 else term.name
            for term in self.terms
            for column in range(term.width)
        ]

    def __call__(self, variables: pd.DataFrame) -> np.ndarray:
        """The design matrix. Past the training range an effect stays level."""
        places = {}
        for name in {name for term in self.terms for name in term.degrees}:
            values, at = self.knots[name]
            places[name] = np.interp(variables[name].to_numpy(), values, at)
        rows, owners = len(variables), self.owners
        matrix = np.empty((owners.size, rows))
        for position, term in enumerate(self.terms):
            columns = np.ones((1, rows))
            for name, degree in term.degrees.items():
                if degree == MISSING:
                    factor = variables[name].isna().to_numpy()[None]
                else:
                    factor = _polynomials(places[name], degree)
                columns = (columns[:, None] * factor).reshape(len(columns) * len(factor), rows)
            matrix[owners == position] = columns
        return matrix.T

    def to_json(self) -> str:
        return json.dumps([self.terms, self.knots])

    @classmethod
    def from_json(cls, text: str) -> Self:
        terms, knots = json.loads(text)
        return cls([Term(*term) for term in terms], knots)


def _polynomials(places: np.ndarray, degree: int) -> np.ndarray:
    """Legendre polynomials, damped so that one prior for all of them favours gentle curves."""
    order = np.arange(1, degree + 1)
    values = legvander(places, degree).T[1:] * (2 / np.sqrt(order))[:, None]
    values[:, np.isnan(places)] = 0
    return values

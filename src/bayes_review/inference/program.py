"""A model's compiled log density, bound to data. Running one needs no PyMC."""

import json
import math
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import xarray as xr

from bayes_review.jit import recall, remember

if TYPE_CHECKING:
    import pymc as pm


class Outline(NamedTuple):
    """What a compiled density takes and gives."""

    arguments: dict[str, tuple[str, int]]  # after the point and its shapes: type and dimensions
    starts: dict[str, Any]  # of each free variable, unconstrained, in a point's order
    dims: dict[str, list[str]]  # of each variable that is reported


@dataclass(frozen=True)
class Program:
    """A model's log density over one flat, unconstrained vector.

    Data are arguments of the compiled code, which therefore serves every data set. Calls release
    the GIL and may come from several threads.
    """

    density: Callable[..., Any]
    outline: Outline
    data: Mapping[str, Any]
    coords: Mapping[str, Any]
    # Cheaper data that will do where no gradient is wanted, and where not even the density is.
    without_gradient: Mapping[str, Any] = field(default_factory=dict)
    without_density: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, model: pm.Model) -> Self:
        """Any model, on the data that it holds."""
        from bayes_review.inference.compiler import compile_model

        density, outline, data, coords = compile_model(model)
        return cls(density, Outline(*outline), data, coords)

    def with_data(self, data: Mapping[str, Any]) -> Self:
        return replace(self, data={**self.data, **data})

    @cached_property
    def start(self) -> np.ndarray:
        return np.concatenate([np.ravel(start) for start in self.outline.starts.values()])

    @cached_property
    def _arguments(self) -> tuple[np.ndarray, ...]:
        shapes = [np.array(each.shape) for each in self.outline.starts.values() if each.ndim]
        arrays = []
        for name, (kind, dimensions) in self.outline.arguments.items():
            arrays.append(np.require(self.data[name], kind, ["C", "W"]))
            assert arrays[-1].ndim == dimensions, name  # the compiled code would not notice
        return *shapes, *arrays

    def __call__(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        """The log density and its gradient."""
        logp, gradient, *_ = self._run(point)
        return float(logp), gradient

    def log_likelihoods(self, point: np.ndarray) -> np.ndarray:
        """The terms of the last observed variable's log density."""
        return self._quick._run(point)[2]

    def log_density(self, point: np.ndarray) -> float:
        return float(self._quick._run(point)[0])

    @cached_property
    def _quick(self) -> Self:
        return self.with_data(self.without_gradient)

    def coordinates(self, name: str) -> np.ndarray:
        """Where a free variable lies in a point."""
        sizes = [np.size(start) for start in self.outline.starts.values()]
        place = list(self.outline.starts).index(name)
        return sum(sizes[:place]) + np.arange(sizes[place])

    def posterior(self, points: np.ndarray) -> xr.Dataset:
        """Name and constrain points of shape (chain, draw, size), and add the deterministics."""
        chains, draws, size = points.shape
        run = self.with_data(self.without_density)._run
        values = np.array([run(point)[3] for point in points.reshape(-1, size)])
        variables, first = {}, 0
        for name, dims in self.outline.dims.items():
            shape = [len(self.coords[dim]) for dim in dims]
            own = values[:, first : (first := first + math.prod(shape))]
            variables[name] = ("chain", "draw", *dims), own.reshape(chains, draws, *shape).copy()
        labels = {
            dim: list(self.coords[dim]) for dims in self.outline.dims.values() for dim in dims
        }
        return xr.Dataset(variables, {"chain": range(chains), "draw": range(draws), **labels})

    def _run(self, point: np.ndarray) -> Any:
        return self.density(np.ascontiguousarray(point, float), *self._arguments)


_known: dict[str, tuple[Any, Outline]] = {}
_finding = threading.Lock()


def program_for(
    structure: Any,
    build: Callable[[], pm.Model],
    data: Mapping[str, Any],
    coords: Mapping[str, Sequence[Any]],
) -> Program:
    """One of our own models, built only the first time that this machine sees its structure.

    `structure` is whatever decides the graph, as JSON. `data` stand in for the variables of those
    names. Each free variable must start at one number, whatever the data.
    """
    key = json.dumps([structure, sorted(data), sorted(coords)])
    data = {**data, **{dim: len(labels) for dim, labels in coords.items()}}
    with _finding:
        if key not in _known:
            density, note = recall(key) or _compile(key, build, data)
            _known[key] = density.entry_point, Outline(*json.loads(note))
    function, outline = _known[key]
    starts = {
        name: np.full([len(coords[dim]) for dim in outline.dims[name]], start)
        for name, start in outline.starts.items()
    }
    return Program(function, outline._replace(starts=starts), data, coords)


def _compile(key: str, build: Callable[[], pm.Model], data: Mapping[str, Any]) -> tuple[Any, str]:
    from bayes_review.inference.compiler import compile_template

    density, (arguments, starts, dims) = compile_template(build, data)
    note = json.dumps([arguments, {name: each.flat[0] for name, each in starts.items()}, dims])
    remember(key, density, note)
    return density, note

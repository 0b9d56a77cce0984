"""From a PyMC model to one compiled function."""

import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, groupby
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pytensor.compile import SharedVariable
from pytensor.graph import ancestors, graph_replace, rewrite_graph
from pytensor.graph.traversal import graph_inputs, toposort

from bayes_review.inference.internals import bare_function, starting_values

# For graphs that run once a fit, NumPy is done before a compiler would be.
INTERPRETED = pytensor.compile.Mode(linker="py", optimizer="minimum_compile")
SMALL = 256  # a constant with more entries is data
_compiling = threading.RLock()


@contextmanager
def compiling() -> Iterator[None]:
    """One graph at a time, in double precision whatever the user's own setting."""
    with _compiling, pytensor.config.change_flags(floatX="float64"):
        yield


class _Flat:
    """A model as a function of one unconstrained vector, and of the shapes within it."""

    def __init__(self, model: pm.Model) -> None:
        variables = sorted(model.free_RVs, key=lambda variable: variable.ndim)
        values = [model.rvs_to_values[variable] for variable in variables]
        reported = [*model.free_RVs, *model.deterministics]
        self.inputs = [pt.dvector("point"), *(pt.lvector() for value in values if value.ndim)]
        pieces = dict(zip(values, _split(self.inputs[0], values, self.inputs[1:]), strict=True))
        graphs = [*model.logp(sum=False), *model.replace_rvs_by_values(reported)]
        graphs = graph_replace(graphs, pieces, strict=False)
        terms, self.reported = graphs[: -len(reported)], graphs[-len(reported) :]
        logp, last = pt.add(*(term.sum() for term in terms)), terms[len(model.basic_RVs) - 1]
        self.graphs = [logp, last.ravel(), _end_to_end(self.reported)]

        starts = _evaluated(starting_values(model, variables))
        self.starts = {each.name: start for each, start in zip(variables, starts, strict=True)}
        self.dims = {each.name: _dims(model, each) for each in reported}

    def with_gradient(self, graphs: Sequence[Any]) -> list[Any]:
        """The log density, its gradient, the last likelihood's terms, and the reported values."""
        # Bounds hold by construction on the unconstrained scale.
        rewrites = "local_remove_check_parameter", "canonicalize", "stabilize"
        logp, *others = rewrite_graph(graphs, include=rewrites)
        return [logp, pt.grad(logp, self.inputs[0]), *others]

    def compile(self, outputs: list[Any], arguments: dict[str, Any], storable: bool) -> Any:
        used = set(ancestors(outputs))
        arguments = {name: each for name, each in arguments.items() if each in used}
        code = bare_function([*self.inputs, *arguments.values()], outputs, storable)
        kinds = {name: (each.dtype, each.ndim) for name, each in arguments.items()}
        return code, (kinds, self.starts, self.dims)

    def coords(self) -> dict[str, range]:
        """Plain numbers along each dimension that is reported."""
        starts = list(self.starts.values())
        at = [np.concatenate([s.ravel() for s in starts]), *(s.shape for s in starts if s.ndim)]
        shapes = _evaluated([each.shape for each in self.reported], self.inputs, at)
        pairs = zip(chain(*self.dims.values()), chain(*shapes), strict=True)
        return {dim: range(length) for dim, length in pairs}


@compiling()
def compile_model(model: pm.Model) -> tuple[Any, ...]:
    """A `Program`'s code, outline, data and coordinates.

    Its data are whatever depends on the model's data alone, which is worked out here, once.
    """
    flat = _Flat(model)
    outputs = flat.with_gradient(flat.graphs)
    constants = _independent_of(flat.inputs, outputs)
    named = {str(place): each for place, each in enumerate(constants)}
    labels = {dim: each for dim, each in model.coords.items() if each is not None}
    data = dict(zip(named, _evaluated(constants), strict=True))
    return *flat.compile(*_as_arguments(outputs, named), False), data, flat.coords() | labels


@compiling()
def compile_template(build: Callable[[], pm.Model], names: Collection[str]) -> Any:
    """Code that can be stored, and its outline. It takes the variables that have these names."""
    flat = _Flat(build())
    named = {each.name: each for each in ancestors(flat.graphs) if each.name in names}
    graphs, arguments = _as_arguments(flat.graphs, named)
    return flat.compile(flat.with_gradient(graphs), arguments, True)


def _dims(model: pm.Model, variable: Any) -> list[str]:
    named = model.named_vars_to_dims.get(variable.name) or [None] * variable.ndim
    return [dim or f"{variable.name}_dim_{axis}" for axis, dim in enumerate(named)]


def _evaluated(outputs: Sequence[Any], inputs: Sequence[Any] = (), at: Any = ()) -> list[Any]:
    function = pytensor.function(list(inputs), outputs, INTERPRETED, on_unused_input="ignore")
    return list(map(np.asarray, function(*map(np.asarray, at))))


def _end_to_end(variables: Sequence[Any]) -> Any:
    """Neighbouring scalars are stacked first, which is far quicker to compile."""
    runs = groupby(variables, lambda each: each.ndim > 0)
    parts = [
        part
        for arrays, run in runs
        for part in ([each.ravel() for each in run] if arrays else [pt.stack(list(run))])
    ]
    return pt.concatenate([part.astype("float64") for part in parts])


def _as_arguments(outputs: Sequence[Any], named: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    arguments = {name: each.type() for name, each in named.items()}
    swaps = dict(zip(named.values(), arguments.values(), strict=True))
    return graph_replace(outputs, swaps, strict=False), arguments


def _independent_of(inputs: Sequence[Any], outputs: Sequence[Any]) -> list[Any]:
    """The largest parts of a graph that depend on data, and not on the inputs."""
    moving, of_data = set(inputs), set()
    found: dict[Any, None] = {}
    for variable in _in_order(outputs):
        parents = variable.owner.inputs if variable.owner else ()
        if isinstance(variable, SharedVariable) or np.size(getattr(variable, "data", 0)) > SMALL:
            of_data.add(variable)
        elif moving.intersection(parents) or not isinstance(variable.type, pt.TensorType):
            moving.update([variable] if parents else [])
            found |= dict.fromkeys(parent for parent in parents if parent in of_data)
        elif of_data.intersection(parents):
            of_data.add(variable)
    return list(found | dict.fromkeys(output for output in outputs if output in of_data))


def _in_order(outputs: Sequence[Any]) -> Iterator[Any]:
    """Every variable of a graph, each after those that it is made from."""
    yield from graph_inputs(outputs)
    for node in toposort(outputs):
        yield from node.outputs


def _split(point: Any, values: Sequence[Any], shapes: Sequence[Any]) -> list[Any]:
    """Cut a flat vector into scalars, then arrays whose shapes are known only at run time."""
    scalars = len(values) - len(shapes)
    pieces, start = [point[index] for index in range(scalars)], scalars
    for value, shape in zip(values[scalars:], shapes, strict=True):
        piece = point[start : start + shape.prod()].reshape(shape, ndim=value.ndim)
        pieces.append(pt.specify_shape(piece, value.type.shape))
        start += shape.prod()
    return [piece.astype(value.dtype) for piece, value in zip(pieces, values, strict=True)]

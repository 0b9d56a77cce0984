"""Priors as plain data, so that they can be hashed, saved and read from TOML."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from bayes_review.errors import InputError


class Family(NamedTuple):
    arguments: tuple[str, ...]
    shape: Callable[..., float]  # the log density, less a constant
    lower: float = -math.inf
    upper: float = math.inf


FAMILIES = {
    "Beta": Family(
        ("alpha", "beta"),
        lambda x, a, b: (a - 1) * math.log(x) + (b - 1) * math.log1p(-x),
        0.0,
        1.0,
    ),
    "Exponential": Family(("lam",), lambda x, lam: -lam * x, 0.0),
    "Gamma": Family(("alpha", "beta"), lambda x, a, b: (a - 1) * math.log(x) - b * x, 0.0),
    "HalfNormal": Family(("sigma",), lambda x, sigma: -((x / sigma) ** 2) / 2, 0.0),
    "LogNormal": Family(
        ("mu", "sigma"), lambda x, mu, s: -math.log(x) - ((math.log(x) - mu) / s) ** 2 / 2, 0.0
    ),
    "Normal": Family(("mu", "sigma"), lambda x, mu, s: -(((x - mu) / s) ** 2) / 2),
    "StudentT": Family(
        ("nu", "mu", "sigma"),
        lambda x, nu, mu, s: -(nu + 1) / 2 * math.log1p(((x - mu) / s) ** 2 / nu),
    ),
    "Uniform": Family((), lambda x: 0.0),
}

type PriorLike = Prior | Mapping[str, Any] | Sequence[float]


@dataclass(frozen=True, init=False, repr=False)
class Prior:
    """A PyMC distribution by name, such as `Prior("Beta", alpha=2, beta=8, upper=0.3)`.

    `lower` and `upper` truncate it.
    """

    dist: str
    arguments: tuple[tuple[str, float], ...]
    lower: float
    upper: float

    def __init__(
        self, dist: str, *, lower: float = -math.inf, upper: float = math.inf, **arguments: float
    ) -> None:
        if dist not in FAMILIES:
            raise InputError(f"Unknown prior {dist!r}. Use one of: {', '.join(FAMILIES)}.")
        expected = FAMILIES[dist].arguments
        if set(arguments) != set(expected):
            raise InputError(f"A {dist} prior takes {', '.join((*expected, 'lower', 'upper'))}.")
        values = {name: number(arguments[name], f"{dist}'s {name}") for name in expected}
        if any(value <= 0 for name, value in values.items() if name != "mu"):
            raise InputError(f"A {dist} prior needs positive values, not {values}.")
        if not number(lower, "lower") < number(upper, "upper"):
            raise InputError(f"A prior's lower bound ({lower}) must be below its upper ({upper}).")
        vars(self).update(
            dist=dist, arguments=tuple(values.items()), lower=float(lower), upper=float(upper)
        )

    def __repr__(self) -> str:
        settings = [f"{name}={value:g}" for name, value in self.to_dict().items() if name != "dist"]
        return f"Prior({', '.join([repr(self.dist), *settings])})"

    def __getitem__(self, argument: str) -> float:
        return dict(self.arguments)[argument]

    @property
    def support(self) -> tuple[float, float]:
        family = FAMILIES[self.dist]
        return max(self.lower, family.lower), min(self.upper, family.upper)

    def log_density(self, value: float) -> float:
        """Less a constant, at a value within the support."""
        return FAMILIES[self.dist].shape(value, *dict(self.arguments).values())

    def to_dict(self) -> dict[str, Any]:
        bounds = {"lower": self.lower, "upper": self.upper}
        finite = {side: bound for side, bound in bounds.items() if math.isfinite(bound)}
        return {"dist": self.dist, **dict(self.arguments), **finite}

    def times(self, factor: float) -> Prior:
        """That of a Normal, HalfNormal or LogNormal value, once multiplied by `factor`."""
        if self.dist == "LogNormal":
            return Prior(self.dist, mu=self["mu"] + math.log(factor), sigma=self["sigma"])
        return Prior(self.dist, **{name: value * factor for name, value in self.arguments})

    def replaced_by(self, given: PriorLike) -> Prior:
        """Read a user's prior. Whatever it leaves out comes from this one, the default."""
        if isinstance(given, Prior):
            return given
        if isinstance(given, Mapping):
            if self.dist == "Uniform" and "alpha" in given:
                given = {"dist": "Beta", **given}
            return Prior(**given) if "dist" in given else Prior(**{**self.to_dict(), **given})
        # A default is uniform only for a probability, where a bare pair means a Beta.
        dist = "Beta" if self.dist == "Uniform" else self.dist
        names = FAMILIES[dist].arguments
        if not isinstance(given, Sequence) or len(given) != len(names):
            raise InputError(
                f'Cannot read the prior {given!r}. Write it as {{"dist": "{dist}", '
                f"{', '.join(f'"{name}": ...' for name in names)}}}, or hold it with `fixed`."
            )
        return Prior(dist, **dict(zip(names, given, strict=True)))

    def variable(self, name: str, lower: Any = None, upper: Any = None, **options: Any) -> Any:
        """Add this prior to the model in context, within further bounds that may be tensors."""
        import pymc as pm
        import pytensor.tensor as pt

        def tighter(own: float, given: Any, pick: Any, pick_tensor: Any) -> Any:
            if given is None:
                return own
            if isinstance(given, int | float):
                return pick(own, float(given))
            return pick_tensor(own, given) if math.isfinite(own) else given

        lower = tighter(self.support[0], lower, max, pt.maximum)
        upper = tighter(self.support[1], upper, min, pt.minimum)
        if self.dist == "Uniform":
            return pm.Uniform(name, lower, upper, **options)
        family, distribution = FAMILIES[self.dist], getattr(pm, self.dist)
        if (lower, upper) == (family.lower, family.upper):
            return distribution(name, **dict(self.arguments), **options)
        # An infinite bound must be None, or PyMC picks a transform for a finite interval.
        lower, upper = (
            None if bound in (-math.inf, math.inf) else bound for bound in (lower, upper)
        )
        whole = distribution.dist(**dict(self.arguments))
        return pm.Truncated(name, whole, lower=lower, upper=upper, **options)


def number(value: Any, what: str) -> float:
    """A setting as a float, or an error that names it."""
    try:
        if not math.isnan(value):
            return float(value)
    except TypeError:
        pass
    raise InputError(f"{what} must be a number, not {value!r}.")

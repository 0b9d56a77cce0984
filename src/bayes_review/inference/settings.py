"""What every description of a model shares: priors, fixed values and a TOML form."""

import tomllib
from collections.abc import Collection, Mapping
from dataclasses import MISSING, dataclass, fields
from pathlib import Path
from types import MappingProxyType
from typing import Any, Self

import pandas as pd

from bayes_review.errors import InputError
from bayes_review.inference.display import card
from bayes_review.inference.priors import Prior, number


@dataclass(frozen=True, repr=False)
class Settings:
    """Immutable. A subclass has the fields `priors` and `fixed`, by parameter name."""

    @classmethod
    def from_toml(cls, path: str | Path, **overrides: Any) -> Self:
        """The model whose settings are the keys of a TOML file."""
        try:
            settings = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
        except OSError as error:
            raise InputError(f"Cannot open {path}: {error.strerror}. Check the path.") from error
        except ValueError as error:
            raise InputError(f"{path} is not valid TOML in UTF-8: {error}.") from error
        check_names(settings, [setting.name for setting in fields(cls)], f"setting in {path}:")
        return cls(**{**settings, **overrides})

    @classmethod
    def from_dict(cls, settings: Mapping[str, Any]) -> Self:
        """The reverse of `to_dict`."""
        return cls(**{**settings, "priors": {n: Prior(**p) for n, p in settings["priors"].items()}})

    def to_dict(self) -> dict[str, Any]:
        settings = {setting.name: getattr(self, setting.name) for setting in fields(self)}
        priors = {name: prior.to_dict() for name, prior in settings["priors"].items()}
        return {**settings, "priors": priors, "fixed": dict(settings["fixed"])}

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_dict, (self.to_dict(),)

    def _repr_html_(self) -> str:
        given = self.to_dict()["fixed"]
        shown = {
            n: f"fixed at {given[n]:g}" if n in given else repr(p)
            for n, p in self._priors().items()
        }
        return card(repr(self), pd.DataFrame({"prior": shown}))

    def _priors(self) -> Mapping[str, Prior]:
        """Every parameter's, changed or not."""
        return vars(self)["priors"]

    def _changes(self) -> str:
        """The settings that differ from the defaults, as keywords."""
        usual: dict[str, Any] = {
            f.name: {} if f.default is MISSING else f.default for f in fields(self)
        }
        given = self.to_dict().items()
        return ", ".join(f"{name}={value!r}" for name, value in given if value != usual[name])

    def _read_parameters(self, defaults: Mapping[str, Prior]) -> None:
        """Check `priors` and `fixed`, and put them in one form."""
        priors, fixed = vars(self)["priors"], vars(self)["fixed"]
        if not isinstance(priors, Mapping) or not isinstance(fixed, Mapping):
            example = next(iter(defaults))
            raise InputError(f'priors and fixed go by parameter name, as in {{"{example}": 0.2}}.')
        check_names([*priors, *fixed], defaults, "parameter")
        priors = {name: defaults[name].replaced_by(prior) for name, prior in priors.items()}
        fixed = {name: number(value, name) for name, value in fixed.items()}
        vars(self).update(priors=MappingProxyType(priors), fixed=MappingProxyType(fixed))


def check_names(given: Collection[Any], known: Collection[str], what: str) -> None:
    """Refuse names that are not known: a misspelt one would be ignored silently."""
    if unknown := [name for name in given if name not in list(known)]:
        raise InputError(
            f"Unknown {what} {', '.join(map(repr, unknown))}. Use one of: {', '.join(known)}."
        )

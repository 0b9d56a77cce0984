"""What a row shows of the hidden level. Each file here is one emission, named after it."""

import importlib
import pkgutil
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bayes_review.tracing.model.emission import Emission


class _Catalogue(Mapping[str, "Emission"]):
    """Lists the names without importing anything, so that `--help` stays quick."""

    names = tuple(module.name for module in pkgutil.iter_modules(__path__))

    def __getitem__(self, name: str) -> Emission:
        if name not in self.names:
            raise KeyError(name)
        return importlib.import_module(f"{__name__}.{name}").EMISSION

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)


EMISSIONS = _Catalogue()

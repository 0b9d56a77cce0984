"""Noticing that something has to be compiled, which the cache usually spares us."""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from typing import Any

from numba.core import event
from numba.core.dispatcher import LiftedCode

from bayes_review.progress import progress


class _Watcher(event.Listener):
    """numba compiles one function at a time, with those that it calls nested inside."""

    def __init__(self, context: Callable[[], AbstractContextManager[Any]]) -> None:
        self.context, self.entered, self.depth = context, ExitStack(), 0

    def on_start(self, compiling: Any) -> None:
        self.depth += 1
        # A block in object mode is compiled in every process, and says nothing of the cache.
        if self.depth == 1 and not isinstance(compiling.data["dispatcher"], LiftedCode):
            self.entered.enter_context(self.context())

    def on_end(self, _: Any) -> None:
        self.depth -= 1
        if not self.depth:
            self.entered.close()


def while_compiling(context: Callable[[], AbstractContextManager[Any]]) -> Any:
    """Within this block, whatever the cache lacks is compiled inside a new `context`."""
    return event.install_listener("numba:compile", _Watcher(context))


event.register("numba:compile", _Watcher(lambda: progress("Compiling, on the first run only")))

"""Ctrl-C and SIGTERM stop a command, also where a library would swallow or disguise them."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_received: list[int] = []
_holds: list[None] = []


@contextmanager
def exit_on_signals() -> Iterator[None]:
    """Within this block, either signal unwinds the stack, and exits with 128 plus its number."""

    def handle(number: int, _: Any) -> None:
        _received.append(number)
        if not _holds:
            raise KeyboardInterrupt

    numbers = [n for n in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(n) != signal.SIG_IGN]
    earlier, report = {n: signal.signal(n, handle) for n in numbers}, sys.unraisablehook
    sys.unraisablehook = lambda unraisable: None if _received else report(unraisable)
    try:
        yield
    finally:
        sys.unraisablehook = report
        for number, handler in earlier.items():
            signal.signal(number, handler)
        if _received:
            status = 128 + _received[0]
            _received.clear()
            raise SystemExit(status) from None


def stop_if_asked() -> None:
    """Raise again an interrupt that was lost in a finaliser, or that went to another thread."""
    if _received:
        raise KeyboardInterrupt


@contextmanager
def uninterrupted() -> Iterator[None]:
    """A command's signals wait until this block is done."""
    _holds.append(None)
    try:
        yield
    finally:
        _holds.pop()


@contextmanager
def plain_interrupts() -> Iterator[None]:
    """numba reports a Ctrl-C that arrives as it returns a result as a SystemError."""
    try:
        yield
    except SystemError as error:
        cause: BaseException | None = error
        while isinstance(cause, SystemError):
            cause = cause.__cause__
        if isinstance(cause, KeyboardInterrupt):
            raise cause from None
        raise

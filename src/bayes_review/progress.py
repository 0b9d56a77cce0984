"""Progress bars. The library reports its steps; they are drawn only when someone asks."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from bayes_review.interrupts import stop_if_asked

_display: ContextVar[Any] = ContextVar("display", default=None)


def printable(text: str) -> str:
    """Control characters spelled out, since a terminal would obey those in a user's file."""
    controls = r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
    return re.sub(controls, lambda found: ascii(found[0])[1:-1], text)


@contextmanager
def show_progress() -> Iterator[None]:
    """Within this block, draw a bar on standard error for each step under way."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bars:
        token = _display.set(bars)
        try:
            yield
        finally:
            _display.reset(token)


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Mark a step. Call what this yields with how much of `total` is done."""
    stop_if_asked()
    bars = _display.get()
    if bars is None:
        yield lambda done: None
        return
    task = bars.add_task(printable(description), total=total)
    try:
        yield lambda done: bars.update(task, completed=done)
    finally:
        # Hidden, not removed: a sampler's thread may still report once more.
        bars.update(task, visible=False)

"""The files and reading options of every command that reads data, declared once."""

import functools
import inspect
from annotationlib import Format
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from bayes_review.errors import InputError

if TYPE_CHECKING:
    from bayes_review.data.inputs import Inputs

type Command = Callable[..., None]


def _option(description: str, *names: str, **options: Any) -> Any:
    return Option(*names, help=description, rich_help_panel="Reading", **options)


def _inputs(
    files: Annotated[
        list[Path],
        Argument(
            metavar="FILE...", help="CSV, TSV, JSON Lines, Parquet or xlsx; plain, gzip or zip."
        ),
    ],
    columns: Annotated[
        list[str] | None,
        _option("Name a column, as in person=uid. Repeatable.", "--column", metavar="FIELD=NAME"),
    ] = None,
    out_of: Annotated[
        str | None, _option("The full mark, such as 20, or its column.", metavar="NUMBER|NAME")
    ] = None,
    dates: Annotated[
        Literal["day-first", "month-first"] | None, _option("How to read 01/02/2024.")
    ] = None,
    encoding: Annotated[str | None, _option("The text encoding, such as cp1252.")] = None,
    sheets: Annotated[
        list[str] | None, _option("A sheet to read. Repeatable.", "--sheet", metavar="NAME")
    ] = None,
    order: Annotated[
        Literal["left-to-right", "right-to-left"] | None, _option("How time runs in a gradebook.")
    ] = None,
    min_reviews: Annotated[
        int | None, _option("Keep people with at least this many rows.", min=1)
    ] = None,
    max_reviews: Annotated[
        int | None, _option("Keep people with at most this many rows.", min=1)
    ] = None,
) -> Inputs:
    from bayes_review.data.cohort import Cohort
    from bayes_review.data.inputs import Inputs
    from bayes_review.data.read import ReadOptions

    names = {}
    for pair in columns or ():
        field, equals, name = pair.partition("=")
        if not equals:
            raise InputError(f"--column takes FIELD=NAME, as in person=uid, not {pair!r}.")
        names[field.strip()] = name
    try:
        full: float | str | None = None if out_of is None else float(out_of)
    except ValueError:
        full = out_of
    options = ReadOptions(names or None, full, dates, encoding, sheets, order)
    return Inputs(files, options, Cohort(min_reviews, max_reviews))


def reads(**defaults: Any) -> Callable[[Command], Command]:
    """Show Typer the parameters of `_inputs` in place of a command's parameter `inputs`."""
    shared = _parameters(_inputs)

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def wrapper(**given: Any) -> None:
            inputs = _inputs(**{name: given.pop(name) for name in shared})
            command(inputs=inputs, **given)

        own = _parameters(command)
        parameters = [
            each.replace(kind=each.KEYWORD_ONLY, default=defaults.get(name, each.default))
            for name, each in {**own, **shared}.items()
            if name != "inputs"
        ]
        wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {each.name: each.annotation for each in parameters}
        return wrapper

    return decorate


def _parameters(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    # `Inputs` stays a mere name, so that `--help` does not wait for pandas.
    return inspect.signature(function, annotation_format=Format.FORWARDREF).parameters

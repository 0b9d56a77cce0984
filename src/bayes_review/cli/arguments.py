"""Arguments that several commands share. Nothing heavy is imported until a command runs."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

Folder = Annotated[Path, Option("--out", metavar="DIR", help="The folder to write results in.")]
Table = Annotated[Path, Option("--out", metavar="TABLE", help="A .csv or .parquet file to write.")]
FitFile = Annotated[Path, Option("--out", metavar="FIT.nc", help="The netCDF file to write.")]

MinVotes = Annotated[int, Option(min=0, help="Votes that a review needs for its ratio to count.")]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same results.")]
Polarity = Annotated[
    Literal["lexicon", "tagged"], Option(help="'tagged' uses NLTK's tagger, as the paper did.")
]
Fitter = Annotated[Literal["auto", "nuts", "laplace"], Option(help="'auto' chooses by size.")]
Items = Annotated[
    bool, Option(help="Allow for the items in the verdict. --no-items takes them as equally hard.")
]
Calendar = Annotated[
    bool, Option(help="Allow for the dates in the verdict. --no-calendar assumes no drift.")
]
Config = Annotated[Path | None, Option(metavar="TOML", help="Settings, priors and fixed values.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="A Dask scheduler. Without one, local cores work.")
]


def given(**settings: Any) -> dict[str, Any]:
    """The options that were typed, so that the rest fall back on a TOML file or the defaults."""
    return {name: value for name, value in settings.items() if value is not None}

"""The commands, and how their failures become exit statuses."""

import atexit
import gc
import io
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from bayes_review.cli import arguments as shared
from bayes_review.cli import fit_commands
from bayes_review.cli.reading import reads
from bayes_review.cli.terminal import say, say_findings, say_reading, working
from bayes_review.errors import InputError
from bayes_review.interrupts import exit_on_signals
from bayes_review.progress import printable

if TYPE_CHECKING:
    from bayes_review.data.inputs import Inputs

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.add_typer(fit_commands.app, name="fit")

People = Annotated[int, Option(min=1, max=2_000_000, help="How many people to simulate.")]


def main() -> None:
    """Exit 2 on bad input, 1 when the machine fails us, 130 on Ctrl-C and 143 on SIGTERM."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Imports make many lasting objects, which need no searching for cycles, nor again on exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        with exit_on_signals():
            app(prog_name="bayes-review")
    except InputError as error:
        print(printable(f"Error: {error}"), file=sys.stderr)
        sys.exit(2)
    except (OSError, MemoryError) as error:
        cause = str(error).rstrip(".") or "out of memory"
        sys.exit(printable(f"Error: {cause}. Earlier results are untouched."))


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"bayes-review {version('bayes-review')}")
        raise typer.Exit


@app.callback()
def _describe(
    version: Annotated[
        bool, Option("--version", callback=_print_version, help="Print the version and exit.")
    ] = False,
) -> None:
    """Learn what makes a review helpful, and trace each person's skill with honest uncertainty."""


@app.command()
def demo(out: shared.Folder, people: People = 300, seed: shared.Seed = 0) -> None:
    """Simulate reviews with known skill, then run the main job on them.

    Example: bayes-review demo --out out/demo
    """
    from bayes_review.workflows.run import demo

    with working():
        findings = demo(out, people=people, seed=seed)
    say_findings(findings, out)


@app.command()
@reads()
def run(
    inputs: Inputs,
    out: shared.Folder,
    min_votes: shared.MinVotes = 5,
    polarity: shared.Polarity = "lexicon",
    fitter: shared.Fitter = "auto",
    items: shared.Items = True,
    calendar: shared.Calendar = True,
    seed: shared.Seed = 0,
    scheduler: shared.Scheduler = None,
) -> None:
    """The main job: everyone's skill, what makes a review helpful, and the fitters compared.

    Example: bayes-review run reviews.json.gz --out out/
    """
    from bayes_review.workflows.run import run

    with working(scheduler):
        findings = run(
            inputs,
            out,
            min_votes=min_votes,
            polarity=polarity,
            fitter=fitter,
            items=items,
            calendar=calendar,
            seed=seed,
        )
    say_findings(findings, out)


@app.command()
@reads()
def compare(
    inputs: Inputs,
    out: shared.Folder,
    config: Annotated[
        list[Path] | None, Option(metavar="TOML", help="A tracer of your own to enter. Repeatable.")
    ] = None,
    loo: Annotated[bool, Option("--loo", help="Add ArviZ's LOO by person.")] = False,
    min_votes: shared.MinVotes = 5,
    fitter: shared.Fitter = "auto",
    items: shared.Items = True,
    calendar: shared.Calendar = True,
    seed: shared.Seed = 0,
    scheduler: shared.Scheduler = None,
) -> None:
    """Compare fitters and models on held-out people. Scores are enough: no text is needed.

    Example: bayes-review compare gradebook.xlsx --out out/
    """
    from bayes_review.tracing.tracer import Tracer
    from bayes_review.workflows.run import compare_models

    with working(scheduler):
        tracers = [Tracer.from_toml(path) for path in config or ()]
        findings = compare_models(
            inputs,
            out,
            min_votes=min_votes,
            tracers=tracers,
            fitter=fitter,
            loo=loo,
            items=items,
            calendar=calendar,
            seed=seed,
        )
    say_findings(findings, out)


@app.command()
@reads(min_reviews=30, max_reviews=50)
def paper(
    inputs: Inputs,
    out: shared.Folder,
    min_votes: Annotated[
        list[int] | None,
        Option(min=1, help="A vote level to run at. Repeatable.", show_default="12 and 23"),
    ] = None,
    folds: Annotated[int, Option(min=2, help="Folds of people.")] = 10,
    threshold: Annotated[
        float | None,
        Option(min=0, max=1, help="The heuristic's pass mark.", show_default="the best"),
    ] = None,
    polarity: shared.Polarity = "lexicon",
    seed: shared.Seed = 0,
    scheduler: shared.Scheduler = None,
) -> None:
    """The protocol of Megasari et al. (2018): every table and figure, with controls.

    Example: bayes-review paper reviews_Books.json.gz --out paper/
    """
    from bayes_review.paper.experiment import paper

    filters = shared.given(**vars(inputs.cohort) | {"min_votes": min_votes})
    with working(scheduler):
        sentences = paper(
            inputs, out, folds=folds, polarity=polarity, threshold=threshold, seed=seed, **filters
        )
    say([*sentences, f"The tables and the report are in {out}"])


@app.command()
@reads()
def features(
    inputs: Inputs,
    out: shared.Table,
    min_votes: Annotated[
        int | None, Option(min=0, help="Keep reviews with this many votes.")
    ] = None,
    polarity: shared.Polarity = "lexicon",
    parts: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="Keep finished parts here, to reuse.",
            show_default="TABLE.parts for a large file",
        ),
    ] = None,
    scheduler: shared.Scheduler = None,
) -> None:
    """Measure the 16 features of each review. The file may be larger than memory.

    Example: bayes-review features reviews.json.gz --out features.parquet
    """
    from bayes_review.workflows.to_table import write_features

    inputs = replace(inputs, cohort=replace(inputs.cohort, min_votes=min_votes))
    with working(scheduler):
        survey = write_features(inputs, out, polarity, parts)
    say_reading(survey, out)


@app.command()
@reads()
def predict(
    fit: Annotated[Path, Argument(metavar="FIT.nc", help="A fit saved by `fit` or `run`.")],
    inputs: Inputs,
    out: shared.Table,
    people: Annotated[
        bool, Option("--people", help="Write a row for each person instead.")
    ] = False,
    scheduler: shared.Scheduler = None,
) -> None:
    """Apply a saved fit: a tracer's mastery, or a regression's helpfulness, for each row.

    Example: bayes-review predict fit.nc new_scores.csv --out trace.csv
    """
    from bayes_review.workflows.to_table import write_predictions

    with working(scheduler):
        survey, problems = write_predictions(fit, inputs, out, people)
    say_reading(survey, out)
    say([f"Warning: {problem}" for problem in problems])


@app.command()
@reads()
def update(
    state: Annotated[
        Path, Argument(metavar="STATE.nc", help="A live state, or a tracer's fit to start one.")
    ],
    inputs: Inputs,
    out: Annotated[Path, Option(metavar="STATE.nc", help="Where to save the new state.")],
    people: Annotated[
        Path | None, Option(metavar="TABLE", help="Also write where each person now stands.")
    ] = None,
) -> None:
    """Take new scores into a live state, with no refit. Rows that it has seen are skipped.

    Example: bayes-review update fit.nc week2.csv --out state.nc --people people.csv
    """
    from bayes_review.workflows.to_state import update_state

    with working():
        reading, skipped = update_state(state, inputs, out, people)
    say_reading(reading, out)
    if skipped:
        say([f"Skipped {skipped:,} rows that the state had already seen."])


@app.command()
def simulate(
    out: shared.Table,
    kind: Annotated[
        Literal["reviews", "scores", "binary"],
        Option(help="Reviews with text and votes, partial-credit scores, or right and wrong."),
    ] = "reviews",
    people: People = 300,
    seed: shared.Seed = 0,
) -> None:
    """Write simulated data, with each row's true mastery.

    Example: bayes-review simulate --people 500 --out simulated.csv
    """
    from bayes_review.workflows.to_table import write_simulation

    rows = write_simulation(out, kind, people, seed)
    say([f"Wrote {rows:,} simulated rows of {people:,} people to {out}"])

"""`bayes-review fit`: one model to one file."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Option

from bayes_review.cli import arguments as shared
from bayes_review.cli.reading import reads
from bayes_review.cli.terminal import say_fit, say_reading, working
from bayes_review.tracing.model.dynamics import DYNAMICS
from bayes_review.tracing.model.emissions import EMISSIONS

if TYPE_CHECKING:
    from bayes_review.data.inputs import Inputs

app = typer.Typer(
    no_args_is_help=True,
    help="Fit one model and save it.\n\nExample: bayes-review fit tracer scores.csv --out fit.nc",
)

Emission: Any = Literal[*EMISSIONS]
Dynamics: Any = Literal[*DYNAMICS]
MinVotes = Annotated[
    int | None, Option(min=0, help="Votes for a ratio to count.", show_default="5")
]


@app.command()
@reads()
def tracer(
    inputs: Inputs,
    out: shared.FitFile,
    emission: Annotated[
        Emission | None,
        Option(help="What a row shows.", show_default="gaussian, if the data allows"),
    ] = None,
    dynamics: Annotated[
        Dynamics | None,
        Option(help="How skill moves.", show_default="learning"),
    ] = None,
    levels: Annotated[int | None, Option(help="Levels of graded skill.", show_default="7")] = None,
    mastered_at: Annotated[
        float | None,
        Option(
            help="The ability that counts as mastery.", show_default="0.8, or the average reviewer"
        ),
    ] = None,
    adjust: Annotated[bool | None, Option(help="Allow for what was reviewed and when.")] = None,
    covariate: Annotated[list[str] | None, Option(help="A column that shifts the score.")] = None,
    learn_covariate: Annotated[
        list[str] | None, Option(help="A column that changes the learning rate.")
    ] = None,
    groups: Annotated[
        str | None,
        Option(help="A column whose values get pooled parameters.", show_default="skill"),
    ] = None,
    config: shared.Config = None,
    fitter: Annotated[
        Literal["auto", "nuts", "laplace", "heuristic"], Option(help="'auto' chooses by size.")
    ] = "auto",
    threshold: Annotated[float | None, Option(help="The heuristic's pass mark.")] = None,
    averaging: Annotated[
        Literal["pooled", "person"] | None, Option(help="How the heuristic averages.")
    ] = None,
    min_votes: MinVotes = None,
    seed: shared.Seed = 0,
    scheduler: shared.Scheduler = None,
) -> None:
    """Fit a knowledge tracer to scores or votes.

    Example: bayes-review fit tracer marks.xlsx --out-of 20 --dynamics forgetting --out fit.nc
    """
    from bayes_review.workflows.to_fit import fit_tracer

    settings = shared.given(
        emission=emission,
        dynamics=dynamics,
        levels=levels,
        mastered_at=mastered_at,
        adjust=adjust,
        covariates=covariate,
        learn_covariates=learn_covariate,
        groups=groups,
        min_votes=min_votes,
    )
    heuristic = shared.given(threshold=threshold, averaging=averaging)
    with working(scheduler):
        reading, fit = fit_tracer(inputs, out, config, settings, fitter, seed, heuristic)
    say_fit(fit)
    say_reading(reading, out)


@app.command()
@reads()
def helpfulness(
    inputs: Inputs,
    out: shared.FitFile,
    kind: Annotated[
        Literal["linear", "context"] | None,
        Option(help="The paper's regression, or the one that sees context.", show_default="linear"),
    ] = None,
    feature: Annotated[
        list[str] | None, Option(help="A column to use in place of the 16 features. Repeatable.")
    ] = None,
    record: Annotated[bool | None, Option(help="Use the reviewer's earlier record.")] = None,
    polarity: Annotated[
        Literal["lexicon", "tagged"] | None,
        Option(help="As in `features`.", show_default="lexicon"),
    ] = None,
    config: shared.Config = None,
    fitter: shared.Fitter = "auto",
    min_votes: MinVotes = None,
    seed: shared.Seed = 0,
    scheduler: shared.Scheduler = None,
) -> None:
    """Fit a model of what makes a review helpful.

    Example: bayes-review fit helpfulness reviews.json.gz --kind context --out fit.nc
    """
    from bayes_review.workflows.to_fit import fit_helpfulness

    settings = shared.given(
        kind=kind, features=feature, record=record, polarity=polarity, min_votes=min_votes
    )
    with working(scheduler):
        reading, fit = fit_helpfulness(inputs, out, config, settings, fitter, seed)
    say_fit(fit)
    say_reading(reading, out)

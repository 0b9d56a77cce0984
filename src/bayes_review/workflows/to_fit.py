"""The commands that turn files into one saved fit."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from bayes_review.data.inputs import Inputs
from bayes_review.data.output import whole_file
from bayes_review.data.read import Reading
from bayes_review.data.table import Table
from bayes_review.errors import InputError
from bayes_review.inference.result import Fit
from bayes_review.progress import progress
from bayes_review.workflows.one_file import check_out, list_set_aside


def fit_tracer(
    inputs: Inputs,
    out: Path,
    config: Path | None,
    settings: dict[str, Any],
    fitter: str,
    seed: int,
    heuristic: dict[str, Any],
) -> tuple[Reading, Fit]:
    """`settings` override `config`. With neither naming an emission, the data chooses it."""
    from bayes_review.tracing.posterior.companion import companion_of
    from bayes_review.tracing.tracer import Tracer
    from bayes_review.workflows.candidates import natural_emission
    from bayes_review.workflows.rehearsal import rehearsing

    if heuristic and fitter != "heuristic":
        raise InputError(f"--{next(iter(heuristic))} goes with --fitter heuristic.")
    tracer = Tracer.from_toml(config, **settings) if config else Tracer(**settings)
    check_out(out, inputs, config)
    with whole_file(out) as draft:
        reading = inputs.read("scores", text=tracer.continuous)
        if config is None and "emission" not in settings:
            tracer = replace(tracer, emission=natural_emission(reading.table))
        table = Table(reading.table)
        with progress(f"Fitting {tracer.name}"), rehearsing(table, [companion_of(tracer)]):
            fit = tracer.fit(table, fitter, seed, **heuristic)
            fit.save(draft)
    list_set_aside(reading, out)
    return reading, fit


def fit_helpfulness(
    inputs: Inputs, out: Path, config: Path | None, settings: dict[str, Any], fitter: str, seed: int
) -> tuple[Reading, Fit]:
    """`settings` override `config`. Reviews without vote totals get the context model."""
    from bayes_review.helpfulness.helpfulness import Helpfulness

    model = Helpfulness.from_toml(config, **settings) if config else Helpfulness(**settings)
    check_out(out, inputs, config)
    with whole_file(out) as draft:
        reading = inputs.read()
        if config is None and "kind" not in settings and Table(reading.table).outcome == "counts":
            model = replace(model, kind="context")
        with progress(f"Fitting the {model.kind} regression"):
            fit = model.fit(reading.table, fitter, seed)
        fit.save(draft)
    list_set_aside(reading, out)
    return reading, fit

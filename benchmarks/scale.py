"""The largest jobs, each stopped if it goes over the cap on memory."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq

import bayes_review as br
from benchmarks import workloads
from benchmarks.large_file import write_reviews
from benchmarks.process import BAYES_REVIEW, Usage, measure
from benchmarks.table import Row, Suite, figure, verdict

CAP = 4  # gigabytes


def paper(quick: bool) -> Iterator[Row]:
    """The whole command: the cohort of people with 30 to 50 reviews, and then every experiment."""
    rows = 500_000 if quick else 22_500_000
    with tempfile.TemporaryDirectory() as folder:
        source, out = Path(folder) / "reviews.json", Path(folder) / "paper"
        write_reviews(rows, source)
        usage = measure([*BAYES_REVIEW, "paper", source, "--out", out], cap=CAP)
        read = pd.read_csv(out / "filters.csv")["left"].iloc[0]
        sample = pd.read_csv(out / "samples.csv").iloc[0]
        yield _row(
            f"`paper` on {read:,} reviews ({source.stat().st_size / 1e9:.1f} GB)",
            usage,
            f"{sample['reviews']:,.0f} reviews by {sample['reviewers']:,.0f} people have "
            f"{sample['min_votes']:.0f} votes or more",
        )


def tracer(quick: bool) -> Iterator[Row]:
    people = 6_000 if quick else 300_000
    truth = {"initial": 0.3, "learn": 0.1, "guess_mean": 0.4, "guess_sd": 0.2}
    truth |= {"slip_mean": 0.2, "slip_sd": 0.15}
    with tempfile.TemporaryDirectory() as folder:
        source, saved, trace = (Path(folder) / name for name in ("in.csv", "fit.nc", "out.parquet"))
        scores = workloads.cohort(people, mean_length=16.75, **truth)
        scores.to_csv(source, index=False)

        usage = measure([*BAYES_REVIEW, "fit", "tracer", source, "--out", saved], cap=CAP)
        fit = br.load(saved)
        gap = max(abs(fit.parameters[name] - value) for name, value in truth.items())
        work = f"`fit tracer` on {len(scores):,} scores of {people:,} people"
        yield _row(work, usage, f"{fit.fitter}; all six parameters within {gap:.1g} of the truth")

        usage = measure([*BAYES_REVIEW, "predict", saved, source, "--out", trace], cap=CAP)
        written = pq.read_metadata(trace)
        intervals = sum(name.endswith("_low") for name in written.schema.names)
        result = f"{written.num_rows:,} rows, each with {intervals} intervals"
        yield _row("`predict`: their trace", usage, result)


def _row(work: str, usage: Usage, result: str) -> Row:
    target = verdict(f"{CAP} GB", usage.gigabytes <= CAP)
    return [work, f"{figure(usage.seconds)} s", f"{usage.gigabytes:.2f} GB", target, result]


SUITE = Suite(
    lambda quick: (
        "Whole commands on simulated files. Memory is what the command and its workers hold "
        f"together, sampled 100 times a second, and a command that passes {CAP} GB is stopped."
    ),
    lambda quick: ("Work", "Time", "Peak memory", "Target", "Result"),
    {"scale-paper": paper, "scale-tracer": tracer},
)

"""Every table of the experiment, for the reviews at one level of votes."""

import functools
from dataclasses import replace

import pandas as pd

from bayes_review.evaluation.subskills import fit_subskills
from bayes_review.paper.controls import knowledge_errors
from bayes_review.paper.folds import FITTERS, KEYS, VOTES, FoldTracing, Traced
from bayes_review.paper.protocol import SELECTIONS, Protocol, each
from bayes_review.paper.regressions import compare_regressions, weights

type Tables = dict[str, pd.DataFrame]

THRESHOLDS = (0.4, 0.5, 0.6, 0.7, 0.8)
PARAMETERS = ["initial", "learn", "guess_mean", "guess_sd", "slip_mean", "slip_sd"]


def study(reviews: pd.DataFrame, protocol: Protocol) -> Tables:
    """`reviews` come from `Protocol.arrange`, and all have a score."""
    tables = {"features": _feature_statistics(reviews[list(protocol.features)])}
    tables |= regression_tables(reviews, protocol)
    tables |= tracing_tables(reviews, protocol)
    tables["thresholds"] = threshold_table(reviews, protocol)
    return tables | _subskill_tables(reviews, protocol)


def regression_tables(reviews: pd.DataFrame, protocol: Protocol) -> Tables:
    compared = compare_regressions(reviews, protocol)
    fitted = each("Fitting weights", functools.partial(weights, reviews, protocol), SELECTIONS)
    return {
        "regressions": compared.drop(columns="seconds"),
        # Apart, so that the same seed gives the same bytes in every other table.
        "timings": compared[["features", "share", "model", "seconds"]],
        "weights": pd.concat(fitted),
    }


def tracing_tables(reviews: pd.DataFrame, protocol: Protocol) -> Tables:
    """Parameters are means over the folds. Everything else is of held-out people."""
    example = reviews.groupby("person").size().idxmax()
    folds = list(protocol.split(reviews))
    tasks = [FoldTracing(protocol, fold, fitter, example) for fitter in FITTERS for fold in folds]
    traced = _joined(each("Tracing the folds", FoldTracing.run, tasks))

    fits, people = (frame.groupby(KEYS, sort=False) for frame in (traced.fits, traced.people))
    censored = [f"censored_{name}" for name in PARAMETERS[2:]]
    parameters = fits[[*PARAMETERS, *censored, "threshold"]].mean()
    parameters = parameters.assign(fits=fits.size(), fits_with_problems=fits["problems"].sum())
    mastery = people[["mastery", "mastery_sd"]].mean()
    mastery["clipped"] = people["clipped"].sum(min_count=1).astype("Int64")
    learned = traced.learned_weights.groupby(["fitter", "feature"], sort=False)["learned_weight"]
    return {
        "parameters": parameters.reset_index(),
        "mastery": mastery.reset_index(),
        "knowledge_rmse": knowledge_errors(traced.people),
        "learned_weights": learned.agg(weight="mean", sd="std", folds="size").reset_index(),
        "four_curves": traced.curves,
    }


def threshold_table(reviews: pd.DataFrame, protocol: Protocol) -> pd.DataFrame:
    """The heuristic's conclusions after selection, with every tracer held to each threshold."""
    folds = list(protocol.split(reviews))
    tasks = [
        FoldTracing(replace(protocol, threshold=threshold), fold, "heuristic", brief=True)
        for threshold in THRESHOLDS
        for fold in folds
    ]
    results, tables = each("Moving the threshold", FoldTracing.run, tasks), []
    for index, threshold in enumerate(THRESHOLDS):
        people, fits, *_ = _joined(results[index * len(folds) : (index + 1) * len(folds)])
        mastery = people.groupby("tracing")["mastery"].mean()
        errors = knowledge_errors(people).drop(columns=["fitter", "features", "against_random"])
        by_votes = {
            "threshold": threshold,
            "votes_learn": fits.loc[fits["tracing"] == VOTES, "learn"].mean(),
            "votes_mastery": mastery[VOTES],
        }
        errors.insert(1, "mastery", errors["tracing"].map(mastery))
        tables.append(pd.DataFrame(by_votes, errors.index).join(errors))
    return pd.concat(tables)


def _subskill_tables(reviews: pd.DataFrame, protocol: Protocol) -> Tables:
    work = functools.partial(_ranked_subskills, reviews, protocol)
    features, profiles = zip(*each("Tracing sub-skills", work, list(FITTERS)), strict=True)
    return {"subskills": pd.concat(features), "profiles": pd.concat(profiles)}


def _ranked_subskills(
    reviews: pd.DataFrame, protocol: Protocol, fitter: str
) -> tuple[pd.DataFrame, pd.DataFrame]:
    regression = protocol.regression(reviews, "selected", protocol.seed)
    threshold = protocol.threshold if fitter == "heuristic" else None
    fit = fit_subskills(regression, reviews, FITTERS[fitter], protocol.seed, threshold=threshold)
    features = fit.features()
    features["problems"] = [" ".join(fit.problems.get(name, ())) for name in features.index]
    first, second = (
        pd.concat({fitter: frame}, names=["fitter"]).reset_index()
        for frame in (features, fit.profiles(reviews))
    )
    return first, second


def _feature_statistics(features: pd.DataFrame) -> pd.DataFrame:
    table = features.agg(["min", "max", "mean", "std"]).T.rename(columns={"std": "sd"})
    return table.assign(missing=features.isna().sum()).reset_index(names="feature")


def _joined(folds: list[Traced]) -> Traced:
    return Traced(*(pd.concat(frames, ignore_index=True) for frames in zip(*folds, strict=True)))

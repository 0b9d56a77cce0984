"""The context regression as a PyMC model."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayes_review.helpfulness.context.context_data import context_data
from bayes_review.helpfulness.context.design import Problem
from bayes_review.inference.observed import observe
from bayes_review.inference.priors import Prior


def context_model(problem: Problem) -> pm.Model:
    """Reviews are sorted by item. Their coordinate is their position among the voted ones."""
    data, coords = context_data(problem)
    with pm.Model(coords=coords) as model:
        given = {name: pm.Data(name, values, dims=dims) for name, (dims, values) in data.items()}
        scales = pt.stack([_parameter(name, prior) for name, prior in problem.scales.items()])
        weight = pm.Normal("weight_raw", dims="term") * scales[given["scale_of_term"]]
        effect = (
            pm.Normal("item_effect_raw", dims=("item", "effect")) * scales[given["scale_of_effect"]]
        )
        pm.Deterministic("weight", weight, dims="term")
        pm.Deterministic("item_effect", effect, dims=("item", "effect"))
        dispersion = _parameter("dispersion", problem.dispersion)
        of_item = (given["item_terms"] * effect[given["item_of_review"]]).sum(axis=1)
        predictor = given["offset"] + given["terms"] @ weight + of_item

        size = given["votes" if "votes" in given else "censored"]
        observe(
            problem.outcome.law,
            "helpful",
            size,
            predictor,
            dispersion,
            observed=given["helpful_votes"],
            dims="review",
        )
    return model


def _parameter(name: str, prior: Prior | float) -> Any:
    return prior.variable(name) if isinstance(prior, Prior) else np.float64(prior)

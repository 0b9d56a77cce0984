"""The arrays that the context regression is a model of."""

from typing import Any

import numpy as np

from bayes_review.helpfulness.context.design import Problem
from bayes_review.inference.laws import BETA_BINOMIAL


def context_data(problem: Problem) -> tuple[dict[str, tuple[Any, np.ndarray]], dict[str, Any]]:
    """Each array with its dimensions, and the labels along those."""
    layout, design, outcome = problem.layout, problem.design, problem.outcome
    of_term, of_effect = np.split(problem.members.argmax(axis=1), [layout.centre.size])
    data = {
        "helpful_votes": ("review", outcome.value.astype(int)),
        "votes" if outcome.law is BETA_BINOMIAL else "censored": (
            "review",
            outcome.size.astype(int),
        ),
        "offset": ("review", problem.offset),
        "terms": (("review", "term"), design.shared),
        "item_terms": (("review", "effect"), design.local),
        "item_of_review": ("review", design.group),
        "scale_of_term": ("term", of_term),
        "scale_of_effect": ("effect", of_effect),
    }
    coords = {
        "term": layout.shared.labels,
        "item": list(layout.items),
        "effect": layout.local.labels,
    }
    return data, coords | {"review": problem.rows}

"""Learn what makes a review helpful, and trace each reviewer's skill.

Names load on first use, so that importing the package costs nothing.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bayes_review.data.history import HISTORY, with_history
    from bayes_review.data.read import read_reviews, read_scores
    from bayes_review.data.simulate import simulate_reviews, simulate_scores
    from bayes_review.errors import FitWarning, InputError, ReadWarning, TooLittleDataError
    from bayes_review.evaluation.comparison import compare, compare_parameters
    from bayes_review.evaluation.splits import split_people
    from bayes_review.evaluation.subskills import fit_subskills
    from bayes_review.evaluation.verdict import learning_evidence
    from bayes_review.helpfulness.helpfulness import Helpfulness
    from bayes_review.inference.priors import Prior
    from bayes_review.parallel import cluster
    from bayes_review.progress import show_progress
    from bayes_review.text.features import extract_features
    from bayes_review.tracing.graph.distribution import HiddenMastery
    from bayes_review.tracing.tracer import Tracer
    from bayes_review.workflows.load import load

_MODULES = {
    "FitWarning": "errors",
    "HISTORY": "data.history",
    "Helpfulness": "helpfulness.helpfulness",
    "HiddenMastery": "tracing.graph.distribution",
    "InputError": "errors",
    "Prior": "inference.priors",
    "ReadWarning": "errors",
    "TooLittleDataError": "errors",
    "Tracer": "tracing.tracer",
    "cluster": "parallel",
    "compare": "evaluation.comparison",
    "compare_parameters": "evaluation.comparison",
    "extract_features": "text.features",
    "fit_subskills": "evaluation.subskills",
    "learning_evidence": "evaluation.verdict",
    "load": "workflows.load",
    "read_reviews": "data.read",
    "read_scores": "data.read",
    "show_progress": "progress",
    "simulate_reviews": "data.simulate",
    "simulate_scores": "data.simulate",
    "split_people": "evaluation.splits",
    "with_history": "data.history",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

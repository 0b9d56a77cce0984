"""Every figure of the report, as a function that draws on `ax` (or a new figure) and returns it."""

from bayes_review.drawing.abilities import (
    plot_four_curves,
    plot_ranking,
    plot_skill,
    plot_trace,
)
from bayes_review.drawing.weights import (
    plot_effect,
    plot_profiles,
    plot_subskills,
    plot_weights,
)
from bayes_review.report.figures.calibration import (
    plot_calibration,
    plot_chains,
    plot_predictive_check,
    plot_reliability,
)
from bayes_review.report.figures.estimates import (
    plot_comparison,
    plot_likelihood_ratio,
    plot_parameters,
    plot_verdict,
)

__all__ = [
    "plot_calibration",
    "plot_chains",
    "plot_comparison",
    "plot_effect",
    "plot_four_curves",
    "plot_likelihood_ratio",
    "plot_parameters",
    "plot_predictive_check",
    "plot_profiles",
    "plot_ranking",
    "plot_reliability",
    "plot_skill",
    "plot_subskills",
    "plot_trace",
    "plot_verdict",
    "plot_weights",
]

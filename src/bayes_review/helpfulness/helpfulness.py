"""The model of helpfulness that users describe, build and fit."""

import time
from typing import TYPE_CHECKING, Any

import pandas as pd
import xarray as xr

from bayes_review.data.table import Rows, Table
from bayes_review.errors import InputError
from bayes_review.helpfulness.advice import learn_aims
from bayes_review.helpfulness.helpfulness_fit import KINDS, HelpfulnessFit
from bayes_review.helpfulness.specification import Specification
from bayes_review.helpfulness.training import Training
from bayes_review.inference.fitters.choice import FITTERS, Posterior, Sampling, checked
from bayes_review.inference.priors import Prior
from bayes_review.inference.result import resolve_seed
from bayes_review.inference.settings import check_names

if TYPE_CHECKING:
    import pymc as pm


class Helpfulness(Specification):
    """What makes a review helpful.

    "linear" is the paper's regression of the helpful ratio on scaled features, fitted to reviews
    with at least `min_votes` votes. "context" adds what was reviewed and when, learns from every
    voted review, and predicts the ratio that a review will have if it reaches `min_votes`.

    `features` names columns of the table to use in place of the sixteen. `select` drops features
    that repeat another. `record` adds how the reviewer's earlier reviews in the same table did.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        check_names([self.kind], KINDS, "kind of helpfulness model")
        self._read_parameters(defaults := KINDS[self.kind].PRIORS)
        for name, value in self.fixed.items():
            low, high = defaults[name].support
            if not low < value < high:
                raise InputError(f"{name} must lie between {low} and {high}, not at {value}.")
        if self.kind == "context":
            KINDS[self.kind].check_priors(self.priors)
        elif len(self.fixed) == len(defaults):
            raise InputError("Every parameter is fixed, so there is nothing to fit. Free one.")

    def _priors(self) -> dict[str, Prior]:
        return {**KINDS[self.kind].PRIORS, **self.priors}

    def build(self, reviews: Rows, items: pd.DataFrame | None = None) -> "pm.Model":
        """The PyMC model, to inspect or extend."""
        return KINDS[self.kind].build(self, Training.gather(self, Table.of(reviews), items))

    def fit(
        self,
        reviews: Rows,
        fitter: str = "auto",
        seed: int | None = None,
        items: pd.DataFrame | None = None,
        **options: Any,
    ) -> HelpfulnessFit:
        """Fit by "nuts" or "laplace". "auto" is NUTS, but for "context" on over 500 reviews.

        `items` gives item statistics from other reviews, to use in place of those of `reviews`.
        The options are `draws`, `chains`, `target_accept`, and `model`, an extension of `build`.
        """
        check_names([fitter], FITTERS, "fitter")
        check_names(options, ["draws", "chains", "target_accept", "model"], "option")
        started, model, kind = time.perf_counter(), options.pop("model", None), KINDS[self.kind]
        how = Sampling(fitter, resolve_seed(seed), **options)
        training = Training.gather(self, Table.of(reviews), items)
        if model is not None:
            from bayes_review.inference.user_models import check_model

            check_model(model, kind.build(self, training))
        posterior = kind.fit(self, training, how, model)
        return self._describe(posterior, training, how.seed, time.perf_counter() - started)

    def from_posterior(
        self, tree: xr.DataTree, reviews: Rows, items: pd.DataFrame | None = None
    ) -> HelpfulnessFit:
        """A fit from the result of your own `pm.sample`, on `build(reviews)` or an extension."""
        from bayes_review.inference.user_models import check_draws

        kind, training = KINDS[self.kind], Training.gather(self, Table.of(reviews), items)
        check_draws(tree, kind.build(self, training))
        return self._describe(kind.complete(self, training, checked(tree)), training, 0, 0.0)

    def _describe(
        self, posterior: Posterior, training: Training, seed: int | None, seconds: float
    ) -> HelpfulnessFit:
        tree, fitter, problems = posterior
        if training.variables.audience is not None:
            tree["items"] = training.variables.audience.to_dataset()
        HelpfulnessFit.describe(
            tree,
            model=self.to_dict(),
            fitter=fitter,
            seed=seed,
            seconds=seconds,
            problems=problems,
            rows=len(training.target),
            counts=training.variables.counts,
            usual_merit=training.variables.usual_merit,
            dropped=training.dropped,
            scaling=training.scaling._asdict(),
            limits=training.limits,
            aims=learn_aims(training.features),
            vote_noise=float((1 / pd.Series(training.reviews.votes)).fillna(0).mean()),
        )
        return HelpfulnessFit(tree, training)

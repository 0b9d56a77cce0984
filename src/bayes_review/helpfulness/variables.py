"""From a table of reviews to the variables that a model of helpfulness reads."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayes_review.data.table import Table
from bayes_review.errors import InputError
from bayes_review.helpfulness.circumstances import Audience
from bayes_review.helpfulness.familiarity import signs
from bayes_review.inference.laws import BETA_BINOMIAL, CENSORED_NORMAL, NEGATIVE_BINOMIAL, Outcome
from bayes_review.text.features import extract_features, with_text_measures

PRIOR_REVIEWS = 3  # a record starts from this many reviews at the training mean


@dataclass(frozen=True)
class Variables:
    """Everything about the variables that is learned from the training rows."""

    named: list[str] | None  # the user's own columns, in place of the sixteen features
    polarity: str
    context: bool
    counts: bool  # there are no vote totals
    usual_merit: float | None  # None unless the reviewer's record is used
    audience: Audience | None

    def features(self, reviews: Table, rows: np.ndarray | slice = slice(None)) -> pd.DataFrame:
        """The features of some rows, and any signs of an odd text.

        The other rows count only towards a reviewer's record.
        """
        chosen = reviews.take(rows)
        if self.named is not None:
            reviews.require(*self.named, remedy="The model takes it as a feature.")
            features = pd.DataFrame({name: chosen.numbers(name) for name in self.named})
        else:
            assert self.audience is not None
            measured = with_text_measures(chosen.frame, polarity=self.polarity)
            measured = measured.assign(item=chosen.items, rating=chosen.numbers("rating"))
            features = extract_features(measured, self.audience.items).reset_index(drop=True)
            if self.context:
                # The signed deviation, one of the circumstances, says all that its size does.
                features = features.drop(columns=["rating", "deviation"])
                features["text_paragraphs"] = measured["text_paragraphs"].to_numpy(float)
            features = features.join(signs(measured))
        if self.usual_merit is not None:
            reviews.require("person", remedy="A record needs it: or else set record=False.")
            total, count = reviews.earlier(self.merit(reviews) - self.usual_merit)
            features["record"] = (total / (count + PRIOR_REVIEWS))[rows]
        return features

    def of(self, reviews: Table, rows: np.ndarray | slice = slice(None)) -> pd.DataFrame:
        """All that a fit needs to predict new reviews. It holds none of their own votes."""
        features = self.features(reviews, rows)
        return self.in_context(features, reviews.take(rows)) if self.context else features

    def in_context(
        self, features: pd.DataFrame, reviews: Table, *, training: bool = False
    ) -> pd.DataFrame:
        """The features beside the circumstances of the same reviews."""
        assert self.audience is not None
        circumstances = self.audience.describe(reviews, training=training)
        features = features.drop(columns="rating", errors="ignore")
        if taken := [name for name in features if name in (*circumstances, "intercept")]:
            raise InputError(f"The context model has its own {taken[0]!r}. Rename that feature.")
        return circumstances.join(features)

    def outcome(self, reviews: Table) -> Outcome:
        by_votes = NEGATIVE_BINOMIAL if self.counts else BETA_BINOMIAL
        return Outcome.of(by_votes if self.context else CENSORED_NORMAL, reviews)

    def judged(self, reviews: Table, min_votes: int) -> np.ndarray:
        """Which rows have an outcome from enough votes. With no totals, any outcome does."""
        return self.outcome(reviews).known & (self.counts | ~(reviews.votes < min_votes))

    def merit(self, reviews: Table) -> np.ndarray:
        return np.log1p(reviews.helpful) if self.counts else reviews.score

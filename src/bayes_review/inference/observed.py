"""Each law as an observed variable of the PyMC model in context."""

from typing import Any

import pymc as pm
import pytensor.tensor as pt

from bayes_review.inference import laws


def observe(
    law: laws.Law, name: str, size: Any, location: Any, spread: Any, lapse: Any = (), **options: Any
) -> Any:
    """`lapse` is the share, drop and standard deviation of a second Normal, for a censored one."""
    if law is laws.BERNOULLI:
        return pm.Bernoulli(name, logit_p=location, **options)
    if law is laws.BETA_BINOMIAL:
        up, down = spread * pt.sigmoid(location), spread * pt.sigmoid(-location)
        return pm.BetaBinomial(name, n=size, alpha=up, beta=down, **options)
    if law is laws.NEGATIVE_BINOMIAL:
        return pm.CustomDist(
            name, pt.exp(location), spread, size, dist=_counts, logp=_counts_logp, **options
        )
    return pm.CustomDist(name, location, spread, *lapse, dist=_marks, logp=_marks_logp, **options)


def _counts(rate: Any, shape: Any, censored: Any, size: Any) -> Any:
    """A file that censors one count hides every count of 1."""
    count = pm.NegativeBinomial.dist(mu=rate, alpha=shape, size=size)
    return pt.where(censored.any() & pt.eq(count, 1), 0, count)


def _counts_logp(count: Any, rate: Any, shape: Any, censored: Any) -> Any:
    """A censored row is observed as 0, and also has the chance that it was 1."""
    exact = pm.logp(pm.NegativeBinomial.dist(mu=rate, alpha=shape), count)
    return exact + censored * pt.log1p(shape * rate / (shape + rate))


def _marks(mean: Any, sd: Any, share: Any, drop: Any, lapse_sd: Any, size: Any) -> Any:
    lapse = pm.Bernoulli.dist(share, size=size) * pm.Normal.dist(-drop, lapse_sd, size=size)
    return pt.clip(pm.Normal.dist(mean, sd, size=size) + lapse, 0, 1)


def _marks_logp(score: Any, mean: Any, sd: Any, share: Any, drop: Any, lapse_sd: Any) -> Any:
    usual, lapsed = (
        pm.logp(pm.Censored.dist(pm.Normal.dist(*each), 0, 1), score)
        for each in [(mean, sd), (mean - drop, pt.sqrt(sd**2 + lapse_sd**2))]
    )
    return pt.logaddexp(pt.log1p(-share) + usual, pt.log(share) + lapsed)

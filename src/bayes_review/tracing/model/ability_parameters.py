"""The parameters of continuous ability. A fit has those that its table can speak to."""

import math

from bayes_review.inference.priors import Prior
from bayes_review.tracing.model.parameters import Parameter

# By name: the width of a HalfNormal prior, in units of a large effect.
_SDS = {
    "ability_sd": 1.0, "gain_sd": 0.5, "drift_sd": 0.1, "form_sd": 0.5,
    "skill_sd": 0.7, "skill_drift_sd": 0.1, "skill_form_sd": 0.7,
    "repeat_sd": 0.7, "repeat_drift_sd": 0.2, "repeat_form_sd": 0.7,
    "item_scale": 1.0, "skill_scale": 1.0, "combination_scale": 0.5,
    "skill_practice_scale": 0.3, "skill_first_scale": 0.5,
    "echo_1_scale": 0.7, "echo_2_scale": 0.7, "echo_3_scale": 0.7,
}  # fmt: skip
# Rows, or attempts, over which a part fades to 1/e: the median and width of a LogNormal prior.
_LIVES = {
    "drift_life": (50, 1.2),
    "form_life": (2, 0.7),
    "skill_form_life": (6, 1),
    "repeat_form_life": (4, 1),
}
_PACES = ("drift_pace", "form_pace", "skill_pace", "repeat_pace")
_FACTORS = ("item_loading_scale", "skill_loading_scale", "item_spread_scale", "skill_spread_scale")


def in_units(name: str) -> bool:
    """Whether a parameter is measured on the scale where effects add."""
    return name in _SDS or name in ("noise_sd", "lapse_sd", "lapse_drop")


def ability_parameters(unit: float) -> list[Parameter]:
    priors = {name: Prior("HalfNormal", sigma=width * unit) for name, width in _SDS.items()}
    priors |= {
        name: Prior("LogNormal", mu=math.log(life), sigma=width)
        for name, (life, width) in _LIVES.items()
    }
    priors |= dict.fromkeys(_PACES, Prior("HalfNormal", sigma=1))
    priors |= dict.fromkeys(_FACTORS, Prior("HalfNormal", sigma=0.3))
    fade = Parameter("fade", Prior("Beta", alpha=1, beta=2))
    return [fade, *(Parameter(name, prior, upper=math.inf) for name, prior in priors.items())]

"""How the hidden level moves from one row to the next. Each entry here is one dynamics."""

from typing import NamedTuple

from bayes_review.inference.priors import Prior
from bayes_review.tracing.model.parameters import Parameter


class Dynamics(NamedTuple):
    words: str  # for the report
    parameters: tuple[Parameter, ...]  # those of `chain.random_walk` that are not zero
    levels: int = 2  # more than two makes the number a setting, and none makes ability continuous

    def has(self, name: str) -> bool:
        return any(parameter.name == name for parameter in self.parameters)

    @property
    def one_way(self) -> bool:
        """Whether mastery comes at one moment, and is never lost."""
        return self.levels == 2 and {p.name for p in self.parameters} == {"initial", "learn"}


_INITIAL = Parameter("initial", Prior("Beta", alpha=1, beta=1))
_LEARN = Parameter("learn", Prior("Beta", alpha=1, beta=3))
_FORGET = Parameter("forget", Prior("Beta", alpha=1, beta=9))

DYNAMICS = {
    "learning": Dynamics("two levels of skill, where people can only move up", (_INITIAL, _LEARN)),
    "forgetting": Dynamics(
        "two levels of skill, where people can move up or down", (_INITIAL, _LEARN, _FORGET)
    ),
    "static": Dynamics("two levels of skill, where nobody changes", (_INITIAL,)),
    "graded": Dynamics(
        "several levels of skill, where people can drift either way",
        (
            Parameter("initial", Prior("Beta", alpha=4, beta=4)),
            # Alike, so that the prior favours neither direction.
            Parameter("learn", Prior("Beta", alpha=2, beta=10)),
            Parameter("forget", Prior("Beta", alpha=2, beta=10)),
            Parameter("redraw", Prior("Beta", alpha=2, beta=40)),
        ),
        levels=7,
    ),
    "continuous": Dynamics("an ability that lasts and drifts, shared across skills", (), levels=0),
}

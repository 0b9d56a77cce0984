"""The effects that all people share, as columns of a design. Some are pooled."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from bayes_review.inference.priors import Prior
from bayes_review.tracing.continuous.ability_filter import FRESH
from bayes_review.tracing.continuous.belief import ITEM, OWN, SKILL, Motion
from bayes_review.tracing.continuous.echoes import LAGS
from bayes_review.tracing.continuous.hindsight import USUAL_WAIT
from bayes_review.tracing.continuous.plan import HABITS, WRITING, Plan
from bayes_review.tracing.continuous.steps import Entries, Steps
from bayes_review.tracing.model.ability_parameters import in_units
from bayes_review.tracing.model.parameters import Parameter, Values

# A practice curve is a sum of rises that level off after this many rows or attempts.
RISES = {OWN: (1, 4, 16, 64, 256), SKILL: (1, 4, 16, 64), ITEM: (0.5, 4)}
NAMES = {OWN: "experience", SKILL: "practice", ITEM: "repeats"}
ECHOES = [f"echo_{lag + 1}" for lag in range(LAGS)]
SLOPE_CENTRE = 1.5  # of log attempts, where a skill's own slope leaves its level alone


class Pool(NamedTuple):
    """An effect for each label, Normal around zero with the parameter `NAME_scale`."""

    name: str
    over: str  # "item", "skill" or "combination"
    moves: str = "location"  # or the "loading", or the log of the "spread"


def one_hot(codes: np.ndarray, size: int) -> sparse.csr_array:
    known = codes >= 0
    return sparse.csr_array(
        (np.ones(known.sum()), codes[known], np.append(0, known.cumsum())), shape=(len(codes), size)
    )


def pools_of(plan: Plan) -> list[Pool]:
    spreads = bool(plan.encoding.tracer.family.noise)
    pools = [Pool("combination", "combination")] * bool(plan.skills and len(plan.combinations) > 1)
    for over in ("item", "skill"):
        if len(plan.indexes[over]):
            pools += [Pool(over, over), Pool(f"{over}_loading", over, "loading")]
            pools += [Pool(f"{over}_spread", over, "spread")] * spreads
    pools += [Pool(name, "item") for name in ECHOES if plan.item_means]
    return pools + [Pool("skill_practice", "skill"), Pool("skill_first", "skill")] * bool(
        plan.skills
    )


def pool_design(plan: Plan, pool: Pool, steps: Any, ahead: int = 0) -> sparse.csr_array:
    """(rows, labels). `ahead` counts that many more attempts. Skills need only `Entries`."""
    size = len(plan.indexes[pool.over])
    if pool.name in ECHOES:
        surprise = steps.surprises[:, ECHOES.index(pool.name)]
        return sparse.diags_array(surprise, format="csr") @ one_hot(steps.item, size)
    if pool.over != "skill":
        return one_hot(getattr(steps, pool.over), size)
    known = (steps.kind == SKILL) & (steps.code >= 0)
    values = steps.weight[known] * skill_column(pool.name, steps.count[known] + ahead)
    bounds = np.append(0, np.cumsum(known))[steps.bounds]
    return sparse.csr_array((values, steps.code[known], bounds), shape=(len(steps), size))


def skill_column(name: str, attempts: np.ndarray) -> Any:
    if name == "skill_practice":
        return np.log1p(attempts) - SLOPE_CENTRE
    return 1.0 * (attempts == 0) if name == "skill_first" else np.ones_like(attempts, float)


def rises(kind: int, counts: np.ndarray) -> dict[str, np.ndarray]:
    return {f"{NAMES[kind]}_{rows:g}": -np.expm1(-counts / rows) for rows in RISES[kind]}


def ability_columns(plan: Plan, steps: Entries, ahead: int = 0) -> dict[str, np.ndarray]:
    """What counts towards ability: practice, and a person's usual value of each trait."""
    columns = {"intercept": np.ones(len(steps))}
    for kind in plan.kinds:
        columns |= (
            _by_row(steps, kind, rises(kind, steps.count[steps.kind == kind] + ahead))
            if kind != ITEM
            else {}
        )
    for name, usual in zip(plan.traits, steps.usual.T, strict=True):
        columns |= dict.fromkeys([name, f"usual_{name}"] if name in HABITS else [name], usual)
    return columns


def forecast_columns(plan: Plan, steps: Steps) -> dict[str, np.ndarray]:
    columns = ability_columns(plan, steps) | dict(zip(plan.traits, steps.traits.T, strict=True))
    if plan.repeats:
        columns |= _by_row(steps, ITEM, rises(ITEM, steps.count[steps.kind == ITEM]))
    for kind in plan.kinds[plan.usual_gap is None :]:
        elapsed = steps.elapsed[steps.kind == kind]
        wait = np.where(elapsed >= 0, elapsed - USUAL_WAIT, 0.0)
        shapes = {"wait": wait / 4, "pause": np.tanh(wait), "absence": (wait / 8) ** 2}
        columns |= _by_row(steps, kind, {f"{NAMES[kind]}_{n}": each for n, each in shapes.items()})
    terms = zip(plan.encoding.tracer.terms, steps.sequences.data.T[2:], strict=True)
    return columns | {term.name: column for term, column in terms if term.kind == "offset"}


def weight_priors(plan: Plan, names: list[str]) -> dict[str, Prior | float]:
    """A number holds a weight at that value."""
    tracer, law = plan.encoding.tracer, plan.encoding.tracer.family.law
    usual = {
        name: Prior(
            "Normal",
            mu=0,
            sigma=plan.encoding.unit * (0.1 if name.removeprefix("usual_") in WRITING else 0.5),
        )
        for name in names
    }
    usual |= {name: Prior("Normal", mu=0, sigma=1) for name in plan.traits if name not in WRITING}
    usual["intercept"] = Prior(
        "Normal", mu=0 if law.discrete else 0.5, sigma=3 * plan.encoding.unit
    )
    given = {p.name: tracer.fixed.get(p.name, p.prior) for p in tracer.parameters}
    return {name: given.get(name, usual[name]) for name in names}


def active_parameters(plan: Plan) -> list[Parameter]:
    """All but the weights of the design. The table cannot speak to the others, which are zero."""
    tracer = plan.encoding.tracer
    scales = {f"{pool.name}_scale" for pool in pools_of(plan)}
    absent = {term.name for term in tracer.terms if term.kind == "offset"}
    absent |= {"drift_pace", "form_pace"} if plan.usual_gap is None else set()
    prefixes = ("skill_",) * (not plan.skills) + ("repeat_",) * (not plan.repeats)

    def for_these_scores(parameter: Parameter) -> Parameter:
        if in_units(parameter.name) and parameter.name not in tracer.priors:
            parameter = parameter._replace(prior=parameter.prior.times(plan.encoding.stretch))
        return parameter._replace(lower=plan.encoding.sd_floor) if parameter.floored else parameter

    return [
        for_these_scores(parameter)
        for parameter in tracer.parameters
        if parameter.name in scales
        or not (
            parameter.name in absent
            or parameter.name.startswith(prefixes)
            or parameter.name.endswith("_scale")
        )
    ]


def motions(values: Values) -> tuple[Any, dict[int, Motion]]:
    """The variance of the lasting ability, and each kind of part's motion. Tensors do too.

    A person starts at Normal(0, ability_sd). Over `drift_life` rows, the share `fade` of that goes
    and a gain comes. What they end at is the lasting ability, and the rest is their own slow half.
    """

    def get(name: str, absent: float = 0.0) -> Any:
        return values.get(name, absent)

    start, gain, fade = get("ability_sd") ** 2, get("gain_sd") ** 2, get("fade")
    lasting, shared = (1 - fade) ** 2 * start + gain + 1e-12, fade * (1 - fade) * start - gain
    found = {
        OWN: Motion(
            shared / lasting,
            start * gain / lasting,
            get("drift_sd") ** 2,
            get("form_sd") ** 2,
            1 / get("drift_life"),
            get("drift_pace"),
            1 / get("form_life"),
            get("form_pace"),
        )
    }
    for kind, name in {SKILL: "skill", ITEM: "repeat"}.items():
        start, step, fast = (get(f"{name}_{sd}") ** 2 for sd in ("sd", "drift_sd", "form_sd"))
        found[kind] = Motion(
            0.0, start, step, fast, 0.0, 0.0, 1 / get(f"{name}_form_life", 1), get(f"{name}_pace")
        )
    return lasting, found


def halves(
    moves: dict[int, Motion], kind: Any, elapsed: Any, lasting: Any, xp: Any
) -> list[tuple[Any, Any, Any]]:
    """The process that the filter follows. At an entry, the slow half and the fast are each the
    share kept of what they were, plus a Normal with this mean and standard deviation.
    """
    motion = Motion(
        *(sum(moves[each][at] * (1.0 * (kind == each)) for each in moves) for at in range(8))
    )
    new, moving, wait = 1.0 * (elapsed == FRESH), 1.0 * (elapsed >= 0), np.maximum(elapsed, 0)
    steps = moving * (1 + motion.slow_pace * wait)
    slow = (1 - new) * xp.exp(-motion.slow_rate * steps)
    fast = (1 - new) * xp.exp(-motion.fast_rate * moving * (1 + motion.fast_pace * wait))
    return [
        (
            slow,
            new * motion.lean * lasting,
            xp.sqrt(new * motion.slow_start + motion.slow_step * steps + 1e-16),
        ),
        (fast, 0.0, xp.sqrt(motion.fast * (1 - fast**2) + 1e-16)),
    ]


def filter_vector(plan: Plan, values: Values) -> np.ndarray:
    """The filter's parameters, from values for each lane."""
    lasting, found = motions(values)
    spread, *lapse = [
        values[parameter.name] for parameter in plan.encoding.tracer.family.noise
    ] or [1.0]
    power = sum(values[t.name] for t in plan.encoding.tracer.terms if t.kind == "spread_offset")
    numbers = [
        lasting,
        spread,
        power,
        *(lapse or [0.0] * 3),
        *(each for motion in found.values() for each in motion),
    ]
    return np.array(np.broadcast_arrays(*numbers), float)[None]


def stretch_column(plan: Plan, steps: Steps) -> np.ndarray:
    terms = zip(plan.encoding.tracer.terms, steps.sequences.data.T[2:], strict=True)
    return sum(
        (column for term, column in terms if term.kind == "spread_offset"), np.zeros(len(steps))
    )


def _by_row(steps: Entries, kind: int, by_entry: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    if kind == OWN:
        return by_entry
    own = steps.kind == kind
    row, weight = steps.row[own], steps.weight[own]
    return {
        name: np.bincount(row, weight * values, len(steps)) for name, values in by_entry.items()
    }

"""From named parameters to the kernel's sections, and from those to random scores.

Functions that take `xp` run on NumPy arrays and on PyTensor tensors alike, so the model that is
sampled and the fit that predicts cannot drift apart. A section's columns are its last axis.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import comb

from bayes_review.inference.laws import Law
from bayes_review.tracing.kernel.block import SECTIONS
from bayes_review.tracing.kernel.paths import random_paths
from bayes_review.tracing.model.emission import Emission
from bayes_review.tracing.model.parameters import Values

type Sections = Mapping[str, Any]


def sections_of(family: Emission, levels: int, values: Values, xp: Any) -> dict[str, Any]:
    """Each section takes its leading shape from the parameters that it depends on."""
    share = np.linspace(0, 1, levels)
    location, spread = (
        low[..., None] * (1 - share) + high[..., None] * share
        for low, high in family.ends(values, xp)
    )
    return dict(zip(SECTIONS, [*random_walk(values, levels, xp), location, spread], strict=False))


def with_offsets(
    sections: Sections, group: Any, offsets: Values, levels: int, xp: Any
) -> dict[str, Any]:
    """The sections that OFFSETS make differ by row. `group` picks each row's out of a section."""
    by_row = {}
    if "learn_offset" in offsets:
        upward = np.triu(np.ones((levels, levels)), 1).ravel()
        push = xp.exp(xp.minimum(offsets["learn_offset"], 100.0))[..., None]
        pushed = group(sections["transition"]) * (1 - upward + push * upward)
        totals = [
            pushed[..., row : row + levels].sum(axis=-1, keepdims=True)
            for row in range(0, levels**2, levels)
        ]
        by_row["transition"] = pushed / xp.concatenate(
            [t for t in totals for _ in range(levels)], axis=-1
        )
    if "spread_offset" in offsets:
        by_row["spread"] = group(sections["spread"]) * xp.exp(offsets["spread_offset"])[..., None]
    if "offset" in offsets:
        by_row["offset"] = offsets["offset"][..., None]
    return by_row


def random_walk(values: Values, levels: int, xp: Any) -> tuple[Any, Any]:
    """The first level's distribution, and the transition matrix flattened by rows.

    Skill has `levels - 1` parts, each held at the start with chance `initial`. At each step one
    part is practised: gained with chance `learn` if missing, lost with chance `forget` if held.
    With chance `redraw` the level is drawn afresh instead. One part is classic knowledge tracing.
    """
    held = np.arange(levels, dtype=float)
    missing = held[::-1].copy()
    chance = values["initial"][..., None]
    initial = comb(levels - 1, held) * chance**held * (1 - chance) ** missing

    stay = np.eye(levels)
    moves = {
        "learn": (np.eye(levels, k=1) - stay) * missing[:, None] / (levels - 1),
        "forget": (np.eye(levels, k=-1) - stay) * held[:, None] / (levels - 1),
    }
    transition = stay.ravel()
    for name, move in moves.items():
        if name in values:
            transition = transition + values[name][..., None] * move.ravel()
    if "redraw" in values:
        afresh = xp.concatenate([initial] * levels, axis=-1)
        transition = transition + values["redraw"][..., None] * (afresh - transition)
    return initial, transition


def simulate(
    law: Law,
    shared: Sections,
    by_row: Sections,
    group: np.ndarray,
    first: np.ndarray,
    size: np.ndarray,
    rng: np.random.Generator,
    path: np.ndarray | None = None,
) -> np.ndarray:
    """Random values (rows, draws) for rows in time order, along a `path` of levels or a random one.

    Sections are (groups or rows, draws, columns). `first` marks the start of each history.
    """
    sections, rows = {**shared, **by_row}, np.arange(len(group))
    source = {name: rows if name in by_row else group for name in sections}
    draws = np.arange(sections["location"].shape[1])
    if path is None:
        moves = [np.array(sections[name].transpose(0, 2, 1), order="C") for name in SECTIONS[:2]]
        sources = np.array([source[name] for name in SECTIONS[:2]], np.int64)
        path = random_paths(*moves, sources, np.array(first), rng.random((len(rows), len(draws))))
    location, spread = (
        sections[name][source[name][:, None], draws, path] for name in SECTIONS[2:4]
    )
    offset = by_row["offset"][..., 0] if "offset" in by_row else 0.0
    return law.draw(rng, size[:, None], location + offset, spread)

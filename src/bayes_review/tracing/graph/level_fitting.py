"""A tracer with levels, from its rows to its posterior."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from bayes_review.inference.fitters.by_group import Pooling
from bayes_review.inference.fitters.choice import Posterior, Sampling, sample_posterior
from bayes_review.inference.program import Program, program_for
from bayes_review.tracing.graph.layout import PACKED, packed
from bayes_review.tracing.graph.model_data import layout_of, model_data
from bayes_review.tracing.inputs.encoding import NARROWEST_SD, Encoding
from bayes_review.tracing.inputs.sequences import Sequences
from bayes_review.tracing.kernel.likelihood import GROUP, SLOPES, exported
from bayes_review.tracing.model.parameters import FLOOR

if TYPE_CHECKING:
    import pymc as pm


class Compiled:
    """The model, compiled once for all tables, with its log likelihood by group."""

    def __init__(self, encoding: Encoding, sequences: Sequences) -> None:
        tracer, layout = encoding.tracer, layout_of(encoding, sequences, sequences.groups)
        data, coords = model_data(encoding, sequences)
        scores = packed(tracer.family, layout.value, layout.size, layout.unit, layout.slots)

        def build() -> pm.Model:
            from bayes_review.tracing.graph.tracer_model import swappable_model

            # The starting point is kept for other tables, so it must not depend on this one.
            return swappable_model(tracer, layout, data | {FLOOR: np.array(NARROWEST_SD)}, coords)

        exported(tracer.variant)
        structure = replace(tracer, min_votes=0, groups=None).to_dict()
        arrays = data | layout._asdict() | dict(zip(PACKED, scores, strict=True))
        # No reported value depends on the rows, so one will do when draws are named.
        by_row = ["value", "row_group", *(f"{term.name}_data" for term in tracer.terms)]
        least = {name: arrays[name][:1] for name in by_row} | {"blocks": layout.blocks[:0]}
        program = replace(program_for(structure, build, arrays, coords), without_density=least)
        self.program = _on_blocks(program, layout.blocks)
        self.layout, self._tracer = layout, tracer

    @property
    def pooling(self) -> Pooling | None:
        information, names = self.program.data.get("group_information"), self._tracer.varying
        if information is None or not names:
            return None
        means, scales, members = (
            np.column_stack([self.program.coordinates(name + end) for name in names])
            for end in ("", "_scale", "_raw")
        )
        return Pooling(means[0], scales[0], members, information, self._only)

    def _only(self, groups: np.ndarray) -> Program:
        blocks = self.layout.blocks
        return _on_blocks(self.program, blocks[np.isin(blocks[:, GROUP], groups)])


def _on_blocks(program: Program, blocks: np.ndarray) -> Program:
    forwards = blocks.copy()
    forwards[:, SLOPES] = 0
    return replace(program.with_data({"blocks": blocks}), without_gradient={"blocks": forwards})


def fit_levels(
    encoding: Encoding, sequences: Sequences, how: Sampling, model: pm.Model | None
) -> Posterior:
    tracer = encoding.tracer
    if model is None:
        compiled = Compiled(encoding, sequences)
        program, layout, pooling = compiled.program, compiled.layout, compiled.pooling
    else:
        program, layout, pooling = Program.of(model), layout_of(encoding, sequences), None
    # Padding costs as much as rows do, and offsets add work to each row.
    cost = layout.slots.size * tracer.states * (tracer.family.cost + 4e-9 * bool(tracer.terms))
    return sample_posterior(program, how, cost, pooling)

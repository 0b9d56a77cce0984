"""The arrays that a tracer with levels is a model of."""

from typing import Any

import numpy as np

from bayes_review.tracing.graph.layout import Layout
from bayes_review.tracing.inputs.encoding import Encoding
from bayes_review.tracing.inputs.sequences import Sequences
from bayes_review.tracing.model.parameters import FLOOR


def layout_of(encoding: Encoding, sequences: Sequences, units: np.ndarray | None = None) -> Layout:
    layout = Layout.of(sequences, encoding.tracer.states, units)
    return layout._replace(value=encoding.tracer.family.tamed(layout.value))


def model_data(encoding: Encoding, sequences: Sequences) -> tuple[dict[str, Any], dict[str, Any]]:
    columns = zip(encoding.tracer.terms, sequences.data[:, 2:].T, strict=True)
    data = {f"{term.name}_data": sequences.unsorted(column) for term, column in columns}
    data[FLOOR] = np.array(encoding.sd_floor)
    if encoding.stretch > 1:
        data["stretch"] = np.array(encoding.stretch)
    if encoding.group_column is None:
        return data, {}
    groups, scored = len(encoding.group_labels), sequences.scored
    rows, people = (
        np.bincount(sequences.groups, count, groups)[:groups] for count in (scored, scored > 0)
    )
    # Some parameters learn from every row and some from every person. A rough figure will do.
    data["group_information"] = 0.05 * np.sqrt(rows * people)
    return data, {"group": encoding.group_labels}

"""Which tracers are worth trying on a table."""

from bayes_review.data.table import Rows, Table
from bayes_review.tracing.tracer import Tracer

# By kind of outcome: the emission of the paper's model or its nearest, and the one that suits best.
EMISSIONS = {
    "marks": ("gaussian", "gaussian"),
    "answers": ("binary", "binary"),
    "votes": ("gaussian", "votes"),
    "counts": ("counts", "counts"),
}


def natural_emission(table: Rows) -> str:
    return EMISSIONS[Table.of(table).outcome][0]


def candidates(table: Table, min_votes: int) -> list[Tracer]:
    """The reference tracer first, then its rivals. One without learning is always among them."""
    reference, emission = EMISSIONS[table.outcome]
    return [
        Tracer(reference, min_votes=min_votes),
        Tracer(emission, "static"),
        Tracer(emission, "forgetting" if emission == reference else "learning"),
        Tracer(emission, "continuous", adjust=table.has("rating")),
    ]

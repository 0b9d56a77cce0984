"""Write a large file of simulated reviews in the Amazon 2014 layout, to measure reading.

    python benchmarks/large_file.py 22_500_000 large.json

As in Amazon's book reviews, there is a person for every three reviews and an item for every ten.
Most people write one or two, and a few write hundreds. The short texts are drawn at random.
"""

import argparse
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayes_review.data.output import whole_file

BATCH_ROWS = 250_000
DAY = 86_400
SENTENCES = pa.array(
    [
        "A superb story with a dreadful ending.",
        "The second half drags.",
        "I read it twice.",
        "Clear, practical and well organised.",
        "Not what the cover promised.",
        "The characters stayed with me for weeks.",
        "Too long by a hundred pages.",
        "Good for beginners.",
    ]
)


def simulated_lines(rows: int, total: int, rng: np.random.Generator) -> pa.Array:
    """JSON lines for `rows` of the `total` reviews."""

    def popular(count: int) -> np.ndarray:
        return (count * rng.random(rows) ** 2.5).astype(int)

    def sentence() -> pa.Array:
        return SENTENCES.take(rng.integers(len(SENTENCES), size=rows))

    def digits(numbers: np.ndarray, width: int = 1) -> pa.Array:
        return pc.utf8_lpad(pa.array(numbers).cast(pa.string()), width, "0")

    votes = (2 * rng.pareto(1.3, rows)).clip(max=20_000).astype(int)
    pieces = [
        ('{"reviewerID": "SIM', digits(popular(total // 2), 10)),
        ('", "asin": "', digits(popular(total // 10), 10)),
        ('", "helpful": [', digits(rng.binomial(votes, rng.beta(4, 2, rows)))),
        (", ", digits(votes)),
        ('], "reviewText": "', sentence()),
        (" ", sentence()),
        ('", "overall": ', digits(rng.integers(1, 6, rows))),
        ('.0, "summary": "', sentence()),
        ('", "unixReviewTime": ', digits(DAY * rng.integers(10_000, 16_000, rows))),
    ]
    return pc.binary_join_element_wise(*(part for pair in pieces for part in pair), "}\n", "")


def write_reviews(rows: int, path: Path, seed: int = 1) -> None:
    rng = np.random.default_rng(seed)
    with whole_file(path) as draft, draft.open("w", encoding="utf-8") as file:
        for start in range(0, rows, BATCH_ROWS):
            file.writelines(simulated_lines(min(BATCH_ROWS, rows - start), rows, rng).to_pylist())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Write simulated reviews as JSON Lines.")
    parser.add_argument("rows", type=int)
    parser.add_argument("path", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    write_reviews(**vars(parser.parse_args()))

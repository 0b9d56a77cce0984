"""Scanning in batches gives the result of loading everything and filtering afterwards."""

import numpy as np
import pandas as pd
import pytest

from bayes_review.data.cohort import Cohort
from bayes_review.data.items import item_statistics
from bayes_review.data.read import read, scan
from bayes_review.errors import InputError

COHORT = Cohort(min_reviews=5, max_reviews=12, min_votes=3)
WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "json": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "parquet": lambda frame, path: frame.to_parquet(path),
}


@pytest.fixture(scope="module")
def reviews():
    rng, rows = np.random.default_rng(1), 200
    votes = rng.integers(8, size=rows)
    frame = pd.DataFrame(
        {
            "person": [f"p{n}" for n in rng.geometric(0.07, rows)],
            "item": [f"i{n}" for n in rng.integers(15, size=rows)],
            "time": 86_400 * rng.integers(12_000, 16_000, rows),
            "rating": rng.choice([1, 3, 5, np.nan], rows),
            "text": [f"Review {n},\non two lines" for n in range(rows)],
            "helpful": rng.binomial(votes, 0.6),
            "votes": votes,
        }
    )
    frame.loc[7, "helpful"] = 99
    return pd.concat([frame, frame.iloc[20:50]], ignore_index=True)


@pytest.mark.parametrize("container", WRITERS)
def test_a_scan_equals_filtering_afterwards(reviews, tmp_path, request, container):
    WRITERS[container](reviews, path := tmp_path / "reviews")
    whole = read(path).table
    sizes = whole.groupby("person")["person"].transform("size")
    people = whole[sizes.between(5, 12)]
    expected = people[people["votes"] >= 3].reset_index(drop=True)
    removed = {
        "min_reviews": (sizes < 5).sum(),
        "max_reviews": (sizes > 12).sum(),
        "min_votes": len(people) - len(expected),
    }
    request.getfixturevalue("small_batches")

    found = scan(path, cohort=COHORT, held_bytes=0)
    batches = list(found.batches())
    assert len(batches) > 2
    pd.testing.assert_frame_equal(pd.concat(batches), expected)
    pd.testing.assert_frame_equal(read(path, cohort=COHORT).table, expected)
    pd.testing.assert_frame_equal(found.items, item_statistics(whole))
    assert (
        found.reviews_per_person.to_dict()
        == whole["person"].value_counts().value_counts().to_dict()
    )
    assert found.removed == removed
    assert len(found.set_aside) == 31
    assert found.rows_read == 230 == found.rows_kept + 31 + sum(removed.values())


def test_leaving_out_the_text_finds_the_same_duplicates(reviews):
    alike = reviews.assign(item="i1", time=10**9)
    expected = read(alike).table.drop(columns=["summary", "text"])
    pd.testing.assert_frame_equal(read(alike, text=False).table, expected)


def test_a_file_that_shrinks_between_the_passes_is_noticed(reviews, tmp_path):
    reviews.to_csv(path := tmp_path / "reviews.csv", index=False)
    found = scan(path, held_bytes=0)
    reviews.head(9).to_csv(path, index=False)
    with pytest.raises(InputError, match="changed while"):
        list(found.batches())


def test_item_statistics_by_hand():
    items = item_statistics(pd.DataFrame({"item": "a", "rating": [2, 5, None]}))
    assert items.loc["a"].tolist() == [3.5, 2, 3]


def test_people_are_filtered_before_votes():
    table = pd.DataFrame({"person": list("aaabbc"), "votes": [9, 0, 0, 9, 9, 9]})
    reading = read(table.assign(helpful=0), cohort=Cohort(min_reviews=3, min_votes=5))
    assert reading.table[["person", "votes"]].to_dict("list") == {"person": ["a"], "votes": [9]}
    assert reading.removed == {"min_reviews": 3, "min_votes": 2}


@pytest.mark.parametrize(
    ("cohort", "message"),
    [
        (Cohort(min_reviews=4), "--min-reviews 4 removed 5.* to 3 or less"),
        (Cohort(max_reviews=1), "--max-reviews 1 removed 5.* to 2 or more"),
        (Cohort(3, min_votes=8), "--min-reviews 3 removed 2, --min-votes 8 removed 3.* 7 or less"),
    ],
)
def test_a_filter_that_leaves_nothing_says_what_would_work(cohort, message):
    table = pd.DataFrame({"person": list("aaabb"), "votes": [7, 0, 0, 9, 9]})
    with pytest.raises(InputError, match=message):
        read(table.assign(helpful=0), cohort=cohort)

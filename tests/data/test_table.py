"""The table layer: times, order, history and the kind of outcome."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from bayes_review.data.table import GRACE_DAYS, Table
from bayes_review.errors import InputError

DATES = pd.to_datetime(["2021-03-01 00:00", "1999-12-31 12:00", None])
SECONDS = (DATES - pd.Timestamp(0)) / pd.Timedelta(seconds=1)


def table(**columns):
    return Table(pd.DataFrame(columns))


@pytest.mark.parametrize(
    "times",
    [
        DATES,
        DATES.astype(object),
        DATES.tz_localize("UTC").tz_convert("Asia/Tokyo"),
        DATES.strftime("%Y-%m-%dT%H:%M"),
        *(SECONDS * 1000**power for power in range(4)),
    ],
)
def test_a_moment_is_one_day_however_it_is_written(times):
    assert_allclose(table(time=times).days(), SECONDS / 86_400)
    assert not table(time=times).has_plain_times


def test_small_numbers_are_days_only_when_asked():
    attempts = table(time=[0, 7, 20_240_131])
    assert attempts.has_plain_times
    assert np.isnan(attempts.days()).all()
    assert list(attempts.days(plain=True)) == [0, 7, 20_240_131]


def test_age_runs_to_a_rows_own_count_or_else_to_the_one_given():
    rows = table(time=[10, 10, 99], counted_on=[50, None, None])
    assert list(rows.ages(20, plain=True) - GRACE_DAYS) == [40, 10, 0]


def test_undated_rows_keep_their_order_beside_someone_with_dates():
    rows = table(person=["a", "a", "b"], item=["z", "y", "x"], time=[None, None, 1])
    assert list(rows.order(rows.labels("person").codes)) == [0, 1, 2]


def test_earlier_rows_are_the_same_persons_and_strictly_earlier():
    rows = table(person=["p1", "p1", "p2", "p1", "p1", "p1"], time=[9, 1, 5, 5, 5, None])
    total, count = rows.earlier(np.array([1000, 1, 100, 10, np.nan, 0]))
    assert (list(total), list(count)) == ([11, 0, 0, 1, 1, 1011], [2, 0, 0, 1, 1, 3])


@pytest.mark.parametrize(
    ("columns", "outcome"),
    [
        ({"helpful": [1], "votes": [2]}, "votes"),
        ({"helpful": [1], "votes": [None], "score": [None]}, "counts"),
        ({"score": [0, 1, None]}, "answers"),
        ({"score": [0, 0.5]}, "marks"),
    ],
)
def test_the_kind_of_outcome(columns, outcome):
    assert table(**columns).outcome == outcome


def test_a_censored_count_is_zero_or_one():
    assert list(table(helpful=[0, 1, 1], censored=[True, True, False]).helpful) == [0, 0, 1]
    with pytest.raises(InputError, match="Row 0: helpful is 2"):
        assert table(helpful=[2], censored=[True]).helpful

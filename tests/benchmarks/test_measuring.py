import sys

import pytest

from benchmarks import workloads
from benchmarks.peers.comparison import Agreement, compared
from benchmarks.process import ProcessError, measure
from benchmarks.table import Unavailable, print_table


def test_the_cohort_has_the_shape_that_the_targets_name():
    lengths = workloads.cohort().groupby("person").size()
    assert (len(lengths), lengths.min(), lengths.max(), round(lengths.mean())) == (2643, 1, 50, 16)


def test_a_case_that_fails_or_is_skipped_does_not_lose_the_others(capsys):
    def broken(quick):
        yield ["first half", "1"]
        raise ValueError("no luck")

    def absent(quick):
        raise Unavailable("no compiler")

    cases = {"broken": broken, "absent": absent, "fine": lambda quick: [["fine", "2"]]}
    assert not print_table(["Work", "Time"], cases, quick=True)
    assert capsys.readouterr().out.splitlines()[2:] == [
        "| first half | 1 |",
        "| broken | **failed**: ValueError: no luck |",
        "| absent | skipped: no compiler |",
        "| fine | 2 |",
    ]


@pytest.mark.parametrize(
    ("unit", "agrees", "expected"),
    [
        ("s", True, ["4.00x", "3x, met"]),
        ("ESS/s", True, ["0.250x", "3x, **missed**"]),
        ("s", False, ["**results differ**", ""]),
    ],
)
def test_a_ratio_is_given_only_when_the_sides_agree(unit, agrees, expected):
    assert compared("", 2, "peer", 8, Agreement("", agrees), target=3, unit=unit)[4:6] == expected


def test_a_command_over_its_cap_is_stopped():
    hoard = "import time; held = b'x' * 100_000_000; time.sleep(60)"
    with pytest.raises(ProcessError, match="cap"):
        measure([sys.executable, "-c", hoard], cap=0.05)

import importlib

import numpy as np
import pandas as pd
import pytest

from benchmarks.forecasts.logs import joined, split
from benchmarks.peers.environments import SCRIPTS


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(SCRIPTS)
    return importlib.import_module


@pytest.fixture
def table():
    rng, rows = np.random.default_rng(1), 400
    log = {
        "person": rng.integers(20, size=rows),
        "time": rng.permutation(rows),
        "item": rng.integers(8, size=rows),
        "skill": rng.choice(["a", "b", "a~~b"], rows),
        "score": rng.integers(2, size=rows),
    }
    return joined(*split(pd.DataFrame(log), rows))


def test_nobody_is_on_both_sides_of_a_split(table):
    assert table.groupby("person")["test"].first().value_counts().to_dict() == {False: 16, True: 4}
    assert table.groupby("person")["time"].is_monotonic_increasing.all()


@pytest.mark.parametrize("peer", ["lightgbm", "best-lr"])
def test_a_test_score_reaches_only_that_persons_later_features(script, table, peer):
    def features(table):
        if peer == "best-lr":
            return script("run_best_lr").design(table).toarray()
        return np.column_stack(list(script("history_features").history_features(table).values()))

    row = table.index[table["test"]][3]
    flipped = table.assign(score=table["score"] ^ (table.index == row))
    same = np.isclose(features(table), features(flipped), atol=1e-6, equal_nan=True).all(axis=1)
    later = (table["person"] == table["person"][row]) & (table.index > row)
    np.testing.assert_array_equal(~same, later)


def test_running_features_equal_a_plain_loop(script, table):
    features = script("history_features").history_features(table)
    residual = table["score"] - features["item_mean"]
    for rows in table.groupby(["person", "skill"]).indices.values():
        moving = 0.0
        for count, row in enumerate(rows):
            assert features["person_skill_count"][row] == count
            assert features["person_skill_moving_0.7"][row] == pytest.approx(moving, abs=1e-6)
            moving = 0.7 * moving + 0.3 * residual[row]

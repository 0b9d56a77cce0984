"""The options that a raw trend names exist, and reach the verdict."""

import numpy as np
import pandas as pd
import pytest


@pytest.mark.parametrize("name", ["run", "compare"])
def test_the_advised_options_turn_a_raw_trend_into_a_verdict(command, monkeypatch, name):
    monkeypatch.setattr("bayes_review.workflows.run.candidates", lambda *_: [])
    monkeypatch.setattr("bayes_review.workflows.run._finish", lambda *_: None)
    person, test = np.indices((25, 6)).reshape(2, -1)
    score = np.random.default_rng(0).normal(0.4 + 0.05 * test, 0.05)
    time = pd.Timestamp("2020-06-01") + pd.to_timedelta(180 * test, "D")
    marks = pd.DataFrame({"person": person, "item": test, "time": time, "score": score})
    marks.to_csv("marks.csv", index=False)

    def said(*options):
        return " ".join(command(name, "marks.csv", "--out", "out", *options).out.split())

    assert "rises, but experience cannot be told apart from the items or the calendar" in said()
    assert "pass --no-calendar" in said("--no-items")
    assert "pass --no-items" in said("--no-calendar")
    assert "People improve with experience" in said("--no-items", "--no-calendar")

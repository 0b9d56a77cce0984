"""Files saved by each release still open and predict the same. Never regenerate the fixtures."""

from pathlib import Path

import arviz as az
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayes_review as br

SAVED = sorted(Path(__file__).parent.glob("fixtures/format-*/*.nc"))


@pytest.mark.parametrize("path", SAVED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_saved_file_predicts_as_it_did(path):
    reviews = pd.read_parquet(path.with_name("simulated-reviews.parquet"))
    saved = br.load(path)
    found = saved.extend(reviews) if saved.kind == "live" else saved.predict(reviews)
    expected = pd.read_csv(path.with_name("predicted.csv"))[path.stem]
    assert_allclose(found["predicted"], expected, rtol=1e-8)
    assert "posterior" in az.from_netcdf(path).children

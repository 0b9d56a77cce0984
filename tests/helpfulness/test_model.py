import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpfulness.simulated import FEATURES, simulated_reviews, without_totals

from bayes_review.errors import InputError
from bayes_review.helpfulness.helpfulness import Helpfulness

TEXTS = [
    "A superb kettle. It boils fast.",
    "Dreadful.",
    "",
    None,
    "The lid is red, and it rattles.",
]

PREDICT = """
import sys
import pandas as pd
import bayes_review as br

for path in sys.argv[1:]:
    fit = br.load(path)
    fit.predict(pd.read_parquet("reviews.parquet")).to_parquet(path + ".parquet")
assert not {"pymc", "pytensor"} & set(sys.modules)
"""


@pytest.fixture(scope="module")
def reviews():
    rng = np.random.default_rng(0)
    return simulated_reviews(rows=500).assign(
        text=rng.choice(TEXTS, 500), summary=rng.choice(TEXTS, 500)
    )


def test_saved_fits_predict_in_a_new_process_without_pymc(reviews, tmp_path):
    fits = {
        "linear.nc": Helpfulness("linear", record=True).fit(reviews, "laplace", seed=1),
        "context.nc": Helpfulness("context", record=True).fit(reviews, "laplace", seed=1),
        "counts.nc": Helpfulness("context").fit(without_totals(reviews), "laplace", seed=1),
    }
    reviews.to_parquet(tmp_path / "reviews.parquet")
    for name, fit in fits.items():
        fit.save(tmp_path / name)
    subprocess.run([sys.executable, "-c", PREDICT, *fits], cwd=tmp_path, check=True)
    for name, fit in fits.items():
        predicted = pd.read_parquet(tmp_path / f"{name}.parquet")
        assert predicted.notna().all(axis=None)
        pd.testing.assert_frame_equal(predicted, fit.predict(reviews))


@pytest.mark.parametrize("kind", ["linear", "context"])
def test_the_index_and_the_seed_are_respected(reviews, kind):
    model, relabelled = (
        Helpfulness(kind, features=FEATURES, record=True),
        reviews.set_axis(["x"] * 500),
    )
    first, second = (model.fit(table, "laplace", seed=3) for table in (reviews, relabelled))
    assert first.parameters == second.parameters
    pd.testing.assert_frame_equal(
        first.predict(reviews).set_axis(["x"] * 500), second.predict(relabelled)
    )
    assert first.predict(reviews[:0]).shape == (0, 3)
    assert first.explain(reviews[:0]).empty


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kind": "forest"}, "linear, context"),
        ({"min_votes": -1}, "whole number"),
        ({"features": "clarity"}, "list of column names"),
        ({"features": ["votes"]}, "part of the outcome"),
        ({"priors": {"slop": [0, 1]}}, "Unknown parameter 'slop'"),
        ({"fixed": {"sigma": 0}}, "must lie between"),
        ({"kind": "context", "priors": {"item_scale": {"upper": 1}}}, "with no bounds"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        Helpfulness(**settings)


@pytest.mark.parametrize("kind", ["linear", "context"])
def test_the_example_on_each_card_loads(kind, tmp_path):
    card = (Path(__file__).parents[2] / "models" / f"helpfulness-{kind}.md").read_text("utf-8")
    (tmp_path / "model.toml").write_text(re.search(r"```toml\n(.*?)```", card, re.DOTALL)[1])
    model = Helpfulness.from_toml(tmp_path / "model.toml")
    assert (model.kind, model.min_votes) == (kind, 12)
    assert model.priors

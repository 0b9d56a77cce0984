import sys
from typing import NamedTuple

import pytest

import bayes_review as br
from bayes_review.cli.main import main
from bayes_review.data.output import write_table


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Run the command line in this process, inside a scratch folder."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["bayes-review", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            main()
        code, (out, err) = exit.value.code, capsys.readouterr()
        return Outcome(1, out, code) if isinstance(code, str) else Outcome(code or 0, out, err)

    return call


@pytest.fixture(scope="session")
def reviews_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("simulated") / "reviews.csv"
    write_table(br.simulate_reviews(60, seed=3), path)
    return path


@pytest.fixture(scope="session")
def scores_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("simulated") / "scores.csv"
    write_table(br.simulate_scores(80, seed=3), path)
    return path

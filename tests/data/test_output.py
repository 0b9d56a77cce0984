import csv
from pathlib import Path

import pandas as pd
import pytest

from bayes_review.data.output import whole_file, whole_folder, write_table
from bayes_review.data.read import read_scores
from bayes_review.errors import InputError

IDS = ["=1+1", "'=1+1", "+1", "-2", "@x", "<b>x</b>", "'plain", "NA", "007", "a.*"]


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


@pytest.mark.parametrize("name", ["table.csv", "table.parquet"])
def test_ids_survive_a_round_trip(tmp_path, name):
    table = pd.DataFrame({"person": IDS, "score": 1 / 3, "shift": -1.5})
    write_table([table[:4], table[4:]], tmp_path / name)
    pd.testing.assert_frame_equal(read_scores(tmp_path / name), table, check_exact=True)


def test_no_text_cell_is_a_formula(tmp_path):
    write_table(pd.DataFrame({"=name": IDS}), path := tmp_path / "table.csv")
    cells = [row[0] for row in csv.reader(path.read_text().splitlines())]
    assert cells[:2] == ["'=name", "'=1+1"]
    assert not any(cell.startswith(tuple("=+-@")) for cell in cells)


def test_an_interrupted_table_leaves_the_earlier_one(tmp_path):
    def frames():
        yield pd.DataFrame({"a": [1]})
        raise KeyboardInterrupt

    (tmp_path / "table.csv").write_text("earlier")
    for path in (tmp_path / "table.csv", tmp_path / "new" / "table.parquet"):
        with pytest.raises(KeyboardInterrupt):
            write_table(frames(), path)
    assert [path.name for path in tmp_path.iterdir()] == ["table.csv"]
    assert contents(tmp_path) == {"table.csv": "earlier"}


def fill(folder, **texts):
    (folder / "fits").mkdir(exist_ok=True)
    for name, text in texts.items():
        (folder / name).write_text(text)
        (folder / "fits" / name).write_text(text)


def test_a_folder_keeps_the_users_other_files(tmp_path):
    fill(tmp_path, result="old", mine="mine")
    with whole_folder(tmp_path) as staging:
        fill(staging, result="new")
    expected = {"result": "new", "fits/result": "new", "mine": "mine", "fits/mine": "mine"}
    assert contents(tmp_path) == expected


@pytest.mark.parametrize("failing_move", range(7))
def test_a_failure_while_moving_in_restores_the_earlier_results(
    tmp_path, monkeypatch, failing_move
):
    fill(tmp_path, result="old")
    (stale := tmp_path / "stale").write_text("old")
    earlier, moves, replace = contents(tmp_path), iter(range(99)), Path.replace

    def move(source, target):
        if next(moves) == failing_move:
            raise KeyboardInterrupt
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", move)
    with pytest.raises(KeyboardInterrupt), whole_folder(tmp_path, [stale]) as staging:
        fill(staging, result="new", added="new")
    assert contents(tmp_path) == earlier


@pytest.mark.parametrize("whole", [whole_file, whole_folder])
def test_an_unwritable_destination_fails_at_entry(tmp_path, whole):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="Cannot write"), whole(tmp_path / "file" / "out"):
        pytest.fail("entered")

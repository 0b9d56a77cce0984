"""In a results folder, only what this tool wrote is replaced or removed."""

import hashlib
import json

import pytest

from bayes_review.data.ownership import MANIFEST, check_file, results_folder
from bayes_review.errors import InputError

NAMES = ("report.html", "people.csv", "fits/tracer.nc")


def save(folder, names, text):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def job(folder, names, text, inputs=()):
    with results_folder(folder, NAMES, inputs) as staging:
        save(staging, names, text)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != MANIFEST)
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def test_results_are_replaced_stale_ones_go_and_the_users_stay(tmp_path):
    job(tmp_path, [*NAMES, "stale.csv", "edited.csv"], "old")
    save(tmp_path, mine := ["notes.txt", "fits/mine.nc", "edited.csv"], "mine")
    job(tmp_path, ["report.html"], "new")
    assert contents(tmp_path) == {"report.html": "new", **dict.fromkeys(mine, "mine")}


@pytest.mark.parametrize("name", [*NAMES, MANIFEST])
@pytest.mark.parametrize("earlier", [(), NAMES])
def test_the_users_file_under_one_of_our_names_is_refused_at_once(tmp_path, name, earlier):
    if earlier:
        job(tmp_path, earlier, "old")
    save(tmp_path, [name], "mine")
    refusal = pytest.raises(InputError, match=r"in the way.*another --out")
    with refusal, results_folder(tmp_path, NAMES, []):
        pytest.fail("entered")
    assert (tmp_path / name).read_text() == "mine"


def test_a_file_saved_during_the_work_is_kept(tmp_path):
    with pytest.raises(InputError, match="kept in"), results_folder(tmp_path, NAMES, []) as staging:
        save(staging, NAMES, "new")
        save(tmp_path, ["people.csv"], "mine")
    (kept,) = tmp_path.glob("results-*")
    assert contents(tmp_path) == {
        "people.csv": "mine",
        **{f"{kept.name}/{n}": "new" for n in NAMES},
    }


@pytest.mark.parametrize("name", ["people.csv", "stale.csv"])
def test_an_earlier_result_is_safe_as_an_input(tmp_path, name):
    job(tmp_path, [name], "old")
    with pytest.raises(InputError, match="destroy the input"):
        job(tmp_path, NAMES, "new", [tmp_path / name])


def test_a_manifest_reaches_nothing_outside_its_folder(tmp_path):
    save(tmp_path, ["mine.csv"], "mine")
    (out := tmp_path / "out").mkdir()
    (out / "up").symlink_to(tmp_path)
    (out / "link.csv").symlink_to(tmp_path / "mine.csv")
    names = ["../mine.csv", str(tmp_path / "mine.csv"), "up/mine.csv", "link.csv"]
    hashes = dict.fromkeys([*names, "", "\0", "x" * 999], hashlib.sha256(b"mine").hexdigest())
    (out / MANIFEST).write_text(json.dumps({"sha256": hashes}))
    job(out, NAMES, "new")
    assert all((out / name).read_text() == "mine" for name in names)


def test_an_empty_file_may_be_filled(tmp_path):
    (path := tmp_path / "reserved.csv").touch()
    check_file(path)

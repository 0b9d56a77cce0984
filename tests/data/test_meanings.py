"""Logs whose columns, rows and sheets need more than their spelling to be understood."""

import gzip
import io
import json
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import bayes_review as br
from bayes_review.data.read import ReadOptions, read, read_scores
from bayes_review.data.table import Table
from bayes_review.errors import InputError, ReadWarning

CASES = Path(__file__).parents[1] / "fixtures/cases"
HUNDRED = "person,score\n" + "".join(f"p{n},12\n" for n in range(99))


def reading(path, **options):
    return read(path, options=ReadOptions(**options))


def said(found):
    return " ".join(found.notes)


def test_a_column_of_maxima(saved):
    path = saved("person,score,max\np1,5,10\np1,5,5\np1,50%,\np1,3,0\n")
    found = reading(path, out_of="max")
    assert found.table.to_dict("list") == {"person": ["p1"] * 3, "score": [0.5, 1, 0.5]}
    assert found.set_aside["reason"].tolist() == ["has max '0', which is not a full mark"]
    with pytest.raises(InputError, match="--out-of 'max'"):
        read(path)
    with pytest.raises(InputError, match="no column 'top' for --out-of"):
        reading(path, out_of="top")
    assert "not divided by 'max'" in said(read(saved("person,score,max\np1,1,10\n")))


def test_a_few_slight_marks_above_the_maximum_are_capped(saved, small_batches):
    found = reading(saved(HUNDRED + "p0,22\n"), out_of=20)
    assert found.table["score"].iloc[-1] == 1
    assert "above the full mark (1)" in said(found)
    for more in ("p0,40\n", "p0,22\n" * 9):
        with pytest.raises(InputError, match=r"line 101.*\[0, 20\].*--out-of"):
            reading(saved(HUNDRED + more), out_of=20)


def test_absences_are_missing_and_counted(saved):
    found = reading(CASES / "absent.csv", out_of=20)
    assert (len(found.table), found.table["score"].count()) == (100, 90)
    assert "Missing scores (10) do not count as 0: 'abs'" in said(found)
    found = read(saved("user_id,correct\n1,1\n1,-1\n1,0\n1,Excused\n"))
    assert found.table["score"].isna().tolist() == [False, True, False, True]
    assert "Missing scores (2)" in said(found)
    with pytest.raises(InputError, match=r"line 3.*only among scores of 0 and 1"):
        read(saved("person,score\np1,0.5\np1,-1\n"))


def test_statistics_are_set_aside_but_not_a_pupil_called_max(saved):
    found = reading(CASES / "totals2.csv", out_of=20)
    assert (found.table["person"].tolist(), len(found.set_aside)) == (["a", "b"], 4)
    for rows in ("a,1\nMax,1\n", "a,1\nMax,0\nAverage,0.5\n", "a,0\nMax,1\nMax,1\nMean,0.7\n"):
        assert set(read(saved("person,score\n" + rows)).table["person"]) == {"a", "Max"}


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_every_like_sheet_is_read_and_the_rest_are_named(tmp_path):
    assert read(CASES / "two_sheets.xlsx").table["person"].tolist() == ["a", "b"]
    log = [["person", "score", "item"], ["a", 1, "x"]]
    sheets = {"Notes": [["Read me"]], "A": log, "B": [row[::-1] for row in log], "Blank": log[:1]}
    path = workbook(tmp_path / "a.xlsx", **sheets, Means=[row[:2] for row in log])
    found = read(path)
    assert len(found.table) == 2
    assert "Sheets read: 'A', 'B'. Sheets left out: 'Notes', 'Blank', 'Means'." in said(found)
    assert len(reading(path, sheets="Means").table) == 1
    with pytest.raises(InputError, match=r"no sheet 'C'.*'Notes', 'A'"):
        reading(path, sheets=["A", "C"])
    with pytest.raises(InputError, match=r"'A', 'B' have different columns.*--sheet"):
        read(workbook(path, A=log, B=[["person", "score", "skill"], log[1]]))


def test_a_workbook_gives_what_it_shows_or_says_why_not():
    assert read(CASES / "literal_percent.xlsx").table["score"].tolist() == [0.85, 0.01]
    with pytest.raises(InputError, match=r"row 2: the score is a formula .* save it again"):
        read(CASES / "uncalculated_formula.xlsx")


@pytest.mark.parametrize(
    ("name", "column"), [("date_and_minutes.csv", "date"), ("newest_first.csv", "Test date")]
)
def test_dates_set_the_order(name, column):
    found = read(CASES / name)
    assert (
        found.table["time"].tolist() == pd.to_datetime(pd.read_csv(CASES / name)[column]).tolist()
    )
    assert f"The order is set by {column!r}" in said(found)


@pytest.mark.parametrize(
    ("source", "times"),
    [
        (CASES / "date_and_time.csv", ["2024-01-31 10:30", "2024-02-01 09:15"]),
        (CASES / "gforms.csv", ["2024-01-31 12:05", "2024-01-31 10:05", "2024-02-01 16:05"]),
        (CASES / "monthyear.csv", ["2023-09-01", "2023-10-01", "2024-01-01"]),
        ("Taken on,Time\n31/01/2024,1:05 PM\n01/02/2024,", ["2024-01-31 13:05", "2024-02-01"]),
        ("date,Time taken\n2024-01-31,10:30\n2024-02-01,9:15", ["2024-01-31", "2024-02-01"]),
        ("date,time\n2024-01-31,12 min\n2024-02-01,9 min", ["2024-01-31", "2024-02-01"]),
        ("date\nSeptember 2023\n10/2023\n2024-W02", ["2023-09-01", "2023-10-01", "2024-01-08"]),
        (
            "time\n2024-01-31 12:00 UTC-3\n2024-01-31 12:00 GMT+5:30",
            ["2024-01-31 15:00", "2024-01-31 06:30"],
        ),
        ("Start,End\n2024-01-01,2024-01-02\n2024-02-01,2024-02-03", ["2024-01-01", "2024-02-01"]),
    ],
)
def test_dates_however_they_are_laid_out(saved, source, times):
    if isinstance(source, str):
        source = saved("person,score," + source.replace("\n", "\na,1,"))
    assert read(source).table["time"].tolist() == list(map(pd.Timestamp, times))


def test_an_unclear_order_is_never_guessed(saved):
    path = saved("person,score,set,done\na,1,2024-01-01,2024-03-01\na,0,2024-01-09,2024-02-01\n")
    with pytest.raises(InputError, match=r"'set', 'done' put .* --column time=NAME"):
        read(path)
    assert reading(path, columns={"time": "done"}).table["time"].dt.month.tolist() == [3, 2]
    assert "time" not in reading(path, columns={"time": ""}).table
    with pytest.raises(InputError, match="a day or a year"):
        read(saved("person,score,date\na,1,Sep-29\na,1,Oct-06\n"))
    enrolled = saved("person,score,time,joined\na,1,2,2024-01-01\na,0,1,2024-01-01\n")
    assert read(enrolled).table["time"].tolist() == [2, 1]


def test_numbered_labels_go_by_their_number(saved):
    assert read(CASES / "week.csv").table["time"].tolist() == [1, 2, 10]
    found = read(saved("person,score,time\na,1,Day 2\na,1,day10\na,1,Week 3\n"))
    assert (found.table["time"].tolist(), found.set_aside["line"].tolist()) == ([2, 10], [4])


def test_rows_at_one_time_keep_the_files_order(saved):
    table = Table(read(CASES / "same_day_items_1_2_10.csv").table)
    assert list(table.items[table.order(np.zeros(3))]) == ["1", "2", "10"]
    assert "newest rows come first" in said(read(saved("person,score,time\na,1,2\na,0,2\na,0,1\n")))


REVIEW = {"reviewerID": "p1", "asin": "a", "overall": 4, "unixReviewTime": 1_400_025_600}
REVIEW |= {"helpful": [3, 4], "summary": "Fine", "reviewText": "It does what the box says it does."}


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [("overall", "rating"), ("asin", "item"), ("reviewerID", "person"), ("reviewText", "text")],
)
def test_a_layout_may_have_a_column_under_our_name(saved, theirs, ours):
    expected = read(saved(json.dumps(REVIEW))).table
    pd.testing.assert_frame_equal(
        read(saved(json.dumps(REVIEW).replace(theirs, ours))).table, expected
    )


def test_copies_of_a_review_count_once_and_stock_phrases_stay(saved):
    good = REVIEW | {"reviewText": "Good", "helpful": [0, 0]}
    voted = REVIEW | {"reviewText": "Awful"}
    records = [each | {"asin": item} for each in (REVIEW, good, voted) for item in "ab"]
    records.append(REVIEW | {"asin": "c", "unixReviewTime": 1_500_000_000})
    found = read(saved("\n".join(map(json.dumps, records))))
    assert found.set_aside["line"].tolist() == [2, 6]
    assert "Copies of a review under other items (2)" in said(found)


def test_assistments_repeats_count_once_and_scaffolding_is_named(saved):
    rows = "1,7,a,1,1,1\n1,7,a,1,1,2\n1,7,b,1,1,1\n2,7,a,0,0,3\n"
    found = read(saved("order_id,user_id,skill_id,correct,original,opportunity\n" + rows))
    assert found.table["skill"].tolist() == ["a", "b", "a"]
    assert "repeat an attempt (1)" in said(found)
    assert "Scaffolding rows (1)" in said(found)


def tabbed(*rows):
    return "\n".join(rows).replace("|", "\t")


def test_datashop_steps(saved):
    header = "Sample|Anon Student Id|Problem Name|Step Name|First Attempt|Step Duration (sec)|"
    header += "KC (Single-KC)|KC (Unique-step)|KC (Topics)"
    steps = ['s1|"Half" of it|x|correct|.|One|k1|add', 's1|"Open|x|unknown|4|One|k2|add']
    steps.append('s1|"Open|y|hint|5|One|k3|.')
    found = read(saved(tabbed(header, *(f"{sample}|{row}" for sample in "AB" for row in steps))))
    table = found.table.fillna({"score": -1, "Step Duration (sec)": -1})
    assert table[["item", "score", "skill", "Step Duration (sec)"]].to_numpy().tolist() == [
        ['"Half" of it', 1, "add", -1],
        ['"Open', -1, "add", 4],
        ['"Open', 0, "(no skill)", 5],
    ]
    assert "The skill is the column 'KC (Topics)'" in said(found)
    assert len(found.set_aside) == 3


def test_datashop_transactions_give_each_steps_first_attempt(saved):
    header = "Anon Student Id|Time|Attempt At Step|Outcome|KC (Mine)|KC Category (Mine)|KC (Mine)"
    rows = [f"s1|2024-01-31 10:00:0{n}|{n}|INCORRECT|b||a" for n in range(1, 9)]
    rows += ["s1|2024-01-31 10:01:00|||||", "s1|2024-01-31 10:02:00|1|CORRECT|a||"]
    found = read(saved(tabbed(header, *rows)))
    assert found.table[["score", "skill"]].to_numpy().tolist() == [[0, "a~~b"], [1, "a"]]
    assert found.rows_read == 10


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.table], ids=["polars", "arrow"])
def test_any_frame_is_as_a_pandas_frame(convert):
    scores = br.simulate_scores(9, seed=1).astype({"person": "category"})
    scores["time"] = pd.to_datetime(scores["time"], unit="D").dt.date
    pd.testing.assert_frame_equal(read_scores(convert(scores)), read_scores(scores))
    fit, expected = (
        br.Tracer().fit(each, "heuristic", seed=1) for each in (convert(scores), scores)
    )
    pd.testing.assert_frame_equal(fit.predict(convert(scores)), expected.predict(scores))


@pytest.mark.parametrize("source", [pl.LazyFrame({"person": ["a"]}), [pd.DataFrame()], 7])
def test_what_is_no_frame_is_named(source):
    with pytest.raises(InputError, match="frame"):
        read(source)


def test_hostile_shapes_are_refused_from_their_first_block(saved):
    with pytest.raises(InputError, match="limit of 2,000 columns"):
        read(CASES / "wide_20000.csv.gz")
    content = b"person,score\na,1\n" + b"\n" * 9_000_000
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", content)
    for each in (packed.getvalue(), gzip.compress(content.replace(b"\n\n", b",\n"))):
        with pytest.raises(InputError, match="limit of 2,000,000 empty lines"):
            read(saved(each))


def test_every_note_is_a_warning_and_a_plain_file_has_none(saved, recwarn):
    with pytest.warns(ReadWarning, match="'Test date'"):
        read_scores(CASES / "newest_first.csv")
    read_scores(saved("person,time,score\na,1,1\n"))
    assert not recwarn

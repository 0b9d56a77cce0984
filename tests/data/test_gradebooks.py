"""However a gradebook is saved, it gives the table of its long form."""

import csv
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

import bayes_review as br
from bayes_review.data.read import ReadOptions, read
from bayes_review.errors import InputError

LONG = """person,item,time,score,max
pupil a,Quiz 1,1,5,10
pupil a,Quiz 2,2,12.5,20
pupil a,Final,3,40,50
pupil b,Quiz 1,1,7,10
pupil b,Quiz 2,2,EX,20
pupil b,Final,3,45,50
"""
BY_HAND = """Student,Quiz 1,Quiz 2,Final,Total
Points Possible,10,20,50,80
pupil a,5,12.5,40,57.5
pupil b,7,EX,45,52
"""
HEADER, MAXIMA, *PUPILS = BY_HAND.splitlines(keepends=True)
PUPILS = "".join(PUPILS)
CANVAS = """Student,ID,SIS User ID,SIS Login ID,Notes,Quiz 1 (11),Quiz 2 (12),Survey (14),\
Final (13),Assignments Current Score,Current Score (2024),Final Grade
,,,,,,Manual Posting,,,,,
    Points Possible,,,,,10.00,20.00,0.00,50.00,(read only),(read only),(read only)
pupil a,101,1,a,3,5.00,12.50,0.00,40.00,71.88,71.88,C
pupil b,102,2,b,4,7.00,EX,0.00,45.00,86.67,86.67,B
"Student, Test",103,,t,,10.00,N/A,,,100,100,A
"""
MOODLE = """First name,Last name,ID number,Email address,Quiz 1 (Real),Quiz 1 (Percentage),\
Quiz 1 (Feedback),Quiz 2 (Percentage),Final (Letter),Final (Percentage),Course total (Percentage),\
Last downloaded from this course
pupil,a,1,a@example.org,5.00,50.00 %,Good,62.50 %,B,80.00 %,71.88 %,1706659200
pupil,b,2,b@example.org,7.00,70.00 %,,-,A,90.00 %,86.67 %,1706659200
"""
CLASSROOM = """Last Name,First Name,Email Address,Final,Quiz 2,Quiz 1
Date,,,"Mar 4, 2024","Jan 8, 2024","Jan 8, 2024"
Points,,,50,20,10
a,pupil,a@example.org,40,12.5,5
b,pupil,b@example.org,45,,7
"""


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, text in sheets.items():
        sheet = book.create_sheet(title)
        for row in csv.reader(io.StringIO(text)):
            sheet.append([float(cell) if cell[:1].isdigit() else cell for cell in row])
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


FORMS = {
    "by hand": BY_HAND,
    "canvas": CANVAS,
    "moodle": MOODLE,
    "classroom": CLASSROOM,
    "dates with no year": CLASSROOM.replace(", 2024", ""),
    "semicolons": BY_HAND.replace(",", ";").replace(".", ","),
    "tabs": BY_HAND.replace(",", "\t"),
    "title rows": "Class 7A\nDate:,12/03/2024\n\n" + BY_HAND,
    "letter case": BY_HAND.replace("Student", "STUDENT").replace(
        "Points Possible", "points possible"
    ),
    "empty rows": BY_HAND.replace("\n", "\n,,,,\n\n"),
    "header again": BY_HAND.replace("pupil b", HEADER + "pupil b"),
    "maxima above": MAXIMA + HEADER + PUPILS,
    "maxima below": HEADER + PUPILS + MAXIMA.replace("Points Possible", "Out of"),
    "max on top": BY_HAND.replace("Points Possible", "Max"),
    "max below": HEADER + PUPILS + MAXIMA.replace("Points Possible", "Max"),
    "maxima in words": BY_HAND.replace("10,20,50", "/10,20 pts,out of 50"),
    "nameless maxima": BY_HAND.replace("Points Possible", ""),
    "maxima in the header": 'Name,Quiz 1 (10),Quiz 2 /20,"Final\nout of 50",Total (80)\n' + PUPILS,
    "fractions": "Name,Quiz 1,Quiz 2,Final\npupil a,5/10,62.5%,40/50\npupil b,7/10,abs,90%\n",
    "statistics": BY_HAND + "Average,6,12.5,42.5,55\nMax,7,12.5,45,57.5\nMin,5,12.5,40,52\n",
    "unknown name column": BY_HAND.replace("Student", "Nom"),
    "unnamed name column": BY_HAND.replace("Student", ""),
    "total called score": BY_HAND.replace("Total", "Score"),
    "workbook": workbook(Marks=BY_HAND.replace("57.5", "=SUM(B3:D3)"), Notes="To do\nReports\n"),
    "two terms": workbook(
        A="Name,Quiz 1 (10),Quiz 2 (20)\npupil a,5,12.5\npupil b,7,\n",
        B="Name,Final\nPoints,50\npupil a,40\npupil b,45\n",
    ),
}


def reading(source, **options):
    return read(source, options=ReadOptions(**options))


@pytest.mark.parametrize("form", FORMS)
def test_a_gradebook_equals_its_long_form(saved, form):
    expected = reading(saved(LONG), out_of="max").table
    found = reading(saved(FORMS[form]), sheets=["A", "B"] if form == "two terms" else None)
    table = found.table.sort_values(["person", "time"], ignore_index=True)
    pd.testing.assert_frame_equal(table, expected)
    assert found.rows_read == len(table) + len(found.set_aside)


def test_a_frame_can_be_a_gradebook_and_is_traced_like_its_long_form():
    log = br.simulate_scores(9, length=4, seed=1)
    wide = log.pivot(index="person", columns="time", values="score").add_prefix("Test ")
    fit = br.Tracer().fit(log, "heuristic", seed=1)
    pd.testing.assert_frame_equal(fit.predict(read(wide).table), fit.predict(log))


def test_classes_on_their_own_sheets_share_the_times(saved):
    table = read(saved(workbook(A=BY_HAND, B=BY_HAND.replace("pupil", "other")))).table
    assert table["time"].tolist() == [1, 2, 3] * 4


def test_every_choice_is_said(saved):
    found = read(saved(CANVAS))
    assert found.layouts == ("Canvas gradebook",)
    notes = " ".join(found.notes)
    for choice in (
        "by 'Student'",
        "'Final', taken from left",
        "10, 20, 50",
        "'Survey (14)'",
        "'EX'",
    ):
        assert choice in notes
    assert found.set_aside["line"].tolist() == [2, 6]


def test_maxima_are_never_guessed(saved):
    path = saved(HEADER + PUPILS)
    with pytest.raises(InputError, match=r"what 'Quiz 1' is out of.*--out-of 20"):
        read(path)
    assert reading(path, out_of=50).table["score"].tolist()[:3] == [0.1, 0.25, 0.8]
    for gap in ("", "#REF!"):
        with pytest.raises(InputError, match="what 'Quiz 2' is out of"):
            read(saved(BY_HAND.replace(",20,", f",{gap},")))
    named = saved(BY_HAND.replace("Points Possible", "Barème"))
    assert reading(named, out_of="barème").table["score"][0] == 0.5


def test_the_best_pupil_may_be_called_max(saved):
    path = saved("Name,A,B\nMax,9,8\nb,4,6\nc,6,3\n")
    assert reading(path, out_of=10).table["score"].tolist()[:2] == [0.9, 0.8]
    assert "out of 9, 8, by the row 'Max'" in read(path).notes[0]


def test_the_order_is_never_guessed_against_the_names(saved):
    for content in ("Name,Test 2,Test 1\na,1,0\n", "Name,Late,Early\nDate,,\na,1,0\n"):
        with pytest.raises(InputError, match="--order right-to-left"):
            read(path := saved(content))
        assert reading(path, order="right-to-left").table["score"].tolist() == [0, 1]
    with pytest.raises(InputError, match="--dates day-first"):
        read(path := saved("Name,01/02/2024,02/01/2024\na,1,0\n"))
    assert reading(path, dates="day-first").table["score"].tolist() == [0, 1]


def test_faults_are_placed_by_line_and_column(saved):
    found = read(saved(BY_HAND.replace("45", "4S")))
    assert found.set_aside[["line", "reason"]].to_numpy().tolist() == [
        [4, "has mark '4S', which is not a number, under 'Final'"]
    ]
    with pytest.raises(InputError, match=r"line 4, under 'Final': .* 450, .* \[0, 50\]"):
        read(saved(BY_HAND.replace("45", "450")))


def test_namesakes_stay_apart(saved):
    content = "Name,ID,Class,A,B\nPoints,,,1,1\nsame,1,x,1,0\nsame,2,y,0,0\nother,3,y,1,1\n"
    table = read(saved(content)).table.drop_duplicates("person")
    assert table[["person", "Class"]].to_numpy().tolist() == [
        ["same (1)", "x"],
        ["same (2)", "y"],
        ["other", "y"],
    ]
    with pytest.raises(InputError, match="line 4: 'same' has a second row"):
        read(saved(content.replace("ID", "Remark")))


def test_numbers_that_are_not_marks_are_left_out():
    marks = pd.DataFrame(np.random.default_rng(1).integers(21, size=(9, 3)), columns=list("ABC"))
    sheet = marks.assign(Summe=marks.sum(axis=1), Age=14, Name=[*"abcdefgh", "Max"])
    table = reading(sheet.assign(**{"No.": range(9), "Late": "yes"}), out_of=20).table
    assert (set(table["item"]), table["person"].nunique()) == (set("ABC"), 9)


@pytest.mark.parametrize(
    "content",
    [
        "Student,try,mark\na,1,1\na,2,0\n",
        "Test,a,b\nFirst,1,0\nSecond,1,1\n",
        "Student,Mark,Out of\na,1,2\n",
    ],
    ids=["log", "transposed", "one test"],
)
def test_other_shapes_are_not_taken_for_gradebooks(saved, content):
    with pytest.raises(InputError, match="--column person=NAME"):
        reading(saved(content), out_of=2)

"""Bad rows are set aside and counted. Bad files get one message."""

import gzip
import io

import pandas as pd
import pytest

from bayes_review.data.read import ReadOptions, read, read_reviews, read_scores
from bayes_review.data.reader.formats.json_lines import MAX_NESTING
from bayes_review.data.reader.formats.records import MAX_RECORD_CHARACTERS
from bayes_review.errors import InputError

HEADER = "person,item,helpful,votes,text\n"
ROWS = "".join(f"p{n},i{n},1,2,Words {n}\n" for n in range(20))
RECORD = '{"person": "p1", "score": 1}\n'
SNAP = "review/userId: p1\nreview/score: 4\nreview/text: Fine\n\n"


def test_bad_rows_are_set_aside_with_their_line(saved):
    bad = 'p1,a,1,1,"Two\nlines"\np1,b,3,1,x\n\np1,c,-1,1,x\n,d,1,1,x\np1,e,1\np1,f,12.000,20,x\n'
    path = saved(HEADER + bad + ROWS)
    reading = read(path)
    assert dict(reading.set_aside[["line", "reason"]].to_numpy()) == {
        4: "has more helpful votes (3) than votes (1)",
        6: "has helpful '-1', which is negative",
        7: "has no person",
        8: "has the wrong number of cells: 3, not 5",
        9: "has helpful '12.000', which is not clearly a whole number of votes",
    }
    assert (reading.rows_read, len(reading.table)) == (26, 21)
    with pytest.warns(UserWarning, match="5 of 26 rows.*line 4"):
        read_reviews(path)


def test_bad_json_lines_are_set_aside(saved):
    reading = read(saved(RECORD + '{"person": \n\n[1]\n' + RECORD))
    assert reading.set_aside["line"].tolist() == [2, 4]
    assert len(reading.table) == 2


def test_more_than_a_small_share_stops_the_reading(saved):
    with pytest.raises(InputError, match=r"6 of 26 rows.*line 22 has more helpful"):
        read(saved(HEADER + ROWS + "p1,i1,3,1,x\n" * 6))


def test_a_repeated_review_counts_once_even_across_files(saved):
    rows = (
        "person,item,time,text,helpful,votes\np1,i1,2024-01-01,Good,{},9\np1,i1,2024-01-01,{},1,9\n"
    )
    reading = read([saved(rows.format(1, "A"), "a.csv"), second := saved(rows.format(2, "B"))])
    assert reading.table["text"].tolist() == ["Good", "A", "B"]
    assert reading.set_aside[["file", "line"]].to_numpy().tolist() == [[str(second), 2]]
    assert reading.items.loc["i1", "reviews"] == 3


@pytest.mark.parametrize("score", ["85", "-0.1"])
def test_a_score_out_of_range_is_refused(saved, score):
    with pytest.raises(InputError, match=rf"line 3.*{score}.*\[0, 1\].*--out-of"):
        read_scores(saved(f"person,score\np1,1\np1,{score}\n"))
    with pytest.raises(InputError, match=rf"row 2.*{score}.*\[0, 1\]"):
        read_scores(pd.DataFrame({"person": "p1", "score": [1, float(score)]}))


@pytest.mark.parametrize("later", ["", 'p9,i9,1,2,"Quoted, well"\n', 'p9,i9,1,2,A screen of 9"\n'])
def test_a_stray_quote_never_swallows_rows(saved, later):
    with pytest.raises(InputError, match="line 2: a quote opens here"):
        read(saved(HEADER + 'p0,i0,1,2,"Open\n' + ROWS + later + ROWS))


def test_a_stray_quote_within_one_line_costs_that_row_at_most(saved):
    reading = read(saved(HEADER + 'p0,i0,1,2,"Fine" indeed\np0,i1,1,2,A 9" screen\n' + ROWS))
    assert reading.set_aside["line"].tolist() == [2]
    assert reading.table["text"][0] == 'A 9" screen'


def workbook():
    pd.DataFrame({"person": ["p1"], "score": [1]}).to_excel(buffer := io.BytesIO(), index=False)
    return buffer.getvalue()


CUT_SHORT = {
    "gzip": gzip.compress((HEADER + ROWS).encode())[:-12],
    "csv": HEADER + ROWS + "p1,i",
    "quoted csv": HEADER + ROWS + 'p1,i1,1,2,"Half a',
    "json": RECORD * 3 + RECORD[:15],
    "snap": SNAP + SNAP[:20],
    "parquet": pd.DataFrame({"person": ["p1"], "score": [1]}).to_parquet()[:-20],
    "xlsx": workbook()[:-200],
}


@pytest.mark.parametrize("container", CUT_SHORT)
def test_a_damaged_file_never_passes_as_a_shorter_one(saved, container):
    with pytest.raises(InputError, match="cut short"):
        read(saved(CUT_SHORT[container]))


@pytest.mark.parametrize(
    ("start", "filler"),
    [
        (HEADER + "p1,i1,1,2,", "a"),
        (HEADER + 'p1,i1,1,2,"', "a" * 99 + "\n"),
        (HEADER + "p1,i1,1,2,", '"' + "a" * 96 + '\n",'),
        (RECORD + '{"text": "', "a"),
        ("\n" + SNAP, "a" * 99 + "\n"),
    ],
    ids=["line", "cell", "cells", "json", "snap"],
)
def test_a_record_past_the_size_limit_is_refused(saved, start, filler):
    with pytest.raises(InputError, match=r"line 2: .* limit of 5,000,000"):
        read(saved(start + filler * (MAX_RECORD_CHARACTERS // len(filler) * 11 // 10)))


def test_a_long_text_within_the_limit_is_read_whole(saved):
    assert len(read(saved(HEADER + "p1,i1,1,2," + "a" * 10**6)).table["text"][0]) == 10**6


def test_nesting_is_limited_but_brackets_in_text_are_not(saved):
    def nested(depth):
        return f'{RECORD[:-2]}, "note": "{"[" * 500}", "more": {"[" * depth}{"]" * depth}}}\n'

    assert len(read(saved(nested(MAX_NESTING - 1))).table) == 1
    with pytest.raises(InputError, match=r"line 2: .* 100 levels"):
        read(saved(RECORD + nested(100_000)))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        (HEADER, "no rows"),
        (b"\xd0\xcf\x11\xe0\x00\x00\x01", "does not look like text"),
        ('[{"person": "p1"}]', "JSON array"),
        ("person,score,Score\np1,1,0\n", "more than one column"),
    ],
)
def test_an_unusable_file_names_the_cause(saved, content, cause):
    with pytest.raises(InputError, match=cause):
        read(saved(content))


def test_unusable_sources_name_the_cause(saved, tmp_path):
    reviews, numbered = saved(HEADER + ROWS), saved("person,score,time\np1,1,1\n", "a.csv")
    dated = saved("person,score,time\np1,1,2024-01-01\n", "b.csv")
    for source, cause in [
        (tmp_path / "absent.csv", "does not exist"),
        (tmp_path, "is a folder"),
        ([reviews, reviews], "named twice"),
        ([reviews, dated], "separately"),
        ([numbered, dated], "one order"),
    ]:
        with pytest.raises(InputError, match=cause):
            read(source)


@pytest.mark.parametrize(
    "option", [{"columns": {"uid": "person"}}, {"out_of": 0}, {"dates": "us"}, {"encoding": "zip"}]
)
def test_a_bad_option_is_named_both_ways(option):
    with pytest.raises(InputError, match=rf"^--.*{next(iter(option))}= in Python"):
        ReadOptions(**option)

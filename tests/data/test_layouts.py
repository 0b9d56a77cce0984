import json

import numpy as np
import pandas as pd
import pytest

from bayes_review.data.read import read, read_reviews, read_scores
from bayes_review.data.reader.layouts import REVIEW_FIELDS
from bayes_review.errors import InputError

DAY = 1_400_025_600  # 14 May 2014
COMMON = {"person": "NA", "item": "0012345678", "time": pd.Timestamp("2014-05-14"), "rating": 4}
AMAZON = {"reviewerID": "NA", "asin": "0012345678", "overall": 4.0, "unixReviewTime": DAY}
AMAZON |= {"summary": "Fine", "reviewText": "It works."}
SAMPLES = {
    "Amazon 2014": (json.dumps(AMAZON | {"helpful": [3, 4]}), 4),
    "Amazon 2018": (json.dumps(AMAZON | {"vote": "3", "style": {"Size:": "L"}}), np.nan),
    "Amazon 2023": (
        '{"rating": 4.0, "title": "Fine", "text": "It works.", "images": [], "asin": "B1", '
        f'"parent_asin": "0012345678", "user_id": "NA", "timestamp": {DAY}000, "helpful_vote": 3}}',
        np.nan,
    ),
    "Amazon Customer Reviews": (
        "customer_id\tproduct_id\tproduct_title\tstar_rating\thelpful_votes\ttotal_votes\t"
        'review_headline\treview_body\treview_date\nNA\t0012345678\t"Open quote\t4\t3\t4\t'
        "Fine\tIt works.\t2014-05-14\n",
        4,
    ),
    "SNAP 2013": (
        "product/productId: 0012345678\nreview/userId: NA\nreview/helpfulness: 3/4\n"
        f"review/score: 4.0\nreview/time: {DAY}\nreview/summary: Fine\nreview/text: It\nworks.\n",
        4,
    ),
    "Books ratings": (
        "Id,Title,User_id,review/helpfulness,review/score,review/time,review/summary,review/text\n"
        f"0012345678,A book,NA,3/4,4.0,{DAY},Fine,It works.\n",
        4,
    ),
    "Fine Food": (
        "Id,ProductId,UserId,HelpfulnessNumerator,HelpfulnessDenominator,Score,Time,Summary,Text\n"
        f"1,0012345678,NA,3,4,4,{DAY},Fine,It works.\n",
        4,
    ),
    "IMDb": (
        "movie,username,rating,helpful,total,date,title,review\n"
        '0012345678,NA,4,3,4,14 May 2014," Fine\n",It works.\n',
        4,
    ),
    "Yelp": (
        '{"user_id": "NA", "business_id": "0012345678", "stars": 4, "useful": 3, '
        '"text": "It works.", "date": "2014-05-14 00:00:00"}',
        np.nan,
    ),
    "plain table": (
        "person,item,time,rating,summary,text,helpful,votes\n"
        "NA,0012345678,2014-05-14,4,Fine,It works.,3,4\n",
        4,
    ),
}


@pytest.mark.parametrize("layout", SAMPLES)
def test_every_review_layout_gives_the_same_row(saved, layout):
    content, votes = SAMPLES[layout]
    reading = read(saved(content))
    row = COMMON | {"summary": None if layout == "Yelp" else "Fine", "text": "It works."}
    row |= {"helpful": 3, "votes": votes, "score": 3 / votes}
    dtypes = ["str", "str", "datetime64[us]", float, "str", "str", float, float, float]
    expected = pd.DataFrame([row]).astype(dict(zip(REVIEW_FIELDS, dtypes, strict=True)))
    if layout == "Amazon 2018":
        expected["censored"] = False
    assert reading.layouts == (layout,)
    pd.testing.assert_frame_equal(reading.table, expected)


@pytest.mark.parametrize(
    ("name", "layout", "rows", "set_aside"),
    [
        ("layouts/amazon2014_one_bad_cell.csv", "Amazon 2014", 201, 1),
        ("layouts/amazon2018_appliances.json.gz", "Amazon 2018", 2277, 2100),
        ("layouts/amazon2018_magazines.json.gz", "Amazon 2018", 2375, 218),
        ("layouts/books_rating.csv", "Books ratings", 300, 38),
        ("layouts/datashop_steps.txt", "DataShop", 600, 0),
        ("layouts/fine_food.csv", "Fine Food", 199, 1),
        ("layouts/snap2013_fine_foods.txt", "SNAP 2013", 207, 5),
        ("amazon2014_digital_music.json.gz", "Amazon 2014", 6908, 0),
        ("assistments2009_test.csv.gz", "ASSISTments", 117_567, 0),
        ("imdb_test.csv.gz", "IMDb", 23_378, 10),
    ],
)
def test_real_files(real_data, name, layout, rows, set_aside):
    reading = read(real_data / name)
    assert reading.layouts == (layout,)
    assert (reading.rows_read, len(reading.set_aside)) == (rows, set_aside)
    assert len(reading.table) == rows - set_aside
    assert reading.table["time"].notna().all()


def test_two_publications_of_the_same_reviews_agree(real_data):
    food = read(real_data / "layouts/fine_food.csv").table
    snap = read(real_data / "layouts/snap2013_fine_foods.txt").table
    numbers = ["item", "time", "rating", "helpful", "votes"]
    pd.testing.assert_frame_equal(food[numbers].head(100), snap[numbers].head(100))


def test_no_votes_is_no_score(saved):
    table = read_reviews(saved(json.dumps(AMAZON | {"helpful": [0, 0]})))
    assert table["votes"].tolist() == [0]
    assert table["score"].isna().all()


def test_counts_without_totals_invent_no_ratio(saved, small_batches):
    records = [AMAZON | {"asin": f"i{n}", "verified": True} for n in range(100)]
    records[-1]["vote"] = "1,204"
    reading = read(saved("\n".join(map(json.dumps, records))))
    assert reading.table["helpful"].tolist() == [0] * 99 + [1204]
    assert reading.table["censored"].tolist() == [True] * 99 + [False]
    assert reading.table[["votes", "score"]].isna().all(axis=None)
    assert "no totals" in " ".join(reading.notes)


def test_datashop_joins_several_skills_and_keeps_rows_with_none(saved):
    rows = ["s1\t1\tb~~a", "s1\t0\ta~~b", "s1\t1\t"]
    table = read_scores(saved("\n".join(["Anon Student Id\tFirst Attempt\tKC (Mine)", *rows])))
    assert table["skill"].tolist() == ["a~~b", "a~~b", "(no skill)"]


def test_equal_rows_in_a_score_log_are_separate_attempts(saved):
    assert len(read_scores(saved("user_id,skill_id,time,correct\n" + "7,01,1,1\n" * 3))) == 3
    assert len(read_scores(saved("person,item,time,score,text\n" + "p,i,1,1,yes\n" * 3))) == 3


def test_an_unknown_layout_lists_the_columns_and_the_option(saved):
    path = saved("Marks for term 1\n\nuid,mark\np1,17\n")
    with pytest.raises(InputError, match=r"'uid', 'mark'.*--column person=NAME.*columns="):
        read_scores(path)
    with pytest.raises(InputError, match="--column score=NAME"):
        read_scores(path, columns={"person": "uid"})
    with pytest.raises(InputError, match="no column 'id'"):
        read_scores(path, columns={"person": "id"})
    table = read_scores(path, columns={"person": "UID", "score": "mark"}, out_of=20)
    assert table.to_dict("list") == {"person": ["p1"], "score": [0.85]}


def test_only_the_person_is_indispensable_in_reviews(saved):
    table = read_reviews(
        saved("who,body\np1,Good\np1,Bad\n"), columns={"person": "who", "text": "body"}
    )
    assert list(table) == list(REVIEW_FIELDS)
    assert table.drop(columns=["person", "text"]).isna().all(axis=None)


def test_own_columns_are_numeric_only_if_all_their_cells_are(saved, small_batches):
    rows = [f"p1,1,{n},{n}.5,{n},0{n}\n" for n in range(400)] + ["p1,1,7,,late,1\n"]
    table = read_scores(saved("person,score,hints,hours,class,zip\n" + "".join(rows)))
    assert table.dtypes.astype(str).tolist()[2:] == ["int64", "float64", "str", "str"]
    assert table.loc[3].tolist() == ["p1", 1, 3, 3.5, "3", "03"]


def test_a_key_that_first_appears_late_is_read(saved, small_batches):
    lines = ['{"person": "p1", "score": 1}'] * 300 + ['{"person": "p1", "score": 0, "skill": "a"}']
    assert read_scores(saved("\n".join(lines)))["skill"].iloc[-1] == "a"


def test_a_frame_is_read_like_a_file_and_left_unchanged():
    frame = pd.DataFrame(
        {"reviewerID": [12.0, 7.0], "asin": ["a", "b"], "helpful": [[1, 2], np.array([0, 0])]},
        index=[5, 5],
    )
    table = read_reviews(frame)
    assert table[["person", "votes"]].to_dict("list") == {"person": ["12", "7"], "votes": [2, 0]}
    assert list(frame) == ["reviewerID", "asin", "helpful"]
    pd.testing.assert_frame_equal(read_reviews(table), table)


def test_scores_can_come_from_reviews_but_not_the_reverse(saved):
    assert read_scores(saved(SAMPLES["IMDb"][0]))["score"].tolist() == [0.75]
    with pytest.raises(InputError, match="log of scores"):
        read_reviews(saved("user_id,correct\n1,1\n"))

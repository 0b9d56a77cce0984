"""Files as people really save them give the result of the clean file, or name the ambiguity."""

import gzip
import io
import unicodedata
import zipfile

import openpyxl
import pandas as pd
import pytest

from bayes_review.data.read import read, read_reviews, read_scores
from bayes_review.data.reader.formats import stream
from bayes_review.errors import InputError

CLEAN = "person,time,score,skill\n007,2024-01-31,0.5,géométrie\np2,2024-02-01,0.125,ratios\n"
EXPECTED = pd.DataFrame(
    {
        "person": ["007", "p2"],
        "time": pd.to_datetime(["2024-01-31", "2024-02-01"]).as_unit("us"),
        "score": [0.5, 0.125],
        "skill": ["géométrie", "ratios"],
    }
)


def dated(first, second):
    return CLEAN.replace("2024-01-31", first).replace("2024-02-01", second)


def zipped(**members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(f"{name}.csv", content)
    return buffer.getvalue()


VARIANTS = {
    "clean": CLEAN,
    **{name: CLEAN.encode(name) for name in ["utf-8-sig", "utf-16", "cp1252"]},
    "utf-16-be": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "separate accents": unicodedata.normalize("NFD", CLEAN),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "spaces": CLEAN.replace(",", " , "),
    "capitals": CLEAN.replace("person,time", "Person,DATE"),
    "title rows": "Results, term 1\nDate,2024\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,,\n \n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "percentages": CLEAN.replace("0.5", "50%").replace("0.125", "12.5 %"),
    "fractions": CLEAN.replace("0.5", "10/20").replace("0.125", "1/8"),
    "day first": dated("31/01/2024", "01/02/2024"),
    "month first": dated("1/31/24", "2/1/24 12:00 AM"),
    "dots": dated("31.01.2024 00:00", "1.2.2024"),
    "month names": dated("31-Jan-24", '"February 1st, 2024"'),
    "time zones": dated("2024-01-31T02:00+02:00", "2024/02/01"),
    "gzip": gzip.compress(CLEAN.encode()),
    "zip": zipped(marks=CLEAN, README="About these marks"),
    "json lines": EXPECTED.to_json(orient="records", lines=True, date_format="iso"),
    "parquet": EXPECTED.to_parquet(),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("variant", VARIANTS)
def test_same_result_as_the_clean_file(saved, variant):
    reading = read(saved(VARIANTS[variant]), kind="scores")
    pd.testing.assert_frame_equal(reading.table, EXPECTED)
    assert reading.set_aside.empty


def test_a_workbook_keeps_what_its_cells_show(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes come first"])
    sheet = book.create_sheet("Marks")
    for row in [
        ["Term 1"],
        [],
        list(EXPECTED),
        *EXPECTED.to_numpy().tolist(),
        ["Average", None, 9],
    ]:
        sheet.append(row)
    sheet["A4"], sheet["C5"] = 7, 12.5
    sheet["A4"].number_format, sheet["C4"].number_format = "000", "0%"
    book.save(path := tmp_path / "marks.xlsx")
    with pytest.warns(UserWarning, match="line 6 .* row of totals"):
        pd.testing.assert_frame_equal(read_scores(path, out_of=100), EXPECTED)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("word", ["Søren", "naïve", "ñ", "€3", "“good”", "Þór", "plain"])
def test_one_word_is_enough_to_settle_the_encoding(saved, word, encoding):
    reading = read(saved(f"person,score\n{word},1\n".encode(encoding)))
    assert reading.table["person"].tolist() == [word]
    assert any("cp1252" in note for note in reading.notes) == (
        encoding == "cp1252" and not word.isascii()
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("sample", [61, 62])
def test_the_encoding_holds_past_the_sample(saved, monkeypatch, encoding, sample):
    monkeypatch.setattr(stream, "ENCODING_SAMPLE_BYTES", sample)
    path = saved(("person,score\n" + "ééé,1\n" * 50).encode(encoding))
    assert set(read_scores(path)["person"]) == {"ééé"}


def test_a_late_change_of_encoding_names_the_option(saved, monkeypatch):
    monkeypatch.setattr(stream, "ENCODING_SAMPLE_BYTES", 10)
    path = saved(CLEAN.encode("cp1252"))
    with pytest.raises(InputError, match="--encoding"):
        read_scores(path)
    pd.testing.assert_frame_equal(read_scores(path, encoding="cp1252"), EXPECTED)


def test_day_and_month_are_never_guessed(saved):
    path = saved(dated("03/02/2024", "01/02/2024"))
    with pytest.raises(InputError, match=r"line 2.*'03/02/2024'.*--dates day-first"):
        read_scores(path)
    assert read_scores(path, dates="day-first")["time"].dt.month.tolist() == [2, 2]
    assert read_scores(path, dates="month-first")["time"].dt.month.tolist() == [3, 1]
    with pytest.raises(InputError, match=r"line 3.*month-first, but others are day-first"):
        read_scores(saved(dated("31/01/2024", "01/30/2024")))
    with pytest.raises(InputError, match="day or the year first"):
        read_scores(saved(dated("24/01/31", "24/02/01")))


@pytest.mark.parametrize("cell", ["45322", "20240131", "1706659200", "1706659200000"])
def test_review_dates_written_as_numbers(saved, cell):
    assert read_reviews(saved(f"person,time\np1,{cell}\n"))["time"][0] == pd.Timestamp("2024-01-31")


def test_a_clock_time_alone_is_not_a_date(saved):
    reading = read(saved(dated("2024-01-31", "10:30")))
    assert reading.set_aside["reason"].tolist() == ["has time '10:30', which is not a date"]


@pytest.mark.parametrize("cell", ["1,204", "1.204", "1 204", "1204.0", "1.204e3", "1,204.00"])
def test_counts_with_separators(saved, cell):
    assert read_scores(saved(f"person;helpful;votes\np1;{cell};2408\n"))["score"][0] == 0.5


def test_several_files_join_with_the_columns_of_all(saved):
    first = saved("person,score,hints\np1,1,2\n", "a.csv")
    second = saved(zipped(b="person,score,skill\np2,0,x\n", c="person,score\np3,1\n"), "b.zip")
    assert read_scores([first, second]).fillna({"hints": -1}).to_dict("list") == {
        "person": ["p1", "p2", "p3"],
        "score": [1, 0, 1],
        "skill": ["(no skill)", "x", "(no skill)"],
        "hints": [2, -1, -1],
    }

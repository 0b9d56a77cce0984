"""Any damaged or odd file gives a table with a full account of its rows, or one InputError."""

import csv
import gzip
import io
import os
import random
import zipfile

import openpyxl
import pandas as pd
import pytest

from bayes_review.data.read import ReadOptions, read
from bayes_review.errors import InputError

ROUNDS = int(os.environ.get("BAYES_REVIEW_DAMAGE_ROUNDS", 10))
LOG = "person,date,time,item,score,max\n" + "".join(
    f"p{n % 3},2024-01-{n + 13},10:{n + 10},i{n},{n % 2},1\n" for n in range(9)
)
TEXTS = {
    "log": LOG,
    "gradebook": "Student,ID,A (10),B,C,Total\nDate,,8 Jan 2024,9 Jan 2024,,\nPoints,,10,20,5,\n"
    + "".join(f"p{n},{n},{n},EX,4.5,9\n" for n in range(6))
    + "Mean,,3,,4.5,\nMax,,5,,4.5,\n",
    "reviews": "person,item,time,text,helpful,votes\n" + 'p1,a,1400025600,"Two\nlines",1,2\n' * 4,
    "datashop": "Sample\tAnon Student Id\tTime\tAttempt At Step\tOutcome\tKC (A)\tKC (A)\n"
    + "All\ts1\t2024-01-31 10:00:00\t1\tHINT\ta\tb\n" * 4,
    "json": '{"reviewerID": "p1", "asin": "a", "helpful": [1, 2], "unixReviewTime": 9}\n' * 4,
    "snap": "review/userId: p1\nreview/helpfulness: 1/2\nreview/text: Fine\n\n" * 4,
}
ODD = [
    *("", " ", '"', "\n", "\r", "\x00", "\t", ",", ";", "-1", "0", "1e999", "9" * 30, "1/0", "%"),
    *("Max", "Total", "Points", "Date", "person", "score", "time", "out_of", "é", "٣", "²", "=1"),
    *(
        "Week 1",
        "Sep-23",
        "31/02/2024",
        "0001-01-01",
        "9999-12-31 23:00 EST",
        "25:61",
        "1:00 GMT+99",
    ),
]


def edited(text, rng):
    """Replace, drop or repeat a few cells, rows or columns."""
    separator = "\t" if "\t" in text else "," if "," in text else " "
    rows = [line.split(separator) for line in text.splitlines()]
    for _ in range(rng.randint(1, 4)):
        row, odd = rng.choice(rows), rng.choice(ODD)
        at = rng.randrange(len(row) + 1)
        match rng.randrange(7):
            case 0:
                rows = rows[: rng.randint(1, len(rows))]
            case 1:
                rows.insert(rng.randrange(len(rows)), row.copy())
            case 2:
                for each in rows[1:]:
                    each[at : at + 1] = [odd]
            case 3:
                for each in rows:
                    del each[at : at + 1]
            case _:
                row[at : at + 1] = [odd]
    return "\n".join(map(separator.join, rows))


def broken(content, rng):
    start = rng.randrange(len(content))
    return content[:start] + rng.choice([b"", rng.randbytes(2) + content[start + 2 :]])


def workbook(text):
    book = openpyxl.Workbook()
    for row in csv.reader(io.StringIO(text.replace("\x00", "").replace("\r", ""))):
        book.active.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def broken_inside(packed, rng):
    with (
        zipfile.ZipFile(io.BytesIO(packed)) as old,
        zipfile.ZipFile(buffer := io.BytesIO(), "w") as new,
    ):
        victim = rng.choice(old.namelist())
        for name in old.namelist():
            new.writestr(name, broken(old.read(name), rng) if name == victim else old.read(name))
    return buffer.getvalue()


DAMAGE = {
    **{name: lambda rng, text=text: edited(text, rng) for name, text in TEXTS.items()},
    "bytes": lambda rng: broken(rng.choice(list(TEXTS.values())).encode(), rng),
    "gzip": lambda rng: broken(gzip.compress(LOG.encode(), mtime=0), rng),
    "parquet": lambda rng: broken(pd.read_csv(io.StringIO(LOG)).to_parquet(), rng),
    "sheet": lambda rng: workbook(edited(TEXTS[rng.choice(["log", "gradebook"])], rng)),
    "xlsx": lambda rng: rng.choice([broken, broken_inside])(workbook(LOG), rng),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", DAMAGE)
def test_a_full_account_or_one_error(saved, kind):
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        path = saved(DAMAGE[kind](rng), f"seed-{seed}")
        try:
            found = read(path, options=ReadOptions(out_of=rng.choice([None, None, 20, "max"])))
        except InputError as error:
            assert path.name in str(error)
            continue
        assert found.rows_read == len(found.table) + len(found.set_aside), seed
        assert found.table["person"].notna().all(), seed
        assert found.table["score"].dropna().between(0, 1).all(), seed
        if kind in ("log", "datashop") and '"' not in (text := path.read_text("utf-8")):
            lines = [line for line in text.split("\n") if line.strip(" \t,")]
            assert found.rows_read == len(lines) - 1 or "header" in " ".join(found.notes), seed

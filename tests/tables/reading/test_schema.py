"""Applying a fitted schema to later tables."""

import re

import numpy as np
import pandas as pd
import polars as pl
import pytest

from tests.tables.helpers import CLEAN, FRAME, assert_clean_features, read, with_cell, write
from tests.tables.reading.test_reading import SAME
from weightkit import TransferWarning, WeightkitError
from weightkit.tables.reading import schema as schema_module

FEATURES = FRAME[["age", "job", "income"]]


@pytest.fixture
def schema():
    return read(CLEAN).schema


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(schema_module, "_CHUNK_ROWS", 25)


def later(schema, content, **options):
    notes = []
    chunks = [X for X, _ in schema.read_chunks(write(content, "later.csv"), notes=notes, **options)]
    return pd.concat(chunks, ignore_index=True), notes


LATER = SAME | {
    "features alone": FEATURES,
    "other columns": FRAME.assign(ill="", site="?", extra="#REF!"),
    "upper case": CLEAN.upper(),
    "other marks": FRAME.to_csv(index=False, na_rep="Null"),
}


@pytest.mark.filterwarnings("ignore:Left out")
@pytest.mark.parametrize("form", LATER)
def test_a_later_table_as_people_save_it_reads_as_the_clean_one(schema, form):
    assert_clean_features(schema.read(write(LATER[form], "later.csv")))


def test_workbooks_and_frames_read_as_the_file_does(schema):
    FRAME.to_excel("later.xlsx", index=False)
    assert_clean_features(schema.read("later.xlsx"))
    as_text = pd.read_csv(write(CLEAN), dtype=str, keep_default_na=False)
    for frame in (FRAME, FRAME.convert_dtypes(), as_text, pl.read_csv("t.csv"), read(CLEAN).X):
        assert_clean_features(schema.transform(frame))
    assert schema.transform(FRAME[7:9]).index.tolist() == [7, 8]
    with pytest.raises(WeightkitError, match="frame with the columns age, income, job"):
        schema.transform(FRAME.to_numpy())


def test_nothing_is_guessed_again():
    frame = FRAME.assign(
        code=["012", "007", "12"] * 20, seen="13/02/2024", income="1.234,5", flag=[True, False] * 30
    )
    schema = read(frame, decimal=",", thousands=".", na="age=0").schema
    X, notes = later(schema, "age;job;income;code;seen;flag\n0,0;farm;1.234;7;01/02/2024;TRUE\n")
    assert X.iloc[0, 1:].tolist() == ["007", "True", 1234, "farm", pd.Timestamp("2024-02-01")]
    assert np.isnan(X["age"][0])
    assert [note[:29] for note in notes] == ["In 1 row, 'age' has no value,"]


def test_flags_describe_a_later_file_that_is_written_another_way():
    schema = read(FRAME.assign(seen="13.02.2024")).schema
    content = "age;job;income;seen\n-7;farm;1234,5;01/02/2024\n"
    with pytest.raises(WeightkitError, match=r"(?s)--decimal ','.*form day\.month\.year.*--month-first"):
        later(schema, content)
    X, _ = later(schema, content, decimal=",", day_first=False, na=["-7", "job=farm"])
    assert X.iloc[0].dropna().tolist() == [1234.5, pd.Timestamp("2024-01-02")]


def test_na_stays_a_category_where_it_was_one():
    schema = read(FRAME.assign(job=["NA", "EU"] * 30, income=1.5), not_na="NA").schema
    assert later(schema, "age,job,income\nNA,NA,?\n")[0].iloc[0].dropna().tolist() == ["NA"]


def test_unseen_categories_and_far_numbers_are_counted_over_all_chunks(schema):
    frame = with_cell(4, "age", -999).assign(job=["pilot", "farm", "diver"] * 20)
    with pytest.warns(TransferWarning) as caught:
        assert schema.read(write(frame))["job"].tolist() == frame["job"].tolist()
    far, unseen = (str(each.message) for each in caught)
    assert re.search(r"In 1 row, 'age' has a number far outside.*--na.*row 4", far)
    assert re.search(r"In 40 rows, 'job' has an unseen category.*row 2, column 'job' holds 'pilot'", unseen)


def test_identifiers_are_not_stored():
    assert "secret" not in repr(read(FRAME.assign(name=[f"secret{n}" for n in range(60)])).schema)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "holds no rows"),
        ("age,job,income\n", {}, "no rows under it"),
        (FRAME[["job", "ill"]], {}, "no column 'age', 'income', which the model needs.*Not used: ill"),
        ("Patients\n" + CLEAN, {}, "--skip-rows 1"),
        (CLEAN.replace("ill", "age"), {}, "two columns named 'age'"),
        (CLEAN + "new,30,farm,1,5,no\n", {}, "row 62, holds 'no' in a column with no name"),
        (CLEAN + "new,30\n", {}, "row 62, ends before column 'job'"),
        (CLEAN + "Total,2000,,90000,\n", {}, "--drop-row 62"),
        (CLEAN + CLEAN, {}, "row 62, repeats the header"),
        (CLEAN, {"drop_row": "99"}, "no data in row 99"),
        (CLEAN, {"keep": ["id"]}, "--keep 'id' is not a column"),
        (CLEAN, {"na": "aeg=0"}, "--na 'aeg' is not a column"),
        (CLEAN.partition("\n")[2], {"no_header": True}, "5 columns. Name them with --names"),
        (FRAME.assign(age=["x", *[30] * 58, "y"]), {}, r"row 2, column 'age' holds 'x'.*row 61 \('y'\)\.$"),
        (FRAME.assign(age="x").drop(columns="job"), {}, "(?s)2 things.*'job'.*'age'.* and 52 more"),
    ],
    ids=range(15),
)
def test_what_cannot_be_read_is_refused_by_name(schema, content, options, message):
    with pytest.raises(WeightkitError, match=message):
        later(schema, content, **options)


@pytest.mark.parametrize(
    "options", [{"names": "site,age,job,income,ill"}, {"no_header": True, "label": "5", "domain": "1"}]
)
def test_files_with_no_header_go_by_the_names_that_fitting_gave(options):
    schema = read(CLEAN.partition("\n")[2], **options).schema
    for frame in (FRAME, FEATURES):
        X, notes = later(schema, frame.to_csv(index=False, header=False))
        assert X[schema.names[1]].tolist() == FRAME["age"].tolist()
        assert "has no header" in notes[0]
    assert len(later(schema, FRAME.set_axis(schema.names, axis="columns"))[0]) == 60
    assert len(later(schema, "farm,30,1500\n", names=",".join(np.take(schema.names, [2, 1, 3])))[0]) == 1


def test_an_empty_row_counts_only_where_it_may_be_a_case(schema):
    X, notes = later(
        schema, "age,job,income\n30,farm,1500\n\n,,\n31,farm,1500\n,,\n40,farm,1\n,,\n", drop_row="7"
    )
    assert X["age"].fillna(0).tolist() == [30, 0, 31]
    assert [note[:15] for note in notes[:3]] == ["Left out 2 rows", "Row 7 of later.", "1 row of later."]
    assert len(later(schema, "id,age,job,income\n1,30,farm,1500\n,,,\n2,31,farm,1500\n")[0]) == 2


def test_a_last_row_may_begin_with_a_known_category():
    schema = read(FRAME.assign(job=["Average", "Good"] * 30)).schema
    assert later(schema, "job,age,income\nAverage,30,1500\n")[0]["job"].tolist() == ["Average"]


def test_a_point_between_thousands_gets_a_note(schema):
    assert "'income' has a number far outside" in later(schema, "age;job;income\n30;farm;1.500\n")[1][0]

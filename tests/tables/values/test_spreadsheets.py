"""A table reads alike before and after it has passed through a spreadsheet."""

import datetime
import re
import zipfile

import attrs
import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.tables.encoding.test_frames import both_ways, by_encoder
from tests.tables.helpers import CLEAN, FRAME, assert_as_clean, read, with_cell, write
from tests.tables.reading.test_typed_files import parquet
from tests.tables.values.test_values import DAYS, workbook
from weightkit import TransferWarning, WeightkitError
from weightkit.tables import Column, Schema

POINTS = np.arange(60) * 1.5 - 5
SERIALS = 45352 + np.arange(60)  # Those of DAYS.


def as_text(frame=FRAME, points=POINTS):
    return write(frame.assign(rate=[f"{each:g}%" for each in points]))


def as_workbook(frame=FRAME, stored=POINTS / 100, form="0.0%", rows=slice(1, None)):
    book = openpyxl.load_workbook(workbook(data=frame.assign(rate=stored)))
    for row in list(book.active.rows)[rows]:
        row[-1].number_format = form
    book.save("t.xlsx")
    return "t.xlsx"


@pytest.mark.parametrize("fitted", [as_text, as_workbook])
@pytest.mark.parametrize("later", [as_text, as_workbook])
def test_a_percentage_is_the_number_that_it_shows(fitted, later):
    table = read(path=fitted())
    assert table.X["rate"].tolist() == table.schema.read(later())["rate"].tolist() == POINTS.tolist()
    assert table.schema.transform(table.X)["rate"].tolist() == POINTS.tolist()
    assert read(path=fitted(), label="rate").y.tolist() == POINTS.tolist()


@pytest.mark.parametrize(
    ("form", "stored"),
    [
        ("0%", POINTS / 100),
        ("0.00%;[Red]\\-0.00%", POINTS / 100),
        ('0.0"%"', POINTS),
        ("0\\%", POINTS),
        ("0_%", POINTS),
    ],
)
def test_only_a_true_percent_format_multiplies(form, stored):
    assert read(path=as_workbook(stored=stored, form=form), decimal=",").X["rate"].tolist() == POINTS.tolist()


def test_a_text_file_and_a_workbook_of_percentages_are_one_table():
    rows = FRAME.drop(columns="site")
    table = read(source=as_text(rows), target_file=as_workbook(rows))
    assert table.X["rate"].tolist() == POINTS.tolist() * 2


def test_cells_that_have_lost_or_gained_the_format_stay_on_the_scale_of_the_others():
    assert read(path=as_workbook(rows=slice(1, 50))).X["rate"].tolist() == POINTS.tolist()
    assert read(path=as_workbook(rows=slice(1, 9))).X["rate"].tolist() == (POINTS / 100).tolist()
    ages = FRAME["age"].tolist()
    assert read(path=as_workbook(stored=ages, rows=slice(1, 2))).X["rate"].tolist() == ages


def test_bare_numbers_are_fractions_only_if_they_are_too_small_for_percentages():
    schema = read(path=as_workbook()).schema
    assert schema.read(write(FRAME.assign(rate=POINTS)))["rate"].tolist() == POINTS.tolist()
    with pytest.warns(TransferWarning, match="read as 50% for 0.5"):
        assert schema.transform(pd.read_excel("t.xlsx"))["rate"].tolist() == POINTS.tolist()
    with pytest.warns(TransferWarning, match="read as 0.5% for 0.5"):
        assert schema.transform(FRAME[:1].assign(rate=1))["rate"].tolist() == [1]


@pytest.mark.parametrize("later", [as_text, as_workbook])
def test_a_percentage_is_a_fraction_among_fractions_and_refused_among_other_numbers(later):
    assert_allclose(read(FRAME.assign(rate=POINTS / 100)).schema.read(later())["rate"], POINTS / 100)
    with pytest.raises(WeightkitError, match=r"-5%'?, where the column's numbers have no unit"):
        read(FRAME.assign(rate=POINTS)).schema.read(later())


def test_the_columns_of_release_0_3_read_what_they_read():
    *_, fitted = read(path=as_text()).schema.columns
    from_text = Schema((attrs.evolve(fitted, median_size=0.0),))
    for later in (as_text, as_workbook):
        assert from_text.read(later())["rate"].tolist() == POINTS.tolist()
    assert from_text.read(write("rate\n0.5\n0.25\n"))["rate"].tolist() == [0.5, 0.25]
    growth = np.linspace(-0.8, 3, 60)
    as_fractions = read(FRAME.assign(rate=growth)).schema  # As it read a workbook's percentages.
    assert_allclose(as_fractions.read(as_workbook(stored=growth))["rate"], growth)
    from_workbook = Schema((Column("rate", "category", categories=("0.1", "0.25")),))
    assert from_workbook.read(as_workbook(FRAME[:2], [0.1, 0.25]))["rate"].tolist() == ["0.1", "0.25"]


@both_ways
@pytest.mark.parametrize("serials", [SERIALS, SERIALS + 0.375, SERIALS.astype(str)])
def test_serial_numbers_and_dates_stand_for_each_other(later_values, serials):
    numbers = serials.astype(float)
    dates = DAYS + pd.to_timedelta(numbers % 1, "D")
    assert_array_equal(later_values(dates, serials), later_values(dates, dates))
    for later in (dates, dates.dt.strftime("%d/%m/%Y %H:%M")):
        assert_array_equal(later_values(numbers, later).ravel(), numbers)


@pytest.mark.parametrize(
    ("fitted", "later", "message"),
    [
        (DAYS, 2024, "not a date"),
        (DAYS, 1.7e9, "not a date"),
        (FRAME["age"], "2024-03-13", "a date, where the column has numbers"),
        (SERIALS, "03/04/2024", "--day-first"),
    ],
)
def test_other_numbers_and_dates_are_not_taken_for_each_other(fitted, later, message):
    with pytest.raises(WeightkitError, match=message):
        read(FRAME.assign(seen=fitted)).schema.read(write(FRAME.assign(seen=later)))


def test_serial_numbers_in_fitting():
    assert read(FRAME.assign(seen=[*DAYS[:50], *SERIALS[50:]])).X["seen"].tolist() == DAYS.tolist()
    assert read(FRAME.assign(seen=[*DAYS[:9], *SERIALS[9:]])).X["seen"].tolist() == SERIALS.tolist()
    assert "may hold a spreadsheet's dates" in read(FRAME.assign(start_date=SERIALS)).notes[0]


def test_a_date_that_is_stored_as_its_digits_is_that_date():
    assert_array_equal(by_encoder(DAYS, DAYS.dt.strftime("%Y%m%d").astype(int)), by_encoder(DAYS, DAYS))


@pytest.mark.parametrize("save", [write, parquet, lambda frame: workbook(data=frame)])
def test_a_date_may_mean_missing(save):
    path = save(FRAME.assign(seen=np.array(["1900-03-01", "2024-03-13"] * 30, dtype="datetime64[us]")))
    table = read(path=path, na="seen=1900-03-01")
    for X in (table.X, table.schema.read(path)):
        assert X["seen"].isna().tolist() == [True, False] * 30


@pytest.mark.parametrize(
    ("stored", "text"),
    [
        ("Ayr_x000D_", "Ayr"),
        ("Ayr_x000d__x000A_Bay", "Ayr Bay"),
        ("_xD83D__xDE00_", "😀"),
        ("a_x005F_x0041_", "a_x0041_"),
        ("max005F_", "max005F_"),
    ],
)
@pytest.mark.parametrize("is_shared", [False, True])
def test_a_workbooks_escapes_are_the_text(stored, text, is_shared):
    path = workbook(data=with_cell(2, "job", "HERE").rename(columns={"age": "age_x000D_"}))
    with zipfile.ZipFile(path) as book:
        parts = {name: book.read(name).decode() for name in book.namelist()}
    if not is_shared:
        sheet = "xl/worksheets/sheet1.xml"
        parts[sheet] = re.sub(
            '<c r="C2".*?</c>', '<c r="C2" t="inlineStr"><is><t>HERE</t></is></c>', parts[sheet]
        )
    with zipfile.ZipFile(path, "w") as book:
        for name, part in parts.items():
            book.writestr(name, part.replace("HERE", stored))
    X = read(path=path).X
    assert (X["job"][0], X.columns[0]) == (text, "age")


def test_names_that_were_fitted_with_their_escapes_are_matched():
    schema = Schema((Column("town_x000D_", "category", categories=("Ayr_x000D_", "King's Lynn")),))
    later = schema.read(workbook(data=pd.DataFrame({"town_x000D_": ["Ayr_x000D_", "King’s Lynn"]})))
    assert later["town_x000D_"].tolist() == ["Ayr_x000D_", "King's Lynn"]


def test_a_first_line_may_name_the_separator():
    assert_as_clean(read("sep=;\r\n" + CLEAN.replace(",", ";")))


CODES = [[7, 12, 130], ["007", "012", "130"], ["7.0", "12.0", "130.0"], ["07", "0012", "130.00"]]


@pytest.mark.parametrize("fitted", CODES)
def test_codes_are_matched_with_or_without_their_zeros(fitted):
    table = read(FRAME.assign(code=fitted * 20), categorical="code")
    for codes in CODES:
        later = FRAME.assign(code=codes * 20)
        for X in (table.schema.read(write(later)), table.schema.transform(later)):
            assert X["code"].tolist() == table.X["code"].tolist()


def test_codes_that_were_fitted_apart_stay_apart():
    schema = read(FRAME.assign(code=["007", "7", "1.50"] * 20), categorical="code").schema
    later = schema.transform(FRAME[:5].assign(code=["007", "7", "7.0", "07", 1.5]))
    assert later["code"].tolist() == ["007", "7", "7", "07", "1.50"]
    with_a_rare_one = pd.Categorical(["007", *["7"] * 59])
    assert_array_equal(by_encoder(with_a_rare_one, ["7", "007"]).ravel(), [0, np.nan])


def test_files_that_each_write_a_code_in_their_own_way_share_it():
    rows = FRAME.drop(columns="site")
    target = workbook(data=rows.assign(code=[7, 12] * 30))
    table = read(source=write(rows.assign(code=["007", "012"] * 30)), target_file=target, categorical="code")
    assert table.X["code"].tolist() == ["007", "012"] * 60
    table = read(source=write(rows.assign(code=["007", "7"] * 30)), target_file=target)
    assert table.X["code"].tolist() == ["007", "7"] * 30 + ["7", "12"] * 30


def test_times_and_dates_that_were_fitted_as_names_match_stored_ones():
    frame = FRAME.assign(shift=["9:30", "17:00"] * 30, term=["2024-01-08", "2024-04-15"] * 30)
    table = read(frame, categorical="term")
    stored = frame.assign(
        shift=[datetime.time(9, 30), datetime.time(17)] * 30, term=pd.to_datetime(frame["term"])
    )
    pd.testing.assert_frame_equal(table.schema.read(workbook(data=stored)), table.X)


def test_full_width_digits_are_a_number():
    assert read(with_cell(2, "income", "－１２．５")).X["income"][0] == -12.5

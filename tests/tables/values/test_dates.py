"""Dates mean the same under every version of pandas, and wherever the computer is."""

import datetime
import time

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from tests.tables.helpers import FRAME, read, write
from tests.tables.reading.test_typed_files import parquet
from tests.tables.values.test_values import workbook
from weightkit.tables import TableEncoder
from weightkit.tables.values.dates import parse_dates

IN_UTC = {
    "2024-07-13T10:00:00+02:00": "2024-07-13 08:00:00",
    "2024-07-13 10:00": "2024-07-13 10:00:00",
    "13 Jul 2024 10:00 GMT": "2024-07-13 10:00:00",
    "Sat, 13 Jan 2024 10:00:05 gmt": "2024-01-13 10:00:05",
    "2024/7/13 9:05 pm -0530": "2024-07-14 02:35:00",
    "2024-07-13": "2024-07-13 00:00:00",
    "July 13, 2024 12:30 AM UTC": "2024-07-13 00:30:00",
    "July 13, 2024 12:30PM+01": "2024-07-13 11:30:00",
    "9999-12-31": "9999-12-31 00:00:00",
    "31 Dec 9999 23:59:59": "9999-12-31 23:59:59",
    "0001-01-01": "0001-01-01 00:00:00",
    "1600-02-29T12:00Z": "1600-02-29 12:00:00",
    "2023-02-29": None,
    "2024-07-13 25:00": None,
    "13 Jul 2024 13:00 AM": None,
}


@pytest.fixture
def in_london(monkeypatch):
    set_zone = getattr(time, "tzset", lambda: None)  # Windows has none.
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Europe/London")
        set_zone()
        yield
    set_zone()


def test_each_time_is_read_by_itself(in_london):
    dates = parse_dates(pd.Series(list(IN_UTC), dtype=object), ())
    expected = [text and datetime.datetime.fromisoformat(text) for text in IN_UTC.values()]
    assert dates.to_numpy().tolist() == expected


ENDS = [datetime.date(9999, 12, 31), datetime.date(2024, 3, 13)] * 30


@pytest.mark.parametrize("save", [write, parquet, lambda frame: workbook(data=frame)])
def test_the_last_date_is_read_from_any_file(save):
    path = save(FRAME.assign(end=ENDS))
    table = read(path=path)
    for X in (table.X, table.schema.read(path)):
        assert X["end"].dt.date.tolist() == ENDS
    assert table.schema.transform(FRAME.assign(end="13 Mar 24"))["end"][0].year == 2024


def test_the_last_date_is_read_from_any_frame():
    pytest.importorskip("pyarrow")
    encoder = TableEncoder("tree").fit(pd.DataFrame({"end": ENDS}))
    for X in (
        pd.DataFrame({"end": ENDS}),
        pd.DataFrame({"end": ENDS}, dtype="date32[pyarrow]"),
        pd.DataFrame({"end": list(map(str, ENDS))}),
        pl.DataFrame({"end": ENDS}),
    ):
        assert_array_equal(encoder.transform(X)[:2, 0], [2932896, 19795])


@pytest.mark.parametrize("zone", ["America/New_York", "Asia/Tokyo", "-05:00"])
def test_the_last_date_may_follow_times_with_a_zone(zone):
    fitted = pd.DataFrame({"end": pd.date_range("2024-03-01", periods=9, tz=zone)})
    encoder = TableEncoder("tree").fit(fitted)
    with pytest.warns(UserWarning, match="a date far outside"):
        days = encoder.transform(pd.DataFrame({"end": ["9999-12-31 23:59:59", "2024-03-01"]}))[:, 0]
    assert days.tolist() == [pytest.approx(2932896.5, abs=0.5), encoder.transform(fitted)[0, 0]]


@pytest.mark.parametrize(
    ("first", "last"), [(1950, 1982), (1935, 2005), (1995, 2005), (2024, 2024), (1945, 1960)]
)
def test_years_of_two_digits_lie_close_together(first, last):
    years = np.linspace(first, last, 60).round().astype(int).tolist()
    frame = FRAME.assign(born=[f"13/03/{year % 100:02}" for year in years])
    table = read(frame)
    assert table.X["born"].dt.year.tolist() == table.schema.transform(frame)["born"].dt.year.tolist() == years
    assert f"{first} to {last}" in table.notes[0]
    assert_array_equal(
        TableEncoder().fit_transform(frame[["born"]]), TableEncoder().fit_transform(table.X[["born"]])
    )

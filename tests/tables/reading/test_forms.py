"""One table, saved in each of its usual forms, is fitted in any of them and read in any other."""

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

from tests.tables.helpers import read, write

N = 30
RNG = np.random.default_rng(0)
VALUES = pd.DataFrame(
    {
        "code": ["007", "012", "130"] * 10,
        "day": pd.date_range("2024-03-01", periods=N, freq="3D"),
        "mass": [np.nan, *RNG.normal(500, 400, N - 1).round(2)],
        "note": [f"seen on ward {n}, doing well" for n in range(N)],
        "paid": [True, False] * 15,
        "price": RNG.uniform(5, 3000, N).round(2),
        "rate": RNG.integers(1, 60, N).astype(float),
        "town": ["Ayr", "São Paulo", "King's Lynn"] * 10,
        "site": ["old"] * 15 + ["new"] * 15,
        "ill": RNG.normal(size=N).round(3),
    }
)
WRITTEN = VALUES.assign(price=VALUES["price"].map("${:,.2f}".format), rate=VALUES["rate"].map("{:g}%".format))


def as_workbook():
    VALUES.assign(code=VALUES["code"].astype(int), rate=VALUES["rate"] / 100).to_excel("t.xlsx", index=False)
    book = openpyxl.load_workbook("t.xlsx")
    for column, form in {"A": "000", "F": '"$"#,##0.00', "G": "0%"}.items():
        for cell in book.active[column]:
            cell.number_format = form
    book.save("t.xlsx")
    return "t.xlsx", {}


def as_parquet():
    pytest.importorskip("pyarrow")
    VALUES.astype({"code": int}).astype({"code": "category", "town": "category"}).to_parquet("t.parquet")
    return "t.parquet", {}


def as_parquet_by_polars():
    pytest.importorskip("pyarrow")
    pl.from_pandas(VALUES).with_columns(pl.col("day").dt.date()).write_parquet("t.parquet")
    return "t.parquet", {}


def as_text(encoding, **dialect):
    return lambda: (write(WRITTEN.to_csv(index=False, **dialect).encode(encoding)), {"encoding": encoding})


FILES = {
    "csv": as_text("utf-8"),
    "windows": as_text("cp1252", sep=";", lineterminator="\r\n", quoting=1),
    "unicode text": as_text("utf-16", sep="\t", date_format="%d %b %Y"),
    "workbook": as_workbook,
    "parquet": as_parquet,
    "parquet by polars": as_parquet_by_polars,
}


def assert_has_the_values(X):
    for name in ("mass", "price", "rate"):
        np.testing.assert_array_equal(X[name], VALUES[name])
    for name in ("day", "note", "town"):
        assert X[name].tolist() == VALUES[name].tolist()
    assert X["code"].astype(int).tolist() == VALUES["code"].astype(int).tolist()
    assert (X["paid"] == "True").tolist() == VALUES["paid"].tolist()


@pytest.mark.parametrize("form", ["csv", "windows", "unicode text", "workbook"])
def test_every_form_reads_as_the_fitted_one(form):
    path, options = FILES[form]()
    table = read(path=path, categorical="code", **options)
    assert_has_the_values(table.X)
    text = write(WRITTEN)
    later = [
        table.schema.transform(X)
        for X in (VALUES, pd.read_csv(text), pl.read_csv(text, try_parse_dates=True))
    ]
    for save in FILES.values():
        path, options = save()
        later.append(table.schema.read(path, **options))
    for X in later:
        assert_has_the_values(X)
        assert X["code"].tolist() == table.X["code"].tolist()


@pytest.mark.parametrize("save", [as_parquet, as_parquet_by_polars])
def test_a_parquet_file_is_fitted_as_the_others_are(save):
    table = read(path=save()[0])
    assert_has_the_values(table.X)
    assert_has_the_values(table.schema.read(write(WRITTEN.assign(rate=VALUES["rate"]))))


def test_stored_times_match_those_shown_without_seconds():
    write(VALUES.assign(shift=["05:01:00", "13:30:00"] * 15).to_csv(index=False))
    table = read(path="t.csv")
    write(VALUES.assign(shift=["5:01", "13:30"] * 15).to_csv(index=False))
    assert table.schema.read("t.csv")["shift"].tolist() == [18060, 48600] * 15


@pytest.mark.parametrize("order", [1, -1])
def test_categories_in_single_precision_match_their_text(order):
    pytest.importorskip("pyarrow")
    frame = VALUES.assign(dose=[0.1, 0.7, 2.3] * 10)
    frame.to_csv("t.csv", index=False)
    frame.astype({"dose": "float32"}).to_parquet("t.parquet")
    fitted, later = ["t.csv", "t.parquet"][::order]
    table = read(path=fitted, categorical="dose")
    assert table.schema.read(later)["dose"].tolist() == table.X["dose"].tolist()

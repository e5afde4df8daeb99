"""What a file stores as a number or a date is that number or date."""

import csv
import decimal
import zipfile

import numpy as np
import pandas as pd
import pytest

from tests.tables.helpers import FRAME, read, with_cell, write
from tests.tables.values.test_values import DAYS, workbook
from weightkit import GradientTransferClassifier, TableModel, WeightkitError
from weightkit.deployment.predictions import write_predictions
from weightkit.tables.reading.schema import Schema
from weightkit.tables.values.cells import Column


def parquet(frame):
    pytest.importorskip("pyarrow")
    frame.to_parquet("t.parquet")
    return "t.parquet"


@pytest.mark.parametrize("save", [parquet, lambda frame: workbook(data=frame)])
def test_a_stored_number_is_that_number_under_any_marks(save):
    path = save(FRAME.assign(income=[decimal.Decimal("1.250"), decimal.Decimal("900")] * 30))
    table = read(path=path, decimal=",", thousands=".")
    assert table.notes == []
    assert table.X["income"].tolist() == table.schema.read(path)["income"].tolist() == [1.25, 900] * 30


def test_a_code_for_missing_matches_in_single_precision():
    frame = FRAME.assign(income=np.array([-99.9, 1.5] * 30, dtype=np.float32))
    table = read(path=parquet(frame), na="income=-99.9")
    for X in (table.X, table.schema.read("t.parquet"), table.schema.transform(frame)):
        assert X["income"].isna().tolist() == [True, False] * 30


@pytest.mark.parametrize("save", [parquet, lambda frame: workbook(data=frame)])
def test_a_duration_is_a_number_of_seconds(save):
    hours = np.arange(60) % 7 * 11
    table = read(path=save(FRAME.assign(wait=pd.to_timedelta(hours, "h"), seen=DAYS)))
    assert table.X["wait"].tolist() == (3600 * hours).tolist()
    assert table.X["seen"].tolist() == DAYS.tolist()


def test_a_code_for_missing_matches_a_stored_number_under_any_marks():
    table = read(path=parquet(FRAME.assign(income=[-99.9, 1.5] * 30)), na="income=-99.9", decimal=",")
    assert table.X["income"].isna().tolist() == [True, False] * 30


def test_a_stored_infinity_is_refused_as_a_written_one_is():
    path = parquet(FRAME.assign(income=[np.inf, *range(59)]))
    with pytest.raises(WeightkitError, match="'income' holds 'inf'"):
        read(path=path)
    assert read(path=path, na="inf").X["income"].isna().sum() == 1


def test_a_duration_that_was_fitted_as_text_stays_text():
    path = parquet(pd.DataFrame({"wait": pd.to_timedelta([90, 3600], "s")}))
    later = Schema((Column("wait", "text"),)).read(path)  # As release 0.2 fitted it.
    assert later["wait"].tolist() == ["0 days 00:01:30", "0 days 01:00:00"]


def test_an_index_is_read_though_a_column_repeats_one_of_its_levels():
    frame = FRAME.assign(id=range(60)).set_index(["job", "id"]).assign(job=FRAME["job"].to_numpy())
    assert read(path=parquet(frame)).X["id"].tolist() == list(range(60))


def test_stored_categories_stay_categories():
    table = read(path=parquet(FRAME.assign(ward=pd.Categorical(["1", "2", "7"] * 20))))
    assert table.X["ward"].tolist() == ["1", "2", "7"] * 20


@pytest.mark.parametrize("codes", [[7, 12, 130], [7, 12, None], [0.5, 1.5, 2]])
def test_stored_categories_of_numbers_stay_categories(codes):
    table = read(path=parquet(FRAME.assign(ward=pd.Categorical(codes * 20))))
    expected = [str(code) for code in codes * 20 if code is not None]
    assert table.X["ward"].dropna().tolist() == expected
    assert table.schema.read(write(FRAME.assign(ward=codes * 20)))["ward"].dropna().tolist() == expected


def test_a_named_range_index_is_kept_as_text_in_every_batch():
    frame = FRAME.iloc[np.arange(20_001) % 60].set_axis(pd.RangeIndex(5, 20_006, name="id"))
    chunks = read(FRAME).schema.read_chunks(parquet(frame), keep=["id"])
    assert pd.concat(kept for _, kept in chunks)["id"].tolist() == list(map(str, range(5, 20_006)))


def with_stored_zero(path, *, is_placeholder):
    with zipfile.ZipFile(path) as book:
        parts = {name: book.read(name) for name in book.namelist()}
    with zipfile.ZipFile(path, "w") as book:
        for name, part in parts.items():
            part = part.replace(b"<v />", b"<v>0</v>").replace(b"<v></v>", b"<v>0</v>")
            book.writestr(name, part if is_placeholder else part.replace(b'fullCalcOnLoad="1"', b""))
    return path


def test_a_formulas_placeholder_is_refused_and_a_computed_zero_is_read():
    frame = with_cell(2, "age", "=1-1")
    with pytest.raises(WeightkitError, match="row 2, column 'age' holds a formula"):
        read(path=with_stored_zero(workbook(data=frame), is_placeholder=True))
    assert read(path=with_stored_zero(workbook(data=frame), is_placeholder=False)).X["age"][0] == 0


def test_a_header_with_no_separator_means_one_column():
    notes = [f"seen on ward {n}; well, or so | it\tseems" for n in range(60)]
    schema = read(FRAME[["site", "ill"]].assign(note=notes)).schema
    for content in ("\n".join(["note", *notes]), pd.DataFrame({"note": notes})):
        assert schema.read(write(content))["note"].tolist() == [note.replace("\t", " ") for note in notes]


@pytest.mark.filterwarnings("ignore:The model is no better")
def test_a_kept_cell_with_a_carriage_return_stays_one_cell():
    model = TableModel(GradientTransferClassifier(n_estimators=1)).fit(read(FRAME))
    write_predictions(model, parquet(FRAME[:1].assign(id="a\r=1+1")), "out.csv", keep=["id"])
    assert pd.read_csv("out.csv")["id"].tolist() == ["a\r=1+1"]


def test_a_long_cell_is_read():
    csv.field_size_limit(2**17)
    assert len(read(with_cell(2, "job", "x" * 150_000)).X["job"][0]) == 150_000


def test_the_last_date_may_stand_beside_seven_decimals():
    table = read(FRAME.assign(seen=["9999-12-31", "2024-03-13 10:00:00.1234567"] * 30))
    assert table.X["seen"][:2].astype(str).str[:22].tolist() == [
        "9999-12-31 00:00:00.00",
        "2024-03-13 10:00:00.12",
    ]


def test_one_column_may_be_the_group_and_the_time():
    table = read(FRAME.assign(day=DAYS), group="day", time="day")
    assert table.groups.tolist() == table.time.tolist()
    assert "day" not in table.X


def test_a_label_may_be_money_and_one_that_is_all_distinct_names_is_refused():
    table = read(FRAME.assign(ill=[f"R${1000 * n:,}" for n in range(60)]))
    assert (table.task, table.y[8]) == ("regression", 8000)
    with pytest.raises(WeightkitError, match=r"60 different values.*write them as numbers"):
        read(FRAME.assign(ill=[f"about {n}" for n in range(60)]))

"""A sheet of checks gives the same labels however a spreadsheet has saved it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from weightkit.core import WeightkitError
from weightkit.deployment.sheets import write_sheet
from weightkit.tables import read_table

ROWS = [31, 4, 17, 9, 22, 12]
PICKED = ["random"] * 4 + ["doubt"] * 2


def save_table(labels=("café", "thé", "=rien"), **columns):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "code": [f"{n:05}" for n in range(40)],
            "barcode": [str(4006381333931000 + 7919 * n) for n in range(40)],
            "size": [f"{size:.5f}" for size in rng.uniform(1000, 3000, 40)],
            "share": [f"{n}%" for n in rng.integers(5, 90, 40)],
            "seen": pd.date_range("2024-03-01 09:05:30", periods=40, freq="D").astype(str),
            "ages": rng.choice(["1-2", "3-4"], 40),
            "open": rng.choice(["true", "false"], 40),
            "remark": rng.choice(["-see, below", "two\nlines", "NA", "Zoë", "東京"], 40),
            "label": np.resize(labels, 40),
            **columns,
        },
        index=range(2, 42),
    )
    frame.to_csv("t.csv", index=False)
    return frame


def blank_sheet(rows=ROWS, path="sheet.csv", **options):
    table = read_table("t.csv", label="label", needs_target=False, keeps_all=True, **options)
    places = pd.MultiIndex.from_product([["t.csv"], rows])
    write_sheet(table.original, pd.Series(PICKED[: len(rows)], places), Path(path))
    return pd.read_csv(path, dtype=str, keep_default_na=False).astype(object)


def read_back(*paths, **options):
    """Return the checked labels and their `picked`, by the table's row."""
    table = read_table("t.csv", label="label", checks=paths or "sheet.csv", needs_target=False, **options)
    rows, is_checked = table.places.get_level_values("row"), table.sample_domain == table.target
    picked = table.side.get("picked", pd.Series(np.nan, range(len(rows))))
    return dict(zip(rows[is_checked], table.y[is_checked], strict=True)), picked.set_axis(
        rows
    ).dropna().to_dict()


def filled_sheet():
    save_table()
    return blank_sheet().assign(true_label=["ok", "café", "OK ", "", "'=rien", "?"])


EXPECTED = {31: "=rien", 4: "café", 17: "café", 22: "=rien"}


def test_the_sheet_has_the_tables_own_cells_and_text_stays_text():
    frame = save_table(row="mine", true_label="theirs")
    sheet = blank_sheet(drop="code")
    own = [*frame.columns[:-2], "row (input)", "true_label (input)"]
    assert list(sheet.columns) == ["row", *own, "picked", "true_label"]
    assert sheet["row"].astype(int).tolist() == ROWS
    assert sheet["code"].tolist() == frame.loc[ROWS, "code"].tolist()
    assert sheet["label"][0] == "'=rien"
    assert set(sheet["true_label"]) == {""}
    assert Path("sheet.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    sheet.assign(true_label="ok").to_csv("sheet.csv", index=False)
    assert read_back(drop="code")[0] == frame.loc[ROWS, "label"].to_dict()


def as_numbers(sheet):
    return sheet.assign(
        row=sheet["row"].astype(int),
        code=sheet["code"].astype(int),
        barcode=sheet["barcode"].astype(float),
        size=sheet["size"].astype(float),
        share=sheet["share"].str.rstrip("%").astype(float) / 100,
        seen=pd.to_datetime(sheet["seen"]),
        open=sheet["open"] == "true",
    )


def in_america(sheet):
    stored = as_numbers(sheet)
    return sheet.assign(
        code=stored["code"],
        barcode=stored["barcode"].map("{:.5E}".format),
        size=stored["size"].map("{:,.2f}".format),
        seen=[f"{time.month}/{time.day}/{time:%y} {time.hour}:{time:%M}" for time in stored["seen"]],
        ages=sheet["ages"].map({"1-2": "2-Jan", "3-4": "4-Mar"}),
        open=sheet["open"].str.upper(),
        remark=sheet["remark"].str.removeprefix("'").replace("NA", ""),
    )


def in_germany(sheet):
    stored = as_numbers(sheet)
    return stored.assign(
        seen=stored["seen"].dt.strftime("%d.%m.%Y"), open=np.where(stored["open"], "WAHR", "FALSCH")
    )


def as_serials(sheet):
    return sheet.assign(seen=(as_numbers(sheet)["seen"] - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1))


@pytest.mark.parametrize(
    ("change", "options"),
    [
        (pd.DataFrame.copy, {"encoding": "utf-8-sig", "lineterminator": "\r\n"}),
        (pd.DataFrame.copy, {"sep": "\t"}),
        (in_america, {}),
        (in_germany, {"sep": ";", "decimal": ","}),
        (as_serials, {}),
        (lambda sheet: sheet.sort_values("size").iloc[:, ::-1], {}),
        (lambda sheet: sheet.drop(index=[3, 5], columns=["label", "remark"]).assign(comment="hm"), {}),
    ],
)
def test_a_resaved_sheet_gives_the_same_checks(change, options):
    change(filled_sheet()).to_csv("sheet.csv", index=False, **options)
    assert read_back() == (EXPECTED, {31: "random", 4: "random", 17: "random", 22: "doubt"})


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_sheet_in_another_encoding_is_refused_with_the_cure(encoding):
    filled_sheet().to_csv("sheet.csv", index=False, encoding=encoding, errors="replace")
    with pytest.raises(WeightkitError, match="save it as 'CSV UTF-8'"):
        read_back()


def test_a_workbook_gives_the_same_checks():
    as_numbers(filled_sheet()).to_excel("sheet.xlsx", index=False, startrow=2)
    assert read_back("sheet.xlsx")[0] == EXPECTED


@pytest.mark.parametrize(
    ("labels", "saved", "typed", "expected"),
    [
        (["007", "010"], {"007": "7", "010": "10"}, "10", "010"),
        (["007", "none", "other"], {"007": "7"}, "7", "007"),
        (["1-2", "3-4"], {"1-2": "2-Jan", "3-4": "4-Mar"}, "4-Mar", "3-4"),
        (["true", "false"], {"true": "WAHR", "false": "FALSCH"}, "FALSCH", "false"),
        (np.arange(40) + 1000.5, {}, "1.234", 1234),
        (np.arange(40) + 0.5, {}, "12,25", 12.25),
        ([f"{n}.5%" for n in range(40)], {}, "12,25%", 12.25),
    ],
)
def test_a_typed_label_is_read_as_the_spreadsheet_wrote_it(labels, saved, typed, expected):
    save_table(labels)
    sheet = in_germany(blank_sheet()).replace({"label": saved}).assign(true_label=[typed, *[""] * 5])
    sheet.to_csv("sheet.csv", index=False, sep=";", decimal=",")
    assert read_back()[0] == {31: expected}


def test_classes_that_a_spreadsheet_merges_are_refused():
    save_table(["007", "7", "8"])
    blank_sheet().replace("007", "7").assign(true_label="7").to_csv("sheet.csv", index=False)
    with pytest.raises(WeightkitError, match="could be the class '007' or '7'"):
        read_back()


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame.iloc[::-1],
        lambda frame: frame.drop(index=2),
        lambda frame: frame.iloc[:20],
        lambda frame: frame.assign(ages="INV-12"),
        lambda frame: frame.assign(label="thé"),
        lambda frame: frame.assign(size=frame["size"].astype(float) + 0.02),
        lambda frame: frame.assign(seen=frame["seen"].str.replace("2024", "2023")),
    ],
)
def test_a_sheet_that_no_longer_matches_the_table_is_refused(change):
    in_america(filled_sheet()).to_csv("sheet.csv", index=False)
    change(save_table()).to_csv("t.csv", index=False)
    with pytest.raises(WeightkitError, match=r"sheet\.csv, row 2, has .* no longer matches the table"):
        read_back()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda sheet: sheet.assign(row=sheet["row"].to_numpy()[::-1]), "no longer matches"),
        (lambda sheet: sheet.assign(row=""), "no such row"),
        (lambda sheet: sheet.drop(columns="true_label"), "no header with the columns"),
        (lambda sheet: sheet[["row", "label", "true_label"]], "none of the table's features"),
        (lambda sheet: sheet.assign(picked="thé"), "'thé' in 'picked'"),
        (lambda sheet: pd.concat([sheet, sheet.assign(true_label="thé")]), "repeats the table's row 31"),
        (lambda sheet: sheet.assign(true_label="wrong"), r"(?s)a mark and no label.*read from sheet\.csv"),
    ],
)
def test_a_slip_in_the_sheet_is_named(change, message):
    change(filled_sheet()).to_csv("sheet.csv", index=False)
    with pytest.raises(WeightkitError, match=message):
        read_back()


def test_sheets_and_a_column_of_checks_add_up_unless_they_disagree():
    save_table(gold=["thé", "", "café"] + [""] * 37)
    blank_sheet().assign(true_label=["ok", "café", "", "", "", ""]).to_csv("sheet.csv", index=False)
    later = blank_sheet([31, 17], "later.csv").assign(picked="doubt")
    later.assign(true_label=["=rien", "ok"]).to_csv("later.csv", index=False)
    checks, picked = read_back("sheet.csv", "later.csv", checked="gold")
    assert checks == {2: "thé", 4: "café", 17: "café", 31: "=rien"}
    assert picked == {4: "random", 17: "doubt", 31: "random"}
    later.assign(true_label="thé").to_csv("later.csv", index=False)
    with pytest.raises(
        WeightkitError, match=r"row 31, disagree: sheet\.csv has 'ok', and later\.csv has 'thé'"
    ):
        read_back("sheet.csv", "later.csv")


@pytest.mark.parametrize("work", [{"true_label": "ok"}, {"comment": "ask Bo"}, {"label": "thé"}])
def test_only_an_untouched_sheet_is_replaced(work):
    save_table()
    blank_sheet([2, 3])
    blank_sheet().assign(**work).to_csv("sheet.csv", index=False, sep=";")
    before = Path("sheet.csv").read_bytes()
    with pytest.raises(WeightkitError, match="someone"):
        blank_sheet()
    assert Path("sheet.csv").read_bytes() == before


def test_a_column_for_each_annotator_is_read_alike():
    frame = save_table(["1,5", "2,5"], bo=["1,50", "", "3"] * 13 + [""])
    frame[["ages", "label", "bo"]].to_csv("t.csv", index=False)
    table = read_table("t.csv", label=["label", "bo"], decimal=",", task="regression", needs_target=False)
    assert list(table.X.columns) == ["ages"]
    np.testing.assert_array_equal(table.answers[:3].astype(float), [[1.5, 1.5], [2.5, np.nan], [1.5, 3]])
    with pytest.raises(WeightkitError, match="only an audit takes"):
        read_table("t.csv", label=["label", "bo"], checked="ages")

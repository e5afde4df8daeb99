import csv
import re
import unicodedata

import numpy as np
import pandas as pd
import pytest

from tests.tables.helpers import CLEAN, FRAME, assert_as_clean, read, with_cell, write
from weightkit import WeightkitError

SEMICOLONS = CLEAN.replace(",", ";")


SAME = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": "\ufeff" + FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "old line ends": CLEAN.replace("\n", "\r"),
    "question marks": FRAME.to_csv(index=False, na_rep="?"),
    "NA": FRAME.to_csv(index=False, na_rep="NA"),
    "blank lines": "\n \n" + CLEAN.replace("\n", "\n\n") + ",,,,\n",
    "spaces": CLEAN.replace(",", " , "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "letter case": FRAME.rename(columns={"site": "SITE", "ill": "Ill ", "job": "Job"}),
    "column order": FRAME.iloc[:, ::-1],
    "separate accents": with_cell(
        FRAME["job"].eq("café").idxmax() + 2, "job", unicodedata.normalize("NFD", "café")
    ),
    "exponents": FRAME.to_csv(index=False, float_format="%.5e"),
    "saved index": FRAME.to_csv(),
    "empty column": FRAME.assign(remarks=""),
}


@pytest.mark.parametrize("form", SAME)
def test_a_table_as_people_save_it_reads_as_the_clean_one(form):
    assert_as_clean(read(SAME[form]))


DOUBTFUL = {
    "title": ("Patients, 2024\n\n" + SEMICOLONS, "--skip-rows 2", {"skip_rows": 2}),
    "title over tabs": ("Patients\n" + CLEAN.replace(",", "\t"), "--skip-rows 1", {"skip_rows": 1}),
    "decimal commas": (
        SEMICOLONS.replace(".", ","),
        "row 2, column 'income'.*--decimal ','",
        {"decimal": ","},
    ),
    "thousands": (
        FRAME.to_csv(index=False, float_format="{:,.2f}".format),
        "--thousands ','",
        {"thousands": ","},
    ),
    "error": (with_cell(5, "income", "#REF!"), "row 5, column 'income'.*--na '#REF!'", {"na": ["#REF!"]}),
    "error in names": (with_cell(7, "job", "#REF!"), "row 7, column 'job'.*--na", {"na": ["job=#REF!"]}),
    "infinity": (with_cell(5, "income", "1e999"), "row 5.*--na 1e999", {"na": ["1e999"]}),
    "no domain": (CLEAN + ",30,farm,1,no\n", "row 62, column 'site'.*--skip-inc", {"skip_incomplete": True}),
    "no label": (CLEAN + "new,30,farm,1,?\n", "row 62, column 'ill'.*--skip-inc", {"skip_incomplete": True}),
    "total": (CLEAN + "Total,2000,,90000,30\n", "--drop-row 62", {"drop_row": ["62"]}),
    "short row": (CLEAN + "new,30\n", "ends before column 'job'.*--drop-row 62", {"drop_row": ["t.csv:62"]}),
    "header twice": (CLEAN + "site,age,job,income,ill\n", "--drop-row 62", {"drop_row": ["62"]}),
    "long row": (CLEAN[:-1] + ",see me\n", "row 61.*--drop 'unnamed 6'", {"drop": ["unnamed 6"]}),
    "latin-1": (CLEAN.encode("cp1252"), "--encoding", {"encoding": "cp1252"}),
    "utf-16": (CLEAN.encode("utf-16"), "--encoding", {"encoding": "utf-16"}),
    "colons": (CLEAN.replace(",", ":"), "--sep", {"sep": ":"}),
    "no header": (CLEAN.partition("\n")[2], "--no-header", {"names": "site,age,job,income,ill"}),
}


@pytest.mark.parametrize("form", DOUBTFUL)
def test_a_doubtful_table_is_refused_with_the_flag_that_mends_it(form):
    content, message, mend = DOUBTFUL[form]
    with pytest.raises(WeightkitError, match=message):
        read(content)
    assert_as_clean(read(content, **mend))


REFUSED = [
    ("", {}, "holds no rows"),
    ("site,ill\n", {}, "no rows under it"),
    ('site,ill\n"old,yes\n', {}, "quotation marks"),
    (CLEAN, {"sep": "::"}, "one character"),
    (CLEAN, {"encoding": "nonsense"}, "--encoding"),
    (CLEAN, {"decimal": ",", "thousands": ","}, "the other one"),
    (CLEAN, {"decimal": ","}, "--decimal '.'"),
    (CLEAN, {"label": "il"}, "Did you mean 'ill'"),
    (CLEAN, {"drop": ["age,jbo"]}, "--drop 'jbo'"),
    (CLEAN, {"drop": ["age,job", "income"]}, "No column is left"),
    (CLEAN, {"drop_row": ["99"]}, "no data in row 99"),
    (CLEAN, {"drop_row": ["last"]}, "FILE:NUMBER"),
    (CLEAN, {"na": ["aeg=0"]}, "--na 'aeg'"),
    (CLEAN, {"names": "a,ill"}, "5 columns, and there are 2 names"),
    (CLEAN, {"domain": "ill"}, "different columns"),
    (CLEAN, {"domain": None}, "--domain COLUMN"),
    (CLEAN, {"target": "nwe"}, "Did you mean 'new'"),
    (CLEAN, {"target": None}, "Name the target"),
    (CLEAN, {"task": "regression"}, "needs numbers"),
    (CLEAN, {"label": "age", "above": 99}, "same in every row"),
    (FRAME.assign(site="new"), {}, "no source"),
    (FRAME.to_csv(sep=" ", index=False), {"sep": "space", "label": "il"}, "Choose from: site, age"),
    (CLEAN.replace("job", "age"), {}, "two columns named 'age'"),
    (with_cell(9, "site", "Old"), {}, "row 9, column 'site' holds 'Old'"),
    (with_cell(9, "ill", "YES."), {}, "row 9, column 'ill'"),
    (with_cell(9, "age", "n.d."), {"label": "age"}, "row 9, column 'age'"),
    (FRAME.assign(age=[f"{age} kg" for age in FRAME["age"]]), {}, "--categorical age"),
    (FRAME.assign(age=["€5", *(f"${age}" for age in FRAME["age"][1:])]), {}, "all in one unit"),
    (FRAME.assign(age=["5%", *FRAME["age"][1:]]), {}, "numbers have no unit"),
    (FRAME.assign(age=["-"] * 57 + ["1", "2", "3"]), {}, "--na -"),
]


@pytest.mark.parametrize(("content", "flags", "message"), REFUSED, ids=[case[2] for case in REFUSED])
def test_what_cannot_be_read_is_refused_with_its_cause(content, flags, message):
    with pytest.raises(WeightkitError, match=re.escape(message)):
        read(content, **flags)


def test_too_many_categories_are_refused():
    frame = pd.concat([FRAME] * 17).assign(job=[f"job {number}" for number in range(1020)])
    with pytest.raises(WeightkitError, match=r"1,020 different values.*--drop job"):
        read(frame)
    assert read(frame[:1000]).X["job"].nunique() == 1000


def test_a_workbook_and_its_sheets():
    path = write("", "t.XLSX")
    with pd.ExcelWriter(path, engine="openpyxl") as book:
        FRAME.to_excel(book, sheet_name="good", index=False, startrow=1, startcol=1)
        with_cell(5, "income", "#DIV/0!").to_excel(book, sheet_name="error", index=False)
        with_cell(2, "income", str(FRAME["income"][0]).replace(".", ",")).to_excel(book, sheet_name="comma")
    assert_as_clean(read(path=path))
    assert_as_clean(read(path=path, sheet="comma", decimal=","))
    with pytest.raises(WeightkitError, match="row 5, column 'income' holds '#DIV/0!'"):
        read(path=path, sheet="error")
    for mark in ("#DIV/0!", "#ERROR!"):
        assert_as_clean(read(path=path, sheet="error", na=mark))
    with pytest.raises(WeightkitError, match="good, error, comma"):
        read(path=path, sheet="data")


def test_parquet_with_its_own_types_and_index():
    pytest.importorskip("pyarrow")
    path = write("", "t.parquet")
    FRAME.astype({"job": "category", "age": "Int32"}).set_index("site").to_parquet(path)
    assert_as_clean(read(path=path))


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet"])
def test_a_damaged_or_absent_file_is_named(name):
    path = write(CLEAN, name)
    with pytest.raises(WeightkitError, match=f"Cannot read {name}"):
        read(path=path)
    path.unlink()
    with pytest.raises(WeightkitError, match=f"no file {name}"):
        read(path=path)


class TestOneFileForEachDomain:
    old, new = FRAME[:30].drop(columns="site"), FRAME[30:].drop(columns="site")

    def read(self, old, new, **flags):
        return read(source=[write(old, "old.csv")], target_file=write(new, "new.csv"), **flags)

    def test_columns_are_matched_by_name(self):
        table = self.read(self.old, self.new.iloc[:, ::-1].rename(columns=str.upper).to_csv(sep=";"))
        assert_as_clean(table)
        assert set(table.sample_domain) == {"old", "new"}

    def test_a_file_with_no_header_takes_the_others(self):
        bare = self.old.to_csv(index=False, header=False)
        assert_as_clean(self.read(bare, self.new, no_header=True))
        assert_as_clean(self.read(bare, self.new, names="age,job,income,ill"))

    def test_columns_go_by_number_when_no_file_has_a_header(self):
        old, new = (frame.to_csv(index=False, header=False) for frame in (self.old, self.new))
        table = self.read(old, new, no_header=True, label="4")
        assert table.X["1"].tolist() == FRAME["age"].tolist()

    def test_a_column_that_one_file_lacks_must_be_dropped(self):
        with pytest.raises(WeightkitError, match=r"old\.csv has no column 'extra'.*--drop 'extra'"):
            self.read(self.old, self.new.assign(extra=1))
        assert_as_clean(self.read(self.old, self.new.assign(extra=1), drop=["extra"]))

    def test_a_row_is_dropped_from_one_file_only(self):
        with pytest.raises(WeightkitError, match="FILE:NUMBER"):
            self.read(self.old, self.new, drop_row=["2"])
        assert len(self.read(self.old, self.new, drop_row=["new.csv:2"]).y) == 59

    def test_files_of_one_name_stay_two_domains(self):
        table = read(source=[write(self.old, "t.csv")], target_file=write(self.new, "t.txt"))
        assert_as_clean(table)

    def test_roles_that_make_no_sense_are_refused(self):
        path = write(CLEAN)
        for flags, message in [
            ({}, "Add --source"),
            ({"source": [path]}, "twice"),
            ({"domain": "site"}, "leave"),
        ]:
            with pytest.raises(WeightkitError, match=message):
                read(target_file=path, **flags)
        with pytest.raises(WeightkitError, match=r"The target has no labelled rows"):
            self.read(self.old, self.new.assign(ill=""), skip_incomplete=True)


@pytest.mark.parametrize(
    ("values", "flags", "task", "first"),
    [
        ([0.0, 1.0], {}, "classification", 0),
        ([0.5, 1.5], {}, "classification", "0.5"),
        ([3, 4, 5], {}, "classification", 3),
        ([3, 4, 5], {"task": "regression"}, "regression", 3.0),
        ([0.5, 1, 2], {}, "regression", 0.5),
        (range(12), {}, "regression", 0.0),
        (range(12), {"task": "classification"}, "classification", 0),
        (range(12), {"categorical": ["ill"]}, "classification", "0"),
        ([2, 0, 1], {"above": 1}, "classification", 1),
    ],
)
def test_the_task_follows_the_label(values, flags, task, first):
    table = read(FRAME.assign(ill=np.resize(values, 60)), **flags)
    assert (table.task, repr(table.y.tolist()[0])) == (task, repr(first))


def test_a_code_for_missing_can_be_given_for_one_column():
    table = read(FRAME.assign(age=["0.0", "1"] * 30, income=[0, 1, 2] * 20), na=["AGE=0"])
    assert table.X.isna().sum().tolist() == [30, 0, 1]


def test_na_can_be_a_name():
    frame = FRAME.replace({"site": {"old": "NA"}})
    with pytest.raises(WeightkitError, match="--not-na 'NA'"):
        read(frame)
    assert read(frame, not_na=["NA"]).sample_domain[0] == "NA"


@pytest.mark.parametrize(
    ("domains", "target"), [(["0", "-1.0"], None), (["a", "Target"], None), ([1, 2], "2.0")]
)
def test_the_target_is_found_in_any_usual_form(domains, target):
    assert_as_clean(read(FRAME.assign(site=np.repeat(domains, 30)), target=target))


@pytest.mark.parametrize(
    ("column", "flags", "note"),
    [
        ({"row": np.arange(60) % 30 * 2 + np.arange(60) // 30}, {}, "'row' differs in nearly every row"),
        ({"patientId": np.arange(60) * 7919 % 1000}, {}, "identifier"),
        ({"name": [f"p{number}" for number in range(60)]}, {}, "identifier"),
        ({"treated": FRAME["ill"].str.upper()}, {}, "'treated' alone gives the label away"),
        ({"dose": FRAME["ill"].eq("yes") + np.arange(60) / 100}, {}, "'dose' alone gives"),
        ({"months": FRAME["age"] * 12}, {"label": "age"}, "'months' alone gives"),
        (
            {"seen": ["01/05/2024", "02/05/2024"] * 30},
            {"strict_dates": False},
            "--day-first or --month-first",
        ),
        (
            {"seen": ["2024-01-05"] * 59 + ["soon"]},
            {"strict_dates": False},
            "row 61, column 'seen' holds 'soon'",
        ),
        ({"seen": ["13/05/24", "02/05/24"] * 30}, {}, "two digits"),
        ({"dose": [-9999, *(100 + np.arange(59) % 9)]}, {}, "row 2, column 'dose' holds -9999 (1 of 60"),
        ({"dose": [*(np.arange(58) % 9), 99, 99]}, {}, "--na dose=99."),
        ({"dose": [-1, *(100 + np.arange(59) % 9)]}, {}, "--na dose=-1."),
        ({"cost": [9999.9, *(np.arange(59) % 20 + 0.5)]}, {"label": "cost"}, "--na cost=9999.9."),
        ({"cost": ["1.234", "987", "850"] * 20}, {}, "--thousands '.'"),
        ({"zip": ["02134", "10001", "94110"] * 20}, {}, "leading zeros"),
        ({"version": ["1.1", "1.10", "1.2"] * 20}, {}, "'1.1' and '1.10', which are read as one"),
        ({"town": ["Ely"] * 59 + ['"']}, {}, "row 61, column 'town' holds a ditto mark"),
        ({"grade": ["a", "b", "c", "1"] * 15}, {}, "some numbers"),
        ({"town": ["Ely"] * 59 + ["ely"]}, {}, "row 61, column 'town' holds 'ely'"),
        ({"site": ["odl"] + ["old"] * 29 + ["new"] * 30}, {}, "row 2, column 'site'"),
    ],
)
def test_a_suspect_column_gets_one_note(column, flags, note):
    notes = [each for each in read(FRAME.assign(**column), **flags).notes if "--task" not in each]
    assert len(notes) == 1
    assert note in notes[0]


def test_ordinary_columns_get_no_note():
    assert read(FRAME.assign(seat=["1st", "2nd", "3rd"] * 20), categorical=["age"]).notes == []
    assert read(FRAME[25:35]).notes == []


def test_the_published_heart_tables_match_the_tidy_one(shared_data):
    files = [shared_data / "raw" / f"processed.{name}.data" for name in ("cleveland", "va")]
    raw = read(source=files[:1], target_file=files[1], label="target", no_header=True, above=0)
    tidy = pd.read_csv(shared_data / "heart.csv").query("domain in ['cleveland', 'va']")
    np.testing.assert_array_equal(raw.X, tidy[raw.X.columns])
    np.testing.assert_array_equal(raw.y, tidy["disease"])

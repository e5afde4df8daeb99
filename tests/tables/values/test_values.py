"""Tables whose cells could be misread in silence."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import sparse
from sklearn.naive_bayes import GaussianNB

from tests.tables.helpers import CLEAN, FRAME, assert_as_clean, read, with_cell, write
from weightkit import WeightkitError
from weightkit.cli.models import named_learner, table_encoder
from weightkit.tables import read_table

DAYS = pd.Series(pd.date_range("2024-03-01", periods=60))


def with_raw_cells(changes):
    lines = [line.split(",") for line in CLEAN.splitlines()]
    for (row, column), text in changes.items():
        lines[row - 1][column] = text
    return "\n".join(map(",".join, lines))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({(10, 4): '"', (30, 4): '"'}, "row 10, .* closed only in row 30"),
        ({(10, 4): '"', (11, 4): '"'}, "row 10, .* closed only in row 11"),
        ({(10, 2): '"', (15, 2): '"'}, "row 10, .* closed only in row 15"),
        ({(10, 0): '"', (15, 0): '"'}, "row 10, .* closed only in row 15"),
        ({(10, 2): '"big', (15, 2): '6"'}, "row 10, .* closed only in row 15"),
        ({(10, 2): '"'}, "row 10: .*ditto"),
    ],
)
def test_a_stray_quotation_mark_swallows_no_rows(changes, message):
    with pytest.raises(WeightkitError, match=message):
        read(with_raw_cells(changes))


def test_a_cell_may_hold_lines_of_prose():
    text = "Well, yes, no, maybe, then\nand, so, on, and, on"
    assert read(with_cell(10, "job", text)).X["job"][8] == text.replace("\n", " ")


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, frame in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = name if "idden" in name else "visible"
        for row in [frame.columns, *frame.astype(object).where(frame.notna(), None).to_numpy()]:
            sheet.append(list(row))
    book.active = len(sheets) - 1
    book.save("t.xlsx")
    return "t.xlsx"


def test_the_first_visible_sheet_is_read_and_the_others_are_listed():
    table = read(path=workbook(hidden=FRAME[::-1], veryHidden=FRAME[::-1], data=FRAME, old=FRAME[::-1]))
    assert_as_clean(table)
    assert table.notes == [
        "Read the sheet 'data' of t.xlsx. --sheet picks another: 'hidden' (hidden), 'veryHidden' "
        "(hidden), 'old'."
    ]


@pytest.mark.parametrize(
    "frame", [FRAME.assign(twice="=B2*2"), with_cell(2, "age", "=1+1"), with_cell(2, "job", "=A2")]
)
def test_formulas_with_no_stored_value_are_named(frame):
    with pytest.raises(WeightkitError, match=r"row 2, column '\w+' holds a formula.*save it"):
        read(path=workbook(data=frame))


def test_na_in_a_workbook_is_missing():
    assert_as_clean(read(path=workbook(data=FRAME.map(lambda cell: "#N/A" if pd.isna(cell) else cell))))


@pytest.mark.parametrize(
    "codes", [["007", "7", "12"], ["1E3", "1000", "5"], [str(2**60), str(2**60 + 1), "5"]]
)
def test_codes_that_numbers_would_merge_stay_apart(codes):
    frame = FRAME.assign(code=codes * 20)
    table = read(frame)
    assert table.X["code"].tolist() == codes * 20
    assert "--numeric code" in table.notes[0]
    assert read(frame, numeric="code").X["code"].nunique() == 2
    assert read(frame, label="code").y.tolist() == codes * 20


def test_a_class_keeps_its_leading_zeros():
    assert read(FRAME.assign(ill=["007", "010"] * 30)).y.tolist() == ["007", "010"] * 30


@pytest.mark.parametrize(
    "form",
    [
        "%d.%m.%Y",
        "%d %b %Y",
        "%m/%d/%Y",
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d-%b-%y",
        "%B %d, %Y",
        "%a, %d %B %Y",
        "%d/%m/%y",
        "%Y-%m-%dT01:00:00+01:00",
        "%m/%d/%Y 12:00 AM",
    ],
)
def test_dates_as_people_write_them(form):
    assert read(FRAME.assign(seen=DAYS.dt.strftime(form))).X["seen"].tolist() == DAYS.tolist()


@pytest.mark.parametrize("days", [["01/02/2024", "03/04/2024"], ["01/01/2024", "02/02/2024"]])
def test_dates_that_could_be_read_two_ways_need_a_flag(days):
    frame = FRAME.assign(seen=days * 30)
    with pytest.raises(WeightkitError, match=r"row 2, column 'seen'.*--day-first or --month-first"):
        read(frame)
    for day_first, form in [(True, "%d/%m/%Y"), (False, "%m/%d/%Y")]:
        assert read(frame, day_first=day_first).X["seen"].dt.strftime(form).tolist() == days * 30


@pytest.mark.parametrize("wrong", ["31.02.2024", "03.13.2024", "2024-13-03", "soon"])
def test_an_impossible_date_is_refused(wrong):
    with pytest.raises(WeightkitError, match=f"row 61, column 'seen' holds '{wrong}', which is not a date"):
        read(FRAME.assign(seen=[*DAYS.dt.strftime("%d.%m.%Y")[:59], wrong]))


def test_sentences_are_text_and_studies_can_use_them_and_dates():
    table = read(FRAME.assign(note=[f"seen on ward {n} today" for n in range(59)] + [""], seen=DAYS))
    assert table.descriptions["note"] == "text of about 5 words, 1 missing"
    assert table.notes == []
    encoder = table_encoder(table.X, None)
    assert np.isfinite(encoder.fit_transform(table.X)).all()
    assert {"note has ward", "seen"} < set(encoder.get_feature_names_out())


def test_many_domains_groups_and_categories_are_read_and_stay_sparse():
    names = [f"n{n}" for n in range(1100)] * 4
    frame = pd.DataFrame({"site": ["new"] * 4 + names[4:], "ill": [0, 1] * 2200, "who": names})
    frame = frame.assign(town=names, street=names, school=names, doctor=names)
    table = read(frame.assign(**{f"x{n}": np.arange(4400) % 7 for n in range(30)}), group="who")
    assert len(set(table.sample_domain)) == 1101
    assert table.groups.tolist() == names
    for learner, is_sparse in [(None, True), (GaussianNB(), False)]:
        assert sparse.issparse(table_encoder(table.X, learner).fit_transform(table.X)) is is_sparse


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("name", ["tree", "forest", "svm", "knn"])
def test_every_common_learner_gets_all_the_categories_of_a_wide_column(name, task):
    X = pd.DataFrame({"shop": pd.Categorical([f"s{n}" for n in range(300)] * 3)})
    learner = named_learner(name, task)
    encoded = table_encoder(X, learner).fit_transform(X)
    assert encoded.shape == (900, 300)
    assert len(learner.fit(encoded, np.arange(900) % 2).predict(encoded)) == 900


def test_the_time_is_a_number_or_a_date_and_no_feature():
    table = read(FRAME.assign(seen=DAYS.dt.strftime("%d.%m.%Y")), time="seen")
    assert_as_clean(table)
    assert (table.time == DAYS).all()
    with pytest.raises(WeightkitError, match="--time needs numbers or dates"):
        read(FRAME.assign(seen="spring"), time="seen")


def test_every_domain_can_be_the_target():
    files = [write(rows.drop(columns="site"), f"{name}.csv") for name, rows in FRAME.groupby("site")]
    for table in (
        read(CLEAN, target=None, each_target=True),
        read_table(*files, label="ill", each_target=True),
    ):
        assert str(table).startswith("Read 60 rows of 2 domains")
    with pytest.raises(WeightkitError, match="leave out --target"):
        read(CLEAN, each_target=True)


def test_one_run_names_every_fault():
    content = with_raw_cells({(4, 1): "old", (9, 1): "n.d.", (6, 3): "#REF!", (8, 4): "", (12, 0): "OLD"})
    with pytest.raises(WeightkitError) as caught:
        read(content + "\nnew,1\nTotal,1,,1,1\n", categorical="jbo")
    for part in [
        "7 things",
        "row 4, column 'age'",
        "row 9 ('n.d.')",
        "row 6, column 'income'",
        "row 8, column 'ill'",
        "row 12, column 'site'",
        "row 62, ends",
        "--drop-row 63",
        "--categorical 'jbo'",
    ]:
        assert part in str(caught.value)


def test_a_refusal_lists_the_other_sheets():
    with pytest.raises(WeightkitError, match=r"(?s)no column 'ill'.*--sheet picks another: 'data'"):
        read(path=workbook(cover=FRAME[["job"]], data=FRAME))

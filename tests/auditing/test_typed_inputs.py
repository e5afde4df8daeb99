"""Labels and checks as people type them get one reading, in Python and in a file."""

import numpy as np
import pandas as pd
import pytest

import weightkit as wk
from tests.auditing.helpers import corrupt, first, people, true_labels
from weightkit.auditing.inputs import read_audit
from weightkit.core import DataError
from weightkit.tables import read_table

N = 300
X = people(N)
TRUTH = true_labels(X, "classification")
Y = corrupt(TRUTH, 0.15)
NAMES = np.array(["login", "billing"], dtype=object)
WORDS, TRUE_WORDS = pd.Series(NAMES[Y], dtype=object), pd.Series(NAMES[TRUTH], dtype=object)
IS_CHECKED = np.arange(N) < 60
CHECKS = TRUE_WORDS.where(IS_CHECKED)
AMOUNTS = pd.Series(np.random.default_rng(3).lognormal(7, 0.5, N).round())


def read(y=WORDS, checked=CHECKS, X=X, **arguments):
    absent = dict.fromkeys(["annotator", "groups", "sample_domain", "target_domain", "task"])
    return read_audit(X, y, checked=checked, **absent | arguments)


def with_cells(labels, cells):
    changed = pd.Series(labels, dtype=object).copy()
    changed[list(cells)] = list(cells.values())
    return changed


@pytest.fixture(params=["python", "file"])
def reading(request, tmp_path):
    """Return a function from labels and checks to the best labels, the checked rows, X and the notes."""

    def in_python(y, checked, X=X):
        sample = read(y, checked, X)
        return sample.y.tolist(), sample.domains.is_target.tolist(), sample.X, " ".join(sample.notes)

    def from_file(y, checked, X=X):
        X.assign(cheap=y, gold=checked).to_csv(tmp_path / "t.csv", index=False)
        table = read_table(tmp_path / "t.csv", label="cheap", checked="gold")
        return table.y.tolist(), (table.sample_domain == "checked").tolist(), table.X, " ".join(table.notes)

    return in_python if request.param == "python" else from_file


@pytest.mark.parametrize("mark", ["ok", "OK ", "Correct", "✓"])
@pytest.mark.parametrize(("y", "truth"), [(NAMES[Y], NAMES[TRUTH]), (Y, TRUTH), (AMOUNTS, AMOUNTS + Y)])
def test_a_word_confirms_the_first_label(reading, mark, y, truth):
    typed = pd.Series(truth, dtype=object).mask(truth == y, mark).where(IS_CHECKED)
    best, is_checked, _, _ = reading(y, typed)
    assert best == np.where(IS_CHECKED, truth, y).tolist()
    assert is_checked == IS_CHECKED.tolist()


def test_ok_is_a_class_where_the_first_labels_have_it(reading):
    names = np.array(["ok", "defect"])
    best, *_ = reading(names[Y], first(np.char.upper(names)[TRUTH], 60))
    assert best == names[np.where(IS_CHECKED, TRUTH, Y)].tolist()


@pytest.mark.parametrize("mark", ["?", "NA", "n/a", "-", "TODO", -1, -1.0, -999])
@pytest.mark.parametrize(("y", "truth"), [(NAMES[Y], NAMES[TRUTH]), (Y, TRUTH), (AMOUNTS, AMOUNTS + Y)])
def test_a_mark_for_no_check_is_no_label(reading, mark, y, truth):
    best, is_checked, _, _ = reading(y, pd.Series(truth, dtype=object).where(IS_CHECKED, mark))
    assert best == np.where(IS_CHECKED, truth, y).tolist()
    assert is_checked == IS_CHECKED.tolist()


def test_minus_one_is_a_label_where_the_first_labels_have_it(reading):
    _, is_checked, _, _ = reading(2 * Y - 1, first(2 * TRUTH - 1, 60))
    assert is_checked == IS_CHECKED.tolist()


@pytest.mark.parametrize(
    ("y", "checked", "cause"),
    [
        (WORDS, TRUE_WORDS.where(TRUTH != Y), "only the corrections were typed.*two classes are swapped"),
        (Y, pd.Series(TRUTH).where((TRUTH != Y) & IS_CHECKED), "only the corrections"),
        (WORDS, IS_CHECKED, "looks like a mask"),
        (Y, IS_CHECKED.astype(int), "looks like a mask"),
        (Y == 1, IS_CHECKED, "looks like a mask"),
        (AMOUNTS, IS_CHECKED.astype(int), "looks like a mask"),
        (AMOUNTS, first(np.ones(N), 60), "looks like a mask"),
        (np.arange(N) % 6, first(1 * (TRUTH == Y), 60), "looks like a mask"),
        (Y, np.where(IS_CHECKED, TRUTH, 0), "or a filler"),
        (Y + 1, np.where(IS_CHECKED, TRUTH + 1, 0), "or a filler"),
        (2 * Y - 1, np.where(IS_CHECKED, 2 * TRUTH - 1, -1), "or a filler"),
        (AMOUNTS, AMOUNTS.where(IS_CHECKED, 0), "or a filler"),
        (WORDS, CHECKS.fillna("pending"), "'pending'.* or a filler"),
        (Y, first(np.ones(N, dtype=int), 60), "as a tick would be"),
        (WORDS, CHECKS.mask(CHECKS == WORDS, "passt"), "'passt'.* not spelt as the first labels are"),
        (WORDS, with_cells(CHECKS, {3: "yes"}), "'yes'.* not spelt as the first labels are"),
        (WORDS, with_cells(CHECKS, {3: "Wrong"}), "'Wrong'.* a mark and no label"),
        (WORDS, with_cells(CHECKS, {3: "login\nbilling"}), "several labels"),
        (WORDS, with_cells(CHECKS, {3: "Billing, login"}), "several labels"),
        (WORDS, with_cells(CHECKS, {3: "login or billing"}), "several labels"),
        (with_cells(WORDS, {3: None}), with_cells(CHECKS, {3: "ok"}), "no one label to confirm"),
    ],
)
def test_checks_that_are_no_true_labels_are_refused(reading, y, checked, cause):
    with pytest.raises(DataError, match=cause):
        reading(y, checked)


def test_rows_picked_for_their_doubt_may_all_be_wrong():
    is_wrong = TRUTH != Y
    sample = read(checked=TRUE_WORDS.where(is_wrong), picked=np.where(is_wrong, "doubt", None))
    assert sample.y.tolist() == TRUE_WORDS.tolist()


@pytest.mark.parametrize("share", [0.2, 0.5])
def test_true_labels_for_every_row_are_no_mask(share):
    truth = (np.random.default_rng(0).random(N) < share).astype(int)
    assert read(corrupt(truth, 0.3), truth).y.tolist() == truth.tolist()


def test_spellings_of_one_class_are_read_as_it(reading):
    variants = ["Login", "login.", " LOGIN", '"login"', "log-in", "**Login**"]
    typed = with_cells(WORDS, dict(zip(WORDS.index[Y == 0][40:], variants * 4, strict=False)))
    best, _, _, notes = reading(typed, CHECKS.str.title())
    assert best == CHECKS.fillna(WORDS).tolist()
    assert "'Login' as 'login'" in notes


@pytest.mark.parametrize(
    "classes",
    [
        ["C", "C++", "C#"],
        ["A", "A-", "A+"],
        ["size <5", "size >5"],
        ["A", "B", "A+B"],
    ],
)
def test_classes_that_only_look_alike_stay_apart(reading, classes):
    y = pd.Series(np.resize(classes, N))
    assert reading(y, y.where(IS_CHECKED))[0] == y.tolist()


def test_the_letters_of_an_alphabet_keep_their_case():
    assert len(read(np.resize([*"abcdefghijABCDEFGHIJ"], N), None).classes) == 20


STRAYS = {
    100: "timeout after 4312 ms",
    101: "timeout after 977 ms",
    102: "I am sorry, but this ticket is unclear to me.",
    103: "Label: login",
    104: "biling",
    **dict.fromkeys(range(105, 109), "login\nbilling"),
}


def test_labels_that_are_no_class_are_named_and_marked():
    sample = read(with_cells(WORDS, STRAYS | dict.fromkeys(range(110, 120), "N/A")))
    assert np.flatnonzero(sample.side["is_stray"]).tolist() == [*STRAYS, *range(110, 120)]
    assert "In 19 rows the label is taken for no class: 'N/A', 'login\\nbilling'" in sample.notes[0]


def test_a_fit_from_a_file_learns_no_stray_label(tmp_path):
    X.assign(cheap=with_cells(WORDS, {0: "error 500", **STRAYS}), gold=CHECKS).to_csv(
        tmp_path / "t.csv", index=False
    )
    table = read_table(tmp_path / "t.csv", label="cheap", checked="gold")
    assert table.y.tolist() == CHECKS.fillna(WORDS).drop(list(STRAYS)).tolist()
    assert set(table.side["first_label"].dropna()) == set(NAMES)


def test_a_rare_class_is_no_stray():
    tail = {100 + row: name for row, name in enumerate(np.repeat([*"pqrstuvw"], [8, 6, 4, 3, 2, 1, 1, 1]))}
    assert "is_stray" not in read(with_cells(WORDS, tail)).side
    assert "is_stray" not in read(with_cells(WORDS, {100: "refund"})).side
    confirmed = {0: "a question about an order"}
    assert "is_stray" not in read(with_cells(WORDS, confirmed), with_cells(CHECKS, confirmed)).side
    assert "is_stray" not in read(pd.Categorical(np.array(["EU", "NA"])[Y]), None).side


@pytest.mark.parametrize("form", ["${:,.0f}", "{:.2f}", "€ {:.0f}"])
def test_amounts_written_as_text_are_numbers(reading, form):
    best, *_ = reading(AMOUNTS.map(form.format), (AMOUNTS + 1).map(form.format).where(IS_CHECKED))
    assert best == (AMOUNTS + IS_CHECKED).tolist()


@pytest.mark.parametrize(
    "y", [AMOUNTS.map("{:.0f} kg".format), with_cells(AMOUNTS.map("${:.0f}".format), {7: "€5"})]
)
def test_amounts_that_cannot_be_read_are_never_classes(reading, y):
    with pytest.raises(DataError, match=r"holds '(\d+ kg|€5)'"):
        reading(y, None)


def test_whole_numbers_mean_the_same_however_they_are_stored():
    three = np.arange(N) % 3
    for y in (three, three.astype(float), three.astype(str)):
        sample = read(y, first(three, 60))
        assert (sample.classes.tolist(), sample.notes) == (np.unique(y).tolist(), ())
    thirty = read(np.arange(N) % 30, None)
    assert len(thirty.classes) == 30
    assert "task='regression' if not" in thirty.notes[0]
    assert read(np.arange(N) % 30, None, task="regression").notes == ()


def test_series_are_matched_by_their_index():
    ids = pd.Index([f"t{row}" for row in range(N)])
    order = np.random.default_rng(0).permutation(N)
    shuffled, checks = X.set_axis(ids).iloc[order], CHECKS.set_axis(ids)
    for checked in (checks, checks.dropna()):
        sample = read(WORDS.set_axis(ids), checked, shuffled, annotator=pd.Series(ids, ids))
        assert sample.y.tolist() == CHECKS.fillna(WORDS)[order].tolist()
        assert sample.side["annotator"].tolist() == shuffled.index.tolist()


@pytest.mark.parametrize("as_given", [lambda frame: frame, pd.DataFrame.to_numpy])
def test_a_series_that_may_be_in_either_order_is_refused(as_given):
    order = np.random.default_rng(0).permutation(N)
    with pytest.raises(DataError, match="checked and X have different indexes"):
        read(WORDS[order], CHECKS, as_given(X.iloc[order]))


def test_a_series_of_bare_values_counts_by_position():
    assert read(X=X.set_axis(range(7, 7 + N))).y.tolist() == CHECKS.fillna(WORDS).tolist()


def test_an_audits_output_and_row_numbers_are_no_features(reading):
    output = {"suggested": TRUE_WORDS, "doubt": 1.0 * (TRUTH != Y), "weight": 0.5, "checked": IS_CHECKED}
    sheet = {"picked": np.where(IS_CHECKED, "random", None), "true_label": CHECKS, "label": WORDS}
    numbers = {"n": np.arange(N) * 4 // 3, "ticket_id": np.arange(N) * 97, "key": [f"T{n}" for n in range(N)]}
    _, _, features, notes = reading(WORDS, CHECKS, X.assign(**output, **sheet, **numbers))
    assert sorted(features) == sorted(X)
    assert "'doubt'" in notes
    assert "(row numbers)" in notes


def test_measurements_and_times_stay(reading):
    table = X.assign(
        weight=X["age"] / 100, day=np.arange(N), price=np.sort(AMOUNTS), checked=X["age"] % 2 == Y
    )
    assert sorted(reading(WORDS, CHECKS, table)[2]) == sorted(table)


def test_copies_of_the_labels_are_no_features():
    assert list(read(X=X.assign(answer=WORDS.str.upper(), gold=CHECKS)).X) == list(X)
    numbers = X[["a", "b"]].to_numpy()
    np.testing.assert_array_equal(read(Y, None, np.column_stack([np.arange(N), numbers, Y])).X, numbers)


def test_groups_that_look_like_items_name_the_column_that_differs():
    items = np.arange(N) // 3
    answers = X.iloc[items].reset_index(drop=True).assign(seconds=X["a"].abs())
    for annotator in (None, np.arange(N) % 3):
        [note] = read(checked=None, X=answers, groups=items, annotator=annotator).notes
        assert "but for 'seconds'" in note
        assert "item=" in note
    assert not read(X=answers, groups=items).notes  # The checks differ within a group.
    assert not read(checked=None, X=answers, item=items).notes
    assert not read(checked=None, X=X.assign(age=items // 2), groups=items).notes


def test_a_column_for_each_annotator_gives_a_row_for_each_answer():
    frame = pd.DataFrame({"ann": WORDS, "bo": TRUE_WORDS, "cy": WORDS.where(X.index % 2 == 0, "NA")})
    frame.loc[[0, 100]] = None
    checked = with_cells(CHECKS, {2: "ok"})
    picked = np.where(X.index < 70, "Random", None)
    sample = read(frame, checked, picked=picked, confidence=X["a"], groups=X["town"])
    side = sample.side.to_frame()
    answers = side.dropna(subset="annotator").pivot(index="row", columns="annotator", values="first_label")
    assert answers.fillna("NA").to_numpy().tolist() == frame.drop([0, 100]).to_numpy().tolist()
    assert side["row"].unique().tolist() == [*range(100), *range(101, N)]
    assert side["item"].tolist() == pd.factorize(side["row"])[0].tolist()
    assert sample.X.equals(X.iloc[side["row"]])
    np.testing.assert_array_equal(side["confidence"], X["a"][side["row"]])
    assert (
        (side["picked"] == "random").tolist() == sample.domains.is_target.tolist() == list(side["row"] < 60)
    )
    assert set(sample.y[side["row"] == 2]) == {WORDS[2]}
    assert sample.notes == ("Left out 1 row with no answer and no check; the first is row 100.",)


def test_minus_one_in_a_matrix_of_answers_is_no_answer():
    matrix = np.column_stack([Y, np.where(X["age"] > 40, TRUTH, -1)])
    assert read(matrix, first(TRUTH, 60)).classes.tolist() == [0, 1]
    assert "-1 is read as a class" in read(matrix, None).notes[0]


def test_a_tuple_may_name_a_group():
    assert len(set(read(groups=pd.Series(zip(X["town"], Y, strict=True))).groups)) == 6


def test_a_row_with_no_item_is_an_item_of_its_own():
    items = read(checked=None, item=["a", "a", None, "", *map(str, range(N - 4))]).side["item"]
    assert items[0] == items[1]
    assert len(set(items)) == N - 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"picked": ["by hand"] * N}, "picked is 'by hand' in row 0"),
        ({"confidence": ["high"] * N}, "confidence is 'high' in row 0"),
        ({"confidence": np.ones((N, 2))}, "confidence has 2 columns and y has 1"),
        ({"y": np.column_stack([Y, Y]), "annotator": Y}, "leave out annotator"),
        ({"y": np.column_stack([Y, 1 - Y]), "checked": first(["ok"] * N, 9)}, "no one label to confirm"),
        ({"y": pd.Series([["login", "billing"]] + [["login"]] * (N - 1))}, "several values in row 0"),
        (
            {"y": WORDS.mask(IS_CHECKED, Y.astype(str)), "checked": None, "sample_domain": -1 * IS_CHECKED},
            "Spell",
        ),
        ({"y": [None] * N}, "y holds no label"),
        ({"y": Y, "checked": IS_CHECKED}, "looks like a mask"),
    ],
)
def test_bad_arguments_are_refused_by_name(arguments, cause):
    with pytest.raises(DataError, match=cause):
        read(**arguments)


def audited(y=WORDS, checked=CHECKS, X=X):
    return wk.audit(X, y, checked=checked, random_state=0)


def test_an_audit_of_a_table_as_it_was_typed_is_that_of_the_clean_one():
    clean = audited()
    typed = CHECKS.mask(CHECKS == WORDS, "ok").fillna("?")
    table = X.assign(row=np.argsort(np.argsort(Y))).join(clean.rows)
    with pytest.warns(wk.TransferWarning):
        found = audited(WORDS.mask(X.index % 4 == 0, WORDS.str.title() + "."), typed, table)
    pd.testing.assert_frame_equal(found.rows, clean.rows)
    assert found.error == clean.error
    assert "Left out of the features" in str(found)


def test_an_audit_never_suggests_a_label_that_is_no_class():
    with pytest.warns(wk.TransferWarning, match="taken for no class"):
        found = audited(with_cells(WORDS, STRAYS))
    assert set(found.rows["suggested"]) == set(found.training_set()[1]) == set(NAMES)
    assert found.rows["label"][list(STRAYS)].tolist() == list(STRAYS.values())


def test_an_audit_keeps_a_row_that_nobody_answered():
    frame = pd.DataFrame({"ann": WORDS, "bo": TRUE_WORDS, "cy": TRUE_WORDS})
    frame.loc[100] = None
    with pytest.warns(wk.TransferWarning, match="no answer and no check"):
        rows = audited(frame).rows
    assert rows.index.equals(X.index)
    assert rows["label"].fillna("none").tolist() == with_cells(TRUE_WORDS, {100: "none"}).tolist()

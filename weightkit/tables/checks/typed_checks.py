"""The checks of first labels, as people type them. Files and Python's arguments get this one reading.

Labels and checks are series of Python objects, with NaN where there is none.
"""

import difflib
import shlex
from typing import Any

import numpy as np
import pandas as pd

from weightkit.core import Task
from weightkit.core.errors import choices
from weightkit.tables.checks.typed_labels import first_few, holds_several, spelling_key, usual_spellings
from weightkit.tables.values.cells import FLAGS
from weightkit.tables.values.columns import as_text
from weightkit.tables.values.messages import Messages, count_of_rows, is_from_file, where
from weightkit.tables.values.notation import MISSING

CHECKED, UNCHECKED = "checked", "unchecked"
"""The domains of a table whose target is its checked rows."""

HOW_TO_CHECK = "It should hold the true label, or 'ok', where a row was checked, and be blank elsewhere."

# Each of these is a mark only where no first label is spelt so.
_CONFIRMATIONS = {"ok", "okay", "correct", "right", "same", "agree", "confirmed", "=", "✓", "✔", "✔️", "✅"}
_REJECTIONS = {"wrong", "incorrect", "notok", "nok", "disagree", "x", "✗", "✘", "❌"}
_NO_CHECK = {"-", "--", "–", "—", "??", "???", "unchecked", "notchecked", "todo", "tbd", "skip", "skipped"}
_NO_CHECK |= {spelling_key(mark) for mark in MISSING}
_CODES_FOR_NO_CHECK = {"-1", "-9", "-99", "-100", "-999", "-9999"}
_ENOUGH_CHECKS = 5


def read_as_meant(
    answers: pd.DataFrame, checks: pd.Series, messages: Messages, *, keep_spellings: bool = False
) -> tuple[pd.DataFrame, pd.Series]:
    """Return the first labels and the checks with one spelling of each class, and with no marks.

    `answers` has the first labels, in one column or in one for each annotator. A check such as ``ok`` becomes
    its row's commonest answer, and one such as ``?`` or -1 becomes no check.
    """
    if not keep_spellings and (spellings := usual_spellings(stacked(answers), checks)):
        merged = first_few(f"{name!r:.40} as {usual!r:.40}" for name, usual in spellings.items())
        messages.notes.append(
            f"Labels that differ only in case, spacing or punctuation are read as one class: {merged}. "
            "If they are two classes, rename one."
        )
        answers = answers.apply(replaced, args=(spellings,))
        checks = replaced(checks, spellings)
    return answers, _without_marks(answers, checks, messages)


def check_the_checks(
    first: pd.Series, checks: pd.Series, task: Task, messages: Messages, picked: Any = None
) -> None:
    """Record a fault where the checks cannot be true labels, and a note where they may not be.

    Both are of one type by now. `picked` says for each row why it was checked, as in the audit. The first
    test that finds a problem ends the search, since the later ones would only find it again.
    """
    has_first = first.notna()
    if _has_filler(first[has_first], checks[has_first], task, messages):
        return
    is_paired = has_first & checks.notna()
    if _are_verdicts(first[is_paired], checks[is_paired], messages):
        return
    if task == "regression":
        return
    if _check_new_classes(first, checks, messages):
        return
    # Rows that were picked for their doubt may well all be wrong, and so are those whose label is a one-off.
    is_informative = is_paired & (first.duplicated(keep=False) | first.isin(checks))
    if picked is not None:
        is_informative &= np.asarray(picked, dtype=object) != "doubt"
    if not is_informative.any():
        return
    if _has_only_corrections(first[is_informative], checks[is_informative], messages):
        return
    _check_for_ticks(first, checks[is_informative], messages)


def commonest_answer(answers: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """Return each row's commonest answer, and whether another is as common."""
    if answers.shape[1] == 1:
        return answers.iloc[:, 0], pd.Series(False, answers.index)
    codes, names = pd.factorize(answers.to_numpy().ravel())
    rows = np.repeat(np.arange(len(answers)), answers.shape[1])
    votes = pd.DataFrame({"row": rows, "code": codes})[codes >= 0].value_counts().reset_index()
    is_leading = votes["count"] == votes.groupby("row")["count"].transform("max")
    leaders = votes[is_leading].groupby("row")["code"]
    # A tie goes to the answer that comes first in the table. A row with no answer gets -1, and so NaN.
    winners = leaders.min().reindex(range(len(answers)), fill_value=-1).to_numpy()
    is_tied = leaders.size().reindex(range(len(answers)), fill_value=0).to_numpy() > 1
    commonest = pd.Series(np.append(names, np.nan)[winners], answers.index, dtype=object)
    return commonest, pd.Series(is_tied, answers.index)


def stacked(answers: pd.DataFrame) -> pd.Series:
    """Return all the answers as one series."""
    return pd.Series(answers.to_numpy(dtype=object).ravel(), dtype=object).dropna()


def replaced(labels: pd.Series, new: dict[Any, Any]) -> pd.Series:
    """Return the labels with some replaced. Unlike pandas' own methods, this converts no type."""
    values = [new.get(label, label) for label in labels.tolist()]
    return pd.Series(values, labels.index, dtype=object, name=labels.name)


def first_cell(cells: pd.Series, wrong: pd.Series) -> str:
    """Name the first cell for which `wrong` holds, and what is in it."""
    position = int(np.argmax(wrong))
    [value] = cells.iloc[[position]].tolist()
    if is_from_file(cells):
        return f"{where(cells, wrong)} holds {value!r:.60}"
    return f"{cells.name} holds {value!r:.60} in row {cells.index[position]}"


def _column(checks: pd.Series) -> str:
    """Name the checks: a file's column, or an argument in Python."""
    if is_from_file(checks):
        return f"The column {checks.name!r}"
    return str(checks.name)


def _without_marks(answers: pd.DataFrame, checks: pd.Series, messages: Messages) -> pd.Series:
    """Return the checks with each confirmation as the label that it confirms, and other marks as NaN."""
    labels = stacked(answers).unique()
    known = set(labels)
    keys = {cell: spelling_key(as_text(cell)) for cell in checks.dropna().unique() if cell not in known}

    def is_among(marks: set[str]) -> pd.Series:
        return checks.isin([cell for cell, key in keys.items() if key.removesuffix(".0") in marks])

    is_unchecked = is_among(_NO_CHECK)
    is_code = is_among(_CODES_FOR_NO_CHECK)
    if is_code.any() and not any(str(label).startswith("-") for label in labels):
        messages.notes.append(
            f"{first_cell(checks, is_code)}. No first label is negative, so that is read as no check, "
            f"in {count_of_rows(int(is_code.sum()))}."
        )
        is_unchecked |= is_code
    is_rejected = is_among(_REJECTIONS)
    if is_rejected.any():
        messages.fault(f"{first_cell(checks, is_rejected)}, which is a mark and no label. {HOW_TO_CHECK}")
    is_confirmed = is_among(_CONFIRMATIONS)
    values = np.where(is_unchecked | is_rejected, np.nan, checks.to_numpy(dtype=object))
    if is_confirmed.any():
        confirmed, is_tied = commonest_answer(answers)
        is_unclear = is_confirmed & (confirmed.isna() | is_tied)
        if is_unclear.any():
            messages.fault(
                f"{first_cell(checks, is_unclear)}, but the row has no one label to confirm. "
                "Write the true label out."
            )
        values = np.where(is_confirmed, confirmed.to_numpy(dtype=object), values)
    return pd.Series(values, checks.index, dtype=object, name=checks.name)


def _has_filler(first: pd.Series, checks: pd.Series, task: Task, messages: Messages) -> bool:
    """Refuse a value that fills most rows whatever their first label, such as a 0 for no check."""
    counts = checks.value_counts()
    if not len(counts) or counts.iloc[0] <= len(checks) / 2:
        return False
    filler = counts.index[0]
    is_filler = checks == filler
    is_first = first == filler
    if task == "regression":
        # A true value that is so common, such as no rain, goes with first labels of its own.
        ranks = first.astype(float).rank(pct=True)
        is_unrelated = abs(ranks[is_filler].mean() - ranks[~is_filler].mean()) < 0.2 or is_filler.all()
        is_suspect = is_unrelated and is_first.mean() < is_filler.mean() / 2
    else:
        is_suspect = not is_first.any() or (checks.notna().all() and _is_unrelated(is_filler, is_first))
    if not is_suspect:
        return False
    cure = f"make it a missing value: pandas.Series({checks.name}).where(is_checked)"
    if is_from_file(checks):
        cure = f"pass --na {shlex.quote(f'{checks.name}={as_text(filler)}')}"
    if task == "classification" and is_first.any():
        cure += ". If every row really was checked, leave any one of them blank"
    messages.fault(
        f"{first_cell(checks, is_filler)}, as in most rows, whatever their first label, so it looks like a "
        f"mask or a filler. {HOW_TO_CHECK} If that value means that the row was not checked, {cure}."
    )
    return True


def _is_unrelated(is_checked_so: pd.Series, is_labelled_so: pd.Series) -> bool:
    """Return whether checks and first labels agree on a class too little for the checks to be true labels."""
    checked, labelled = is_checked_so.mean(), is_labelled_so.mean()
    chance = checked * labelled + (1 - checked) * (1 - labelled)
    if chance > 0.95:  # Both nearly always give this class, so there is nothing to tell by.
        return False
    # Cohen's kappa: 0 for the agreement of chance, and 1 for full agreement.
    kappa = ((is_checked_so == is_labelled_so).mean() - chance) / (1 - chance)
    # Among true labels of which most were filled in, the real ones still agree.
    is_inflated = 1 - checked < (1 - labelled) / 3
    if is_inflated:
        return bool(kappa < 0.4)
    return bool(kappa < 0.1)


def _are_verdicts(first: pd.Series, checks: pd.Series, messages: Messages) -> bool:
    """Refuse checks that are all 0 or 1, as for wrong and right, where most first labels are larger."""
    if len(checks) < _ENOUGH_CHECKS or not checks.isin([0, 1]).all():
        return False
    if (pd.to_numeric(first, errors="coerce") >= 2).mean() <= 0.5:
        return False
    messages.fault(f"{_column(checks)} holds only 0 or 1, so it looks like a mask. {HOW_TO_CHECK}")
    return True


def _check_new_classes(first: pd.Series, checks: pd.Series, messages: Messages) -> bool:
    """Note each checked label that no first label has. Refuse it, and return True, if it is no class."""
    class_sizes = first.value_counts().to_dict()
    names = sorted(map(str, class_sizes))
    keys = set(map(spelling_key, names))
    is_text = any(isinstance(name, str) for name in class_sizes)
    given = checks.dropna()
    is_new = ~given.isin(list(class_sizes))
    n_changed_to_new = (is_new & first[given.index].notna()).sum()
    are_mostly_new = len(given) >= _ENOUGH_CHECKS and (is_new.all() or n_changed_to_new > len(given) / 2)
    for name in given.unique().tolist():
        has_name = given == name
        if isinstance(name, str) and holds_several(name, keys, class_sizes.get(name, 0) / len(first)):
            messages.fault(f"{first_cell(given, has_name)}, which is several labels. Give the row one.")
            return True
        if name in class_sizes:
            continue
        # A yes or a no among other classes says whether the first label is right. A lone Y may be a class.
        is_verdict = spelling_key(str(name)) in FLAGS and len(str(name)) > 1 and keys.isdisjoint(FLAGS)
        has_other_type = isinstance(name, str) != is_text
        if are_mostly_new or is_verdict or has_other_type:
            messages.fault(
                f"{first_cell(given, has_name)}, which is not spelt as the first labels are. {HOW_TO_CHECK} "
                f"{choices(name, names)}"
            )
            return True
        # One row of a new class is common, and in Python is worth no warning unless it may be a slip.
        if (
            is_from_file(checks)
            or has_name.sum() > 1
            or difflib.get_close_matches(str(name), names, cutoff=0.8)
        ):
            messages.notes.append(
                f"{first_cell(given, has_name)}, which no first label does, so it counts as a class of its "
                f"own. {choices(name, names)}"
            )
    return False


def _has_only_corrections(first: pd.Series, checks: pd.Series, messages: Messages) -> bool:
    """Refuse checks that all differ from their first labels. Note it if they are few, or nearly all do."""
    n_differing = int((first != checks).sum())
    if n_differing < max(3, 0.9 * len(checks)):
        return False
    message = (
        f"{_column(checks)} differs from the first label in {n_differing} of {len(checks)} checked rows. "
        "Either only the corrections were typed: then put 'ok' in each row that was checked and found right. "
        "Or nearly all the labels are wrong, as when two classes are swapped: then recode the first labels."
    )
    if n_differing == len(checks) and len(checks) >= _ENOUGH_CHECKS:
        messages.fault(message)
    else:
        messages.notes.append(message)
    return True


def _check_for_ticks(first: pd.Series, checks: pd.Series, messages: Messages) -> None:
    """Refuse a 1 or a yes in every checked row, unless the first labels there bear it out."""
    value = checks.iloc[0]
    agrees = first[checks.index] == value
    means_yes = FLAGS.get(as_text(value).lower()) == 1
    if checks.nunique() > 1 or not means_yes or (~agrees).sum() < _ENOUGH_CHECKS:
        return
    message = f"{_column(checks)} is {value!r} in every checked row, as a tick would be. {HOW_TO_CHECK}"
    # Rows that truly are of this class would have it as their first label well more often than others.
    if agrees.mean() < min(0.75, (first == value).mean() + 0.2):
        messages.fault(message)
    else:
        messages.notes.append(message)

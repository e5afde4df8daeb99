"""The labels and checks that Python hands an audit, put through the reading that a file's get."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from weightkit.core import DataError, Task
from weightkit.core.task import doubt_about_task, guess_task
from weightkit.tables.checks.typed_checks import (
    HOW_TO_CHECK,
    check_the_checks,
    commonest_answer,
    first_cell,
    read_as_meant,
    replaced,
    stacked,
)
from weightkit.tables.values.cells import Column
from weightkit.tables.values.columns import as_cells
from weightkit.tables.values.inference import Inference
from weightkit.tables.values.messages import Messages
from weightkit.tables.values.notation import MISSING, Notation
from weightkit.tables.values.suspects import PADDED

_PLAIN = Notation()
_MOST_NAMES_WITH_DIGITS = 20
_CHECKS_THAT_SHOW_THE_CLASSES = 10


def read_given_labels(
    answers: pd.DataFrame,
    checks: pd.Series,
    picked: Any,
    task: Task | None,
    messages: Messages,
) -> tuple[pd.DataFrame, pd.Series, Task]:
    """Return the first labels, the checks and the task. Numbers are floats, and a class has one spelling."""
    _refuse_mask(answers, checks)
    if answers.shape[1] > 1:
        answers = _without_abstentions(answers, checks, messages)
    answers, checks = read_as_meant(answers, checks, messages)
    messages.raise_faults()
    first = stacked(answers)
    if first.empty:
        raise DataError("y holds no label. Pass the first labels as y, and the true ones as checked.")
    if task is None:
        task = _guess(first, checks, messages)
    if task == "regression":
        unit = _unit_of(first)
        answers = answers.apply(_as_numbers, args=(unit,))
        checks = _as_numbers(checks, unit)
    else:
        alike = _written_alike(first, checks)
        answers, checks = answers.apply(replaced, args=(alike,)), replaced(checks, alike)
    check_the_checks(commonest_answer(answers)[0], checks, task, messages, picked)
    messages.raise_faults()
    return answers, checks, task


def _refuse_mask(answers: pd.DataFrame, checks: pd.Series) -> None:
    """Refuse booleans as the checks of labels that are none. Python takes True for the class 1."""
    if checks.isna().all() or infer_dtype(checks) != "boolean":
        return
    labels = {str(label).lower() for label in stacked(answers).unique()}
    if labels.isdisjoint({"true", "false"}):
        raise DataError(f"checked looks like a mask. {HOW_TO_CHECK} Pass pandas.Series(truth).where(mask).")


def _without_abstentions(answers: pd.DataFrame, checks: pd.Series, messages: Messages) -> pd.DataFrame:
    """Blank the marks for no answer. In a matrix of classes from 0, which has no gaps, that mark is -1."""
    marks: list[Any] = [mark for mark in MISSING if not _is_confirmed(mark, answers, checks)]
    values = set(stacked(answers).unique())
    is_matrix = answers.notna().all(axis=None) and {-1, 0} <= values <= set(range(-1, len(values)))
    if is_matrix and not _is_confirmed(-1, answers, checks):
        n_checks = (checks.notna() & (checks != -1)).sum()
        if len(values) > 3 or n_checks >= _CHECKS_THAT_SHOW_THE_CLASSES:
            marks.append(-1)
            messages.notes.append("In y, -1 is read as no answer. If it is a class, add 1 to every label.")
        else:
            messages.notes.append("In y, -1 is read as a class. If it means no answer, make it NaN.")
    return answers.mask(answers.isin(marks))


def _is_confirmed(mark: Any, answers: pd.DataFrame, checks: pd.Series) -> bool:
    """Return whether the checks use a mark as a class, and not as what fills the unchecked rows."""
    is_mark = checks == mark
    return bool(0 < is_mark.mean() < 0.5 and (answers[is_mark] == mark).any(axis=None))


def _guess(first: pd.Series, checks: pd.Series, messages: Messages) -> Task:
    if infer_dtype(first) == "boolean":
        return "classification"
    numbers = _numbers(first)
    if numbers.notna().mean() <= 0.5:
        # The likes of "5.2 kg" are amounts, and it is for the user to take the unit off.
        is_varied = first.nunique() > _MOST_NAMES_WITH_DIGITS
        return "regression" if is_varied and _infer(first).type == "number" else "classification"
    labels = pd.concat([numbers, _numbers(checks)]).dropna()
    task = guess_task(labels)
    if doubt := doubt_about_task(labels, task):
        messages.notes.append(doubt)
    return task


def _infer(first: pd.Series) -> Column:
    counts = as_cells(first).value_counts()
    inference = Inference(_PLAIN, Messages(), strict_dates=False, is_label=True)
    return inference.infer(pd.Series(counts.index, dtype=object), counts.to_numpy())


def _unit_of(first: pd.Series) -> str | None:
    """Return the currency or percent sign of labels that are text."""
    texts = first[[isinstance(label, str) for label in first.tolist()]]
    return None if texts.empty else _infer(texts).unit


def _numbers(labels: pd.Series, unit: str | None = None) -> pd.Series:
    """Return each label as a finite number, or NaN."""
    if infer_dtype(labels) in ("integer", "floating", "mixed-integer-float", "boolean"):
        numbers = labels.astype(np.float64)
        return numbers.where(np.isfinite(numbers))
    return _PLAIN.numbers(as_cells(labels), unit)


def _as_numbers(labels: pd.Series, unit: str | None) -> pd.Series:
    numbers = _numbers(labels, unit)
    is_unread = numbers.isna() & labels.notna() & ~labels.isin(MISSING)
    if is_unread.any():
        amount = f"amount in {unit}" if unit else "number"
        raise DataError(
            f"{first_cell(labels, is_unread)}, and a regression needs a finite {amount}. "
            "Correct it, or pass decimal= and thousands= to pandas.read_csv. "
            "For classes, pass task='classification'."
        )
    return numbers


def _written_alike(first: pd.Series, checks: pd.Series) -> dict[Any, Any]:
    """Map each way to write a class that is a number or a boolean, such as 1.0 and "1", to the commonest."""
    usual = first.value_counts().index.tolist()
    are_floats = isinstance(usual[0], float)
    commonest: dict[Any, Any] = {}
    alike = {}
    for name in dict.fromkeys([*usual, *checks.dropna().unique()]):
        key, written = _value_of(name), name
        if isinstance(name, float) and name.is_integer() and not are_floats:
            written = int(name)  # The gaps among the checks made it a float.
        alike[name] = commonest.setdefault(key, written)
    return alike


def _value_of(name: Any) -> Any:
    """Return the number or the boolean that a text spells, or else the name. 007 is a code, and not 7."""
    if not isinstance(name, str) or PADDED.fullmatch(name):
        return name
    if name.lower() in ("true", "false"):
        return name.lower() == "true"
    try:
        return float(name) if any(map(str.isdigit, name)) else name
    except ValueError:
        return name

"""From the arguments of `audit` to a `Sample` whose target rows are the checked ones."""

from collections.abc import Hashable, Iterator
from typing import Any

import attrs
import numpy as np
import pandas as pd

from weightkit.auditing.alignment import by_row, in_order
from weightkit.auditing.given_features import as_table, note_on_items, without_non_features
from weightkit.auditing.given_labels import read_given_labels
from weightkit.core import DataError, Features, Floats, Indices, Sample, Task
from weightkit.core.arrays import count_rows, take_rows
from weightkit.core.domains import TARGET, Domains, read_domains
from weightkit.core.folds import read_picked
from weightkit.core.sample import ANY_TASK
from weightkit.core.validation import read_groups, read_sample, sliceable
from weightkit.labels.evidence import disagreeing_checks, items_of
from weightkit.reporting.wording import counted, listed
from weightkit.tables.checks.typed_checks import commonest_answer
from weightkit.tables.checks.typed_labels import describe_strays, stray_labels
from weightkit.tables.values.columns import as_cells, split_columns
from weightkit.tables.values.messages import Messages
from weightkit.tables.values.notation import Notation

_MIN_LABELS = 10
_PLAIN = Notation()


@attrs.frozen(eq=False, slots=False, repr=False)
class AuditSample(Sample):
    """A sample, with `notes` on how the user's arguments were read."""

    notes: tuple[str, ...] = ()


def read_audit(
    X: Any,
    y: Any,
    *,
    checked: Any,
    annotator: Any,
    groups: Any,
    item: Any = None,
    picked: Any = None,
    confidence: Any = None,
    sample_domain: Any,
    target_domain: Hashable,
    task: Task | None,
) -> AuditSample:
    """Return the sample of each row's best label. Its target rows are the checked ones.

    Every argument has a value for each row of X, and a series is matched by its index. ``sample.X`` lacks
    the columns that are no features, such as row numbers. ``sample.notes`` is what the user should be told
    of the reading; `input_warnings` yields it. The side columns are:

    ``first_label``
        Always. It is missing only in a checked row.
    ``annotator``
        If given. It may be missing.
    ``item``
        If given: codes from 0. A row with no item is an item of its own.
    ``confidence``
        If given: floats, with NaN for none.
    ``picked``
        If given: "random", "doubt" or None. It is None in every unchecked row.
    ``is_stray``
        If any first label is no class, such as an error message: the mask of those rows. Such a label is
        never a checked one. It is still in ``first_label`` and ``sample.classes``, so that it can be shown.
    ``row``
        If `y` has a column for each annotator: the position in the user's X, ascending. The sample then
        has a row for each answer, with ``annotator`` and ``item``, and all the answers of a checked row are
        target rows. A row with no answer has one sample row if it is checked, and else none at all.
    """
    _refuse_conflicts(checked, sample_domain, target_domain, task)
    X = sliceable(X)
    index = _index_of(X, y)
    answers = _answers(y, index)
    is_wide = answers.shape[1] > 1
    if is_wide and (annotator is not None or sample_domain is not None):
        raise DataError(
            "y has a column for each annotator, so leave out annotator and sample_domain. "
            "Pass the true labels as checked."
        )
    truth = pd.Series(np.nan, answers.index, dtype=object, name="checked")
    if checked is not None:
        truth = by_row("checked", checked, index, may_be_partial=True)
    if picked is not None:
        picked = read_picked(by_row("picked", picked, index, may_be_partial=True))
    has_categories = isinstance(getattr(y, "dtype", None), pd.CategoricalDtype)
    if task is None and has_categories:
        task = "classification"

    messages = Messages()
    as_given = [truth, *(column for _, column in answers.items())]
    answers, truth, task = read_given_labels(answers, truth, picked, task, messages)
    as_read = [truth, commonest_answer(answers)[0]]
    X = without_non_features(as_table(X), [*as_given, *as_read], messages.notes)
    if sample_domain is not None:
        domains = in_order("sample_domain", sample_domain, index)
        is_trusted = read_domains(domains, target_domain, len(index)).is_target
        truth = answers.iloc[:, 0].where(is_trusted)
        answers = answers.mask(np.broadcast_to(is_trusted[:, np.newaxis], answers.shape))

    # From here on there is a row for each answer.
    rows, columns = _cells_to_audit(answers, truth, messages)
    first = pd.Series(answers.to_numpy()[rows, columns], dtype=object)
    truth = truth[rows].astype(object).reset_index(drop=True)
    _require_labels(first, truth)
    if task == "classification" and sample_domain is not None:
        _require_shared_class(first, truth)
    side = {"first_label": first.to_numpy()}
    if task == "classification" and (strays := stray_labels(first, truth, has_marks=not has_categories)):
        messages.notes.append(describe_strays(first, strays))
        side["is_stray"] = first.isin(strays).to_numpy()
    if is_wide:
        X = take_rows(X, rows)
        side["row"] = rows
        side["item"] = np.unique(rows, return_inverse=True)[1]
        side["annotator"] = answers.columns.to_numpy(object)[columns]
        side["annotator"][first.isna()] = None
    if annotator is not None:
        side["annotator"] = by_row("annotator", annotator, index).to_numpy()
    if item is not None:
        side["item"] = _codes("item", item, index, rows)
    if confidence is not None:
        side["confidence"] = _confidence(confidence, index, answers)[rows, columns]
    if picked is not None:
        side["picked"] = picked[rows]
        side["picked"][truth.isna()] = None
    if groups is not None:
        groups = _codes("groups", groups, index, rows)
        if "item" not in side and (note := note_on_items(X, groups, side.get("annotator"), truth)):
            messages.notes.append(note)
    return _as_sample(X, first, truth, groups, side, task, messages.notes)


def input_warnings(sample: AuditSample) -> Iterator[str]:
    """Yield the notes on the reading. Refuse two checks that contradict each other."""
    yield from sample.notes
    has_names = isinstance(sample.X, pd.DataFrame) and sample.X.index.is_unique
    names = (
        sample.X.index.tolist() if has_names else sample.side.get("row", np.arange(sample.n_rows)).tolist()
    )
    yield from disagreeing_checks(items_of(sample), sample.indices("target"), sample.y, names)


def _as_sample(
    X: Features,
    first: pd.Series,
    truth: pd.Series,
    groups: Indices | None,
    side: dict[str, Any],
    task: Task,
    notes: list[str],
) -> AuditSample:
    best = truth.where(truth.notna(), first)
    classes = None
    if task == "classification":  # They include any that every check has overruled.
        classes = np.asarray(pd.concat([first.dropna(), best]).infer_objects().unique())
    sample, _ = read_sample(X, best.to_numpy(), groups=groups, side=side, task=task, known_classes=classes)
    return AuditSample(
        X=sample.X,
        y=sample.y,
        domains=Domains(np.where(truth.notna(), TARGET, 0), ("unchecked",)),
        mass=sample.mass,
        classes=sample.classes,
        groups=sample.groups,
        side=sample.side,
        notes=tuple(notes),
    )


def _codes(name: str, values: Any, index: pd.Index, rows: Indices) -> Indices:
    """Return a code from 0 for each of `rows`. A row of X that has no value gets a code to itself."""
    codes = read_groups(by_row(name, values, index), len(index))
    assert codes is not None
    return np.unique(codes[rows], return_inverse=True)[1]


def _refuse_conflicts(checked: Any, sample_domain: Any, target_domain: Hashable, task: Task | None) -> None:
    if checked is not None and sample_domain is not None:
        raise DataError(
            "Pass checked or sample_domain, not both. For a trusted row that has no first label, put its "
            "label in checked and a missing value in y."
        )
    if target_domain is not None and sample_domain is None:
        raise DataError("target_domain names a value of sample_domain. Pass that too.")
    if task is not None and task not in ANY_TASK:
        raise DataError(f"task must be 'classification' or 'regression'; got {task!r}.")


def _index_of(X: Features, y: Any) -> pd.Index:
    """Return the index that series are matched with: that of X, or else that of y."""
    for given in (X, y):
        if isinstance(given, pd.DataFrame | pd.Series) and len(given) == count_rows(X):
            return given.index
    return pd.RangeIndex(count_rows(X))


def _answers(y: Any, index: pd.Index, name: str = "y") -> pd.DataFrame:
    """Return a frame of Python objects, with one column or with one for each annotator."""
    y = in_order(name, y, index)
    if isinstance(y, list | tuple):
        y = np.array(y, dtype=object)
    if len(getattr(y, "shape", ())) != 2:
        return by_row(name, y, index).to_frame()
    if not hasattr(y, "columns"):
        y = pd.DataFrame(np.asarray(y))
    columns = split_columns(y)
    cells = [by_row(name, column.tolist(), index) for column in columns]
    return pd.concat(cells, axis="columns").set_axis([column.name for column in columns], axis="columns")


def _cells_to_audit(answers: pd.DataFrame, truth: pd.Series, messages: Messages) -> tuple[Indices, Indices]:
    """Return the row and the column of each answer. A checked row that has none gets an empty one."""
    is_kept = answers.notna().to_numpy(copy=True)
    if answers.shape[1] == 1:
        is_kept[:] = True
    is_kept[~is_kept.any(axis=1) & truth.notna().to_numpy(), 0] = True
    if (is_empty := ~is_kept.any(axis=1)).any():
        messages.notes.append(
            f"Left out {counted(is_empty.sum(), 'row')} with no answer and no check; "
            f"the first is row {is_empty.argmax()}."
        )
    rows, columns = np.nonzero(is_kept)
    return rows, columns


def _confidence(confidence: Any, index: pd.Index, answers: pd.DataFrame) -> Floats:
    """Return a number for each cell of `answers`, from one for each row or for each answer."""
    given = _answers(confidence, index, "confidence")
    if given.shape[1] not in (1, answers.shape[1]):
        raise DataError(
            f"confidence has {given.shape[1]} columns and y has {answers.shape[1]}. "
            "Pass one number for each row, or for each answer."
        )
    if given.columns.is_unique and set(given.columns) == set(answers.columns):
        given = given[answers.columns]
    cells = _PLAIN.blank_missing(as_cells(pd.Series(given.to_numpy().ravel(), dtype=object)))
    numbers = _PLAIN.numbers(cells)
    is_unread = numbers.isna() & (cells != "")
    if is_unread.any():
        raise DataError(
            f"confidence is {cells[is_unread].iloc[0]!r:.40} in row {is_unread.argmax() // given.shape[1]}. "
            "Give numbers, higher where the labeller was surer, and a missing value where there is none."
        )
    return np.broadcast_to(numbers.to_numpy().reshape(given.shape), answers.shape)


def _require_labels(first: pd.Series, truth: pd.Series) -> None:
    unlabelled = first.isna() & truth.isna()
    if unlabelled.any():
        raise DataError(
            f"y is missing for {counted(unlabelled.sum(), 'unchecked row')}, first for row "
            f"{unlabelled.argmax()}. There is no label to audit there, so leave those rows out."
        )
    if first.count() < _MIN_LABELS:
        raise DataError(f"An audit takes at least {_MIN_LABELS} first labels; got {first.count()}.")


def _require_shared_class(first: pd.Series, trusted: pd.Series) -> None:
    if trusted.nunique() > 1 and not trusted.dropna().isin(first).any():
        raise DataError(
            f"The trusted rows' labels, such as {trusted.dropna().iloc[0]!r:.40}, are not spelt as the "
            f"others are: {listed(map(repr, first.dropna().unique()), most=6)}. Spell them alike."
        )

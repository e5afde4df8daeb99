"""From the arguments of `audit` to a `Sample` whose target rows are the checked ones."""

import difflib
from collections.abc import Hashable, Iterator
from typing import Any

import attrs
import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from weightkit.auditing.alignment import by_row, in_order
from weightkit.core import ANY_TASK, DataError, Features, Floats, Indices, Labels, Sample, Task, count_rows
from weightkit.core.arrays import take_rows
from weightkit.core.domains import TARGET, Domains, read_domains
from weightkit.core.folds import read_picked
from weightkit.labels.evidence import disagreeing_checks, items_of
from weightkit.reporting.wording import counted, listed
from weightkit.tables.columns import as_cells, split_columns
from weightkit.tables.notation import Notation
from weightkit.utils.task import guess_task
from weightkit.utils.validation import read_groups, read_sample, sliceable

_MIN_LABELS = 10
_PLAIN = Notation()
_CHECKS_THAT_SHOULD_MATCH = 5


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
    X = _as_table(X)
    answers = _answers(y, index)
    truth = pd.Series(np.nan, answers.index, dtype=object)
    if checked is not None:
        truth = by_row("checked", checked, index, may_be_partial=True)
    is_wide = answers.shape[1] > 1
    if is_wide and (annotator is not None or sample_domain is not None):
        raise DataError(
            "y has a column for each annotator, so leave out annotator and sample_domain. "
            "Pass the true labels as checked."
        )
    if sample_domain is not None:
        domains = in_order("sample_domain", sample_domain, index)
        is_trusted = read_domains(domains, target_domain, len(index)).is_target
        truth = answers.iloc[:, 0].where(is_trusted)
        answers.iloc[is_trusted, 0] = np.nan
    rows, columns = _cells_to_audit(answers, truth)
    first = pd.Series(answers.to_numpy()[rows, columns], dtype=object)
    truth = truth[rows].reset_index(drop=True)
    _require_labels(first, truth)
    task = task or guess_task(
        y if hasattr(y, "cat") else pd.concat([first, pd.to_numeric(truth, errors="coerce")]).dropna()
    )
    if task == "classification":
        first, truth = _spelt_alike(first, truth)
    else:
        _require_numbers("y", first)
        _require_numbers("checked", truth)

    side = {"first_label": first.to_numpy()}
    if is_wide:
        side["row"] = rows
        side["item"] = np.unique(rows, return_inverse=True)[1]
        side["annotator"] = np.where(first.notna(), answers.columns.to_numpy(object)[columns], None)
        X = take_rows(X, rows)
    if annotator is not None:
        side["annotator"] = by_row("annotator", annotator, index).to_numpy()
    if item is not None:
        side["item"] = read_groups(by_row("item", item, index)[rows], len(rows))
    if confidence is not None:
        side["confidence"] = _confidence(confidence, index, answers)[rows, columns]
    if picked is not None:
        reasons = read_picked(by_row("picked", picked, index, may_be_partial=True))
        side["picked"] = np.where(truth.notna(), reasons[rows], None)
    if groups is not None:
        groups = read_groups(by_row("groups", groups, index), len(index))[rows]
    best = truth.where(truth.notna(), first)
    classes = _all_classes(first, best) if task == "classification" else None
    sample, _ = read_sample(X, best.to_numpy(), groups=groups, side=side, task=task, known_classes=classes)
    domains = Domains(np.where(truth.notna(), TARGET, 0), ("unchecked",))
    return AuditSample(
        sample.X, sample.y, domains, sample.mass, sample.classes, sample.groups, side=sample.side
    )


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


def _cells_to_audit(answers: pd.DataFrame, truth: pd.Series) -> tuple[Indices, Indices]:
    """Return the row and the column of each answer. A checked row that has none gets an empty one."""
    is_kept = answers.notna().to_numpy(copy=True)
    if answers.shape[1] == 1:
        is_kept[:] = True
    is_kept[~is_kept.any(axis=1) & truth.notna().to_numpy(), 0] = True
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


def input_warnings(sample: AuditSample) -> Iterator[str]:
    """Yield what looks like a slip in the checks. Refuse two that contradict each other."""
    yield from sample.notes
    rows = sample.indices("target")
    has_names = isinstance(sample.X, pd.DataFrame) and sample.X.index.is_unique
    names = sample.X.index.tolist() if has_names else range(sample.n_rows)
    yield from disagreeing_checks(items_of(sample), rows, sample.y, names)
    if sample.classes is not None:
        usual = [name for name in pd.unique(sample.side["first_label"]) if isinstance(name, str)]
        for name in sorted(set(sample.y[rows].tolist()) - set(usual)) if usual else []:
            for similar in difflib.get_close_matches(name, usual, n=1, cutoff=0.8):
                yield f"The checked label {name!r} counts as a class of its own. Is it {similar!r}, misspelt?"


def _as_table(X: Features) -> Features:
    """Return a frame or a matrix. A list of texts or of numbers becomes a frame of one column."""
    if isinstance(X, list | tuple):
        X = np.array(X, dtype=object)
    if len(X.shape) != 1:
        return X
    column = pd.Series(np.asarray(X)).infer_objects()
    return column.to_frame(getattr(X, "name", None) or ("x0" if column.dtype.kind in "biuf" else "text"))


def _require_labels(first: pd.Series, truth: pd.Series) -> None:
    if truth.notna().all() and infer_dtype(truth) == "boolean" != infer_dtype(first):
        raise DataError(
            "checked looks like a mask. It must hold the true label where a row was checked, and a missing "
            "value elsewhere: pandas.Series(truth).where(mask)."
        )
    unlabelled = first.isna() & truth.isna()
    if unlabelled.any():
        raise DataError(
            f"y is missing for {counted(unlabelled.sum(), 'unchecked row')}, first for row "
            f"{unlabelled.argmax()}. There is no label to audit there, so leave those rows out."
        )
    if first.count() < _MIN_LABELS:
        raise DataError(f"An audit takes at least {_MIN_LABELS} first labels; got {first.count()}.")


def _require_numbers(name: str, labels: pd.Series) -> None:
    is_strange = labels.notna() & ~np.isfinite(pd.to_numeric(labels, errors="coerce").astype(np.float64))
    if is_strange.any():
        row = is_strange.argmax()
        raise DataError(
            f"{name} is {labels[row]!r:.40} in row {row}, and a regression needs a finite number. "
            "Correct it, or for classes pass task='classification'."
        )


def _spelt_alike(first: pd.Series, truth: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Write each check as the equal first label is written, as 1 for 1.0. Refuse any other spelling."""
    usual = {name: name for name in first.dropna().unique()}
    plain = {_plain(name): name for name in usual}
    new = [name for name in truth.dropna().unique() if name not in usual]
    is_text = any(isinstance(name, str) for name in usual)
    none_match = truth.count() >= _CHECKS_THAT_SHOULD_MATCH and truth.dropna().isin(new).all()
    for name in new:
        if _plain(name) in plain:
            raise DataError(
                f"The checked label {name!r} is spelt {plain[_plain(name)]!r} among the first labels. "
                "Spell both alike."
            )
        if none_match or isinstance(name, str) != is_text:
            raise DataError(
                f"The checked label {name!r} is not spelt as the first labels are: "
                f"{listed(map(repr, usual), most=6)}. Give the true label, spelt alike, where a row was "
                "checked, and a missing value elsewhere."
            )
        is_whole = isinstance(name, float) and name.is_integer()
        usual[name] = int(name) if is_whole else name
    return first, pd.Series([usual.get(name, np.nan) for name in truth], dtype=object)


def _plain(name: Any) -> Any:
    """Return what is left of a label without its case, spacing and type."""
    try:
        return float(name)
    except (TypeError, ValueError):
        return " ".join(str(name).casefold().replace("_", " ").split())


def _all_classes(first: pd.Series, best: pd.Series) -> Labels:
    """Return the classes, with any that every check has overruled."""
    return np.asarray(pd.concat([first.dropna(), best]).infer_objects().unique())

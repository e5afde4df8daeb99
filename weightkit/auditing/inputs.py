"""From the arguments of `audit` to a `Sample` whose target rows are the checked ones."""

import difflib
from collections.abc import Hashable, Iterator
from typing import Any

import attrs
import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from weightkit.core import ANY_TASK, DataError, Features, Labels, Sample, Task, count_rows
from weightkit.core.domains import TARGET, Domains, read_domains
from weightkit.core.side import read_side
from weightkit.labels.evidence import disagreeing_checks, items_of
from weightkit.reporting.wording import counted, listed
from weightkit.utils.validation import guess_task, read_sample, sliceable

_MIN_LABELS = 10
_MOST_CLASSES = 20
_CHECKS_THAT_SHOULD_MATCH = 5


def read_audit(
    X: Any,
    y: Any,
    *,
    checked: Any,
    annotator: Any,
    groups: Any,
    sample_domain: Any,
    target_domain: Hashable,
    task: Task | None,
) -> Sample:
    """Return the sample of each row's best label, with the side columns of the label model."""
    if checked is not None and sample_domain is not None:
        raise DataError(
            "Pass checked or sample_domain, not both. For a trusted row that has no first label, put its "
            "label in checked and a missing value in y."
        )
    if target_domain is not None and sample_domain is None:
        raise DataError("target_domain names a value of sample_domain. Pass that too.")
    if task is not None and task not in ANY_TASK:
        raise DataError(f"task must be 'classification' or 'regression'; got {task!r}.")
    X = _as_table(sliceable(X))
    n_rows = count_rows(X)
    first = _column("y", y, n_rows)
    truth = _column("checked", [None] * n_rows if checked is None else checked, n_rows)
    if sample_domain is not None:
        is_trusted = read_domains(sample_domain, target_domain, n_rows).is_target
        first, truth = first.mask(is_trusted), first.where(is_trusted)
    _require_labels(first, truth)
    task = task or _guess_task(y, first, truth)
    if task == "classification":
        first, truth = _spelt_alike(first, truth)
    else:
        _require_numbers("y", first)
        _require_numbers("checked", truth)
    best = truth.where(truth.notna(), first)
    side = {"first_label": first.to_numpy()}
    if annotator is not None:
        side["annotator"] = _column("annotator", annotator, n_rows).to_numpy()
    sample, _ = read_sample(
        X,
        best.to_numpy(),
        groups=groups,
        task=task,
        known_classes=_all_classes(first, best) if task == "classification" else None,
    )
    domains = Domains(np.where(truth.notna(), TARGET, 0), ("unchecked",))
    return attrs.evolve(sample, domains=domains, side=read_side(side, n_rows))


def order_warnings(X: Any, **columns: Any) -> Iterator[str]:
    """Yield a warning for each series that has the index of the frame `X` in another order."""
    if not isinstance(X, pd.DataFrame | pd.Series):
        return
    for name, column in columns.items():
        # A series that was made from bare values has the default index, which says nothing.
        is_indexed = isinstance(column, pd.Series) and not column.index.identical(pd.RangeIndex(len(column)))
        if is_indexed and not column.index.equals(X.index) and set(column.index) == set(X.index):
            yield (
                f"{name} has the index of X in another order, but rows are matched by position. "
                f"To match them by the index, pass {name}.loc[X.index]."
            )


def input_warnings(sample: Sample) -> Iterator[str]:
    """Yield what looks like a slip in the checks. Refuse two that contradict each other."""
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


def _column(name: str, values: Any, n_rows: int) -> pd.Series:
    """Return the values as Python objects, by position. Blank text is missing."""
    # By way of a list, since NumPy would make floats of the integers beside a gap.
    if hasattr(values, "tolist"):
        values = values.tolist()
    elif hasattr(values, "to_list"):
        values = values.to_list()
    array = np.array(values, dtype=object)
    if array.shape not in ((n_rows,), (n_rows, 1)):
        gaps = ", and a missing value where a row was not checked" if name == "checked" else ""
        raise DataError(
            f"{name} has shape {array.shape} and X has {n_rows} rows. Pass one value per row{gaps}."
        )
    column = pd.Series(array.ravel(), dtype=object)
    return column.mask(column.isna() | column.map(lambda value: isinstance(value, str) and not value.strip()))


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


def _guess_task(y: Any, first: pd.Series, truth: pd.Series) -> Task:
    """Guess from the first labels. A gap turns integers into floats, so beside one that says nothing."""
    if isinstance(getattr(y, "dtype", None), pd.CategoricalDtype):
        return "classification"
    labels = first.dropna().infer_objects()
    if labels.dtype.kind not in "iuf":
        return "classification"
    if (pd.to_numeric(truth, errors="coerce") % 1 > 0).any():
        return "regression"
    if pd.isna(np.asarray(y)).any() and (labels % 1 == 0).all():
        labels = labels.astype(np.int64)
    return guess_task(labels, most_classes=_MOST_CLASSES)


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

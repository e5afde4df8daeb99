"""From the arguments of `fit` to a checked `Sample`."""

from collections.abc import Hashable
from typing import Any

import attrs
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import assert_all_finite, check_array
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d, validate_data

from weightkit.core.arrays import Features, Floats, Indices, Labels, Mask, count_rows
from weightkit.core.domains import read_domains
from weightkit.core.errors import DataError
from weightkit.core.folds import keep_items_whole
from weightkit.core.sample import Sample, Task, read_mass
from weightkit.core.side import read_side
from weightkit.limits import MAX_CLASSES, MAX_SOURCES

_MASKED_SHARE = 0.2
_HOW_TO_STACK = (
    "Stack the domains into one, and say which is which: X = pandas.concat([source, target]) or "
    "numpy.vstack, y = numpy.concatenate([y_source, y_target]), and "
    "sample_domain=['source'] * len(source) + ['target'] * len(target)."
)


def check_columns(estimator: Any, X: Any, *, reset: bool) -> None:
    """Record the number and names of the columns on `estimator`, or compare them with those recorded."""
    if hasattr(X, "iter_columns"):
        # Older scikit-learn sees no names in a newer polars frame, and would let its columns swap.
        X = pd.DataFrame(columns=X.columns)
    validate_data(estimator, X, reset=reset, skip_check_array=True)


def sliceable(X: Any) -> Features:
    """Return `X` as it came, unless its rows cannot be picked out."""
    if sparse.issparse(X):
        return X if X.format in ("csr", "csc") else X.tocsr()
    if not hasattr(X, "__getitem__"):
        X = np.asarray(X)
    if isinstance(X, str | dict) or getattr(X, "ndim", 1) == 0:
        cure = f" If it holds one table per domain: {_HOW_TO_STACK}" if isinstance(X, dict) else ""
        raise DataError(
            f"X must hold one item per row, such as an array, a frame or a list; got {X!r:.60}.{cure}"
        )
    return X


def numeric(X: Features) -> Any:
    """Return `X` as a dense or CSR matrix of floats; None if it holds text, categories or gaps."""
    try:
        return check_array(X, accept_sparse="csr", dtype=[np.float64, np.float32])
    except (TypeError, ValueError):
        return None


def read_sample(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    sample_domain: Any = None,
    groups: Any = None,
    *,
    time: Any = None,
    side: Any = None,
    task: Task,
    target_domain: Hashable = None,
    known_classes: Labels | None = None,
    max_classes: int = MAX_CLASSES,
) -> tuple[Sample, Mask]:
    """Check the arguments of `fit`, and return their `Sample` with the mask of the rows in it.

    A row whose `sample_weight` is 0 is left out, so that it is exactly as if it were absent.
    """
    X = sliceable(X)
    n_rows = count_rows(X)
    if not n_rows:
        raise DataError("X has 0 samples. Pass at least one row.")
    _refuse_unstacked(X, y)
    labels = read_labels(y, n_rows, task)
    mass = read_mass(sample_weight, n_rows)
    domains = read_domains(sample_domain, target_domain, n_rows)
    if len(domains.source_names) > MAX_SOURCES:
        raise DataError(
            f"There are {len(domains.source_names):,} source domains, and the limit is {MAX_SOURCES:,}. "
            "Merge them; if they are the likes of customers, pass them as groups."
        )
    present = mass > 0
    if not present[domains.is_target].any():
        raise DataError("No target rows: every one has a sample_weight of zero. Give some a positive weight.")
    groups, time = read_groups(groups, n_rows), read_time(time, domains.is_target & present)
    side = read_side(side, n_rows)
    groups = keep_items_whole(groups, side)
    sample = Sample(X, labels, domains, mass, None, groups, time, side=side)
    if not present.all():
        sample = attrs.evolve(sample.take(present), present=present)
    if isinstance(X, pd.DataFrame | pd.Series) and not X.index.equals(pd.RangeIndex(n_rows)):
        sample = attrs.evolve(sample, row_names=X.index.to_numpy(), index_names=tuple(X.index.names))
    if task == "classification":
        classes = _classes(sample.y, known_classes)
        if len(classes) > max_classes:
            raise DataError(
                f"There are {len(classes):,} classes, and the limit is {max_classes:,}. Merge the rare ones; "
                "or, if the labels are amounts, make it a regression."
            )
        sample = attrs.evolve(sample, classes=classes)
    if count_masked(sample) == sample.domains.is_target.sum():
        raise DataError(
            "Every target label is -1 and no source label is, so the target labels look masked, as "
            "skada's pipelines mask them. Pass the real target labels; if -1 is a real label, recode it."
        )
    return sample, present


def read_groups(groups: Any, n_rows: int) -> Indices | None:
    """Return an integer code for each row's group. A row whose group is missing gets a code to itself."""
    if groups is None:
        return None
    codes, names = pd.factorize(one_per_row("groups", groups, n_rows), sort=True)
    return np.asarray(np.where(codes < 0, len(names) - 1 + np.cumsum(codes < 0), codes))


def read_time(time: Any, is_target: Mask) -> Floats | None:
    """Return the rank of each row's time: numbers, dates or ISO 8601 text. Only source rows may lack one."""
    if time is None:
        return None
    if getattr(getattr(time, "dtype", None), "ordered", False):
        codes = pd.Categorical(time).codes
        time = np.where(codes < 0, np.nan, codes)
    values = pd.Series(one_per_row("time", time, len(is_target))).infer_objects()
    if values[is_target].isna().any():
        raise DataError(
            f"time is missing for target row {np.argmax(values.isna() & is_target)}. "
            "Give every target row a time, or leave that row out."
        )
    if pd.api.types.infer_dtype(values) in ("string", "mixed", "mixed-integer"):
        try:
            values = pd.to_datetime(values, format="ISO8601", utc=True)
        except (TypeError, ValueError):
            raise DataError(
                "time holds text that is not an ISO 8601 date such as '2024-03-13', so its order is unclear. "
                "Convert it to numbers, or to dates with pandas.to_datetime."
            ) from None
    return np.asarray(values.rank(method="dense"), dtype=np.float64)


def one_per_row(name: str, values: Any, n_rows: int) -> Any:
    """Return the values as a flat array. A list keeps its items' types, which NumPy would turn into one."""
    array = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
    if array.shape not in ((n_rows,), (n_rows, 1)):
        raise DataError(f"{name} has shape {array.shape} and X has {n_rows} rows. Pass one value per row.")
    return array.ravel()


def read_labels(y: Any, n_rows: int, task: Task) -> Labels:
    """Return one checked label per row."""
    if y is None:
        raise DataError("Fitting requires y to be passed, but the target y is None.")
    labels: Labels = column_or_1d(y, warn=True)
    if len(labels) != n_rows:
        raise DataError(f"X has {n_rows} rows and y has {len(labels)}. Pass one label per row.")
    missing = pd.isna(labels)
    if missing.any():
        raise DataError(
            f"y is missing (NaN) for {missing.sum()} rows, first for row {missing.argmax()}. "
            "Every row needs a label, so leave the unlabelled rows out."
        )
    if task == "regression":
        try:
            labels = labels.astype(np.float64)
        except ValueError as error:
            raise DataError(
                f"A regressor needs numbers in y ({error}). For class labels, use a classifier."
            ) from None
    assert_all_finite(labels, input_name="y")
    if task == "classification":
        if labels.dtype == object:
            is_text = {isinstance(label, str) for label in pd.unique(labels)}
            if len(is_text) > 1:
                raise DataError(
                    "y mixes text and numbers. Convert the labels to one type; if -1 masks the unlabelled "
                    "rows, leave those out."
                )
            labels = labels if True in is_text else np.array(labels.tolist())
        check_classification_targets(labels)
    return labels


def count_masked(sample: Sample) -> int:
    """Count the target labels that look masked: they are -1, which is out of place among the source's."""
    y, is_target = sample.y, sample.domains.is_target
    is_marked = y == -1 if y.dtype.kind in "if" else y == "-1" if y.dtype.kind in "OUT" else None
    if is_marked is None or is_target.all() or is_marked[~is_target].any():
        return 0
    n_marked = int(is_marked.sum())
    if sample.task == "regression" and (y[~is_marked] < 0).any():
        # Among other negative numbers, -1 stands out only if it is frequent.
        return n_marked if n_marked >= max(3, _MASKED_SHARE * is_target.sum()) else 0
    return n_marked


def _classes(y: Labels, known: Labels | None) -> Labels:
    classes = np.unique(y)
    if known is not None:
        present, labels = set(classes.tolist()), np.asarray(known).tolist()
        if present.isdisjoint(labels):
            raise DataError(
                f"y holds the classes {classes.tolist()!r:.80} and the fitted model knows {labels!r:.80}. "
                "Spell the labels as the model does."
            )
        extra = [label for label in labels if label not in present]
        classes = np.union1d(classes, extra) if extra else classes
    if len(classes) < 2:
        raise DataError(
            f"y holds one class only, {classes.tolist()[0]!r}. Pass rows of at least two classes."
        )
    return classes


def _refuse_unstacked(X: Features, y: Any) -> None:
    """Refuse one table per domain. A list of tables with one label each, such as images, is fine."""
    is_tables = isinstance(X, list | tuple) and all(len(getattr(item, "shape", ())) == 2 for item in X)
    if is_tables and hasattr(y, "__len__") and (len(y) != len(X) or any(np.size(label) > 1 for label in y)):
        raise DataError(f"X is a list of {len(X)} tables. {_HOW_TO_STACK}")

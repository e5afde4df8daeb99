"""Reading what someone else's training loop hands over: rows, outputs and losses, also as tensors."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from weightkit.core import DataError, Floats, Indices, Labels, Mask, Sample, Task, check_number
from weightkit.core.arrays import count_rows
from weightkit.core.sample import UnlabelledSample
from weightkit.core.validation import read_sample
from weightkit.limits import MAX_LOOP_CLASSES

_SUM_TOLERANCE = 0.02  # Probabilities in half precision miss 1 by up to 0.01.


def read_loop_sample(
    X: Any,
    y: Any,
    *,
    n_rows: int | None,
    task: Task | None,
    classes: Any,
    target_domain: Hashable,
    **columns: Any,
) -> Sample:
    """Return the sample of a loop, which may lack features, labels or both. `task` is needed with labels."""
    is_table = hasattr(X, "shape") or isinstance(X, list | tuple)
    if y is not None:
        n_found = len(np.atleast_1d(y))
    elif is_table:
        n_found = count_rows(X)
    elif n_rows is None:
        raise DataError("With no labels and no table, the number of rows is unknown. Pass y, or n_rows=.")
    else:
        check_number("n_rows", n_rows, low=1, whole=True)
        n_found = n_rows
    if n_rows not in (None, n_found):
        raise DataError(f"n_rows is {n_rows!r} and the table has {n_found} rows. Leave n_rows out.")
    if y is None and classes is not None:
        raise DataError("classes was given and y was not. Pass y too, or leave classes out.")

    sample, _ = read_sample(
        X if is_table else np.empty((n_found, 0)),
        np.zeros(n_found) if y is None else y,
        task="regression" if y is None or task is None else task,
        target_domain=target_domain,
        max_classes=MAX_LOOP_CLASSES,
        known_classes=classes,
        **without_tensors(columns),
    )
    return UnlabelledSample.of(sample) if y is None else sample


def column_order(classes: Any, sample: Sample) -> Labels | None:
    """Return the class of each column of the outputs: the given `classes`, or else the sorted labels."""
    if classes is None or sample.classes is None:
        return sample.classes
    given, known = np.asarray(classes).tolist(), sample.classes.tolist()
    if len(set(given)) < len(given):
        raise DataError(f"classes names a class twice: {given!r:.80}. List each column's class once.")
    if missing := set(known) - set(given):
        raise DataError(
            f"y holds {min(missing)!r}, which is not in classes={given!r:.80}. List every class, in the "
            "order of your model's columns."
        )
    return np.asarray(sample.classes[np.searchsorted(sample.classes, given)])


def read_outputs(
    outputs: Any, rows: Indices, is_kept: Mask, sample: Sample, columns: Labels | None
) -> Floats:
    """Return the checked outputs of the kept `rows`, with `columns` put in the order of the classes."""
    if not sample.has_labels:
        raise DataError(
            "With no labels, outputs tell the rules nothing. Pass each batch's losses, as in "
            "weigh(rows, losses=losses), and call update() with no argument."
        )
    values = _kept(_shaped(outputs, len(rows), columns), is_kept)
    if columns is None or not len(values):
        _check_finite("outputs", values, rows, is_kept)
        return values
    if columns is not sample.classes and (columns != sample.classes).any():
        values = values[:, np.argsort(columns)]
    if values.min() >= 0:  # NaN and infinity fail these tests too, so they need no pass of their own.
        totals = values @ np.ones(len(columns))
        largest = totals.max()
        if totals.min() >= 1 - _SUM_TOLERANCE and largest <= 1 + _SUM_TOLERANCE:
            return values if largest <= 1 or values.max() <= 1 else values.clip(max=1)
    _check_finite("outputs", values, rows, is_kept)
    raise DataError(
        "The outputs are not probabilities, which lie between 0 and 1 and sum to 1 in each row. "
        "If they are logits or log-probabilities, apply a softmax first. Losses go in losses=."
    )


def read_losses(losses: Any, rows: Indices, is_kept: Mask, sample: Sample) -> Floats:
    """Return the checked losses of the kept `rows`."""
    cure = f"Pass one loss for each of the {len(rows)} rows."
    values = _numbers("losses", losses, cure)
    if values.shape not in ((len(rows),), (len(rows), 1)):
        if values.ndim == 0:
            cure += " In PyTorch that is reduction='none'."
        elif values.size > len(rows):
            cure += " If there is one for each token, take each row's mean."
        raise DataError(f"The losses have shape {values.shape}. {cure}")
    values = _kept(values.ravel(), is_kept)
    _check_finite("losses", values, rows, is_kept)
    if not sample.has_labels:
        return values  # The logarithm of a density has either sign.
    if values.min(initial=0) < -_SUM_TOLERANCE:
        raise DataError(
            f"A loss is {values.min():.3g}, and none may be negative. Pass cross-entropies or squared "
            "errors; negate log-probabilities."
        )
    return values.clip(min=0)


def _kept(values: Floats, is_kept: Mask) -> Floats:
    return values if is_kept.all() else values[is_kept]


def _check_finite(name: str, values: Floats, rows: Indices, is_kept: Mask) -> None:
    """Raise if a value is NaN or infinite. They are those of the kept `rows`."""
    if not np.isfinite(values).all():
        invalid = rows[is_kept][~np.isfinite(values.reshape(len(values), -1)).all(axis=1)]
        raise DataError(
            f"The {name} are NaN or infinite for {len(invalid)} rows, first for row {invalid[0]}. "
            "If the model has diverged, lower its learning rate."
        )


def _numbers(name: str, values: Any, cure: str) -> Floats:
    try:
        return np.asarray(without_tensors(values), dtype=np.float64)
    except (TypeError, ValueError, RuntimeError) as error:
        raise DataError(f"The {name} are not an array of numbers ({error}). {cure}") from None


def _shaped(outputs: Any, n_rows: int, columns: Labels | None) -> Floats:
    """Return the outputs as an array with a number, or a probability per class, for every given row."""
    classes = [] if columns is None else columns.tolist()
    if isinstance(outputs, pd.DataFrame) and classes and set(outputs.columns) == set(classes):
        outputs = outputs.iloc[:, [outputs.columns.tolist().index(label) for label in classes]]
    shape = (n_rows, len(classes)) if classes else (n_rows,)
    each = f"the probability of each class, {classes!r:.60}," if classes else "one number"
    cure = f"Pass {each} for every row: shape {shape}."
    values = _numbers("outputs", outputs, cure)
    is_one_column = values.shape in ((n_rows,), (n_rows, 1))
    if values.shape == shape or (is_one_column and not classes):
        return values.reshape(shape)
    if is_one_column and len(classes) == 2:
        cure += f" If p is the probability of {classes[1]!r}, that is np.column_stack([1 - p, p])."
    elif is_one_column:
        cure += " If y holds quantities and not classes, pass task='regression'."
    elif classes and values.ndim == 2 and values.shape[1] > len(classes):
        cure += " If your model has classes that y lacks, list them all in classes=."
    raise DataError(f"The outputs have shape {values.shape}. {cure}")


def without_tensors(values: Any) -> Any:
    """Return a PyTorch tensor as an array, a mapping with its tensors so, and anything else as it is."""
    if isinstance(values, Mapping):
        return {name: without_tensors(column) for name, column in values.items()}
    if not hasattr(type(values), "detach"):
        return values
    tensor = values.detach().cpu()
    return (tensor.float() if "bfloat" in str(tensor.dtype) else tensor).numpy()  # NumPy has no such type.


def in_the_form_of(weights: Floats, *, losses: Any, outputs: Any, rows: Any) -> Any:
    """Return the weights ready to multiply the losses: a tensor on their device, if any argument is one."""
    if len(getattr(losses, "shape", ())) == 2:
        weights = weights[:, np.newaxis]  # A flat array times a column would be a square, in silence.
    for values in (losses, outputs, rows):
        if hasattr(type(values), "new_tensor"):
            return (values if values.is_floating_point() else values.float()).new_tensor(weights)
    return weights

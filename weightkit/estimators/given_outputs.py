"""Reading what someone else's training loop hands over: its model's outputs, and tensors."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from weightkit.core import DataError, Floats, Labels, Sample

_SUM_TOLERANCE = 0.02  # Probabilities in half precision miss 1 by up to 0.01.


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


def read_outputs(outputs: Any, sample: Sample, columns: Labels | None) -> Floats:
    """Return the checked outputs of the sample's rows, with `columns` put in the order of its classes."""
    values = _shaped(outputs, sample, columns)
    if sample.present is not None:
        values = values[sample.present]
    lowest = values.min()
    highest = values.max()
    if not np.isfinite([lowest, highest]).all():
        is_finite = np.isfinite(values.reshape(len(values), -1)).all(axis=1)
        invalid = sample.for_every_row(np.where(is_finite, 0.0, 1.0))
        raise DataError(
            f"The outputs are NaN or infinite for {invalid.sum():.0f} rows, first for row "
            f"{invalid.argmax()}. If the model has diverged, lower its learning rate."
        )
    if columns is None:
        return values
    if (columns != sample.classes).any():
        values = values[:, np.argsort(columns)]
    totals = values @ np.ones(len(columns))
    if lowest < 0 or totals.min() < 1 - _SUM_TOLERANCE or totals.max() > 1 + _SUM_TOLERANCE:
        raise DataError(
            "The outputs are not probabilities, which lie between 0 and 1 and sum to 1 in each row. "
            "If they are logits or log-probabilities, apply a softmax first."
        )
    return values if highest <= 1 else values.clip(max=1)


def _shaped(outputs: Any, sample: Sample, columns: Labels | None) -> Floats:
    """Return the outputs as an array with a number, or a probability per class, for every given row."""
    classes = [] if columns is None else columns.tolist()
    if isinstance(outputs, pd.DataFrame) and classes and set(outputs.columns) == set(classes):
        outputs = outputs.iloc[:, [outputs.columns.tolist().index(label) for label in classes]]
    n_rows = sample.n_rows if sample.present is None else len(sample.present)
    shape = (n_rows, len(classes)) if classes else (n_rows,)
    each = f"the probability of each class, {classes!r:.60}," if classes else "one number"
    cure = f"Pass {each} for every row: shape {shape}."
    try:
        values = np.asarray(without_tensors(outputs), dtype=np.float64)
    except (TypeError, ValueError, RuntimeError) as error:
        raise DataError(f"The outputs are not an array of numbers ({error}). {cure}") from None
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

"""Two direct calls of LightGBM's C API, whose Python wrappers cost as much as a small tree.

``Dataset.set_field`` spends most of its time asking whether an array is a data frame, and
``Booster.eval_train``, the only method that hands over the training predictions, computes every metric first.
"""

import ctypes
from typing import Any

import numpy as np

from weightkit.core import Floats
from weightkit.learners.tree_growing import load_lightgbm

_FLOAT32 = 0  # C_API_DTYPE_FLOAT32
_TRAINING_DATA = 0


def set_weights(dataset: Any, weights: Floats) -> None:
    """Overwrite the weights of a constructed ``Dataset``."""
    values = np.ascontiguousarray(weights, dtype=np.float32)
    _call("LGBM_DatasetSetField", dataset, b"weight", values.ctypes, len(values), _FLOAT32)


def training_outputs(booster: Any, n_rows: int, n_columns: int) -> Floats:
    """Return the predictions that a ``Booster`` keeps for its training rows. One column is a vector."""
    outputs = np.empty((n_columns, n_rows))
    _call("LGBM_BoosterGetPredict", booster, _TRAINING_DATA, ctypes.byref(ctypes.c_int64()), outputs.ctypes)
    return outputs[0] if n_columns == 1 else outputs.T


def _call(function: str, owner: Any, *arguments: Any) -> None:
    basic = load_lightgbm().basic
    basic._safe_call(getattr(basic._LIB, function)(owner._handle, *arguments))

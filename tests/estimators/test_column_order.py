"""Columns in another order are refused, from any frame and under any scikit-learn."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import weightkit as wk
from weightkit.tables import TableEncoder

pytestmark = pytest.mark.filterwarnings("ignore::weightkit.TransferWarning")

COLUMNS = dict(zip("ab", np.random.default_rng(0).normal(size=(2, 60)), strict=True))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(
    ("model", "method"),
    [(TableEncoder("tree"), "transform"), (wk.GradientTransferRegressor(n_estimators=2), "predict")],
)
def test_swapped_columns_are_refused(frame, model, method):
    X = frame(COLUMNS)
    model.fit(X, COLUMNS["a"])
    assert list(model.feature_names_in_) == ["a", "b"]
    with pytest.raises(ValueError, match="same order"):
        getattr(model, method)(X[["b", "a"]])

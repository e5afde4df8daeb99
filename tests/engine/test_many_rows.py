"""Trees on many rows keep their copy of X in single precision, unless a column needs more."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import weightkit as wk
from weightkit.core import read_domains
from weightkit.engine.stagewise import inputs
from weightkit.tables import TableEncoder

DATA = wk.datasets.make_shift(400, 100, n_features=3, regression=True, random_state=0)


@pytest.mark.parametrize(
    ("column", "binned", "dtype"),
    [
        (np.where(DATA.X[:, 0] > 1, np.nan, DATA.X[:, 0]), True, np.float32),
        (DATA.X[:, 0], False, np.float64),
        (1.7e12 + DATA.X[:, 0], True, np.float64),
        (np.r_[-1e300, DATA.X[1:, 0]], True, np.float64),
    ],
)
def test_the_precision_of_the_copy(column, binned, dtype, monkeypatch):
    monkeypatch.setattr(inputs, "_MANY_ROWS", 100)
    X = np.c_[DATA.X, column]
    encode = inputs.Inputs(TableEncoder("tree").fit(X), n_marks=1)
    assert encode(X, read_domains(DATA.sample_domain), binned=binned).dtype == dtype


def test_single_precision_grows_the_same_trees(monkeypatch):
    model = wk.GradientTransferRegressor("gradient_pooled", n_estimators=10, random_state=0)
    double = model.fit(DATA.X, DATA.y, sample_domain=DATA.sample_domain).predict(DATA.X)
    monkeypatch.setattr(inputs, "_MANY_ROWS", 100)
    assert_allclose(model.fit(DATA.X, DATA.y, sample_domain=DATA.sample_domain).predict(DATA.X), double)

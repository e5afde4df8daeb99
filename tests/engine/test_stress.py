"""Sizes and weights far beyond ordinary use."""

from concurrent.futures import ThreadPoolExecutor

import attrs
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.data import EVERY_SCHEME, Data, fit, make
from weightkit import parts, schemes

pytestmark = pytest.mark.filterwarnings("ignore::weightkit.TransferWarning")


def test_threads_share_one_scheme():
    scheme, tasks = (
        attrs.evolve(schemes.gapboost_agreement(), trainer=parts.Resampled()),
        [make(n) for n in range(8)],
    )
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda data: fit(scheme, data), tasks))
    for model, data in zip(together, tasks, strict=True):
        assert_array_equal(model.sample_weights_, fit(scheme, data).sample_weights_)


@pytest.mark.parametrize(
    ("name", "n_rounds"), [("tradaboost", 5000), ("gapboost", 1000), ("gapboost_r", 1000)]
)
def test_thousands_of_rounds(name, n_rounds):
    data = make(0, 30, 10, n_classes=0 if name.endswith("_r") else 2)
    model = fit(attrs.evolve(getattr(schemes, name)(), stop=parts.Never()), data, n_estimators=n_rounds)
    assert len(model.estimators_) == n_rounds
    assert np.isfinite(model.history_.to_numpy()).all()
    assert_allclose(model.sample_weights_.sum(axis=1), 1)
    assert np.isfinite(model.predict(data.X)).all()


def test_a_hundred_classes():
    rng = np.random.default_rng(0)
    y = np.arange(650) % 100
    data = Data(
        3 * rng.normal(size=(100, 6))[y] + rng.normal(size=(650, 6)), y, np.repeat([0, -1], [500, 150])
    )
    model = fit("gapboost", data, n_estimators=3)
    assert model.predict_proba(data.X).shape == (650, 100)
    assert model.score(data.X, y) > 0.8


@pytest.mark.parametrize("name", ["transferboost", "multisource_tradaboost", "gapboost"])
def test_two_hundred_sources(name):
    model = fit(name, make(0, 600, n_sources=200), n_estimators=2)
    assert model.domain_shares_.shape == (2, 201)
    assert_allclose(model.domain_shares_.sum(axis=1), 1)


@pytest.mark.parametrize(("name", "n_classes"), EVERY_SCHEME)
def test_weights_that_span_three_hundred_orders(name, n_classes):
    data = make(0, 40, 10, n_classes=n_classes)
    for weights in (
        np.logspace(-300, 0, 50),
        np.logspace(0, -300, 50),
        np.where(np.arange(50) % 2, 1, 1e-300),
    ):
        model = fit(name, data, sample_weight=weights, n_estimators=3)
        assert_allclose(model.sample_weights_.sum(axis=1), 1)
        assert np.isfinite(model.history_.to_numpy()).all()
        assert np.isfinite(model.predict(data.X)).all()

"""One round on eight rows, with learners whose answers are scripted."""

import math

import attrs
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator

from tests.data import Data, fit
from weightkit import parts, schemes

pytestmark = pytest.mark.filterwarnings("ignore::weightkit.TransferWarning")

X = np.arange(8).reshape(-1, 1)
DOMAIN = np.repeat([0, -1], 4)


class Scripted(BaseEstimator):
    def __init__(self, joint, source, target):
        self.joint, self.source, self.target = joint, source, target

    def fit(self, X, y, sample_weight=None):
        self.answers_ = self.joint if len(X) == 8 else self.source if X[0, 0] == 0 else self.target
        return self

    def predict(self, X):
        return self.answers_[X[:, 0]]


def spread(s1, s2, s34, t1, t2, t34):
    return [s1, s2, s34, s34, t1, t2, t34, t34]


@pytest.mark.parametrize(
    ("scheme", "expected"),
    [
        (
            attrs.evolve(schemes.adaboost(), stop=parts.Never()),
            spread(0.25, 1 / 12, 1 / 12, 0.25, 1 / 12, 1 / 12),
        ),
        (schemes.tradaboost(), spread(0.067847, 0.103573, 0.103573, 0.310718, 0.103573, 0.103573)),
        (schemes.dynamic_tradaboost(), spread(0.085573, 0.130632, 0.130632, 0.261265, 0.087088, 0.087088)),
        (schemes.transferboost(), spread(0.281088, 0.093696, 0.093696, 0.218912, 0.072971, 0.072971)),
        (schemes.gapboost(), spread(0.15, 0.05, 0.1, 0.3, 0.1, 0.1)),
        (schemes.gapboost(gamma_max=0.2), spread(0.166667, 0.055556, 0.111111, 0.222222, 0.111111, 0.111111)),
        (
            schemes.gapboost(rho_target=math.log(0.8)),
            spread(0.153061, 0.051020, 0.102041, 0.306122, 0.081633, 0.102041),
        ),
        (schemes.gapboost_agreement(), spread(0.1, 0.033333, 0.066667, 0.4, 0.066667, 0.133333)),
    ],
)
def test_one_round_of_classes(scheme, expected):
    y = np.tile([0, 1], 4)
    joint = y ^ [1, 0, 0, 0, 1, 0, 0, 0]
    target = y ^ [0, 0, 0, 0, 1, 1, 0, 0]  # Its error of 1/2, against the member's 1/4, makes z = 1/4.
    source = target ^ [1, 1, 0, 0, 0, 1, 0, 0]
    model = fit(scheme, Data(X, y, DOMAIN), Scripted(joint, source, target), n_estimators=10)
    assert model.estimator_weights_[0] == pytest.approx(math.log(3))
    assert_allclose(model.sample_weights_[1], expected, atol=1e-6)


def test_one_round_of_numbers():
    y = np.arange(8.0)
    learner = Scripted(y + np.array([4, -1, 0, 1, 2, 0, 0, 0]), y + np.array([2, -1, 0, 0, 3, 0, 0, 0]), y)
    model = fit("gapboost_r", Data(X, y, DOMAIN), learner)
    expected = [0.158249, 0.098178, 0.105499, 0.138845, 0.182730, 0.105499, 0.105499, 0.105499]
    assert_allclose(model.sample_weights_[1], expected, atol=1e-6)

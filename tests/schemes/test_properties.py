"""Laws that hold for the schemes on any data."""

import attrs
import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator
from sklearn.linear_model import Ridge

import weightkit as wk
from tests.data import EVERY_SCHEME, NUMBER_SCHEMES, Data, fit, make
from weightkit import parts, rules, schemes

pytestmark = pytest.mark.filterwarnings("ignore::weightkit.TransferWarning")

seeds = st.integers(0, 10_000)
few = settings(max_examples=6)


def quick(name):
    """Leave-one-out folds make the two-stage scheme independent of the seed and of the rows' order."""
    return (
        schemes.two_stage_tradaboost_r2(inner_rounds=2, n_folds=99) if name.startswith("two_stage") else name
    )


@attrs.frozen
class StartWithout:
    row: int

    def log_weights(self, sample, seed):
        return np.where(np.arange(sample.n_rows) == self.row, -np.inf, 0.0)


@pytest.mark.parametrize(("name", "n_classes"), EVERY_SCHEME)
@few
@given(seed=seeds, n_source=st.integers(4, 40), n_target=st.integers(1, 6), n_sources=st.integers(1, 3))
def test_weights_stay_a_finite_distribution(name, n_classes, seed, n_source, n_target, n_sources):
    data = make(seed, n_source, n_target, n_classes=n_classes, n_sources=n_sources)
    assume(len(set(data.y)) > 1)
    model = fit(quick(name), data, n_estimators=4)
    assert (model.sample_weights_ >= 0).all()
    assert_allclose(model.sample_weights_.sum(axis=1), 1)
    assert (model.estimator_weights_ >= 0).all()
    assert np.isfinite(model.history_.to_numpy()).all()


@pytest.mark.parametrize(("name", "n_classes"), EVERY_SCHEME)
@few
@given(seed=seeds, row=st.integers(0, 35))
def test_zero_stays_zero(name, n_classes, seed, row):
    scheme = wk.Registry(autoload=False).scheme(name) if name == quick(name) else quick(name)
    model = fit(
        attrs.evolve(scheme, initial=StartWithout(row)),
        make(seed, 30, 6, n_classes=n_classes),
        n_estimators=3,
    )
    assert not model.sample_weights_[:, row].any()


@pytest.mark.parametrize(("name", "n_classes"), EVERY_SCHEME)
@few
@given(seed=seeds)
def test_permuting_rows_permutes_weights(name, n_classes, seed):
    data = make(seed, 30, 7, n_classes=n_classes)
    order = np.random.default_rng(seed).permutation(37)
    shuffled = fit(quick(name), Data(*(column[order] for column in data)), n_estimators=3)
    assert_allclose(
        shuffled.sample_weights_, fit(quick(name), data, n_estimators=3).sample_weights_[:, order], rtol=1e-6
    )


FACTORS = {
    "error": rules.ErrorUpweight(),
    "gap": rules.GapPenalty(),
    "target": rules.TargetRelief(0.5),
    "agreement": rules.AgreementBonus(),
    "decay": rules.SourceDecay(),
    "correction": rules.SourceCorrection(),
    "transferability": rules.Transferability(),
    "preference": rules.TargetPreference(),
}


@given(seed=seeds, order=st.permutations(list(FACTORS)))
def test_factors_commute(seed, order):
    data = make(seed)
    reordered = fit(wk.Scheme({name: FACTORS[name] for name in order}), data, n_estimators=3)
    assert_allclose(
        reordered.sample_weights_, fit(wk.Scheme(FACTORS), data, n_estimators=3).sample_weights_, rtol=1e-9
    )


def ordinary_adaboost(data):
    """AdaBoost stops before a round at chance, so the rounds that it keeps are the ordinary ones."""
    model = fit("adaboost", data)
    assume(model.estimator_errors_.min() > 0 and model.estimator_weights_.min() > 0)
    return model


@given(seed=seeds, n_classes=st.integers(2, 4))
def test_gapboost_without_penalty_or_cap_is_adaboost(seed, n_classes):
    data = make(seed, n_classes=n_classes)
    plain = ordinary_adaboost(data)
    model = fit(schemes.gapboost(0, 0, gamma_max=1), data, n_estimators=len(plain.estimators_))
    assert_array_equal(model.sample_weights_, plain.sample_weights_)
    assert_array_equal(model.predict_proba(data.X), plain.predict_proba(data.X))


@given(seed=seeds)
def test_adaboosts_training_error_bound(seed):
    data = make(seed)
    model = ordinary_adaboost(data)
    bounds = np.cumprod(2 * np.sqrt(model.estimator_errors_ * (1 - model.estimator_errors_)))
    assert (1 - np.array(list(model.staged_score(data.X, data.y))) <= bounds).all()


@given(seed=seeds, rho=st.floats(-2, -0.1))
def test_removing_the_target_rule_penalises_both_domains_alike(seed, rho):
    data = make(seed)
    without = fit(schemes.gapboost(rho).without("target"), data, n_estimators=3)
    assert_allclose(
        without.sample_weights_, fit(schemes.gapboost(rho, rho), data, n_estimators=3).sample_weights_
    )


class WrongOnSomeTargetRows(BaseEstimator):
    """Reads each row's label from X, and misses a share of the rows that X marks."""

    def __init__(self, miss_rate=0.3, random_state=None):
        self.miss_rate, self.random_state = miss_rate, random_state

    def fit(self, X, y, sample_weight=None):
        self.n_classes_ = y.max() + 1
        self.missed_ = np.random.default_rng(self.random_state).random(1000) < self.miss_rate
        return self

    def predict(self, X):
        label, is_target, row = X.T
        return (label + is_target * self.missed_[row]) % self.n_classes_


@given(seed=seeds, n_classes=st.integers(2, 4), miss_rate=st.sampled_from([0, 0.2, 0.6, 1]))
def test_dynamic_tradaboost_keeps_a_flawless_sources_share(seed, n_classes, miss_rate):
    y, domain = np.arange(50) % n_classes, np.repeat([0, -1], [40, 10])
    data = Data(np.c_[y, domain < 0, np.arange(50)], y, domain)
    model = fit("dynamic_tradaboost", data, WrongOnSomeTargetRows(miss_rate), random_state=seed)
    assert_allclose(model.history_["source_share"], 0.8)


@given(seed=seeds, n_classes=st.integers(2, 3))
def test_multisource_with_one_source_has_tradaboosts_weights(seed, n_classes):
    data = make(seed, n_classes=n_classes)
    assert_array_equal(
        fit("multisource_tradaboost", data).sample_weights_, fit("tradaboost", data).sample_weights_
    )


@few
@given(seed=seeds, n_stages=st.integers(2, 5))
def test_two_stage_steps_evenly_from_pooled_to_target_only(seed, n_stages):
    X, y, domain = data = make(seed, 30, 10, n_classes=0)
    model = fit(schemes.two_stage_tradaboost_r2(inner_rounds=1), data, n_estimators=n_stages)
    assert_allclose(model.history_["target_share"], np.linspace(0.25, 1, n_stages))
    assert not model.sample_weights_[-1, domain >= 0].any()
    assert_allclose(model.estimators_[0].predict(X), Ridge().fit(X, y).predict(X))
    assert_allclose(model.estimators_[-1].predict(X), Ridge().fit(X[30:], y[30:]).predict(X))


@pytest.mark.parametrize("name", NUMBER_SCHEMES)
@few
@given(seed=seeds, shift=st.floats(-1e3, 1e3), scale=st.floats(1e-3, 1e3))
def test_shifting_and_scaling_y_shifts_and_scales_the_predictions(name, seed, shift, scale):
    data = make(seed, 30, 6, n_classes=0)
    moved = fit(quick(name), data._replace(y=shift + scale * data.y), n_estimators=3).predict(data.X)
    assert_allclose(
        (moved - shift) / scale, fit(quick(name), data, n_estimators=3).predict(data.X), atol=1e-5
    )


@pytest.mark.parametrize(
    "scheme", ["transferboost", schemes.transferboost(n_folds=3), "multisource_tradaboost"]
)
@pytest.mark.parametrize("seed", range(3))
def test_a_good_source_is_favoured_over_a_flipped_one(scheme, seed):
    X, y, domain = make(seed, 300, 30, n_sources=2, noise=0.3, turn=0)
    names = np.array(["good", "flipped", "target"])[domain]
    model = fit(scheme, Data(X, np.where(names == "flipped", 1 - y, y), names), n_estimators=10)
    last = model.domain_shares_.iloc[-1]
    assert last["good"] > 1.5 * last["flipped"]


@pytest.mark.parametrize("name", ["transferboost", "multisource_tradaboost"])
def test_all_the_schools_are_sources(name, shared_data):
    table = pd.read_csv(shared_data / "school.csv")
    score = table.iloc[:, -1]
    model = wk.BoostingClassifier(name, n_estimators=2, target_domain="school001")
    model.fit(table.iloc[:, 1:-1], score > score.median(), sample_domain=table["domain"])
    assert model.domain_shares_.shape == (2, 139)
    assert_allclose(model.domain_shares_.sum(axis=1), 1)


def test_resampled_training_is_seeded_and_keeps_going():
    data, bagging = make(), wk.Scheme(trainer=parts.Resampled())
    first, again, other = (fit(bagging, data, random_state=seed) for seed in (0, 0, 1))
    assert len(first.estimators_) == 6
    assert_array_equal(first.estimator_errors_, again.estimator_errors_)
    assert (first.estimator_errors_ != other.estimator_errors_).any()

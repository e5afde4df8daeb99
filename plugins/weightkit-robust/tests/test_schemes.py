import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import balanced_accuracy_score
from weightkit_robust import ClassBalance, DropMisleading, EffectiveSizeFloor, jiang_zhai, robust_boost

import weightkit as wk
from weightkit.datasets import make_shift
from weightkit.testing import parametrize_with_checks


@parametrize_with_checks("robust")
def test_laws(check):
    check()


@parametrize_with_checks(
    [EffectiveSizeFloor(0.9, per_domain=True), ClassBalance(0.5), DropMisleading(1, k=3)]
)
def test_laws_with_other_settings(check):
    check()


def fitted(scheme, data, rows=slice(None), **arguments):
    model = wk.BoostingClassifier(scheme, keep_weights=True, random_state=0)
    return model.fit(data.X[rows], data.y[rows], sample_domain=data.sample_domain[rows], **arguments)


def test_jiang_zhai_is_one_fit_without_the_k_rows():
    data = make_shift(200, 40, flip=0.3, random_state=0)
    X, y, target = data.X, data.y, data.is_target
    belief = wk.learners.Logistic().fit(X[target], y[target]).predict_proba(X)[np.arange(len(y)), y]
    kept = np.argsort(np.where(target, 1, belief))[25:]
    expected = wk.learners.Logistic().fit(X[kept], y[kept]).predict_proba(X)
    assert_allclose(fitted(jiang_zhai(1.0, k=25), data).predict_proba(X), expected, atol=1e-8)


@pytest.mark.parametrize("scheme", ["robust:jiang_zhai", "robust:robust_boost"])
def test_a_source_with_many_wrong_labels_does_less_harm(scheme):
    data = make_shift(400, 2100, concept_shift=0, flip=0.5, random_state=0)
    pooled, robust = (
        fitted(s, data, slice(500)).score(data.X[500:], data.y[500:]) for s in ("pooled", scheme)
    )
    assert robust > pooled + 0.05


@pytest.mark.parametrize(
    "scheme", [jiang_zhai(), robust_boost(balance_classes=False)], ids=["one", "boosted"]
)
def test_half_of_the_wrong_source_rows_go_in_round_one_and_no_others_ever(scheme):
    data = make_shift(400, 40, concept_shift=0, flip=0.3, random_state=0)
    X, y, target = data.X, data.y, data.is_target
    wrong = ~target & (wk.learners.Logistic().fit(X[target], y[target]).predict(X) != y)
    first, *later = fitted(scheme, data).sample_weights_ == 0
    assert not first.any()
    assert later[0].sum() == wrong.sum() // 2 > 50
    assert wrong[later[0]].all()
    assert (later[0] == later).all()


def test_class_balance_finds_a_rare_class():
    data = make_shift(600, 1100, concept_shift=0, covariate_shift=0, regression=True, noise=1, random_state=0)
    X, y, domain = data.X, data.y > np.quantile(data.y, 0.93), data.sample_domain
    scores = []
    for balance in (False, True):
        model = wk.BoostingClassifier(robust_boost(balance_classes=balance), keep_weights=True)
        model.fit(X[:700], y[:700], sample_domain=domain[:700])
        scores.append(balanced_accuracy_score(y[700:], model.predict(X[700:])))
    assert scores[1] > scores[0] + 0.05
    assert_allclose(model.sample_weights_[:, y[:700]].sum(axis=1), 0.5)


def test_a_row_of_weight_three_is_three_rows():
    data = make_shift(60, 30, flip=0.3, n_sources=2, random_state=1)
    counts = np.random.default_rng(0).integers(0, 4, len(data.y))
    weighted = fitted(robust_boost(), data, sample_weight=counts)
    repeated = fitted(robust_boost(), data, np.repeat(np.arange(len(counts)), counts))
    assert_allclose(weighted.predict_proba(data.X), repeated.predict_proba(data.X), atol=1e-8)


def test_the_floor_holds_in_every_round():
    data = make_shift(200, 30, flip=0.2, random_state=0)
    weights = fitted(robust_boost(floor=0.7, balance_classes=False), data).sample_weights_[
        1:, ~data.is_target
    ]
    fractions = weights.sum(axis=1) ** 2 / (weights**2).sum(axis=1) / (weights > 0).sum(axis=1)
    assert fractions.min() == pytest.approx(0.7)


def test_a_regression_is_refused():
    data = make_shift(20, 10, regression=True, random_state=0)
    with pytest.raises(wk.core.SchemeError, match="does not suit regression"):
        wk.BoostingRegressor(robust_boost()).fit(data.X, data.y, sample_domain=data.sample_domain)

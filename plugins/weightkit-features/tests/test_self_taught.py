import attrs
import numpy as np
import pytest
from numpy.testing import assert_allclose
from weightkit_features import SelfTaughtClassifier, SelfTaughtRegressor

import weightkit as wk
from weightkit.datasets import make_shift

DATA = make_shift(60, 30, n_features=4, random_state=0)


def fitted(model, data=DATA, **arguments):
    return model.fit(data.X, data.y, sample_domain=data.sample_domain, **arguments)


def test_the_codes_solve_equation_3():
    model = fitted(SelfTaughtClassifier(beta=0.3, random_state=0))
    centre = DATA.X[:60].mean(axis=0)
    scale = np.sqrt(DATA.X[:60].var(axis=0).sum())
    rows, codes, atoms = (DATA.X - centre) / scale, model.transform(DATA.X) / scale, model.components_
    pull = 2 * (rows - codes @ atoms) @ atoms.T
    assert np.linalg.norm(atoms, axis=1).max() <= 1 + 1e-9
    assert 0 < np.mean(codes != 0) < 0.5
    assert np.abs(pull).max() < 0.3 + 1e-3
    assert_allclose(pull[codes != 0], 0.3 * np.sign(codes[codes != 0]), atol=1e-3)


def test_planted_basis_vectors_are_found_in_the_rows_that_hold_weight():
    rng = np.random.default_rng(0)
    planted = np.linalg.qr(rng.normal(size=(12, 3)))[0].T
    X = np.vstack(
        [planted[rng.integers(3, size=300)] * rng.normal(size=(300, 1)), rng.normal(size=(300, 12))]
    )
    model = SelfTaughtRegressor(3, random_state=0).fit(X, X[:, 0], sample_weight=np.repeat([1, 1e-4], 300))
    assert np.abs(planted @ model.components_.T).max(axis=1).min() > 0.9999


def test_the_dictionary_sees_neither_labels_nor_the_target():
    other = attrs.evolve(DATA, X=np.vstack([DATA.X[:60], -DATA.X[60:]]), y=1 - DATA.y)
    first, second = (fitted(SelfTaughtClassifier(random_state=0), data).components_ for data in (DATA, other))
    assert np.array_equal(first, second)


@pytest.mark.parametrize("labels", ["target", "all"])
def test_whose_labels_count(labels):
    unlabelled = attrs.evolve(DATA, y=np.where(DATA.is_target, DATA.y, 0))
    first, second = (
        fitted(SelfTaughtClassifier(labels=labels, random_state=0), data).predict_proba(DATA.X)
        for data in (DATA, unlabelled)
    )
    assert np.array_equal(first, second) == (labels == "target")


def test_target_labels_of_one_class_are_refused():
    with pytest.raises(wk.core.DataError, match="labels='all'"):
        fitted(SelfTaughtClassifier(labels="target"), attrs.evolve(DATA, y=DATA.y * ~DATA.is_target))


@pytest.mark.parametrize("labels", ["target", "all"])
@pytest.mark.parametrize(
    ("booster", "learner", "scheme"),
    [
        (wk.BoostingClassifier, SelfTaughtClassifier, "gapboost"),
        (wk.BoostingRegressor, SelfTaughtRegressor, "gapboost_r"),
    ],
)
def test_a_boosted_fit_learns_one_dictionary_and_begins_with_the_learner_alone(
    booster, learner, scheme, labels
):
    mass = np.arange(90) % 3 + 1
    alone = learner(labels=labels, random_state=3)
    members = fitted(booster(scheme, alone, n_estimators=3), sample_weight=mass).estimators_
    assert len(members) == 3
    assert all(member.components_ is members[0].components_ for member in members)
    assert_allclose(
        members[0].estimator_.coef_, fitted(alone, sample_weight=mass).estimator_.coef_, atol=1e-9
    )

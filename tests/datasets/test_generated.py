import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

from weightkit import WeightkitError
from weightkit.datasets import load_demo, make_shift
from weightkit.datasets.demo import _slant


def test_a_stroke_that_leans_right_has_a_positive_slant():
    assert _slant(np.array([np.fliplr(np.eye(8)), np.eye(8)])) == pytest.approx([1, -1])


def test_the_demo_source_is_useful_but_not_the_target():
    data = load_demo()
    X, y, target = data.X, data.y, data.is_target
    slant = _slant(X.reshape(-1, 8, 8))
    assert slant[target].mean() > slant[~target].mean()
    model = LogisticRegression().fit(X[~target][::2], y[~target][::2])
    assert 0.7 < model.score(X[target], y[target]) < model.score(X[~target][1::2], y[~target][1::2]) - 0.03


def test_each_source_has_its_own_shifts():
    shifts = {"covariate_shift": [0, 3, 0], "concept_shift": [0, 0.5, 1], "noise": 0}
    data = make_shift(2000, 50, n_sources=3, regression=True, random_state=0, **shifts)
    rows = [data.sample_domain == domain for domain in (0, 1, 2, -1)]
    *sources, target = (LinearRegression().fit(data.X[each], data.y[each]).coef_ for each in rows)
    assert np.array(sources) @ target == pytest.approx([1, np.sqrt(0.5), 0], abs=1e-9)
    distances = [np.linalg.norm(data.X[each].mean(axis=0)) for each in rows[:3]]
    assert distances == pytest.approx([0, 3, 0], abs=0.15)


@pytest.mark.parametrize("kind", [{}, {"n_classes": 4}, {"regression": True}])
def test_flipping_changes_that_share_of_the_source_and_nothing_else(kind):
    clean, flipped = (make_shift(200, 60, flip=flip, random_state=1, **kind) for flip in (0, 0.25))
    np.testing.assert_array_equal(clean.X, flipped.X)
    changed = clean.y != flipped.y
    assert (changed[:200].sum(), changed[200:].sum()) == (50, 0)
    assert len(set(flipped.y)) == (260 if "regression" in kind else kind.get("n_classes", 2))


@pytest.mark.parametrize(
    "settings", [{"n_target": 0}, {"n_features": 1}, {"flip": 2}, {"concept_shift": [0, 1]}, {"noise": -1}]
)
def test_a_bad_setting_is_named(settings):
    with pytest.raises(WeightkitError, match=next(iter(settings))):
        make_shift(**settings)


@pytest.mark.parametrize("options", [{}, {"n_classes": 3}, {"regression": True}])
def test_is_corrupted_marks_the_labels_that_were_changed(options):
    sound, spoilt = (
        make_shift(50, 20, n_sources=2, flip=[0, flip], random_state=0, **options) for flip in (0, 0.2)
    )
    np.testing.assert_array_equal(spoilt.is_corrupted, sound.y != spoilt.y)
    assert spoilt.is_corrupted.sum() == 10

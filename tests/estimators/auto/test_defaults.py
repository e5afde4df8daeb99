"""What the default model does with a bad source, with none, with counts and with text."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge

import weightkit as wk
from tests.data import Data, make
from tests.estimators.auto.helpers import auto, linear, wide, with_source_labels

pytestmark = pytest.mark.usefixtures("small_defaults")


def test_a_default_candidate_has_rules():
    gapboost = auto(make(0, 40, 10), n_folds=2).candidates_["gradient_gapboost"].estimator
    assert gapboost.get_scheme().rules == wk.schemes.gradient_gapboost().rules


@pytest.mark.parametrize("fit", [auto, linear])
@pytest.mark.parametrize("n_classes", [2, 0])
def test_a_source_that_hurts_gets_no_weight(fit, n_classes):
    data = with_source_labels(wide(0, n_classes), lambda y: 1 - y)
    model = fit(data, n_folds=3)
    assert model.report_.verdict == "hurts"
    assert all(
        name.startswith("target") for name, weight in model.report_.candidate_weights.items() if weight
    )
    assert model.report_.source_weights == {0: 0}
    assert not model.row_relevance_[data.domain >= 0].any()
    assert "does without the source" in " ".join(str(model.report_).split())


def test_a_source_model_that_hurts_gets_no_weight():
    X, y, _ = wide(0, 0)
    old = FrozenEstimator(Ridge().fit(X[:400], -y[:400]))
    report = linear(Data(X[400:], y[400:], None), source_model=old).report_
    assert (report.verdict, report.source_weights) == ("hurts", {"source model": 0})


def test_without_a_source_the_flexible_models_are_still_tried():
    X = np.random.default_rng(0).normal(size=(600, 3))
    y = X[:, 0] * X[:, 1]
    with pytest.warns(wk.TransferWarning, match="Pass sample_domain"):
        model = auto(Data(X[:300], y[:300], None), n_folds=2)
    assert {"gradient_gapboost", "target-only forest"} < model.report_.candidate_weights.keys()
    assert model.score(X[300:], y[300:]) > 0.8


def test_counts_are_never_predicted_below_zero():
    X, y, domain = make(0, 100, 40, n_classes=0, turn=0)
    counts = np.round(y.clip(min=0))
    model = auto(Data(X, counts, domain), n_folds=2)
    assert model.predict(3 * X).min() == model.predict_interval(X).min() == 0
    assert linear(Data(X, counts - 1e-3, domain), n_folds=2).predict(3 * X).min() < -0.1


def test_weights_that_sum_to_one_are_as_good_as_none():
    data = make(n_classes=0)
    weighted = linear(data, sample_weight=np.full(105, 1 / 105), n_folds=2)
    np.testing.assert_allclose(weighted.predict(data.X), linear(data, n_folds=2).predict(data.X), atol=1e-6)


def test_a_target_of_next_to_no_weight_gets_a_warning():
    data = make(n_classes=0)
    with pytest.warns(wk.TransferWarning, match="scale their sample_weight to a mean near 1"):
        linear(data, sample_weight=np.where(data.domain < 0, 0.01, 1), n_folds=2)


@pytest.mark.parametrize("kind", [wk.AutoTransferClassifier, wk.estimators.ResidualTransferClassifier])
def test_classes_that_are_numbered_differently_get_a_warning(kind):
    X, y, domain = make(0, 40, 12, turn=0)
    is_target = domain < 0
    old = FrozenEstimator(LogisticRegression().fit(X[~is_target], y[~is_target]))
    with pytest.warns(wk.TransferWarning, match=r"source_model knows \[0, 1\].*hold \[1, 2\]"):
        kind(source_model=old).fit(X[is_target], y[is_target] + 1)
    with pytest.warns(wk.TransferWarning, match=r"source rows hold \[0, 1\].*hold \[1, 2\]"):
        kind().fit(X, y + is_target, sample_domain=domain)


def test_text_gets_a_linear_model_of_its_words_and_pairs_of_words():
    """The label is in the order of two words, which no count of single words can see."""
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=300)
    filler = [" ".join(f"w{word}" for word in words) for words in rng.integers(40, size=(300, 3))]
    text = [
        f"{start} {'dog bites' if label else 'bites dog'}" for start, label in zip(filler, y, strict=True)
    ]
    X = pd.DataFrame({"size": rng.normal(size=300), "review": [None, *text[1:]]})
    model = auto(Data(X[:200], y[:200], np.repeat([0, -1], [170, 30])), n_folds=2)
    assert model.report_.kind_weights["linear model of words"] > 0.8
    assert model.score(X[200:], y[200:]) > 0.95
    assert_allclose(model.feature_importances_, [0, 1], atol=0.05)

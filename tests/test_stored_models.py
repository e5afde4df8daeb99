"""Fitted models that an earlier release stored still open, predict and refit.

Running this module stores the models that have no file yet. It never replaces one.
"""

import json
import pickle
import warnings
from pathlib import Path

import numpy as np
import pytest
import sklearn
import skops.io
from numpy.testing import assert_allclose
from sklearn.base import clone, is_classifier
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.tree import DecisionTreeClassifier

import weightkit as wk
from tests.stored.versions import minor, skip_unless

pytestmark = pytest.mark.filterwarnings("ignore::weightkit.TransferWarning")

FOLDER = Path(__file__).parent / "fixtures" / "models-v1"
FEW = {"n_estimators": 3, "random_state": 0}
MODELS = {
    "boosting-classifier": wk.BoostingClassifier("multisource_tradaboost", wk.learners.Stump(), **FEW),
    "boosting-classifier-outside": wk.BoostingClassifier(
        "dynamic_tradaboost", DecisionTreeClassifier(max_depth=2), **FEW
    ),
    "boosting-regressor": wk.BoostingRegressor(wk.schemes.two_stage_tradaboost_r2(inner_rounds=2), **FEW),
    "gapboost-classifier": wk.GapBoostClassifier(rho_target=0.5, keep_weights=True, select_rounds=2, **FEW),
    "gapboost-regressor": wk.GapBoostRegressor(**FEW),
    "tradaboost-classifier": wk.TrAdaBoostClassifier(soft=True, **FEW),
    "transferboost-classifier": wk.TransferBoostClassifier(**FEW),
    "auto-classifier": wk.AutoTransferClassifier(n_folds=2, random_state=0),
    "auto-regressor": wk.AutoTransferRegressor(n_folds=2, random_state=0),
}

# Arithmetic, since a random generator's stream may change between versions of NumPy.
X = np.sin(np.arange(150).reshape(50, 3) ** 2)
NUMBERS = X @ [1.0, -2.0, 0.5] + np.cos(np.arange(50) * 7)
DOMAIN = np.repeat(["first", "second", "target"], [20, 20, 10])


def fitted(model):
    return clone(model).fit(
        X, np.where(NUMBERS > 0, "up", "down") if is_classifier(model) else NUMBERS, sample_domain=DOMAIN
    )


def output(model):
    return model.predict_proba(X[::10])[:, 0] if is_classifier(model) else model.predict(X[::10])


@pytest.mark.parametrize("name", MODELS)
def test_a_stored_model_opens_whole(name):
    expected = json.loads((FOLDER / f"{name}.json").read_text())
    # Only a learner of scikit-learn's own depends on that library's version.
    if name.endswith("outside"):
        is_same = minor(expected["scikit-learn"]) == minor(sklearn.__version__)
        skip_unless(is_same, "another scikit-learn stored it")
    with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
        model = pickle.loads((FOLDER / f"{name}.pickle").read_bytes())
    assert_allclose(output(model), expected["output"], atol=1e-12)
    assert model.row_relevance_.sum() == pytest.approx(1)
    if name.startswith("auto"):
        assert list(model.report_.source_weights) == ["first", "second"]
        assert all(isinstance(each.estimator, wk.Scheme) for each in model.candidates_.values())
        assert "<table" in model.report_._repr_html_()
        assert not hasattr(model, "feature_importances_")
        assert "10 target rows" in " ".join(str(model.report_).split())
    else:
        assert len(model.history_) == len(list(model.staged_predict(X)))
        assert model.scheme_ == fitted(model).scheme_
    assert output(fitted(model)).shape == (5,)


@pytest.mark.parametrize("name", MODELS)
def test_skops_round_trips_a_model(name):
    model = fitted(MODELS[name])
    stored = skops.io.dumps(model)
    loaded = skops.io.loads(stored, trusted=skops.io.get_untrusted_types(data=stored))
    assert_allclose(output(loaded), output(model))


def test_a_stored_automatic_regressor_asks_for_a_refit_before_it_gives_intervals():
    with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
        model = pickle.loads((FOLDER / "auto-regressor.pickle").read_bytes())
    with pytest.raises(wk.WeightkitError, match="Fit it again"):
        model.predict_interval(X)


def test_predictions_do_not_depend_on_todays_defaults(monkeypatch):
    model = fitted(wk.AutoTransferClassifier(estimator="logistic", n_folds=2, random_state=0))
    before = output(model)
    monkeypatch.setattr("weightkit.estimators.auto.defaults.SHARPNESSES", (2.0, 5.0))
    assert_allclose(output(model), before)
    assert not np.allclose(output(fitted(model)), before)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name in [name for name in MODELS if not (FOLDER / f"{name}.pickle").exists()]:
        model = fitted(MODELS[name])
        (FOLDER / f"{name}.pickle").write_bytes(pickle.dumps(model, protocol=5))
        facts = {"scikit-learn": sklearn.__version__, "output": output(model).tolist()}
        (FOLDER / f"{name}.json").write_text(json.dumps(facts) + "\n")

"""Every level of the plugins here, used as people use it. They must be installed."""

# ruff: noqa: D103

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import weightkit as wk

PLUGINS = ("fair", "noise", "robust")
LEVELS = {
    each.name: each.factory()
    for each in wk.Registry().components("rule")
    if each.plugin in PLUGINS and issubclass(each.factory, wk.rules.Level)
}

pytestmark = [
    pytest.mark.parametrize("name", LEVELS),
    pytest.mark.filterwarnings("ignore::weightkit.TransferWarning"),
]


def rows(n_rows=160, n_classes=2):
    """Return X, y and the keywords of `fit`: two sources, and a target of a quarter of the rows."""
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows, 3))
    noise = random.normal(size=n_rows) * (2 / n_classes) ** 2
    y = (X[:, 0] + noise).argsort().argsort() * n_classes // n_rows
    side = {"age": random.integers(900, size=n_rows), "subgroup": np.resize(list("aab"), n_rows)}
    return X, y, {"sample_domain": np.resize([0, 1, 0, -1], n_rows), "side": side}


def as_raw_frame(X):
    words = np.where(X[:, 1] > 0, "high", None)
    days = pd.Timestamp("2020") + pd.to_timedelta((100 * X[:, 2]).round(), unit="D")
    return pd.DataFrame({"size": np.where(X[:, 2] > 1, np.nan, X[:, 0]), "kind": words, "day": days})


def gradient(name, estimator=wk.GradientTransferClassifier):
    return estimator(f"gradient_{name}", n_estimators=6, learning_rate=0.3, keep_weights=True, random_state=0)


def has_moved_the_weights(model):
    return model.history_.filter(like="moved").to_numpy().sum() > 0


def test_its_scheme_is_the_rule_at_its_defaults_and_survives_a_file(name, tmp_path):
    scheme = wk.Registry().scheme(f"gradient_{name}")
    assert scheme == wk.schemes.gradient_pooled().with_rule(name, LEVELS[name])
    wk.save_scheme(scheme, tmp_path / "scheme.toml")
    assert wk.load_scheme(tmp_path / "scheme.toml") == scheme


@pytest.mark.parametrize(("form", "n_classes"), [(as_raw_frame, 2), (sparse.coo_array, 2), (np.asarray, 12)])
def test_it_acts_on_any_table_with_weights(name, form, n_classes):
    X, y, keywords = rows(40 * max(4, n_classes), n_classes)
    # Its mistakes hold half the weight, so just train twice needs more rounds to rise above chance again.
    model = gradient(name).set_params(n_estimators=40 if name == "just_train_twice" else 6)
    model.fit(form(X), y.astype(str), sample_weight=np.arange(len(y)) % 3, **keywords)
    assert has_moved_the_weights(model)
    assert model.score(form(X), y.astype(str)) > 1.1 / n_classes


@pytest.mark.parametrize("n_rows", [4, 9])
def test_a_tiny_sample_is_fitted(name, n_rows):
    X, y, keywords = rows(n_rows)
    assert_allclose(gradient(name).fit(X, y, **keywords).predict_proba(X).sum(axis=1), 1)


def test_without_a_source_only_a_rule_for_all_rows_acts(name):
    X, y, keywords = rows()
    assert has_moved_the_weights(gradient(name).fit(X, y, side=keywords["side"])) == (
        LEVELS[name].on == "all"
    )


def test_a_regression_runs_or_is_refused(name):
    X, y, keywords = rows(n_classes=40)
    model = gradient(name, wk.GradientTransferRegressor)
    if "regression" in LEVELS[name].tasks:
        assert has_moved_the_weights(model.fit(X, y, **keywords))
        assert model.score(X, y) > 0.2
    else:
        with pytest.raises(wk.core.SchemeError, match="does not suit regression"):
            model.fit(X, y, **keywords)


@pytest.mark.parametrize("learner", ["logistic", "stump"])
def test_it_joins_gapboost_in_a_vote(name, learner):
    X, y, keywords = rows()
    scheme = wk.schemes.gapboost().with_rule(name, LEVELS[name], before="clip")
    model = wk.BoostingClassifier(scheme, learner, n_estimators=4, random_state=0).fit(X, y, **keywords)
    assert model.history_[f"moved:{name}"].sum() > 0
    assert model.score(X, y) > 0.55


def test_it_steers_your_own_loop(name):
    X, y, keywords = rows()
    loop = wk.Reweighter(wk.Scheme([LEVELS[name]]), X, y, n_rounds=4, random_state=0, **keywords)
    for _ in range(3):
        loop.update(wk.learners.Logistic().fit(X, y, sample_weight=loop.weights).predict_proba(X))
    assert loop.weights.std() > 0.05


def test_a_weight_of_three_is_three_rows(name):
    if name in ("confident_learning", "knn_shapley", "target_alignment"):
        pytest.skip("Folds are drawn, and columns scaled, by row.")
    X, y, keywords = rows()
    domain, side = keywords["sample_domain"], pd.DataFrame(keywords["side"])
    mass = np.random.default_rng(1).choice([1, 3], len(y))
    p = 1 / (1 + np.exp(-X[:, 0]))

    def shares(kept, sample_weight):
        given = {"sample_domain": domain[kept], "side": side.iloc[kept], "sample_weight": sample_weight}
        loop = wk.Reweighter(wk.Scheme([LEVELS[name]]), X[kept], y[kept], n_rounds=2, random_state=0, **given)
        loop.update(np.column_stack([1 - p, p])[kept])
        return np.bincount(kept, loop.weights) / len(kept)

    each = np.arange(len(y))
    assert_allclose(shares(each, mass), shares(each.repeat(mass), None), atol=1e-9)


def test_an_ablation_names_it(name):
    X, y, keywords = rows()
    study = wk.ablate(gradient(name), X, y, n_labelled=20, repeats=2, **keywords)
    assert len(study.failures) == 0
    assert study.effects.loc[name, "moved"] > 0


def test_its_model_survives_a_file(name, tmp_path):
    X, y, keywords = rows()
    frame = as_raw_frame(X).assign(label=y, site=keywords["sample_domain"], **keywords["side"])
    frame.to_csv(tmp_path / "rows.csv", index=False)
    roles = {"label": "label", "domain": "site", "target": "-1", "side": ["age", "subgroup"]}
    table = wk.tables.read_table(tmp_path / "rows.csv", **roles)
    model = wk.TableModel(gradient(name)).fit(table)
    wk.save_model(model, tmp_path / "model.wk")
    assert_array_equal(wk.load_model(tmp_path / "model.wk").predict(frame), model.predict(frame))

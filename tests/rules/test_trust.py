"""`LabelTrust`: it finds wrong labels, runs wherever a level does, and learns nothing from held-out rows."""

import attrs
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline

import weightkit as wk
from weightkit.rules import LabelTrust, trust
from weightkit.testing import check_rule

N_ROWS, N_CHECKED = 300, 40
IS_CHECKED = np.arange(N_ROWS) < N_CHECKED
DOMAIN = np.where(IS_CHECKED, "target", "source")
SCHEME = wk.Scheme([LabelTrust()])


def cheap_labels(regression=False):
    """Return X, y, the side columns and the mask of wrong labels, all from the annotator 'careless'."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(N_ROWS, 3))
    annotator = rng.choice(["careful", "steady", "careless"], N_ROWS)
    is_wrong = (annotator == "careless") & (rng.random(N_ROWS) < 0.6)
    score = X[:, 0] + 0.3 * rng.normal(size=N_ROWS)
    truth = score if regression else np.where(score > 0, "yes", "no")
    first = score + 3 * is_wrong if regression else np.where((score > 0) ^ is_wrong, "yes", "no")
    side = {"first_label": first, "annotator": annotator}
    return X, np.where(IS_CHECKED, truth, first), side, is_wrong & ~IS_CHECKED


def raw_frame(X):
    frame = pd.DataFrame({"signal": X[:, 0], "gappy": np.where(X[:, 1] > 1, np.nan, X[:, 1])})
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(len(X)), "D")
    return frame.assign(kind=np.where(X[:, 2] > 0, "a", None), day=days)


def test_it_obeys_the_laws_of_a_level():
    check_rule(LabelTrust())


@pytest.mark.parametrize("regression", [False, True])
@pytest.mark.parametrize(
    ("form", "columns"),
    [
        (np.asarray, []),
        (np.asarray, ["annotator"]),
        (sparse.csr_matrix, ["first_label"]),
        (raw_frame, ["first_label", "annotator"]),
    ],
)
def test_gradient_boosting_trusts_wrong_labels_least(regression, form, columns):
    X, y, side, is_wrong = cheap_labels(regression)
    kind = wk.GradientTransferRegressor if regression else wk.GradientTransferClassifier
    model = kind("gradient_trust", n_estimators=3, keep_weights=True, random_state=0)
    model.fit(form(X), y, sample_domain=DOMAIN, side={name: side[name] for name in columns})
    found = model.rule_states_["trust"]["trust"]
    assert (found[IS_CHECKED] == 1).all()
    assert roc_auc_score(is_wrong[~IS_CHECKED], -found[~IS_CHECKED]) > 0.9
    assert model.history_["moved:trust"].iloc[0] > 0


def test_it_runs_on_features_that_only_the_learner_can_read():
    X, y, side, is_wrong = cheap_labels()
    texts = np.where(X[:, 0] > 0, "good film", "bad film").tolist()
    learner = make_pipeline(CountVectorizer(), LogisticRegression())
    loop = wk.Reweighter(SCHEME, texts, y, sample_domain=DOMAIN, side=side, estimator=learner, n_rounds=1)
    assert roc_auc_score(is_wrong, -loop.weights) > 0.9


def test_the_first_labels_reveal_an_error_that_the_source_shares():
    X = np.random.default_rng(0).normal(size=(N_ROWS, 2))
    truth = X[:, 0] > 0
    first = X[:, 0] > 1
    y = np.where(IS_CHECKED, truth, first)

    def weight_of_wrong_labels(side):
        return wk.Reweighter(SCHEME, X, y, sample_domain=DOMAIN, side=side, n_rounds=1).weights[y != truth]

    assert weight_of_wrong_labels({"first_label": first}).mean() < 0.6 < weight_of_wrong_labels(None).mean()


def test_a_misspelt_first_label_is_named():
    X, y, side, _ = cheap_labels()
    first = np.char.upper(side["first_label"])
    with pytest.raises(wk.core.DataError, match="Write the first labels as y is written"):
        wk.Reweighter(SCHEME, X, y, sample_domain=DOMAIN, side={"first_label": first}, n_rounds=1)


@attrs.frozen
class FirstFold(wk.rules.Level):
    """Remembers the first fold that a view holds out, and the outputs for it."""

    view: str

    def remember(self, round, memory):
        if self.view == "out_of_fold":
            return np.array([0]), round.out_of_fold("source").probabilities[:1]
        rows, fit = next(round.held_out("all", 2))
        return rows, fit.probabilities[rows]

    def log_level(self, round, memory):
        return np.zeros(round.sample.n_rows)


@pytest.mark.filterwarnings("ignore:The model is no better than guessing")
@pytest.mark.parametrize("view", ["held_out", "out_of_fold"])
@pytest.mark.parametrize("kind", ["vote", "sum", "own loop"])
def test_a_row_that_a_round_holds_out_does_not_inform_the_trust(view, kind):
    X, y, side, _ = cheap_labels()
    scheme = SCHEME.with_rule("fold", FirstFold(view))
    data = {"sample_domain": DOMAIN, "side": side}

    def memories(y):
        if kind == "own loop":
            loop = wk.Reweighter(scheme, X, y, n_rounds=1, random_state=0, **data)
            loop.update(np.full((N_ROWS, 2), 0.5))
            return loop.rule_states
        model = wk.GradientTransferClassifier(scheme)
        if kind == "vote":
            model = wk.BoostingClassifier(scheme, estimator=LogisticRegression())
        model.set_params(n_estimators=1, keep_weights=True, random_state=0)
        return model.fit(X, y, **data).rule_states_

    before = memories(y)
    rows, outputs = before["fold"]
    y[rows] = np.where(y[rows] == "yes", "no", "yes")
    after = memories(y)
    assert not np.allclose(before["trust"]["trust"], after["trust"]["trust"], atol=1e-3)
    np.testing.assert_allclose(after["fold"][1], outputs, atol=1e-6)


def in_a_fit(model):
    return lambda X, y, side: model.fit(X, y, sample_domain=DOMAIN, side=side)


def in_a_study(X, y, side):
    model = wk.GradientTransferClassifier("gradient_trust", n_estimators=5, learning_rate=0.5)
    study = wk.ablate(model, X, y, sample_domain=DOMAIN, side=side, cv=KFold(2), random_state=0)
    assert "trust" in str(study)


@pytest.mark.parametrize(
    "run",
    [
        in_a_fit(wk.BoostingClassifier(SCHEME, n_estimators=2, select_rounds=2)),
        in_a_fit(wk.GradientTransferClassifier(SCHEME, n_estimators=2, select_rounds=2, n_iter_no_change=1)),
        in_a_fit(
            wk.AutoTransferClassifier(
                {"trust": wk.GradientTransferClassifier(SCHEME, n_estimators=2)}, n_folds=2
            )
        ),
        in_a_study,
    ],
    ids=["select_rounds", "early stopping", "automatic fit", "ablation"],
)
def test_each_fold_learns_its_trust_from_its_own_checks(run, monkeypatch):
    X, y, side, _ = cheap_labels()
    seen, original = [], trust._trust

    def spy(sample, outputs, checked):
        seen.append(frozenset(np.asarray(sample.X)[checked, 0]))
        return original(sample, outputs, checked)

    monkeypatch.setattr(trust, "_trust", spy)
    run(X, y, side)
    one, other = {checks for checks in seen if len(checks) < N_CHECKED}
    assert not one & other
    assert len(one | other) == N_CHECKED


def test_it_is_stored_in_scheme_files_and_model_files(tmp_path):
    X, y, side, _ = cheap_labels()
    scheme = wk.schemes.gradient_trust()
    wk.save_scheme(scheme, tmp_path / "scheme.toml")
    assert wk.load_scheme(tmp_path / "scheme.toml") == scheme
    pd.DataFrame(X, columns=list("abc")).assign(y=y, domain=DOMAIN, **side).to_csv(
        tmp_path / "t.csv", index=False
    )
    table = wk.tables.read_table(
        tmp_path / "t.csv", label="y", domain="domain", target="target", side=list(side)
    )
    model = wk.TableModel(wk.GradientTransferClassifier(scheme, n_estimators=3, keep_weights=True)).fit(table)
    wk.save_model(model, tmp_path / "model.wk")
    loaded = wk.load_model(tmp_path / "model.wk")
    np.testing.assert_array_equal(loaded.predict_proba(table.X), model.predict_proba(table.X))

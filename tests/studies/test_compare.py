import threading
import warnings
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, get_scorer
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import ExtraTreeClassifier
from threadpoolctl import threadpool_info, threadpool_limits

import weightkit as wk
from tests.data import Data, flipped, make
from tests.studies.helpers import (
    BASELINES,
    DATA,
    NUMBERS,
    booster,
    brier,
    curves_study,
    printed,
    run,
    scores_of,
)
from weightkit.estimators.cached_model import CachedModel
from weightkit.estimators.scorers import read_scorer
from weightkit.studies.planning import scoring

NUMBERED = DATA._replace(X=np.c_[np.arange(110), DATA.X])


class Spy(ClassifierMixin, TransformerMixin, BaseEstimator):
    """Notes what it is given. The first column numbers the rows."""

    fits: ClassVar[list] = []

    def __init__(self, random_state=None):
        self.random_state = random_state

    def fit(self, X, y, sample_domain=None):
        self.classes_, self.seen_ = np.unique(y), {"train": X[:, 0].astype(int), "domain": sample_domain}
        self.seen_["seed"], self.seen_["threads"] = self.random_state, self.threads()
        self.fits.append(self.seen_)
        return self

    def threads(self):
        return {pool["num_threads"] for pool in threadpool_info()} if len(self.fits) == 0 else None

    def predict(self, X):
        self.seen_["test"] = X[:, 0].astype(int)
        return np.zeros(len(X), int)

    def transform(self, X):
        return X[:, 1:]


@pytest.fixture
def fits():
    Spy.fits.clear()
    return Spy.fits


def test_methods_train_on_all_the_source_and_are_tested_on_unseen_target_rows(fits):
    with threadpool_limits(2):
        run(wk.compare, {"first": Spy(1), "second": Spy()}, NUMBERED)
    assert fits[0]["threads"] == {1}
    for fit in fits:
        assert fit["train"][:60].tolist() == list(range(60))
        assert sorted([*fit["train"][60:], *fit["test"]]) == list(range(60, 110))
        assert fit["domain"].tolist() == DATA.domain[fit["train"]].tolist()
    first, second, later, _ = fits
    assert (first["seed"], first["test"].tolist()) == (second["seed"], second["test"].tolist())
    assert first["seed"] != later["seed"]
    assert not set(first["train"][60:]) & set(later["train"][60:])


def test_preprocessing_is_fitted_once_per_split_on_its_training_rows(fits):
    names = np.array(["a", "b", "target"])[DATA.domain]
    study = run(wk.ablate, booster(), NUMBERED, preprocess=make_pipeline(Spy()), sample_domain=names)
    assert [len(fit["train"]) for fit in fits] == [80, 80]
    assert (fits[0]["domain"] < 0).sum() == 20
    assert study.scores.equals(run(wk.ablate, booster()).scores)


def test_the_labelled_rows_hold_a_rare_class(fits):
    y = np.r_[DATA.y[:60], 1, np.zeros(49, int)]
    with warnings.catch_warnings(action="ignore"):
        run(wk.compare, {"spy": Spy()}, NUMBERED._replace(y=y), n_labelled=2, repeats=3)
    assert [sorted(y[fit["train"][60:]]) for fit in fits] == [[0, 1]] * 3


def test_the_baselines_equal_the_plain_learner_on_the_right_rows(fits):
    study = run(wk.compare, {"spy": Spy(), "bayes": GaussianNB()}, NUMBERED, repeats=1, scoring="accuracy")
    (X, y, domain), train, test = NUMBERED, fits[0]["train"], fits[0]["test"]
    is_target = domain[train] < 0
    weights = {"target_only": is_target, "pooled": None, "balanced": np.where(is_target, 3, 1)}
    for name, weight in weights.items():
        expected = GaussianNB().fit(X[train], y[train], weight).score(X[test], y[test])
        assert scores_of(study, name) == pytest.approx([expected])
    assert scores_of(study, "bayes") == scores_of(study, "pooled")


def test_each_learner_has_its_own_baselines_and_gains_are_against_them():
    study = run(wk.compare, {"bayes": GaussianNB(), "ours": booster(), "again": booster(3)})
    others = [f"{name} [bayes]" for name in BASELINES]
    assert study.scores["method"].unique().tolist() == ["bayes", "ours", "again", *BASELINES, *others]
    assert study.summary.loc["bayes", "gain"] == study.difference("bayes", "target_only [bayes]").mean


def test_a_baseline_that_is_passed_runs_once_unless_its_learner_differs():
    models = {
        "ours": booster(),
        "pooled": wk.BoostingClassifier("pooled"),
        "balanced": wk.BoostingClassifier("balanced", GaussianNB()),
    }
    roles = run(wk.compare, models, repeats=1).summary["role"]
    assert roles[["pooled", "balanced", "balanced (baseline)"]].tolist() == ["baseline", "model", "baseline"]


def test_domains_reach_a_booster_inside_a_search_with_routing_on():
    search = GridSearchCV(booster(), {"n_estimators": [2]}, cv=ShuffleSplit(1, random_state=0))
    models = {"search": make_pipeline(search), "plain": booster()}
    with sklearn.config_context(enable_metadata_routing=True), pytest.warns(match="TargetSearchCV"):
        study = run(wk.compare, models, sample_domain=DATA.domain + 5, target_domain=4, scoring=brier)
    assert scores_of(study, "search").tolist() == scores_of(study, "plain").tolist()


def test_a_model_that_writes_to_its_input_spoils_no_other():
    careless = make_pipeline(StandardScaler(copy=False), GaussianNB())
    X = DATA.X.copy()
    study = run(wk.compare, {"careless": careless, "ours": booster()}, DATA._replace(X=X), scoring=brier)
    alone = run(wk.compare, {"ours": booster()}, scoring=brier)
    assert scores_of(study, "ours").tolist() == scores_of(alone, "ours").tolist()
    assert np.array_equal(X, DATA.X)


def test_the_seed_decides_everything():
    def scores(seed):
        return run(wk.compare, {"tree": ExtraTreeClassifier(max_depth=2)}, random_state=seed).scores

    assert scores(1).equals(scores(1))
    assert not scores(1).equals(scores(2))


@pytest.mark.parametrize("name", [*scoring.QUICK_METRICS, "roc_auc", "neg_log_loss"])
def test_scores_without_each_group_are_the_scorers_own(name):
    data = DATA if name in ("accuracy", "roc_auc", "neg_log_loss") else NUMBERS
    model = (LogisticRegression() if data is DATA else wk.learners.Ridge()).fit(data.X, data.y)
    groups = np.arange(110) % 3
    scorer = read_scorer(name, np.unique(data.y) if data is DATA else None, data.y)
    whole, left_out = scoring.jackknife_score(scorer, CachedModel(model, data.X), data.y, groups, 4)
    expected = [get_scorer(name)(model, data.X[groups != out], data.y[groups != out]) for out in range(4)]
    assert left_out == pytest.approx(expected)
    assert whole == expected[3]


def test_a_custom_scorer_sees_the_real_model():
    def own(model, X, y):
        final = model[-1] if isinstance(model, sklearn.pipeline.Pipeline) else None
        return len(final.estimators_) + accuracy_score(y[:5], model.predict(X[:5])) / 2

    study = run(wk.compare, {"ours": make_pipeline(booster(3))}, scoring=own, repeats=1)
    assert study.summary["score"].astype(int)[["ours", "pooled"]].tolist() == [3, 1]
    assert "scored by own" in printed(study)


def test_a_score_that_hangs_on_one_row_is_flagged():
    def needs_every_row(model, X, y):
        if len(y) < 30:
            raise ValueError
        return 1.0

    with pytest.warns(wk.TransferWarning, match="intervals may be too narrow"):
        run(wk.compare, {"ours": booster()}, scoring=needs_every_row, repeats=1)


class Fragile(GaussianNB):
    def fit(self, X, y, sample_domain=None):
        if 60 in X[:, 0]:
            raise RuntimeError("row 60 is too much")
        warnings.warn(f"stopped after {int(X[:, 0].sum())} steps", ConvergenceWarning, stacklevel=1)
        return super().fit(X, y)


def test_failures_and_warnings_are_reported_once_and_the_rest_is_kept(tmp_path):
    filters, shown = warnings.filters[:], warnings.showwarning
    with pytest.warns(wk.TransferWarning) as caught:
        study = run(wk.compare, {"fragile": Fragile()}, NUMBERED, n_labelled=10, repeats=5)
    assert (warnings.filters, warnings.showwarning) == (filters, shown)
    (warning,) = caught
    assert warning.filename.endswith("helpers.py")
    assert "1 of 20 fits failed" in str(warning.message)
    assert "4 of 20 fits (fragile) gave ConvergenceWarning: stopped after" in str(warning.message)
    assert study.failures[["method", "error"]].to_numpy().tolist() == [
        ["fragile", "RuntimeError: row 60 is too much"]
    ]
    assert study.scores["score"].isna().sum() == 1
    assert study.summary["repeats"][["fragile", "pooled"]].tolist() == [4, 5]
    assert wk.Study.load(study.save(tmp_path)).warnings.equals(study.warnings)


def test_another_threads_warning_is_not_taken_for_the_fits():
    class Noisy(GaussianNB):
        def fit(self, X, y, sample_domain=None):
            for word in ("one", "two", "three", "four"):
                warnings.warn(word, stacklevel=1)
            thread = threading.Thread(target=warnings.warn, args=["elsewhere"])
            thread.start()
            thread.join()
            return super().fit(X, y)

    with pytest.warns(UserWarning, match="elsewhere|4 kinds of warning") as caught:
        study = run(wk.compare, {"noisy": Noisy()}, repeats=1)
    assert len(caught) == 2
    assert "elsewhere" not in study.warnings.to_string()


def test_a_study_with_no_score_at_all_is_an_error():
    with pytest.raises(wk.WeightkitError, match=r"Every fit failed.*The score is nan"):
        run(wk.compare, {"ours": booster()}, scoring=lambda *_: np.nan, repeats=1)


@pytest.mark.filterwarnings("ignore::weightkit.TransferWarning")
@pytest.mark.parametrize(
    ("data", "models", "answer"),
    [
        (make(0, 300, 200, turn=0), {"ours": booster()}, "helps"),
        (flipped(n_target=100), {"ours": booster(), "more": booster(3)}, "hurts"),
        (
            flipped(n_target=100),
            {"ours": booster(), "safe": wk.BoostingClassifier("target_only")},
            "cannot tell",
        ),
    ],
)
def test_the_verdict(data, models, answer):
    study = run(wk.compare, models, data, n_labelled=4, repeats=8)
    assert study.verdict.answer == answer
    assert answer in " ".join(str(study).split("\n\n")[1].split())


def test_a_winner_among_many_gets_a_wider_interval():
    study = curves_study().at(5)
    verdict, alone = study.verdict, study.summary.loc[study.verdict.method]
    assert (verdict.picked_from, verdict.gain) == (4, alone["gain"])
    assert verdict.low < alone["gain_low"] < alone["gain_high"] < verdict.high


def test_a_sweep_over_labels_and_a_parameter():
    study = curves_study()
    assert study.summary.index.unique("n_labelled").tolist() == [5, 40]
    assert study.summary.loc[(5, "tr: n_estimators=3"), "param_n_estimators"] == 3
    assert scores_of(study, "gap: n_estimators=1").tolist() == scores_of(study, "pooled").tolist()
    pd.testing.assert_frame_equal(study.at(40).summary, study.summary.loc[40])
    assert study.effects.empty
    with pytest.raises(wk.WeightkitError, match="5, 40"):
        study.at(6)
    with pytest.raises(wk.WeightkitError, match="Did you mean 'pooled'"):
        study.difference("poled", "balanced")


def test_the_baselines_follow_a_sweep_over_the_learner():
    study = run(wk.sweep, booster(1), grid={"estimator__C": np.array([1.0, 0.001])}, scoring=brier)
    weak = scores_of(study, "estimator__C=0.001")
    assert weak == pytest.approx(scores_of(study, "pooled [estimator__C=0.001]"))
    assert (weak < scores_of(study, "pooled")).all()


def test_the_default_is_thirty_labels_or_half_the_target():
    for n_target, expected in ((100, 30), (21, 10)):
        study = run(wk.compare, {"ours": booster()}, make(n_target=n_target), n_labelled=None, repeats=1)
        assert study.verdict.n_labelled == expected


def test_an_estimator_without_tags_takes_its_task_from_y():
    class Mean(BaseEstimator):
        def fit(self, X, y, sample_domain):
            self.mean_ = y[sample_domain < 0].mean()

        def predict(self, X):
            return np.full(len(X), self.mean_)

    study = run(wk.compare, {"mean": make_pipeline(Mean())}, Data(*NUMBERS))
    assert study.summary.loc["mean", "score"] < 0 < study.summary.loc["target_only", "score"]


def test_two_whole_floats_are_classes_to_an_estimator_without_tags():
    class Sign(BaseEstimator):
        def fit(self, X, y, sample_domain):
            return self

        def predict(self, X):
            return (X[:, 0] > 0).astype(float)

    study = run(wk.compare, {"sign": Sign()}, DATA._replace(y=DATA.y.astype(float)), repeats=1)
    assert "scored by accuracy" in printed(study)


@pytest.mark.parametrize(
    ("models", "settings", "message"),
    [
        ([booster()], {}, "map names to estimators"),
        ({1: booster()}, {}, "name must be text"),
        ({"ours": "gapboost"}, {}, "must be an estimator"),
        ({"a": booster(), "b": wk.BoostingRegressor()}, {}, "mix classifiers and regressors"),
        ({name: wk.BoostingClassifier(target_domain=name) for name in "ab"}, {}, "different targets"),
        ({"ours": booster()}, {"scoring": accuracy_score}, "make_scorer"),
        ({"ours": wk.BoostingClassifier("gapbost")}, {}, "Did you mean 'gapboost'"),
        (booster(), {"grid": {}}, "one or two parameters"),
        (booster(), {"grid": {"n_estimators": 3}}, "list of values"),
        (booster(), {"grid": {"random_state": [1]}}, "sets random_state itself"),
        (booster(), {"grid": {"scheme__eror__on": ["all"]}}, "scheme__error"),
    ],
)
def test_bad_input_is_refused_with_its_cure(models, settings, message):
    with pytest.raises(wk.WeightkitError, match=message):
        run(wk.sweep if "grid" in settings else wk.compare, models, **settings)

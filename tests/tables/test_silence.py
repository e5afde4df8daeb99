"""One reader checks a table and warns, however many members, folds and candidates read it."""

import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import VotingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import weightkit as wk
from weightkit import diagnostics
from weightkit.estimators import ResidualTransferRegressor, TargetSearchCV
from weightkit.tables import TableEncoder
from weightkit.tables.silence import silenced

N = 80
RNG = np.random.default_rng(0)
DOMAIN = np.repeat([0, -1], N // 2)
PRESSURES = RNG.normal(120, 10, N)
Y = PRESSURES + RNG.normal(size=N)
CLEAN = pd.DataFrame({"pressure": PRESSURES, "town": RNG.choice(["Ayr", "Ely", "Rye"], N)})
# The names are doubtful, and a fold that holds out the last row finds its dose far from the fitted ones.
X = CLEAN.assign(name=[f"case-{n}" for n in range(N)], dose=[*RNG.uniform(1, 2, N - 1), 500])
LATER = X.assign(pressure=1e5)
DOUBT, DRIFT = "Column 'name' has too", "Column 'pressure' has"


def said(call, *arguments, **options):
    """Return how each warning of the call begins. All must point at the caller."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        call(*arguments, **options)
    assert {each.filename for each in caught} <= {__file__}
    return [str(each.message)[: len(DOUBT)] for each in caught]


def learner():
    return make_pipeline(TableEncoder(), Ridge())


def by_columns():
    return make_pipeline(make_column_transformer((TableEncoder(), list(X))), Ridge())


def as_remainder():
    return make_pipeline(make_column_transformer(("drop", ["town"]), remainder=TableEncoder()), Ridge())


def in_two_steps():
    first = make_column_transformer((TableEncoder(), ["town"]), remainder="passthrough")
    first.set_params(verbose_feature_names_out=False).set_output(transform="pandas")
    return make_pipeline(first, TableEncoder(), Ridge())


def booster(estimator, **options):
    return wk.BoostingRegressor(estimator=estimator, n_estimators=3, random_state=0, **options)


def gradient(**options):
    return wk.GradientTransferRegressor(n_estimators=3, random_state=0, **options)


def automatic(**options):
    return wk.AutoTransferRegressor(n_folds=2, random_state=0, **options)


MODELS = {
    "rounds chosen": booster(learner(), select_rounds=2),
    "column transformer": booster(by_columns()),
    "second step": booster(make_pipeline(FunctionTransformer(), TableEncoder(), Ridge())),
    "search as learner": booster(GridSearchCV(learner(), {"ridge__alpha": [1, 2]}, cv=2)),
    "remainder": booster(as_remainder()),
    "two encoders in turn": booster(in_two_steps()),
    "transformed label": booster(TransformedTargetRegressor(learner())),
    "committee": booster(VotingRegressor([("plain", learner())])),
    "wrapped own learner": automatic(estimator=TransformedTargetRegressor(learner())),
    "gradient as learner": booster(gradient()),
    "early stopping": gradient(n_iter_no_change=1),
    "gradient by columns": gradient(estimator=by_columns()),
    "init": gradient(init=learner()),
    "residual": ResidualTransferRegressor(learner(), random_state=0),
    "own learner": automatic(estimator=learner()),
    "in parallel": automatic(candidates=[gradient(), learner()], n_jobs=2),
    "search": TargetSearchCV(booster(learner()), {"n_estimators": [2, 3]}, cv=2, random_state=0),
}


@pytest.mark.parametrize("name", MODELS)
def test_each_warning_comes_once_and_none_is_about_held_out_rows(name):
    model = clone(MODELS[name])
    assert said(model.fit, X, Y, sample_domain=DOMAIN) == [DOUBT]
    assert said(model.predict, LATER) == [DRIFT]
    assert said(pickle.loads(pickle.dumps(model)).predict, LATER) == [DRIFT]
    assert said(silenced(model).predict, LATER) == []


def test_one_of_a_calibrated_learners_copies_checks_later_rows():
    calibrated = CalibratedClassifierCV(make_pipeline(TableEncoder(), LogisticRegression()), cv=2)
    model = wk.BoostingClassifier(estimator=calibrated, n_estimators=3, random_state=0)
    assert said(model.fit, X, Y > 120, sample_domain=DOMAIN).count(DOUBT) == 1
    assert said(model.predict, LATER) == [DRIFT]
    assert said(silenced(model).predict, LATER) == []


def test_candidates_that_read_different_columns_each_check_their_own():
    def on(*columns):
        return make_pipeline(make_column_transformer((TableEncoder(), list(columns))), Ridge())

    extra = {"named": wk.Candidate(on("pressure", "name"), encode=False)}
    model = automatic(estimator=on("dose", "town"), extra_candidates=extra)
    y = Y + 20 * (X["town"] == "Ayr")
    assert said(model.fit, X, y, sample_domain=DOMAIN) == [DOUBT]
    assert sorted(said(model.predict, LATER.assign(town="Wye"))) == [DRIFT, "Column 'town' has an "]


def test_columns_that_only_init_reads_are_checked():
    def on(*columns):
        return make_pipeline(make_column_transformer((TableEncoder(), list(columns))), Ridge())

    model = gradient(estimator=on("town"), init=on("pressure", "name"))
    assert said(model.fit, X, Y, sample_domain=DOMAIN) == [DOUBT]
    assert said(model.predict, LATER) == [DRIFT]
    assert said(silenced(model).predict, LATER) == []


def test_a_reweighter_warns_once_for_all_its_updates():
    def run():
        scheme = wk.Scheme([wk.rules.GapPenalty()])
        loop = wk.Reweighter(scheme, X, Y, sample_domain=DOMAIN, n_rounds=3, estimator=learner())
        for _ in range(3):
            loop.update(Y + 1)

    assert said(run) == [DOUBT]


def test_a_source_model_is_silent_inside_a_fit_and_stays_as_it_was():
    source = learner().fit(CLEAN[:40], Y[:40])
    shifted = CLEAN.assign(pressure=PRESSURES * 100)[40:]
    model = automatic(source_model=FrozenEstimator(source))
    assert said(model.fit, shifted, Y[40:]) == []
    assert said(model.predict, shifted.assign(pressure=1e9)) == [DRIFT]
    assert said(source.predict, shifted) == [DRIFT]


def test_rows_that_are_predicted_in_batches_are_checked_together():
    model = ResidualTransferRegressor(random_state=0).fit(CLEAN, Y, sample_domain=DOMAIN)
    with pytest.warns(wk.TransferWarning, match="That concerns 3,200 rows") as caught:
        model.predict(pd.concat([CLEAN.assign(pressure=1e5)] * 40))
    assert len(caught) == 1


def test_a_diagnostic_warns_once_for_all_its_folds():
    assert said(diagnostics.rank_sources, X, Y, sample_domain=DOMAIN, estimator=learner()) == [DOUBT]


def test_threads_share_a_model_and_its_silenced_copy():
    model = booster(learner()).fit(CLEAN, Y, sample_domain=DOMAIN)
    later = CLEAN.assign(pressure=1e5)
    with warnings.catch_warnings(record=True, action="always") as caught, ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(lambda each: each.predict(later), [model, silenced(model)] * 4)
    assert len(caught) == 4
    assert_array_equal(others, [first] * 7)


def test_a_silent_reader_refuses_what_it_cannot_read():
    with pytest.raises(wk.WeightkitError, match="'pressure' held numbers"):
        silenced(TableEncoder().fit(CLEAN)).transform(CLEAN.assign(pressure="high"))


@pytest.mark.parametrize(
    ("kind", "y"),
    [(wk.AutoTransferClassifier, Y > 120), (wk.AutoTransferRegressor, Y)],
    ids=["classes", "numbers"],
)
def test_an_automatic_fit_reads_a_frame_once_and_once_more_for_each_sum_of_trees(kind, y, monkeypatch):
    fitted, fit = [], TableEncoder.fit
    monkeypatch.setattr(TableEncoder, "fit", lambda self, X, **kw: fitted.append(X) or fit(self, X, **kw))
    kind(random_state=0).fit(CLEAN, y, sample_domain=DOMAIN)
    assert [type(each) for each in fitted] == [pd.DataFrame] * 7


def test_trees_that_were_fitted_on_a_plain_array_read_any_later_rows():
    model = gradient().fit(X[["pressure", "dose"]].to_numpy(), Y, sample_domain=DOMAIN)
    assert_array_equal(model.predict([["135", 1]]), model.predict(np.array([[135.0, 1.0]])))
    with pytest.raises(wk.WeightkitError, match="Column 0 held numbers"):
        model.predict([["high", 1]])


def test_a_residual_estimator_takes_a_frame_of_numbers_without_encoding():
    numbers = pd.DataFrame({"pressure": (PRESSURES - 120) / 10})
    model = ResidualTransferRegressor(encode=False, random_state=0)
    expected = model.fit(numbers.to_numpy(), Y, sample_domain=DOMAIN).predict(numbers.to_numpy())
    assert_allclose(model.fit(numbers, Y, sample_domain=DOMAIN).predict(numbers), expected)

"""Every diagnostic takes what the estimators take."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from sklearn.pipeline import make_pipeline

import weightkit as wk
from weightkit import diagnostics
from weightkit.tables import TableEncoder, read_table

RNG = np.random.default_rng(0)
X = pd.DataFrame({"age": RNG.normal(50, 9, 90).round(1), "job": RNG.choice(["farm", "shop", "mill"], 90)})
Y = (X["age"] + 9 * (X["job"] == "farm") + RNG.normal(0, 4, 90) > 53).to_numpy()
X.loc[3, "age"] = np.nan
DOMAIN = np.repeat([0, 1, -1], 30)


@pytest.mark.parametrize("name", ["rank_sources", "y_discrepancy", "performance_gap", "linear_bounds"])
def test_a_raw_frame_gives_what_its_encoding_gives(name):
    diagnostic = getattr(diagnostics, name)
    expected = str(diagnostic(TableEncoder().fit_transform(X), Y, sample_domain=DOMAIN))
    for frame in (X, pl.DataFrame(X.to_dict("list"))):
        assert str(diagnostic(frame, Y, sample_domain=DOMAIN)) == expected


def test_labels_are_suggested_for_a_raw_frame():
    model = wk.GradientTransferClassifier(n_estimators=2).fit(X, Y, sample_domain=DOMAIN)
    expected = diagnostics.suggest_labels(model, X, 5, features=TableEncoder().fit_transform(X))
    assert_array_equal(diagnostics.suggest_labels(model, X, 5), expected)


def test_a_loaded_table_model_takes_its_file_or_a_frame(tmp_path):
    path = tmp_path / "t.csv"
    X.assign(ill=Y, site=DOMAIN).to_csv(path, index=False)
    table = read_table(path, label="ill", domain="site")
    booster = wk.BoostingClassifier(n_estimators=2, keep_weights=True, random_state=0)
    wk.save_model(wk.TableModel(make_pipeline(TableEncoder(), booster)).fit(table), tmp_path / "m.skops")
    model = wk.load_model(tmp_path / "m.skops")
    for diagnostic in (diagnostics.gap_by_round, diagnostics.ensemble_bound):
        expected = str(diagnostic(model.estimator_, table.X, table.y, sample_domain=table.sample_domain))
        for given in (path, X.rename(columns=str.upper)):
            assert str(diagnostic(model, given, Y, sample_domain=DOMAIN)) == expected
    expected = diagnostics.suggest_labels(model.estimator_, table.X, 5)
    assert_array_equal(diagnostics.suggest_labels(model, path, 5), expected)

"""Segments say where labels go wrong, in X's own terms, with pairs of labels or with trusted rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

import weightkit as wk
from tests.auditing.helpers import corrupt, error_of, first, people, true_labels
from weightkit.auditing.conditions import Conditions


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("has_pairs", [True, False])
def test_the_segment_with_wrong_labels_is_named(task, has_pairs):
    X = people(900)
    truth, is_known = true_labels(X, task), np.arange(900) < 120
    is_bad = (X["town"] == "Rye").to_numpy()
    y = corrupt(truth, np.where(is_bad, 0.8, 0.02))
    if has_pairs:
        found = wk.audit(X, y, checked=first(truth, 120), random_state=0)
    else:
        found = wk.audit(
            X, np.where(is_known, truth, y), sample_domain=np.where(is_known, -1, 0), random_state=0
        )
        X_fit, _, weights = found.training_set()
        assert weights[X_fit.index < 120].min() >= 2 * weights[X_fit.index >= 120].max()
    assert found.segments["segment"].tolist() == ["town is 'Rye'"]
    actual = error_of(y[is_bad], truth[is_bad]) if has_pairs else np.nan
    assert found.segments["error"][0] == pytest.approx(actual, rel=0.2, nan_ok=True)
    assert average_precision_score((y != truth)[120:], found.rows["doubt"][120:]) > 0.85
    assert "town is 'Rye'" in str(found)


def test_trusted_rows_reveal_a_bias_that_the_whole_source_shares():
    X = people()
    truth, is_trusted = true_labels(X, "regression"), np.arange(600) < 60
    domain = np.where(is_trusted, "lab", "sensor")
    found = wk.audit(X, truth + 2 * ~is_trusted, sample_domain=domain, target_domain="lab", random_state=0)
    assert np.isnan(found.error).all()
    assert error_of(found.rows["suggested"], truth) < 0.2


ORDER = np.arange(200)
WORDS = [f"order {i} was {'never' if i >= 150 else 'duly'} sent" for i in ORDER]


@pytest.mark.parametrize(
    ("column", "description"),
    [
        (ORDER, "c > 149"),
        (-ORDER, "c <= -150"),
        (ORDER * 1.2345e-3, "c > 0.184"),
        (np.where(ORDER >= 150, np.nan, ORDER), "c is missing"),
        (np.where(ORDER >= 190, np.nan, -ORDER), "(c <= -150 or missing)"),
        (ORDER >= 150, "c is (True|not False)"),
        (pd.date_range("2024-01-01", periods=200), "c > 2024-05-29"),
        (np.where(ORDER >= 150, None, np.array(["x", "y"] * 100, dtype=object)), "c is missing"),
        (WORDS, "c (has 'never'|lacks 'duly')"),
    ],
)
def test_conditions_are_written_in_the_columns_own_terms(column, description):
    is_bad = ORDER >= 150
    branches = Conditions.of(pd.DataFrame({"c": column})).branches(1.0 * is_bad, ORDER, depth=1, least_gain=0)
    [written] = [branch.description for branch in branches if (branch.rows == is_bad).all()]
    assert written == description or pd.Series([written]).str.fullmatch(description).item()

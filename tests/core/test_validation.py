import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import weightkit as wk
from tests.data import Data, fit, make
from weightkit.core.validation import count_masked, read_sample

X, CLASSES, DOMAIN = make(0, 80, 60)
WHOLE_NUMBERS = np.round(100 + 5 * X[:, 0])
AROUND_ZERO = X[:, 0]
UNLABELLED = np.arange(140) >= 100


def fit_labels(y, **settings):
    return fit("pooled", Data(X, y, DOMAIN), **settings)


@pytest.mark.parametrize("y", [CLASSES, WHOLE_NUMBERS, AROUND_ZERO, np.array(["no", "yes"])[CLASSES]])
@pytest.mark.filterwarnings("ignore:The model is no better")
def test_masked_target_labels_give_a_warning_or_if_all_are_masked_a_refusal(y):
    mark = np.array(-1).astype(y.dtype)
    with pytest.warns(wk.TransferWarning, match="40 of the 60 target labels.*masked.*sample_weight of 0"):
        fit_labels(np.where(UNLABELLED, mark, y))
    with pytest.raises(wk.WeightkitError, match=r"Every target label is -1.*masked"):
        fit_labels(np.where(DOMAIN < 0, mark, y))
    cured = fit_labels(np.where(UNLABELLED, mark, y), sample_weight=~UNLABELLED)
    assert mark not in cured.predict(X)


@pytest.mark.parametrize(
    "y", [2 * CLASSES - 1, np.round(3 * AROUND_ZERO), np.r_[AROUND_ZERO[:-1], -1], np.full(140, -1.0)]
)
def test_a_real_label_of_minus_one_is_let_be(y):
    assert (
        count_masked(
            read_sample(X, y, None, DOMAIN, task="regression" if y.dtype.kind == "f" else "classification")[0]
        )
        == 0
    )


@pytest.mark.parametrize("table", [pd.DataFrame, np.asarray, sparse.csr_array])
@pytest.mark.parametrize("y", [CLASSES, [CLASSES[:80], CLASSES[80:]]])
def test_one_table_per_domain_is_refused_with_the_way_to_stack_them(table, y):
    for tables in ([table(X[:80]), table(X[80:])], {"old": table(X[:80]), "target": table(X[80:])}):
        with pytest.raises(wk.WeightkitError, match=r"pandas\.concat.*sample_domain"):
            wk.BoostingClassifier().fit(tables, y)


def test_a_list_of_images_is_one_row_each():
    assert read_sample(list(X.reshape(-1, 2, 2)), CLASSES, task="classification")[0].n_rows == 140


def test_classes_that_a_fitted_model_knows_are_added():
    def classes(y, known):
        return read_sample(X[:2], y, task="classification", known_classes=np.array(known))[0].classes.tolist()

    assert classes(["no", "no"], ["no", "maybe"]) == ["maybe", "no"]
    assert classes([0, 2], [0.0]) == [0, 2]
    with pytest.raises(wk.WeightkitError, match="Spell the labels"):
        classes([0, 1], ["no", "yes"])

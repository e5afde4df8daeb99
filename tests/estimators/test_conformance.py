import pytest
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

import weightkit as wk

pytestmark = pytest.mark.filterwarnings("ignore::weightkit.TransferWarning")

ESTIMATORS = [
    wk.AutoTransferClassifier(),
    wk.AutoTransferRegressor(),
    wk.BoostingClassifier(),
    wk.BoostingRegressor(),
    wk.GapBoostClassifier(),
    wk.GapBoostRegressor(),
    wk.TrAdaBoostClassifier(),
    wk.TransferBoostClassifier(),
]


@parametrize_with_checks(ESTIMATORS)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_feature_names(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)

import pytest
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

import weightkit as wk
from tests.data import make
from tests.estimators.auto.helpers import HalfSource
from weightkit.estimators import PosteriorAveraging

pytestmark = pytest.mark.filterwarnings("ignore::weightkit.TransferWarning")


class AveragingClassifier(HalfSource, wk.AutoTransferClassifier):
    pass


class AveragingRegressor(HalfSource, wk.AutoTransferRegressor):
    pass


# The checks pass no domains, so these make up a source.
AVERAGING = [
    kind(["pooled"], n_folds=2, averaging=PosteriorAveraging(n_draws=20))
    for kind in (AveragingClassifier, AveragingRegressor)
]
ESTIMATORS = [
    *AVERAGING,
    wk.AutoTransferClassifier(n_folds=2),
    wk.AutoTransferRegressor(n_folds=2),
    wk.BoostingClassifier(),
    wk.BoostingRegressor(),
    wk.GapBoostClassifier(),
    wk.GapBoostRegressor(),
    wk.TrAdaBoostClassifier(),
    wk.TransferBoostClassifier(),
]


@parametrize_with_checks(ESTIMATORS)
@pytest.mark.usefixtures("small_defaults")
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_feature_names(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.parametrize(("estimator", "n_classes"), [(AVERAGING[0], 2), (AVERAGING[1], 0)], ids=repr)
def test_the_checks_reach_the_averaging(estimator, n_classes):
    X, y, _ = make(n_classes=n_classes)
    weights = clone(estimator).set_params(random_state=0).fit(X, y).report_.candidate_weights
    assert min(weights["target_only"], weights["pooled"]) > 0

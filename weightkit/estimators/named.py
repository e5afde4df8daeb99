"""The published algorithms under their own names, with their papers' parameters."""

from collections.abc import Hashable
from typing import Any, Self

from sklearn.base import clone

from weightkit import schemes
from weightkit.core import Learner, SchemeError, check_number
from weightkit.core.seeds import RandomState
from weightkit.estimators.booster import ClassifierBooster, RegressorBooster
from weightkit.estimators.boosting import (
    VOTING_BOOSTERS,
    BoostingClassifier,
    BoostingRegressor,
    VotingBooster,
)
from weightkit.parts.loss import LossShape
from weightkit.scheme import Scheme
from weightkit.schemes.classification import LN_2


class _NamedBooster(VotingBooster):
    def set_params(self, **params: Any) -> Self:
        """Set parameters. The scheme is the paper's, so a grid cannot reach into it."""
        for name in params:
            if name.partition("__")[0] == "scheme":
                raise SchemeError(
                    f"{type(self).__name__} always runs its paper's scheme, so it has no parameter {name}. "
                    f"model.with_scheme(model.get_scheme()) is the same model as a "
                    f"{VOTING_BOOSTERS[self._task].__name__}, which has."
                )
        return super().set_params(**params)

    def with_scheme(self, scheme: Scheme | str) -> BoostingClassifier | BoostingRegressor:
        """Return an unfitted general booster that runs `scheme`, with this one's other settings."""
        general: BoostingClassifier | BoostingRegressor = VOTING_BOOSTERS[self._task](scheme)
        settings = clone(self).get_params(deep=False)
        shared = settings.keys() & general.get_params(deep=False).keys()
        return general.set_params(**{name: settings[name] for name in shared})


class GapBoostClassifier(ClassifierBooster, _NamedBooster):
    """gapBoost (Wang, Mendez, Cai and Eaton, 2019). Otherwise as `BoostingClassifier`.

    Parameters
    ----------
    rho_source : float, at most 0
        ρ_S, the penalty on source rows where the domains' own learners disagree. The default is ln ½.
    rho_target : float, at least `rho_source`
        ρ_T. Up to 0 it is the penalty on such target rows. Above 0 it selects the agreement variant, and
        is the bonus on target rows where they agree.
    gamma_max : float, optional
        The cap on a row's weight. The default is ``1/sqrt(n_T)``.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> X, y = make_classification(230, random_state=0)
    >>> model = GapBoostClassifier(rho_target=0.5).fit(X, y, sample_domain=[0] * 200 + [-1] * 30)
    >>> list(model.scheme_.rules)
    ['error', 'gap', 'target', 'agreement', 'clip']
    """

    def __init__(
        self,
        estimator: Learner | str | None = None,
        *,
        rho_source: float = -LN_2,
        rho_target: float = 0.0,
        gamma_max: float | None = None,
        n_estimators: int = 20,
        target_domain: Hashable = None,
        keep_weights: bool = False,
        random_state: RandomState = None,
        select_rounds: int | None = None,
        cv: Any = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.rho_source = rho_source
        self.rho_target = rho_target
        self.gamma_max = gamma_max
        self.n_estimators = n_estimators
        self.target_domain = target_domain
        self.keep_weights = keep_weights
        self.random_state = random_state
        self.select_rounds = select_rounds
        self.cv = cv
        self.verbose = verbose

    def get_scheme(self) -> Scheme:
        check_number("rho_target", self.rho_target)
        compose = schemes.gapboost_agreement if self.rho_target > 0 else schemes.gapboost
        return compose(self.rho_source, self.rho_target, self.gamma_max)


class TrAdaBoostClassifier(ClassifierBooster, _NamedBooster):
    """TrAdaBoost (Dai, Yang, Xue and Yu, 2007). Otherwise as `BoostingClassifier`.

    Parameters
    ----------
    soft : bool
        Use ``1 − p(true class)`` in place of the 0/1 loss.
    """

    def __init__(
        self,
        estimator: Learner | str | None = None,
        *,
        soft: bool = False,
        n_estimators: int = 20,
        target_domain: Hashable = None,
        keep_weights: bool = False,
        random_state: RandomState = None,
        select_rounds: int | None = None,
        cv: Any = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.soft = soft
        self.n_estimators = n_estimators
        self.target_domain = target_domain
        self.keep_weights = keep_weights
        self.random_state = random_state
        self.select_rounds = select_rounds
        self.cv = cv
        self.verbose = verbose

    def get_scheme(self) -> Scheme:
        return schemes.tradaboost(soft=self.soft)


class TransferBoostClassifier(ClassifierBooster, _NamedBooster):
    """TransferBoost (Eaton and desJardins, 2011). Otherwise as `BoostingClassifier`.

    Parameters
    ----------
    n_folds : int, optional
        Measure each source's transferability out-of-fold, and not in-sample as published.
    """

    def __init__(
        self,
        estimator: Learner | str | None = None,
        *,
        n_folds: int | None = None,
        n_estimators: int = 20,
        target_domain: Hashable = None,
        keep_weights: bool = False,
        random_state: RandomState = None,
        select_rounds: int | None = None,
        cv: Any = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.n_folds = n_folds
        self.n_estimators = n_estimators
        self.target_domain = target_domain
        self.keep_weights = keep_weights
        self.random_state = random_state
        self.select_rounds = select_rounds
        self.cv = cv
        self.verbose = verbose

    def get_scheme(self) -> Scheme:
        return schemes.transferboost(n_folds=self.n_folds)


class GapBoostRegressor(RegressorBooster, _NamedBooster):
    """gapBoostR (Wang et al., 2023). Otherwise as `BoostingRegressor`.

    Parameters
    ----------
    rho_source, rho_target : float
        ρ_S and ρ_T, with ``rho_source ≤ rho_target ≤ 0``. The defaults are ln ½ and 0.
    gamma_max : float, optional
        The cap on a row's weight. The default is ``1/sqrt(n_T)``.
    loss : {"linear", "square", "exponential"}
        The shape of the scaled residual.
    """

    def __init__(
        self,
        estimator: Learner | str | None = None,
        *,
        rho_source: float = -LN_2,
        rho_target: float = 0.0,
        gamma_max: float | None = None,
        loss: LossShape = "linear",
        n_estimators: int = 20,
        target_domain: Hashable = None,
        keep_weights: bool = False,
        random_state: RandomState = None,
        select_rounds: int | None = None,
        cv: Any = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.rho_source = rho_source
        self.rho_target = rho_target
        self.gamma_max = gamma_max
        self.loss = loss
        self.n_estimators = n_estimators
        self.target_domain = target_domain
        self.keep_weights = keep_weights
        self.random_state = random_state
        self.select_rounds = select_rounds
        self.cv = cv
        self.verbose = verbose

    def get_scheme(self) -> Scheme:
        return schemes.gapboost_r(self.rho_source, self.rho_target, self.gamma_max, self.loss)

"""The estimators that run any scheme."""

from collections.abc import Hashable
from typing import Any, Self

from weightkit.core import Learner
from weightkit.core.seeds import RandomState
from weightkit.estimators.base import resolve_scheme
from weightkit.estimators.booster import Booster, ClassBooster, NumberBooster
from weightkit.estimators.grid import nested_params, with_params
from weightkit.scheme import Scheme


class _AnyScheme(Booster):
    scheme: Scheme | str

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters; with `deep`, also those inside the learner and a `Scheme` object."""
        params: dict[str, Any] = super().get_params(deep)
        if deep and isinstance(self.scheme, Scheme):
            params.update({f"scheme__{path}": value for path, value in nested_params(self.scheme).items()})
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters. A name such as ``scheme__clip__cap`` rebuilds the frozen scheme."""
        inner = {
            key.removeprefix("scheme__"): params.pop(key)
            for key in list(params)
            if key.startswith("scheme__")
        }
        if inner:
            params["scheme"] = with_params(resolve_scheme(params.get("scheme", self.scheme)), inner, "scheme")
        return super().set_params(**params)

    def _scheme(self) -> Scheme:
        return resolve_scheme(self.scheme)


class BoostingClassifier(ClassBooster, _AnyScheme):
    """Boost a classifier on source and target rows, under any scheme.

    Parameters
    ----------
    scheme : Scheme or str
        The algorithm, or its registered name. Grids reach into it, as in ``scheme__clip__cap``.
    estimator : classifier or str, optional
        The base learner, or its registered name. The default is L2 logistic regression with C = 1.
        One that takes no `sample_weight` is fitted on seeded resamples.
    n_estimators : int
        The number of rounds, unless the scheme stops sooner.
    target_domain : hashable, optional
        The target's value in `sample_domain`, if it is neither negative nor ``"target"``.
    keep_weights : bool
        Keep every round's weights, as `sample_weights_`.
    random_state : int or generator, optional
        Seeds every learner and every resample.
    select_rounds : int, optional
        Choose how many of the rounds to keep, by the Brier loss on this many folds of the target rows.
    verbose : int
        Print a line for each round.

    Attributes
    ----------
    scheme_ : Scheme
    classes_ : ndarray of shape (n_classes,)
    estimators_ : list of length n_members
    estimator_weights_, estimator_errors_ : ndarray of shape (n_members,)
        Each member's vote, and its error on that round's weights.
    stop_reason_ : str
    history_ : DataFrame with n_members rows
        ``error`` and ``vote``; ``ensemble_error``, the error rate so far on the labelled target rows (on
        2,000 of them, if there are more); ``target_share``, ``source_share`` and ``share:<domain>``;
        ``max_weight``; ``effective_size``; and ``moved:<rule>``, the share of all weight that the rule moved.
        The weighted ``error`` tends to ½ as boosting works: watch ``ensemble_error`` for progress.
    domain_shares_ : DataFrame of shape (n_members, n_domains)
    row_relevance_ : ndarray of shape (n_rows,)
        Each row's mean weight over the rounds, by their votes.
    sample_weights_ : ndarray of shape (n_members, n_rows)
        With `keep_weights`: the weights that each round started from, summing to 1.
    validation_losses_ : ndarray of shape (n_estimators,)
        With `select_rounds`: the held-out loss after each round.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> X, y = make_classification(230, random_state=0)
    >>> domain = ["old"] * 200 + ["target"] * 30
    >>> model = BoostingClassifier("gapboost").fit(X, y, sample_domain=domain)
    >>> model.predict_proba(X[:3]).shape
    (3, 2)
    >>> model.domain_shares_.columns.tolist()
    ['target', 'old']
    """

    def __init__(
        self,
        scheme: Scheme | str = "gapboost",
        estimator: Learner | str | None = None,
        *,
        n_estimators: int = 20,
        target_domain: Hashable = None,
        keep_weights: bool = False,
        random_state: RandomState = None,
        select_rounds: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.scheme = scheme
        self._keep(estimator, n_estimators, target_domain, keep_weights, random_state, select_rounds, verbose)


class BoostingRegressor(NumberBooster, _AnyScheme):
    """Boost a regressor on source and target rows, under any scheme.

    The parameters and attributes are those of `BoostingClassifier`, except that the default learner is
    ridge regression with alpha = 1, `select_rounds` goes by the squared error, and the history's
    ``ensemble_error`` is the root mean squared error.

    Examples
    --------
    >>> from sklearn.datasets import make_regression
    >>> X, y = make_regression(230, 5, noise=5, random_state=0)
    >>> model = BoostingRegressor("tradaboost_r2").fit(X, y, sample_domain=[0] * 200 + [-1] * 30)
    >>> model.score(X, y) > 0.9
    True
    """

    def __init__(
        self,
        scheme: Scheme | str = "gapboost_r",
        estimator: Learner | str | None = None,
        *,
        n_estimators: int = 20,
        target_domain: Hashable = None,
        keep_weights: bool = False,
        random_state: RandomState = None,
        select_rounds: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.scheme = scheme
        self._keep(estimator, n_estimators, target_domain, keep_weights, random_state, select_rounds, verbose)

"""The estimators that run any scheme."""

from collections.abc import Hashable
from typing import Any

from weightkit.core import Learner, RandomState, Task
from weightkit.engine.adapter import clone_learner
from weightkit.estimators.booster import Booster, ClassifierBooster, RegressorBooster
from weightkit.estimators.gradient.estimators import GradientTransferClassifier, GradientTransferRegressor
from weightkit.estimators.grid import SchemeMixin
from weightkit.estimators.protocol import BASELINES
from weightkit.estimators.resolve import resolve_scheme
from weightkit.scheme import Scheme


class VotingBooster(Booster):
    """A booster whose members each predict the label, and are joined by the scheme's combiner."""

    def baselines(self) -> dict[str, Learner]:
        """Return unfitted target-only, pooled and balanced fits of the same learner, by name."""
        return plain_baselines(
            self._learner(), self._task, target_domain=self.target_domain, random_state=self.random_state
        )


class BoostingClassifier(SchemeMixin, ClassifierBooster, VotingBooster):
    """Boost a classifier on source and target rows, under any scheme.

    Parameters
    ----------
    scheme : Scheme or str
        The algorithm, or its registered name. Grids reach into it, as in ``scheme__clip__cap``.
    estimator : classifier or str, optional
        The base learner, or its registered name. The default is L2 logistic regression with C = 1.
        One that takes no `sample_weight` is fitted on seeded resamples; see `resampled_`.
    n_estimators : int
        The number of rounds, unless the scheme stops sooner.
    target_domain : hashable, optional
        The target's value in `sample_domain`, if it is neither negative nor ``"target"``.
    keep_weights : bool
        Keep every round's weights and each rule's part in them, as `trace_`.
    random_state : int or generator, optional
        Seeds every learner and every resample.
    select_rounds : int, optional
        Choose how many of the rounds to keep, by the Brier loss on this many folds of the target rows.
    cv : splitter or list of (train, test), optional
        Choose how many of the rounds to keep on these folds instead.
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
    resampled_ : bool
        Whether resampling stood in for unequal weights that the learner does not take. The model then
        depends on `random_state`.
    history_ : DataFrame with n_members rows
        ``error`` and ``vote``; ``ensemble_error``, the error rate so far on the labelled target rows (on
        2,000 of them, if there are more); ``target_share``, ``source_share`` and ``share:<domain>``;
        ``max_weight``; ``effective_size``; and ``moved:<rule>``, the share of all weight that the rule moved.
        The weighted ``error`` tends to ½ as boosting works: watch ``ensemble_error`` for progress.
    domain_shares_ : DataFrame of shape (n_members, n_domains)
    row_relevance_ : ndarray of shape (n_rows,)
        Each row's mean weight over the rounds, by their votes.
    trace_ : Trace
        With `keep_weights`: what each rule did to each row. A model file leaves it out.
    sample_weights_ : ndarray of shape (n_members, n_rows)
        With `keep_weights`: the weights that each round started from, summing to 1.
    rule_states_ : dict
        With `keep_weights`: each rule's last memory, by name, as the rule left it. An array in it has no
        entry for a row whose `sample_weight` is 0.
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
        cv: Any = None,
        verbose: int = 0,
    ) -> None:
        self.scheme = scheme
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.target_domain = target_domain
        self.keep_weights = keep_weights
        self.random_state = random_state
        self.select_rounds = select_rounds
        self.cv = cv
        self.verbose = verbose


class BoostingRegressor(SchemeMixin, RegressorBooster, VotingBooster):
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
        cv: Any = None,
        verbose: int = 0,
    ) -> None:
        self.scheme = scheme
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.target_domain = target_domain
        self.keep_weights = keep_weights
        self.random_state = random_state
        self.select_rounds = select_rounds
        self.cv = cv
        self.verbose = verbose


VOTING_BOOSTERS = {"classification": BoostingClassifier, "regression": BoostingRegressor}
_GRADIENT_BOOSTERS = {"classification": GradientTransferClassifier, "regression": GradientTransferRegressor}


def scheme_estimator(scheme: Scheme | str, task: Task, learner: Learner = None, **params: Any) -> Learner:
    """Return the unfitted estimator that runs `scheme` on `task`: by gradient boosting, or else by voting.

    The learner of a gradient scheme is a regressor, whatever the task. `params` go to the constructor.
    """
    boosters = _GRADIENT_BOOSTERS if resolve_scheme(scheme).is_stagewise else VOTING_BOOSTERS
    return boosters[task](scheme, learner, **params)


def plain_baselines(learner: Learner, task: Task, **params: Any) -> dict[str, Learner]:
    """Return one unfitted, unboosted fit of `learner` for each of `BASELINES`, by name."""
    return {name: scheme_estimator(name, task, clone_learner(learner), **params) for name in BASELINES}

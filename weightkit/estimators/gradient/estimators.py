"""The public gradient boosting estimators."""

from collections.abc import Hashable
from itertools import zip_longest
from numbers import Real
from typing import Any, Literal

from sklearn.utils.validation import check_is_fitted

from weightkit import learners
from weightkit.core import Learner, RandomState, Sample, SchemeError, check_number
from weightkit.core.errors import choices
from weightkit.engine.stagewise import LogLoss, Objective, PinballLoss, SquaredError
from weightkit.estimators.booster import ClassifierBooster, RegressorBooster
from weightkit.estimators.gradient.booster import GradientBooster
from weightkit.scheme import Scheme

_LOSSES = ("squared_error", "absolute_error", "quantile")


class GradientTransferClassifier(GradientBooster, ClassifierBooster):
    """Gradient boosting for classification on source and target rows, under any scheme's rules.

    The model is a sum. Each round fits a regressor to the Newton step of the log loss, with each row's
    gradient and curvature multiplied by its weight, and adds it times the learning rate. The rules then
    move the weights. The learner sees each row's domain as extra columns, and predicts for the target.

    X may be a raw frame, with strings, categories, dates, missing values and levels that are new later.

    Parameters
    ----------
    scheme : Scheme or str
        A gradient scheme, or any that `Scheme.as_stagewise` accepts. Grids reach into it, as in
        ``scheme__gap__rho``.
    estimator : regressor or str, optional
        Fitted to each step. The default is a `learners.Tree`, which ``estimator__max_leaves`` reaches.
    n_estimators : int
        The number of rounds.
    learning_rate : float above 0
    init : classifier, optional
        The sum starts from this model's probabilities. A fitted one is kept as it is, by `clone` too; an
        unfitted one is first fitted on all rows. It gets X as it came.
    target_domain : hashable, optional
        The target's value in `sample_domain`, if it is neither negative nor ``"target"``.
    keep_weights : bool
        Keep every round's weights and each rule's part in them, as `trace_`.
    random_state : int or generator, optional
    select_rounds : int, optional
        Choose how many rounds to keep, by the loss on this many folds of the target rows.
    n_iter_no_change : int, optional
        Early stopping: as `select_rounds` (5 folds by default), but a fold's run ends once its loss has
        not fallen for this many rounds. The model is then fitted on all rows.
    cv : splitter or list of splits, optional
        Your own folds for choosing the rounds.
    verbose : int
        Print a line for each round.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        Those of y and of a fitted `init`.
    n_estimators_ : int
        The number of rounds kept.
    feature_importances_ : ndarray of shape (n_features,)
    scheme_, stop_reason_, history_, domain_shares_, row_relevance_, trace_, sample_weights_
        As in `BoostingClassifier`. A round's member is the whole sum so far.
    validation_losses_ : ndarray
        When the rounds are chosen: the mean held-out loss after each.

    Examples
    --------
    >>> from weightkit.datasets import make_shift
    >>> data = make_shift(300, 40, random_state=0)
    >>> model = GradientTransferClassifier(n_estimators=30, random_state=0)
    >>> model.fit(data.X, data.y, sample_domain=data.sample_domain).predict_proba(data.X[:3]).shape
    (3, 2)
    """

    def __init__(
        self,
        scheme: Scheme | str = "gradient_gapboost",
        estimator: Learner | str | None = None,
        *,
        n_estimators: int = 200,
        learning_rate: float = 0.05,
        init: Learner = None,
        target_domain: Hashable = None,
        keep_weights: bool = False,
        random_state: RandomState = None,
        select_rounds: int | None = None,
        n_iter_no_change: int | None = None,
        cv: Any = None,
        verbose: int = 0,
    ) -> None:
        self.scheme = scheme
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.init = init
        self.target_domain = target_domain
        self.keep_weights = keep_weights
        self.random_state = random_state
        self.select_rounds = select_rounds
        self.n_iter_no_change = n_iter_no_change
        self.cv = cv
        self.verbose = verbose

    def _objective(self, sample: Sample) -> Objective:
        assert sample.classes is not None
        return LogLoss(sample.classes)

    def _default_tree(self) -> learners.Tree:
        return learners.Tree(10, min_leaf_weight=1.0, l2=10.0, max_features=0.3, min_features=5)


class GradientTransferRegressor(GradientBooster, RegressorBooster):
    """Gradient boosting for regression on source and target rows, under any scheme's rules.

    The other parameters, and the attributes, are those of `GradientTransferClassifier`.

    Parameters
    ----------
    loss : {"squared_error", "absolute_error", "quantile"}
        The model predicts the mean, the median, or the `quantile`.
    quantile : float between 0 and 1, exclusive
        Used with ``loss="quantile"``. Any but the median is calibrated on held-out rows, which takes up to
        five more fits.

    Attributes
    ----------
    source_scales_ : dict from source to float
        What each source's labels were multiplied by: 1, unless they were shown to be on another scale.
        0 means that they were set aside, since they would drown the target's and no factor converts them.

    Examples
    --------
    >>> from weightkit.datasets import make_shift
    >>> data = make_shift(300, 40, regression=True, random_state=0)
    >>> model = GradientTransferRegressor(loss="quantile", quantile=0.9, random_state=0)
    >>> upper = model.fit(data.X, data.y, sample_domain=data.sample_domain).predict(data.X)
    >>> bool((data.y <= upper)[data.is_target].mean() > 0.7)
    True
    """

    def __init__(
        self,
        scheme: Scheme | str = "gradient_gapboost",
        estimator: Learner | str | None = None,
        *,
        loss: Literal["squared_error", "absolute_error", "quantile"] = "squared_error",
        quantile: float = 0.5,
        n_estimators: int = 200,
        learning_rate: float = 0.05,
        init: Learner = None,
        target_domain: Hashable = None,
        keep_weights: bool = False,
        random_state: RandomState = None,
        select_rounds: int | None = None,
        n_iter_no_change: int | None = None,
        cv: Any = None,
        verbose: int = 0,
    ) -> None:
        self.scheme = scheme
        self.estimator = estimator
        self.loss = loss
        self.quantile = quantile
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.init = init
        self.target_domain = target_domain
        self.keep_weights = keep_weights
        self.random_state = random_state
        self.select_rounds = select_rounds
        self.n_iter_no_change = n_iter_no_change
        self.cv = cv
        self.verbose = verbose

    @property
    def source_scales_(self) -> dict[Hashable, float]:
        """What each source's labels were multiplied by, under your own names for the sources."""
        check_is_fitted(self)
        names = self._history.domain_names[1:]
        return dict(zip_longest(names, self._ensemble.source_scales, fillvalue=1.0))

    def _objective(self, sample: Sample) -> Objective:
        if self.loss not in _LOSSES:
            raise SchemeError(f"There is no loss {self.loss!r}. {choices(self.loss, _LOSSES)}")
        if self.loss == "quantile":
            check_number("quantile", self.quantile, above=0, high=1 - 1e-9)
            return PinballLoss(float(self.quantile))
        if self.quantile != 0.5:
            raise SchemeError(
                f"quantile={self.quantile!r} means nothing under {self.loss!r}. Pass loss='quantile'."
            )
        return SquaredError() if self.loss == "squared_error" else PinballLoss()

    def _default_tree(self) -> learners.Tree:
        least = 5.0 if self.loss == "squared_error" else 20.0  # A quantile needs more rows than a mean.
        if self.loss == "quantile" and isinstance(self.quantile, Real) and not 0.02 < self.quantile < 0.98:
            least = 50.0
        return learners.Tree(15, min_leaf_weight=least, l2=5.0, max_features=0.5, min_features=5)

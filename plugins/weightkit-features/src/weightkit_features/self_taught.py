"""Linear models on sparse codes whose dictionary is learnt from the source rows (Raina et al.)."""

import copy
from collections.abc import Hashable, Sequence
from typing import Any, ClassVar, Literal, Self

import attrs
import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin, TransformerMixin, clone, is_classifier
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import validate_data

from weightkit import learners
from weightkit.core import (
    DataError,
    Floats,
    Indices,
    Labels,
    Learner,
    Mask,
    Prepared,
    RandomState,
    Sample,
    SchemeError,
    check_number,
    run_seed,
)
from weightkit_features.base import DomainLearner
from weightkit_features.dictionary import Dictionary

_MOST_ATOMS = 128


class _SelfTaught(TransformerMixin, DomainLearner):
    waiver: ClassVar[str] = "once prepared, every fit shares the dictionary of the whole source"

    n_components: int | None
    beta: float
    labels: Literal["all", "target"]
    n_draws: int
    random_state: RandomState
    estimator_: Learner

    def fit(self, X: Any, y: Any, sample_weight: Any = None, sample_domain: Any = None) -> Self:
        """Learn the dictionary from the source rows, and then the linear model on the codes.

        Parameters
        ----------
        X : array or data frame of shape (n_rows, n_features)
        y : array-like of shape (n_rows,)
            With ``labels="target"``, the source rows' entries are only placeholders.
        sample_weight : array-like of shape (n_rows,), optional
            A row of weight 3 counts as three rows.
        sample_domain : array-like of shape (n_rows,), optional
            Negative integers, or `target_domain`, or the name ``"target"``, mark the target. If the rows
            are all target or all source, they serve both steps.

        Returns
        -------
        self
        """
        head = self._head()
        X, y, mass, domain = self._read(X, y, sample_weight, sample_domain)
        dictionary = self._learn(X, mass, domain < 0, run_seed(self.random_state))
        rows = self._labelled(y, domain < 0)
        self.estimator_ = head.fit(dictionary.encode(X[rows]), y[rows], sample_weight=mass[rows])
        self._dictionary = dictionary
        return self

    @property
    def components_(self) -> Floats:
        """The basis vectors, shape (n_components, n_features)."""
        return self._dictionary.atoms

    def transform(self, X: Any) -> Floats:
        """Return the sparse code of each row, shape (n_rows, n_components)."""
        X = self._checked(X)
        return self._dictionary.encode(X)

    def predict(self, X: Any) -> Labels:
        """Return the prediction for each row, shape (n_rows,)."""
        return self.output_together([self], "predict", X)[0]

    # Not on the classifier: weightkit ignores an inherited `prepare` once a subclass defines one of these.
    @available_if(is_classifier)
    def predict_proba(self, X: Any) -> Floats:
        """Return each class's probability, shape (n_rows, n_classes)."""
        return self.output_together([self], "predict_proba", X)[0]

    @available_if(is_classifier)
    def decision_function(self, X: Any) -> Floats:
        """Return the log-odds of the second class; with more than two classes, a score for each."""
        return self.output_together([self], "decision_function", X)[0]

    def prepare(self, sample: Sample) -> Prepared:
        """Learn the dictionary and the codes once, for all the fits of a boosted run."""
        unfitted = clone(self)
        X = validate_data(unfitted, sample.X, **self._accepted())
        # The run's seed arrives only with each fit, and a study may share this dictionary between runs.
        seed = run_seed(0 if unfitted.random_state is None else unfitted.random_state)
        unfitted._dictionary = self._learn(X, sample.mass, sample.domains.is_target, seed)
        codes = attrs.evolve(sample, X=unfitted._dictionary.encode(X))
        return _Encoded(unfitted, codes, self._head().prepare(codes))

    @staticmethod
    def output_together(models: Sequence[Any], method: str, X: Any) -> list[Labels]:
        """Return what `method` gives for each model, encoding `X` once for each dictionary among them."""
        X = models[0]._checked(X)
        codes = {shared: shared.encode(X) for shared in {model._dictionary for model in models}}
        return [getattr(model.estimator_, method)(codes[model._dictionary]) for model in models]

    def _head(self) -> Learner:
        raise NotImplementedError

    def _learn(self, X: Floats, mass: Floats, is_target: Mask, seed: int) -> Dictionary:
        name = type(self).__name__
        n_atoms = min(2 * X.shape[1], _MOST_ATOMS) if self.n_components is None else self.n_components
        check_number(f"{name}'s n_components", n_atoms, low=1, whole=True)
        check_number(f"{name}'s beta", self.beta, above=0)
        check_number(f"{name}'s n_draws", self.n_draws, low=1, whole=True)
        if self.labels not in ("all", "target"):
            raise SchemeError(f"{name}'s labels must be 'all' or 'target'; got {self.labels!r}.")
        rows = is_target if is_target.all() else ~is_target
        return Dictionary.learn(
            X[rows], mass[rows], n_atoms=n_atoms, beta=self.beta, n_draws=self.n_draws, seed=seed
        )

    def _labelled(self, y: Labels, is_target: Mask) -> Mask:
        """Return the rows whose labels are used."""
        if self.labels == "all" or not is_target.any():
            return np.ones(len(y), dtype=bool)
        if is_classifier(self) and len(np.unique(y[is_target])) < 2:
            raise DataError("The target rows have one class only. Label another, or use labels='all'.")
        return is_target


@attrs.frozen(eq=False)
class _Encoded:
    """A self-taught learner with its dictionary learnt: each fit is one of the linear model alone."""

    unfitted: _SelfTaught
    codes: Sample
    head: Prepared

    def fit(self, rows: Indices, weights: Floats, *, warm: Any, seed: int) -> tuple[Learner, Any]:
        used = self.unfitted._labelled(self.codes.y[rows], self.codes.domains.is_target[rows])
        model = copy.copy(self.unfitted)
        model.estimator_, warm = self.head.fit(rows[used], weights[used], warm=warm, seed=seed)
        return model, warm

    def output(self, model: Learner, method: str, rows: Indices) -> Labels:
        return self.head.output(model.estimator_, method, rows)


class SelfTaughtClassifier(ClassifierMixin, _SelfTaught):
    """Logistic regression on sparse codes, whose dictionary is learnt from the source rows.

    The basis b minimises ``Σ_S ‖x − Σ a_j·b_j‖² + β·‖a‖₁`` with ``‖b_j‖ ≤ 1``, and each row's code is the
    a that minimises the same sum for that row: equations 2 and 3 of Pan and Yang's survey.

    In a boosted fit the dictionary is learnt once, from the whole source, and the members and auxiliary
    learners all share it. The rounds' weights reach the linear model only.

    Parameters
    ----------
    n_components : int, optional
        The number of basis vectors. The default is twice the number of features, and at most 128.
    beta : float above 0
        β, for rows that are centred and scaled to a mean squared length of 1. Larger gives sparser codes.
    labels : {"all", "target"}
        Whose labels the linear model uses. ``"target"`` is Raina et al.'s setting, for a source without
        labels; a scheme's weights on the source then have no effect on its members.
    C : float above 0
        The inverse of the linear model's penalty.
    n_draws : int
        How many rows, drawn by weight, the dictionary learns from, up to ten for each distinct row.
        The time is proportional to this.
    target_domain : hashable, optional
        The target's value in `sample_domain`. Inside a booster, set it on the booster and not here.
    random_state : int or generator, optional

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
    estimator_ : weightkit.learners.Logistic
        The model on the codes.
    classes_ : ndarray of shape (n_classes,)

    Examples
    --------
    >>> from weightkit.datasets import make_shift
    >>> data = make_shift(200, 50, n_features=5, random_state=0)
    >>> model = SelfTaughtClassifier(labels="target").fit(data.X, data.y, sample_domain=data.sample_domain)
    >>> model.transform(data.X).shape
    (250, 10)
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        beta: float = 0.2,
        labels: Literal["all", "target"] = "all",
        C: float = 1.0,
        n_draws: int = 2048,
        target_domain: Hashable = None,
        random_state: RandomState = None,
    ) -> None:
        self.n_components, self.beta, self.labels, self.C = n_components, beta, labels, C
        self.n_draws, self.target_domain, self.random_state = n_draws, target_domain, random_state

    @property
    def classes_(self) -> Labels:
        """The sorted class labels."""
        return np.asarray(self.estimator_.classes_)

    def _head(self) -> Learner:
        return learners.Logistic(self.C)


class SelfTaughtRegressor(RegressorMixin, _SelfTaught):
    """Ridge regression on sparse codes, whose dictionary is learnt from the source rows.

    Parameters
    ----------
    n_components, beta, labels, n_draws, target_domain, random_state
        As in `SelfTaughtClassifier`.
    alpha : float, at least 0
        The strength of the linear model's penalty.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
    estimator_ : weightkit.learners.Ridge
        The model on the codes.

    Examples
    --------
    >>> from weightkit.datasets import make_shift
    >>> data = make_shift(200, 50, n_features=5, regression=True, random_state=0)
    >>> model = SelfTaughtRegressor().fit(data.X, data.y, sample_domain=data.sample_domain)
    >>> model.score(data.X, data.y) > 0.8
    True
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        beta: float = 0.2,
        labels: Literal["all", "target"] = "all",
        alpha: float = 1.0,
        n_draws: int = 2048,
        target_domain: Hashable = None,
        random_state: RandomState = None,
    ) -> None:
        self.n_components, self.beta, self.labels, self.alpha = n_components, beta, labels, alpha
        self.n_draws, self.target_domain, self.random_state = n_draws, target_domain, random_state

    def _head(self) -> Learner:
        return learners.Ridge(self.alpha)

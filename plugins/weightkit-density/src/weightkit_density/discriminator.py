"""The density ratio from a classifier that tells the target from the source."""

import warnings
from collections.abc import Iterator

import attrs
import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from weightkit.core import Floats, Learner, Mask, SchemeError, TransferWarning, number
from weightkit.learners import Logistic
from weightkit_density.ratio import DensityRatio
from weightkit_density.rows import FoldedRows, shared_folds, stack
from weightkit_density.selection import simplest_good

_INVERSE_PENALTIES = (1e-3, 1e-2, 1e-1, 1.0, 10.0, 100.0)


@attrs.frozen
class Discriminator(DensityRatio):
    """Weight the source by the odds with which a classifier takes each row for a target row.

    The weight is ``p / (1 − p)``, with ``p = P(target | x)`` predicted out-of-fold by a classifier that
    was fitted with the two domains weighted equally.

    Parameters
    ----------
    estimator : classifier, optional
        It needs `predict_proba` and `sample_weight`, and should be calibrated. The default is a logistic
        regression, whose held-out loss chooses its penalty and whether it also sees the squared columns.
    clip : float above 0, at most 0.5
        p is kept between `clip` and ``1 − clip``.
    standardise, target_share
        As in `KLIEP`.

    Examples
    --------
    >>> import numpy as np
    >>> source = np.linspace(-3, 3, 61)[:, np.newaxis]
    >>> weights = Discriminator().weights(source, source[40:])
    >>> bool(weights[:30].mean() < 0.2 < 2 < weights[40:].mean())
    True
    """

    estimator: Learner | None = attrs.field(default=None)
    clip: float = attrs.field(default=0.01, validator=number(above=0, high=0.5))

    @estimator.validator
    def _check_estimator(self, field: "attrs.Attribute[Learner]", estimator: Learner) -> None:
        is_classifier = not isinstance(estimator, type) and hasattr(estimator, "predict_proba")
        if estimator is not None and not (is_classifier and has_fit_parameter(estimator, "sample_weight")):
            raise SchemeError(
                "Discriminator's estimator must be a classifier with predict_proba whose fit takes "
                f"sample_weight, such as HistGradientBoostingClassifier(); got {estimator!r:.80}."
            )

    def _ratio(self, source: FoldedRows, target: FoldedRows, rng: np.random.Generator) -> Floats:
        n_source = len(source.folds)
        scored = shared_folds(source, target)
        if not scored:
            message = "A domain has one row only, too few to hold out, so Discriminator's weights are equal."
            warnings.warn(message, TransferWarning, stacklevel=4)
            return np.ones(n_source)
        both = FoldedRows(stack([source.X, target.X]), np.vstack([source.folds, target.folds]))
        is_target = np.arange(len(both.folds)) >= n_source
        if self.estimator is None:
            candidates = [
                *_logistic_path(both, is_target, scored),
                *_logistic_path(_with_squares(both, centred=self.standardise), is_target, scored),
            ]
            probability, _ = candidates[simplest_good([losses for _, losses in candidates])]
        else:
            model = clone(self.estimator)
            if model.get_params().get("random_state", 0) is None:
                model.set_params(random_state=int(rng.integers(2**31)))
            probability, _ = _out_of_fold(model, both, is_target, scored)
        probability = probability[:n_source].clip(self.clip, 1 - self.clip)
        return probability / (1 - probability)


def _logistic_path(both: FoldedRows, is_target: Mask, scored: list[int]) -> Iterator[tuple[Floats, Floats]]:
    """Weaken the penalty for as long as the held-out loss falls."""
    best = np.inf
    for C in _INVERSE_PENALTIES:
        probability, losses = _out_of_fold(Logistic(C), both, is_target, scored)
        yield probability, losses
        if losses.mean() > best - 1e-6:
            return
        best = losses.mean()


def _out_of_fold(
    model: Learner, both: FoldedRows, is_target: Mask, scored: list[int]
) -> tuple[Floats, Floats]:
    """Return each row's probability of being a target row, and the log loss of each of the `scored` folds."""
    probability, losses = np.zeros(len(is_target)), []
    for fold in np.flatnonzero(both.folds.any(axis=0)).tolist():
        outside, inside = both.outside(fold), both.folds[:, fold]
        train, test = outside > 0, inside > 0
        fitted = clone(model).fit(
            both.X[train], is_target[train], sample_weight=_balanced(outside[train], is_target[train])
        )
        held_out = fitted.predict_proba(both.X[test])[:, 1]
        probability[test] += inside[test] * held_out
        if fold in scored:
            of_true_domain = np.where(is_target[test], held_out, 1 - held_out).clip(min=1e-12)
            losses.append(
                -np.average(np.log(of_true_domain), weights=_balanced(inside[test], is_target[test]))
            )
    return probability / both.mass, np.array(losses)


def _balanced(mass: Floats, is_target: Mask) -> Floats:
    """Give both domains the total of the lighter one, which is what limits how much can be learnt."""
    totals = np.bincount(is_target, mass)
    halved: Floats = mass * (totals.min() / totals)[is_target.astype(np.intp)]
    return halved


def _with_squares(rows: FoldedRows, *, centred: bool) -> FoldedRows:
    """Add the squared columns, by which a linear model can see that the domains differ in spread."""
    squares = rows.X**2 / 2
    if not sparse.issparse(rows.X):
        return FoldedRows(np.hstack([rows.X, squares]), rows.folds)
    if centred:  # This is (x − mean)² / 2 but for a constant, which the intercept absorbs, and stays sparse.
        squares -= rows.X @ sparse.diags_array(rows.shares @ rows.X)
    return FoldedRows(sparse.hstack([rows.X, squares], format="csr"), rows.folds)

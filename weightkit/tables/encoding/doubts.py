"""Warning of a table's doubtful columns once, on behalf of many silent fits of one model."""

from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from weightkit.core import Features, Labels, Learner
from weightkit.core.outputs import safe_input
from weightkit.tables.encoding.encoder import TableEncoder
from weightkit.tables.silence import TableReader, can_warn


def warn_of_doubts(model: Learner, X: Features, y: Labels) -> None:
    """Give the warnings about the columns of `X` that a fit of the model would give.

    Only a copy of its first table reader is fitted, and of any steps before that.
    """
    if not can_warn(model) or isinstance(model, FrozenEstimator):
        return
    if isinstance(model, Pipeline):
        for _, step in model.steps:
            if can_warn(step):
                warn_of_doubts(step, X, y)
                return
            if hasattr(step, "transform"):
                X = clone(step).fit_transform(safe_input(step, X), y)
    elif not hasattr(model, "predict"):  # An encoder, or a transformer that holds one.
        clone(model).fit(safe_input(model, X), y)
    elif not isinstance(model, TableReader):  # A booster, a search or another wrapper.
        warn_of_doubts(getattr(model, "estimator", None), X, y)
    elif getattr(X, "ndim", None) == 2 or hasattr(X, "columns"):
        TableEncoder("tree").fit(X)

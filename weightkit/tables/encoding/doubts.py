"""Warning of a table's doubtful columns once, on behalf of many silent fits of one model."""

from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from weightkit.core import Features, Labels, Learner
from weightkit.core.outputs import safe_input
from weightkit.tables.encoding.encoder import TableEncoder
from weightkit.tables.silence import TableReader, can_warn, parts_of


def warn_of_doubts(model: Learner, X: Features, y: Labels) -> None:
    """Give the warnings about the columns of `X` that a fit of the model would give.

    Only copies of its encoders are fitted, and of any steps before them.
    """
    if not can_warn(model) or isinstance(model, FrozenEstimator):
        return
    if isinstance(model, Pipeline):
        _warn_for_steps([step for _, step in model.steps], X, y)
    elif isinstance(model, list | tuple):  # A committee's members, or the name and the model of one.
        warn_of_doubts(next(filter(can_warn, model)), X, y)
    elif not hasattr(model, "predict"):  # An encoder, or a transformer that holds one.
        clone(model).fit(safe_input(model, X), y)
    elif not isinstance(model, TableReader):  # A booster, a search or another wrapper.
        warn_of_doubts(list(parts_of(model).values()), X, y)
    elif getattr(X, "ndim", None) == 2 or hasattr(X, "columns"):
        TableEncoder("tree").fit(X)


def _warn_for_steps(steps: list[Learner], X: Features, y: Labels) -> None:
    """Run a pipeline up to its last reader, since an earlier one may have passed columns through unread."""
    last = max(position for position, step in enumerate(steps) if can_warn(step))
    for step in steps[:last]:
        if hasattr(step, "transform"):
            X = clone(step).fit_transform(safe_input(step, X), y)
    warn_of_doubts(steps[last], X, y)

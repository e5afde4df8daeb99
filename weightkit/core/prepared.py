"""The optional protocol by which a learner reuses work between rounds."""

from typing import Any, Protocol, runtime_checkable

from weightkit.core.arrays import Features, Floats, Indices, Labels, Learner
from weightkit.core.sample import Sample


class Prepared(Protocol):
    """A learner bound to one sample, after the work that all its fits have in common.

    A result may depend on the arguments of the call alone, since studies share one `Prepared` between
    many boosted fits. Whatever one fit hands to the next travels in `warm`.

    For gradient boosting it may also define ``grower(rows, n_outputs, seed)``, which returns a `Grower`.
    Without that, the learner is fitted anew to each Newton step.
    """

    def fit(self, rows: Indices, weights: Floats, *, warm: Any, seed: int) -> tuple[Learner, Any]:
        """Return a new fitted model, which holds no reference to the sample, and the next `warm`.

        Parameters
        ----------
        rows : ndarray
            Ascending row numbers. In a classification they hold at least two classes, but maybe not all.
        weights : ndarray
            A positive weight for each of `rows`.
        warm : object
            What the previous fit in the same role (member, source, target, ...) returned, or None.
            It must not be changed. That fit's `rows` may have differed.
        seed : int
            For any randomness.
        """

    def output(self, model: Learner, method: str, rows: Indices) -> Labels:
        """Return what the model's `method`, such as ``"predict"``, gives on these rows of the sample."""


class Steps(Protocol):
    """The fitted terms of a stagewise sum, one per round, before the learning rate."""

    def total(self, X: Features, start: int, stop: int) -> Floats:
        """Return the sum of the steps from `start` to before `stop`, shape (n_rows, n_outputs)."""

    def importances(self) -> Floats | None:
        """Return how much each column of X contributed, on any scale; None if that is not known."""


class Grower(Steps, Protocol):
    """A stagewise sum in the making, on fixed rows of a prepared sample.

    If its steps are trees it may also define ``leaves(X, step)``, which returns shape (n_rows, n_trees).
    """

    def grow(self, gradients: Floats, curvatures: Floats) -> Floats:
        """Add a step near ``−gradients / curvatures``, and return the total of all steps on the rows.

        All three have shape (n_rows, n_outputs). The arguments are already multiplied by the rows' weights.
        """

    def finish(self) -> Steps:
        """Return the steps alone, with no reference to the sample."""


@runtime_checkable
class Preparable(Protocol):
    """A learner that prepares once per boosted fit: it may validate, cast or bin the sample.

    Such a learner may also define ``output_together(models, method, X)``, a static method that returns
    ``[getattr(model, method)(X) for model in models]`` faster, as linear models can in one product.
    """

    def prepare(self, sample: Sample) -> Prepared:
        """Return the learner bound to `sample`, leaving both unchanged."""


def stands_in_for(learner: Learner, shortcut: str, *methods: str) -> bool:
    """Return whether the learner has the method `shortcut`, defined no earlier than any of `methods`.

    A subclass that overrides ``fit`` or ``predict`` must not be bypassed by its parent's fast path.
    """
    for ancestor in type(learner).__mro__:
        if shortcut in vars(ancestor):
            return True
        if any(method in vars(ancestor) for method in methods):
            break
    return False

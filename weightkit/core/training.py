"""What a trainer is asked for, and what it returns."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Protocol, TypeAlias

import attrs

from weightkit.core.arrays import Floats, Indices, Labels, Learner, read_only
from weightkit.core.sample import Sample

_Output: TypeAlias = Callable[[str, Indices], Labels]


@attrs.frozen(eq=False, slots=False)
class Trained:
    """A fitted model, with the quickest way to its outputs on the sample's rows."""

    model: Learner
    output: _Output
    sample: Sample

    @cached_property
    def predictions(self) -> Labels:
        return read_only(self.output("predict", self.sample.indices("all")).reshape(self.sample.n_rows))


class FitProvider(Protocol):
    """The engine's side of a round: it fits the base learner on the sample's rows."""

    learner: Learner
    sample: Sample
    shrinkage: float
    """Multiplies every vote."""
    repeats: bool
    """Whether the same weights would give this round's fits again."""

    def begin_round(self) -> None: ...
    def learn(
        self, role: Hashable, rows: Indices, weights: Floats, seed: int, *, resample: bool
    ) -> Trained: ...
    def adopt(self, model: Learner) -> Trained: ...


@attrs.frozen(eq=False)
class FitRequest:
    """What a trainer is asked to fit.

    Attributes
    ----------
    rows : ndarray
        The row numbers in `sample`; rows of weight 0 are already dropped.
    weights : ndarray
        One weight for each of `rows`, summing to their mass.
    seed : int
        Derived from the run's seed, the round and the rows.
    """

    rows: Indices
    weights: Floats
    seed: int
    _fitter: FitProvider
    _role: Hashable

    @property
    def sample(self) -> Sample:
        """The whole training sample."""
        return self._fitter.sample

    @property
    def learner(self) -> Learner:
        """The unfitted base learner. Clone it before fitting it yourself."""
        return self._fitter.learner

    def learn(self, weights: Floats, *, resample: bool = False) -> Trained:
        """Fit the base learner on `rows` with these weights.

        With `resample`, and for a learner that takes no weights, it is fitted on a seeded draw by the
        weights instead: with replacement, and as large as `rows`.
        """
        return self._fitter.learn(self._role, self.rows, weights, self.seed, resample=resample)

    def adopt(self, model: Learner) -> Trained:
        """Wrap a model that the trainer fitted by itself."""
        return self._fitter.adopt(model)

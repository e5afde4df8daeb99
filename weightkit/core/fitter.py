"""Fitting the base learner on weighted rows: warm starts, one-class rows, resampling and sharing."""

from collections.abc import Callable, Hashable
from functools import cached_property, partial
from pickle import PicklingError
from typing import Any, TypeAlias

import attrs
import joblib
import numpy as np

from weightkit.core import sharing
from weightkit.core.arrays import Floats, Indices, Labels, Learner, digest, read_only
from weightkit.core.plain import OneClass, PlainLearner
from weightkit.core.prepared import Prepared, stands_in_for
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


@attrs.frozen(eq=False)
class _Link:
    """One fit in a role's chain of warm starts."""

    trained: Trained
    warm: Any
    identity: object = attrs.field(factory=object)


class Fitter:
    """The base learner bound to a sample, for the length of one boosted fit."""

    def __init__(self, learner: Learner, sample: Sample) -> None:
        self.learner, self.sample = learner, sample
        self._shared = sharing.ACTIVE.get()
        self._earlier: dict[Hashable, _Link] = {}
        self._current: dict[Hashable, _Link] = {}
        self.drew_at_random = False
        if self._shared is None:
            self._prepared, self._identity, _ = self._prepare()
        else:
            self._prepared, self._identity, _ = self._shared.recall(self._sample_key(), self._prepare)

    def begin_round(self) -> None:
        """Forget the warm starts that the last round did not use."""
        self._earlier, self._current = self._current, {}
        self.drew_at_random = False

    def learn(self, role: Hashable, rows: Indices, weights: Floats, seed: int, *, resample: bool) -> Trained:
        """Fit on `rows`. A learner that takes no weights gets a count for each row instead."""
        takes_weights = not isinstance(self._prepared, PlainLearner) or self._prepared.weight_keyword
        if resample or (not takes_weights and np.ptp(weights) > 1e-12 * weights.max()):
            self.drew_at_random = True
            counts = np.random.default_rng(seed).multinomial(len(rows), weights / weights.sum())
            weights = counts * (weights.sum() / len(rows) if takes_weights else 1.0)
        elif not takes_weights:
            weights = np.ones(len(rows))
        if not weights.all():
            rows, weights = rows[weights > 0], weights[weights > 0]
        if self.sample.classes is not None and self._is_one_class(rows):
            return self.adopt(OneClass(self.sample.y[rows[:1]]))
        previous = self._earlier.get(role)
        fit = partial(self._fit, rows, weights, previous and previous.warm, seed)
        if self._shared is None:
            link = fit()
        else:
            lineage = previous.identity if previous else self._identity
            link = self._shared.recall((lineage, digest(rows, weights), seed), fit)
        self._current[role] = link
        return link.trained

    def adopt(self, model: Learner) -> Trained:
        return Trained(model, partial(PlainLearner(model, self.sample).output, model), self.sample)

    def _is_one_class(self, rows: Indices) -> bool:
        y = self.sample.y
        # A spread of a few rows nearly always settles it.
        return all((y[some] == y[rows[0]]).all() for some in (rows[:: len(rows) // 32 + 1], rows))

    def _fit(self, rows: Indices, weights: Floats, warm: Any, seed: int) -> _Link:
        model, warm = self._prepared.fit(rows, weights, warm=warm, seed=seed)
        return _Link(Trained(model, partial(self._prepared.output, model), self.sample), warm)

    def _prepare(self) -> tuple[Prepared, object, Sample]:
        """The sample comes along to keep X alive, so that no other object can take its address."""
        if stands_in_for(self.learner, "prepare", "fit", "predict", "predict_proba", "decision_function"):
            return self.learner.prepare(self.sample), object(), self.sample
        return PlainLearner(self.learner, self.sample), object(), self.sample

    def _sample_key(self) -> Hashable:
        X = self.sample.X
        place: Hashable = (X.ctypes.data, X.shape, X.strides, X.dtype) if isinstance(X, np.ndarray) else id(X)
        rest = (self.sample.y, self.sample.mass, self.sample.domains.signed(), self.learner.get_params())
        try:
            return place, id(type(self.learner)), joblib.hash(rest)
        except (PicklingError, TypeError):
            return object()  # A learner that holds a lambda cannot be compared, so it shares nothing.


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
    _fitter: Fitter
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

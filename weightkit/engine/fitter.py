"""Fitting the base learner on weighted rows: warm starts, one-class rows, resampling and sharing."""

from collections.abc import Hashable
from functools import partial
from pickle import PicklingError
from typing import Any

import attrs
import joblib
import numpy as np

from weightkit.core import sharing
from weightkit.core.arrays import Features, Floats, Indices, Learner, digest
from weightkit.core.prepared import Prepared, stands_in_for
from weightkit.core.sample import Sample
from weightkit.core.training import Trained
from weightkit.engine.adapter import LearnerAdapter, OneClass
from weightkit.engine.replay import Recording


def resampled(
    rows: Indices, weights: Floats, seed: int, *, takes_weights: bool, always: bool = False
) -> tuple[Indices, Floats, bool]:
    """Return the rows and positive weights to fit on, and whether they were drawn at random.

    A learner that takes no weights gets a count for each row, drawn by the weights unless those are equal.
    """
    draws = bool(always or (not takes_weights and np.ptp(weights) > 1e-12 * weights.max()))
    if draws:
        counts = np.random.default_rng(seed).multinomial(len(rows), weights / weights.sum())
        weights = counts * (weights.sum() / len(rows) if takes_weights else 1.0)
    elif not takes_weights:
        weights = np.ones(len(rows))
    if not weights.all():
        rows, weights = rows[weights > 0], weights[weights > 0]
    return rows, weights, draws


@attrs.frozen(eq=False)
class _Link:
    """One fit in a role's chain of warm starts."""

    trained: Trained
    warm: Any
    identity: object = attrs.field(factory=object)


@attrs.define(eq=False)
class _Common:
    """What the runs of one learner on one sample share. It also stands for both in the keys of their fits."""

    prepared: Prepared
    X: Features
    recording: Recording | None = None


class Fitter:
    """Fits the base learner on one sample, for the length of one boosted fit."""

    shrinkage = 1.0

    def __init__(self, learner: Learner, sample: Sample) -> None:
        self.learner, self.sample = learner, sample
        self._shared = sharing.ACTIVE.get()
        self._earlier: dict[Hashable, _Link] = {}
        self._current: dict[Hashable, _Link] = {}
        self.repeats = True
        self._n_fits = 0
        self._common = self._recall() if self._shared else self._prepare()
        self._prepared = self._common.prepared

    def begin_round(self) -> None:
        """Forget the warm starts that the last round did not use."""
        self._earlier, self._current = self._current, {}
        self.repeats = True

    def learn(self, role: Hashable, rows: Indices, weights: Floats, seed: int, *, resample: bool) -> Trained:
        """Fit on `rows`. A learner that takes no weights gets a count for each row instead."""
        self._n_fits += 1
        takes_weights = not isinstance(self._prepared, LearnerAdapter) or self._prepared.takes_weights
        rows, weights, drew = resampled(rows, weights, seed, takes_weights=takes_weights, always=resample)
        self.repeats &= not drew
        if self.sample.classes is not None and self._is_one_class(rows):
            return self.adopt(OneClass(self.sample.y[rows[:1]]))
        previous = self._earlier.get(role)
        fit = partial(self._fit, rows, weights, previous and previous.warm, seed)
        if self._shared is None:
            link = fit()
        else:
            lineage = previous.identity if previous else self._common
            link = self._shared.recall((lineage, digest(rows, weights), seed), fit)
        self._current[role] = link
        return link.trained

    def count_fits(self) -> int:
        """Return how many fits have been asked for so far."""
        return self._n_fits

    @property
    def recording(self) -> Recording | None:
        """The last run that was recorded for this learner and sample, among those that share fits."""
        return self._common.recording

    def record(self, recording: Recording) -> None:
        """Leave the finished run for later ones, and stop sharing."""
        self._common.recording = recording
        # The recorded rounds refer to this fitter, so a reference back would keep the sample in memory.
        self._shared, self._common = None, _Common(self._prepared, self.sample.X)

    def adopt(self, model: Learner) -> Trained:
        self._n_fits += 1
        return Trained(model, partial(LearnerAdapter(model, self.sample).output, model), self.sample)

    def _is_one_class(self, rows: Indices) -> bool:
        y = self.sample.y
        # A spread of a few rows nearly always settles it.
        return y[rows[0]] == y[rows[-1]] and all(
            (y[some] == y[rows[0]]).all() for some in (rows[:: len(rows) // 32 + 1], rows)
        )

    def _fit(self, rows: Indices, weights: Floats, warm: Any, seed: int) -> _Link:
        model, warm = self._prepared.fit(rows, weights, warm=warm, seed=seed)
        return _Link(Trained(model, partial(self._prepared.output, model), self.sample), warm)

    def _prepare(self) -> _Common:
        if stands_in_for(self.learner, "prepare", "fit", "predict", "predict_proba", "decision_function"):
            return _Common(self.learner.prepare(self.sample), self.sample.X)
        return _Common(LearnerAdapter(self.learner, self.sample), self.sample.X)

    def _recall(self) -> _Common:
        """Return what an earlier run on equal rows with an equal learner prepared, if there was one."""
        sample, X = self.sample, self.sample.X
        is_numeric = isinstance(X, np.ndarray) and X.dtype.kind in "biuf"
        # Comparing two arrays is several times quicker than hashing one, so a few rows do for the key.
        features = (
            (digest(X[:: len(X) // 32 + 1]), X.shape, X.dtype.str, X.flags.f_contiguous) if is_numeric else X
        )
        rows = features, sample.y, sample.mass, sample.domains.signed(), sample.groups, sample.time
        try:
            key: Any = type(self.learner), joblib.hash((rows, self.learner.get_params()))
        except (PicklingError, TypeError):
            return self._prepare()  # A learner that holds a lambda cannot be compared, so it shares nothing.
        common = sharing.recall(key, self._prepare)
        if (
            is_numeric
            and common.X is not X
            and not (np.array_equal(common.X, X) or np.array_equal(common.X, X, equal_nan=True))
        ):
            return sharing.recall((key, digest(X)), self._prepare)
        return common

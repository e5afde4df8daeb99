"""Fitting the base learner on weighted rows: warm starts, one-class rows, resampling and sharing."""

from collections.abc import Hashable
from functools import cached_property, partial
from pickle import PicklingError
from typing import Any

import attrs
import joblib
import numpy as np

from weightkit.core import sharing
from weightkit.core.arrays import Floats, Indices, Learner, digest
from weightkit.core.fit import Trained
from weightkit.core.prepared import Prepared, stands_in_for
from weightkit.core.sample import Sample
from weightkit.engine.adapter import LearnerAdapter, OneClass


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
        rows = rows[weights > 0]
        weights = weights[weights > 0]
    return rows, weights, draws


@attrs.frozen(eq=False)
class _Link:
    """One fit in a role's chain of warm starts. `identity` stands for it in the next fit's shared key."""

    warm: Any
    identity: object = attrs.field(factory=object)


class Fitter:
    """Fits the base learner on one sample, for the length of one boosted fit."""

    shrinkage = 1.0
    follows_weights = True

    def __init__(self, learner: Learner, sample: Sample) -> None:
        self.learner = learner
        self.sample = sample
        self.repeats = True
        self._shared = sharing.ACTIVE.get()
        self._last_round: dict[Hashable, _Link] = {}
        self._this_round: dict[Hashable, _Link] = {}
        self._key = _shared_key(learner, sample) if self._shared else None

    def warm_starts(self) -> dict[Hashable, Any]:
        """Return what each role's fit in this round hands to its next."""
        return {role: link.warm for role, link in self._this_round.items()}

    def continue_from(self, warm_starts: dict[Hashable, Any]) -> None:
        """Take over another fitter's `warm_starts`, for the next round."""
        self._this_round = {role: _Link(warm) for role, warm in warm_starts.items()}

    def begin_round(self) -> None:
        """Forget the warm starts that the last round did not use."""
        self._last_round = self._this_round
        self._this_round = {}
        self.repeats = True

    def learn(self, role: Hashable, rows: Indices, weights: Floats, seed: int, *, resample: bool) -> Trained:
        """Fit on `rows`. A learner that takes no weights gets a count for each row instead."""
        takes_weights = not isinstance(self._prepared, LearnerAdapter) or self._prepared.takes_weights
        rows, weights, drew = resampled(rows, weights, seed, takes_weights=takes_weights, always=resample)
        if drew:
            self.repeats = False
        if self.sample.classes is not None and self._is_one_class(rows):
            return self.adopt(OneClass(self.sample.y[rows[:1]]))
        previous = self._last_round.get(role)
        fit = partial(self._fit, rows, weights, previous.warm if previous else None, seed)
        if self._shared is None:
            trained, link = fit()
        else:
            lineage = previous.identity if previous else self._key
            trained, link = self._shared.recall((lineage, digest(rows, weights), seed), fit)
        self._this_round[role] = link
        return trained

    def adopt(self, model: Learner) -> Trained:
        """Wrap a model that was fitted elsewhere."""
        return Trained(model, partial(LearnerAdapter(model, self.sample).output, model), self.sample)

    def _is_one_class(self, rows: Indices) -> bool:
        y = self.sample.y
        # Comparing every label is slow if they are text, and a few rows nearly always show two classes.
        few = rows[:: len(rows) // 32 + 1]
        return bool((y[few] == y[rows[0]]).all() and (y[rows] == y[rows[0]]).all())

    def _fit(self, rows: Indices, weights: Floats, warm: Any, seed: int) -> tuple[Trained, _Link]:
        model, warm = self._prepared.fit(rows, weights, warm=warm, seed=seed)
        return Trained(model, partial(self._prepared.output, model), self.sample), _Link(warm)

    @cached_property
    def _prepared(self) -> Prepared:
        return sharing.recall(self._key, self._prepare)

    def _prepare(self) -> Prepared:
        if stands_in_for(self.learner, "prepare", "fit", "predict", "predict_proba", "decision_function"):
            prepared: Prepared = self.learner.prepare(self.sample)
            return prepared
        return LearnerAdapter(self.learner, self.sample)


def _shared_key(learner: Learner, sample: Sample) -> object:
    """Return a key that runs of an equal learner on equal rows have in common."""
    X = sample.X
    if isinstance(X, np.ndarray) and X.dtype.kind in "biuf":
        X = digest(X), X.shape, X.dtype.str, X.flags.f_contiguous  # Quicker than joblib's hash.
    rows = X, sample.y, sample.mass, sample.domains.signed(), sample.groups, sample.time, dict(sample.side)
    try:
        return type(learner), joblib.hash((rows, learner.get_params()))
    except (PicklingError, TypeError):
        return object()  # A learner that holds a lambda cannot be compared, so it shares nothing.

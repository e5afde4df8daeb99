"""Building a stagewise sum, while the rules see whole models of the labels."""

from collections.abc import Hashable
from functools import cached_property, partial
from typing import NoReturn

import attrs
import numpy as np

from weightkit.core import (
    Floats,
    Grower,
    Indices,
    Labels,
    Learner,
    Round,
    Sample,
    SchemeError,
    Trained,
)
from weightkit.core.arrays import read_only
from weightkit.core.prepared import stands_in_for
from weightkit.core.round import member_role
from weightkit.core.seeds import derive_seed
from weightkit.engine.fitter import resampled
from weightkit.engine.history import watched_rows
from weightkit.engine.stagewise.inputs import Inputs
from weightkit.engine.stagewise.model import Sum
from weightkit.engine.stagewise.objectives import LogLoss, Objective, SquaredError, predictions
from weightkit.engine.stagewise.regressors import RegressorGrower
from weightkit.scheme import Scheme, describe

_AUXILIARY_ROUNDS = 35
_AUXILIARY_RATE = 0.18
_FEW_ROWS = 1000


@attrs.frozen(eq=False)
class Stagewise:
    """The settings of a stagewise sum. Pass it to `boost` as the builder.

    Attributes
    ----------
    init : fitted model or None
        The sum starts from its outputs, or else from the best constant.
    small_learner : regressor or None
        Replaces the sum's learner in an auxiliary model of few rows, where a smoother one does better.
    """

    objective: Objective
    inputs: Inputs
    learning_rate: float
    init: Learner = None
    small_learner: Learner = None

    def __call__(self, scheme: Scheme, learner: Learner, sample: Sample, seed: int) -> "SumBuilder":
        return SumBuilder(self, scheme, learner, sample, seed)


class _GrowingSum:
    """One sum on fixed rows, with its current scores on them."""

    def __init__(self, model: Sum, grower: Grower, sample: Sample, rows: Indices, unit: float) -> None:
        self.model, self.rows, self._grower, self._unit = model, rows, grower, unit
        self._labels = model.objective.encode(sample.y[rows])
        self._start = model.starting_scores(sample.X)[rows]
        self.scores = self._start

    def step(self, weights: Floats) -> None:
        model = self.model
        gradients, curvatures = model.objective.derivatives(self._labels, self.scores, weights[:, np.newaxis])
        gradients /= self._unit
        self.scores = self._start + model.rate * self._grower.grow(gradients, curvatures)
        self.model = attrs.evolve(model, n_steps=model.n_steps + 1)

    def finished(self, n_steps: int) -> Sum:
        return attrs.evolve(self.model, steps=self._grower.finish(), n_steps=n_steps)


class SumBuilder:
    """Answers a round's request for the member with one more step, and any other with a short sum.

    An auxiliary model depends on its rows alone, so it is fitted once however many rounds ask for it.
    """

    repeats = False

    def __init__(self, plan: Stagewise, scheme: Scheme, learner: Learner, sample: Sample, seed: int) -> None:
        self.learner, self.sample, self.shrinkage = learner, sample, plan.learning_rate
        self._plan, self._seed, self._trainer = plan, seed, describe(scheme.trainer)
        features = plan.inputs(sample.X, sample.domains)
        self._encoded = attrs.evolve(sample, X=features, y=np.zeros(sample.n_rows), classes=None)
        self._prepared: dict[int, object] = {}
        self._member_role, self._watched = member_role(sample), watched_rows(sample)
        self._sum: _GrowingSum | None = None
        self._others, self._other_scores = np.zeros(0, dtype=np.intp), np.zeros(0)
        self._n_rounds = self._n_kept = 0
        self._earlier: dict[Hashable, Trained] = {}
        self._current: dict[Hashable, Trained] = {}

    @property
    def fitter(self) -> "SumBuilder":
        return self

    def begin_round(self) -> None:
        self._n_rounds += 1
        self._earlier, self._current = self._current, {}

    def learn(self, role: Hashable, rows: Indices, weights: Floats, seed: int, *, resample: bool) -> Trained:
        if role == self._member_role:
            if resample:
                rows, weights, _ = resampled(rows, weights, seed, takes_weights=True, always=True)
            return self._step(rows, weights, resample)
        key = role, len(rows)  # A role's rows change only by losing those whose weight fell to 0.
        self._current[key] = self._current.get(key) or self._earlier.get(key) or self._auxiliary(rows)
        return self._current[key]

    def adopt(self, model: Learner) -> NoReturn:
        raise SchemeError(
            f"trainer={self._trainer} cannot run in a stagewise sum, where a trainer calls request.learn "
            "once and adopts no model. Use Weighted or Resampled."
        )

    def add(self, round: Round) -> Floats:
        self._n_kept += 1
        if self.sample.classes is None:
            return round.member.predictions_on(self._watched)
        return round.member.probabilities_on(self._watched)

    def finish(self) -> Sum:
        assert self._sum is not None
        return self._sum.finished(self._n_kept)

    def _step(self, rows: Indices, weights: Floats, resample: bool) -> Trained:
        plan, n_rows = self._plan, self.sample.n_rows
        everywhere = weights
        if len(rows) < n_rows:
            everywhere = np.zeros(n_rows)
            everywhere[rows] = weights
        if self._sum is None:
            # Rows that start at 0 stay there, so leaving them out makes a target-only sum exactly that.
            kept = self.sample.indices("all") if resample else rows
            self._sum = self._begin(
                self.learner, plan.objective, kept, everywhere[kept], plan.learning_rate, plan.init
            )
            self._others = np.setdiff1d(self.sample.indices("all"), kept, assume_unique=True)
            self._other_scores = self._sum.model.starting_scores(self.sample.X)[self._others]
        growing = self._sum
        if growing.model.n_steps == self._n_rounds:
            self.adopt(None)
        growing.step(everywhere[growing.rows] if len(self._others) else everywhere)
        model, scores = growing.model, growing.scores
        if len(self._others):
            step = model.steps.total(self._other_features, model.n_steps - 1, model.n_steps)
            self._other_scores = self._other_scores + model.rate * step
            scores = np.empty((n_rows, scores.shape[1]))
            scores[growing.rows], scores[self._others] = growing.scores, self._other_scores
        return Trained(model, partial(_output, model.objective, read_only(scores), self.sample), self.sample)

    @cached_property
    def _other_features(self) -> object:
        return self._encoded.features(self._others)

    def _auxiliary(self, rows: Indices) -> Trained:
        plan, mass = self._plan, self.sample.mass[rows]
        objective = SquaredError() if self.sample.classes is None else LogLoss(self.sample.classes)
        learner = self.learner if plan.small_learner is None or len(rows) > _FEW_ROWS else plan.small_learner
        growing = self._begin(learner, objective, rows, mass, _AUXILIARY_RATE, None)
        for _ in range(_AUXILIARY_ROUNDS):
            growing.step(mass)
        model = growing.finished(_AUXILIARY_ROUNDS)
        scores = np.full((self.sample.n_rows, growing.scores.shape[1]), np.nan)
        scores[rows] = growing.scores

        def output(method: str, wanted: Indices) -> Labels:
            if len(unknown := wanted[np.isnan(scores[wanted, 0])]):
                # All rows need no copy of the features, which matters when nearly all are unknown.
                unknown = self.sample.indices("all") if 2 * len(unknown) > len(scores) else unknown
                total = model.steps.total(self._encoded.features(unknown), 0, model.n_steps)
                scores[unknown] = model.start + model.rate * total
            return _output(objective, scores, self.sample, method, wanted)

        return Trained(model, output, self.sample)

    def _begin(
        self,
        learner: Learner,
        objective: Objective,
        rows: Indices,
        weights: Floats,
        rate: float,
        init: Learner,
    ) -> _GrowingSum:
        labels = objective.encode(self.sample.y[rows])
        seed, unit = derive_seed(self._seed, "sum", self.sample.identify(rows)[1]), objective.unit(labels)
        if id(learner) not in self._prepared:
            prepares = stands_in_for(learner, "prepare", "fit", "predict")
            self._prepared[id(learner)] = learner.prepare(self._encoded) if prepares else None
        if start_growing := getattr(self._prepared[id(learner)], "grower", None):
            grower = start_growing(rows, labels.shape[1], seed)
        else:
            grower = RegressorGrower(
                learner, self._encoded, rows, labels.shape[1], seed, objective.largest_step
            )
        start = objective.intercept(labels, weights) if init is None else init
        return _GrowingSum(
            Sum(objective, self._plan.inputs, start, grower, 0, rate * unit), grower, self.sample, rows, unit
        )


def _output(objective: Objective, scores: Floats, sample: Sample, method: str, rows: Indices) -> Labels:
    picked = scores if rows is sample.indices("all") else scores[rows]
    return predictions(objective, picked) if method == "predict" else objective.outputs(picked)

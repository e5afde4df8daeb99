"""Building a stagewise sum, while the rules see whole models of the labels."""

from collections.abc import Hashable
from typing import NoReturn

import attrs
import numpy as np

from weightkit.core import (
    Floats,
    Indices,
    Learner,
    Round,
    Sample,
    SchemeError,
    Trained,
    WeightError,
)
from weightkit.core.prepared import stands_in_for
from weightkit.core.round import member_role
from weightkit.core.seeds import derive_seed
from weightkit.engine.fitter import resampled
from weightkit.engine.history import watched_rows
from weightkit.engine.stagewise.growing import GrowingSum
from weightkit.engine.stagewise.inputs import Inputs
from weightkit.engine.stagewise.model import Sum
from weightkit.engine.stagewise.objectives import LogLoss, Objective, SquaredError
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
    binned : bool
        Whether the learner bins its columns, so that single precision may do for them.
    """

    objective: Objective
    inputs: Inputs
    learning_rate: float
    init: Learner = None
    small_learner: Learner = None
    binned: bool = False

    def __call__(self, scheme: Scheme, learner: Learner, sample: Sample, seed: int) -> "SumBuilder":
        return SumBuilder(self, scheme, learner, sample, seed)


class SumBuilder:
    """Answers a round's request for the member with one more step, and any other with a short sum.

    An auxiliary model depends on its rows alone, so it is fitted once however many rounds ask for it.
    """

    repeats = False

    def __init__(self, plan: Stagewise, scheme: Scheme, learner: Learner, sample: Sample, seed: int) -> None:
        self.learner, self.sample, self.shrinkage = learner, sample, plan.learning_rate
        self._plan, self._seed, self._trainer = plan, seed, describe(scheme.trainer)
        features = plan.inputs(sample.X, sample.domains, binned=plan.binned)
        self._encoded = attrs.evolve(sample, X=features, y=np.zeros(sample.n_rows), classes=None)
        self._prepared: dict[int, object] = {}
        self._member_role, self._watched = member_role(sample), watched_rows(sample)
        self._sum: GrowingSum | None = None
        self._last_weights = np.zeros(0)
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
            return self._step(rows, weights, seed, resample)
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

    def _step(self, rows: Indices, weights: Floats, seed: int, resample: bool) -> Trained:
        plan = self._plan
        if self._sum is None:
            # Rows that start at 0 stay there, so leaving them out makes a target-only sum exactly that.
            self._sum = self._begin(
                self.learner, plan.objective, rows, weights, plan.learning_rate, plan.init
            )
        elif self._sum.model.n_steps == self._n_rounds:
            self.adopt(None)
        elif not np.array_equal(weights, self._last_weights):
            # Trees correct an intercept slowly, and not at all once too little weight is left to split.
            self._sum.refit_intercept(self._spread(rows, weights))
        self._last_weights = weights
        if resample:
            rows, weights, _ = resampled(rows, weights, seed, takes_weights=True, always=True)
        self._sum.step(self._spread(rows, weights))
        return self._sum.follow()

    def _spread(self, rows: Indices, weights: Floats) -> Floats:
        """Return a weight for each row of the sum, with 0 for those that are not among `rows`."""
        assert self._sum is not None
        if len(rows) == self.sample.n_rows == len(self._sum.rows):
            return weights
        if not np.isin(rows, self._sum.rows, kind="table").all():
            raise WeightError("A rule gave weight to a row that started with none. Leave -inf as it is.")
        return np.bincount(rows, weights, self.sample.n_rows)[self._sum.rows].astype(np.float64, copy=False)

    def _auxiliary(self, rows: Indices) -> Trained:
        plan, mass = self._plan, self.sample.mass[rows]
        objective = SquaredError() if self.sample.classes is None else LogLoss(self.sample.classes)
        is_small = plan.small_learner is not None and mass.sum() <= _FEW_ROWS
        learner = plan.small_learner if is_small else self.learner
        growing = self._begin(learner, objective, rows, mass, _AUXILIARY_RATE, None)
        for _ in range(_AUXILIARY_ROUNDS):
            growing.step(mass)
        return growing.freeze()

    def _begin(
        self,
        learner: Learner,
        objective: Objective,
        rows: Indices,
        weights: Floats,
        rate: float,
        init: Learner,
    ) -> GrowingSum:
        labels = objective.encode(self.sample.y[rows])
        n_outputs, unit = labels.shape[1], objective.unit(labels)
        seed = derive_seed(self._seed, "sum")
        if id(learner) not in self._prepared:
            prepares = stands_in_for(learner, "prepare", "fit", "predict")
            self._prepared[id(learner)] = learner.prepare(self._encoded) if prepares else None
        if start_growing := getattr(self._prepared[id(learner)], "grower", None):
            grower = start_growing(rows, n_outputs, seed)
        else:
            grower = RegressorGrower(learner, self._encoded, rows, n_outputs, seed, objective.largest_step)
        start = objective.intercept(labels, weights) if init is None else init
        model = Sum(objective, self._plan.inputs, start, grower, [], 0, rate * unit)
        return GrowingSum(model, grower, self.sample, self._encoded, rows, unit)

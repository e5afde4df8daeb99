"""Building a stagewise sum. Each fit that a rule sees predicts the labels, and not one step's gradients."""

from collections.abc import Callable, Hashable
from typing import Any, NoReturn

import attrs
import numpy as np

from weightkit.core import Floats, Grower, Indices, Learner, Round, Sample, SchemeError, Trained, WeightError
from weightkit.core.prepared import stands_in_for
from weightkit.core.round import member_role
from weightkit.core.seeds import derive_seed
from weightkit.engine.fitter import resampled
from weightkit.engine.history import watched_rows
from weightkit.engine.stagewise.growing import GrowingSum
from weightkit.engine.stagewise.inputs import Inputs
from weightkit.engine.stagewise.model import Sum
from weightkit.engine.stagewise.objectives import LogLoss, Objective, SquaredError
from weightkit.engine.stagewise.offsets import domain_offsets
from weightkit.engine.stagewise.regressors import RegressorGrower
from weightkit.engine.stagewise.scales import source_scales
from weightkit.scheme import Scheme, describe

_AUXILIARY_ROUNDS = 35
_AUXILIARY_RATE = 0.18
_PROBE_ROUNDS = 12
_PROBE_RATE = 0.5
_STEPS_PER_OFFSET = 3
_FEW_ROWS = 1000


@attrs.frozen(eq=False)
class Stagewise:
    """The settings of a stagewise sum. Pass it to `boost` as the builder.

    Attributes
    ----------
    init : callable or None
        Returns a fitted model, given the sample. The sum starts from its outputs, or else from a constant.
    small_learner : regressor or None
        Replaces the sum's learner in an auxiliary model of few rows, where a smoother one does better.
    binned : bool
        Whether the learner bins its columns, so that single precision may do for them.
    """

    objective: Objective
    inputs: Inputs
    learning_rate: float
    init: Callable[[Sample], Learner] | None = None
    small_learner: Learner = None
    binned: bool = False

    def __call__(self, scheme: Scheme, learner: Learner, sample: Sample, seed: int) -> "SumBuilder":
        return SumBuilder(self, scheme, learner, sample, seed)


class SumBuilder:
    """Fits and collects a stagewise sum: the member is the running sum, and any other fit a short sum.

    Such an auxiliary sum depends on its rows alone, so it is kept for as long as each round asks for it.
    In `sample`, which the rules see, every source's labels are on the target's scale.
    """

    repeats = False
    follows_weights = False
    combine = None

    def __init__(
        self, settings: Stagewise, scheme: Scheme, learner: Learner, sample: Sample, seed: int
    ) -> None:
        self.learner = learner
        self.sample = sample
        self.shrinkage = settings.learning_rate
        self._settings = settings
        self._trainer = scheme.trainer
        self._seed = derive_seed(seed, "sum")
        features = settings.inputs(sample.X, sample.domains, binned=settings.binned)
        self._encoded = attrs.evolve(sample, X=features, y=np.zeros(sample.n_rows), classes=None)
        self._prepared: dict[int, Any] = {}
        self._scales = source_scales(sample, self._probe)
        self._sets_aside = not self._scales.all()
        self._is_used = sample.rows("all")
        if (self._scales != 1).any():
            factors = np.append(self._scales, 1)[sample.domains.codes]
            self.sample = attrs.evolve(sample, y=sample.y * factors)
            self._is_used = factors != 0
        used = self.sample.take(self._is_used) if self._sets_aside else self.sample
        self._init = None if settings.init is None else settings.init(used)
        self._member_role = member_role(sample)
        self._watched = watched_rows(sample)
        self._sum: GrowingSum | None = None
        self._of_source: GrowingSum | None = None
        self._last_weights = np.zeros(0)
        self._member: Trained | None = None
        self._n_kept = 0
        self._last_round: dict[Hashable, Trained] = {}
        self._this_round: dict[Hashable, Trained] = {}

    @property
    def fitter(self) -> "SumBuilder":
        return self

    def begin_round(self) -> None:
        self._member = None
        self._of_source = None  # Its grower holds binned rows, and the first round has kept what it needs.
        self._last_round = self._this_round
        self._this_round = {}

    def learn(self, role: Hashable, rows: Indices, weights: Floats, seed: int, *, resample: bool) -> Trained:
        if role == self._member_role:
            if self._member is not None:
                raise self._unsuited_trainer()
            self._member = self._step(rows, weights, seed, resample=resample)
            return self._member
        key = role, len(rows)  # A role's rows change only by losing those whose weight fell to 0.
        if key not in self._this_round:
            self._this_round[key] = self._last_round.get(key) or self._auxiliary(rows).freeze()
        return self._this_round[key]

    def adopt(self, model: Learner) -> NoReturn:
        raise self._unsuited_trainer()

    def add(self, round: Round) -> Floats:
        assert self._member is not None
        self._n_kept += 1
        return self._member.output("predict_proba", self._watched)  # In a regression, the numbers.

    def finish(self) -> Sum:
        assert self._sum is not None
        return attrs.evolve(self._sum.finished(self._n_kept), source_scales=tuple(self._scales.tolist()))

    def _unsuited_trainer(self) -> SchemeError:
        return SchemeError(
            f"trainer={describe(self._trainer)} cannot run in a stagewise sum, where a trainer calls "
            "request.learn once and adopts no model. Use Weighted or Resampled."
        )

    def _step(self, rows: Indices, weights: Floats, seed: int, *, resample: bool) -> Trained:
        settings = self._settings
        rows, weights = self._without_set_aside(rows, weights)
        if self._sum is None:
            # Rows that start at 0 stay there, so leaving them out makes a target-only sum exactly that.
            self._sum = self._begin(
                self.learner,
                settings.objective,
                rows,
                weights,
                rate=settings.learning_rate,
                init=self._init,
            )
            self._sum.add_offsets(self._offsets(self._sum), weights)
        elif not np.array_equal(weights, self._last_weights):
            # Trees correct an intercept slowly, and not at all once too little weight is left to split.
            self._sum.refit_intercept(self._spread(rows, weights))
        self._last_weights = weights
        if resample:
            rows, weights, _ = resampled(rows, weights, seed, takes_weights=True, always=True)
        self._sum.step(self._spread(rows, weights))
        return self._sum.follow()

    def _without_set_aside(self, rows: Indices, weights: Floats) -> tuple[Indices, Floats]:
        """Leave out the sources whose factor is 0, unless the scheme trains on nothing else."""
        if not self._sets_aside:
            return rows, weights
        is_kept = self._is_used[rows]
        if not is_kept.any():
            return rows, weights
        rows, weights = rows[is_kept], weights[is_kept]
        # The trees' limits are in rows, so what is left must not count for more rows than it has.
        return rows, weights * (self.sample.size(rows) / weights.sum())

    def _offsets(self, new_sum: GrowingSum) -> Floats:
        """Return each domain's offset. Trees would spend their splits on it, and leave a part even so.

        Labels also differ where the features do, so it is measured against a model of the source.
        """
        offsets, rows = new_sum.residual_offsets(), new_sum.rows
        if not offsets.any() or self._init is not None:
            return offsets
        source = self._of_source = self._auxiliary(rows[~self.sample.domains.is_target[rows]])
        residuals = self.sample.y[rows] - source.freeze().output("predict", rows)
        return domain_offsets(residuals + source.offsets[self.sample.domains.codes[rows]], self.sample, rows)

    def _spread(self, rows: Indices, weights: Floats) -> Floats:
        """Return a weight for each row of the sum, with 0 for those that are not among `rows`."""
        assert self._sum is not None
        if len(rows) == self.sample.n_rows == len(self._sum.rows):
            return weights
        if not np.isin(rows, self._sum.rows, kind="table").all():
            raise WeightError("A rule gave weight to a row that started with none. Leave -inf as it is.")
        return np.bincount(rows, weights, self.sample.n_rows)[self._sum.rows].astype(np.float64, copy=False)

    def _auxiliary(self, rows: Indices) -> GrowingSum:
        if self._of_source is not None and np.array_equal(rows, self._of_source.rows):
            return self._of_source
        mass = self.sample.mass[rows]
        objective = SquaredError() if self.sample.classes is None else LogLoss(self.sample.classes)
        learner = self.learner
        if self._settings.small_learner is not None and mass.sum() <= _FEW_ROWS:
            learner = self._settings.small_learner
        growing = self._begin(learner, objective, rows, mass, rate=_AUXILIARY_RATE)
        for step in range(_AUXILIARY_ROUNDS):
            if step % _STEPS_PER_OFFSET == 0:
                growing.add_offsets(growing.residual_offsets(), mass)
            growing.step(mass)
        return growing

    def _probe(self, train: Indices, test: Indices) -> Floats:
        """Return the predictions for `test` of a very short sum on `train`, which are rows of one domain."""
        learner = self.learner if self._settings.small_learner is None else self._settings.small_learner
        mass = self.sample.mass[train]
        growing = self._begin(learner, SquaredError(), train, mass, rate=_PROBE_RATE)
        for _ in range(_PROBE_ROUNDS):
            growing.step(mass)
        model = growing.model
        return np.asarray(model.start + model.added(self._encoded.features(test), 0, model.n_steps))[:, 0]

    def _begin(
        self,
        learner: Learner,
        objective: Objective,
        rows: Indices,
        weights: Floats,
        *,
        rate: float,
        init: Learner = None,
    ) -> GrowingSum:
        """Return a sum of no steps on `rows`, which starts from `init` or else from the best constant."""
        labels = objective.encode(self.sample.y[rows])
        unit = objective.unit(labels)
        grower = self._grower(learner, objective, rows, n_outputs=labels.shape[1])
        start = objective.intercept(labels, weights) if init is None else init
        model = Sum(objective, self._settings.inputs, start, grower, shifts=[], n_steps=0, rate=rate * unit)
        return GrowingSum(model, grower, self.sample, self._encoded, rows, unit)

    def _grower(self, learner: Learner, objective: Objective, rows: Indices, n_outputs: int) -> Grower:
        """Return the learner's own grower if it has one, or else one that fits a clone to each step."""
        if id(learner) not in self._prepared and stands_in_for(learner, "prepare", "fit", "predict"):
            self._prepared[id(learner)] = learner.prepare(self._encoded)
        if hasattr(self._prepared.get(id(learner)), "grower"):
            grower: Grower = self._prepared[id(learner)].grower(rows, n_outputs, self._seed)
            return grower
        return RegressorGrower(learner, self._encoded, rows, n_outputs, self._seed, objective.largest_step)

"""From the candidates' held-out outputs to their weights, and to held-out outputs of their average."""

from collections.abc import Collection, Mapping

import attrs
import numpy as np

from weightkit.core import Floats, Sample, SchemeError
from weightkit.core.folds import Split, held_out_rows
from weightkit.core.metrics import as_outputs, squared_loss
from weightkit.estimators.auto import defaults
from weightkit.estimators.auto.averaging import Averaging, HeldOut, StackedAveraging
from weightkit.estimators.auto.cross_validation import FittedCandidate

_STACKING_DRAWS_PER_FOLD = 5


class Assessment:
    """The held-out outputs of the candidates that passed every fold, and the way to average them.

    Attributes
    ----------
    held_out : HeldOut
        One model for each candidate and sharpness, with the rows listed fold by fold.
    """

    def __init__(
        self,
        fits: Mapping[str, FittedCandidate],
        sample: Sample,
        folds: list[Split],
        averaging: Averaging,
        seed: int,
    ) -> None:
        self.folds = folds
        self._averaging = averaging
        self._seed = seed
        outputs = {name: np.concatenate(fit.fold_sharpened, axis=1) for name, fit in fits.items()}
        self._corrected = [name for name, fit in fits.items() if fit.candidate.rows == "corrected"]
        self._names = np.array([name for name in fits for _ in outputs[name]], dtype=object)
        rows = held_out_rows(folds)
        self.held_out = HeldOut(
            outputs=np.concatenate(list(outputs.values())),
            truth=as_outputs(sample)[rows],
            priors=np.array([fits[name].candidate.prior / len(outputs[name]) for name in self._names]),
            uses_source=np.array([fits[name].uses_source for name in self._names]),
            mass=sample.mass[rows],
            units=sample.units[rows],
        )

    def drop_source_models(self, unless_better: Collection[str]) -> None:
        """Leave only the target-only models in the average, and those that first correct the labels.

        A candidate named in `unless_better` stays too if its held-out loss is below target-only's.
        """
        held_out = self.held_out

        def loss(outputs: Floats) -> float:
            return float(held_out.mass @ squared_loss(outputs - held_out.truth))

        baseline = loss(self.cross_fitted(uses_source=False))
        spared = set(self._corrected)
        for name, outputs in zip(self._names, held_out.outputs, strict=True):
            if name in unless_better and loss(outputs) < baseline:
                spared.add(name)
        kept = ~held_out.uses_source | [name in spared for name in self._names]
        self._names = self._names[kept]
        self.held_out = self.held_out.subset(kept, np.ones(len(self.held_out.mass), dtype=bool))

    def weights(self) -> dict[str, Floats]:
        """Return the weights, by sharpness, of each candidate whose weight is not negligible."""
        weights = np.asarray(self._averaging.weigh(self.held_out, self._seed), dtype=np.float64)
        if weights.shape != self._names.shape or not (weights >= 0).all() or not 0 < weights.sum() < np.inf:
            raise SchemeError(
                f"{type(self._averaging).__name__}.weigh must return a weight of 0 or more for each of the "
                f"{len(self._names)} models, and not 0 for all; got {weights!r:.80}."
            )
        by_name = {name: weights[self._names == name] for name in dict.fromkeys(self._names)}
        least = defaults.NEGLIGIBLE_WEIGHT * max(each.sum() for each in by_name.values())
        kept = {name: each for name, each in by_name.items() if each.sum() >= least}
        total = sum(each.sum() for each in kept.values())
        return {name: each / total for name, each in kept.items()}

    def cross_fitted(self, uses_source: bool | None = None) -> Floats:
        """Return each held-out row's output under an average whose weights were chosen on the other folds.

        The average is of all the models, or of those with or without the source.
        """
        held_out, averaging = self.held_out, self._averaging
        if isinstance(averaging, StackedAveraging):
            averaging = attrs.evolve(averaging, n_draws=_STACKING_DRAWS_PER_FOLD)
        models = np.array([uses_source in (None, each) for each in held_out.uses_source])
        fold_of = np.repeat(np.arange(len(self.folds)), [len(test) for _, test in self.folds])
        outputs = np.zeros(held_out.truth.shape)
        for fold in np.unique(fold_of):
            rows = fold_of == fold
            others = ~np.isin(held_out.units, held_out.units[rows])
            if others.any():
                weights = averaging.weigh(held_out.subset(models, others), self._seed)
            else:
                weights = held_out.priors[models]
            outputs[rows] = np.tensordot(weights / weights.sum(), held_out.outputs[models][:, rows], axes=1)
        return outputs

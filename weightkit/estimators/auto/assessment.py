"""From the candidates' held-out outputs to their weights, and to held-out outputs of their average."""

from collections.abc import Collection

import attrs
import numpy as np
from numpy.typing import NDArray

from weightkit.core import Floats, Indices, Mask, SchemeError
from weightkit.core.folds import held_out_rows
from weightkit.core.metrics import as_outputs, squared_loss
from weightkit.estimators.auto import defaults
from weightkit.estimators.auto.averaging import Averaging, HeldOut, StackedAveraging
from weightkit.estimators.auto.cross_validation import CrossValidation
from weightkit.estimators.auto.mode import Mode
from weightkit.estimators.auto.plan import Plan

_STACKING_DRAWS_PER_FOLD = 5


@attrs.frozen(eq=False, kw_only=True)
class Assessment:
    """The held-out outputs of the candidates that passed every fold, and the way to average them.

    Attributes
    ----------
    held_out : HeldOut
        One model for each candidate and sharpness, with the rows listed fold by fold.
    names : ndarray of shape (n_models,)
        The candidate that each model comes from.
    is_corrected : ndarray of bool, of shape (n_models,)
        Whether each model learnt from the corrected labels.
    fold_of_row : ndarray of shape (n_rows,)
    averaging : Averaging
    seed : int
    """

    held_out: HeldOut
    names: NDArray[np.object_]
    is_corrected: Mask
    fold_of_row: Indices
    averaging: Averaging
    seed: int

    def weights(self) -> dict[str, Floats]:
        """Return the weights, by sharpness, of each candidate whose weight is not negligible."""
        weights = np.asarray(self.averaging.weigh(self.held_out, self.seed), dtype=np.float64)
        if weights.shape != self.names.shape or not (weights >= 0).all() or not 0 < weights.sum() < np.inf:
            raise SchemeError(
                f"{type(self.averaging).__name__}.weigh must return a weight of 0 or more for each of the "
                f"{len(self.names)} models, and not 0 for all; got {weights!r:.80}."
            )
        by_name = {name: weights[self.names == name] for name in dict.fromkeys(self.names)}
        least = defaults.NEGLIGIBLE_WEIGHT * max(each.sum() for each in by_name.values())
        kept = {name: each for name, each in by_name.items() if each.sum() >= least}
        total = sum(each.sum() for each in kept.values())
        return {name: each / total for name, each in kept.items()}

    def cross_fitted(self, uses_source: bool | None = None) -> Floats:
        """Return each held-out row's output under an average whose weights were chosen on the other folds.

        The average is of all the models, or of those with or without the source.
        """
        held_out, averaging = self.held_out, self.averaging
        if isinstance(averaging, StackedAveraging):
            averaging = attrs.evolve(averaging, n_draws=_STACKING_DRAWS_PER_FOLD)
        models = np.ones(len(self.names), dtype=bool)
        if uses_source is not None:
            models = held_out.uses_source == uses_source

        outputs = np.zeros(held_out.truth.shape)
        for fold in np.unique(self.fold_of_row):
            rows = self.fold_of_row == fold
            # The user's folds may overlap, so the other rows are those of other units.
            others = ~np.isin(held_out.units, held_out.units[rows])
            if others.any():
                weights = averaging.weigh(held_out.subset(models, others), self.seed)
            else:
                weights = held_out.priors[models]
            outputs[rows] = np.tensordot(weights / weights.sum(), held_out.outputs[models][:, rows], axes=1)
        return outputs


def assess(plan: Plan, validation: CrossValidation, averaging: Averaging | None) -> Assessment | None:
    """Gather the candidates' held-out outputs. Return None if no held-out rows can score a model."""
    if not validation.folds or plan.has_doubted_checks:
        return None
    sample, fits = plan.sample, validation.passed
    candidates = list(fits)
    default = defaults.AVERAGING[sample.task]
    if plan.mode is Mode.MIXED:
        default = defaults.AVERAGING_OF_MIX
        candidates.sort(key=str)  # Its random draws would otherwise depend on the order of the candidates.

    names, outputs, priors = [], [], []
    for name in candidates:
        by_sharpness = np.concatenate([fold.sharpened for fold in validation.outputs[name]], axis=1)
        n_sharpnesses = len(by_sharpness)
        outputs.append(by_sharpness)
        names += [name] * n_sharpnesses
        priors += [fits[name].recipe.prior / n_sharpnesses] * n_sharpnesses

    rows = held_out_rows(validation.folds)
    held_out = HeldOut(
        outputs=np.concatenate(outputs),
        truth=as_outputs(sample)[rows],
        priors=np.array(priors),
        uses_source=np.array([fits[name].uses_source for name in names]),
        mass=sample.mass[rows],
        units=sample.units[rows],
    )
    fold_sizes = [len(test) for _, test in validation.folds]
    return Assessment(
        held_out=held_out,
        names=np.array(names, dtype=object),
        is_corrected=np.array([fits[name].recipe.rows == "corrected" for name in names]),
        fold_of_row=np.repeat(np.arange(len(fold_sizes)), fold_sizes),
        averaging=averaging or default,
        seed=plan.seed,
    )


def without_source_models(assessment: Assessment, unless_better: Collection[str]) -> Assessment:
    """Return the assessment of the target-only models, and of those that first correct the labels.

    A candidate named in `unless_better` stays too if, at some sharpness, its held-out loss is below
    target-only's.
    """
    held_out, names = assessment.held_out, assessment.names

    def loss(outputs: Floats) -> float:
        return float(held_out.mass @ squared_loss(outputs - held_out.truth))

    baseline = loss(assessment.cross_fitted(uses_source=False))
    kept = ~held_out.uses_source | assessment.is_corrected
    for name, outputs in zip(names, held_out.outputs, strict=True):
        if name in unless_better and loss(outputs) < baseline:
            kept[names == name] = True
    every_row = np.ones(len(held_out.mass), dtype=bool)
    return attrs.evolve(
        assessment,
        held_out=held_out.subset(kept, every_row),
        names=names[kept],
        is_corrected=assessment.is_corrected[kept],
    )

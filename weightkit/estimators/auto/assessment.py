"""From the candidates' held-out outputs to their weights, the calibration and the verdict."""

from contextlib import suppress

import attrs
import numpy as np

from weightkit import schemes
from weightkit.core import EmptyFitError, Floats, Indices, Sample, SchemeError, to_log
from weightkit.core.arrays import digest
from weightkit.core.folds import Split
from weightkit.engine import boost
from weightkit.estimators.auto import defaults
from weightkit.estimators.auto.averaging import Averaging, HeldOut
from weightkit.estimators.auto.cross_validation import FoldOutputs, Results
from weightkit.estimators.auto.planning import Plan
from weightkit.estimators.auto.verdict import LossRatio, Verdict, cross_fitted, judge
from weightkit.utils.metrics import as_outputs


@attrs.frozen(eq=False)
class Assessment:
    """The held-out outputs of the candidates that could be fitted, with the rows listed fold by fold.

    Attributes
    ----------
    names : ndarray of shape (n_models,)
        The candidate behind each model of `held_out`.
    """

    held_out: HeldOut
    names: np.ndarray[tuple[int], np.dtype[np.object_]]
    folds: list[Split]
    results: Results
    averaging: Averaging
    seed: int

    @classmethod
    def gather(
        cls, plan: Plan, results: Results, sample: Sample, folds: list[Split], averaging: Averaging, seed: int
    ) -> "Assessment":
        rows = np.concatenate([test for _, test in folds])
        outputs = {
            name: np.concatenate([fold.sharpened for fold in results.outputs[name]], axis=1)
            for name in plan.candidates
            if name in results.outputs
        }
        names = [name for name, each in outputs.items() for _ in each]
        held_out = HeldOut(
            np.concatenate(list(outputs.values())),
            as_outputs(sample)[rows],
            np.array([plan.candidates[name].prior / len(outputs[name]) for name in names]),
            np.array([results.fitted[name].uses_source for name in names]),
            sample.mass[rows],
            sample.units[rows],
        )
        return cls(held_out, np.array(names, dtype=object), folds, results, averaging, seed)

    def weights(self) -> dict[str, Floats]:
        """Return the weights, by sharpness, of each candidate that earns any."""
        weights = np.asarray(self.averaging.weigh(self.held_out, self.seed), dtype=np.float64)
        if weights.shape != self.names.shape or not (weights >= 0).all() or not 0 < weights.sum() < np.inf:
            raise SchemeError(
                f"{type(self.averaging).__name__}.weigh must return a weight of 0 or more for each of the "
                f"{len(self.names)} models, and not 0 for all; got {weights!r:.80}."
            )
        by_name = {name: weights[self.names == name] for name in dict.fromkeys(self.names)}
        least = defaults.NEGLIGIBLE_WEIGHT * max(each.sum() for each in by_name.values())
        kept = {name: each for name, each in by_name.items() if each.sum() >= least}
        return {name: each / sum(map(np.sum, kept.values())) for name, each in kept.items()}

    def average(self, uses_source: bool | None = None) -> Floats:
        """Return the cross-fitted average of all the models, or of those with or without the source."""
        sides = self.held_out.uses_source
        models = np.ones_like(sides) if uses_source is None else sides == uses_source
        fold_of = np.repeat(np.arange(len(self.folds)), [len(test) for _, test in self.folds])
        return cross_fitted(self.held_out, models, fold_of, self.averaging, self.seed)

    def verdict(self, pooled: str, source_alone: Floats | None) -> tuple[Verdict, LossRatio, LossRatio, str]:
        """Return the verdict, its loss ratios and any obstacle. `pooled` names the source's plain use."""
        sides = self.held_out.uses_source
        if sides.all() or not sides.any():
            side = "target-only model" if sides.all() else "model that uses the source"
            causes = [f" {name!r}: {error}" for name, error in self.results.failures.items()]
            obstacle = (
                f"No {side} could be fitted.{causes[0]}" if causes else f"There is no {side} to compare."
            )
            return "cannot tell", LossRatio(), LossRatio(), obstacle
        plain = self.results.outputs.get(pooled)
        verdict, *ratios = judge(
            self.held_out,
            self.average(uses_source=False),
            self.average(uses_source=True),
            None if plain is None else np.concatenate([fold.plain for fold in plain]),
            source_alone,
        )
        if not np.isnan(ratios[0].estimate) and all(
            _is_constant(self.results.outputs[name]) for name in self.names[~sides]
        ):
            obstacle = "Target-only predicts the same for every row, so a gain over it proves nothing."
            return "cannot tell", ratios[0], ratios[1], obstacle
        return verdict, ratios[0], ratios[1], ""

    def source_alone(self, plan: Plan, sample: Sample, shares: Floats) -> Floats | None:
        """Return the held-out outputs of models that saw no target row.

        They are the candidates' own source models, and the learner with the sources at these shares.
        """
        sources = (
            [fold.source for fold in folds if fold.source is not None]
            for folds in self.results.outputs.values()
        )
        outputs = [np.concatenate(each) for each in sources if len(each) == len(self.folds)]
        if shares.any():
            X = plan.encoded if plan.learner_is_encoded else sample.X
            # A learner that cannot fit the source alone gives no sign that it is of use.
            with suppress(ValueError):
                outputs.append(self._learner_on_source(plan, attrs.evolve(sample, X=X), shares))
        return np.mean(outputs, axis=0) if outputs else None

    def _learner_on_source(self, plan: Plan, sample: Sample, shares: Floats) -> Floats:
        weights = np.zeros(sample.n_rows)
        for rows, share in zip(sample.sources, shares, strict=True):
            weights[rows] = share * sample.mass[rows] / sample.mass[rows].sum()
        models, outputs = {}, []
        for train, test in self.folds:
            kept: Indices = train[~sample.domains.is_target[train]]
            if (key := digest(kept)) not in models:
                if not weights[kept].any():
                    raise EmptyFitError("Every source row that has weight is related to the held-out rows.")
                start = to_log(weights * sample.rows(kept))
                models[key] = boost(
                    schemes.pooled(), plan.learner, sample, n_rounds=1, seed=self.seed, start=start
                )
            outputs.append(models[key].ensemble.combine(sample.features(test)))
        return np.concatenate(outputs)


def _is_constant(folds: list[FoldOutputs]) -> bool:
    """A fold of one row cannot show it."""
    varied = [fold.plain for fold in folds if len(fold.plain) > 1]
    return bool(varied) and all(np.allclose(each, each[0], rtol=1e-12, atol=0) for each in varied)

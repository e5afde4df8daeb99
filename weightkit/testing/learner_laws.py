"""The laws of a base learner, and of the prepare-once protocol."""

from collections.abc import Iterator

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import get_tags

from weightkit.core import (
    CLASSIFICATION,
    REGRESSION,
    Floats,
    Indices,
    Learner,
    Preparable,
    Prepared,
    Sample,
    Task,
)
from weightkit.core.arrays import read_only
from weightkit.core.outputs import output_of
from weightkit.core.sample import ROW_NAMES
from weightkit.engine.adapter import LearnerAdapter, clone_learner, takes_weights
from weightkit.testing.cases import Case, empty_scheme, unseen_rows
from weightkit.testing.copies import held_by, snapshot, through_pickle
from weightkit.testing.laws import ComponentChecker, Outcome, agree, require
from weightkit.testing.part_laws import fitted_outputs

_METHODS = ("predict", "predict_proba", "decision_function")
_SOLVER_TOLERANCE = 1e-2


class LearnerChecker(ComponentChecker):
    """Fits a learner as a member and as both auxiliary learners."""

    laws = ("valid_output", "untouched", "deterministic", "pickle", "weights_count", "prepared")
    # scikit-learn's SVR draws a seed from it, and then never uses the seed.
    may_use_global_random = True

    @property
    def tasks(self) -> frozenset[Task]:
        kind = get_tags(self.subject).estimator_type if isinstance(self.subject, BaseEstimator) else None
        return {"classifier": CLASSIFICATION, "regressor": REGRESSION}.get(kind or "", super().tasks)

    def observe(self, subject: Learner, case: Case, sample: Sample) -> Outcome:
        round = case.round(empty_scheme(case.task), sample, subject)
        return [output for rows in ROW_NAMES for output in fitted_outputs(round.fit(rows), case)]

    def untouched(self) -> None:
        super().untouched()
        # Directly, since the engine hands a copy to a learner that tries to write to X.
        with self.trying(self.cases[0]) as sample:
            clone_learner(self.subject).fit(sample.X, sample.y).predict(sample.X)

    def pickle(self) -> None:
        super().pickle()
        case = self.cases[0]
        with self.trying(case) as sample:
            model = case.round(empty_scheme(case.task), sample, self.subject).member.model
            same = agree(_outputs(through_pickle(model), unseen_rows()), _outputs(model, unseen_rows()))
            require(same, "the fitted model predicts differently once it is unpickled.")

    def weights_count(self) -> None:
        if not takes_weights(self.subject):
            return  # The engine resamples for it.
        with self.trying(self.cases[0]) as sample:
            rows, upper = sample.indices("all"), sample.y > sample.y.mean()
            first, second = (
                _outputs(self._unprepared_fit(sample, rows, np.where(heavy, 2, 1e-3)), unseen_rows())
                for heavy in (upper, ~upper)
            )
            require(not agree(first, second), "fit takes sample_weight and ignores it. Use it, or remove it.")

    def prepared(self) -> None:
        if isinstance(self.subject, Preparable):
            for case in self.cases:
                with self.trying(case) as sample:
                    self._check_prepared(self.subject.prepare(sample), sample)

    def _check_prepared(self, prepared: Prepared, sample: Sample) -> None:
        X, some = unseen_rows(), sample.indices("all")[::-3]
        fits, warm = [], None
        for rows, weights in _requests(sample):
            before = snapshot(warm)
            model, next_warm = prepared.fit(rows, weights, warm=warm, seed=0)
            require(snapshot(warm) == before, "Prepared.fit changed the warm start that it was given.")
            fits.append((rows, weights, warm, model, _outputs(model, X)))
            warm = next_warm
        for rows, weights, warm, model, outputs in fits:
            require(agree(_outputs(model, X), outputs), "a later fit changed an earlier model.")
            again = prepared.fit(rows, weights, warm=warm, seed=0)[0]
            require(agree(_outputs(again, X), outputs), "Prepared.fit depends on more than its arguments.")
            direct = [np.asarray(prepared.output(model, method, some)) for method in _methods(model)]
            require(
                agree(direct, _outputs(model, sample.X[some]), 1e-5),
                "Prepared.output differs from the model's own methods on those rows.",
            )
            require(not _refers_to(model, sample), "a fitted model holds a reference to the sample.")
            require(
                getattr(self.subject, "waiver", None)
                or _alike_models(model, self._unprepared_fit(sample, rows, weights), sample.X[rows])
                or self.draws_at_random(),
                "Prepared.fit gives another model than fit does on the same rows and weights. If that is "
                "intended, give the reason in the class attribute `waiver`.",
            )
        if hasattr(model, "output_together"):
            models = [model for _, _, _, model, _ in fits]
            for method in _methods(model):
                together = [np.asarray(one) for one in model.output_together(models, method, X)]
                apart = [output_of(one, X, method) for one in models]
                require(agree(together, apart, 1e-5), f"output_together differs from each model's {method}.")

    def _unprepared_fit(self, sample: Sample, rows: Indices, weights: Floats) -> Learner:
        adapter = LearnerAdapter(self.subject, sample)
        if not adapter.takes_weights:
            weights = np.ones(len(rows))
        model, _ = adapter.fit(rows, weights, warm=None, seed=0)
        return model


def _requests(sample: Sample) -> Iterator[tuple[Indices, Floats]]:
    """Yield rows and weights to fit on. With three classes, one set of rows lacks a class."""
    row_sets = [sample.indices(name) for name in ("all", "all", "target")]
    if sample.classes is not None and len(sample.classes) > 2:
        row_sets.insert(1, np.flatnonzero(sample.y != sample.classes[0]))
    rng = np.random.default_rng(0)
    for rows in row_sets:
        yield read_only(rows), read_only(rng.uniform(0.2, 1.8, len(rows)))


def _methods(model: Learner) -> list[str]:
    return [method for method in _METHODS if hasattr(model, method)]


def _outputs(model: Learner, X: Floats) -> Outcome:
    return [output_of(model, X, method) for method in _methods(model)]


def _alike_models(first: Learner, second: Learner, X: Floats) -> bool:
    """Compare the smoothest bounded output, since two solvers stop in slightly different places."""
    method = "predict_proba" if hasattr(first, "predict_proba") else _methods(first)[-1]
    return agree([output_of(first, X, method)], [output_of(second, X, method)], _SOLVER_TOLERANCE)


def _refers_to(model: Learner, sample: Sample) -> bool:
    return any(
        value is sample or (isinstance(value, np.ndarray) and np.may_share_memory(value, sample.X))
        for value in held_by(model)
    )

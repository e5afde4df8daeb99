"""Any scikit-learn-style learner, behind the prepare-once protocol."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import product
from typing import Any

import attrs
import numpy as np

from weightkit.core.arrays import Floats, Indices, Labels, Learner, take_rows
from weightkit.core.errors import SchemeError, TransferWarning, WeightkitError
from weightkit.core.outputs import add_to_message, output_of
from weightkit.core.sample import Sample
from weightkit.engine.adapter.classes import CodedClassifier, class_settings
from weightkit.engine.adapter.inspection import clone_learner, final_step, find_seeds, learner_tags, set_seeds
from weightkit.engine.adapter.metadata import fit_keyword, fit_with, metadata_takers, weight_keyword


@attrs.frozen(eq=False)
class _Labelling:
    """One way to present the classes to a classifier."""

    classes: Labels
    coded: bool
    settings: dict[str, Any]


@attrs.frozen(eq=False, slots=False)
class LearnerAdapter:
    """Fits a fresh clone each time. A learner that takes no weights gets each row as often as its weight."""

    learner: Learner
    sample: Sample
    _fitted_on: dict[int, str] = attrs.field(factory=dict, init=False)

    @cached_property
    def weight_keyword(self) -> str | None:
        return weight_keyword(self.learner)

    @property
    def takes_weights(self) -> bool:
        return self.weight_keyword is not None

    def fit(self, rows: Indices, weights: Floats, *, warm: Any, seed: int) -> tuple[Learner, Any]:
        if not self.takes_weights:
            rows = np.repeat(rows, weights.astype(np.intp))
        self._refuse_pairwise(rows)
        # A seed that the user fixed holds for each role's first fit, which so equals the plain learner.
        seeded = set_seeds(clone_learner(self.learner), self._seeds, seed, overwrite=bool(warm))
        try:
            model = self._fit(seeded, rows, weights)
        except WeightkitError:
            raise
        except Exception as error:
            seeded = set_seeds(clone_learner(self.learner), self._seeds, seed, overwrite=bool(warm))
            model = self._fit_relabelled(seeded, rows, weights)
            if model is None:
                add_to_message(error, f"The learner was being fitted on {self._describe(rows)}.")
                raise
        self._fitted_on[id(model)] = self._describe(rows)
        return model, True

    def output(self, model: Learner, method: str, rows: Indices) -> Labels:
        return output_of(model, self.sample.features(rows), method, self._fitted_on.get(id(model)))

    def _fit(self, model: Learner, rows: Indices, weights: Floats, codes_of: Labels | None = None) -> Learner:
        """Fit `model` in place, on the labels or else on their positions in `codes_of`."""
        y = self.sample.y[rows]
        params = {keyword: take_rows(values, rows) for keyword, values in self._metadata.items()}
        labels = y if codes_of is None else np.searchsorted(codes_of, y)
        if self.weight_keyword:
            params[self.weight_keyword] = weights.copy()
        with self._as_one_domain(rows, params):
            fit_with(model, self.sample.features(rows), labels, params)
        if self.sample.classes is not None and len(getattr(model, "classes_", y)) < len(self.sample.classes):
            self._check_outputs(model, rows[:2])
        return model if codes_of is None else CodedClassifier(model, codes_of)

    @contextmanager
    def _as_one_domain(self, rows: Indices, params: dict[str, Any]) -> Iterator[None]:
        """Have a transfer estimator take the source's or the target's rows alone for its target, quietly."""
        is_transfer = hasattr(final_step(self.learner), "fit_sample") and self.sample.domains.source_names
        if not is_transfer or np.ptp(self.sample.domains.is_target[rows].astype(int)):
            yield
            return
        params.pop(fit_keyword(self.learner, "sample_domain") or "", None)
        with warnings.catch_warnings(action="ignore", category=TransferWarning):
            yield

    def _check_outputs(self, model: Learner, rows: Indices) -> None:
        """Catch a classifier that was told the number of classes, and fitted on fewer without complaint."""
        if not hasattr(model, "predict_proba"):
            return
        if output_of(model, self.sample.features(rows), "predict_proba").shape[1:] != (len(model.classes_),):
            raise ValueError(f"{type(model).__name__} predicts other classes than its rows hold.")

    def _fit_relabelled(self, seeded: Learner, rows: Indices, weights: Floats) -> Learner | None:
        """Return the first fit that succeeds with the classes presented in another way, if any does.

        Nothing in a learner declares how it wants its classes, and its refusal may be any exception.
        """
        for labelling in self._labellings(rows):
            # Rows of weight 0 show the learner the classes that its own rows lack.
            lacking = np.setdiff1d(labelling.classes, self.sample.y[rows])
            extra = np.array([np.argmax(self.sample.y == label) for label in lacking], dtype=np.intp)
            model = clone_learner(seeded)
            try:
                model.set_params(**labelling.settings)
                codes_of = labelling.classes if labelling.coded else None
                return self._fit(model, np.r_[rows, extra], np.r_[weights, np.zeros(len(extra))], codes_of)
            except Exception:
                continue
        return None

    def _labellings(self, rows: Indices) -> Iterator[_Labelling]:
        classes = self.sample.classes
        if classes is None:
            return
        present = np.unique(self.sample.y[rows])
        may_pad = len(present) < len(classes) and self.takes_weights
        for kept, coded in product([present, classes] if may_pad else [present], [False, True]):
            settings = class_settings(self.learner, classes, kept, coded=coded)
            if coded:
                is_new = kept.dtype.kind != "i" or not np.array_equal(kept, np.arange(len(kept)))
            else:
                is_new = kept is classes or (bool(settings) and len(kept) < len(classes))
            if is_new:
                yield _Labelling(kept, coded, settings)

    def _refuse_pairwise(self, rows: Indices) -> None:
        if not self._is_pairwise:
            return
        n_rows = self.sample.n_rows
        if np.shape(self.sample.X) != (n_rows, n_rows) or not np.array_equal(rows, np.arange(n_rows)):
            raise SchemeError(
                f"{type(self.learner).__name__} takes a precomputed kernel or distance matrix, but learners "
                "are fitted on subsets of the rows, which would leave the matrix no longer square. Pass the "
                "features as X, and give the kernel or metric by name or as a function."
            )

    def _describe(self, rows: Indices) -> str:
        n_target = int(self.sample.domains.is_target[rows].sum())
        if n_target in (0, len(rows)):
            return f"{len(rows)} {'target' if n_target else 'source'} rows alone"
        return f"{len(rows) - n_target} source rows and {n_target} target rows"

    @cached_property
    def _seeds(self) -> dict[str, Any]:
        return find_seeds(self.learner)

    @cached_property
    def _is_pairwise(self) -> bool:
        tags = learner_tags(self.learner)
        return bool(tags and tags.input_tags.pairwise)

    @cached_property
    def _metadata(self) -> dict[str, Any]:
        """The per-row arguments other than weights that the learner takes, by keyword."""
        given = self.sample.metadata()
        sample_domain = given.pop("sample_domain")
        metadata = {
            keyword: values
            for name, values in given.items()
            if values is not None
            for keyword in metadata_takers(self.learner, name)
        }
        if keyword := fit_keyword(self.learner, "sample_domain"):
            metadata[keyword] = sample_domain
        return metadata

"""Any scikit-learn-style learner, behind the prepare-once protocol."""

from functools import cached_property
from typing import Any

import attrs
import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from weightkit.core.arrays import Floats, Indices, Labels, Learner, count_rows
from weightkit.core.outputs import output_of
from weightkit.core.sample import Sample


def fit_keyword(learner: Learner, name: str) -> str | None:
    """Return the keyword by which `name` reaches the learner, or a pipeline's last step, if it can."""
    if isinstance(learner, Pipeline):
        step, last = learner.steps[-1]
        keyword = fit_keyword(last, name)
        return keyword and f"{step}__{keyword}"
    return name if has_fit_parameter(learner, name) else None


@attrs.frozen(eq=False, slots=False)
class LearnerAdapter:
    """Fits a fresh clone each time."""

    learner: Learner
    sample: Sample

    @cached_property
    def weight_keyword(self) -> str | None:
        return fit_keyword(self.learner, "sample_weight")

    def fit(self, rows: Indices, weights: Floats, *, warm: Any, seed: int) -> tuple[Learner, Any]:
        # A seed that the user fixed holds for each role's first fit, which so equals the plain learner.
        seeded = [name for name, own in self._seeds.items() if warm or own is None]
        model = clone(self.learner)
        if seeded:
            model.set_params(**dict.fromkeys(seeded, seed))
        metadata: dict[str, Any] = {}
        if self.weight_keyword:
            metadata[self.weight_keyword] = weights.copy()
        else:
            rows = np.repeat(rows, weights.astype(np.intp))
        if keyword := fit_keyword(model, "sample_domain"):
            metadata[keyword] = self._signed_domain[rows]
        with config_context(enable_metadata_routing=False):
            model.fit(self.sample.features(rows), self.sample.y[rows], **metadata)
        return model, True

    def output(self, model: Learner, method: str, rows: Indices) -> Labels:
        return output_of(model, self.sample.features(rows), method)

    @cached_property
    def _seeds(self) -> dict[str, Any]:
        parameters = self.learner.get_params()
        return {name: value for name, value in parameters.items() if name.split("__")[-1] == "random_state"}

    @cached_property
    def _signed_domain(self) -> Indices:
        return self.sample.domains.signed()


@attrs.frozen(eq=False)
class OneClass:
    """Stands in for a classifier whose rows all have one label, which most classifiers refuse."""

    classes_: Labels

    def predict(self, X: Any) -> Labels:
        return np.repeat(self.classes_, count_rows(X))

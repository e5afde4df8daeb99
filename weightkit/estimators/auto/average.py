"""The fitted state of an automatic estimator: all that its predictions depend on, and no training row."""

import warnings
from collections.abc import Callable, Iterator
from typing import Self

import attrs
import numpy as np

from weightkit.core import Features, Floats, Labels, Learner, TransferWarning, check_number
from weightkit.core.metrics import model_outputs
from weightkit.core.outputs import widened
from weightkit.estimators.auto.calibration import Sharpening
from weightkit.estimators.residual.estimators import frozen_source
from weightkit.tables.encoding.encoder import TableEncoder
from weightkit.tables.silence import one_may_warn, silenced, with_silence


@attrs.frozen(eq=False)
class Term:
    """A fitted candidate, with a weight for each of its sharpnesses."""

    model: Learner
    is_encoded: bool
    sharpening: Sharpening
    weights: Floats


@attrs.frozen(eq=False)
class Average:
    """The calibrated, weighted sum of the fitted candidates. A regression's is never below `floor`."""

    terms: list[Term]
    classes: Labels | None
    encoder: TableEncoder | None = None
    calibrator: Callable[[Floats], Floats] | None = None
    floor: float = -np.inf

    def __call__(self, X: Features, *, is_silent: bool = True) -> Floats:
        """Return class probabilities, or in a regression the predicted numbers.

        Unless `is_silent`, rows that are unlike the fitted ones get a warning.
        """
        encoded = X
        if self.encoder is not None:
            encoded = with_silence(self.encoder, is_silent).encode(X)
        # The encoder knows all the fitted rows, and a term may have seen only a few.
        by_term = self._term_outputs(X, encoded, is_silent=is_silent or self.encoder is not None)
        total: Floats = np.zeros(())
        for term, outputs in zip(self.terms, by_term, strict=True):
            total = total + np.tensordot(term.weights, term.sharpening(outputs)[: len(term.weights)], axes=1)
        if self.classes is None:
            return total.clip(min=self.floor)
        return total.clip(0, 1) if self.calibrator is None else self.calibrator(total.clip(0, 1))

    def _term_outputs(self, X: Features, encoded: Features, *, is_silent: bool) -> Iterator[Floats]:
        """Yield each term's outputs.

        A frozen source runs once for all the terms that use it. Otherwise the time would double with each
        model in a chain of updates.
        """
        models = one_may_warn([term.model for term in self.terms], is_silent)
        of_sources: dict[tuple[int, bool], Floats] = {}
        for term, model in zip(self.terms, models, strict=True):
            features = encoded if term.is_encoded else X
            source = frozen_source(term.model)
            if source is None:
                yield model_outputs(model, features, self.classes)
                continue
            is_corrected = term.model is not source
            key = id(source), term.is_encoded
            if key not in of_sources:
                runner = silenced(source) if is_corrected else model
                of_sources[key] = model_outputs(runner, features, getattr(source, "classes_", None))
            outputs = of_sources[key]
            if is_corrected:
                outputs = model.correct(features, outputs)
            yield outputs if self.classes is None else widened(outputs, model, self.classes)


@attrs.frozen(eq=False)
class HeldOutErrors:
    """The held-out residuals' sizes in ascending order, and the running count of independent rows."""

    sizes: Floats
    counts: Floats

    @classmethod
    def of(cls, residuals: Floats, mass: Floats) -> Self:
        order = np.argsort(np.abs(residuals))
        return cls(np.abs(residuals)[order], mass[order].cumsum())

    def half_width(self, coverage: float) -> float:
        """Return the ``⌈coverage·(n + 1)⌉``-th smallest of the n sizes; infinity if there is none."""
        check_number("coverage", coverage, above=0, high=1 - 1e-12)
        n_units = self.counts[-1] if len(self.counts) else 0
        position = np.searchsorted(self.counts, coverage * (n_units + 1) - 1e-6)
        if position < len(self.sizes):
            return float(self.sizes[position])
        warnings.warn(
            f"A coverage of {coverage:g} takes {np.ceil(coverage / (1 - coverage) - 1e-6):.0f} independent "
            f"held-out target rows, and the model was fitted with {n_units:.0f}, so the intervals are "
            "infinite. Ask for less, or fit on more.",
            TransferWarning,
            stacklevel=3,
        )
        return np.inf

"""Starting weights that leave out a source which plainly fails where another succeeds."""

import attrs
import numpy as np

from weightkit.core import Floats, Sample
from weightkit.core.folds import count_units
from weightkit.core.metrics import as_outputs, correlation, model_outputs
from weightkit.estimators.residual.source_ensemble import linear_model
from weightkit.tables.encoding.encoder import TableEncoder
from weightkit.tables.silence import silenced

_MAX_SOURCES, _MIN_ROWS = 20, 20
_STANDARD_ERRORS = 2.5
_LEFT_OUT = np.log(0.02)


@attrs.frozen
class ScreenedSources:
    """Count a target row as `target_weight` source rows, and all but drop the sources that fail a screening.

    A linear model of each large source predicts the target rows. A source fails if that correlates with
    their labels under a third as well as the best source's does, and by more than chance explains.
    Unless `encode` is set, X must be numeric and scaled.
    """

    target_weight: float = 1.0
    encode: bool = False

    def log_weights(self, sample: Sample, seed: int) -> Floats:
        is_target = sample.domains.is_target
        log_weights: Floats = np.log(sample.mass) + np.log(self.target_weight) * is_target
        largest = sorted(sample.sources, key=len, reverse=True)[:_MAX_SOURCES]
        sources = [rows for rows in largest if len(rows) >= _MIN_ROWS and len(np.unique(sample.y[rows])) > 1]
        if len(sources) < 2:
            return log_weights
        if self.encode:
            sample = attrs.evolve(sample, X=silenced(TableEncoder()).fit(sample.X).encode(sample.X))
        X, truth, skills = sample.features("target"), as_outputs(sample)[is_target], []
        for rows in sources:
            model = linear_model(sample.task, 10.0).fit(
                sample.features(rows), sample.y[rows], sample.mass[rows]
            )
            skills.append(correlation(model_outputs(model, X, sample.classes), truth, sample.mass[is_target]))
        best, error = max(skills), np.sqrt(2 / count_units(sample))
        for rows, skill in zip(sources, skills, strict=True):
            if skill < min(best / 3, best - _STANDARD_ERRORS * error):
                log_weights[rows] += _LEFT_OUT
        return log_weights

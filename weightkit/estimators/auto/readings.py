"""The ways in which a candidate's output is read before it is averaged."""

import attrs
import numpy as np
from scipy.special import chdtri, softmax

from weightkit.core import Floats, Mask, Sample, to_log
from weightkit.utils.metrics import as_outputs

SHARPNESSES = (1.0, 3.0, 9.0)


@attrs.frozen(eq=False)
class Readings:
    """Reads class probabilities p as ``π′·(p/π)^s``, normalised, at each of `SHARPNESSES`.

    A strong penalty finds a good direction but timid probabilities, in which the class frequencies π of the
    training weights outvote the evidence; sharpening undoes that. π′ is π, moved towards the target's own
    frequencies as far as those plainly differ from the source's. Numbers have one reading, as they are.
    """

    log_trained: Floats | None = None
    log_expected: Floats | None = None

    @classmethod
    def of(cls, weights: Floats, sample: Sample) -> "Readings":
        """Return the readings for a candidate that was trained on `sample` with these weights."""
        if sample.classes is None:
            return cls()
        truth = as_outputs(sample)
        trained = np.log((weights @ truth).clip(min=1e-12))
        if not sample.domains.source_names:
            return cls(trained, trained)
        is_target = sample.rows("target")
        source, target = (_frequencies(truth, sample, rows) for rows in (~is_target, is_target))
        chi_square = is_target.sum() * ((target - source) ** 2 / source).sum()
        kept = min(1.0, chdtri(len(source) - 1, 0.01) / max(chi_square, 1.0))
        return cls(trained, kept * trained + (1 - kept) * np.log(target))

    def __call__(self, outputs: Floats) -> Floats:
        """Return the outputs with a new first axis, one entry per reading."""
        if self.log_trained is None or self.log_expected is None:
            return outputs[np.newaxis]
        evidence = np.multiply.outer(SHARPNESSES, to_log(outputs) - self.log_trained)
        return np.asarray(softmax(self.log_expected + evidence, axis=-1))


def _frequencies(truth: Floats, sample: Sample, rows: Mask) -> Floats:
    """A class with no row counts as half a row."""
    return np.asarray(np.average(truth[rows], axis=0, weights=sample.mass[rows]).clip(min=0.5 / rows.sum()))

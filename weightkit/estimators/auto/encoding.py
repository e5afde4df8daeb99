"""Encoding the table of an automatic fit, once, for all the candidates that need numbers."""

from collections.abc import Iterable

import attrs
import numpy as np
import pandas as pd
from sklearn.frozen import FrozenEstimator

from weightkit.core import DataError, Features, Sample
from weightkit.core.validation import numeric
from weightkit.estimators.auto.average import Average
from weightkit.estimators.auto.mode import Mode
from weightkit.estimators.residual.estimators import is_table
from weightkit.registry import Candidate
from weightkit.scheme import Scheme
from weightkit.tables.encoding.doubts import warn_of_doubts
from weightkit.tables.encoding.encoder import TableEncoder
from weightkit.tables.silence import one_may_warn, silenced, with_silence


@attrs.frozen(eq=False)
class Encoding:
    """The rows as numbers, and who gets them.

    Attributes
    ----------
    sample : Sample
        With X through `encoder`; as it came if there is none.
    encoder : TableEncoder or None
        None if no candidate may need it.
    is_for_learner : bool
        Whether the learner gets the encoded X.
    is_fallback : bool
        Whether a candidate that fails on X as it came is tried again on the encoded X.
    """

    sample: Sample
    encoder: TableEncoder | None = None
    is_for_learner: bool = False
    is_fallback: bool = False


def encode_table(
    sample: Sample,
    mode: Mode,
    users_candidates: Iterable[Candidate],
    *,
    has_own_learner: bool,
    is_silent: bool,
) -> Encoding:
    """Fit an encoder to X, if the learner or one of the user's candidates may need it.

    Unless `is_silent`, doubtful columns get their warning here. The candidates are silenced.
    """
    is_raw = _is_raw_table(sample.X)
    is_for_learner = mode is Mode.MIXED or (is_raw and not has_own_learner)
    if not is_for_learner and not any(_may_need_encoding(each, is_raw) for each in users_candidates):
        return Encoding(sample)

    encoder = silenced(with_silence(TableEncoder(), is_silent).fit(sample.X))
    X = encoder.encode(sample.X)
    # Missing values encode as 0, so only an encoding of zeros calls for a look at every cell.
    if is_raw and abs(X).max() == 0 and pd.isna(np.asarray(sample.X)).all():
        raise DataError("Every value of X is missing (NaN). Pass columns that hold values.")
    return Encoding(attrs.evolve(sample, X=X), encoder, is_for_learner=is_for_learner, is_fallback=is_raw)


def warn_for_terms(average: Average, sample: Sample) -> None:
    """Warn of doubtful columns where the fit has no encoder of its own, but its silenced models have."""
    fitted_here = [term.model for term in average.terms if not isinstance(term.model, FrozenEstimator)]
    for model in one_may_warn(fitted_here, is_silent=False):
        warn_of_doubts(model, sample.X, sample.y)


def _is_raw_table(X: Features) -> bool:
    """Return whether X has columns, and holds more than finite numbers."""
    return numeric(X) is None and (is_table(X) or getattr(X, "ndim", 1) == 2)


def _may_need_encoding(candidate: Candidate, is_raw: bool) -> bool:
    if candidate.encode is not None:
        return candidate.encode
    # An estimator may refuse a raw table. A scheme gets what its learner gets.
    return is_raw and not isinstance(candidate.estimator, Scheme)

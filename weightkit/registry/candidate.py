"""One of the models that an automatic estimator averages."""

from typing import Literal

import attrs

from weightkit.core import Learner, SchemeError, number, one_of
from weightkit.scheme import Scheme


def is_estimator(value: object) -> bool:
    """Tell whether `value` is an estimator instance, as opposed to its class or anything else."""
    return not isinstance(value, type) and all(hasattr(value, name) for name in ("fit", "get_params"))


@attrs.frozen
class Candidate:
    """A model for an automatic estimator to average, with its prior weight.

    Parameters
    ----------
    estimator : estimator, Scheme or str
        An estimator is cloned and fitted; if it takes no `sample_domain`, it gets the pooled rows. A scheme
        runs on the automatic estimator's learner. A name is that of a registered scheme, learner or
        candidate.
    prior : float above 0
        Its weight, relative to the other candidates', before any held-out row is seen.
    rows : {"all", "target", "corrected"}
        The rows that it is fitted on. ``"corrected"`` is every row, as one domain, with its label corrected
        by the model of wrong labels. That needs the side column ``first_label``.
    encode : bool, optional
        Whether it gets X through a `TableEncoder`. By default it gets X as it came, unless that is a raw
        table which it refuses.
    kind : str, optional
        The kind of model, under which the report adds up its weight. The default is its class's name.

    Examples
    --------
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> Candidate(RandomForestClassifier(), prior=2.0, rows="target").prior
    2.0
    """

    estimator: Learner | Scheme | str = attrs.field()
    prior: float = attrs.field(default=1.0, validator=number(above=0))
    rows: Literal["all", "target", "corrected"] = attrs.field(
        default="all", kw_only=True, validator=one_of("all", "target", "corrected")
    )
    encode: bool | None = attrs.field(default=None, kw_only=True, validator=one_of(None, False, True))
    kind: str | None = attrs.field(default=None, kw_only=True)

    @estimator.validator
    def _check_estimator(self, field: object, value: object) -> None:
        if not (isinstance(value, Scheme | str) or is_estimator(value)):
            cure = " Call it first." if callable(value) else ""
            raise SchemeError(
                f"A candidate must be an estimator, a Scheme or a registered name; got {value!r:.80}.{cure}"
            )

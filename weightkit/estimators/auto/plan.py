"""What is settled before an automatic fit lists its candidates."""

import attrs

from weightkit.core import Learner, Sample
from weightkit.estimators.auto.corrected_labels import LabelModel
from weightkit.estimators.auto.encoding import Encoding
from weightkit.estimators.auto.mode import Mode


@attrs.frozen(eq=False, kw_only=True)
class Plan:
    """The rows and the choices that every step of one automatic fit reads.

    Attributes
    ----------
    sample : Sample
        With X as it came.
    mode : Mode
    encoding : Encoding
    label_model : LabelModel or None
        None unless some checked rows have a first label.
    learner : estimator
        What the candidates that are schemes run on.
    has_own_learner : bool
        Whether the user gave it.
    n_estimators : int
        The rounds of a scheme that boosts by voting.
    seed : int
    """

    sample: Sample
    mode: Mode
    encoding: Encoding
    label_model: LabelModel | None
    learner: Learner
    has_own_learner: bool
    n_estimators: int
    seed: int

    @property
    def learner_sample(self) -> Sample:
        """The rows as the learner gets them."""
        if self.encoding.is_for_learner:
            return self.encoding.sample
        return self.sample

    @property
    def has_doubted_checks(self) -> bool:
        """Whether the target rows were checked for their doubt, and so cannot score a model."""
        return self.label_model is not None and self.label_model.has_doubted_checks

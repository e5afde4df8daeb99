"""Building an ensemble whose members vote."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from weightkit.core import Floats, Labels, Learner, MemberOutputs, Round, Sample, SchemeError
from weightkit.core.outputs import class_probabilities, output_of
from weightkit.engine.ensemble import Ensemble
from weightkit.engine.fitter import Fitter
from weightkit.engine.history import watched_rows
from weightkit.scheme import Scheme


class VoteBuilder:
    """Collects the members with their votes and errors, for the scheme's combiner to join."""

    def __init__(self, scheme: Scheme, learner: Learner, sample: Sample, seed: int) -> None:
        if scheme.is_stagewise:
            raise SchemeError(
                "This is a gradient scheme (combiner=StagewiseSum()), whose rounds add up and do not vote. "
                f"Use GradientTransfer{'Regressor' if sample.classes is None else 'Classifier'}."
            )
        self.fitter = Fitter(learner, sample)
        self._sample, self._combiner, self._watched = sample, scheme.combiner, watched_rows(sample)
        self._members: list[Learner] = []
        self._votes, self._errors = np.zeros(0), np.zeros(0)
        self._predictions: list[Labels] = []
        self._probabilities: dict[int, Floats] = {}
        self._outputs = MemberOutputs(sample.classes, partial(map, self._predictions.__getitem__), self._soft)

    def add(self, round: Round) -> Floats:
        self._members.append(round.member.model)
        self._votes, self._errors = np.append(self._votes, round.vote), np.append(self._errors, round.error)
        self._predictions.append(round.member.predictions_on(self._watched))
        return self._combiner.combine(self._outputs, self._combiner.weigh(self._votes, self._errors))

    def finish(self) -> Ensemble:
        return Ensemble(self._members, self._votes, self._errors, self._combiner, self._sample.classes)

    def _soft(self, members: Sequence[int]) -> list[Floats]:
        assert self._sample.classes is not None
        for member in set(members) - self._probabilities.keys():
            model = self._members[member]
            output = partial(output_of, model, self._sample.features(self._watched))
            self._probabilities[member] = class_probabilities(model, output, self._sample.classes)
        return [self._probabilities[member] for member in members]

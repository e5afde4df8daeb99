"""Building an ensemble whose members vote."""

from functools import cache, cached_property, partial

import attrs
import numpy as np

from weightkit.core import Fit, Floats, Indices, Labels, Learner, MemberOutputs, Round, Sample, SchemeError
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
        self._classes = sample.classes
        self._combiner = scheme.combiner
        self._watched = watched_rows(sample)
        self._latest: Fit | None = None
        self._members: list[Learner] = []
        self._votes = np.zeros(0)
        self._errors = np.zeros(0)
        self._predictions: list[Labels] = []
        probabilities = cache(partial(_probabilities, sample, self._watched, self._members))
        self._outputs = MemberOutputs(
            sample.classes, partial(map, self._predictions.__getitem__), partial(map, probabilities)
        )

    def combine(self, round: Round) -> Floats:
        """Return every row's output of the vote with the round's member in it. Each member is read once."""
        self._latest = round.member
        say = self._combiner.weigh(np.append(self._votes, round.vote), np.append(self._errors, round.error))
        return self._combiner.combine(self._on_all_rows, say)

    def add(self, round: Round) -> Floats:
        self._members.append(round.member.model)
        self._votes = np.append(self._votes, round.vote)
        self._errors = np.append(self._errors, round.error)
        self._predictions.append(round.member.predictions_on(self._watched))
        return self._combiner.combine(self._outputs, self._combiner.weigh(self._votes, self._errors))

    def finish(self) -> Ensemble:
        return Ensemble(self._members, self._votes, self._errors, self._combiner, self._classes)

    @cached_property
    def _on_all_rows(self) -> MemberOutputs:
        return MemberOutputs(
            self._classes,
            lambda members: (self._fit_of(member).predictions for member in members),
            lambda members: (self._fit_of(member).probabilities for member in members),
        )

    def _fit_of(self, member: int) -> Fit:
        """Return the latest member with the outputs that it has cached, or an earlier one with none."""
        assert self._latest is not None
        if member == len(self._members):
            return self._latest
        return attrs.evolve(self._latest, trained=self.fitter.adopt(self._members[member]))


def _probabilities(sample: Sample, rows: Indices, members: list[Learner], position: int) -> Floats:
    """Return the class probabilities that the member at `position` gives to `rows`."""
    assert sample.classes is not None
    model = members[position]
    return class_probabilities(model, partial(output_of, model, sample.features(rows)), sample.classes)

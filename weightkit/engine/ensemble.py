"""The fitted members, and their joint prediction."""

from collections.abc import Iterator, Sequence
from functools import cache, partial

import attrs

from weightkit.core import Combiner, Features, Floats, Labels, Learner, MemberOutputs
from weightkit.core.arrays import count_rows
from weightkit.core.outputs import class_probabilities, decide, output_of, widened
from weightkit.core.prepared import stands_in_for

_VALUES_PER_BATCH = 2**24


@attrs.frozen(eq=False)
class Ensemble:
    """Members with their votes and errors, and the combiner that joins them. It holds no training row."""

    members: list[Learner]
    votes: Floats
    errors: Floats
    combiner: Combiner
    classes_: Labels | None

    def say(self, n_members: int | None = None) -> Floats:
        """Return how much each of the first `n_members` counts in their joint prediction."""
        return self.combiner.weigh(self.votes[:n_members], self.errors[:n_members])

    def combine(self, X: Features) -> Floats:
        """Return class probabilities, or in a regression the predicted numbers."""
        outputs = MemberOutputs(self.classes_, partial(self._predictions, X), partial(self._probabilities, X))
        return self.combiner.combine(outputs, self.say())

    def staged(self, X: Features) -> Iterator[Floats]:
        """Yield what `combine` would give had boosting stopped after each round."""
        prediction = cache(lambda member: next(self._predictions(X, [member])))
        probability = cache(lambda member: next(self._probabilities(X, [member])))
        outputs = MemberOutputs(self.classes_, partial(map, prediction), partial(map, probability))
        for n_members in range(1, len(self.members) + 1):
            yield self.combiner.combine(outputs, self.say(n_members))

    def predict(self, X: Features) -> Labels:
        return decide(self.combine(X), self.classes_)

    def predict_proba(self, X: Features) -> Floats:
        return self.combine(X)

    def _predictions(self, X: Features, members: Sequence[int]) -> Iterator[Labels]:
        return (output.ravel() for output in self._outputs(X, members, "predict"))

    def _probabilities(self, X: Features, members: Sequence[int]) -> Iterator[Floats]:
        assert self.classes_ is not None
        if all(hasattr(self.members[member], "predict_proba") for member in members):
            for member, output in zip(members, self._outputs(X, members, "predict_proba"), strict=True):
                yield widened(output, self.members[member], self.classes_)
        else:
            for model in (self.members[member] for member in members):
                yield class_probabilities(model, partial(output_of, model, X), self.classes_)

    def _outputs(self, X: Features, members: Sequence[int], method: str) -> Iterator[Labels]:
        width = 1 if self.classes_ is None else len(self.classes_)
        batch_size = _VALUES_PER_BATCH // (count_rows(X) * width + 1) + 1
        for start in range(0, len(members), batch_size):
            models = [self.members[member] for member in members[start : start + batch_size]]
            alike = all(type(model) is type(models[0]) for model in models)
            if alike and stands_in_for(models[0], "output_together", method):
                yield from models[0].output_together(models, method, X)
            else:
                yield from (output_of(model, X, method) for model in models)

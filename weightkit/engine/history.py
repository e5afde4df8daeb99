"""The record of a boosted fit, one entry per member."""

from collections.abc import Hashable, Sequence
from functools import partial

import attrs
import numpy as np
import pandas as pd

from weightkit.core import Combiner, Floats, Labels, Learner, MemberOutputs, Round, Sample, effective_size
from weightkit.core.outputs import class_probabilities, output_of
from weightkit.engine.ensemble import decide
from weightkit.engine.step import Step

WATCHED_ROWS = 2000


@attrs.frozen(eq=False)
class Entry:
    """One round, on the weights that it started from. `shares` lists the target, then each source."""

    error: float
    vote: float
    ensemble_error: float
    shares: Floats
    max_weight: float
    effective_size: float
    moved: dict[str, float]


@attrs.frozen(eq=False)
class History:
    """Plain values, so that a pickled model does not depend on the version of pandas."""

    entries: list[Entry]
    domain_names: tuple[Hashable, ...]

    def frame(self) -> pd.DataFrame:
        """Return one row per round."""
        rows = [
            {
                "error": entry.error,
                "vote": entry.vote,
                "ensemble_error": entry.ensemble_error,
                "target_share": entry.shares[0],
                "source_share": entry.shares[1:].sum(),
                "max_weight": entry.max_weight,
                "effective_size": entry.effective_size,
                **{f"moved:{rule}": moved for rule, moved in entry.moved.items()},
            }
            for entry in self.entries
        ]
        shares = self.shares().add_prefix("share:")
        return pd.concat([pd.DataFrame(rows, index=shares.index), shares], axis=1)

    def shares(self) -> pd.DataFrame:
        """Return each domain's share of the weight by round, under the user's names, the target first."""
        rounds = pd.RangeIndex(1, len(self.entries) + 1, name="round")
        names = pd.Index(self.domain_names, name="domain", tupleize_cols=False)
        return pd.DataFrame([entry.shares for entry in self.entries], index=rounds, columns=names)


class Recorder:
    """Writes the entries, and follows the growing ensemble's error on the labelled target rows."""

    def __init__(self, sample: Sample, combiner: Combiner) -> None:
        self._sample, self._combiner = sample, combiner
        # A domain's rows mostly lie together, and adding up each run is far quicker than counting by row.
        self._run_starts = np.flatnonzero(np.diff(sample.domains.codes, prepend=-2))
        self._run_slots = sample.domains.codes[self._run_starts] + 1
        target = sample.indices("target")
        spread = np.linspace(0, len(target) - 1, min(len(target), WATCHED_ROWS)).round().astype(np.intp)
        self._watched = target[spread]
        self._predictions: list[Labels] = []
        self._probabilities: dict[int, Floats] = {}
        self._outputs = MemberOutputs(sample.classes, partial(map, self._predictions.__getitem__), self._soft)
        self.members: list[Learner] = []
        self.votes, self.errors = np.zeros(0), np.zeros(0)
        self.history = History([], (sample.domains.target_name, *sample.domains.source_names))

    def record(self, round: Round, step: Step) -> Entry:
        """Add the round's member to the ensemble, and return its entry."""
        self.members.append(round.member.model)
        self.votes, self.errors = np.append(self.votes, round.vote), np.append(self.errors, round.error)
        self._predictions.append(round.member.predictions_on(self._watched))
        weights = round.weights
        entry = Entry(
            error=round.error,
            vote=round.vote,
            ensemble_error=self._ensemble_error(),
            shares=np.bincount(
                self._run_slots, np.add.reduceat(weights, self._run_starts), len(self.history.domain_names)
            ).astype(float),
            max_weight=float(weights.max()),
            effective_size=effective_size(weights, self._sample.mass),
            moved=step.moved,
        )
        self.history.entries.append(entry)
        return entry

    def _ensemble_error(self) -> float:
        combined = self._combiner.combine(self._outputs, self._combiner.weigh(self.votes, self.errors))
        predicted, y = decide(combined, self._sample.classes), self._sample.y[self._watched]
        mass = self._sample.mass[self._watched]
        if self._sample.task == "classification":
            return float(mass @ (predicted != y) / mass.sum())
        return float(np.hypot.reduce((predicted - y) * np.sqrt(mass / mass.sum()), initial=0))

    def _soft(self, members: Sequence[int]) -> list[Floats]:
        assert self._sample.classes is not None
        for member in set(members) - self._probabilities.keys():
            model = self.members[member]
            output = partial(output_of, model, self._sample.features(self._watched))
            self._probabilities[member] = class_probabilities(model, output, self._sample.classes)
        return [self._probabilities[member] for member in members]

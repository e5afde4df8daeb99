"""Answering a run from the one before it, if the two differ only by rules that did nothing.

An ablation tries each scheme with and without each rule, and a cap that is never reached, or a relief from a
penalty that is absent, leaves every bit of the run as it was.
"""

import pickle
from collections.abc import Callable, Hashable
from typing import Any

import attrs

from weightkit.core import Round
from weightkit.engine.history import Entry, History
from weightkit.scheme import Scheme

MOST_RECORDED_WEIGHTS = 2**18
"""The largest product of rows and rounds for which the rounds are kept in memory."""


@attrs.frozen(eq=False)
class Recording:
    """A finished vote-based run.

    Attributes
    ----------
    settings : hashable
        The arguments of `boost`, other than the scheme, the learner and the sample.
    idle : frozenset of str
        The rules that were idle in every round; see `Step`.
    """

    scheme: Scheme
    settings: Hashable
    idle: frozenset[str]
    rounds: list[Round]
    run: Any

    def covers(self, scheme: Scheme, settings: Hashable) -> bool:
        """Return whether `scheme` is the recorded one less some idle rules."""
        removed = self.scheme.rules.keys() - scheme.rules.keys()
        if settings != self.settings or not removed or not removed <= self.idle:
            return False
        try:  # Not `==`, which a user's rule may define to ignore some of its settings.
            return pickle.dumps(self.scheme.without(*removed)) == pickle.dumps(scheme)
        except (pickle.PicklingError, AttributeError, TypeError):
            return False

    def replay(self, scheme: Scheme, on_round: Callable[[Round, Entry], None] | None) -> Any:
        """Return the run of a scheme that this covers. It shares only its members with the recorded one."""
        run, ensemble = self.run, self.run.ensemble
        entries = [
            attrs.evolve(entry, moved={name: entry.moved[name] for name in scheme.rules})
            for entry in run.history.entries
        ]
        if on_round is not None:
            for round, entry in zip(self.rounds, entries, strict=True):
                on_round(round, entry)
        return attrs.evolve(
            run,
            ensemble=attrs.evolve(
                ensemble,
                members=list(ensemble.members),
                votes=ensemble.votes.copy(),
                errors=ensemble.errors.copy(),
            ),
            history=History(entries, run.history.domain_names),
            relevance=run.relevance.copy(),
        )

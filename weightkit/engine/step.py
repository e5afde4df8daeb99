"""Applying a scheme's rules to the weights, once."""

from collections.abc import Mapping
from typing import Any

import attrs

from weightkit.core import EmptyFitError, Floats, Level, Round, Rule
from weightkit.core.rule import hooks_of
from weightkit.engine.ledger import Ledger
from weightkit.engine.tracks import ROUNDING, Past, Tracks, same_weights

_NEGLIGIBLE_SHARE = 1e-14


@attrs.frozen(eq=False)
class Step:
    """What the rules did in one round.

    Attributes
    ----------
    log_weights : ndarray of shape (n_rows,)
        Normalised, for the next round to train on.
    weights : ndarray of shape (n_rows,)
        The same as weights, which sum to 1.
    states : dict
        Each rule's state for the next round. A level's holds what it says now.
    moved : dict
        For each rule, the share of all weight that it moved: the total variation distance between the
        weights before and after it, or for a level between its last value and its new one.
    skipped : tuple of str
        The rules that asked for a learner on rows that hold no weight.
    changed : bool
        Whether any log-weight changed, carried or trained.
    past : Past or None
        None if no level is in force, so that the weights trained on are the carried ones.
    ledger : Ledger or None
        Each rule's part in `log_weights`, if the run is traced.
    """

    log_weights: Floats
    weights: Floats
    states: dict[str, Any]
    moved: dict[str, float]
    skipped: tuple[str, ...]
    changed: bool
    past: Past | None = None
    ledger: Ledger | None = None

    def memories(self, rules: Mapping[str, Rule]) -> dict[str, Any]:
        """Return what each rule shows of its state."""
        return {name: hooks_of(rule).memory_in(self.states[name]) for name, rule in rules.items()}


def apply_rules(
    rules: Mapping[str, Rule],
    round: Round,
    states: Mapping[str, Any],
    past: Past | None = None,
    ledger: Ledger | None = None,
) -> Step:
    """Apply `rules` in order, checking and normalising after each. The last step gave the rest."""
    if ledger is not None:
        ledger = ledger.next_round()
    tracks = Tracks(round, past, ledger)
    next_states = dict(states)
    moved = dict.fromkeys(states, 0.0)
    skipped = []
    for name, rule in rules.items():
        try:
            if isinstance(rule, Level):
                moved[name], next_states[name] = tracks.add_level(name, rule, states[name])
            else:
                moved[name], next_states[name] = tracks.update(name, rule, states[name])
        except EmptyFitError:
            skipped.append(name)
            if isinstance(rule, Level) and states[name] is not None:
                next_states[name] = states[name].withdrawn()

    trained, at_start = tracks.trained, tracks.at_start
    if past is not None and same_weights(trained.logs, at_start.logs):
        trained = at_start  # The same arrays tell the next round that it need not compute their sums again.
    changed = trained is not at_start or tracks.has_moved
    return Step(
        trained.logs, trained.values, next_states, moved, tuple(skipped), changed, tracks.next_past(), ledger
    )


def is_settled(rules: Mapping[str, Rule], round: Round, last: Step, step: Step) -> bool:
    """Return whether the next round could only repeat this one, whose rules went from `last` to `step`."""
    if not round.repeatable:
        return False
    if step.changed and not (round.vote == 0 and _only_fades(round, step)):
        return False
    before, after = last.states, step.states
    return all(hooks_of(rule).is_at_rest(before[name], after[name]) for name, rule in rules.items())


def _only_fades(round: Round, step: Step) -> bool:
    """Return whether the rules did nothing but lower rows whose weight is already lost in rounding."""
    if sum(step.moved.values()) > _NEGLIGIBLE_SHARE:
        return False
    return bool((step.log_weights <= round.log_weights + ROUNDING).all())

"""Applying a scheme's rules to the weights, once."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import attrs
import numpy as np

from weightkit.core import EmptyFitError, Floats, Round, Rule, WeightError
from weightkit.core.arrays import read_only
from weightkit.core.logweights import checked, normalise_both

_ROUNDING = 1e-13
_NEGLIGIBLE_SHARE = 1e-14


@attrs.frozen(eq=False)
class Step:
    """What the rules did in one round.

    Attributes
    ----------
    log_weights : ndarray of shape (n_rows,)
        Normalised, for the next round.
    weights : ndarray of shape (n_rows,)
        The same as weights, which sum to 1.
    states : dict
        Each rule's state for the next round.
    moved : dict
        For each rule, the share of all weight that it moved: the total variation distance between the
        weights before and after it.
    skipped : tuple of str
        The rules that asked for a learner on rows that hold no weight.
    changed : bool
        Whether any log-weight changed, or any rule's state is not at rest.
    """

    log_weights: Floats
    weights: Floats
    states: dict[str, Any]
    moved: dict[str, float]
    skipped: tuple[str, ...]
    changed: bool

    def memories(self, rules: Mapping[str, Rule]) -> dict[str, Any]:
        """Return what each rule shows of its state."""
        return {
            name: rule.memory_in(self.states[name]) if hasattr(rule, "memory_in") else self.states[name]
            for name, rule in rules.items()
        }


def apply_rules(rules: Mapping[str, Rule], round: Round, states: Mapping[str, Any]) -> Step:
    """Apply `rules` in order to the round's weights, checking and normalising after each."""
    log_weights = round.log_weights
    weights = round.weights
    next_states = dict(states)
    moved = dict.fromkeys(rules, 0.0)
    skipped = []
    for name, rule in rules.items():
        try:
            proposed, next_states[name] = _checked_update(rule, log_weights, round, states[name])
        except EmptyFitError:
            skipped.append(name)
            continue
        # Keeping the old array makes a rule that never fires leave no trace, not even in the last bit.
        if not _same_weights(proposed, log_weights):
            before = weights
            log_weights, weights = map(read_only, normalise_both(proposed))
            change = weights - before
            moved[name] = float(np.abs(change, out=change).sum() / 2)
    changed = log_weights is not round.log_weights or not _are_at_rest(rules, states, next_states)
    return Step(
        log_weights, weights, states=next_states, moved=moved, skipped=tuple(skipped), changed=changed
    )


def is_settled(rules: Mapping[str, Rule], round: Round, last: Step, step: Step) -> bool:
    """Return whether the next round could only repeat this one, whose rules went from `last` to `step`."""
    if not round.repeatable:
        return False
    if not step.changed:
        return True
    return round.vote == 0 and _only_fades(round, step) and _are_at_rest(rules, last.states, step.states)


def _checked_update(rule: Rule, log_weights: Floats, round: Round, state: Any) -> tuple[Floats, Any]:
    """Return the rule's log-weights and state, or raise an error that names the rule and the round."""
    try:
        result = rule.update(log_weights, round, state)
    except Exception as error:
        error.add_note(f"{round.blame(rule)} was running.")
        raise
    if not isinstance(result, tuple) or len(result) != 2:
        raise WeightError(f"{round.blame(rule)} must return the pair (log_weights, state) from update.")
    proposed, state = result
    if proposed is log_weights:
        return proposed, state
    return checked(proposed, len(log_weights), partial(round.blame, rule)), state


def _are_at_rest(rules: Mapping[str, Rule], before: Mapping[str, Any], after: Mapping[str, Any]) -> bool:
    return all(
        rule.is_at_rest(before[name], after[name]) if hasattr(rule, "is_at_rest") else after[name] is None
        for name, rule in rules.items()
    )


def _only_fades(round: Round, step: Step) -> bool:
    """Return whether the rules did nothing but lower rows whose weight is already lost in rounding."""
    if sum(step.moved.values()) > _NEGLIGIBLE_SHARE:
        return False
    return bool((step.log_weights <= round.log_weights + _ROUNDING).all())


def _same_weights(first: Floats, second: Floats) -> bool:
    """Return whether two sets of log-weights differ by a constant only."""
    if first is second:
        return True
    with np.errstate(invalid="ignore"):
        shift = first - second  # NaN where both weights are 0, which fmax and fmin pass over.
        return bool(np.fmax.reduce(shift) - np.fmin.reduce(shift) <= _ROUNDING)

"""Applying a scheme's rules to the weights, once."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import attrs
import numpy as np

from weightkit.core import EmptyFitError, Factor, Floats, Round, Rule, WeightError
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
    states : dict
        Each rule's state for the next round.
    moved : dict
        For each rule, the share of all weight that it moved: the total variation distance between the
        weights before and after it.
    skipped : tuple of str
        The rules that asked for a learner on rows that hold no weight.
    changed : bool
        Whether any log-weight changed, or any rule keeps a state.
    idle : frozenset of str
        The rules without which the round would have been the same: they changed no weight, keep no state,
        caused no fit and offer other rules no term. It is empty unless the fits are counted.
    """

    log_weights: Floats
    states: dict[str, Any]
    moved: dict[str, float]
    skipped: tuple[str, ...]
    changed: bool
    idle: frozenset[str] = frozenset()


def apply_rules(
    rules: Mapping[str, Rule],
    round: Round,
    states: Mapping[str, Any],
    count_fits: Callable[[], int] | None = None,
) -> Step:
    """Apply `rules` in order to the round's weights, checking and normalising after each."""
    log_weights, weights = round.log_weights, round.weights
    next_states, moved, skipped = dict(states), dict.fromkeys(rules, 0.0), []
    idle = []
    for name, rule in rules.items():
        n_fits = count_fits and count_fits()
        try:
            result = rule.update(log_weights, round, states[name])
        except EmptyFitError:
            skipped.append(name)
            continue
        except Exception as error:
            error.add_note(f"{round.blame(rule)} was running.")
            raise
        if not isinstance(result, tuple) or len(result) != 2:
            raise WeightError(f"{round.blame(rule)} must return the pair (log_weights, state) from update.")
        proposed, next_states[name] = result
        if proposed is not log_weights:
            proposed = checked(proposed, len(weights), partial(round.blame, rule))
        # Keeping the old array makes a rule that never fires leave no trace, not even in the last bit.
        if proposed is not log_weights and not _same_weights(proposed, log_weights):
            before = weights
            log_weights, weights = map(read_only, normalise_both(proposed))
            change = weights - before
            moved[name] = float(np.abs(change, out=change).sum() / 2)
        elif count_fits and states[name] is None and result[1] is None and not _has_term(rule, round):
            idle += [name] if count_fits() == n_fits else []
    has_state = any(state is not None for state in next_states.values())
    changed = has_state or log_weights is not round.log_weights
    # A rule that reads the round's index or draws at random keeps the run from stopping early.
    return Step(
        log_weights, next_states, moved, tuple(skipped), changed, frozenset(idle if round.repeatable else ())
    )


def _has_term(rule: Rule, round: Round) -> bool:
    """Return whether `round.term` might give other rules anything of this one's."""
    return isinstance(rule, Factor) and (
        type(rule).update is not Factor.update or bool(round.term_of(rule).any())
    )


def only_fades(round: Round, step: Step) -> bool:
    """Return whether the rules did nothing but lower rows whose weight is already lost in rounding."""
    if sum(step.moved.values()) > _NEGLIGIBLE_SHARE or any(
        state is not None for state in step.states.values()
    ):
        return False
    return bool((step.log_weights <= round.log_weights + _ROUNDING).all())


def _same_weights(first: Floats, second: Floats) -> bool:
    """Return whether two sets of log-weights differ by a constant only."""
    ahead, behind = first[:: len(first) // 64 + 1], second[:: len(first) // 64 + 1]
    if len(first) > 8000 and not _same_weights(ahead, behind) and np.isfinite(ahead).any():
        return False  # A spread of a few rows nearly always settles it.
    with np.errstate(invalid="ignore"):
        shift = first - second  # NaN where both weights are 0, which fmax and fmin pass over.
        return bool(np.fmax.reduce(shift) - np.fmin.reduce(shift) <= _ROUNDING)

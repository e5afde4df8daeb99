"""Opening a `Reweighter` of state version 3, which kept its levels and everything else in one sum."""

import attrs
import numpy as np

from weightkit.core import Constraint, Level
from weightkit.core.fit import FitProvider
from weightkit.core.round import OpeningRound
from weightkit.engine import History, Step, apply_rules
from weightkit.engine.loop import starting_weights
from weightkit.engine.tracks import Past, Weights
from weightkit.scheme import Scheme


def with_levels_apart(
    step: Step, scheme: Scheme, fitter: FitProvider, history: History, seed: int, n_rounds: int
) -> Step:
    """Return the stored step, with the carried weights that the next round needs."""
    levels = {name: rule for name, rule in scheme.rules.items() if isinstance(rule, Level)}
    in_force = {name: step.states[name] for name in levels if step.states[name] is not None}
    fixed = [state.applied for name, state in in_force.items() if levels[name].fixed]
    changing = [state for name, state in in_force.items() if not levels[name].fixed]

    if not history.entries:
        # `TargetUpweight` was then still to act, after the first round.
        pending = {name: rule for name, rule in levels.items() if rule.fixed and name not in in_force}
        round = OpeningRound(scheme, fitter, step.log_weights, index=0, n_rounds=n_rounds, seed=seed)
        opening = apply_rules(pending, round, step.states)
        return attrs.evolve(opening, moved=step.moved | opening.moved)
    if not changing:
        return step  # A fixed level stays among the carried weights, so the run goes on exactly as it would.

    carried = step.log_weights - sum(state.applied for state in changing)
    have_moved = {name for entry in history.entries for name, share in entry.moved.items() if share}
    others = [rule for name, rule in scheme.rules.items() if name in have_moved and name not in levels]
    constraints = [rule for rule in others if isinstance(rule, Constraint)]
    if constraints and len(constraints) == len(others):
        # Taking a level out of weights that a constraint has bent would overshoot. Nothing else is in them.
        start = Weights.of(starting_weights(scheme, fitter.sample, seed) + sum(fixed))
        carried = np.where(np.isneginf(carried), -np.inf, start.logs)
    elif constraints:
        # The factors' terms must stay. Only a floor overshoots by much, so its rows are cut to the median.
        left_out = np.any([state.left_out for state in changing], axis=0)
        if not left_out.all():
            carried = np.where(left_out, np.minimum(carried, np.median(carried[~left_out])), carried)
    return attrs.evolve(step, past=Past.of(Weights.of(carried)))

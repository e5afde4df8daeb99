"""Opening a `Reweighter` that was pickled with the engine's objects in it."""

from typing import Any

import attrs
import numpy as np

from weightkit.core import Constraint, Floats, Level, normalise, with_share
from weightkit.core.fit import FitProvider
from weightkit.core.level import LevelState
from weightkit.core.round import OpeningRound
from weightkit.engine import History, Step, apply_rules
from weightkit.engine.loop import starting_weights
from weightkit.engine.tracks import Past, Weights
from weightkit.migrations.records import as_plain_data
from weightkit.rules import HoldShares
from weightkit.scheme import Scheme


def upgrade(state: dict[str, Any], version: int) -> None:
    """Rewrite a state of `version` as one of the next."""
    if version == 3:
        history = state["_recorder"].history
        state["_step"] = _with_levels_apart(
            state["_step"], state["scheme"], state["_fitter"], history, state["_seed"], state["n_rounds"]
        )
    if version == 4:
        # This is the layout of version 5 for good, so it shares no code with `estimators.checkpoint`.
        fitter = state["_fitter"]
        state["_fitter"] = {
            "sample": _plain_sample(fitter.sample),
            "learner": fitter.learner,
            "shrinkage": fitter.shrinkage,
            "warm_starts": {role: link.warm for role, link in vars(fitter)["_this_round"].items()},
        }
        del state["_present"]
        state["_batch_base"] = _without_batch_levels(state["_step"], state["scheme"])
        state["_step"] = _plain_step(state["_step"])
        state["_recorder"] = {"entries": as_plain_data(state["_recorder"].history.entries)}


def _without_batch_levels(step: Any, scheme: Scheme) -> Floats:
    """Return the log-weights without the levels that a batch computes. No constraint has bent the others."""
    in_force = {
        name: scheme.rules[name] for name, state in step.states.items() if isinstance(state, LevelState)
    }
    changing = {
        name: level for name, level in in_force.items() if isinstance(level, Level) and not level.fixed
    }
    if step.past is None or not any(level.per_batch for level in changing.values()):
        return np.asarray(step.log_weights)
    others = [step.states[name].applied for name, level in changing.items() if not level.per_batch]
    return normalise(sum(others, step.past.start.logs))


def _plain_sample(sample: Any) -> dict[str, Any]:
    names = ("X", "y", "mass", "classes", "groups", "time", "present", "source_was_missed")
    stored = {name: getattr(sample, name) for name in names}
    return stored | {"domains": as_plain_data(sample.domains), "side": dict(sample.side)}


def _plain_step(step: Any) -> dict[str, Any]:
    stored = {name: getattr(step, name) for name in ("log_weights", "weights", "moved", "skipped", "changed")}
    levels = {name: state for name, state in step.states.items() if isinstance(state, LevelState)}
    stored["states"] = step.states | {name: state.memory for name, state in levels.items()}
    stored["levels"] = {name: state.applied for name, state in levels.items()}
    stored["past"] = None
    if (past := step.past) is not None:
        stored["past"] = {
            "carried": (past.carried.logs, past.carried.values),
            "fixed_levels": past.fixed_levels,
        }
        if past.start is not past.carried:
            stored["past"]["start"] = (past.start.logs, past.start.values)
    return stored


def _with_levels_apart(
    step: Step, scheme: Scheme, fitter: FitProvider, history: History, seed: int, n_rounds: int
) -> Step:
    """Return a step that held its levels and all else in one sum, with the carried weights apart."""
    levels = {name: rule for name, rule in scheme.rules.items() if isinstance(rule, Level)}
    # `TargetUpweight` has no stored state: it was a factor, which acted after the first round.
    pending = {name: rule for name, rule in levels.items() if rule.fixed and step.states[name] is None}
    opening_round = OpeningRound(scheme, fitter, step.log_weights, index=0, n_rounds=n_rounds, seed=seed)
    opening = apply_rules(pending, opening_round, step.states)
    if not history.entries:
        return attrs.evolve(opening, moved=step.moved | {name: opening.moved[name] for name in pending})

    in_force = {name: opening.states[name] for name in levels if opening.states[name] is not None}
    fixed = [state.applied for name, state in in_force.items() if levels[name].fixed]
    changing = [state for name, state in in_force.items() if not levels[name].fixed]
    if not changing:
        return step  # A fixed level stays among the carried weights, so the run goes on exactly as it would.

    have_moved = {name for entry in history.entries for name, share in entry.moved.items() if share}
    others = [rule for name, rule in scheme.rules.items() if name in have_moved and name not in levels]
    constraints = [rule for rule in others if isinstance(rule, Constraint)]
    if constraints and len(constraints) == len(others):
        # Taking a level out of weights that a constraint has bent would overshoot. Nothing else is in them.
        start = np.where(
            np.isneginf(step.log_weights), -np.inf, starting_weights(scheme, fitter.sample, seed)
        )
        return attrs.evolve(step, past=Past.of(Weights.of(start), np.sum(fixed, axis=0) if fixed else None))

    carried = step.log_weights - sum(state.applied for state in changing)
    left_out = np.any([state.left_out for state in changing], axis=0)
    if constraints and not left_out.all():
        # The factors' terms must stay. Only a floor overshoots by much, so its rows are cut to the median.
        carried = np.where(left_out, np.minimum(carried, np.median(carried[~left_out])), carried)
    if any(isinstance(rule, HoldShares) for rule in constraints):
        is_target = fitter.sample.domains.is_target
        carried = with_share(carried, is_target, min(step.weights[is_target].sum(), 1.0))
    return attrs.evolve(step, past=Past.of(Weights.of(carried)))

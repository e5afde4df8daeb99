"""The boosting loop. It normalises, validates, seeds and records, and knows no algorithm."""

from collections.abc import Callable
from typing import Any, Protocol

import attrs
import numpy as np

from weightkit.core import Floats, Learner, Round, Sample, normalise, sharing
from weightkit.core.logweights import checked
from weightkit.core.seeds import derive_seed
from weightkit.core.training import Fitter
from weightkit.engine.fitter import Fitter as BaseFitter
from weightkit.engine.history import Entry, History, Recorder
from weightkit.engine.replay import MOST_RECORDED_WEIGHTS, Recording
from weightkit.engine.step import apply_rules, only_fades
from weightkit.engine.voting import VoteBuilder
from weightkit.scheme import Scheme


class Builder(Protocol):
    """Turns one run's members into a model: a vote, or a stagewise sum."""

    @property
    def fitter(self) -> Fitter:
        """Fits what the rounds ask for."""

    def add(self, round: Round) -> Floats:
        """Keep the round's member, and return the model's outputs so far on the history's watched rows."""

    def finish(self) -> Any:
        """Return the model, which has the methods ``combine(X)`` and ``staged(X)``."""


@attrs.frozen(eq=False)
class Run:
    """The outcome of `boost`.

    Attributes
    ----------
    relevance : ndarray of shape (n_rows,)
        Each row's mean weight over the rounds, by their votes; the plain mean if every vote is 0.
    skipped : tuple of str
        The rules that, in some round, asked for a learner on rows that held no weight.
    """

    ensemble: Any
    history: History
    stop_reason: str
    relevance: Floats
    skipped: tuple[str, ...]


def starting_weights(scheme: Scheme, sample: Sample, seed: int) -> Floats:
    """Return the scheme's initial log-weights, checked."""
    proposed = scheme.initial.log_weights(sample, derive_seed(seed, "initial"))
    return checked(proposed, sample.n_rows, f"Before round 1, {type(scheme.initial).__name__}")


def boost(
    scheme: Scheme,
    learner: Learner,
    sample: Sample,
    *,
    n_rounds: int,
    seed: int,
    start: Floats | None = None,
    stop_after: int | None = None,
    on_round: Callable[[Round, Entry], None] | None = None,
    builder: Callable[[Scheme, Learner, Sample, int], Builder] = VoteBuilder,
) -> Run:
    """Run a scheme on a sample.

    Parameters
    ----------
    n_rounds : int
        The rounds planned, which rules may use in their formulas.
    start : ndarray of shape (n_rows,), optional
        Log-weights to start from, in place of the scheme's own.
    stop_after : int, optional
        Stop after this many of the planned rounds.
    on_round : callable, optional
        Called with each round whose member is kept, and its entry in the history.
    builder : callable
        Returns the run's `Builder`, given the scheme, the learner, the sample and the seed.
    """
    model, settings = builder(scheme, learner, sample, seed), (n_rounds, seed, stop_after)
    recorded = _recordable(model, sample, n_rounds) if start is None else None
    if recorded and (last := recorded.recording) and last.covers(scheme, settings):
        replayed: Run = last.replay(scheme, on_round)
        return replayed
    recorder, idle, kept_rounds = Recorder(sample), frozenset(scheme.rules if recorded else ()), []
    log_weights = normalise(starting_weights(scheme, sample, seed) if start is None else start)
    states = {name: rule.start(sample) for name, rule in scheme.rules.items()}
    voted, unvoted = np.zeros(sample.n_rows), np.zeros(sample.n_rows)
    skipped: set[str] = set()
    halt = round = None
    for index in range(stop_after or n_rounds):
        round = Round(
            scheme, model.fitter, log_weights, index=index, n_rounds=n_rounds, seed=seed, previous=round
        )
        vote = round.vote
        step = apply_rules(scheme.rules, round, states, recorded.count_fits if recorded and idle else None)
        idle &= step.idle
        settled = round.repeatable and (not step.changed or (not vote and only_fades(round, step)))
        halt = scheme.stop.check(round, settled)
        if halt is None or halt.keep_member or index == 0:
            entry = recorder.record(round, step, model.add(round))
            if vote:
                voted += vote * round.weights
            else:
                unvoted += round.weights
            if idle:
                kept_rounds.append(round)
            if on_round is not None:
                on_round(round, entry)
        log_weights, states = step.log_weights, step.states
        skipped.update(step.skipped)
        if halt is not None:
            break
    relevance = voted if voted.any() else unvoted
    run = Run(
        model.finish(),
        recorder.history,
        halt.reason if halt else "every round ran",
        relevance / relevance.sum(),
        tuple(sorted(skipped)),
    )
    if recorded and idle:
        recorded.record(Recording(scheme, settings, idle, kept_rounds, run))
    return run


def _recordable(model: Builder, sample: Sample, n_rounds: int) -> BaseFitter | None:
    """Return the run's fitter, if another run may come to share it and the rounds fit in memory."""
    # Without a source, a rule that asks for one is idle but causes a warning.
    fits = (
        sharing.ACTIVE.get()
        and sample.domains.source_names
        and sample.n_rows * n_rounds <= MOST_RECORDED_WEIGHTS
    )
    return model.fitter if fits and isinstance(model, VoteBuilder) else None

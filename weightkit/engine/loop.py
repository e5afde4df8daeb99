"""The boosting loop. It normalises, validates, seeds and records, and knows no algorithm."""

from collections.abc import Callable
from typing import Any, Protocol

import attrs

from weightkit.core import Floats, Learner, Round, Sample, normalise
from weightkit.core.fit import FitProvider
from weightkit.core.logweights import checked
from weightkit.core.round import OpeningRound
from weightkit.core.seeds import derive_seed
from weightkit.engine.history import Entry, History, Recorder
from weightkit.engine.ledger import Ledger, TracedRounds
from weightkit.engine.step import Step, apply_rules, is_settled
from weightkit.engine.voting import VoteBuilder
from weightkit.scheme import Scheme


class Builder(Protocol):
    """Turns one run's members into a model: a vote, or a stagewise sum."""

    @property
    def fitter(self) -> FitProvider:
        """Fits what the rounds ask for."""

    @property
    def combine(self) -> Callable[[Round], Floats] | None:
        """Gives every row's output of the model with a round's member added; None if that is the member."""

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
    memories : dict
        Each rule's last memory.
    rounds : TracedRounds or None
        If the run was traced.
    """

    ensemble: Any
    history: History
    stop_reason: str
    relevance: Floats
    skipped: tuple[str, ...]
    memories: dict[str, Any]
    rounds: TracedRounds | None


def starting_weights(scheme: Scheme, sample: Sample, seed: int) -> Floats:
    """Return the scheme's initial log-weights, checked."""
    proposed = scheme.initial.log_weights(sample, derive_seed(seed, "initial"))
    return checked(proposed, sample.n_rows, f"Before round 1, {type(scheme.initial).__name__}")


def opening_step(
    scheme: Scheme,
    fitter: FitProvider,
    *,
    n_rounds: int,
    seed: int,
    start: Floats | None = None,
    traced: bool = False,
) -> Step:
    """Return what the first round starts from: the initial weights, after the rules that precede it."""
    sample = fitter.sample
    scheme.check_side(sample.side)
    log_weights = normalise(starting_weights(scheme, sample, seed) if start is None else start)
    states = {name: rule.start(sample) for name, rule in scheme.rules.items()}
    round = OpeningRound(scheme, fitter, log_weights, index=0, n_rounds=n_rounds, seed=seed)
    ledger = Ledger.starting_at(log_weights) if traced else None
    return apply_rules(scheme.rules.before_rounds, round, states, ledger=ledger)


def round_step(scheme: Scheme, round: Round, last: Step, *, is_first: bool) -> Step:
    """Return the step after `last`. The first round's also accounts for the rules that preceded it."""
    step = apply_rules(scheme.rules.in_rounds, round, last.states, last.past, last.ledger)
    if not is_first:
        return step
    earlier = {name: share for name, share in last.moved.items() if name in scheme.rules.before_rounds}
    return attrs.evolve(step, moved=step.moved | earlier)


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
    traced: bool = False,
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
    traced : bool
        Keep each round's weights, and each rule's part in them.
    builder : callable
        Returns the run's `Builder`, given the scheme, the learner, the sample and the seed.
    """
    model = builder(scheme, learner, sample, seed)
    recorder = Recorder(sample)
    step = opening_step(scheme, model.fitter, n_rounds=n_rounds, seed=seed, start=start, traced=traced)
    rounds = None if step.ledger is None else TracedRounds(step.ledger.start)
    skipped = set(step.skipped)
    stop_reason = "every round ran"
    round = None

    for index in range(stop_after or n_rounds):
        last = step
        round = Round(
            scheme,
            model.fitter,
            last.log_weights,
            index=index,
            n_rounds=n_rounds,
            seed=seed,
            previous=round,
            combine=model.combine,
            states=last.states,
        )
        _ = round.vote  # Fits the member first, so that its failure is not blamed on a rule.
        step = round_step(scheme, round, last, is_first=index == 0)
        skipped.update(step.skipped)
        halt = scheme.stop.check(round, is_settled(scheme.rules.in_rounds, round, last, step))
        if halt is None or halt.keep_member or index == 0:
            entry = recorder.record(round, step, model.add(round))
            if rounds is not None:
                rounds.add(round.weights, last.ledger)
            if on_round is not None:
                on_round(round, entry)
        if halt is not None:
            stop_reason = halt.reason
            break

    return Run(
        ensemble=model.finish(),
        history=recorder.history,
        stop_reason=stop_reason,
        relevance=recorder.relevance(),
        skipped=tuple(sorted(skipped)),
        memories=step.memories(scheme.rules),
        rounds=rounds,
    )

"""The laws of a rule."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from weightkit.core import Factor, Floats, Labels, Mask, Round, Rule, Sample, log_total, normalise, to_weights
from weightkit.core.arrays import read_only
from weightkit.core.errors import EmptyFitError, choices
from weightkit.core.logweights import checked, effective_size
from weightkit.core.rule import PRINCIPLES
from weightkit.core.sample import ROW_NAMES
from weightkit.engine import boost
from weightkit.registry.settings import parameters, settings_of
from weightkit.rules import ErrorUpweight, GapPenalty, disagreement
from weightkit.scheme import Scheme
from weightkit.testing.cases import N_ROUNDS, Case, as_sum, empty_scheme, long_run_case
from weightkit.testing.columns import declared
from weightkit.testing.copies import through_file
from weightkit.testing.laws import ComponentChecker, LawViolation, Outcome, require, unchanged

_ROUNDING = 1e-9
# The gradient estimators' defaults.
_MANY_ROUNDS = 200
_LEARNING_RATE = 0.05
_COLLAPSED_SHARE = 0.1


@attrs.frozen(eq=False)
class Move:
    """One call of a rule: the log-weights before and after it, both normalised, and its states."""

    round: Round
    before: Floats
    after: Floats
    old_state: Any
    state: Any

    @property
    def came_first(self) -> bool:
        """Whether the rule saw the weights that the round started from."""
        return self.before is self.round.log_weights


class RuleChecker(ComponentChecker):
    """Runs a rule in each kind of boosting. `beside` holds the other rules that `round.term` can name."""

    laws = (*ComponentChecker.laws, "zero_stays_zero", "inert", "principle")

    def __init__(
        self, subject: Rule, pools: Mapping[str, Labels], beside: Mapping[str, Rule] | None = None
    ) -> None:
        super().__init__(subject, pools)
        if isinstance(subject, Factor) and subject.principle is None:
            self.laws += ("effective_size",)
        usual = {"error": ErrorUpweight(), "gap": GapPenalty()}
        self._beside = dict(usual if beside is None else beside)
        own_names = (name for name, rule in self._beside.items() if rule is subject)
        self._name = next(own_names, "checked")

    def observe(self, subject: Rule, case: Case, sample: Sample) -> Outcome:
        return [case.unshuffled(move.after) for move in self.play(subject, case, sample)]

    def stored_copy(self) -> Rule:
        return through_file(Scheme({"rule": self.subject})).rules["rule"]

    def needed(self) -> list[str]:
        # A factor beside it runs when `round.term` names it.
        return declared([self.subject, self._beside])

    def in_engines(self, cases: list[Case]) -> list[Case]:
        """Every case in a vote, then those with uneven weights or a flipped source in a stagewise sum."""
        return [*cases, *(as_sum(case) for case in cases if case.uneven or "flipped" in case.description)]

    @cached_property
    def outcomes(self) -> dict[Case, Outcome]:
        outcomes: dict[Case, Outcome] = {case: [] for case in self.cases}
        for case, move in self.moves:
            outcomes[case].append(case.unshuffled(move.after))
        return outcomes

    def valid_output(self) -> None:
        require(any(self.outcomes.values()), "It always asked for a learner on rows that hold no weight.")

    def zero_stays_zero(self) -> None:
        for case, move in self.moves:
            revived = np.isneginf(move.before) & (move.after > -np.inf)
            require(
                not revived.any(),
                f"On {case.description}, it gave weight to row {revived.argmax()}, which had none. "
                "Leave a log-weight of -inf as it is.",
            )

    def inert(self) -> None:
        if "strength" not in parameters(type(self.subject)):
            return
        switched_off = type(self.subject)(**{**settings_of(self.subject), "strength": 0.0})
        for case, move in self._moves_of(switched_off, self._uneven_cases()):
            require(
                np.allclose(move.after, move.before, rtol=0, atol=_ROUNDING),
                f"On {case.description}, it still moved the weights with strength=0.",
            )

    def principle(self) -> None:
        claimed, waiver = getattr(self.subject, "principle", None), getattr(self.subject, "waiver", None)
        if claimed is None:
            return
        require(claimed in PRINCIPLES, f"There is no principle {claimed!r}. {choices(claimed, PRINCIPLES)}")
        if waiver is not None:
            require(isinstance(waiver, str) and waiver.strip(), f"A waiver is a reason; got {waiver!r}.")
            return
        # A factor cannot see what earlier rules did, so only moves from the round-start weights count.
        for case, move in self.judged_moves():
            acted_on = move.round.sample.rows(getattr(self.subject, "on", "all")) & (move.before > -np.inf)
            if move.came_first and acted_on.any() and (fault := _FAULTS[claimed](move, acted_on)):
                raise LawViolation(
                    f"It claims the {claimed!r} principle, but on {case.description} it {fault}. Mend it, "
                    "claim no principle, or give the reason in the class attribute `waiver`."
                )

    def effective_size(self) -> str | None:
        case = self.with_side(long_run_case(min(self.tasks)))
        scheme = attrs.evolve(empty_scheme(case.task), rules=[self.subject]).as_stagewise()
        sizes: list[float] = []
        with self.trying(case) as sample:
            boost(
                scheme,
                case.learner(),
                sample,
                n_rounds=_MANY_ROUNDS,
                seed=case.seed,
                builder=case.builder(sample, _LEARNING_RATE),
                on_round=lambda round, entry: sizes.append(effective_size(round.weights, sample.mass)),
            )
        late = np.median(sizes[len(sizes) // 2 :])
        if late > _COLLAPSED_SHARE * sizes[0]:
            return None
        return (
            f"cut the effective sample size from {sizes[0]:.0f} to {late:.1f} over {_MANY_ROUNDS} rounds of "
            "gradient boosting, because a Factor's term is added again in every round. If the term is the "
            "weight that a row should have now, subclass weightkit.rules.Level and write log_level. If it is "
            "meant to add up, claim a principle or pass skip={'effective_size': reason}."
        )

    def judged_moves(self) -> Iterator[tuple[Case, Move]]:
        """Yield the moves that the law of a principle applies to."""
        yield from self.moves

    def scheme(self, rule: Rule, case: Case) -> Scheme:
        """Return the scheme of `rule` and the rules beside it."""
        return attrs.evolve(empty_scheme(case.task), rules={**self._beside, self._name: rule})

    @cached_property
    def moves(self) -> list[tuple[Case, Move]]:
        return self._moves_of(self.subject, self.cases)

    def _moves_of(self, rule: Rule, cases: list[Case]) -> list[tuple[Case, Move]]:
        moves = []
        for case in cases:
            with self.trying(case) as sample:
                moves += [(case, move) for move in self.play(rule, case, sample)]
        return moves

    def play(self, rule: Rule, case: Case, sample: Sample) -> Iterator[Move]:
        """Run `rule` for a few rounds, while other rules seem to move the weights too."""
        scheme = self.scheme(rule, case)
        model = case.builder(sample)(scheme, case.learner(), sample, case.seed)
        start, state, round = case.log_weights, rule.start(sample), None
        for index in range(N_ROUNDS):
            round = Round(
                scheme,
                model.fitter,
                start.copy(),
                index=index,
                n_rounds=N_ROUNDS,
                seed=case.seed,
                previous=round,
                combine=model.combine,
            )
            before = _as_left_by_others(round, case) if case.uneven and index % 2 else round.log_weights
            with unchanged("the weights or the round", before, *_shared(round, case)):
                try:
                    result = rule.update(before, round, state)
                except EmptyFitError:
                    continue
            require(
                isinstance(result, tuple) and len(result) == 2, "update gave no pair (log_weights, state)."
            )
            log_weights, new_state = result
            after = normalise(checked(log_weights, sample.n_rows, round.blame(rule)))
            yield Move(round, before, after, old_state=state, state=new_state)
            state = new_state
            model.add(round)
            # A sum refuses a revived row, which would hide the law that the rule breaks.
            stays_out = case.is_sum & np.isneginf(case.log_weights)
            start = normalise(np.where(stays_out, -np.inf, after + 0.3 * round.member.loss))


def _shared(round: Round, case: Case) -> list[Any]:
    """Return what other rules read from the round. The auxiliary fits are slow, so one round has them."""
    shared = [round.weights, round.member.loss]
    if case.uneven and round.index == 0 and not case.is_sum:
        for fit in map(round.fit, ROW_NAMES):
            shared += [fit.loss, fit.predictions, fit.model]
    return shared


def _as_left_by_others(round: Round, case: Case) -> Floats:
    """Move the weights and zero one more row, as earlier rules of the round might have."""
    moved = round.log_weights + 0.5 * np.sin(case.origin)
    fewer = np.where(case.origin == 11, -np.inf, moved)
    return read_only(normalise(fewer if fewer.max() > -np.inf else moved))


def _lowers(move: Move, rows: Mask, favoured: Floats) -> bool:
    """Tell whether a row with a high value of `favoured` lost to one of its domain with a low value."""
    sample = move.round.sample
    for domain in np.unique(sample.domains.codes[rows]):
        inside = rows & (sample.domains.codes == domain)
        term, value = move.after[inside] - move.before[inside], favoured[inside]
        if sample.task == "classification":
            high, low = term[value == 1].min(initial=np.inf), term[value == 0].max(initial=-np.inf)
        else:  # No row is simply right or wrong, so the outer thirds stand in, on average.
            bottom, top = np.quantile(value, [1 / 3, 2 / 3])
            high, low = term[value >= top].mean(), term[value <= bottom].mean()
        if high < low - _ROUNDING:
            return True
    return False


def _error_fault(move: Move, rows: Mask) -> str | None:
    lowered = _lowers(move, rows, move.round.member.loss)
    return "lowered a wrong row against a right one of its domain" if lowered else None


def _gap_fault(move: Move, rows: Mask) -> str | None:
    try:
        raised = _lowers(move, rows, 1 - disagreement(move.round))
    except EmptyFitError:  # The rule has emptied a domain, which leaves nothing to disagree with.
        return None
    return "raised a disagreeing row against an agreeing one of its domain" if raised else None


def _target_fault(move: Move, rows: Mask) -> str | None:
    target = move.round.sample.rows("target")
    before, after = log_total(move.before[target]), log_total(move.after[target])
    lowered = after < before - _ROUNDING
    return f"lowered the target's share from {np.exp(before):.6g} to {np.exp(after):.6g}" if lowered else None


def _balance_fault(move: Move, rows: Mask) -> str | None:
    if np.isneginf(move.after[rows]).all():
        return None
    before, after = to_weights(move.before[rows]), to_weights(move.after[rows])
    # A row of mass 3 may be taken for one row or for three.
    units: tuple[Any, ...] = (1.0, move.round.sample.mass[rows])
    raised = all((after / unit).max() > (before / unit).max() * (1 + _ROUNDING) for unit in units)
    return f"raised the largest weight from {before.max():.6g} to {after.max():.6g}" if raised else None


_FAULTS = {"error": _error_fault, "gap": _gap_fault, "target": _target_fault, "balance": _balance_fault}

"""Hypothesis strategies for weights, rounds, rules and schemes. They need the ``hypothesis`` extra.

Examples
--------
>>> from hypothesis import given
>>> from weightkit.rules import Clip
>>> from weightkit.testing import weights_after
>>> @given(rounds())
... def test_the_clip_keeps_zeros(round):
...     assert not weights_after(Clip(), round)[~round.active].any()
"""

from typing import Any

import attrs
import numpy as np

from weightkit import parts
from weightkit import rules as built_in
from weightkit.core import Floats, Level, Round, Rule, Sample, Task, normalise, to_log, to_weights
from weightkit.core.sample import ROW_NAMES
from weightkit.scheme import Scheme
from weightkit.testing.fakes import SCRIPTABLE, fake_round

try:
    from hypothesis import strategies as st
except ImportError as error:
    raise ImportError("weightkit.testing.strategies needs hypothesis: pip install hypothesis") from error

__all__ = ["levels", "log_weights", "rounds", "rules", "samples", "schemes"]

_TASKS: tuple[Task, ...] = ("classification", "regression")


@st.composite
def log_weights(draw: st.DrawFn, n_rows: int, *, zeros: bool = True, span: float = 30.0) -> Floats:
    """Draw normalised log-weights that differ by at most `span`; with `zeros`, some may be ``-inf``."""
    values = np.array(draw(_column(st.floats(-span, 0), n_rows)))
    if zeros:
        values[list(draw(st.sets(st.integers(0, n_rows - 1), max_size=n_rows // 2)))] = -np.inf
    return normalise(values)


@st.composite
def rounds(draw: st.DrawFn, task: Task | None = None, *, max_rows: int = 20, zeros: bool = True) -> Round:
    """Draw a `fake_round` of at least 4 rows, with one to three sources and arbitrary predictions.

    The source and the target both hold weight, and `round.term` knows ``"error"`` and ``"gap"``. Its side
    columns are ``"age"``, a number of 0 or more, and ``"subgroup"``, a letter. Some have groups or time.
    """
    task = task or draw(st.sampled_from(_TASKS))
    n_rows = draw(st.integers(4, max_rows))
    n_classes = draw(st.integers(2, 3))
    label = st.integers(0, n_classes - 1) if task == "classification" else st.floats(-100, 100, width=32)
    # The first rows see to it that every class occurs, and that both domains hold weight.
    y = [*range(n_classes), *draw(_column(label, n_rows - n_classes))]
    domain = [-1, 0, *draw(_column(st.integers(-1, 2), n_rows - 2))]
    weights = to_weights(draw(log_weights(n_rows, zeros=zeros)))
    weights[:2] = np.where(weights[:2] > 0, weights[:2], weights.mean())
    order = np.array(draw(st.permutations(range(n_rows))))
    n_rounds = draw(st.integers(1, 50))
    seed = draw(st.integers(0, 2**16))
    rng = np.random.default_rng(seed)
    return fake_round(
        y=np.array(y)[order],
        sample_domain=np.array(domain)[order],
        weights=weights[order],
        predictions={name: draw(_column(label, n_rows)) for name in SCRIPTABLE},
        leaves=rng.integers(4, size=n_rows),
        side={"age": rng.exponential(365, n_rows).round(), "subgroup": rng.choice(list("abc"), n_rows)},
        groups=rng.permutation(n_rows) // 2 if draw(st.booleans()) else None,
        time=rng.permutation(n_rows) if draw(st.booleans()) else None,
        rules={"error": built_in.ErrorUpweight(), "gap": built_in.GapPenalty()},
        task=task,
        index=draw(st.integers(0, n_rounds - 1)),
        n_rounds=n_rounds,
        seed=seed,
    )


def samples(task: Task | None = None, *, max_rows: int = 20) -> st.SearchStrategy[Sample]:
    """Draw the sample of one of `rounds`."""
    return rounds(task, max_rows=max_rows).map(lambda round: round.sample)


def rules() -> st.SearchStrategy[Rule]:
    """Draw a built-in rule with valid settings."""
    factor: dict[str, Any] = {"on": st.sampled_from(ROW_NAMES), "strength": st.floats(0, 3)}
    return st.one_of(
        st.builds(built_in.ErrorUpweight, **factor),
        st.builds(built_in.GapPenalty, st.floats(-3, 0), **factor),
        st.builds(built_in.AgreementBonus, st.floats(0, 3), **factor),
        st.builds(built_in.TargetRelief, st.floats(0, 1), **factor),
        st.builds(built_in.TargetPreference, st.floats(0, 3), **factor),
        st.builds(built_in.SourceDecay, **factor),
        st.builds(built_in.SourceTrust, **factor),
        st.builds(built_in.SourceCorrection, **factor),
        st.builds(built_in.Transferability, st.none() | st.integers(2, 3), **factor),
        st.builds(built_in.Clip, st.none() | st.floats(0.01, 1), st.booleans()),
        st.builds(built_in.TargetSchedule),
        st.builds(built_in.HoldShares),
    )


def levels() -> st.SearchStrategy[Level]:
    """Draw a level that needs no side column: it is fixed, lets rows back in, or has a memory."""
    kinds: list[type[Level]] = [_ByDomain, _EasyFirst, _RecentLoss]
    return st.one_of(
        [st.builds(kind, on=st.sampled_from(ROW_NAMES), strength=st.floats(0, 3)) for kind in kinds]
    )


@st.composite
def schemes(draw: st.DrawFn, task: Task | None = None, *, max_rules: int = 4) -> Scheme:
    """Draw a scheme of built-in rules and parts that suits `task`."""
    losses: list[Any]
    combiners: list[Any]
    if (task or draw(st.sampled_from(_TASKS))) == "classification":
        losses = [parts.ZeroOneLoss(), parts.ProbabilityLoss()]
        combiners = [parts.WeightedVote(), parts.SoftVote()]
    else:
        losses = [parts.ScaledResidual(), parts.ScaledResidual("square"), parts.ScaledResidual("exponential")]
        combiners = [parts.WeightedMean(), parts.WeightedMedian()]
    combiner = draw(st.sampled_from(combiners))
    options: dict[str, list[Any]] = {
        "initial": [parts.Uniform(), parts.TargetShare(draw(st.floats(0.05, 1)))],
        "trainer": [parts.Weighted(), parts.Weighted(effective_size=True), parts.Resampled()],
        "member": [parts.JointFit(), parts.BestSource()],
        "loss": losses,
        "error": [parts.OverallError(), parts.TargetError()],
        "vote": [parts.LogOddsVote(), parts.LogOddsVote(perfect=1.0), parts.EqualVote()],
        "stop": [parts.WhenSettled(), parts.WhenPerfectOrChance(), parts.AfterRounds(2), parts.Never()],
        "combiner": [combiner, parts.LastHalf(combiner), parts.LowestError(combiner)],
    }
    chosen = {slot: draw(st.sampled_from(choice)) for slot, choice in options.items()}
    return Scheme(draw(st.lists(rules(), max_size=max_rules)), **chosen)


@attrs.frozen
class _ByDomain(Level):
    fixed = True

    def log_level(self, round: Round, memory: None) -> Floats:
        return np.sin(round.sample.domains.signed())


@attrs.frozen
class _EasyFirst(Level):
    def log_level(self, round: Round, memory: None) -> Floats:
        return to_log(round.member.loss <= round.progress)


@attrs.frozen
class _RecentLoss(Level):
    def remember(self, round: Round, memory: Floats | None) -> Floats:
        return round.member.loss if memory is None else (memory + round.member.loss) / 2

    def log_level(self, round: Round, memory: Floats) -> Floats:
        return -memory


def _column(values: st.SearchStrategy[Any], n_rows: int) -> st.SearchStrategy[list[Any]]:
    return st.lists(values, min_size=n_rows, max_size=n_rows)

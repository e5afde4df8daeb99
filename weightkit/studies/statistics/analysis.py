"""The tables and the verdict of a study, at one number of target labels."""

import zlib
from collections.abc import Hashable, Iterable
from functools import cached_property
from itertools import combinations
from typing import Any

import attrs
import numpy as np
import pandas as pd

from weightkit.core import Floats
from weightkit.reporting.intervals import Answer, answer_between
from weightkit.studies.planning.records import Method, Outcome, TaskPlan
from weightkit.studies.shapley import Coalition, interaction, shapley_value
from weightkit.studies.statistics.intervals import Estimate, estimate, margin_of_unseen_rows

_EFFECTS = [
    "shapley",
    "low",
    "high",
    "removal",
    "removal_low",
    "removal_high",
    "alone",
    "alone_low",
    "alone_high",
]
_GAPS = ["source_first", "target_first", "source_last", "target_last"]
_ROUNDING = 1e-12  # As a share of a typical score.
_ROUNDING_OF_SIGNATURES = 1e-9


@attrs.frozen
class Verdict:
    """Whether transfer beat the same learner on the target's labels alone.

    In a study with no source it is whether the rules beat the same learner with no rules, and only models
    that run a scheme are judged. If there is none, the gain is NaN.

    Attributes
    ----------
    answer : {"helps", "hurts", "cannot tell"}
        ``"hurts"`` means that every model passed was worse.
    method : str
        The model with the best score. In an ablation it is the scheme with all its rules.
    gain, low, high : float
        Its mean gain over that baseline, and the interval, widened for its being the best of `picked_from`.
    picked_from : int
    n_labelled : int
    """

    answer: Answer
    method: str
    gain: float
    low: float
    high: float
    picked_from: int
    n_labelled: int


def without_rounding(scores: "pd.Series[float]") -> "pd.Series[float]":
    """Keep twelve digits, so that means which differ only in how they were summed are ties."""
    return scores.map(lambda score: float(f"{score:.11e}"))


def _columns(found: Estimate, name: str, prefix: str = "") -> dict[str, float]:
    return {name: found.mean, f"{prefix}low": found.low, f"{prefix}high": found.high}


def _typical(sizes: Floats) -> float:
    positive = sizes[sizes > 0]
    return float(np.median(positive)) if len(positive) else 0.0


class Analysis:
    """The results on one task, at one number of target labels. `outcomes` holds the fits that succeeded."""

    def __init__(self, plan: TaskPlan, outcomes: Iterable[Outcome], n_labelled: int) -> None:
        self.plan, self.n_labelled = plan, n_labelled
        self.outcomes: dict[str, list[Outcome]] = {method.name: [] for method in plan.methods}
        for outcome in outcomes:
            if outcome.n_labelled == n_labelled and outcome.score is not None:
                self.outcomes[outcome.method].append(outcome)
        self._values = {method.name: self._values_of(method) for method in plan.methods}

    def _values_of(self, method: Method) -> Floats:
        """Return a row for each repeat: the score, that without each block, and last the model's signature.

        The signature follows the outputs, and the rules that may change them on another split. So any
        contrast of scores ends in 0 if it is one between models that are the same.
        """
        fits = self.outcomes[method.name]
        fired = {rule for fit in fits for rule, moved in fit.moved.items() if moved}
        fired |= {rule for rule in method.rules or () if np.any(self._moves.get(rule, 0))}
        factor = 1 + zlib.crc32(repr(sorted(fired)).encode()) / 2**32
        values = np.full((len(self.plan.seeds), 2 + self.plan.n_blocks), np.nan)
        for fit in fits:
            values[fit.repeat] = (fit.score, *fit.left_out, factor * (sum(fit.checksums) or 1.0))
        return values

    def difference(self, method: str, other: str, picked_from: int = 1) -> Estimate:
        """Return how much better `method` scores than `other` on the same splits."""
        return self._estimate(self._values[method] - self._values[other], picked_from)

    def gain(self, method: Method, picked_from: int = 1) -> Estimate:
        """Return how much better `method` scores than its learner on the target alone, or with no rules."""
        if method.reference is None:
            return Estimate(np.nan, np.nan, np.nan, 0)
        return self.difference(method.name, method.reference, picked_from)

    @cached_property
    def summary(self) -> pd.DataFrame:
        rows = {}
        for method in sorted(self.plan.methods, key=lambda method: method.complexity):
            score, gain = self._estimate(self._values[method.name], is_contrast=False), self.gain(method)
            reading = self._answer(method, gain) if gain.repeats else "fits failed"
            rows[method.name] = {
                **_columns(score, "score"),
                **_columns(gain, "gain", "gain_"),
                "reading": "" if method.reference in (method.name, None) else reading,
                "repeats": score.repeats,
                "role": method.role,
                **method.param_columns,
            }
        table = pd.DataFrame(rows.values(), index=pd.Index(list(rows), name="method"))
        return table.sort_values("score", ascending=False, kind="stable", key=without_rounding)

    @cached_property
    def effects(self) -> pd.DataFrame:
        rules = self.plan.rules
        rows = [self._effect(rule) for rule in rules]
        columns = [*_EFFECTS, "moved", "fired", "reading", "repeats"]
        return pd.DataFrame(rows, index=pd.Index(rules, name="rule"), columns=columns)

    @cached_property
    def interactions(self) -> pd.DataFrame:
        rules, orders = self.plan.rules, self.plan.orders
        pairs = list(combinations(rules, 2))
        rows = [self._estimate(interaction(self._game, rules, orders, *pair))[:3] for pair in pairs]
        index = pd.MultiIndex.from_tuples(pairs, names=["rule", "other"])
        return pd.DataFrame(rows, index=index, columns=["interaction", "low", "high"], dtype=float)

    @cached_property
    def gaps(self) -> pd.DataFrame:
        measured = {
            name: [each.gap for each in outcomes if each.gap] for name, outcomes in self.outcomes.items()
        }
        means = {name: np.mean(gaps, axis=0) for name, gaps in measured.items() if gaps}
        table = pd.DataFrame(list(means.values()), pd.Index(list(means), name="method"), _GAPS, dtype=float)
        table.insert(0, "first", table["source_first"] + table["target_first"])
        table.insert(1, "last", table["source_last"] + table["target_last"])
        return table

    def flow(self, method: str) -> pd.DataFrame:
        """Return each domain's mean share of the weight by round. A fit that stopped early keeps its last."""
        shares = [np.array(outcome.shares) for outcome in self.outcomes[method] if outcome.shares]
        n_rounds = max(map(len, shares), default=0)
        padded = [np.pad(each, ((0, n_rounds - len(each)), (0, 0)), mode="edge") for each in shares]
        return pd.DataFrame(
            np.mean(padded, axis=0) if padded else None,
            index=pd.RangeIndex(1, n_rounds + 1, name="round"),
            columns=pd.Index([self.plan.target, *self.plan.sources], name="domain"),
        )

    @cached_property
    def verdict(self) -> Verdict:
        judged = [method for method in self.plan.models if method.reference] or self.plan.models
        if self.plan.rules:
            judged = judged[:1]
        models = {method.name: method for method in judged}
        gains = {name: self.gain(method, picked_from=len(models)) for name, method in models.items()}
        best = next(name for name in self.summary.index if name in models)
        answer = self._answer(models[best], gains[best])
        if answer == "hurts" and any(gain.high >= 0 for gain in gains.values()):
            answer = "cannot tell"
        gain, low, high, _ = gains[best]
        return Verdict(answer, best, gain, low, high, picked_from=len(models), n_labelled=self.n_labelled)

    def predicts_alike(self, method: str, other: str) -> bool:
        """Return whether two methods are known to have the same predictions and scores on each split."""
        predictions = [outcome.predictions for outcome in self.outcomes[method]]
        is_known = bool(predictions) and all(predictions)
        return is_known and self._results_key(method) == self._results_key(other)

    def identical_variants(self) -> dict[str, list[str]]:
        """Return the variants with the results of another, by the name of the full scheme or the simplest."""
        variants = [each for each in self.plan.methods if each.rules is not None and each.role != "baseline"]
        alike: dict[Hashable, list[str]] = {}
        for method in sorted(variants, key=lambda each: (each.role != "model", each.complexity)):
            alike.setdefault(self._results_key(method.name), []).append(method.name)
        return {first: others for first, *others in alike.values() if others}

    def _results_key(self, method: str) -> Hashable:
        fits = self.outcomes[method]
        predictions = tuple(fit.predictions for fit in fits)
        other_scores = tuple(each.score for fit in fits for each in fit.other_scores)
        return predictions, other_scores, self._values[method][:, :-1].tobytes()

    def is_constant(self, baseline: str | None) -> bool:
        """Return whether a target-only baseline learnt nothing in at least half of its fits."""
        fits = self.outcomes.get(baseline or "", [])
        return bool(fits) and sum(fit.is_constant for fit in fits) >= len(fits) / 2

    def _answer(self, method: Method, gain: Estimate) -> Answer:
        answer = answer_between(gain.low, gain.high)
        # Anything that learns beats a constant, with or without a source.
        return "cannot tell" if answer == "helps" and self.is_constant(method.reference) else answer

    @cached_property
    def _moves(self) -> dict[str, Floats]:
        """For each rule, the weight that it moved in each fit that had it."""
        variants = (method for method in self.plan.methods if method.rules is not None)
        moved = [outcome.moved for method in variants for outcome in self.outcomes[method.name]]
        return {
            rule: np.array([each[rule] for each in moved if rule in each] or [np.nan])
            for rule in self.plan.rules
        }

    @cached_property
    def _variants(self) -> dict[Coalition, Floats]:
        """The scores of each set of rules, where sets that differ only in idle rules are one and the same.

        A rule that never fires can still put off an early stop, by keeping a state or counting the rounds.
        """
        methods = (method for method in self.plan.methods if method.rules is not None)
        tried = {frozenset(method.rules or ()): self._values[method.name] for method in methods}
        idle = {rule for rule, moves in self._moves.items() if not moves.any()}
        return {
            on: tried.get(on | idle if on - idle else frozenset(), values) for on, values in tried.items()
        }

    @cached_property
    def _game(self) -> dict[Coalition, Floats]:
        """The variants' scores on the repeats where all have one, so that the Shapley values add up."""
        failed = np.isnan(list(self._variants.values())).any(axis=(0, 2))
        return {on: np.where(failed.reshape(-1, 1), np.nan, values) for on, values in self._variants.items()}

    def _effect(self, rule: str) -> dict[str, Any]:
        variants, full, moves = self._variants, frozenset(self.plan.rules), self._moves[rule]
        value = self._estimate(shapley_value(self._game, self.plan.rules, self.plan.orders, rule))
        removal = self._estimate(variants[full - {rule}] - variants[full])
        alone = self._estimate(variants[frozenset([rule])] - variants[frozenset()])
        reading = answer_between(value.low, value.high) if value.repeats else "fits failed"
        return {
            **_columns(value, "shapley"),
            **_columns(removal, "removal", "removal_"),
            **_columns(alone, "alone", "alone_"),
            "moved": moves.mean(),
            "fired": np.sign(moves).mean(),
            "reading": reading if moves.any() else "never fired",
            "repeats": value.repeats,
        }

    def _estimate(self, values: Floats, picked_from: int = 1, *, is_contrast: bool = True) -> Estimate:
        """Return the mean with its interval, which is a point only between models that are the same."""
        found = estimate(
            values[..., :-1],
            *self.plan.label_overlap(self.n_labelled),
            picked_from=picked_from,
            most_freedom=self.plan.most_freedom(self.n_labelled),
        )
        score_size, signature_size = self._sizes
        if found.repeats < 2 or found.high - found.low > _ROUNDING * score_size:
            return found
        models_differ = (np.abs(values[..., -1]) > _ROUNDING_OF_SIGNATURES * signature_size).any()
        if is_contrast and not models_differ and abs(found.mean) <= _ROUNDING * score_size:
            return found
        # The rows that were missed are taken to change a score by its own size, or an accuracy by 1.
        if self.plan.task == "classification":
            score_size = max(score_size, 1.0)
        margin = score_size * margin_of_unseen_rows(self.plan.count_tested(self.n_labelled), picked_from)
        return found._replace(low=found.mean - margin, high=found.mean + margin)

    @cached_property
    def _sizes(self) -> tuple[float, float]:
        """The typical size of a score and of a signature, beside which their rounding is negligible."""
        rows = np.abs(np.concatenate(list(self._values.values()))[:, [0, -1]])
        return _typical(rows[:, 0]), _typical(rows[:, 1])

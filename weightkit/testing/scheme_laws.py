"""The laws of a whole scheme."""

from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np

from weightkit import parts
from weightkit.core import Factor, Floats, Level, Round, Sample
from weightkit.engine import Boosted, Run, boost
from weightkit.registry.component import kind_of_class
from weightkit.scheme import Scheme
from weightkit.testing.cases import N_ROUNDS, Case, as_sum, empty_scheme, unseen_rows
from weightkit.testing.copies import components_in, through_file, through_pickle
from weightkit.testing.fakes import Fixed
from weightkit.testing.laws import ComponentChecker, Outcome, agree, require
from weightkit.testing.level_laws import FitsOnce, rule_checker
from weightkit.testing.part_laws import PartChecker, check_combined


class SchemeChecker(ComponentChecker):
    """Boosts with a scheme for a few rounds."""

    laws = (*ComponentChecker.laws, "no_past")

    def in_engines(self, cases: list[Case]) -> list[Case]:
        return [as_sum(case) if self.subject.is_stagewise else case for case in cases]

    def observe(self, subject: Scheme, case: Case, sample: Sample) -> Outcome:
        weights: list[Floats] = []
        run = _boost(
            subject, case, sample, lambda round, entry: weights.append(case.unshuffled(round.weights))
        )
        X, votes = unseen_rows(), np.array([entry.vote for entry in run.history.entries])
        return [*weights, votes, check_combined(run.ensemble.combine(X), len(X), sample)]

    def stored_copy(self) -> Scheme:
        return through_file(self.subject)

    def pickle(self) -> None:
        super().pickle()
        case, X = self.cases[0], unseen_rows()
        with self.trying(case) as sample:
            ensemble = _boost(self.subject, case, sample).ensemble
            same = agree([through_pickle(ensemble).combine(X)], [ensemble.combine(X)])
            require(same, "the fitted model predicts differently once it is unpickled.")

    def no_past(self) -> None:
        nested = [each.scheme for each in components_in(self.subject) if isinstance(each, Boosted)]
        for scheme in (self.subject, *nested):
            self._require_no_past(scheme)

    def _require_no_past(self, subject: Scheme) -> None:
        """Run the scheme without its factors on the same members twice, with levels that differ at first."""
        rules = {name: rule for name, rule in subject.rules.items() if not isinstance(rule, Factor)}
        levels = [name for name, rule in rules.items() if isinstance(rule, Level) and not rule.fixed]
        if not levels:
            return
        for case in self._uneven_cases():
            in_a_vote = attrs.evolve(case, is_sum=False)
            scheme = attrs.evolve(
                empty_scheme(case.task),
                rules=rules,
                initial=subject.initial,
                trainer=FitsOnce(),
                error=Fixed(0.25),
                vote=Fixed(1.0),
                stop=parts.Never(),
            )
            direct, by_detour = (
                self._last_weights(scheme.replace(**dict.fromkeys(levels, level)), in_a_vote)
                for level in (_Script(takes_detour=False), _Script(takes_detour=True))
            )
            require(
                agree([direct], [by_detour], 1e-6),
                f"On {case.description}, a level that had passed still showed in the weights. A rule keeps "
                "it, probably by reading round.weights. Subclass Constraint if the rule reshapes the "
                "weights, or Factor if it adds a term.",
            )

    def _last_weights(self, scheme: Scheme, case: Case) -> Floats:
        weights: list[Floats] = []
        with self.trying(case) as sample:
            _boost(scheme, case, sample, lambda round, entry: weights.append(round.weights))
        return weights[-1] * sample.n_rows

    def inner_checkers(self) -> Iterator[ComponentChecker]:
        """Yield a checker for each of the scheme's rules and parts, but for weightkit's own."""
        for component in components_in(self.subject):
            if not type(component).__module__.startswith("weightkit."):
                kind = kind_of_class(type(component))
                if kind == "rule":
                    yield rule_checker(component, self.pools, self.subject.rules)
                elif kind == "part":
                    yield PartChecker(component, self.pools)


@attrs.frozen
class _Script(Level):
    """A mild level. On a detour it is first a steep one, which favours the source and leaves rows out."""

    takes_detour: bool

    def log_level(self, round: Round, memory: None) -> Floats:
        sample = round.sample
        rows = np.arange(sample.n_rows)
        # The last round is trained on what the one before it said.
        if self.takes_detour and round.index < N_ROUNDS - 2:
            return np.where(rows % 7 == 0, -np.inf, 3 * np.cos(rows) + 2 * sample.rows("source"))
        return 0.5 * np.sin(rows)


def _boost(scheme: Scheme, case: Case, sample: Sample, on_round: Any = None) -> Run:
    scheme = scheme.as_stagewise() if case.is_sum else scheme
    options = {"n_rounds": N_ROUNDS, "seed": case.seed, "on_round": on_round, "builder": case.builder(sample)}
    return boost(scheme, case.learner(), sample, **options)

"""The laws of a whole scheme."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from weightkit.core import Floats, Sample
from weightkit.engine import Run, boost
from weightkit.registry.component import kind_of_class
from weightkit.scheme import Scheme
from weightkit.testing.cases import N_ROUNDS, Case, as_sum, unseen_rows
from weightkit.testing.copies import components_in, through_file, through_pickle
from weightkit.testing.laws import ComponentChecker, Outcome, agree, require
from weightkit.testing.level_laws import rule_checker
from weightkit.testing.part_laws import PartChecker, check_combined


class SchemeChecker(ComponentChecker):
    """Boosts with a scheme for a few rounds."""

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

    def inner_checkers(self) -> Iterator[ComponentChecker]:
        """Yield a checker for each of the scheme's rules and parts, but for weightkit's own."""
        for component in components_in(self.subject):
            if not type(component).__module__.startswith("weightkit."):
                kind = kind_of_class(type(component))
                if kind == "rule":
                    yield rule_checker(component, self.pools, self.subject.rules)
                elif kind == "part":
                    yield PartChecker(component, self.pools)


def _boost(scheme: Scheme, case: Case, sample: Sample, on_round: Any = None) -> Run:
    scheme = scheme.as_stagewise() if case.is_sum else scheme
    options = {"n_rounds": N_ROUNDS, "seed": case.seed, "on_round": on_round, "builder": case.builder(sample)}
    return boost(scheme, case.learner(), sample, **options)

"""The laws of a whole scheme."""

from collections.abc import Iterator

from weightkit.core import Floats, Sample
from weightkit.engine import boost
from weightkit.registry.component import kind_of_class
from weightkit.scheme import Scheme
from weightkit.testing.cases import N_ROUNDS, Case, default_learner, unseen_rows
from weightkit.testing.copies import components_in, through_file, through_pickle
from weightkit.testing.part_trial import PartTrial, check_combined
from weightkit.testing.rule_trial import RuleTrial
from weightkit.testing.trial import Outcome, Trial, agree, require


class SchemeTrial(Trial):
    """Boosts with a scheme for a few rounds."""

    def observe(self, subject: Scheme, case: Case, sample: Sample) -> Outcome:
        weights: list[Floats] = []
        run = boost(
            subject,
            default_learner(case.task),
            sample,
            n_rounds=N_ROUNDS,
            seed=case.seed,
            on_round=lambda round, entry: weights.append(case.unshuffled(round.weights)),
        )
        X = unseen_rows()
        return [*weights, run.ensemble.votes, check_combined(run.ensemble.combine(X), len(X), sample)]

    def stored_copy(self) -> Scheme:
        return through_file(self.subject)

    def pickle(self) -> None:
        super().pickle()
        case, X = self.cases[0], unseen_rows()
        with self.trying(case) as sample:
            ensemble = boost(self.subject, default_learner(case.task), sample, n_rounds=2, seed=0).ensemble
            same = agree([through_pickle(ensemble).combine(X)], [ensemble.combine(X)])
            require(same, "the fitted model predicts differently once it is unpickled.")

    def inner_trials(self) -> Iterator[Trial]:
        """Yield a trial for each of the scheme's rules and parts, but for weightkit's own."""
        for component in components_in(self.subject):
            if not type(component).__module__.startswith("weightkit."):
                kind = kind_of_class(type(component))
                if kind == "rule":
                    yield RuleTrial(component, self.subject.rules)
                elif kind == "part":
                    yield PartTrial(component)

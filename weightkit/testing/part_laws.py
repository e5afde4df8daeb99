"""The laws of a part, in each slot that it can fill."""

from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from weightkit.core import Fit, FitRequest, Floats, Halt, Round, Sample, Trained, Trainer, normalise
from weightkit.core.arrays import read_only
from weightkit.core.sample import ROW_NAMES
from weightkit.engine import Ensemble
from weightkit.engine.loop import starting_weights
from weightkit.registry.component import slots_of
from weightkit.scheme import Scheme
from weightkit.testing.cases import Case, empty_scheme, unseen_rows
from weightkit.testing.copies import through_file
from weightkit.testing.fakes import Fixed
from weightkit.testing.laws import ComponentChecker, Outcome, agree, require, unchanged

_Probe = Callable[[Scheme, Round, Case], Outcome]


class PartChecker(ComponentChecker):
    """Calls a part within one round."""

    laws = (*ComponentChecker.laws, "weights_count")

    def observe(self, subject: Any, case: Case, sample: Sample) -> Outcome:
        outcome = []
        for slot in slots_of(type(subject)):
            scheme = attrs.evolve(empty_scheme(case.task), **{slot: subject})
            round = case.round(scheme, sample)
            with unchanged("the round", round.log_weights, round.weights):
                outcome += _PROBES[slot](scheme, round, case)
        return outcome

    def stored_copy(self) -> Any:
        slot = slots_of(type(self.subject))[0]
        return through_file(Scheme(**{slot: self.subject})).slots[slot]

    def weights_count(self) -> None:
        if "initial" in slots_of(type(self.subject)):
            case, outcome = next(iter(self.outcomes.items()))
            require(
                not agree(self.run(self.subject, attrs.evolve(case, mass=np.ones_like(case.mass))), outcome),
                "It ignores the user's sample_weight. Add np.log(sample.mass) to the log-weights.",
            )


def check_combined(combined: Any, n_rows: int, sample: Sample) -> Floats:
    """Return a model's class probabilities or predicted numbers, or raise a `LawViolation`."""
    values = np.asarray(combined, dtype=np.float64)
    shape = (n_rows,) if sample.classes is None else (n_rows, len(sample.classes))
    require(values.shape == shape, f"its output has shape {values.shape}, and not {shape}.")
    require(np.isfinite(values).all(), "its output holds NaN or infinity.")
    if sample.classes is not None:
        valid = values.min() >= 0 and np.allclose(values.sum(axis=1), 1, atol=1e-6)
        require(valid, "its class probabilities are negative, or do not sum to 1 in each row.")
    return values


def fitted_outputs(fit: Fit, case: Case) -> Outcome:
    """Return a fit's outputs on every row, checked."""
    sample = fit.sample
    if sample.classes is None:
        return [case.unshuffled(check_combined(fit.predictions, sample.n_rows, sample))]
    require(np.isin(fit.predictions, sample.classes).all(), "it predicted a label that is not in y.")
    probabilities = check_combined(fit.probabilities, sample.n_rows, sample)
    return [case.unshuffled(fit.predictions), case.unshuffled(probabilities)]


def _initial(scheme: Scheme, round: Round, case: Case) -> Outcome:
    return [case.unshuffled(normalise(starting_weights(scheme, round.sample, case.seed)))]


@attrs.frozen
class _Watched:
    trainer: Trainer

    def train(self, request: FitRequest) -> Trained:
        with unchanged("the request", request.rows, request.weights, request.learner):
            trained = self.trainer.train(request)
        require(isinstance(trained, Trained), "train must return request.learn(...) or request.adopt(...).")
        return trained


def _trainer(scheme: Scheme, round: Round, case: Case) -> Outcome:
    round = case.round(attrs.evolve(scheme, trainer=_Watched(scheme.trainer)), round.sample)
    return [output for rows in ROW_NAMES for output in fitted_outputs(round.fit(rows), case)]


def _member(scheme: Scheme, round: Round, case: Case) -> Outcome:
    require(isinstance(round.member, Fit), "choose must return what round.fit returned.")
    return fitted_outputs(round.member, case)


def _loss(scheme: Scheme, round: Round, case: Case) -> Outcome:
    some = round.sample.indices("target")[::-2]
    on_some, on_all = round.member.loss_on(some), round.member.loss
    require(agree([on_some], [on_all[some]]), "a row's loss depends on which other rows are asked for.")
    return [case.unshuffled(on_all)]


def _error(scheme: Scheme, round: Round, case: Case) -> Outcome:
    require(round.error >= 0, f"it measured an error of {round.error:g}, which is below 0.")
    return [np.array(round.error)]


def _vote(scheme: Scheme, round: Round, case: Case) -> Outcome:
    votes = [round.vote]
    for error in (0.0, 0.5, 0.9, 1.0):  # An error on the target alone can be any of these.
        votes.append(case.round(attrs.evolve(scheme, error=Fixed(error)), round.sample).vote)
    return [np.array(votes)]


def _stop(scheme: Scheme, round: Round, case: Case) -> Outcome:
    halts = [scheme.stop.check(round, settled) for settled in (False, True)]
    require(all(isinstance(halt, Halt | None) for halt in halts), "check must return a Halt or None.")
    return [np.array([(halt is None, halt is None or halt.keep_member) for halt in halts])]


def _combiner(scheme: Scheme, round: Round, case: Case) -> Outcome:
    members = [round.fit(rows).model for rows in ROW_NAMES]
    X = unseen_rows()
    outcome = []
    for votes in ([0.9, 0.0, 1.7], [0.0, 0.0, 0.0], [1.2]):
        n_members = len(votes)
        errors = read_only(np.array([0.3, 0.5, 0.0][:n_members]))
        ensemble = Ensemble(
            members[:n_members], read_only(np.array(votes)), errors, scheme.combiner, round.sample.classes
        )
        say = np.asarray(ensemble.say())
        require(
            say.shape == (n_members,) and np.isfinite(say).all() and say.min() >= 0 and say.any(),
            f"weigh gave {say} for the votes {votes}. Give each member a say of 0 or more, not all 0.",
        )
        outcome.append(check_combined(ensemble.combine(X), len(X), round.sample))
    return outcome


_PROBES: dict[str, _Probe] = {
    "initial": _initial,
    "trainer": _trainer,
    "member": _member,
    "loss": _loss,
    "error": _error,
    "vote": _vote,
    "stop": _stop,
    "combiner": _combiner,
}

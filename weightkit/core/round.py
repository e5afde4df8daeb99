"""One round of boosting, as rules and parts see it."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from weightkit.core.arrays import Floats, Indices, Mask, read_only
from weightkit.core.errors import EmptyFitError, SchemeError, WeightError
from weightkit.core.fit import Fit, FitProvider, FitRequest, Trained
from weightkit.core.folds import fold_of_every_row, held_out_folds
from weightkit.core.level import Level, LevelState, without_rows_left_out
from weightkit.core.logweights import as_slice, to_weights, with_share
from weightkit.core.rule import Factor, hooks_of, is_idle, scaled_logs
from weightkit.core.sample import Rows, Sample
from weightkit.core.seeds import derive_seed
from weightkit.core.settings import check_number
from weightkit.core.slots import Composition

FOLLOW_FROM_THE_WEIGHTS = ("weights", "active", "_holds_weight")
"""What a round works out from its log-weights alone."""


def member_role(sample: Sample) -> Hashable:
    """Return the role under which a fitter is asked for ``round.fit("all")``."""
    return sample.identify("all")[1], False, False


class Round:
    """The read-only view of one round. Everything in it is computed when first asked for, and once.

    The engine builds rounds; for a unit test, `weightkit.testing` builds fake ones.

    Attributes
    ----------
    sample : Sample
        The training rows.
    n_rounds : int
        The number of rounds planned.
    log_weights : ndarray of shape (n_rows,)
        The logarithms of `weights`, which stay exact where a weight is too small for a float.
    """

    sample: Sample
    n_rounds: int
    log_weights: Floats
    _scheme: Composition
    _fitter: FitProvider
    _index: int
    _seed: int
    _fits: dict[object, Fit]
    _weighted_rows: dict[object, tuple[Indices, Floats]]
    _last_weighted_rows: dict[object, tuple[Indices, Floats]]
    _terms: dict[int, tuple[Factor, Floats]]
    _evaluating: list[Factor]
    _index_was_read: bool
    _combine: "Callable[[Round], Floats] | None"
    _kept: dict[object, Any]
    _states: Mapping[str, Any]

    def __init__(
        self,
        scheme: Composition,
        fitter: FitProvider,
        log_weights: Floats,
        *,
        index: int,
        n_rounds: int,
        seed: int,
        previous: "Round | None" = None,
        weights: Floats | None = None,
        combine: "Callable[[Round], Floats] | None" = None,
        states: Mapping[str, Any] | None = None,
    ) -> None:
        vars(self).update(
            sample=fitter.sample,
            n_rounds=n_rounds,
            log_weights=read_only(log_weights),
            _scheme=scheme,
            _fitter=fitter,
            _index=index,
            _seed=seed,
            _fits={},
            _weighted_rows={},
            _last_weighted_rows={},
            _terms={},
            _evaluating=[],
            _index_was_read=False,
            _combine=combine,
            _kept={} if previous is None else previous._kept,
            _states=states or {},
        )
        if weights is not None:
            vars(self).update(weights=read_only(weights))
        if previous is not None and previous.log_weights is log_weights:
            known = {name: getattr(previous, name) for name in FOLLOW_FROM_THE_WEIGHTS}
            vars(self).update(known, _last_weighted_rows=previous._weighted_rows)
        fitter.begin_round()

    def __setattr__(self, name: str, value: Any) -> NoReturn:
        raise AttributeError(f"A round is read-only, so {name!r} cannot be set. Keep it in the rule's state.")

    @property
    def index(self) -> int:
        """The number of the round, from 0."""
        # Noted, not declared: released rules read the index without saying so, and a round that depends on
        # it must not be taken for one that the next would repeat.
        vars(self).update(_index_was_read=True)
        return self._index

    @property
    def progress(self) -> float:
        """``(index + 1) / n_rounds``, which is 1 in the last round."""
        return (self.index + 1) / self.n_rounds

    @property
    def repeatable(self) -> bool:
        """Whether equal weights would repeat it: nothing drew at random, or read `index` or `ensemble`."""
        return self._fitter.repeats and not self._index_was_read and "ensemble" not in vars(self)

    @cached_property
    def weights(self) -> Floats:
        """The weights that the round started from. They sum to 1."""
        return read_only(to_weights(self.log_weights))

    @cached_property
    def active(self) -> Mask:
        """The rows whose weight is not 0."""
        return read_only(self.log_weights > -np.inf)

    @cached_property
    def member(self) -> Fit:
        """The fit that joins the ensemble. In gradient boosting: the whole sum, up to this round's step."""
        return self._scheme.member.choose(self)

    @cached_property
    def ensemble(self) -> Fit:
        """The whole model so far, this round's member included, in-sample. In a sum it is the member."""
        if self._combine is None:
            return self.member
        return self._as_fit(self.member.rows, Trained.from_outputs(self._combine(self), self.sample))

    @cached_property
    def error(self) -> float:
        """The member's error, as the scheme measures it."""
        error = float(self._scheme.error.measure(self))
        if math.isnan(error):
            raise WeightError(f"{self.blame(self._scheme.error)} measured an error of NaN. Return a number.")
        return error

    @cached_property
    def vote(self) -> float:
        """The member's vote. In gradient boosting it is multiplied by the learning rate."""
        vote = float(self._scheme.vote.cast(self))
        if not 0 <= vote < math.inf:
            raise WeightError(
                f"{self.blame(self._scheme.vote)} cast {vote}. Return a finite vote of 0 or more."
            )
        return vote * self._fitter.shrinkage

    def fit(self, rows: Rows = "all", *, plain: bool = False) -> Fit:
        """Return the learner fitted on `rows` with the round-start weights, once for all who ask.

        In gradient boosting this is still a whole model of the labels. On all rows it is the running sum; on
        fewer it is a short sum of its own, fitted once on those rows' `sample_weight`.

        Parameters
        ----------
        rows : {"all", "source", "target"}, boolean mask or row numbers
        plain : bool
            Fit the base learner on the weights directly, whatever the scheme's trainer. This is never the
            member: in gradient boosting it is a short sum, even on all rows.
        """
        return self._fit(rows, plain=plain)

    def out_of_fold(self, rows: Rows = "all", n_folds: int = 5) -> Fit:
        """Return ``fit(rows)``, with each row's output from a model that saw neither it nor its group.

        Like any fit it has an output for every row of the sample, among `rows` or not. The folds are the
        same in every round, keep groups and copies whole across domains, and ignore ``sample.time``. A vote
        refits them on each round's weights, and gradient boosting fits them once. If `rows` are all one
        group, nothing can be held out: the rule is then skipped, with a warning.
        """
        check_number("out_of_fold's n_folds", n_folds, low=2, whole=True)
        indices, key = self.sample.identify(rows)
        name = "out of fold", key, n_folds
        if name not in self._fits:
            trained = self._kept.get(name) or self._cross_fit(indices, key, n_folds)
            if not self._fitter.follows_weights:
                self._kept[name] = trained
            self._fits[name] = self._as_fit(self._active_among(indices), trained)
        return self._fits[name]

    def mean(self, values: Floats, rows: Rows = "all") -> float:
        """Return the mean of `values`, one for each of `rows`, by the round-start weights within them."""
        if isinstance(rows, str) and rows == "all":
            return float(self.weights @ values)
        indices = self.sample.indices(rows)
        self._active_among(indices)
        return float(to_weights(self.log_weights[indices]) @ values)

    def held_out(
        self, rows: Rows, n_folds: int, *, keep_share: bool = False
    ) -> Iterator[tuple[Indices, Fit]]:
        """Yield folds of the target rows, each with the learner fitted on the rest of `rows`.

        With `keep_share`, the target's other rows make up for the fold's weight, so that it keeps its share.
        The folds are the same in every round, and keep groups and copies together. With ``sample.time``
        each is predicted from earlier rows, and the earliest are in none. If nothing can be held out, as
        with one row or one group, the target is scored in-sample.
        """
        target = self._active_among(self.sample.indices("target"))
        splits = held_out_folds(self.sample, target, n_folds, derive_seed(self._seed, "folds"))
        if not splits:
            yield target, self.fit(rows)
            return
        indices = self._active_among(self.sample.indices(rows))
        is_target = self.sample.domains.is_target[indices]
        share = None
        if keep_share and not is_target.all():
            share = min(self.mean(is_target.astype(np.float64), indices), 1.0)
        for train, test in splits:
            kept = self.sample.rows(rows) & self.sample.rows(train)
            yield test, self._fit(kept, target_share=share, held_out=test)

    def random(self, purpose: str) -> np.random.Generator:
        """Return a generator seeded by the run, the round and `purpose`, which shifts no other."""
        return np.random.default_rng(derive_seed(self._seed, self.index, purpose))

    def term(self, name: str) -> Floats:
        """Return the term of the scheme's factor of this name, or zeros if there is none."""
        rule = self._scheme.rules.get(name)
        if rule is None:
            return np.zeros(self.sample.n_rows)
        if not isinstance(rule, Factor):
            raise SchemeError(f"{self.blame(rule)} is not a Factor, so it has no term. Name a factor.")
        return self.term_of(rule)

    def term_of(self, factor: Factor) -> Floats:
        """Return what `factor` adds to the log-weights: its `log_factor`, after `on` and `strength`.

        A row that a level left out of this round has no term of its own.
        """
        if id(factor) not in self._terms:
            if any(factor is waiting for waiting in self._evaluating):
                cycle = " -> ".join(self._name(rule) for rule in [*self._evaluating, factor])
                raise SchemeError(f"The rules' terms form a cycle: {cycle}. Remove one use of round.term.")
            self._evaluating.append(factor)
            try:
                self._terms[id(factor)] = factor, read_only(self._evaluate(factor))
            finally:
                self._evaluating.pop()
        return self._terms[id(factor)][1]

    def blame(self, component: object) -> str:
        """Name a rule or part and this round, to begin an error message."""
        return f"In round {self._index + 1}, {self._name(component)}"

    def _name(self, component: object) -> str:
        kind = type(component).__name__
        for name, rule in self._scheme.rules.items():
            if rule is component:
                return f"rule {name!r} ({kind})"
        return kind

    def _evaluate(self, factor: Factor) -> Floats:
        if is_idle(factor, self.sample):
            return np.zeros(self.sample.n_rows)
        term = scaled_logs(factor, factor.log_factor(self), self)
        if not term.any():
            return term
        out = [state.left_out for state in self._states.values() if isinstance(state, LevelState)]
        return without_rows_left_out(term, np.any(out, axis=0), self.sample) if out else term

    def _cross_fit(self, rows: Indices, key: bytes, n_folds: int) -> Trained:
        sample = self.sample
        if (key, n_folds) not in self._kept:
            seed = derive_seed(self._seed, "out of fold")
            self._kept[key, n_folds] = fold_of_every_row(sample, rows, n_folds, seed)
        fold_of = self._kept[key, n_folds]
        outputs = np.empty(sample.n_rows if sample.classes is None else (sample.n_rows, len(sample.classes)))
        for fold in range(fold_of.max() + 1):
            test = np.flatnonzero(fold_of == fold)
            fit = self._fit(rows[fold_of[rows] != fold], held_out=test)
            outputs[test] = fit.predictions_on(test) if sample.classes is None else fit.probabilities_on(test)
        return Trained.from_outputs(outputs, sample)

    def _as_fit(self, rows: Indices, trained: Trained) -> Fit:
        return Fit(self.sample, rows, self._holds_weight, trained, self._scheme.loss)

    @cached_property
    def _holds_weight(self) -> Mask:
        """`active`, less the rows that a level has floored, which must not set the scale of a loss."""
        has_level = any(isinstance(rule, Level) for _, rule in self._scheme.rules.items())
        return read_only(self.weights > 0) if has_level else self.active

    def _role(self, key: bytes, *, plain: bool, keeps_share: bool) -> Hashable:
        return key, plain, keeps_share

    def _fit(
        self,
        rows: Rows,
        *,
        plain: bool = False,
        target_share: float | None = None,
        held_out: Indices | None = None,
    ) -> Fit:
        indices, key = self.sample.identify(rows)
        role = self._role(key, plain=plain, keeps_share=target_share is not None)
        correction = self._leak_correction(held_out)
        name = (
            role,
            target_share,
            id(correction),
        )  # Corrections are kept for the run, so their ids are stable.
        if name not in self._fits:
            # The last round's are known only if it started from the same weights.
            weighted = self._last_weighted_rows.get(name) or self._weigh(indices, target_share, correction)
            active, weights = self._weighted_rows[name] = weighted
            seed = derive_seed(self._seed, self._index, key)
            request = FitRequest(active, weights, seed, self._fitter, role)
            trained = request.learn(weights) if plain else self._scheme.trainer.train(request)
            self._fits[name] = self._as_fit(active, trained)
        return self._fits[name]

    def _leak_correction(self, held_out: Indices | None) -> Floats | None:
        """Return the change that takes the held-out labels out of the log-weights, if a rule offers one."""
        if held_out is None or not self._fitter.follows_weights:
            return None
        offers = {
            name: unlearn for name in self._states if (unlearn := hooks_of(self._scheme.rules[name]).unlearn)
        }
        if not offers:
            return None
        key = "leak correction", self.sample.identify(held_out)[1]
        if key not in self._kept:
            changes = (unlearn(held_out, self, self._states[name]) for name, unlearn in offers.items())
            self._kept[key] = sum(changes, np.zeros(self.sample.n_rows))
        correction: Floats = self._kept[key]
        return correction

    def _weigh(
        self, indices: Indices, target_share: float | None, correction: Floats | None
    ) -> tuple[Indices, Floats]:
        """Return the active rows among `indices`, and their weights, scaled to sum to their mass."""
        rows = self._active_among(indices)
        picked = as_slice(rows)
        log_weights = self.log_weights[picked]
        if correction is not None:
            log_weights = log_weights + correction[picked]
        if target_share is not None:
            log_weights = with_share(log_weights, self.sample.domains.is_target[picked], target_share)
        return rows, read_only(to_weights(log_weights, self.sample.mass[picked].sum()))

    def _active_among(self, indices: Indices) -> Indices:
        active = indices if self.active.all() else indices[self.active[indices]]
        if not len(active):
            raise EmptyFitError(
                "The rows asked for hold no weight, so nothing can be fitted or measured on them. "
                "Check that the scheme leaves them some."
            )
        return active


class OpeningRound(Round):
    """What a rule sees before the first round: every fit is an auxiliary one, and there is no member."""

    @cached_property
    def member(self) -> NoReturn:
        raise _too_early("member, and so no error, vote or ensemble")

    @property
    def progress(self) -> NoReturn:
        raise _too_early("progress")

    def blame(self, component: object) -> str:
        return f"Before round 1, {self._name(component)}"

    def _role(self, key: bytes, *, plain: bool, keeps_share: bool) -> Hashable:
        return "opening", key, plain, keeps_share


def _too_early(missing: str) -> SchemeError:
    return SchemeError(
        f"A fixed rule is computed before the first round, when there is no {missing}. "
        "Use round.fit or round.out_of_fold, or leave out `fixed = True`."
    )

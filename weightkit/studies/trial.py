"""One fit of a study, as a worker runs it."""

import threading
from statistics import fmean
from typing import Any
from uuid import uuid4

import attrs
import numpy as np
from scipy import sparse
from sklearn.preprocessing import MaxAbsScaler, StandardScaler
from sklearn.utils import check_array
from threadpoolctl import ThreadpoolController

from weightkit.core import Learner, SharedFits, Task
from weightkit.diagnostics import performance_gap
from weightkit.estimators.booster import Booster
from weightkit.studies.isolation import isolated
from weightkit.studies.methods import Entrant, domain_keyword, first_steps, last_step, params_named
from weightkit.studies.records import Key, Outcome
from weightkit.studies.scoring import Scoring, score
from weightkit.studies.splits import Data, Rows, Split, seeded

WATCHED_REPEATS = 5
_LONGEST_MESSAGE = 2000
_MOST_WARNINGS = 10


@attrs.frozen(eq=False)
class Bench:
    """What every fit of a study needs. `token` tells a worker which study its memory belongs to."""

    data: Data
    scoring: Scoring
    seeds: tuple[int, ...]
    token: str = attrs.field(factory=lambda: uuid4().hex)


@attrs.define
class _Memory:
    """What a worker keeps from one fit to the next on the same split."""

    owner: tuple[str, int, int]
    threadpools: ThreadpoolController
    split: Split | None = None
    shared: SharedFits = attrs.field(factory=SharedFits)


_worker = threading.local()


def run_trial(bench: Bench, entrant: Entrant, key: Key) -> Outcome:
    """Fit and score one method on one split. A failure becomes part of the outcome."""
    memory = _memory((bench.token, key.n_labelled, key.repeat))
    with isolated(memory.threadpools) as heard:
        try:
            results = _measure(bench, entrant, key, memory)
        except Exception as error:
            words = [f"{type(error).__name__}: {error}", *getattr(error, "__notes__", ())]
            results = {"error": " ".join(words)[:_LONGEST_MESSAGE]}
    distinct = list(dict.fromkeys(message[:_LONGEST_MESSAGE] for message in heard))
    return Outcome(
        key.method, key.n_labelled, key.repeat, warnings=tuple(distinct[:_MOST_WARNINGS]), **results
    )


def forget() -> None:
    """Release this thread's split and shared fits."""
    vars(_worker).clear()


def _memory(owner: tuple[str, int, int]) -> _Memory:
    memory: _Memory | None = getattr(_worker, "memory", None)
    if memory is None or memory.owner != owner:
        same_study = memory is not None and memory.owner[0] == owner[0]
        threadpools = memory.threadpools if memory and same_study else ThreadpoolController()
        memory = _worker.memory = _Memory(owner, threadpools)
    return memory


def _measure(bench: Bench, entrant: Entrant, key: Key, memory: _Memory) -> dict[str, Any]:
    seed = bench.seeds[key.repeat]
    if memory.split is None:
        memory.split = bench.data.split(key.n_labelled, key.repeat, seed)
    model = seeded(entrant.estimator, seed)
    final = last_step(model)
    split = memory.split if isinstance(model, Booster) else memory.split.copy()
    watched = isinstance(final, Booster) and entrant.method.role != "variant" and key.repeat < WATCHED_REPEATS
    if watched:
        final.set_params(keep_weights=True)
    with memory.shared.active():
        _fit(model, split.train, bench.data)
    whole, left_out = score(model, bench.scoring, split, bench.data.n_groups)
    results: dict[str, Any] = {"score": whole, "left_out": left_out}
    if entrant.method.rules:
        rounds = final._history.entries  # Building history_ would cost as much as a small fit.
        results["moved"] = {rule: fmean(each.moved[rule] for each in rounds) for rule in entrant.method.rules}
    if watched:
        results["shares"] = tuple(map(tuple, final.domain_shares_.to_numpy().round(6).tolist()))
    if watched and key.method != entrant.method.baselines[0]:
        results["gap"] = _gap(model, memory.split.train, bench.data.task)
    return results


def _fit(model: Learner, train: Rows, data: Data) -> None:
    """Fit with the user's own domain names if the model can be told the target's, else with signed numbers."""
    keyword, told = domain_keyword(model), params_named(model, "target_domain")
    # A learner inside one of our estimators is handed signed numbers by it.
    outermost = min(told, key=len, default=None)
    if outermost is not None:
        model.set_params(**{outermost: data.target_domain})
    metadata = {keyword: train.domain if told else train.signed} if keyword else {}
    model.fit(train.X, train.y, **metadata)


def _gap(model: Learner, train: Rows, task: Task) -> tuple[float, ...]:
    """Return both halves of the gap at the first and last round's weights, if the learner's X is numeric."""
    X = train.X
    for step in first_steps(model):
        X = step.transform(X)
    try:
        X = check_array(X, accept_sparse="csr", dtype=np.float64)
    except (ValueError, TypeError):
        return ()
    X = (MaxAbsScaler() if sparse.issparse(X) else StandardScaler()).fit_transform(X)
    y = (
        train.y
        if task == "classification"
        else StandardScaler().fit_transform(train.y[:, np.newaxis]).ravel()
    )
    weights = last_step(model).sample_weights_
    gaps = {
        round: performance_gap(X, y, sample_domain=train.signed, weights=weights[round], task=task)
        for round in {0, len(weights) - 1}
    }
    first, last = gaps[0], gaps[len(weights) - 1]
    return first.source, first.target, last.source, last.target

"""One fit of a study, as a worker runs it."""

import threading
import warnings
from functools import partial
from statistics import fmean
from typing import Any
from uuid import uuid4

import attrs
import numpy as np
from scipy import sparse
from sklearn import config_context, get_config
from sklearn.preprocessing import MaxAbsScaler, StandardScaler
from sklearn.utils import check_array
from threadpoolctl import ThreadpoolController

from weightkit.core import Floats, Learner, SharedFits, Task
from weightkit.core.arrays import digest
from weightkit.diagnostics import performance_gap
from weightkit.estimators.booster import Booster
from weightkit.studies.fingerprint import fingerprint
from weightkit.studies.isolation import isolated
from weightkit.studies.methods import Entrant
from weightkit.studies.models import first_steps, last_step
from weightkit.studies.records import Key, Outcome
from weightkit.studies.scoring import Scoring, score
from weightkit.studies.splits import Data, Rows, Split

WATCHED_REPEATS = 5
_LONGEST_MESSAGE = 2000
_MOST_WARNINGS = 10
_MOST_SHARED_FITS, _MOST_SHARED_PREDICTIONS = 256, 2**25


@attrs.frozen(eq=False)
class Bench:
    """What every fit of a study needs.

    `config` is the caller's scikit-learn settings, which workers do not inherit. `token` tells a worker
    which study its memory belongs to.
    """

    data: Data
    scoring: Scoring
    seeds: tuple[int, ...]
    config: dict[str, Any] = attrs.field(factory=lambda: get_config() | {"enable_metadata_routing": False})
    token: str = attrs.field(factory=lambda: uuid4().hex)


@attrs.define
class _Memory:
    """What a worker keeps from one fit to the next on the same split."""

    owner: tuple[str, int, int]
    threadpools: ThreadpoolController
    shared: SharedFits
    split: Split | None = None


_worker = threading.local()


def run_trial(bench: Bench, entrant: Entrant, key: Key) -> Outcome:
    """Fit and score one method on one split. A failure becomes part of the outcome."""
    memory = _memory(bench, key)
    with isolated(memory.threadpools) as heard, config_context(**bench.config):
        try:
            results = _measure(bench, entrant, key, memory)
        except Exception as error:
            words = [f"{type(error).__name__}: {error}", *getattr(error, "__notes__", ())]
            results = {"error": _storable(" ".join(words))}
    distinct = list(dict.fromkeys(map(_storable, heard)))
    return Outcome(
        key.method, key.n_labelled, key.repeat, warnings=tuple(distinct[:_MOST_WARNINGS]), **results
    )


def forget() -> None:
    """Release this thread's split and shared fits."""
    vars(_worker).clear()


def _storable(message: str) -> str:
    return message[:_LONGEST_MESSAGE].encode(errors="backslashreplace").decode()


def _memory(bench: Bench, key: Key) -> _Memory:
    owner = bench.token, key.n_labelled, key.repeat
    memory: _Memory | None = getattr(_worker, "memory", None)
    if memory is None or memory.owner != owner:
        same_study = memory is not None and memory.owner[0] == owner[0]
        threadpools = memory.threadpools if memory and same_study else ThreadpoolController()
        capacity = min(_MOST_SHARED_FITS, _MOST_SHARED_PREDICTIONS // len(bench.data.rows.y))
        memory = _worker.memory = _Memory(owner, threadpools, SharedFits(capacity))
    return memory


def _measure(bench: Bench, entrant: Entrant, key: Key, memory: _Memory) -> dict[str, Any]:
    seed = bench.seeds[key.repeat]
    if memory.split is None:
        memory.split = bench.data.split(key.n_labelled, key.repeat, seed)
    model = bench.data.ready(entrant.estimator, seed)
    final = last_step(model)
    split = memory.split if isinstance(model, Booster) else memory.split.copy()
    watched = isinstance(final, Booster) and entrant.method.role != "variant" and key.repeat < WATCHED_REPEATS
    if watched:
        final.set_params(keep_weights=True)
    with memory.shared.active():
        model.fit(split.train.X, split.train.y, **split.train.domains_for(model))
    whole, left_out = score(model, bench.scoring, split, bench.data.n_groups)
    results: dict[str, Any] = {"score": whole, "left_out": left_out}
    if entrant.method.rules:
        rounds = final._history.entries  # Building history_ would cost as much as a small fit.
        results["moved"] = {rule: fmean(each.moved[rule] for each in rounds) for rule in entrant.method.rules}
    if watched:
        results["shares"] = tuple(map(tuple, final.domain_shares_.to_numpy().round(6).tolist()))
    if watched and key.method != entrant.method.baselines[0]:
        try:
            results["gap"] = _gap(model, memory.split.train, bench.data.task, memory.shared)
        except (ValueError, MemoryError) as error:  # A diagnostic must not cost the fit its score.
            warnings.warn(f"The performance gap could not be measured: {error}", stacklevel=1)
    return results


def _gap(model: Learner, train: Rows, task: Task, shared: SharedFits) -> tuple[float, ...]:
    """Return both halves of the gap at the first and last round's weights, if the learner's X is numeric."""
    X = train.X
    for step in first_steps(model):
        X = step.transform(X)
    try:
        X = check_array(X, accept_sparse="csr", dtype=np.float64)
    except (ValueError, TypeError):
        return ()
    X = (MaxAbsScaler() if sparse.issparse(X) else StandardScaler()).fit_transform(X)
    y = train.y
    if task == "regression":
        y = StandardScaler().fit_transform(y[:, np.newaxis]).ravel()

    def measure(weights: Floats) -> tuple[float, float]:
        gap = performance_gap(X, y, sample_domain=train.signed, weights=weights, task=task)
        return gap.source, gap.target

    # Most methods of a split start from the same weights, and a baseline ends on them too.
    features = fingerprint(X)
    first, last = (
        shared.recall((features, digest(weights)), partial(measure, weights))
        for weights in last_step(model).sample_weights_[[0, -1]]
    )
    return *first, *last

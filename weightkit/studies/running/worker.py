"""One fit of a study, as a worker runs it."""

import threading
import time
import warnings
from copy import deepcopy
from functools import partial
from typing import Any
from uuid import uuid4

import attrs
import numpy as np
from scipy import sparse
from sklearn import config_context, get_config
from sklearn.preprocessing import MaxAbsScaler, StandardScaler
from sklearn.utils import check_array
from threadpoolctl import ThreadpoolController

from weightkit.core import Floats, Indices, Learner, Sample
from weightkit.core.arrays import digest
from weightkit.core.sharing import SharedFits
from weightkit.diagnostics import performance_gap
from weightkit.estimators.auto.summary import NoSourceWarning
from weightkit.estimators.booster import Booster
from weightkit.estimators.cached_model import CachedModel
from weightkit.estimators.protocol import final_features, final_step
from weightkit.estimators.scorers import Scorer
from weightkit.studies.planning.fingerprint import fingerprint
from weightkit.studies.planning.methods import MethodSpec
from weightkit.studies.planning.records import Key, Outcome, Score
from weightkit.studies.planning.scoring import jackknife_score
from weightkit.studies.planning.splits import PreparedSplit, TaskData
from weightkit.studies.running.isolation import isolated
from weightkit.studies.running.observing import of_fit, of_outputs, votes_hard
from weightkit.tables.silence import silenced

WATCHED_REPEATS = 5
_LONGEST_MESSAGE = 2000
_MOST_WARNINGS = 10
_MOST_SHARES_AMONG_TASKS = 2000  # With every domain a target in turn, they grow as the square of the domains.
_MOST_SHARED_FITS, _MOST_SHARED_PREDICTIONS = 256, 2**25


@attrs.frozen(eq=False)
class TaskContext:
    """What every fit on one task needs.

    `config` is the caller's scikit-learn settings, which workers do not inherit. `token` tells a worker
    which task its cache belongs to. The performance gap is costly, so it is measured only if `is_only_task`.
    """

    data: TaskData
    scorers: tuple[Scorer, ...]
    seeds: tuple[int, ...]
    is_only_task: bool
    config: dict[str, Any] = attrs.field(factory=lambda: get_config() | {"enable_metadata_routing": False})
    token: str = attrs.field(factory=lambda: uuid4().hex)


@attrs.define
class _Cache:
    """What a worker keeps from one fit to the next on the same split."""

    owner: tuple[str, int, int]
    threadpools: ThreadpoolController
    shared: SharedFits
    split: PreparedSplit | None = None


# joblib and Dask hand a worker one call at a time, so what outlasts a call has to live with its thread.
_worker = threading.local()


def run_fit(context: TaskContext, spec: MethodSpec, key: Key) -> Outcome:
    """Fit and score one method on one split. A failure becomes part of the outcome."""
    cache = _cache(context, key)
    with isolated(cache.threadpools) as caught, config_context(**context.config):
        try:
            results = _measure(context, spec, key, cache)
        except Exception as error:
            words = [f"{type(error).__name__}: {error}", *getattr(error, "__notes__", ())]
            results = {"error": _storable(" ".join(words))}
    if not context.data.has_source:
        caught = [(category, text) for category, text in caught if category is not NoSourceWarning]
    distinct = list(dict.fromkeys(_storable(f"{category.__name__}: {text}") for category, text in caught))
    return Outcome(**key._asdict(), warnings=tuple(distinct[:_MOST_WARNINGS]), **results)


def clear_cache() -> None:
    """Release this thread's split and shared fits."""
    vars(_worker).clear()


def _storable(message: str) -> str:
    return message[:_LONGEST_MESSAGE].encode(errors="backslashreplace").decode()


def _cache(context: TaskContext, key: Key) -> _Cache:
    """Return this thread's cache, which begins afresh with each split."""
    owner = context.token, key.n_labelled, key.repeat
    last: _Cache | None = getattr(_worker, "cache", None)
    if last is not None and last.owner == owner:
        return last
    if last is not None and last.owner[0] == context.token:
        threadpools = last.threadpools  # Finding them is slow, so it is done once for each task.
    else:
        threadpools = ThreadpoolController()
    capacity = min(_MOST_SHARED_FITS, _MOST_SHARED_PREDICTIONS // context.data.sample.n_rows)
    cache = _worker.cache = _Cache(owner, threadpools, SharedFits(capacity))
    return cache


def _measure(context: TaskContext, spec: MethodSpec, key: Key, cache: _Cache) -> dict[str, Any]:
    """Fit the method, score it, and return the fields of its `Outcome`."""
    data = context.data
    method = spec.method
    seed = context.seeds[key.repeat]
    if cache.split is None:
        cache.split = data.split(key.n_labelled, key.repeat, len(context.seeds), seed)
    model = data.seeded_copy(spec.estimator, seed)
    final = final_step(model)
    split = cache.split
    if not isinstance(model, Booster):
        split = deepcopy(split)  # A booster never writes to its input, but any other model might.
    is_watched = data.has_source and key.repeat < WATCHED_REPEATS
    is_target_only = data.has_source and method.name == method.reference
    wants_gap = is_watched and context.is_only_task and method.role != "variant" and not is_target_only
    if method.role == "variant" and not context.is_only_task:
        is_watched = is_watched and key.repeat == 0  # The variants of many tasks would swell the folder.
    if wants_gap and "keep_weights" in final.get_params(deep=False):
        final.set_params(keep_weights=True)

    params = data.fit_params(model, split.train)
    began = time.thread_time()
    with cache.shared.active():
        model.fit(split.X_train, data.sample.y[split.train], **params)
    fitted = time.thread_time()
    model = silenced(model)  # Held-out rows are not compared with the fitted ones.
    lead, *others = (_score(scorer, model, data, split) for scorer in context.scorers)
    results: dict[str, Any] = {
        **attrs.asdict(lead, recurse=False),
        "other_scores": tuple(others),
        "fit_time": round(fitted - began, 6),
        "score_time": round(time.thread_time() - fitted, 6),
        **of_outputs(model, split.X_test, is_target_only=is_target_only),
        **of_fit(final),
    }

    if is_watched:
        shares = _shares(final, data.sample, split.train)
        if context.is_only_task or sum(map(len, shares)) <= _MOST_SHARES_AMONG_TASKS:
            results["shares"] = shares
    if wants_gap and hasattr(final, "sample_weights_"):
        try:
            results["gap"] = _gap(model, data.sample, cache.split, cache.shared)
        except (ValueError, MemoryError) as error:  # A diagnostic must not cost the fit its score.
            warnings.warn(f"The performance gap could not be measured: {error}", stacklevel=1)
    return results


def _score(scorer: Scorer, model: Learner, data: TaskData, split: PreparedSplit) -> Score:
    """Score the fitted model on the test rows."""
    cached = CachedModel(model, split.X_test)
    of_test_rows = scorer.with_side(data.sample.side.take(split.test))
    try:
        score, left_out = jackknife_score(
            of_test_rows, cached, data.sample.y[split.test], split.test_blocks, data.n_blocks
        )
    except Exception as error:
        error.add_note(f"(in the scorer {scorer.name!r})")
        raise
    reads_probabilities = bool(cached.cached_outputs.keys() - {"predict"})
    return Score(score, left_out, scored_votes=reads_probabilities and votes_hard(model))


def _shares(model: Learner, sample: Sample, train: Indices) -> tuple[tuple[float, ...], ...]:
    """Return each domain's share of the weight by round, with 0 for a source that the split left out."""
    sources = np.arange(len(sample.domains.source_names))
    present = np.append(True, np.isin(sources, sample.domains.codes[train]))
    found = np.asarray(getattr(model, "domain_shares_", ()))
    if found.shape[1:] != (present.sum(),):
        return ()
    shares = np.zeros((len(found), len(present)))
    shares[:, present] = found
    return tuple(map(tuple, shares.round(6).tolist()))


def _gap(model: Learner, sample: Sample, split: PreparedSplit, shared: SharedFits) -> tuple[float, ...]:
    """Return both halves of the gap at the first and last round's weights, if the learner's X is numeric."""
    try:
        X = check_array(final_features(model, split.X_train), accept_sparse="csr", dtype=np.float64)
    except (ValueError, TypeError):
        return ()
    scaler = MaxAbsScaler() if sparse.issparse(X) else StandardScaler()
    X = scaler.set_output(transform="default").fit_transform(X)
    y, domain = sample.y[split.train], sample.domains.codes[split.train]
    if sample.task == "regression":
        y = np.ravel(StandardScaler().fit_transform(y[:, np.newaxis]))

    def measure(weights: Floats) -> tuple[float, float]:
        gap = performance_gap(X, y, sample_domain=domain, weights=weights, task=sample.task)
        return gap.source, gap.target

    # Most methods of a split start from the same weights, and a baseline ends on them too.
    features = fingerprint(X)
    first, last = (
        shared.recall((features, digest(weights)), partial(measure, weights))
        for weights in final_step(model).sample_weights_[[0, -1]]
    )
    return *first, *last

"""From methods and data to a finished study: plan, resume, run and report."""

import platform
import warnings
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import closing
from importlib import metadata
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import attrs

from weightkit.core import DataError, Learner, SchemeError, TransferWarning, WeightkitError, check_number
from weightkit.core.seeds import RandomState, derive_seed, run_seed
from weightkit.model_selection import count_labelled
from weightkit.studies import storage, wording
from weightkit.studies.baselines import with_baselines
from weightkit.studies.checks import MOST_FITS, check_design
from weightkit.studies.execution import execute, progress_bar
from weightkit.studies.fingerprint import fingerprint
from weightkit.studies.methods import Entrant, task_of
from weightkit.studies.models import params_named
from weightkit.studies.records import Design, Key, Outcome
from weightkit.studies.scoring import read_scoring
from weightkit.studies.shapley import Orders
from weightkit.studies.splits import Data, read_rows
from weightkit.studies.study import Study
from weightkit.studies.trial import Bench

_USUAL_LABELS = 30
_PACKAGES = ("weightkit", "scikit-learn", "numpy", "scipy", "pandas")


@attrs.frozen(eq=False)
class Request:
    """The arguments that all kinds of study share; see `ablate`."""

    X: Any
    y: Any
    sample_domain: Any
    target_domain: Hashable
    n_labelled: float | Iterable[float] | None
    repeats: int
    scoring: Any
    n_jobs: int | None
    random_state: RandomState
    preprocess: Learner | None
    out: str | PathLike[str] | None
    progress: bool | None
    client: Any
    notes: str

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> "Request":
        """Pick the shared arguments out of a call's own."""
        return cls(**{name: arguments[name] for name in attrs.fields_dict(cls)})

    def seed(self) -> int:
        """Draw the study's seed. An unseeded study that is being resumed keeps the one that it drew."""
        earlier = storage.design_in(Path(self.out)) if self.random_state is None and self.out else None
        return earlier.seed if earlier else run_seed(self.random_state)


def run(
    kind: Literal["ablation", "comparison", "sweep"],
    entrants: Sequence[Entrant],
    request: Request,
    seed: int,
    orders: Orders = (),
) -> Study:
    """Run the entrants and their baselines on the same splits."""
    bench, entrants, design = _plan(kind, entrants, request, seed, orders)
    by_name = {each.method.name: each for each in entrants}
    journal = None if request.out is None else storage.Journal(Path(request.out), design, request.notes)
    outcomes: dict[Key, Outcome] = journal.finished if journal else {}
    trials = [(by_name[key.method], key) for key in design.plan() if key not in outcomes]
    with (
        progress_bar(request.progress, len(outcomes), design.n_fits) as advance,
        closing(execute(bench, trials, request.n_jobs, request.client)) as finished,
    ):
        for outcome in finished:
            outcomes[outcome.key] = outcome
            if journal and outcome.error is None:
                journal.add(outcome)
            advance()
    study = Study(design, [outcomes[key] for key in design.plan()], request.notes)
    if len(study.failures) == design.n_fits:
        raise WeightkitError(f"Every fit failed. The first said: {study.failures['error'].iloc[0]}")
    if request.out is not None:
        study.save(request.out)
    if troubles := wording.troubles(study.failures, study.warnings, design.n_fits):
        warnings.warn("\n".join(troubles), TransferWarning, stacklevel=3)
    return study


def _plan(
    kind: Literal["ablation", "comparison", "sweep"],
    entrants: Sequence[Entrant],
    request: Request,
    seed: int,
    orders: Orders,
) -> tuple[Bench, list[Entrant], Design]:
    check_number("repeats", request.repeats, low=1, high=MOST_FITS, whole=True)
    _check_preprocess(request.preprocess)
    models = [each.estimator for each in entrants]
    task = task_of(models, request.y)
    target_domain = _target_of(models) if request.target_domain is None else request.target_domain
    rows, domains = read_rows(request.X, request.y, request.sample_domain, target_domain, task)
    data = Data(rows, task, target_domain, request.preprocess, seed)
    scoring, scoring_name = read_scoring(request.scoring, task)
    entrants = with_baselines(entrants, task)
    versions = {name: metadata.version(name) for name in _PACKAGES}
    compared = {
        "data": [rows.X, rows.y, rows.signed],
        "models": [each.estimator for each in entrants],
        "scorer": scoring,
        "preprocessing": request.preprocess,
    }
    design = Design(
        kind=kind,
        task=task,
        scoring=scoring_name,
        seed=seed,
        seeds=tuple(derive_seed(seed, "repeat", repeat) for repeat in range(request.repeats)),
        n_labelled=_counts(request.n_labelled, len(data.target)),
        target=str(domains.target_name),
        sources=tuple(map(str, domains.source_names)),
        n_target=len(data.target),
        n_source=len(rows.y) - len(data.target),
        n_groups=data.n_groups,
        methods=tuple(each.method for each in entrants),
        rules=entrants[0].method.rules or (),
        orders=orders,
        fingerprints={name: fingerprint(value) for name, value in compared.items()},
        versions={**versions, "python": platform.python_version()},
    )
    check_design(design)
    return Bench(data, scoring, design.seeds), entrants, design


def _check_preprocess(preprocess: Any) -> None:
    is_transformer = all(hasattr(preprocess, name) for name in ("fit_transform", "transform", "get_params"))
    if preprocess is not None and (isinstance(preprocess, type) or not is_transformer):
        raise SchemeError(
            f"preprocess must be a transformer, such as StandardScaler(); got {preprocess!r:.80}."
        )


def _target_of(models: Sequence[Learner]) -> Hashable:
    named = (model.get_params()[path] for model in models for path in params_named(model, "target_domain"))
    targets = list(dict.fromkeys(target for target in named if target is not None))
    if len(targets) > 1:
        raise DataError(f"The models name different targets, {targets}. Pass the study's as target_domain.")
    return targets[0] if targets else None


def _counts(n_labelled: float | Iterable[float] | None, n_target: int) -> tuple[int, ...]:
    if n_target < 2:
        raise DataError("A study needs two target rows at least: one to train on and one to test on.")
    if n_labelled is None:
        return (min(_USUAL_LABELS, n_target // 2),)
    sizes: Any = (
        n_labelled if isinstance(n_labelled, Iterable) and not isinstance(n_labelled, str) else [n_labelled]
    )
    counts = sorted({count_labelled(size, n_target) for size in sizes})
    if not counts:
        raise DataError("n_labelled is empty. Pass a count, a fraction, or a list of them.")
    return tuple(counts)

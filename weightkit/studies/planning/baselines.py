"""The baselines that a study adds for each distinct learner.

With a source they are target only, pooled and balanced. On one data set there is one: no rules.
"""

from collections.abc import Hashable, Sequence

import attrs
from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import get_tags

from weightkit import schemes
from weightkit.core import Features, Learner, SchemeError, Task
from weightkit.engine.adapter import clone_learner
from weightkit.estimators.auto.categories import linear_encoder, wide_columns
from weightkit.estimators.boosting import VOTING_BOOSTERS, scheme_estimator
from weightkit.estimators.protocol import (
    BASELINES,
    final_step,
    metadata_takers,
    params_named,
    with_final_step,
    wrapped_estimator,
)
from weightkit.estimators.residual.estimators import is_table
from weightkit.studies.planning.fingerprint import identity
from weightkit.studies.planning.methods import (
    MethodSpec,
    encoded,
    is_raw_table,
    method_spec,
    scheme_of,
    schemes_of,
    unused,
)
from weightkit.studies.planning.variants import NO_RULES, without_rules
from weightkit.tables import TableEncoder
from weightkit.tables.silence import reads_tables, silenced


def with_baselines(specs: Sequence[MethodSpec], task: Task, X: Features | None) -> list[MethodSpec]:
    """Return the methods, each linked to the baselines of its learner, and then those baselines.

    The first learner's baselines have the bare names, and replace any method that is one of them already.
    `X` is what the models will get, or None if a transformer comes first.
    """
    estimators_of = _baselines_by_name(specs, task, X)
    learner_of = {name: _learner_identity(found["pooled"]) for name, found in estimators_of.items()}
    first = next(iter(learner_of.values()))
    kept = [each for each in specs if not (_is_baseline(each) and learner_of[each.method.name] == first)]
    kept = kept or list(specs)
    taken = {each.method.name for each in kept}
    names_by_learner: dict[Hashable, tuple[str, ...]] = {}
    baselines = []
    for method, learner in learner_of.items():
        if learner in names_by_learner:
            continue
        suffix = "" if learner == first else f" [{method}]"
        names = tuple(unused(kind + suffix, taken, "baseline") for kind in BASELINES)
        names_by_learner[learner] = names
        for kind, name in zip(BASELINES, names, strict=True):
            baselines.append(method_spec(estimators_of[method][kind], name, role="baseline", baselines=names))
    linked = [_linked(each, *names_by_learner[learner_of[each.method.name]]) for each in kept]
    return linked + baselines


def with_no_rules(specs: Sequence[MethodSpec], task: Task, X: Features | None) -> list[MethodSpec]:
    """Return the methods, each linked to its learner with no rules, and then those baselines.

    A model that runs no scheme has no rules to judge, and gets no baseline.
    """
    taken = {each.method.name for each in specs}
    baselines: dict[Hashable, MethodSpec] = {}
    if is_ablation := specs[0].method.rules is not None:
        ablated = _ablation_baseline(specs, taken)
        baselines[_learner_identity(_with_no_rules(specs[0].estimator, task, X))] = ablated
        specs = [each for each in specs if each.method.name != ablated.method.name]
    linked = []
    for each in specs:
        if is_ablation and each.method.rules is not None:
            linked.append(_linked(each, ablated.method.name))
            continue
        plain = _with_no_rules(each.estimator, task, X)
        if plain is None:
            linked.append(each)
            continue
        learner = _learner_identity(plain)
        if learner not in baselines:
            suffix = f" [{each.method.name}]" if baselines else ""
            name = unused(NO_RULES + suffix, taken, "baseline")
            baselines[learner] = method_spec(plain, name, role="baseline", baselines=(name,))
        linked.append(_linked(each, baselines[learner].method.name))
    return [*linked, *baselines.values()]


def _ablation_baseline(specs: Sequence[MethodSpec], taken: set[str]) -> MethodSpec:
    """Return the ablated scheme less its rules, so that they alone make the gain over it."""
    barest = next(each for each in specs if each.method.rules == ())
    kept = final_step(barest.estimator).get_scheme().rules
    if kept:
        name = unused(NO_RULES, taken, "baseline")
        return method_spec(without_rules(barest.estimator, kept), name, role="baseline", baselines=(name,))
    method = attrs.evolve(barest.method, role="baseline", baselines=(barest.method.name,))
    return MethodSpec(method, barest.estimator)


def _with_no_rules(model: Learner, task: Task, X: Features | None) -> Learner | None:
    """Return the model's learner with no rules; None if the model runs no scheme, or hides its learner."""
    final = final_step(model)
    if hasattr(final, "get_scheme") and hasattr(final, "baselines"):
        return _baselines_of(model, task, X)["pooled"]
    if hasattr(final, "with_scheme") and (scheme := scheme_of(model)) is not None:
        return without_rules(model, scheme.rules)
    if schemes_of(model) and metadata_takers(model, "sample_domain"):  # A search, or another wrapper.
        return _baselines_of(model, task, X).get("pooled")
    return None


def _linked(spec: MethodSpec, *baselines: str) -> MethodSpec:
    return MethodSpec(attrs.evolve(spec.method, baselines=baselines), spec.estimator)


def with_pooled_trees(specs: Sequence[MethodSpec], task: Task) -> list[MethodSpec]:
    """Add gradient-boosted trees on the pooled rows, with each row's domain as a column."""
    trees = scheme_estimator(schemes.gradient_pooled(), task)
    name = unused("pooled_trees", {each.method.name for each in specs}, "baseline")
    first = next((each.method.baselines for each in specs if each.method.role == "baseline"), ())
    return [*specs, method_spec(trees, name, role="baseline", baselines=first)]


def _baselines_by_name(
    specs: Sequence[MethodSpec], task: Task, X: Features | None
) -> dict[str, dict[str, Learner]]:
    """Return each method's baselines, beginning with the methods that have a ``baselines()`` of their own.

    A method that hides its learner gets those of the first method that does not.
    """
    ordered = sorted(specs, key=lambda each: not hasattr(final_step(each.estimator), "baselines"))
    found = {each.method.name: _baselines_of(each.estimator, task, X) for each in ordered}
    is_raw = is_raw_table(X)
    default = {name: encoded(model, is_raw) for name, model in VOTING_BOOSTERS[task]().baselines().items()}
    first = next(filter(None, found.values()), default)
    return {name: baselines or first for name, baselines in found.items()}


def _baselines_of(model: Learner, task: Task, X: Features | None) -> dict[str, Learner]:
    """Return the baselines on the model's learner; none for a transfer method that hides its learner."""
    if isinstance(model, Pipeline):
        found = _baselines_of(final_step(model), task, X if len(model) == 1 else None)
        return {name: with_final_step(model, baseline) for name, baseline in found.items()}
    if hasattr(model, "baselines"):
        found = dict(model.baselines())
        if not found.keys() >= set(BASELINES):
            raise SchemeError(
                f"{type(model).__name__}.baselines() must have the keys {BASELINES}; got {tuple(found)}."
            )
        if _encodes_for_its_learner(model, found["pooled"], X):
            encoder = _encoder_for(X)
            found = {name: make_pipeline(clone(encoder), baseline) for name, baseline in found.items()}
        return found
    if not metadata_takers(model, "sample_domain"):
        return {name: scheme_estimator(name, task, model) for name in BASELINES}
    inner = wrapped_estimator(model)
    return {} if inner is None else _baselines_of(inner, task, X)


def _encodes_for_its_learner(model: Learner, baseline: Learner, X: Features | None) -> bool:
    """Return whether the model prepares X itself. A baseline without that step would flatter it."""
    if not _takes_text(model) or _takes_text(baseline):
        return False
    # A table of plain numbers needs no encoding, but the automatic estimators scale it.
    return is_raw_table(X) or (reads_tables(model) and (X is None or is_table(X)))


def _encoder_for(X: Features | None) -> Learner:
    """Return an unfitted encoder that keeps every category of X, as the automatic estimators do."""
    if not is_raw_table(X):
        return TableEncoder().set_output(transform="default")
    fitted = silenced(TableEncoder("tree")).fit(X)
    return linear_encoder(fitted.n_features_in_, wide_columns(fitted))


def _learner_identity(baseline: Learner) -> Hashable:
    """Identify a baseline's learner, apart from the parameters that the study sets itself."""
    unset = dict.fromkeys(params_named(baseline, "random_state", "target_domain"))
    copy = clone_learner(baseline)
    copy.set_params(**unset)
    if isinstance(copy, Pipeline):  # Its last step still has the name of the model that it replaced.
        return identity([step for _, step in copy.steps])
    return identity(copy)


def _takes_text(model: Learner) -> bool:
    return hasattr(model, "__sklearn_tags__") and bool(get_tags(model).input_tags.string)


def _is_baseline(spec: MethodSpec) -> bool:
    name, final = spec.method.name, final_step(spec.estimator)
    return name in BASELINES and getattr(final, "scheme", None) in (name, getattr(schemes, name)())

"""The public conformance checks, one for each kind of component."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import partial
from itertools import chain
from typing import Any, TypeAlias, TypeVar

from weightkit.core import Labels, Learner, RegistryError, Rule, SchemeError
from weightkit.core.errors import choices
from weightkit.engine.adapter import metadata_takers
from weightkit.registry import Candidate, default_registry
from weightkit.registry.component import Kind, kind_of_class
from weightkit.scheme import Scheme
from weightkit.testing.columns import Pools, read_pools
from weightkit.testing.estimator_laws import EstimatorChecker
from weightkit.testing.laws import LAWS, Checker
from weightkit.testing.learner_laws import LearnerChecker
from weightkit.testing.level_laws import rule_checker
from weightkit.testing.part_laws import PartChecker
from weightkit.testing.scheme_laws import SchemeChecker

Skip: TypeAlias = Mapping[str, str] | None
_Test = TypeVar("_Test", bound=Callable[..., Any])

_CHECKERS: dict[Kind, Callable[[Any, Mapping[str, Labels]], Checker]] = {
    "rule": rule_checker,
    "part": PartChecker,
    "learner": LearnerChecker,
    "scheme": SchemeChecker,
}
# Once one of these is broken, the laws after it would fail for that reason alone.
_FOUNDATIONS = ("signature", "valid_output", "deterministic")


def check_rule(
    rule: Rule, *, beside: Mapping[str, Rule] | None = None, side: Pools = None, skip: Skip = None
) -> None:
    """Run a rule on small data sets of each task it suits, and assert that it obeys every law.

    It runs in both kinds of boosting: with members that vote, and in a stagewise sum.
    The laws are ``valid_output``, ``untouched``, ``deterministic``, ``row_order``, ``pickle``,
    ``scheme_file``, ``zero_stays_zero``, ``inert``, ``principle`` and ``needs``; a `Level` also has
    ``level``, ``memory``, ``fixed`` and ``per_batch``. The rule need not be registered.

    Parameters
    ----------
    rule : Rule
    beside : mapping from name to rule, optional
        The other rules that `round.term` can name. By default ``"error"`` and ``"gap"``, as in gapBoost.
    side : mapping from name to list, optional
        For a side column, the values to draw from. Any other that the rule `needs` holds the numbers 1 to 4,
        except ``"first_label"``, which holds labels.
    skip : mapping from law to reason, optional
        The laws not to check.

    Raises
    ------
    AssertionError
        Names each law that is broken, the data on which it broke, and the cure.

    Warns
    -----
    TransferWarning
        If a `Factor` that claims no principle leaves the weight on a few rows within 200 rounds, and so
        should probably be a `Level`. To `skip`, this is the law ``effective_size``.

    Examples
    --------
    >>> import attrs
    >>> import numpy as np
    >>> from weightkit.rules import Clip, Constraint
    >>> check_rule(Clip())
    >>> @attrs.frozen
    ... class Floor(Constraint):
    ...     def project(self, log_weights, round):
    ...         return np.maximum(log_weights, -10)
    >>> check_rule(Floor())
    Traceback (most recent call last):
    AssertionError: Floor() breaks the law 'zero_stays_zero' (a weight of zero stays zero). ...
    """
    _require_kind(rule, "rule")
    _assert_laws([rule_checker(rule, read_pools(side), beside)], _skipped(skip))


def check_part(part: object, *, side: Pools = None, skip: Skip = None) -> None:
    """Assert that a part obeys every law, in each slot that it can fill.

    The laws are ``valid_output``, ``untouched``, ``deterministic``, ``row_order``, ``pickle``,
    ``scheme_file`` and, for initial weights, ``weights_count``. `side` and `skip` are as in `check_rule`.

    Examples
    --------
    >>> from weightkit.parts import TargetShare
    >>> check_part(TargetShare(0.8))
    """
    _assert_laws(_checkers(part, "part", side), _skipped(skip))


def check_learner(learner: Learner, *, skip: Skip = None) -> None:
    """Assert that a base learner obeys every law, fitted on all rows and on each domain alone.

    The laws are ``valid_output``, ``untouched``, ``deterministic``, ``pickle``, ``weights_count`` and, if
    it has a `prepare` method, ``prepared``. A learner whose prepared fit is meant to differ from its plain
    one says why in the class attribute `waiver`. `skip` is as in `check_rule`.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> check_learner(GaussianNB())
    """
    _assert_laws(_checkers(learner, "learner"), _skipped(skip))


def check_scheme(scheme: Scheme, *, side: Pools = None, skip: Skip = None) -> None:
    """Check each rule and part that is not built in, then assert that the scheme obeys the laws as a whole.

    Those are ``valid_output``, ``untouched``, ``deterministic``, ``row_order``, ``pickle``,
    ``scheme_file`` and ``no_past``. `side` and `skip` are as in `check_rule`.

    Examples
    --------
    >>> from weightkit.schemes import pooled
    >>> check_scheme(pooled())
    """
    _assert_laws(_checkers(scheme, "scheme", side), _skipped(skip))


def check_transfer_estimator(
    estimator: Learner, *, side: Pools = None, skip: Skip | Collection[str] = None
) -> None:
    """Fit an estimator on a small task, and assert that studies, averages and diagnostics can rely on it.

    The laws are ``signature``, ``valid_output``, ``untouched``, ``deterministic``, ``pickle``,
    ``domain_codes``, ``row_order``, ``zero_weight``, ``groups_and_time``, ``attributes``, ``methods`` and, if
    `fit` takes it, ``side``. scikit-learn's `check_estimator` covers the conventions that have nothing to do
    with transfer.

    Parameters
    ----------
    estimator : classifier or regressor, or a pipeline that ends in one
        It is cloned, never fitted itself.
    side : mapping from name to list, optional
        As in `check_rule`.
    skip : mapping from law to reason, or list of laws, optional
        The laws not to check.

    Raises
    ------
    AssertionError
        Names each law that is broken, and how.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> from weightkit import BoostingRegressor
    >>> check_transfer_estimator(BoostingRegressor("balanced"))
    >>> check_transfer_estimator(Ridge())
    Traceback (most recent call last):
    AssertionError: Ridge() breaks the law 'signature' (...). fit must take sample_domain.
    """
    if isinstance(estimator, type):
        raise SchemeError(f"Pass an instance, as in {estimator.__name__}(), and not the class.")
    reasons = dict.fromkeys([skip] if isinstance(skip, str) else skip or (), "")
    skipped = _skipped(reasons, (*EstimatorChecker.laws, "side"))
    _assert_laws([EstimatorChecker(estimator, read_pools(side))], skipped)


def check_component(component: object, side: Pools = None) -> None:
    """Run the check for whichever kind of component this is."""
    _assert_laws(_checkers(component, side=side))


def parametrize_with_checks(
    components: Iterable[object] | str, *, side: Pools = None, skip: Skip = None
) -> Callable[[_Test], _Test]:
    """Return a pytest decorator that runs a test once for each law of each component.

    Parameters
    ----------
    components : list of rules, parts, learners and schemes, or str
        A string names an installed plugin, whose components must all build from their default settings.
    side : mapping from name to list, optional
        As in `check_rule`.
    skip : mapping from law to reason, optional
        These laws are reported as skipped. ``"transfer_estimator"`` stands for all of a transfer estimator's.

    Examples
    --------
    >>> from weightkit.rules import Clip
    >>> @parametrize_with_checks([Clip(), Clip(exact=True)])
    ... def test_laws(check):
    ...     check()
    """
    import pytest

    reasons = _skipped(skip)
    if isinstance(components, str):
        components = _installed(components)
    checks = []
    for checker in chain.from_iterable(_checkers(component, side=side) for component in components):
        for law in checker.laws:
            reason = reasons.get(law)
            if isinstance(checker, EstimatorChecker):
                reason = reasons.get("transfer_estimator", reason)
            marks = [] if reason is None else [pytest.mark.skip(reason=reason)]
            checks.append(pytest.param(partial(checker.check, law), id=f"{checker.label}-{law}", marks=marks))
    return pytest.mark.parametrize("check", checks)


def _assert_laws(checkers: Iterable[Checker], skipped: Collection[str] = ()) -> None:
    """Raise one `AssertionError` with every law that the first faulty component breaks."""
    __tracebackhide__ = True
    for checker in checkers:
        failures: list[AssertionError] = []
        for law in (law for law in checker.laws if law not in skipped):
            if failures and law == "effective_size":  # A broken rule needs mending before it needs advice.
                continue
            try:
                checker.check(law)
            except AssertionError as failure:
                failures.append(failure)
                if law in _FOUNDATIONS:
                    break
        if failures:
            raise AssertionError("\n".join(map(str, failures))) from failures[0].__cause__


def _checkers(component: object, wanted: Kind | None = None, side: Pools = None) -> list[Checker]:
    pools = read_pools(side)
    if wanted is None and isinstance(component, Candidate):
        model = component.estimator
        if isinstance(model, str):
            model = default_registry().get(model).build()
        if not isinstance(model, Candidate | Scheme) and metadata_takers(model, "sample_domain"):
            return [EstimatorChecker(model, pools)]
        return _checkers(model, side=side)
    checker = _CHECKERS[_require_kind(component, wanted)](component, pools)
    return [*checker.inner_checkers(), checker] if isinstance(checker, SchemeChecker) else [checker]


def _require_kind(component: object, wanted: Kind | None) -> Kind:
    kind = kind_of_class(type(component))
    if kind is None or wanted not in (None, kind):
        if isinstance(component, type):
            cure = f"Call it: {component.__name__}()."
        else:
            cure = f"Use check_{kind}." if kind else "It lacks the methods of one."
        raise AssertionError(
            f"{component!r:.80} is not a {wanted or 'rule, part, learner or scheme'}. {cure}"
        )
    return kind


def _skipped(skip: Skip, known: Collection[str] = LAWS) -> Mapping[str, str]:
    """Check `skip`, and return the reason for each law that it waives."""
    if not isinstance(skip, Mapping | None):
        raise SchemeError(f"skip must map each law to the reason for skipping it; got {skip!r:.60}.")
    for law in skip or ():
        if law not in known:
            raise SchemeError(f"There is no law named {law!r}. {choices(law, known)}")
    return skip or {}


def _installed(plugin: str) -> Iterator[object]:
    components, failures = default_registry().of_plugin(plugin)
    if failures:
        raise RegistryError("\n".join(f"Could not use {failure}" for failure in failures))
    return (component.build() for component in components)

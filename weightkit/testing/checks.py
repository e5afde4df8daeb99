"""The public conformance checks, one for each kind of component."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeAlias, TypeVar

import attrs

from weightkit.core import Learner, RegistryError, Rule, SchemeError
from weightkit.core.errors import choices
from weightkit.engine.adapter import metadata_takers
from weightkit.registry import Candidate, default_registry
from weightkit.registry.component import Kind, cause_of, kind_of_class
from weightkit.scheme import Scheme, describe
from weightkit.testing.estimator_checks import check_transfer_estimator
from weightkit.testing.laws import LAWS, Checker, LawViolation
from weightkit.testing.learner_laws import LearnerChecker
from weightkit.testing.part_laws import PartChecker
from weightkit.testing.rule_laws import RuleChecker
from weightkit.testing.scheme_laws import SchemeChecker

Skip: TypeAlias = Mapping[str, str] | None
_Test = TypeVar("_Test", bound=Callable[..., Any])

_CHECKERS: dict[Kind, Callable[[Any], Checker]] = {
    "rule": RuleChecker,
    "part": PartChecker,
    "learner": LearnerChecker,
    "scheme": SchemeChecker,
}
# Once one of these is broken, the laws after it would fail for that reason alone.
_FOUNDATIONS = ("valid_output", "deterministic")


def check_rule(rule: Rule, *, beside: Mapping[str, Rule] | None = None, skip: Skip = None) -> None:
    """Run a rule on small data sets of each task it suits, and assert that it obeys every law.

    It runs in both kinds of boosting: with members that vote, and in a stagewise sum.
    The laws are ``valid_output``, ``untouched``, ``deterministic``, ``row_order``, ``pickle``,
    ``scheme_file``, ``zero_stays_zero``, ``inert`` and ``principle``. The rule need not be registered.

    Parameters
    ----------
    rule : Rule
    beside : mapping from name to rule, optional
        The other rules that `round.term` can name. By default ``"error"`` and ``"gap"``, as in gapBoost.
    skip : mapping from law to reason, optional
        The laws not to check.

    Raises
    ------
    AssertionError
        Names each law that is broken, the data on which it broke, and the cure.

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
    _judge([RuleChecker(rule, beside)], skip)


def check_part(part: object, *, skip: Skip = None) -> None:
    """Assert that a part obeys every law, in each slot that it can fill.

    The laws are ``valid_output``, ``untouched``, ``deterministic``, ``row_order``, ``pickle``,
    ``scheme_file`` and, for initial weights, ``weights_count``. `skip` is as in `check_rule`.

    Examples
    --------
    >>> from weightkit.parts import TargetShare
    >>> check_part(TargetShare(0.8))
    """
    _judge(_checkers(part, "part"), skip)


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
    _judge(_checkers(learner, "learner"), skip)


def check_scheme(scheme: Scheme, *, skip: Skip = None) -> None:
    """Check each rule and part that is not built in, then assert that the scheme obeys the laws as a whole.

    Those are ``valid_output``, ``untouched``, ``deterministic``, ``row_order``, ``pickle`` and
    ``scheme_file``. `skip` is as in `check_rule`.

    Examples
    --------
    >>> from weightkit.schemes import pooled
    >>> check_scheme(pooled())
    """
    _judge(_checkers(scheme, "scheme"), skip)


def check_component(component: object) -> None:
    """Run the check for whichever kind of component this is."""
    _judge(_checkers(component), None)


def parametrize_with_checks(
    components: Iterable[object] | str, *, skip: Skip = None
) -> Callable[[_Test], _Test]:
    """Return a pytest decorator that runs a test once for each law of each component.

    Parameters
    ----------
    components : list of rules, parts, learners and schemes, or str
        A string names an installed plugin, whose components must all build from their default settings.
    skip : mapping from law to reason, optional
        These laws are reported as skipped.

    Examples
    --------
    >>> from weightkit.rules import Clip
    >>> @parametrize_with_checks([Clip(), Clip(exact=True)])
    ... def test_laws(check):
    ...     check()
    """
    import pytest

    reasons = _reasons(skip)
    if isinstance(components, str):
        components = _installed(components)
    checks = [
        pytest.param(
            _Check(checker, law),
            id=f"{_brief(checker.subject)}-{law}",
            marks=[pytest.mark.skip(reason=reasons[law])] if law in reasons else [],
        )
        for component in components
        for checker in _checkers(component)
        for law in checker.laws
    ]
    return pytest.mark.parametrize("check", checks)


class _EstimatorChecker(Checker):
    """Runs `check_transfer_estimator` as one law, for a plugin's candidate."""

    laws = ("transfer_estimator",)

    def transfer_estimator(self) -> None:
        check_transfer_estimator(self.subject)


@attrs.frozen
class _Check:
    checker: Checker
    law: str

    def __call__(self) -> None:
        __tracebackhide__ = True
        try:
            getattr(self.checker, self.law)()
        except LawViolation as violation:
            raise self._failure(violation.law or self.law, str(violation)) from violation.__cause__
        except Exception as error:
            raise self._failure(self.law, cause_of(error)) from error

    def _failure(self, law: str, detail: str) -> AssertionError:
        return AssertionError(
            f"{_brief(self.checker.subject)} breaks the law {law!r} ({LAWS[law]}). {detail}"
        )


def _judge(checkers: Iterable[Checker], skip: Skip) -> None:
    __tracebackhide__ = True
    reasons = _reasons(skip)
    for checker in checkers:
        failures = []
        for law in (law for law in checker.laws if law not in reasons):
            try:
                _Check(checker, law)()
            except AssertionError as failure:
                failures.append(failure)
                if law in _FOUNDATIONS:
                    break
        if failures:
            raise AssertionError("\n".join(map(str, failures))) from failures[0].__cause__


def _checkers(component: object, wanted: Kind | None = None) -> list[Checker]:
    if wanted is None and isinstance(component, Candidate):
        inner = component.estimator
        inner = default_registry().get(inner).build() if isinstance(inner, str) else inner
        is_transfer = not isinstance(inner, Candidate | Scheme) and metadata_takers(inner, "sample_domain")
        return [_EstimatorChecker(inner)] if is_transfer else _checkers(inner)
    checker = _CHECKERS[_require_kind(component, wanted)](component)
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


def _reasons(skip: Skip) -> Mapping[str, str]:
    if not isinstance(skip, Mapping | None):
        raise SchemeError(f"skip must map each law to the reason for skipping it; got {skip!r:.60}.")
    for law in skip or ():
        if law not in LAWS:
            raise SchemeError(f"There is no law named {law!r}. {choices(law, LAWS)}")
    return skip or {}


def _installed(plugin: str) -> Iterator[object]:
    components, failures = default_registry().of_plugin(plugin)
    if failures:
        raise RegistryError("\n".join(f"Could not use {failure}" for failure in failures))
    return (component.build() for component in components)


def _brief(component: object) -> str:
    if isinstance(component, Scheme):
        return f"Scheme({', '.join(component.rules)})"
    # The default repr holds an address, which would make a test's name differ between processes.
    has_repr = type(component).__repr__ is not object.__repr__
    return " ".join(describe(component).split()) if has_repr else f"{type(component).__name__}()"

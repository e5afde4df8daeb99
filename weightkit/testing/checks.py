"""The checks: each puts one component before its laws."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeAlias, TypeVar

import attrs

from weightkit.core import Learner, RegistryError, Rule, SchemeError
from weightkit.core.errors import choices
from weightkit.registry import default_registry
from weightkit.registry.component import Kind, cause_of, kind_of_class
from weightkit.scheme import Scheme, describe
from weightkit.testing.learner_trial import LearnerTrial
from weightkit.testing.part_trial import PartTrial
from weightkit.testing.rule_trial import RuleTrial
from weightkit.testing.scheme_trial import SchemeTrial
from weightkit.testing.trial import LAWS, Breach, Trial

Skip: TypeAlias = Mapping[str, str] | None
_Test = TypeVar("_Test", bound=Callable[..., Any])

_TRIALS: dict[Kind, Callable[[Any], Trial]] = {
    "rule": RuleTrial,
    "part": PartTrial,
    "learner": LearnerTrial,
    "scheme": SchemeTrial,
}
# Once one of these is broken, the laws after it would fail for that reason alone.
_FOUNDATIONS = ("valid_output", "deterministic")


def check_rule(rule: Rule, *, beside: Mapping[str, Rule] | None = None, skip: Skip = None) -> None:
    """Run a rule on small data sets of each task it suits, and assert that it obeys every law.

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
    _judge([RuleTrial(rule, beside)], skip)


def check_part(part: object, *, skip: Skip = None) -> None:
    """Assert that a part obeys every law, in each slot that it can fill.

    The laws are ``valid_output``, ``untouched``, ``deterministic``, ``row_order``, ``pickle``,
    ``scheme_file`` and, for initial weights, ``weights_count``. `skip` is as in `check_rule`.

    Examples
    --------
    >>> from weightkit.parts import TargetShare
    >>> check_part(TargetShare(0.8))
    """
    _judge(_trials(part, "part"), skip)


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
    _judge(_trials(learner, "learner"), skip)


def check_scheme(scheme: Scheme, *, skip: Skip = None) -> None:
    """Check each rule and part that is not built in, then assert that the scheme obeys the laws as a whole.

    Those are ``valid_output``, ``untouched``, ``deterministic``, ``row_order``, ``pickle`` and
    ``scheme_file``. `skip` is as in `check_rule`.

    Examples
    --------
    >>> from weightkit.schemes import pooled
    >>> check_scheme(pooled())
    """
    _judge(_trials(scheme, "scheme"), skip)


def check_component(component: object) -> None:
    """Run the check for whichever kind of component this is."""
    _judge(_trials(component), None)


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
            _Check(trial, law),
            id=f"{_brief(trial.subject)}-{law}",
            marks=[pytest.mark.skip(reason=reasons[law])] if law in reasons else [],
        )
        for component in components
        for trial in _trials(component)
        for law in trial.laws
    ]
    return pytest.mark.parametrize("check", checks)


@attrs.frozen
class _Check:
    trial: Trial
    law: str

    def __call__(self) -> None:
        __tracebackhide__ = True
        try:
            getattr(self.trial, self.law)()
        except Breach as breach:
            raise self._failure(breach.law or self.law, str(breach)) from breach.__cause__
        except Exception as error:
            raise self._failure(self.law, cause_of(error)) from error

    def _failure(self, law: str, detail: str) -> AssertionError:
        return AssertionError(f"{_brief(self.trial.subject)} breaks the law {law!r} ({LAWS[law]}). {detail}")


def _judge(trials: Iterable[Trial], skip: Skip) -> None:
    __tracebackhide__ = True
    reasons = _reasons(skip)
    for trial in trials:
        failures = []
        for law in (law for law in trial.laws if law not in reasons):
            try:
                _Check(trial, law)()
            except AssertionError as failure:
                failures.append(failure)
                if law in _FOUNDATIONS:
                    break
        if failures:
            raise AssertionError("\n".join(map(str, failures))) from failures[0].__cause__


def _trials(component: object, wanted: Kind | None = None) -> list[Trial]:
    trial = _TRIALS[_require_kind(component, wanted)](component)
    return [*trial.inner_trials(), trial] if isinstance(trial, SchemeTrial) else [trial]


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

"""An algorithm as a frozen value: ordered, named rules, and one part in each slot."""

import re
from collections.abc import ItemsView, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

import attrs

from weightkit import parts
from weightkit.core import Rule, SchemeError, Task
from weightkit.core.errors import choices
from weightkit.core.rule import hooks_of, needs_of, tasks_of
from weightkit.core.sample import ANY_TASK
from weightkit.core.side import MissingColumnError
from weightkit.core.slots import SLOTS, Combiner, Error, Initial, Loss, Member, Stop, Trainer, Vote, fills
from weightkit.migrations import fill_new_fields


def snake_case(kind: type) -> str:
    """Return a class's name in snake case: ``gap_penalty`` for `GapPenalty`."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", kind.__name__).lower().strip("_")


def describe(component: object) -> str:
    """Write a rule or part as the call that builds it, without the settings left at their defaults."""
    kind = type(component)
    if not attrs.has(kind) or isinstance(component, Scheme):
        return repr(component)
    fields = sorted((field for field in attrs.fields(kind) if field.init), key=lambda field: field.kw_only)
    values = ((field, describe(getattr(component, field.name))) for field in fields)
    changed = (f"{field.alias}={value}" for field, value in values if value != describe(field.default))
    return f"{kind.__name__}({', '.join(changed)})"


@attrs.frozen(repr=False)
class Rules(Mapping[str, Rule]):
    """A scheme's rules by name: a frozen mapping whose order counts."""

    _pairs: tuple[tuple[str, Rule], ...]

    @cached_property
    def before_rounds(self) -> Mapping[str, Rule]:
        """The rules that act once, before the first round."""
        return {name: rule for name, rule in self._pairs if hooks_of(rule).precedes_rounds}

    @cached_property
    def in_rounds(self) -> Mapping[str, Rule]:
        """The rules that act in every round."""
        return {name: rule for name, rule in self._pairs if name not in self.before_rounds}

    def __getitem__(self, name: str) -> Rule:
        return dict(self._pairs)[name]

    def __iter__(self) -> Iterator[str]:
        return (name for name, _ in self._pairs)

    def items(self) -> ItemsView[str, Rule]:
        return dict(self._pairs).items()  # The inherited view would look each rule up anew, in every round.

    def __len__(self) -> int:
        return len(self._pairs)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Mapping) and self._pairs == tuple(other.items())

    def __hash__(self) -> int:
        return hash(self._pairs)

    def __repr__(self) -> str:
        return repr(dict(self._pairs))


def _named(rules: Mapping[str, Rule] | Iterable[Rule]) -> Rules:
    if isinstance(rules, str) or not isinstance(rules, Iterable):
        raise SchemeError(f"rules must be a mapping from name to rule, or a list of rules; got {rules!r}.")
    named = dict(rules) if isinstance(rules, Mapping) else _name_by_class(rules)
    for name, rule in named.items():
        if isinstance(rule, type):
            raise SchemeError(f"Rule {name!r} is the class {rule.__name__}. Call it: {rule.__name__}().")
        if not isinstance(rule, Rule):
            raise SchemeError(
                f"{rule!r} is not a rule. Subclass Factor, Level or Constraint, or define start and update."
            )
        if not callable(rule.start):
            raise SchemeError(f"Rule {name!r} has a setting named start, which hides its method. Rename it.")
        if not isinstance(name, str) or not name or "__" in name:
            raise SchemeError(f"A rule's name must be text without '__', which grids use; got {name!r}.")
    return Rules(tuple(named.items()))


def _name_by_class(rules: Iterable[Rule]) -> dict[str, Rule]:
    named: dict[str, Rule] = {}
    for rule in rules:
        name = stem = vars(type(rule)).get("default_name") or snake_case(type(rule))
        repeat = 1
        while name in named:
            repeat += 1
            name = f"{stem}_{repeat}"
        named[name] = rule
    return named


@attrs.frozen(repr=False)
class Scheme:
    """A boosting algorithm: rules that move the weights, and parts that settle everything else.

    Parameters
    ----------
    rules : mapping from name to rule, or list of rules
        Applied in order in each round. In a list, a rule is named by its class's `default_name`, or else
        by the class's name in snake case.
    initial, trainer, member, loss, error, vote, stop, combiner : parts
        One part from `weightkit.parts`, or your own, for each slot. The defaults are AdaBoost's for
        classification, except that boosting stops only when nothing can change.
    counterpart : str, optional
        The scheme to suggest when this one is used on the wrong kind of task. Not part of its value.

    Examples
    --------
    >>> from weightkit.rules import Clip, ErrorUpweight, GapPenalty
    >>> scheme = Scheme([ErrorUpweight(), GapPenalty(rho=-1.0), Clip()])
    >>> scheme.without("error").replace(clip=Clip(0.1))
    Scheme(rules={'gap': GapPenalty(rho=-1.0), 'clip': Clip(cap=0.1)})
    """

    rules: Rules = attrs.field(default=Rules(()), converter=_named)
    initial: Initial = attrs.field(default=parts.Uniform(), validator=fills("initial"), kw_only=True)
    trainer: Trainer = attrs.field(default=parts.Weighted(), validator=fills("trainer"), kw_only=True)
    member: Member = attrs.field(default=parts.JointFit(), validator=fills("member"), kw_only=True)
    loss: Loss = attrs.field(default=parts.ZeroOneLoss(), validator=fills("loss"), kw_only=True)
    error: Error = attrs.field(default=parts.OverallError(), validator=fills("error"), kw_only=True)
    vote: Vote = attrs.field(default=parts.LogOddsVote(), validator=fills("vote"), kw_only=True)
    stop: Stop = attrs.field(default=parts.WhenSettled(), validator=fills("stop"), kw_only=True)
    combiner: Combiner = attrs.field(default=parts.WeightedVote(), validator=fills("combiner"), kw_only=True)
    counterpart: str | None = attrs.field(default=None, eq=False, kw_only=True)

    @property
    def slots(self) -> dict[str, Any]:
        """The part in each slot."""
        return {slot: getattr(self, slot) for slot in SLOTS}

    @property
    def tasks(self) -> frozenset[Task]:
        """The kinds of task that all of its rules and parts suit."""
        return ANY_TASK.intersection(*map(tasks_of, [*self.rules.values(), *self.slots.values()]))

    @property
    def needs(self) -> tuple[str, ...]:
        """The side columns that its rules and parts read."""
        components = [*self.rules.values(), *self.slots.values()]
        return tuple(dict.fromkeys(column for each in components for column in needs_of(each)))

    @property
    def is_stagewise(self) -> bool:
        """Whether it is a gradient scheme: one whose combiner is `StagewiseSum`."""
        return isinstance(self.combiner, parts.StagewiseSum)

    def without(self, *names: str) -> "Scheme":
        """Return the scheme without the named rules."""
        self._require(names)
        return attrs.evolve(
            self, rules={name: rule for name, rule in self.rules.items() if name not in names}
        )

    def replace(self, /, **rules: Rule) -> "Scheme":
        """Return the scheme with other rules under existing names, in the same places."""
        self._require(rules, " To add a rule, use with_rule.")
        return attrs.evolve(self, rules={**self.rules, **rules})

    def with_rule(self, name: str, rule: Rule, *, before: str | None = None) -> "Scheme":
        """Return the scheme with one more rule: last, or just ahead of the rule named `before`."""
        if name in self.rules:
            raise SchemeError(f"The scheme already has a rule named {name!r}. Use replace, or another name.")
        pairs = list(self.rules.items())
        self._require([] if before is None else [before])
        pairs.insert(len(pairs) if before is None else list(self.rules).index(before), (name, rule))
        return attrs.evolve(self, rules=dict(pairs))

    def check_task(self, task: Task) -> None:
        """Raise a `SchemeError` that names the cure, unless the scheme suits `task`."""
        components = [*self.rules.items(), *self.slots.items()]
        unsuited = [f"{name}={describe(part)}" for name, part in components if task not in tasks_of(part)]
        if unsuited:
            cure = f"Use the scheme {self.counterpart!r}, or replace" if self.counterpart else "Replace"
            message = f"This scheme does not suit {task}. {cure} {' and '.join(unsuited)}."
            if any(task not in tasks_of(part) for part in self.slots.values()):
                message += " NaturalLoss and WeightedMean, in weightkit.parts, suit both kinds of task."
            raise SchemeError(message)

    def check_side(self, side: Mapping[str, Any]) -> None:
        """Raise a `DataError` that names the cure, unless `side` has every column that the scheme needs."""
        for kind, components in (("rule", self.rules), ("part", self.slots)):
            for name, component in components.items():
                if missing := [column for column in needs_of(component) if column not in side]:
                    raise MissingColumnError(
                        f"The {kind} {name!r} ({type(component).__name__}) needs the side column "
                        f"{missing[0]!r}. Pass side={{{missing[0]!r}: values}}, with one value per row, or "
                        f"--side {missing[0]} to a command. Given: {', '.join(map(repr, side)) or 'none'}."
                    )

    def as_stagewise(self) -> "Scheme":
        """Return the same rules as a gradient scheme, or raise a `SchemeError` that names what cannot be.

        A sum has one member and no ballot, so `member`, `vote` and `combiner` must be the defaults (or the
        combiner `WeightedMean`). Any other part is accepted unless its class sets ``suits_sums = False``.
        The default loss becomes `NaturalLoss`, which suits regression too.

        Examples
        --------
        >>> Scheme().as_stagewise()
        Scheme(rules={}, loss=NaturalLoss(), combiner=StagewiseSum())
        """
        usual = Scheme()
        allowed: dict[str, list[object]] = {
            "member": [usual.member],
            "vote": [usual.vote],
            "combiner": [usual.combiner, parts.WeightedMean(), parts.StagewiseSum()],
        }
        unsuited = [
            f"{slot}={describe(part)}"
            for slot, part in self.slots.items()
            if not (part in allowed[slot] if slot in allowed else getattr(part, "suits_sums", True))
        ]
        if unsuited:
            raise SchemeError(
                f"This scheme cannot run as a stagewise sum, where {' and '.join(unsuited)} would mean "
                "nothing. Keep its rules alone, as Scheme(scheme.rules), or use BoostingClassifier or "
                "BoostingRegressor. The plain gradient schemes are 'gradient_pooled' and "
                "'gradient_fine_tuning'."
            )
        loss = parts.NaturalLoss() if self.loss == usual.loss else self.loss
        return attrs.evolve(self, loss=loss, combiner=parts.StagewiseSum())

    def __repr__(self) -> str:
        rules = ", ".join(f"{name!r}: {describe(rule)}" for name, rule in self.rules.items())
        return f"Scheme({', '.join([f'rules={{{rules}}}', *self._changed_slots()])})"

    def __str__(self) -> str:
        rules = "".join(f"        {name!r}: {describe(rule)},\n" for name, rule in self.rules.items())
        arguments = [f"rules={{\n{rules}    }}" if rules else "rules={}", *self._changed_slots()]
        return "Scheme(\n" + "".join(f"    {argument},\n" for argument in arguments) + ")"

    def __getstate__(self) -> dict[str, Any]:
        return attrs.asdict(self, recurse=False)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Restore the scheme. A plugin's rule or part may have gained a field since it was stored."""
        for name, value in state.items():
            object.__setattr__(self, name, value)
        for component in (*state.values(), *self.rules.values()):
            fill_new_fields(component)

    def _changed_slots(self) -> list[str]:
        defaults = Scheme().slots
        return [f"{slot}={describe(part)}" for slot, part in self.slots.items() if part != defaults[slot]]

    def _require(self, names: Iterable[str], cure: str = "") -> None:
        for name in names:
            if name not in self.rules:
                raise SchemeError(f"The scheme has no rule named {name!r}. {choices(name, self.rules)}{cure}")

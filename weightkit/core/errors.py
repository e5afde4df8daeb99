"""The errors and the warning that weightkit raises."""

from collections.abc import Iterable
from difflib import get_close_matches


class WeightkitError(ValueError):
    """Base of weightkit's errors. The message names the cause and the cure."""


class DataError(WeightkitError):
    """The rows, labels, weights or domains cannot be used as given."""


class SchemeError(WeightkitError):
    """A scheme, or a setting of one of its rules or parts, is invalid."""


class NotGivenError(SchemeError):
    """A rule read what the user's own training loop does not supply. The message follows "needs"."""

    @classmethod
    def of_labels(cls, what: str) -> "NotGivenError":
        """Return the error for reading `what` in a loop with no labels."""
        return cls(
            f"{what}. With no labels, a rule gets only log_loss and side columns. Pass y, or remove it."
        )


class WeightError(WeightkitError):
    """A rule or part returned something that is not a valid set of weights."""


class RegistryError(WeightkitError):
    """A component's name is unknown or ambiguous."""


class FormatError(WeightkitError):
    """A stored file cannot be read or written."""


class DependencyError(WeightkitError):
    """A library that this feature needs cannot be loaded. Everything else still works."""


class EmptyFitError(WeightkitError):
    """A learner was asked for on rows that hold no weight. The engine skips the rule that asked."""


class TransferWarning(UserWarning):
    """The fit finished, but its result should not be taken at face value."""


def choices(wanted: object, valid: Iterable[object], *, most: int = 20) -> str:
    """Return the advice for a mistyped name: the near matches, then every valid name."""
    names = [str(name) for name in valid]
    near = get_close_matches(str(wanted), names)
    hint = f"Did you mean {' or '.join(map(repr, near))}? " if near else ""
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return f"{hint}Choose from: {', '.join(names[:most]) or '(none)'}{rest}."

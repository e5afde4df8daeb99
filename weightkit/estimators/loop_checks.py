"""Telling the user what a scheme asks for that their own training loop cannot give."""

import warnings
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

import attrs

from weightkit import parts
from weightkit.core import (
    DataError,
    Floats,
    Indices,
    Sample,
    SchemeError,
    Trained,
    TransferWarning,
)
from weightkit.core.errors import NotGivenError
from weightkit.engine.fitter import Fitter
from weightkit.scheme import Scheme, describe


class LoopFitter(Fitter):
    """Fits the learner for a rule that asks for another model than the user's."""

    def learn(self, role: Hashable, rows: Indices, weights: Floats, seed: int, *, resample: bool) -> Trained:
        if self.sample.whole is not self.sample:
            raise NotGivenError("a fit, which a single batch does not offer. Leave out `per_batch = True`.")
        if not self.sample.has_labels:
            raise NotGivenError.of_labels("a fit")
        if not has_features(self.sample):
            raise DataError("A rule asked for a fit, which needs features. Pass X as an array or a frame.")
        return super().learn(role, rows, weights, seed, resample=resample)


def has_features(sample: Sample) -> bool:
    """Return whether the loop was given a table, in place of which it holds one of no columns."""
    return bool(getattr(sample.X, "shape", ())[1:] != (0,))


@contextmanager
def naming_the_rule() -> Iterator[None]:
    """Put the rule's name, which the engine notes on any error, into the message of what it lacked."""
    try:
        yield
    except NotGivenError as error:
        running = " ".join(getattr(error, "__notes__", ()))
        raise SchemeError(f"{running} It needs {error}") from None


def warn_of_idle_rules(skipped: tuple[str, ...], sample: Sample, stacklevel: int = 3) -> None:
    """Warn if a rule missed the source, or was `skipped`."""
    if sample.source_was_missed:
        message = (
            "A rule needs source rows and found none, so it does nothing. Pass sample_domain; if no rows "
            "are trusted, give a rule that acts on the source on='all'."
        )
    elif skipped:
        message = (
            f"Skipped: {', '.join(map(repr, skipped))}, which asked for a learner on rows that held no "
            "weight, or for folds of a single group. Leave those rows some weight, or remove the rule."
        )
    else:
        return
    warnings.warn(message, TransferWarning, stacklevel=stacklevel)


def for_given_members(scheme: Scheme) -> Scheme:
    """Return the scheme with a loss and a combiner for either task, unless it makes its own members."""
    usual = Scheme()
    if scheme.member != usual.member or not getattr(scheme.trainer, "suits_sums", True):
        raise SchemeError(
            f"This scheme makes its own members (member={describe(scheme.member)}, trainer="
            f"{describe(scheme.trainer):.60}), and here your model is the member. Use Scheme(scheme.rules)."
        )
    loss = parts.NaturalLoss() if scheme.loss == usual.loss else scheme.loss
    return attrs.evolve(scheme, loss=loss, combiner=parts.LastMember())

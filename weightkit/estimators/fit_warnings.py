"""The reasons not to trust a finished fit."""

import warnings
from collections.abc import Iterator

import numpy as np

from weightkit.core import Sample, TransferWarning
from weightkit.core.validation import count_masked
from weightkit.engine import Run
from weightkit.parts.vote import beats_chance

_MIN_ROWS_FOR_SPREAD = 5
_IF_MISLED = {
    "classification": (
        "The source may mislead: try the scheme 'gapboost_agreement', which can drop a bad source, "
        "'target_only', or AutoTransferClassifier."
    ),
    "regression": (
        "The source may mislead, or its labels may be on another scale: try the scheme 'target_only', or "
        "AutoTransferRegressor."
    ),
}


class MissedSourceWarning(TransferWarning):
    """A scheme asked for source rows, and there were none."""


def warn_if_source_was_missed(sample: Sample) -> None:
    """Warn the caller of `fit`, in a category that a caller with no domains can make an error."""
    if sample.source_was_missed:
        warnings.warn(
            "The scheme needs source rows and found none, so every row was taken for the target and nothing "
            "was transferred. Pass sample_domain to fit.",
            MissedSourceWarning,
            stacklevel=3,
        )


def data_warnings(sample: Sample) -> Iterator[str]:
    """Yield what is doubtful about the rows themselves."""
    target_labels = sample.y[sample.indices("target")]
    if not sample.domains.source_names:
        return
    if n_masked := count_masked(sample):
        yield (
            f"{n_masked} of the {len(target_labels)} target labels are -1 and no source label is, so they "
            "look masked, as skada and scikit-learn mask unlabelled rows. They were fitted as real labels. "
            "Leave the unlabelled rows out, or give them a sample_weight of 0."
        )
    if len(target_labels) == 1:
        yield "There is one target row, which cannot show whether the source suits the target. Label more."
    elif sample.task == "classification" and len(np.unique(target_labels)) == 1:
        yield (
            f"The target rows hold one class only, {target_labels.tolist()[0]!r}, so the model may "
            "lean towards it unduly. Label target rows of the other classes."
        )


def run_warnings(run: Run, sample: Sample, *, idle: bool) -> Iterator[str]:
    """Yield what is doubtful about a vote of members. `idle` is whether the first member was perfect."""
    has_votes = run.ensemble.votes[run.ensemble.say() > 0].any()
    if not has_votes:
        remedy = _IF_MISLED[sample.task] if sample.domains.source_names else "Try a more flexible learner."
        yield f"No voting member was better than chance, so they vote equally. {remedy}"
    if idle:
        yield (
            "The first member fits every training row perfectly, so boosting had nothing to do. "
            "Use a weaker learner, such as a tree with a small max_depth or a stronger penalty."
        )
    yield from misfit_warnings(run, sample, check_error=bool(has_votes))


def misfit_warnings(run: Run, sample: Sample, *, check_error: bool = True) -> Iterator[str]:
    """Yield what is doubtful about any boosted fit, however its members are joined."""
    has_source = bool(sample.domains.source_names)
    if check_error and has_source and _fails_on_target(run.history.entries[-1].ensemble_error, sample):
        yield f"The model is no better than guessing on its own target rows. {_IF_MISLED[sample.task]}"
    if run.skipped and not sample.source_was_missed:
        yield (
            f"Skipped in some rounds: {', '.join(map(repr, run.skipped))}, which asked for a learner on rows "
            "that held no weight, or for folds of a single group. Leave those rows some weight, or remove "
            "the rule."
        )


def _fails_on_target(error: float, sample: Sample) -> bool:
    if sample.task == "classification":
        return not beats_chance(error, sample)
    # Twice the spread, so that a merely weak model, or a few rows that happen to lie close, raise no alarm.
    y = sample.y[sample.indices("target")]
    return len(y) >= _MIN_ROWS_FOR_SPREAD and error > 2 * y.std() + sample.resolution

"""Refusing a training run that the loop does not describe, or that a callback cannot serve."""

from collections.abc import Mapping
from typing import Literal, NoReturn, TypeAlias

import numpy as np

from weightkit.core import DataError, Floats, SchemeError
from weightkit.estimators.reweighter import Reweighter

Output: TypeAlias = Literal["number", "probability", "probabilities"]
"""What an objective predicts for a row."""

_RTOL = 1e-5  # Both libraries keep labels and weights in single precision.


def refuse_cv(library: str) -> NoReturn:
    """Refuse a library's cross-validation."""
    raise SchemeError(
        f"{library}.cv trains a model on each fold, and a loop serves one model on all its rows. "
        f"Call {library}.train on each fold, with a Reweighter of that fold's rows."
    )


def refuse_custom_objective() -> NoReturn:
    """Refuse an objective that is a function."""
    raise SchemeError(
        "A custom objective may ignore weights, and its raw scores are not the predictions that rules read. "
        "Use a built-in objective. Or drop the callback: in your objective, call loop.update with the "
        "predictions, and multiply the gradient and the hessian by loop.weights."
    )


def check_objective(loop: Reweighter, objective: str, served: Mapping[str, Output], n_columns: int) -> None:
    """Check that the objective is served, and that it predicts what the loop's rules read."""
    if "rank" in objective:
        raise SchemeError(
            f"{objective!r} is a ranking objective, whose loss belongs to a query and not to a row. "
            "The rules need an objective for classification or regression."
        )
    if objective not in served:
        raise SchemeError(
            f"The objective {objective!r} is not served: the rules need a loss that is weighted by row, and "
            f"predictions of the labels. Choose from: {', '.join(served)}."
        )
    output = served[objective]
    if loop.classes is None:
        if output == "probabilities":
            raise SchemeError(
                f"The objective {objective!r} predicts classes, and the loop is a regression. "
                "Give the Reweighter task='classification'."
            )
        return
    if output == "number":
        raise SchemeError(
            f"The objective {objective!r} predicts numbers, and the loop is a classification. "
            "Give the Reweighter task='regression', or choose an objective for classes."
        )
    n_classes = 2 if output == "probability" else n_columns
    if n_classes != len(loop.classes):
        raise SchemeError(
            f"The objective {objective!r} has {n_classes} classes, and the loop has {len(loop.classes)}. "
            "Change the objective or num_class, or list all the model's classes in the Reweighter's classes=."
        )


def check_rounds(loop: Reweighter, n_grown: int, n_to_grow: int) -> None:
    """Check that the loop is not ahead of the model, and has a round for each iteration to come."""
    if loop.n_updates > n_grown:
        raise SchemeError(
            f"The loop has been used for {loop.n_updates} of its {loop.n_rounds} rounds, and this model "
            f"starts with {n_grown} iterations. Make a new Reweighter for each fit, or continue the model "
            "that the loop has followed, with all its trees."
        )
    if loop.n_updates + n_to_grow > loop.n_rounds:
        raise SchemeError(
            f"More trees than rounds: training needs at least {loop.n_updates + n_to_grow} rounds, one for "
            f"each iteration, and the loop has n_rounds={loop.n_rounds}. Raise n_rounds, or grow fewer trees."
        )


def check_rows(loop: Reweighter, labels: Floats, own_weights: Floats | None) -> None:
    """Check that the training data has the loop's rows, in its order, and not its `sample_weight` too."""
    n_rows = len(loop.weights)
    if len(labels) != n_rows:
        raise DataError(
            f"The training data has {len(labels)} rows, and the loop has {n_rows}. Make the Reweighter from "
            "the training rows alone. In a search or a cross-validation, each fit needs its own."
        )
    rows = np.arange(n_rows)
    if loop.sample.present is not None:
        rows = rows[loop.sample.present]
    if loop.classes is None:
        expected = loop.sample.y
        cure = "Give both the same y, in the same order."
    else:
        expected = np.argsort(loop.classes)[loop.sample.class_codes]
        cure = (
            "Give both the same rows in the same order, with the data's labels counting from 0 through "
            f"{loop.classes.tolist()!r:.60}. The Reweighter's classes= sets another order."
        )
    differs = ~np.isclose(labels[rows], expected, rtol=_RTOL, atol=np.finfo(np.float32).tiny)
    if differs.any():
        raise DataError(
            f"The training data's labels differ from the loop's in {differs.sum()} rows, first in row "
            f"{rows[differs.argmax()]}. {cure}"
        )
    if own_weights is not None and _repeats_mass(loop, own_weights[rows]):
        raise DataError(
            "The training data's weights hold the loop's sample_weight, which would count twice. "
            "Give sample_weight only to the Reweighter, whose weights include it."
        )


def _repeats_mass(loop: Reweighter, weights: Floats) -> bool:
    """Return whether uneven `weights` are the loop's `sample_weight`, but for a factor for each class."""
    sample = loop.sample
    if _is_even(weights) or _is_even(sample.mass):
        return False
    ratios = weights / sample.mass
    if sample.classes is None:
        return _is_even(ratios)
    # LightGBM's estimators multiply class_weight into the data's weights.
    return all(_is_even(ratios[sample.class_codes == code]) for code in np.unique(sample.class_codes))


def _is_even(values: Floats) -> bool:
    return bool(np.ptp(values) <= _RTOL * values.max())

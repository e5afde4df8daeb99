"""Writing a model's predictions for a file of any size."""

import csv
import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from weightkit.core.writing import escape_formula, write_atomically
from weightkit.deployment.model import TableModel, intervals
from weightkit.estimators.base import TransferClassifier
from weightkit.estimators.protocol import final_step
from weightkit.tables.reading.sheets.sheet import RENAMED
from weightkit.tables.silence import silenced

_SIGNED_NUMBER = re.compile(r"[-+](\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?")


def write_predictions(
    model: TableModel,
    table: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    keep: Sequence[str] = (),
    coverage: float = 0.9,
    **options: Any,
) -> tuple[int, list[str]]:
    """Write a CSV file with one row for each of the table's, and return their count and the notes.

    If any cell cannot be read, nothing is written. The `options` are those of `Schema.read`.
    """
    notes: list[str] = []
    sizes: list[int] = []

    def pieces() -> Iterator[str]:
        for X, kept in model.schema_.read_chunks(table, keep=keep, notes=notes, **options):
            yield as_csv(kept, _predict(model, X, coverage), notes, has_header=not sizes)
            sizes.append(len(X))

    write_atomically(out, pieces())
    return sum(sizes), notes


def as_csv(
    kept: pd.DataFrame,
    results: pd.DataFrame,
    notes: list[str],
    *,
    has_header: bool = True,
    n_leading: int = 0,
) -> str:
    """Return the kept columns beside the results, with text that stays text. Note any that is renamed.

    The first `n_leading` results come before the kept columns, and the others after them.
    """
    names = list(kept.columns)
    for position, name in enumerate(kept.columns):
        if name in results:
            while names[position] in [*results, *kept]:
                names[position] += RENAMED
            if has_header:
                notes.append(f"The output has its own {name!r}, so the kept column is {names[position]!r}.")
    parts = [results.iloc[:, :n_leading], kept.set_axis(names, axis="columns"), results.iloc[:, n_leading:]]
    rows = pd.concat(parts, axis="columns").rename(columns=_as_text)
    texts = rows.columns[[dtype.kind == "O" for dtype in rows.dtypes]]
    for name in texts:
        rows[name] = [_as_text(str(cell)) for cell in rows[name].tolist()]
    # The writer does not quote a cell for a carriage return, at which a reader would end the row.
    has_return = any("\r" in text for text in (*names, *rows[texts].to_numpy().ravel()))
    return rows.to_csv(
        index=False,
        header=has_header,
        float_format="%.12g",
        lineterminator="\n",
        quoting=csv.QUOTE_ALL if has_return else csv.QUOTE_MINIMAL,
    )


def _predict(model: TableModel, X: pd.DataFrame, coverage: float) -> pd.DataFrame:
    estimator = silenced(model.estimator_)  # The schema has checked the rows.
    if hasattr(model, "predict_proba"):
        probabilities = estimator.predict_proba(X)
        # Ours predict the likeliest class, which saves a second pass; another library's may not.
        is_ours = isinstance(final_step(estimator), TransferClassifier)
        rows = pd.DataFrame(probabilities, columns=[f"probability_{name}" for name in model.classes_])
        predicted = model.classes_[probabilities.argmax(axis=1)] if is_ours else estimator.predict(X)
        rows.insert(0, "prediction", predicted)
        return rows
    rows = pd.DataFrame({"prediction": estimator.predict(X)})
    if hasattr(model, "predict_interval"):
        rows[["lower", "upper"]] = intervals(estimator, X, coverage)
    return rows


def _as_text(cell: str) -> str:
    return cell if _SIGNED_NUMBER.fullmatch(cell) else escape_formula(cell)

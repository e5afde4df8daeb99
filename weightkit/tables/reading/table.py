"""A table as it was read, and the words that say how."""

from typing import Any

import attrs
import numpy as np
import pandas as pd

from weightkit.core import Labels, Task
from weightkit.tables.checks.typed_checks import CHECKED, UNCHECKED
from weightkit.tables.reading.schema import Schema
from weightkit.tables.reading.sheets.sheet import PICKED, REASONS, Original
from weightkit.tables.values.cells import Column
from weightkit.tables.values.inference import count_words
from weightkit.tables.values.messages import count_of_rows

_MOST_COLUMNS_SHOWN = 60


@attrs.frozen(eq=False, repr=False)
class Table:
    """Labelled rows as `read_table` read them. Print it to see how each column was read.

    Attributes
    ----------
    X : DataFrame
        The features, sorted by name: floats, categories, dates and text.
    y, sample_domain : ndarray of shape (n_rows,)
    target : str or None
        The target's value in `sample_domain`; None with ``each_target``.
    groups, time : ndarray of shape (n_rows,) or None
    label : str
        The name of the label's column.
    task : {"classification", "regression"}
    schema : Schema
        Reads later tables in the same way.
    descriptions : dict from column name to str
    notes : list of str
        What may not be as the user meant it.
    side : DataFrame or None
        The side columns, under the names that they were asked for by. With ``checked``, `y` is the checked
        label where there is one, the target is "checked", and the side column ``first_label`` is the label's.
        ``annotator``, ``item``, ``confidence`` and ``picked`` are there if they were given.
    places : MultiIndex
        Each row's file, and its number there.
    kept : DataFrame
        The untouched cells of the columns in ``keep``, by file and row. It also has the rows that were left
        out.
    answers : DataFrame or None
        If several labels were read, a column for each. The label is then a row's commonest answer.
    """

    X: pd.DataFrame
    y: Labels
    sample_domain: Labels
    target: str | None
    groups: Labels | None
    time: Labels | None
    label: str
    task: Task
    schema: Schema
    descriptions: dict[str, str]
    notes: list[str]
    side: pd.DataFrame | None = None
    places: pd.Index = attrs.field(factory=lambda: pd.Index([]), kw_only=True)
    kept: pd.DataFrame = attrs.field(factory=pd.DataFrame, kw_only=True)
    answers: pd.DataFrame | None = attrs.field(default=None, kw_only=True)
    original: Original | None = attrs.field(default=None, kw_only=True)  # For the commands' own outputs.

    def __repr__(self) -> str:
        return "\n".join(self.summary())

    def metadata(self) -> dict[str, Any]:
        """Return the per-row keywords of a transfer estimator's `fit`, or of a study."""
        return {
            "sample_domain": self.sample_domain,
            "groups": self.groups,
            "time": self.time,
            "side": self.side,
        }

    def summary(self) -> list[str]:
        """Return the lines that say how the table was read."""
        listed = self.descriptions
        width = min(max(map(len, listed)), 56)
        if len(listed) > _MOST_COLUMNS_SHOWN:
            listed = {
                name: text
                for name, text in listed.items()
                if not text.startswith("numbers") or "missing" in text
            }
            listed[f"{len(self.descriptions) - len(listed)} others"] = "numbers"
        if self.target is None:
            rows = f"{len(self.y)} rows of {len(set(self.sample_domain))} domains"
        else:
            n_target = int((self.sample_domain == self.target).sum())
            rows = f"{n_target} target rows ({self.target}) and {len(self.y) - n_target} source rows"
            if set(self.sample_domain) <= {CHECKED, UNCHECKED} and self.target == CHECKED:
                rows = f"{len(self.y)} rows, {n_target or 'none'} of them checked"
        return [
            f"Read {rows}. The columns:",
            *(f"  {name:{width}}  {text}" for name, text in listed.items()),
            f"The task is {self.task} of {self.label!r}; --task changes that.",
            *(f"Note: {note}" for note in self.notes),
        ]


def describe_label(y: pd.Series, task: Task) -> str:
    """Say what the label's column holds."""
    return "the label: " + (_listed(y, "classes") if task == "classification" else _range(y))


def describe_column(values: pd.Series, column: Column, role: str | None) -> str:
    """Say what any other column holds."""
    known = values.dropna()
    if role == "checked":
        return f"the checked label, in {count_of_rows(len(known))}"
    if role == "side column" and column.name == PICKED and known.isin(REASONS).all():
        n_random = (known == "random").sum()
        return f"why a row was checked: {n_random:,} at random, and {len(known) - n_random:,} for doubt"
    if known.empty:
        return f"the {role}: empty" if role else "empty, so left out"
    if column.type == "category":
        kind = "categories" if known.nunique() > 1 else "category"
        text = _listed(known, "names" if role else kind)
    elif column.type == "date":
        formats = f" ({', '.join(column.date_formats)})" if column.date_formats else ""
        text = f"dates from {known.min():%Y-%m-%d} to {known.max():%Y-%m-%d}{formats}"
    elif column.type == "text":
        text = f"text of about {np.median([count_words(each) for each in known]):.0f} words"
    else:
        text = _range(known)
    missing = f", {len(values) - len(known)} missing" if len(known) < len(values) else ""
    return f"the {role}: {text}{missing}" if role else f"{text}{missing}"


def _range(numbers: pd.Series) -> str:
    return f"numbers from {numbers.min():g} to {numbers.max():g}"


def _listed(values: pd.Series, kind: str) -> str:
    names = [f"{name!s:.24}" for name in sorted(values.unique())]
    shown = [*names[:5], "..."] if len(names) > 5 else names
    return f"{len(names)} {kind} ({', '.join(shown)})"

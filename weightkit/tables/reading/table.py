"""A table as it was read, and the words that say how."""

from typing import Any

import attrs
import numpy as np
import pandas as pd

from weightkit.core import Labels, Mask, Task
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
    y : ndarray of shape (n_rows,)
    sample_domain : ndarray of shape (n_rows,) or None
        None if the table has no domains.
    target : str or None
        The target's value in `sample_domain`; None if there are no domains, or with ``each_target``.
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
    sample_domain: Labels | None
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

    @property
    def has_many_targets(self) -> bool:
        """Whether every domain is the target in turn."""
        return self.sample_domain is not None and self.target is None

    def is_target(self) -> Mask:
        """Return which rows a model is to do well on: all of them, unless one domain is the target."""
        if self.sample_domain is None or self.target is None:
            return np.ones(len(self.y), dtype=bool)
        return np.asarray(self.sample_domain == self.target)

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
        width = min(max(map(len, self.descriptions)), 56)
        return [
            f"Read {self._describe_rows()}. The columns:",
            *(f"  {name:{width}}  {text}" for name, text in self._shown_descriptions().items()),
            f"The task is {self.task} of {self.label!r}; --task changes that.",
            *(f"Note: {note}" for note in self.notes),
        ]

    def _describe_rows(self) -> str:
        if self.sample_domain is None:
            return f"{len(self.y)} rows"
        if self.target is None:
            return f"{len(self.y)} rows of {len(set(self.sample_domain))} domains"
        n_target = int(self.is_target().sum())
        if self.target == CHECKED and set(self.sample_domain) <= {CHECKED, UNCHECKED}:
            return f"{len(self.y)} rows, {n_target or 'none'} of them checked"
        return f"{n_target} target rows ({self.target}) and {len(self.y) - n_target} source rows"

    def _shown_descriptions(self) -> dict[str, str]:
        """Return the descriptions. In a wide table, the columns of numbers without gaps share one."""
        if len(self.descriptions) <= _MOST_COLUMNS_SHOWN:
            return self.descriptions
        shown = {
            name: text
            for name, text in self.descriptions.items()
            if not text.startswith("numbers") or "missing" in text
        }
        shown[f"{len(self.descriptions) - len(shown)} others"] = "numbers"
        return shown


def describe_label(y: pd.Series, task: Task) -> str:
    """Say what the label's column holds."""
    if task == "classification":
        return f"the label: {_listed(y, 'classes')}"
    return f"the label: {_range(y)}"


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
    text = _describe_values(known, column, role)
    if len(known) < len(values):
        text += f", {len(values) - len(known)} missing"
    if role:
        return f"the {role}: {text}"
    return text


def _describe_values(known: pd.Series, column: Column, role: str | None) -> str:
    if column.type == "category":
        if role:
            return _listed(known, "names")
        return _listed(known, "categories" if known.nunique() > 1 else "category")
    if column.type == "date":
        text = f"dates from {known.min():%Y-%m-%d} to {known.max():%Y-%m-%d}"
        if column.date_formats:
            text += f" ({', '.join(column.date_formats)})"
        return text
    if column.type == "text":
        return f"text of about {np.median([count_words(each) for each in known]):.0f} words"
    return _range(known)


def _range(numbers: pd.Series) -> str:
    return f"numbers from {numbers.min():g} to {numbers.max():g}"


def _listed(values: pd.Series, kind: str) -> str:
    names = [f"{name!s:.24}" for name in sorted(values.unique())]
    shown = names[:5]
    if len(names) > 5:
        shown.append("...")
    return f"{len(names)} {kind} ({', '.join(shown)})"

"""From a table of text to the features, labels and domains of a study."""

import attrs
import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from weightkit.cli.tables.cells import Layout
from weightkit.cli.tables.doubts import doubts_about
from weightkit.cli.tables.roles import Roles, domains_by_file, find_target, read_label
from weightkit.cli.tables.table import find_column, find_columns, fold, read_table, where
from weightkit.cli.tables.values import Spelling, known, read_categories, read_column, second_spelling
from weightkit.core import DataError, Labels, Task


@attrs.frozen(eq=False)
class Problem:
    """The rows of a study, and an account of how they were read.

    In `X`, a column of floats holds numbers and a column of objects holds categories.
    """

    X: pd.DataFrame
    y: Labels
    sample_domain: Labels
    target: str
    label: str
    task: Task
    columns: dict[str, str]
    notes: list[str]

    def preprocess(self) -> ColumnTransformer:
        """Return the unfitted imputing, scaling and encoding."""
        is_text = (self.X.dtypes == "object").to_numpy()
        numbers = make_pipeline(SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler())
        return ColumnTransformer(
            [
                ("numbers", numbers, np.flatnonzero(~is_text).tolist()),
                ("categories", OneHotEncoder(handle_unknown="ignore"), np.flatnonzero(is_text).tolist()),
            ],
            sparse_threshold=0.02,  # Some learners take only dense input, so it is kept for very wide tables.
        )


def read_problem(
    roles: Roles, layout: Layout, spelling: Spelling, *, prefer_numbers: bool = False
) -> Problem:
    """Read the user's files. `prefer_numbers` makes a label of a few whole numbers a regression."""
    table = read_table(roles.files(), layout, spelling.decimal, roles.label, roles.drop)
    notes = list(table.notes)
    label = find_column(roles.label, table.cells.columns, "--label")
    domain = None if roles.domain is None else find_column(roles.domain, table.cells.columns, "--domain")
    if label == domain:
        raise DataError(f"--label and --domain both name {label!r}. They must be different columns.")
    columns = _typed_columns(table.cells, label, domain, roles, spelling, notes)
    account = {name: _describe(column) for name, column in columns.items()}

    y, task = read_label(columns.pop(label), roles, prefer_numbers, notes)
    account[label] = f"the label: {_describe(y, 'classes' if task == 'classification' else None)}"
    if domain is None:
        domains, target = domains_by_file(y, roles.files())
    else:
        domains = columns.pop(domain)
        target = find_target(domains, roles.target, notes)
        account[domain] = f"the domain: {_describe(domains, 'names')}"

    # Sorted, so that the order and the letter case of the columns change no score.
    features = {name: columns[name] for name in sorted(columns, key=fold) if not known(columns[name]).empty}
    if not features:
        raise DataError("No column is left to learn from. Check --drop, --sep and the file.")
    for feature in features.values():
        notes += doubts_about(feature, y, classes=task == "classification")
    X = pd.DataFrame(features).reset_index(drop=True)
    X = X.astype({name: feature.dtype for name, feature in features.items()})
    return Problem(X, y.to_numpy(), domains.to_numpy(dtype=object), target, label, task, account, notes)


def _typed_columns(
    written: pd.DataFrame, label: str, domain: str | None, roles: Roles, spelling: Spelling, notes: list[str]
) -> dict[str, pd.Series]:
    """Return each column as numbers or categories, for the rows that have a label and a domain."""
    categorical = find_columns(roles.categorical, written.columns, "--categorical")
    for use in spelling.na:
        if column := use.rpartition("=")[0]:
            find_column(column, written.columns, "--na")
    cells = pd.DataFrame({name: spelling.blank_missing(each) for name, each in written.items()}, dtype=object)
    essential = [name for name in (domain, label) if name]
    for name in essential:
        cells = _rows_with(name, cells, written, roles.skip_incomplete, notes)
    columns = {
        name: (read_categories if name in (*categorical, domain) else read_column)(cells[name], spelling)
        for name in cells.columns
    }
    for name in essential:
        if name not in categorical and (odd := second_spelling(columns[name])):
            raise DataError(f"{odd} Correct it, or pass --categorical {name!r} to keep the two apart.")
    return columns


def _rows_with(
    name: str, cells: pd.DataFrame, written: pd.DataFrame, skip: bool, notes: list[str]
) -> pd.DataFrame:
    """Return the rows that have a value in a column that no row can do without."""
    missing = cells[name] == ""
    if not missing.any():
        return cells
    place, count = where(cells[name], missing), f"{missing.sum()} of {len(cells)} rows"
    if skip and not missing.all():
        notes.append(f"Left out {count} for having no {name!r}; the first is {place}.")
        return cells[~missing]
    mark = written[name][missing[missing].index[0]]
    raise DataError(
        f"{place} has no value ({count}). Fill it in, or pass --skip-incomplete to leave such rows out."
        + (f" If {mark!r} is a value, pass --not-na {mark!r}." if mark else "")
    )


def _describe(column: pd.Series, kind: str | None = None) -> str:
    is_text, values = column.dtype == object, known(column)
    if values.empty:
        return "empty, so left out"
    missing = f", {len(column) - len(values)} missing" if len(values) < len(column) else ""
    if not (is_text or kind):
        return f"numbers from {values.min():g} to {values.max():g}{missing}"
    names = sorted(values.unique())
    shown = ", ".join(f"{name!s:.24}" for name in names[:5]) + (", ..." if len(names) > 5 else "")
    kind = kind or ("categories" if len(names) > 1 else "category")
    return f"{len(names)} {kind} ({shown}){missing}"

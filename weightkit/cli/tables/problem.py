"""Giving each column its role: the label, the domain, or a feature."""

from collections.abc import Sequence
from pathlib import Path

import attrs
import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from weightkit.cli.tables.cells import Layout
from weightkit.cli.tables.doubts import doubts_about
from weightkit.cli.tables.table import find_column, find_columns, fold, match, read_table, where
from weightkit.cli.tables.values import Spelling, read_categories, read_column, second_spelling
from weightkit.core import DataError, Labels, Task
from weightkit.core.errors import choices

_MOST_INFERRED_CLASSES = 10


@attrs.frozen
class Roles:
    """What the files and columns stand for. Each field is the flag of the same name."""

    label: str
    tables: Sequence[Path] = ()
    domain: str | None = None
    target: str | None = None
    source: Sequence[Path] = ()
    target_file: Path | None = None
    task: Task | None = None
    above: float | None = None
    drop: Sequence[str] = ()
    categorical: Sequence[str] = ()
    skip_incomplete: bool = False

    def files(self) -> list[Path]:
        """Return the files to read, with the target's last if it has its own."""
        if self.target_file is None:
            if self.source or len(self.tables) != 1 or self.domain is None:
                raise DataError(
                    "Give one TABLE with --domain COLUMN and --target NAME, or one file for each domain "
                    "with --source FILE ... and --target-file FILE."
                )
            return list(self.tables)
        if self.domain is not None or self.target is not None:
            raise DataError("With --target-file each file is a domain, so leave out --domain and --target.")
        files = [*self.source, *self.tables, self.target_file]
        if len(files) == 1:
            raise DataError("--target-file needs something to transfer from. Add --source FILE.")
        if len({file.resolve() for file in files}) < len(files):
            raise DataError(
                "A file is given twice, which would put test rows or copies in training. Give it once."
            )
        return files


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
    label = find_column(roles.label, table.cells, "--label")
    domain = None if roles.domain is None else find_column(roles.domain, table.cells, "--domain")
    if label == domain:
        raise DataError(f"--label and --domain both name {label!r}. They must be different columns.")
    categorical = find_columns(roles.categorical, table.cells, "--categorical")
    for use in spelling.na:
        if column := use.rpartition("=")[0]:
            find_column(column, table.cells, "--na")
    cells = pd.DataFrame(
        {name: spelling.blank_missing(table.cells[name]) for name in table.cells}, dtype=object
    )
    for name in filter(None, (domain, label)):
        cells = _rows_with(name, cells, table.cells, roles.skip_incomplete, notes)
    columns = {
        name: (read_categories if name in (*categorical, domain) else read_column)(cells[name], spelling)
        for name in cells
    }
    for name in filter(None, (domain, label)):
        if (
            name not in categorical
            and columns[name].dtype == object
            and (odd := second_spelling(columns[name]))
        ):
            raise DataError(f"{odd} Correct it, or pass --categorical {name!r} to keep the two apart.")
    account = {name: _describe(column) for name, column in columns.items()}

    y, task = _read_label(columns.pop(label), roles, prefer_numbers, notes)
    account[label] = f"the label: {_describe(y, 'classes' if task == 'classification' else None)}"
    if domain is None:
        domains, target = _domains_by_file(cells, roles.files())
    else:
        domains = columns.pop(domain)
        target = _find_target(domains, roles.target, notes)
        account[domain] = f"the domain: {_describe(domains, 'names')}"

    # Sorted, so that the order and the letter case of the columns change no score.
    features = {name: columns[name] for name in sorted(columns, key=fold) if (cells[name] != "").any()}
    if not features:
        raise DataError("No column is left to learn from. Check --drop, --sep and the file.")
    for feature in features.values():
        notes += doubts_about(feature, y, classes=task == "classification")
    X = pd.DataFrame(features).reset_index(drop=True)
    X = X.astype({name: feature.dtype for name, feature in features.items()})
    return Problem(X, y.to_numpy(), domains.to_numpy(dtype=object), target, label, task, account, notes)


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


def _read_label(y: pd.Series, roles: Roles, prefer_numbers: bool, notes: list[str]) -> tuple[pd.Series, Task]:
    is_text = y.dtype == object
    if is_text and (roles.task == "regression" or roles.above is not None):
        flag = "--task regression" if roles.above is None else "--above"
        raise DataError(f"{flag} needs numbers, and the label {y.name!r} holds names, such as {y.iloc[0]!r}.")
    if roles.above is not None:
        notes.append(f"The label is 1 where {y.name!r} is above {roles.above:g}, and 0 elsewhere.")
        y = (y > roles.above).astype(float)
    count = y.nunique()
    if count == 1:
        raise DataError(f"The label {y.name!r} is the same in every row. Check --label and --above.")
    is_whole = not is_text and bool(((y % 1 == 0) & (y.abs() < 2**53)).all())
    few = is_whole and count <= _MOST_INFERRED_CLASSES and not prefer_numbers
    task: Task = roles.task or ("classification" if is_text or count == 2 or few else "regression")
    if roles.task is None and is_whole and count > 2:
        other = "regression" if task == "classification" else "classification"
        notes.append(
            f"The label's {count} whole numbers could also be read with --task {other}, or cut in two "
            "with --above."
        )
    if task == "regression" or is_text:
        return y, task
    names = read_categories(y.map(str).astype(object), Spelling())
    return y.astype(int) if is_whole else names, task


def _domains_by_file(cells: pd.DataFrame, files: list[Path]) -> tuple[pd.Series, str]:
    stems = [file.stem for file in files]
    names = {str(file): file.stem if stems.count(file.stem) == 1 else str(file) for file in files}
    domains = pd.Series([names[file] for file, _ in cells.index], dtype=object)
    for file, name in names.items():
        if not (domains == name).any():
            raise DataError(f"No row of {file} has a label. Each domain needs labelled rows.")
    return domains, names[str(files[-1])]


def _find_target(domains: pd.Series, wanted: str | None, notes: list[str]) -> str:
    sizes = domains.value_counts().sort_index()
    names = list(sizes.index)
    if wanted is None:
        target = match("target", names) or match("-1", names)
    else:
        target = match(wanted, names) or match(wanted.removesuffix(".0"), names)
    if target is None:
        problem = (
            "Name the target with --target." if wanted is None else f"--target {wanted!r} is not a domain."
        )
        raise DataError(f"{problem} {choices(wanted, names)}")
    if len(names) == 1:
        raise DataError(
            f"Every row has {target!r} in column {domains.name!r}, so there is no source. Check --domain."
        )
    if lone := list(sizes.index[sizes == 1]):
        place = where(domains, domains.isin(lone))
        notes.append(
            f"Domains of one row may be slips of the pen. There are {len(lone)}; the first is at {place}."
        )
    return target


def _describe(column: pd.Series, kind: str | None = None) -> str:
    is_text = column.dtype == object
    known = column[column != ""] if is_text else column.dropna()
    if known.empty:
        return "empty, so left out"
    missing = f", {len(column) - len(known)} missing" if len(known) < len(column) else ""
    if not (is_text or kind):
        return f"numbers from {known.min():g} to {known.max():g}{missing}"
    names = sorted(known.unique())
    shown = ", ".join(f"{name!s:.24}" for name in names[:5]) + (", ..." if len(names) > 5 else "")
    kind = kind or ("categories" if len(names) > 1 else "category")
    return f"{len(names)} {kind} ({shown}){missing}"

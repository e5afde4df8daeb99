"""From a user's files to features, labels and domains."""

import os
from collections.abc import Container, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from weightkit.core import DataError, Labels, Task
from weightkit.core.side import read_side
from weightkit.tables.checks.non_features import describe_left_out, non_features
from weightkit.tables.checks.typed_checks import CHECKED, UNCHECKED
from weightkit.tables.reading.cleaning import clean_cells
from weightkit.tables.reading.column_roles import SIDE_ROLES, ColumnRoles
from weightkit.tables.reading.domains import domains_by_file, find_target, note_on_no_domain
from weightkit.tables.reading.files import Layout
from weightkit.tables.reading.joining import read_cells
from weightkit.tables.reading.labels import TableLabels, notes_on_items, read_answers, read_labels
from weightkit.tables.reading.parsing import Parsed, declared_columns, match_source_columns, parse_columns
from weightkit.tables.reading.roles import Roles
from weightkit.tables.reading.schema import Schema
from weightkit.tables.reading.sheets.merging import with_sheets
from weightkit.tables.reading.sheets.sheet import Original
from weightkit.tables.reading.table import Table, describe_column, describe_label
from weightkit.tables.values.messages import Messages
from weightkit.tables.values.names import as_strings, find_columns, fold, pop_fields
from weightkit.tables.values.notation import Notation
from weightkit.tables.values.suspects import notes_on_feature


def read_table(
    *tables: str | os.PathLike[str],
    label: str | Sequence[str],
    default_task: Task | None = None,
    source_schema: Schema | None = None,
    strict_dates: bool = True,
    **options: Any,
) -> Table:
    """Read labelled rows from text files, workbooks or Parquet files, as ``weightkit fit`` does.

    Parameters
    ----------
    *tables : path
        One table. Without `domain`, its rows are one data set. For one file per domain, use `source` and
        `target_file`.
    label : str
        The column to predict. With ``needs_target=False`` it may be a list, with a column for each annotator.
    default_task : {"classification", "regression"}, optional
        The task for a label of whole numbers, which could be either. `task` overrides it.
    source_schema : Schema, optional
        That of a source model. Its columns are read as it read them, and no source rows are needed.
    strict_dates : bool, default=True
        Whether to refuse dates that could have the day or the month first. If not, they are categories.
    **options
        The table flags of ``weightkit fit``, such as ``domain="site"``, ``target="Leeds"``, ``drop=["id"]``,
        ``checked="gold"``, ``checks=["sheet.csv"]``, ``side=["age"]``, ``na=["chol=0"]`` or ``decimal=","``.
        ``needs_target=False`` reads as ``weightkit audit`` does: no row need be checked, and those with no
        label are left out.

    Raises
    ------
    DataError
        Names every cell and column that cannot be read, and the option that mends it.
    """
    layout = Layout(**pop_fields(options, Layout))
    notation = Notation(**pop_fields(options, Notation))
    label, *more_labels = as_strings(label)
    roles = Roles(label, tables, more_labels=more_labels, **options)
    needs_source = source_schema is None
    files = roles.files(needs_source=needs_source)
    # The steps record their faults here and go on, so that one error can name them all.
    messages = Messages()

    # Join the files, find the column of each role, and add the checks of any sheets.
    written, untouched, lent_names = read_cells(files, layout, roles, messages)
    found = ColumnRoles.find(written, roles, messages)
    original = Original(untouched, found.labels, found.name_of.get("checked"), notation)
    if roles.checks:
        messages.raise_faults()
        written, found = with_sheets(written, roles.checks, original, found, messages)

    # Keep the usable rows, and read each column as its type.
    declared = declared_columns(written.columns, files, found, roles, notation, messages)
    fitted = {}
    if source_schema is not None:
        fitted = match_source_columns(written.columns, source_schema.columns, found, messages)
    cells, answer_cells = clean_cells(written, found, roles, notation, messages)
    parsed = parse_columns(
        cells, declared, fitted, found, roles, notation, messages, strict_dates=strict_dates
    )
    named_target = _named_target(parsed, roles, messages, needs_source=needs_source)
    messages.raise_faults()

    # Settle the labels, the domains and the features.
    label = found.name_of["label"]
    labels = read_labels(parsed, found, roles, default_task, messages)
    sample_domain, target = None, None
    if roles.has_domains or source_schema is not None:  # Beside a source model, the table is the target.
        domains, target = _domains(parsed, named_target, files, roles)
        sample_domain = domains.to_numpy(dtype=object)
    answers = None
    if answer_cells is not None:
        answer_cells = answer_cells.loc[cells.index]
        answers = read_answers(answer_cells, parsed.columns[label], notation, roles, labels.task, messages)
    features = _choose_features(parsed, found, fitted, roles, messages)
    X = pd.DataFrame(
        {parsed.columns[name].name: parsed.values[name].reset_index(drop=True) for name in features}
    )
    messages.notes += _notes_on_features(parsed, features, labels)
    messages.notes += notes_on_items(X, labels.y, parsed.by_role)
    if sample_domain is None:
        messages.notes.append(note_on_no_domain(X))

    columns = tuple(parsed.columns[name] for name in features)
    side = _side_columns(parsed, found, labels)
    kept_names = find_columns(roles.keep, untouched.columns, "--keep")
    return Table(
        X=X,
        y=labels.y.to_numpy(),
        sample_domain=sample_domain,
        target=target,
        groups=_array_of("group", parsed),
        time=_array_of("time", parsed),
        label=label,
        task=labels.task,
        schema=Schema(columns, notation.decimal, notation.thousands, tuple(lent_names)),
        descriptions=_descriptions(parsed, found, labels, answers),
        notes=messages.notes,
        side=side,
        places=labels.y.index,
        kept=untouched[list(dict.fromkeys(kept_names))],
        answers=answers,
        original=original,
    )


def _named_target(parsed: Parsed, roles: Roles, messages: Messages, *, needs_source: bool) -> str | None:
    """Return the target among the values of --domain, if there is such a column."""
    domains = parsed.by_role.get("domain")
    if domains is not None and domains.notna().all():  # A gap has been recorded as a fault already.
        with messages.collecting():
            return find_target(domains, roles, messages.notes, needs_source=needs_source)
    return None


def _domains(
    parsed: Parsed, named_target: str | None, files: list[Path], roles: Roles
) -> tuple[pd.Series, str | None]:
    """Return each row's domain and the target: from the checks, from a column, or from the files."""
    if roles.targets_checks:
        is_checked = pd.Series(False, parsed.cells.index)
        if "checked" in parsed.by_role:
            is_checked = parsed.by_role["checked"].notna()
        return is_checked.map({True: CHECKED, False: UNCHECKED}), CHECKED
    if "domain" in parsed.by_role:
        return parsed.by_role["domain"], named_target
    domains, last = domains_by_file(parsed.cells.index, files)
    if roles.each_target:
        return domains, None
    return domains, last


def _choose_features(
    parsed: Parsed, found: ColumnRoles, required: Container[str], roles: Roles, messages: Messages
) -> list[str]:
    """Return the columns that have no role, but for the empty ones that no source model has `required`."""
    role_of = found.role_of()
    names = []
    # Sorted, so that the order and the letter case of the columns change no result.
    for name in sorted(parsed.columns, key=fold):
        if name not in role_of and (name in required or parsed.values[name].notna().any()):
            names.append(name)
    if roles.targets_checks:  # Such a table may hold an earlier audit's output, or row numbers.
        left_out = non_features(pd.DataFrame({name: parsed.values[name] for name in names}))
        if left_out:
            messages.notes.append(describe_left_out(names, left_out))
        names = [name for position, name in enumerate(names) if position not in left_out]
    if not names:
        raise DataError("No column is left to learn from. Check --drop, --sep and the file.")
    return names


def _notes_on_features(parsed: Parsed, features: list[str], labels: TableLabels) -> list[str]:
    is_classification = labels.task == "classification"
    notes: list[str] = []
    for name in features:
        cells, values, column = parsed.cells[name], parsed.values[name], parsed.columns[name]
        if values.notna().any():
            notes += notes_on_feature(cells, values, column, labels.y, is_classification=is_classification)
    return notes


def _side_columns(parsed: Parsed, found: ColumnRoles, labels: TableLabels) -> pd.DataFrame | None:
    """Return those of --side, the first labels, and the roles that rules read as side columns."""
    side = {wanted: parsed.values[name] for wanted, name in found.side.items()}
    if labels.first is not None:
        side["first_label"] = labels.first
    for role in SIDE_ROLES:
        if role in parsed.by_role:
            side[role] = parsed.by_role[role]
    return read_side(side, len(labels.y)).to_frame()


def _array_of(role: str, parsed: Parsed) -> Labels | None:
    if role not in parsed.by_role:
        return None
    return parsed.by_role[role].to_numpy()


def _descriptions(
    parsed: Parsed, found: ColumnRoles, labels: TableLabels, answers: pd.DataFrame | None
) -> dict[str, str]:
    role_of = found.role_of()
    descriptions = {
        name: describe_column(parsed.values[name], column, role_of.get(name))
        for name, column in parsed.columns.items()
    }
    descriptions[found.name_of["label"]] = describe_label(labels.y, labels.task)
    if answers is not None:
        for name, n_rows in answers.count().items():
            descriptions[str(name)] = f"labels, in {n_rows:,} rows"
    return descriptions

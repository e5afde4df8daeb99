"""From a user's files to features, labels and domains."""

import os
import shlex
from typing import Any

import attrs
import numpy as np
import pandas as pd

from weightkit.core import DataError, Labels, Task
from weightkit.core.side import read_side
from weightkit.tables.cells import Column
from weightkit.tables.checked_files import cells_as_meant, check_items, read_checks, usable_features
from weightkit.tables.checks import CHECKED, UNCHECKED
from weightkit.tables.files import Layout, stored_categories
from weightkit.tables.inference import MAX_NAMES, Inference, count_words
from weightkit.tables.joining import read_cells
from weightkit.tables.messages import Messages, count_of_rows, where
from weightkit.tables.names import find_column, find_columns, fold, match, pop_fields, split_commas
from weightkit.tables.notation import Notation
from weightkit.tables.roles import Roles, domains_by_file, find_target, read_label, refuse_empty_side
from weightkit.tables.schema import Schema
from weightkit.tables.suspects import notes_on_feature, notes_on_numbers, second_spelling
from weightkit.utils.limits import MAX_CLASSES

_MOST_COLUMNS_SHOWN = 60
_MOST_RARE_CLASSES = 50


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
    places : MultiIndex
        Each row's file, and its number there.
    kept : DataFrame
        The untouched cells of the columns in ``keep``, by file and row. It also has the rows that were left
        out.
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


def read_table(
    *tables: str | os.PathLike[str],
    label: str,
    default_task: Task | None = None,
    source_schema: Schema | None = None,
    strict_dates: bool = True,
    **options: Any,
) -> Table:
    """Read labelled rows from text files, workbooks or Parquet files, as ``weightkit fit`` does.

    Parameters
    ----------
    *tables : path
        One table with a column for the domain. For one file per domain, use `source` and `target_file`.
    label : str
        The column to predict.
    default_task : {"classification", "regression"}, optional
        The task for a label of whole numbers, which could be either. `task` overrides it.
    source_schema : Schema, optional
        That of a source model. Its columns are read as it read them, and no source rows are needed.
    strict_dates : bool, default=True
        Whether to refuse dates that could have the day or the month first. If not, they are categories.
    **options
        The table flags of ``weightkit fit``, such as ``domain="site"``, ``target="Leeds"``, ``drop=["id"]``,
        ``checked="gold"``, ``side=["age"]``, ``na=["chol=0"]``, ``decimal=","`` or ``day_first=True``.
        ``needs_target=False`` reads as ``weightkit audit`` does: no row need be checked, and those with no
        label are left out.

    Raises
    ------
    DataError
        Names every cell and column that cannot be read, and the option that mends it.
    """
    layout = Layout(**pop_fields(options, Layout))
    notation = Notation(**pop_fields(options, Notation))
    roles, messages = Roles(label, tables, **options), Messages()
    files = roles.files(needs_source=source_schema is None)
    written, kept, lent_names = read_cells(files, layout, roles, messages)
    name_of = _find_roles(written, roles, messages)
    role_of = {name: role for role, name in name_of.items()}
    side = _find_side(written, roles, name_of, messages)
    role_of |= {name: "side column" for name in side.values() if name not in role_of}
    stored = (name for file in files for name in stored_categories(file) if name not in role_of)
    given = {name: Column(name, "category") for name in stored}
    given |= _given_columns(written, roles, notation, role_of, source_schema, messages)
    cells = pd.DataFrame({name: notation.blank_missing(each) for name, each in written.items()}, dtype=object)
    cells = cells_as_meant(cells, name_of, roles, messages)
    cells = _complete_rows(cells, written, name_of, roles, messages)

    columns: dict[str, Column] = {}
    values = {}
    # The checks come last, and are read as the first labels were.
    for name in sorted(cells.columns, key=lambda name: role_of.get(name) == "checked"):
        role = role_of.get(name)
        if role == "checked" and (like := columns.get(name_of.get("label", ""))):
            given[name] = Column(name, like.type)
        is_strict = strict_dates or role == "time" or name in side.values()
        inference = Inference(notation, messages, is_strict, is_label=role == "label")
        is_fitted = source_schema is not None and given.get(name) in source_schema.columns
        columns[name], values[name] = inference.read(cells[name], given.get(name), is_fitted=is_fitted)
        _check_column(values[name], columns[name], role, roles, messages)
        if role == "checked" and values[name].count() < (cells[name] != "").sum():
            messages.hints.append(f"The checks in {name!r} must be written as the first labels are.")
    by_role = {role: values[name] for role, name in name_of.items()}
    by_role |= {role: each.astype(object) for role, each in by_role.items() if each.dtype == "category"}

    target, domains = None, by_role.get("domain")
    if domains is not None and domains.notna().all():
        with messages.collecting():
            target = find_target(domains, roles, messages.notes, needs_source=source_schema is None)
    messages.raise_faults()
    label = str(by_role["label"].name)
    side_values = {wanted: values[name] for wanted, name in side.items()}
    if roles.targets_checks:
        picked = side_values.get("picked")
        y, first, domains, task = read_checks(by_role, cells, roles, default_task, messages, picked)
        target, side_values["first_label"] = CHECKED, first
    else:
        y, task = read_label(by_role["label"], cells[label], roles, default_task, messages.notes)
    if task == "classification" and y.nunique() > MAX_CLASSES:
        raise DataError(
            f"The label {label!r} has {y.nunique():,} classes, and the limit is {MAX_CLASSES:,}. Merge the "
            "rare ones; or, if they are amounts, write them as numbers and pass --task regression."
        )
    if "annotator" in by_role:
        side_values["annotator"] = by_role["annotator"]
    if domains is None:
        domains, last = domains_by_file(y, files)
        target = None if roles.each_target else last

    needed = {column.name for column in source_schema.columns} if source_schema else set()
    # Sorted, so that the order and the letter case of the columns change no result.
    features = [
        name
        for name in sorted(columns, key=fold)
        if name not in role_of and (values[name].notna().any() or columns[name].name in needed)
    ]
    features = usable_features({name: values[name] for name in features}, roles, messages.notes)
    if not features:
        raise DataError("No column is left to learn from. Check --drop, --sep and the file.")
    if y.dtype != object and roles.above is None:
        for numbers in (by_role[role].dropna() for role in ("label", "checked") if role in by_role):
            messages.notes += notes_on_numbers(cells[numbers.name][numbers.index], numbers)
    for name in features:
        if values[name].notna().any():
            messages.notes += notes_on_feature(
                cells[name], values[name], columns[name], y, is_classification=task == "classification"
            )
    descriptions = {name: _describe(values[name], columns[name], role_of.get(name)) for name in columns}
    descriptions[label] = "the label: " + (_listed(y, "classes") if task == "classification" else _range(y))
    X = pd.DataFrame({columns[name].name: values[name].reset_index(drop=True) for name in features})
    if roles.checked is not None and "group" in by_role:
        messages.notes += check_items(X, y, by_role["group"], domains)
    return Table(
        X=X,
        y=y.to_numpy(),
        sample_domain=domains.to_numpy(dtype=object),
        target=target,
        groups=by_role["group"].to_numpy() if "group" in by_role else None,
        time=by_role["time"].to_numpy() if "time" in by_role else None,
        label=label,
        task=task,
        schema=Schema(
            tuple(columns[name] for name in features), notation.decimal, notation.thousands, tuple(lent_names)
        ),
        descriptions=descriptions,
        notes=messages.notes,
        side=read_side(side_values, len(y)).to_frame(),
        places=y.index,
        kept=kept,
    )


def _find_roles(written: pd.DataFrame, roles: Roles, messages: Messages) -> dict[str, str]:
    """Return the column that has each role. Only the group and the time may share one."""
    name_of: dict[str, str] = {}
    for role in ("domain", "label", "checked", "annotator", "group", "time"):
        if (wanted := getattr(roles, role)) is not None:
            with messages.collecting():
                _refuse_dropped(wanted, f"--{role}", roles)
                name = find_column(wanted, written.columns, f"--{role}")
                for other in ("domain", "label", "checked", "annotator"):
                    if name_of.get(other) == name:
                        raise DataError(
                            f"--{role} and --{other} both name {name!r}. They must be different columns."
                        )
                name_of[role] = name
    return name_of


def _refuse_dropped(wanted: str, flag: str, roles: Roles) -> None:
    if match(wanted, [*roles.drop, *",".join(roles.drop).split(",")]):
        raise DataError(f"{flag} and --drop both name {wanted!r}. {flag} alone makes it no feature.")


def _find_side(
    written: pd.DataFrame, roles: Roles, name_of: dict[str, str], messages: Messages
) -> dict[str, str]:
    """Return each side column by the name that was asked for, which is the one that a rule will use."""
    side = {}
    for wanted in split_commas(roles.side, unless=lambda use: match(use, written.columns)):
        with messages.collecting():
            _refuse_dropped(wanted, "--side", roles)
            name = find_column(wanted, written.columns, "--side")
            if name == name_of.get("checked"):
                raise DataError(f"--side and --checked both name {name!r}. They must be different columns.")
            role = {"first_label": "checked", "annotator": "annotator"}.get(wanted.strip())
            if role in name_of:
                raise DataError(f"--{role} makes the side column {wanted!r}. Leave it out of --side.")
            side[wanted.strip()] = name
    return side


def _given_columns(
    written: pd.DataFrame,
    roles: Roles,
    notation: Notation,
    role_of: dict[str, str],
    source_schema: Schema | None,
    messages: Messages,
) -> dict[str, Column]:
    """Return the columns whose type is settled by a flag, by their role, or by the source model."""
    of_names = ("domain", "group", "annotator")
    given = {name: Column(name, "category") for name, role in role_of.items() if role in of_names}
    with messages.collecting():
        names = find_columns(roles.numeric, written.columns, "--numeric")
        given |= {name: Column(name, "number") for name in names}
    with messages.collecting():
        names = find_columns(roles.categorical, written.columns, "--categorical")
        given |= {name: Column(name, "category") for name in names}
    for name in notation.na_columns:
        with messages.collecting():
            find_column(name, written.columns, "--na")
    for column in source_schema.columns if source_schema else ():
        if found := match(column.name, (name for name in written.columns if name not in role_of)):
            given[found] = column
        else:
            messages.fault(
                f"The source model needs the column {column.name!r} as a feature. Add it, or do not drop it."
            )
    return given


def _complete_rows(
    cells: pd.DataFrame, written: pd.DataFrame, name_of: dict[str, str], roles: Roles, messages: Messages
) -> pd.DataFrame:
    """Refuse the rows that have no value in a required column, or else leave them out."""
    for role in (role for role in name_of if role not in ("checked", "annotator")):
        name = name_of[role]
        missing = cells[name] == ""
        if role == "label" and "checked" in name_of and not missing.all():
            missing &= cells[name_of["checked"]] == ""
        if not missing.any():
            continue
        if role != "domain":
            refuse_empty_side(cells, missing, name_of.get("domain"), roles)
        first, count = where(cells[name], missing), f"{missing.sum()} of {len(cells)} rows"
        mark = written[name][cells.index[missing][0]]
        hint = f" If {mark!r} is a value, pass --not-na {mark!r}." if mark else ""
        # An audit loses nothing by that, since there is no label to doubt.
        may_skip = roles.skip_incomplete or (role == "label" and not roles.needs_target)
        if may_skip and not missing.all():
            messages.notes.append(f"Left out {count} for having no {name!r}; the first is {first}.{hint}")
            cells = cells[~missing]
        else:
            cure = "Fill it in, or pass --skip-incomplete to leave such rows out."
            messages.fault_in(cells[name], missing, "empty", f" has no value ({count}). {cure}{hint}")
    return cells


def _check_column(
    values: pd.Series, column: Column, role: str | None, roles: Roles, messages: Messages
) -> None:
    """Refuse a time that has no order, too many categories, and two spellings of a name in a role."""
    name = str(values.name)
    if role == "time" and column.type not in ("number", "date"):
        messages.fault(
            f"--time needs numbers or dates, and {name!r} holds values such as {values.iloc[0]!r:.60}."
        )
    if column.type != "category":
        return
    n_names = len(values.cat.categories)
    most_names = _MOST_RARE_CLASSES if role == "label" and roles.task is None else MAX_NAMES
    if role in (None, "label") and n_names > max(most_names, len(values) / 2):
        cure = "If they are amounts, write them as numbers" if role else f"Pass --drop {shlex.quote(name)}"
        messages.fault(
            f"Column {name!r} has {n_names:,} different values in {len(values):,} rows, such as "
            f"{values.dropna().iloc[0]!r:.60}, which is too many to learn from. {cure}, or group them."
        )
    may_differ = role in (None, "time", "checked") or roles.is_categorical(name)
    if not may_differ and (spelling := second_spelling(values)):
        messages.fault(f"{spelling} Correct it, or pass --categorical {name!r} to keep the two apart.")


def _describe(values: pd.Series, column: Column, role: str | None) -> str:
    known = values.dropna()
    if role == "checked":
        return f"the checked label, in {count_of_rows(len(known))}"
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

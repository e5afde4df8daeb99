"""What the user's files and columns stand for: the label, the domains and the target."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import attrs
import pandas as pd

from weightkit.core import DataError, Task
from weightkit.core.errors import choices
from weightkit.core.task import guess_task
from weightkit.tables.values.columns import as_text
from weightkit.tables.values.messages import where
from weightkit.tables.values.names import as_strings, match, split_commas

_MOST_POSSIBLE_CLASSES = 200


def _as_paths(given: str | os.PathLike[str] | Iterable[str | os.PathLike[str]]) -> tuple[Path, ...]:
    return (Path(given),) if isinstance(given, str | os.PathLike) else tuple(map(Path, given))


@attrs.frozen
class Roles:
    """What the files and columns stand for. A field is the flag of the same name, but for the last three.

    `more_labels` are the further uses of --label. With `keeps_all`, every column's untouched cells are kept.
    """

    label: str
    tables: tuple[Path, ...] = attrs.field(default=(), converter=_as_paths)
    domain: str | None = None
    target: str | None = attrs.field(default=None, converter=attrs.converters.optional(str))
    source: tuple[Path, ...] = attrs.field(default=(), converter=_as_paths)
    target_file: Path | None = attrs.field(default=None, converter=attrs.converters.optional(Path))
    each_target: bool = False
    checked: str | None = None
    checks: tuple[Path, ...] = attrs.field(default=(), converter=_as_paths)
    annotator: str | None = None
    item: str | None = None
    confidence: str | None = None
    group: str | None = None
    time: str | None = None
    side: tuple[str, ...] = attrs.field(default=(), converter=as_strings)
    task: Task | None = attrs.field(default=None, converter=attrs.converters.optional(str))
    above: float | None = None
    keep: tuple[str, ...] = attrs.field(default=(), converter=as_strings)
    drop: tuple[str, ...] = attrs.field(default=(), converter=as_strings)
    categorical: tuple[str, ...] = attrs.field(default=(), converter=as_strings)
    numeric: tuple[str, ...] = attrs.field(default=(), converter=as_strings)
    skip_incomplete: bool = False
    needs_target: bool = True
    more_labels: Sequence[str] = ()
    keeps_all: bool = False

    @property
    def targets_checks(self) -> bool:
        """Whether the target is the checked rows, which for an audit may be none."""
        names_domains = self.domain or self.target or self.source or self.target_file
        return self.checked is not None or bool(self.checks) or not (self.needs_target or names_domains)

    def is_categorical(self, name: str) -> bool:
        """Return whether --categorical names the column."""
        uses = split_commas(self.categorical, unless=lambda use: match(use, [name]))
        return any(match(each, [name]) for each in uses)

    def files(self, *, needs_source: bool) -> list[Path]:
        """Return the files to read, with the target's last if it has its own."""
        files = [*self.source, *self.tables, *filter(None, [self.target_file])]
        if self.each_target and (self.target is not None or self.target_file is not None):
            raise DataError(
                "--each-target makes every domain the target, so leave out --target and --target-file."
            )
        if self.more_labels and (self.needs_target or not self.targets_checks or self.annotator is not None):
            raise DataError(
                "Several labels are a column for each annotator, which only an audit takes, and with neither "
                "--annotator nor domains. Pass the true labels as --checked or --checks."
            )
        is_one_table = len(files) == len(self.tables) == 1
        is_target_alone = is_one_table and not needs_source and self.target is None
        if self.targets_checks:
            if self.domain or self.target or self.source or self.target_file or self.each_target:
                raise DataError(
                    f"{'--checks' if self.checks else '--checked'} makes the checked rows the target, so "
                    "leave out --domain, --target, --source, --target-file and --each-target."
                )
            if not files:
                raise DataError("Give the TABLE that holds the labels.")
        elif self.annotator is not None and self.needs_target:
            raise DataError(
                "--annotator goes with --checked or --checks. Add one, or pass the column to --drop."
            )
        elif self.target_file is None and not (self.each_target and len(files) > 1):
            if not (is_target_alone or (is_one_table and self.domain is not None)):
                raise DataError(
                    "Give one TABLE with --domain COLUMN and --target NAME, or one file for each domain "
                    "with --source FILE ... and --target-file FILE, or a TABLE with --checked COLUMN."
                )
        elif self.domain is not None or self.target is not None:
            raise DataError("Each of these files is a domain, so leave out --domain and --target.")
        elif len(files) == 1 and needs_source:
            raise DataError("--target-file needs something to transfer from. Add --source FILE.")
        if len({file.resolve() for file in files}) < len(files):
            raise DataError(
                "A file is given twice, which would put test rows or copies in training. Give it once."
            )
        return files


def read_label(
    y: pd.Series, cells: pd.Series, roles: Roles, default_task: Task | None, notes: list[str]
) -> tuple[pd.Series, Task]:
    """Return the labels and the task. `default_task` settles a label of a few whole numbers."""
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
    labels = y.astype(int) if is_whole else y
    guess = guess_task(labels, if_whole=default_task)
    task: Task = roles.task or ("classification" if count == 2 else guess)
    if roles.task is None and is_whole and 2 < count <= _MOST_POSSIBLE_CLASSES:
        other = "regression" if task == "classification" else "classification"
        notes.append(
            f"The label's {count} whole numbers could also be read with --task {other}, or cut in two "
            "with --above."
        )
    if roles.task is None and is_text and count > _MOST_POSSIBLE_CLASSES:
        notes.append(
            f"The label's {count:,} values, such as {y.iloc[0]!r:.60}, are read as classes, which makes "
            "the fit slow. If they are amounts, write them as numbers."
        )
    if task == "regression" or is_text:
        return y, task
    if roles.above is None and cells.astype(str).str.fullmatch(r"0\d+").any():
        spelt = cells.map(as_text).groupby(y).transform("first")  # The class 007 is predicted as 007.
        return spelt.astype(object), task
    if is_whole:
        return labels, task
    return y.map(lambda value: str(value).removesuffix(".0")).astype(object), task


def domains_by_file(y: pd.Series, files: list[Path]) -> tuple[pd.Series, str]:
    """Return each row's domain, named after its file, and the target's name."""
    stems = [file.stem for file in files]
    names = {str(file): file.stem if stems.count(file.stem) == 1 else str(file) for file in files}
    domains = pd.Series([names[file] for file, _ in y.index], dtype=object)
    for file, name in names.items():
        if not (domains == name).any():
            raise DataError(f"No row of {file} is complete. Fill some in, or leave that file out.")
    return domains, names[str(files[-1])]


def find_target(domains: pd.Series, roles: Roles, notes: list[str], *, needs_source: bool) -> str | None:
    """Return the target's name as the table spells it; None if every domain is the target in turn."""
    wanted = roles.target
    sizes = domains.value_counts().sort_index()
    names = list(sizes.index)
    target = _match_target(wanted, names)
    if target is None and not roles.each_target:
        problem = (
            "Name the target with --target." if wanted is None else f"--target {wanted!r} is not a domain."
        )
        raise DataError(f"{problem} {choices(wanted, names)}")
    if len(names) == 1 and needs_source:
        raise DataError(
            f"Every row has {names[0]!r} in column {domains.name!r}, so there is no source. Check --domain."
        )
    if lone := list(sizes.index[sizes == 1]):
        place = where(domains, domains.isin(lone))
        notes.append(
            f"Domains of one row may be typing errors. There are {len(lone)}; the first is at {place}."
        )
    return None if roles.each_target else target


def refuse_empty_side(cells: pd.DataFrame, missing: pd.Series, domain: str | None, roles: Roles) -> None:
    """Refuse a target, or a whole source, in which every row lacks a value in the column `missing.name`."""
    if domain is not None:
        domains = cells[domain].map(as_text)
        target = _match_target(roles.target, list(domains.unique()))
    else:
        domains = pd.Series(cells.index.get_level_values("file"), cells.index)
        target = str(roles.target_file)
    is_target = domains == target
    if roles.each_target or not is_target.any():
        return
    is_label = match(roles.label, [str(missing.name)]) is not None
    problem = f"has no {'labelled' if is_label else 'complete'} rows: {missing.name!r} is missing in"
    if missing[is_target].all():
        cure = "Fill it in for at least some."
        if is_label:
            cure = (
                "Label a few dozen of them, picked at random, and pass --skip-incomplete to leave out the "
                "rest. `weightkit predict` then gives their labels."
            )
        raise DataError(f"The target {problem} all {is_target.sum():,} rows of {target!r}. {cure}")
    if not is_target.all() and missing[~is_target].all():
        raise DataError(
            f"The source {problem} every row outside {target!r}. Fill it in, or check which is the target."
        )


def _match_target(wanted: str | None, names: list[str]) -> str | None:
    if wanted is None:
        return match("target", names) or match("-1", names)
    return match(wanted, names) or match(wanted.removesuffix(".0"), names)

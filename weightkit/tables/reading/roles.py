"""The flags that say what the user's files and columns stand for, and which of them go together."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import attrs

from weightkit.core import DataError, Task
from weightkit.tables.values.names import as_strings, match, split_commas


def _as_paths(given: str | os.PathLike[str] | Iterable[str | os.PathLike[str]]) -> tuple[Path, ...]:
    if isinstance(given, str | os.PathLike):
        return (Path(given),)
    return tuple(map(Path, given))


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
        if self.checked is not None or self.checks:
            return True
        return not self.needs_target and not self._names_domains

    @property
    def has_domains(self) -> bool:
        """Whether any flag tells some rows from the others. If none does, the rows are one data set."""
        return self._names_domains or self.each_target or self.targets_checks

    @property
    def _names_domains(self) -> bool:
        return any([self.domain, self.target, self.source, self.target_file])

    def is_categorical(self, name: str) -> bool:
        """Return whether --categorical names the column."""
        uses = split_commas(self.categorical, unless=lambda use: match(use, [name]))
        return any(match(each, [name]) for each in uses)

    def files(self, *, needs_source: bool) -> list[Path]:
        """Return the files to read, with the target's last. Refuse flags that do not go together."""
        files = [*self.source, *self.tables]
        if self.target_file is not None:
            files.append(self.target_file)
        if self.each_target and (self.target is not None or self.target_file is not None):
            raise DataError(
                "--each-target makes every domain the target, so leave out --target and --target-file."
            )
        self._check_annotators()
        if self.targets_checks:
            self._check_checked_table(files)
        elif self.target_file is not None or (self.each_target and len(files) > 1):
            self._check_file_per_domain(files, needs_source)
        else:
            self._check_one_table()
        if len({file.resolve() for file in files}) < len(files):
            raise DataError(
                "A file is given twice, which would put test rows or copies in training. Give it once."
            )
        return files

    def _check_annotators(self) -> None:
        if self.more_labels and (self.needs_target or not self.targets_checks or self.annotator is not None):
            raise DataError(
                "Several labels are a column for each annotator, which only an audit takes, and with neither "
                "--annotator nor domains. Pass the true labels as --checked or --checks."
            )
        if self.annotator is not None and self.needs_target and not self.targets_checks:
            raise DataError(
                "--annotator goes with --checked or --checks. Add one, or pass the column to --drop."
            )

    def _check_checked_table(self, files: list[Path]) -> None:
        if self._names_domains or self.each_target:
            flag = "--checks" if self.checks else "--checked"
            raise DataError(
                f"{flag} makes the checked rows the target, so leave out --domain, --target, --source, "
                "--target-file and --each-target."
            )
        if not files:
            raise DataError("Give the TABLE that holds the labels.")

    def _check_file_per_domain(self, files: list[Path], needs_source: bool) -> None:
        if self.domain is not None or self.target is not None:
            raise DataError("Each of these files is a domain, so leave out --domain and --target.")
        if len(files) == 1 and needs_source:
            raise DataError("--target-file needs something to transfer from. Add --source FILE.")

    def _check_one_table(self) -> None:
        if len(self.tables) != 1 or self.source:
            raise DataError(
                "Give one TABLE, with --domain COLUMN and --target NAME if it has domains, or one file for "
                "each domain with --source FILE ... and --target-file FILE."
            )
        if self.domain is None and (self.target is not None or self.each_target):
            flag = "--each-target" if self.each_target else "--target"
            raise DataError(f"{flag} needs --domain COLUMN, the column that says where a row is from.")

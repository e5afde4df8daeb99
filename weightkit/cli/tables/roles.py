"""What the user's files and columns stand for: the label, the domains and the target."""

from collections.abc import Sequence
from pathlib import Path

import attrs
import pandas as pd

from weightkit.cli.tables.table import match, where
from weightkit.cli.tables.values import Spelling, read_categories
from weightkit.core import DataError, Task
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


def read_label(y: pd.Series, roles: Roles, prefer_numbers: bool, notes: list[str]) -> tuple[pd.Series, Task]:
    """Return the label as classes or as numbers, and which of the two it is."""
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


def domains_by_file(y: pd.Series, files: list[Path]) -> tuple[pd.Series, str]:
    """Return each row's domain, named after its file, and the target's name."""
    stems = [file.stem for file in files]
    names = {str(file): file.stem if stems.count(file.stem) == 1 else str(file) for file in files}
    domains = pd.Series([names[file] for file, _ in y.index], dtype=object)
    for file, name in names.items():
        if not (domains == name).any():
            raise DataError(f"No row of {file} has a label. Each domain needs labelled rows.")
    return domains, names[str(files[-1])]


def find_target(domains: pd.Series, wanted: str | None, notes: list[str]) -> str:
    """Return the target's name as the table spells it."""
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

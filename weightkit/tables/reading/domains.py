"""Each row's domain, and which domain is the target."""

from pathlib import Path

import pandas as pd

from weightkit.core import DataError
from weightkit.core.errors import choices
from weightkit.tables.reading.roles import Roles
from weightkit.tables.values.columns import as_text
from weightkit.tables.values.messages import where
from weightkit.tables.values.names import fold, match

_DOMAIN_NAMES = ("domain", "sample_domain", "source", "site", "origin", "dataset", "data set")
_MOST_LIKELY_DOMAINS = 20


def domains_by_file(places: pd.Index, files: list[Path]) -> tuple[pd.Series, str]:
    """Return each row's domain, named after its file, and the domain of the last file."""
    stems = [file.stem for file in files]
    names = {}
    for file in files:
        if stems.count(file.stem) == 1:
            names[str(file)] = file.stem
        else:  # As with 2023/sales.csv and 2024/sales.csv.
            names[str(file)] = str(file)
    domains = pd.Series([names[file] for file, _ in places], dtype=object)
    for path, name in names.items():
        if not (domains == name).any():
            raise DataError(f"No row of {path} is complete. Fill some in, or leave that file out.")
    return domains, names[str(files[-1])]


def find_target(domains: pd.Series, roles: Roles, notes: list[str], *, needs_source: bool) -> str | None:
    """Return the target's name as the table spells it; None if every domain is the target in turn."""
    sizes = domains.value_counts().sort_index()
    names = list(sizes.index)
    target = None
    if not roles.each_target:
        target = _match_target(roles.target, names)
        if target is None:
            problem = "Name the target with --target."
            if roles.target is not None:
                problem = f"--target {roles.target!r} is not a domain."
            raise DataError(f"{problem} {choices(roles.target, names)}")
    if len(names) == 1 and needs_source:
        raise DataError(
            f"Every row has {names[0]!r} in column {domains.name!r}, so there is no source. Check --domain."
        )
    if lone := list(sizes.index[sizes == 1]):
        place = where(domains, domains.isin(lone))
        notes.append(
            f"Domains of one row may be typing errors. There are {len(lone)}; the first is at {place}."
        )
    return target


def note_on_no_domain(X: pd.DataFrame) -> str:
    """Say what is assumed without --domain, and name a column that the user may have meant for it."""
    note = "No --domain is given, so all the rows are taken for one data set."
    for name, values in X.items():
        if _looks_like_domain(str(name), values):
            return (
                f"{note} Column {name!r} is read as a feature. If it says where a row is from, and the model "
                f"is for one of those places, pass --domain {name!r} and --target NAME."
            )
    return note


def _looks_like_domain(name: str, values: pd.Series) -> bool:
    distinct = values.dropna().unique()
    if not 2 <= len(distinct) <= _MOST_LIKELY_DOMAINS:
        return False
    return fold(name) in _DOMAIN_NAMES or any(fold(str(each)) == "target" for each in distinct)


def refuse_empty_target_or_source(
    cells: pd.DataFrame, missing: pd.Series, domain_column: str | None, roles: Roles
) -> None:
    """Refuse a target, or a whole source, in which every row lacks a value in the column `missing.name`."""
    if domain_column is not None:
        domains = cells[domain_column].map(as_text)
        target = _match_target(roles.target, list(domains.unique()))
    else:
        domains = pd.Series(cells.index.get_level_values("file"), cells.index)
        target = str(roles.target_file)
    is_target = domains == target
    if roles.each_target or not is_target.any():
        return
    if match(roles.label, [str(missing.name)]) is not None:
        problem = f"has no labelled rows: {missing.name!r} is missing in"
        cure = (
            "Label a few dozen of them, picked at random, and pass --skip-incomplete to leave out the "
            "rest. `weightkit predict` then gives their labels."
        )
    else:
        problem = f"has no complete rows: {missing.name!r} is missing in"
        cure = "Fill it in for at least some."
    if missing[is_target].all():
        raise DataError(f"The target {problem} all {is_target.sum():,} rows of {target!r}. {cure}")
    if not is_target.all() and missing[~is_target].all():
        raise DataError(
            f"The source {problem} every row outside {target!r}. Fill it in, or check which is the target."
        )


def _match_target(wanted: str | None, names: list[str]) -> str | None:
    if wanted is None:  # These two names mark a target by convention.
        return match("target", names) or match("-1", names)
    return match(wanted, names) or match(wanted.removesuffix(".0"), names)

"""From filled-in sheets to one column of checks, written as the table writes its labels."""

import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from weightkit.core import DataError
from weightkit.tables.checks.typed_checks import read_as_meant, stacked
from weightkit.tables.checks.typed_labels import spelling_key
from weightkit.tables.reading.column_roles import ColumnRoles
from weightkit.tables.reading.sheets.resaved import as_number, is_same_number, plain_text
from weightkit.tables.reading.sheets.sheet import PICKED, ROW, TRUE_LABEL, Original, Sheet
from weightkit.tables.values.columns import as_cell, as_text
from weightkit.tables.values.messages import Messages, count_of_rows
from weightkit.tables.values.notation import NOTATIONS, Notation


def with_sheets(
    written: pd.DataFrame, paths: Sequence[Path], original: Original, found: ColumnRoles, messages: Messages
) -> tuple[pd.DataFrame, ColumnRoles]:
    """Return the table with the sheets' checks and `picked`, and its roles with any column that is new."""
    sheets = [original.read_sheet(path) for path in paths]
    written = written.copy()
    name_of, side = dict(found.name_of), dict(found.side)
    if "checked" not in name_of:
        name_of["checked"] = _add_column(written, TRUE_LABEL)
    answers = written[found.labels].apply(original.notation.blank_missing).astype(object)
    own_checks = original.notation.blank_missing(written[name_of["checked"]])
    checks, picked = _gather(sheets, original, answers.mask(answers == ""), own_checks, messages)
    written[name_of["checked"]] = checks
    if (picked != "").any():
        if PICKED not in side:
            side[PICKED] = _add_column(written, PICKED)
        written[side[PICKED]] = picked.where(picked != "", written[side[PICKED]])
    return written, ColumnRoles(name_of, found.labels, side)


def _add_column(written: pd.DataFrame, name: str) -> str:
    while name in written:
        name += " (sheets)"
    written[name] = pd.Series("", written.index, dtype=object)
    return name


def _gather(
    sheets: Sequence[Sheet], original: Original, answers: pd.DataFrame, own: pd.Series, messages: Messages
) -> tuple[pd.Series, pd.Series]:
    """Return each row's check and why it was picked, both as cells. Refuse two checks that disagree.

    `answers` are the table's first labels, with NaN for none, and `own` are its cells of --checked.
    """
    # For each row so far: its check as typed, the label that this stands for, and where it came from.
    checks = own.copy()
    meant = _as_meant(answers, own)
    origins = pd.Series(f"the column {own.name!r}", own.index, dtype=object)
    reasons = []
    for sheet in sheets:
        typed = _as_in_table(sheet, original, stacked(answers))
        typed = original.notation.blank_missing(typed.rename(str(own.name)))
        messages.notes.append(_describe(sheet, typed, own.index))
        typed = typed.reindex(own.index, fill_value="")
        new = _as_meant(answers, typed)
        for place in own.index[meant.notna() & new.notna()]:
            if not _is_one_label(meant[place], new[place], original.notation):
                raise DataError(
                    f"Two checks of {place[0]}, row {place[1]}, disagree: {origins[place]} has "
                    f"{checks[place]!r:.40}, and {sheet.path} has {typed[place]!r:.40}. Correct one."
                )
        is_new = meant.isna() & (typed != "")
        checks[is_new] = typed[is_new]
        meant[is_new] = new[is_new]
        origins[is_new] = str(sheet.path)
        is_filled = new.reindex(sheet.picked.index).notna()
        reasons.append(pd.DataFrame({"is_filled": is_filled, "picked": sheet.picked}))
    # The sheet in which a row was checked says why. A row that was drawn at random stays so.
    ranked = pd.concat(reasons).sort_values(["is_filled", "picked"], ascending=False)["picked"]
    picked = ranked[~ranked.index.duplicated()].reindex(own.index, fill_value="")
    paths = ", ".join(str(sheet.path) for sheet in sheets)
    messages.hints.append(f"Checks were read from {paths}. Find a row there by its number in {ROW!r}.")
    return checks, picked.astype(object).where(meant.notna(), "")


def _describe(sheet: Sheet, typed: pd.Series, places: pd.Index) -> str:
    is_filled = typed != ""
    note = f"{sheet.path} has a {TRUE_LABEL} in {is_filled.sum():,} of its {count_of_rows(len(typed))}."
    if n_unused := (is_filled & ~typed.index.isin(places)).sum():
        note += f" Of those, the table leaves out {n_unused:,}."
    return note


def _as_meant(answers: pd.DataFrame, cells: pd.Series) -> pd.Series:
    """Return what checks such as ``ok`` and ``?`` stand for. Their later reading gives the messages."""
    return read_as_meant(answers, cells.mask(cells == ""), Messages())[1]


def _is_one_label(first: Any, second: Any, notation: Notation) -> bool:
    is_one_name = spelling_key(as_text(first)) == spelling_key(as_text(second))
    return is_one_name or as_number(first, notation) == as_number(second, notation)


def _as_in_table(sheet: Sheet, original: Original, labels: pd.Series) -> pd.Series:
    """Undo what the spreadsheet did to the typed labels."""
    typed = [plain_text(cell) if isinstance(cell, str) else cell for cell in sheet.true_label]
    known = pd.Series(labels.unique(), dtype=object)
    numbers = original.notation.numbers(known)
    are_codes = not numbers.is_unique and _has_padding(map(as_text, known))  # Such as 007 beside 7.
    if numbers.notna().all() and not are_codes:
        notations = _notations_of(sheet, original)
        typed = [_as_amount(cell, notations, original.notation, sheet) for cell in typed]
    else:
        classes = _saved_classes(sheet, original, known, numbers)
        typed = [classes.get(as_text(cell), cell) for cell in typed]
    return pd.Series(typed, sheet.true_label.index, dtype=object)


def _saved_classes(sheet: Sheet, original: Original, known: pd.Series, numbers: pd.Series) -> dict[str, Any]:
    """Map what a spreadsheet makes of a class, such as 7 of 007 or 2-Jan of 1-2, back to that class."""
    pairs = {(as_text(number), name) for number, name in zip(numbers, known, strict=True) if pd.notna(number)}
    for label in set(original.labels) & set(sheet.cells.columns):
        cells = map(as_cell, original.cells.loc[sheet.cells.index, label])
        pairs.update(zip(map(plain_text, sheet.cells[label]), cells, strict=True))
    meanings: dict[str, set[Any]] = {}
    for saved, name in pairs:
        meanings.setdefault(saved, set()).add(name)
    typed = set(map(plain_text, sheet.true_label)) - {""}
    # If a leading zero has survived, the sheet was opened as text, and 7 is not what is left of 007.
    keeps_zeros = _has_padding(meanings.keys() | typed)
    for saved in sorted(typed & meanings.keys()):
        names = sorted(map(as_text, meanings[saved]))
        if len(names) > 1 and not keeps_zeros:
            raise DataError(
                f"{sheet.path} has {saved!r} in {TRUE_LABEL!r}, which could be the class {names[0]!r} or "
                f"{names[1]!r}, since a spreadsheet writes both so. Open the sheet with its columns as text."
            )
    return {saved: names.pop() for saved, names in meanings.items() if saved and len(names) == 1}


def _has_padding(texts: Iterable[str]) -> bool:
    return any(re.match(r"0\d", text) for text in texts)


def _notations_of(sheet: Sheet, original: Original) -> list[Notation]:
    """Return the notations in which the most of the sheet's numbers are the table's."""
    originals = original.cells.loc[sheet.cells.index, sheet.cells.columns].to_numpy().ravel()
    pairs = dict.fromkeys(zip(sheet.cells.to_numpy().ravel(), map(as_cell, originals), strict=True))
    # Plain digits, and stored numbers, are the same in every notation.
    informative = [pair for pair in pairs if isinstance(pair[0], str) and not pair[0].isdigit()][:1000]
    counts = {
        each: sum(is_same_number(saved, each, cell, original.notation) for saved, cell in informative)
        for each in NOTATIONS
    }
    most = max(counts.values())
    return [each for each, count in counts.items() if count == most]


def _as_amount(cell: Any, notations: list[Notation], of_table: Notation, sheet: Sheet) -> Any:
    """Return a typed number as a cell that the table's notation reads right, and any other cell as it is."""
    in_table = as_number(cell, of_table)
    if of_table in notations and not math.isnan(in_table):
        return cell
    for candidates in (notations, NOTATIONS):  # The sheet's own notations, and failing those, any.
        numbers = {as_number(cell, each) for each in candidates}
        readings = sorted(number for number in numbers if not math.isnan(number))
        if len(readings) > 1:
            raise DataError(
                f"{sheet.path} has {cell!r} in {TRUE_LABEL!r}, which could be {readings[0]:g} or "
                f"{readings[1]:g}. Write it with the table's decimal mark, and none between thousands."
            )
        if readings == [in_table]:
            return cell
        if readings:
            text = as_text(readings[0], of_table.decimal)
            if "%" in cell:
                text += "%"
            return text
    return cell

"""Columns that can be used, but that the user may not have meant as features."""

import re
from collections.abc import Iterator

import pandas as pd

from weightkit.cli.tables.values import known, second_spelling

_ENOUGH_ROWS = 20
_DATE = re.compile(r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}\b.*")
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|index|key))$|[a-z]I[dD]$")


def doubts_about(feature: pd.Series, y: pd.Series, *, classes: bool) -> Iterator[str]:
    """Yield a note for each reason to drop or mend the feature."""
    is_text = feature.dtype == object
    values = known(feature)
    y = y if len(values) == len(y) else y.loc[values.index]
    column, cure = f"Column {feature.name!r}", f"If so, pass --drop {feature.name!r}."
    if spelling := second_spelling(values):
        yield f"{spelling} They count as two categories."
    if is_text and all(map(_DATE.fullmatch, values.unique())):
        yield f"{column} seems to hold dates, and each counts as a category. Make it a number, or use --drop."
    elif is_text and 0 < pd.to_numeric(values, errors="coerce").count() < len(values):
        yield f"{column} holds some numbers among its words, and each counts as a category."
    if len(values) < _ENOUGH_ROWS:
        return
    if _identifies_rows(values):
        yield f"{column} differs in nearly every row, so it may be an identifier. {cure}"
    if y.nunique() > 1 and values.nunique() > 1 and _gives_away(values, y, classes):
        yield f"{column} alone gives the label away, so it may have been derived from it. {cure}"


def _identifies_rows(values: pd.Series) -> bool:
    if values.nunique() < 0.9 * len(values):
        return False
    if values.dtype == object or _ID_NAME.search(str(values.name)):
        return True
    return bool((values.sort_values().diff() == 1).mean() > 0.9)


def _gives_away(values: pd.Series, y: pd.Series, classes: bool) -> bool:
    if 5 * values.nunique() <= len(values) and (y.groupby(values).nunique() == 1).all():
        return True
    if values.dtype == object:
        return False
    if not classes:
        return bool(abs(values.rank().corr(y.rank())) > 0.99)
    ranges = values.groupby(y).agg(["min", "max"]).sort_values("min")
    return bool((ranges["max"].to_numpy()[:-1] < ranges["min"].to_numpy()[1:]).all())

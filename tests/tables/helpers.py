"""Writing a small table, and reading it back."""

from pathlib import Path

import pandas as pd

from tests.cli.sample_table import sample_table
from weightkit.tables import read_table

FRAME = sample_table()
CLEAN = FRAME.to_csv(index=False, lineterminator="\n")


def write(content, name="t.csv"):
    if isinstance(content, pd.DataFrame):
        content = content.to_csv(index=False)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return Path(name)


def read(content=None, *, path=None, **options):
    if "target_file" in options:
        return read_table(**{"label": "ill"} | options)
    return read_table(path or write(content), **{"label": "ill", "domain": "site", "target": "new"} | options)


def with_cell(row, column, value):
    """The table with one cell changed; `row` is the row's number in a spreadsheet."""
    frame = FRAME.astype(object)
    frame.loc[row - 2, column] = value
    return frame


def assert_clean_features(X):
    expected = FRAME[["age", "income", "job"]].astype({"age": float, "job": object})
    assert [dtype.name for dtype in X.dtypes] == ["float64", "float64", "category"]
    pd.testing.assert_frame_equal(
        X.set_axis(expected.columns, axis="columns").astype({"job": object}), expected
    )


def assert_as_clean(table):
    assert_clean_features(table.X)
    assert table.y.tolist() == FRAME["ill"].tolist()
    assert (table.sample_domain == table.target).tolist() == [False] * 30 + [True] * 30

"""One transfer task, and the tasks that a table with several domains gives."""

from typing import Any

import attrs
import joblib
import numpy as np
import pandas as pd
from scipy import sparse

from weightkit.core import DataError, Features, Indices, Labels, Mask
from weightkit.core.arrays import count_rows
from weightkit.core.domains import read_domains
from weightkit.core.side import read_side
from weightkit.limits import MAX_TARGETS


@attrs.frozen(eq=False, repr=False)
class Dataset:
    """The rows of one task, all labelled.

    Attributes
    ----------
    X : array, sparse matrix or data frame of shape (n_rows, n_features)
        A frame may hold strings and missing values.
    y : ndarray of shape (n_rows,)
    sample_domain : ndarray of shape (n_rows,), or None
        -1 for a target row, and 0, 1, ... for the sources. With None, a study is of the rules on one data
        set, and every row counts as a target row.
    name : str
    collection : str, optional
        The data set that the task was cut from. Tasks of one collection share rows, so tests across tasks
        count them once. By default the task stands alone.
    groups : array-like of shape (n_rows,), optional
        Rows of one group, such as a patient's visits, are never on both sides of a split.
    time : array-like of shape (n_rows,), optional
        When each row was observed. A study then labels earlier target rows and tests on later ones.
    side : mapping or data frame, optional
        Named columns for rules alone, as for `fit`.
    n_labelled : int or float, optional
        How many target rows a study labels in this task, or what share of them.
    is_corrupted : ndarray of shape (n_rows,), optional
        The mask of the rows whose label `make_shift` changed. None where nobody knows.
    """

    X: Features
    y: Labels
    sample_domain: Indices | None
    name: str
    collection: str | None = attrs.field(default=None, kw_only=True)
    groups: Any = attrs.field(default=None, kw_only=True)
    time: Any = attrs.field(default=None, kw_only=True)
    side: Any = attrs.field(default=None, kw_only=True)
    n_labelled: int | float | None = attrs.field(default=None, kw_only=True)
    is_corrupted: Mask | None = attrs.field(default=None, kw_only=True)

    @property
    def is_target(self) -> Mask:
        """The mask of the target rows."""
        return read_domains(self.sample_domain, None, len(self.y)).is_target

    def __repr__(self) -> str:
        n_target = self.is_target.sum()
        rows = f"{len(self.y) - n_target} source rows, {n_target} target rows"
        if self.sample_domain is None:
            rows = f"{len(self.y)} rows"
        shape = np.shape(self.X)
        features = f", {shape[1]} features" if len(shape) > 1 else ""
        return f"<Dataset {self.name!r}: {rows}{features}>"


def each_target(
    X: Features,
    y: Any,
    sample_domain: Any,
    *,
    name: str | None = None,
    groups: Any = None,
    time: Any = None,
    side: Any = None,
    n_labelled: int | float | None = None,
) -> list[Dataset]:
    """Make one task for each domain, with that domain as the target and the others as its sources.

    Parameters
    ----------
    X : array, sparse matrix or data frame of shape (n_rows, n_features)
        Shared by the tasks, not copied. The rows keep their order.
    y : array-like of shape (n_rows,)
    sample_domain : array-like of shape (n_rows,)
        Names or numbers. Every distinct value is a domain, whatever its sign.
    name : str, optional
        Names the tasks' collection, and goes before the domain in each task's name. By default the
        collection is named by a fingerprint of `X`, and each task by its domain alone.
    groups, time, side, n_labelled : optional
        As in `Dataset`.

    Returns
    -------
    list of Dataset
        In the sorted order of the domains.

    Examples
    --------
    >>> each_target(np.eye(3), [0, 1, 1], ["Oslo", "Lima", "Oslo"], name="shops")
    [<Dataset 'shops: Lima': 2 source rows, 1 target rows, 3 features>,
     <Dataset 'shops: Oslo': 1 source rows, 2 target rows, 3 features>]
    """
    n_rows = count_rows(X)
    per_row = {"y": y, "sample_domain": sample_domain, "groups": groups, "time": time}
    for argument, values in per_row.items():
        is_omitted = values is None and argument in ("groups", "time")
        if not is_omitted and np.shape(values) != (n_rows,):
            raise DataError(
                f"{argument} has shape {np.shape(values)} and X has {n_rows} rows. Pass one value per row."
            )
    read_side(side, n_rows)
    _, domains = pd.factorize(np.asarray(sample_domain, dtype=object), sort=True)
    if len(domains) < 2:
        raise DataError(f"sample_domain holds {list(domains)} only. A task needs a target and a source.")
    if len(domains) > MAX_TARGETS:
        raise DataError(
            f"There are {len(domains):,} domains to make the target in turn, and the limit is "
            f"{MAX_TARGETS:,}. Check the domain's column, or merge the small ones."
        )
    collection = name or f"table {_fingerprint(X)}"
    return [
        Dataset(
            X,
            np.asarray(y),
            read_domains(sample_domain, domain, n_rows).codes,
            f"{name}: {domain}" if name else str(domain),
            collection=collection,
            groups=groups,
            time=time,
            side=side,
            n_labelled=n_labelled,
        )
        for domain in domains
    ]


def _fingerprint(X: Features) -> str:
    """Hash the values alone, so that a study resumes however its table is laid out in memory."""
    values = X.tocsr().sum(axis=1) if sparse.issparse(X) else X
    return str(joblib.hash(np.asarray(values)[:1000].tolist()))[:8]

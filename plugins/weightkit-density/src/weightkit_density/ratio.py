"""What the four estimators share: reading the rows, and the three ways to ask for weights."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Hashable
from typing import Any

import attrs
import numpy as np
from scipy import sparse
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_array

from weightkit.core import (
    DataError,
    Features,
    Floats,
    Sample,
    TransferWarning,
    effective_size,
    number,
    one_of,
    read_domains,
    read_mass,
    run_seed,
    to_log,
    with_share,
)
from weightkit_density.rows import FoldedRows, distinct, stack

_COLLAPSED = 0.01


@attrs.frozen
class DensityRatio(ABC):
    """An estimate of ``p_target(x) / p_source(x)`` on the source rows. Several sources count as one."""

    standardise: bool = attrs.field(default=True, kw_only=True, validator=one_of(False, True))
    target_share: float | None = attrs.field(
        default=None, kw_only=True, validator=number(0, 1, optional=True)
    )

    def weights(
        self,
        X_source: Any,
        X_target: Any,
        *,
        source_weight: Any = None,
        target_weight: Any = None,
        random_state: int | np.random.Generator | None = 0,
    ) -> Floats:
        """Return a `sample_weight` that makes the source rows resemble the target rows.

        Parameters
        ----------
        X_source, X_target : array, sparse matrix or data frame
            Finite numbers, in the same columns. Neither needs labels.
        source_weight, target_weight : array-like, optional
            A row of weight 3 behaves as three rows, so the scale matters: keep the mean near 1.
        random_state : int or generator, optional
            For the folds and the kernel centres.

        Returns
        -------
        ndarray of shape (n_source_rows,)
            The ratio times `source_weight`, with the same sum as `source_weight`: by default, a mean of 1.
        """
        source, target = _read_alike(X_source=X_source, X_target=X_target)
        source_mass = read_mass(source_weight, source.shape[0])
        target_mass = read_mass(target_weight, target.shape[0])
        return self._weigh(source, source_mass, target, target_mass, run_seed(random_state))

    def sample_weight(
        self,
        X: Any,
        sample_domain: Any,
        *,
        X_unlabelled: Any = None,
        target_domain: Hashable = None,
        random_state: int | np.random.Generator | None = 0,
    ) -> Floats:
        """Return a weight for every row of a table that holds both source and labelled target rows.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_rows, n_features)
        sample_domain : array-like of shape (n_rows,)
        X_unlabelled : array, sparse matrix or data frame, optional
            More target rows, which sharpen the ratio and get no weight themselves.
        target_domain : hashable, optional
            With `sample_domain`, as in weightkit's estimators.
        random_state : int or generator, optional

        Returns
        -------
        ndarray of shape (n_rows,)
            The ratio on source rows and 1 on target rows, unless `target_share` is set. The mean is 1.
        """
        rows, *more = _read_alike(X=X, **({} if X_unlabelled is None else {"X_unlabelled": X_unlabelled}))
        is_target = read_domains(sample_domain, target_domain, rows.shape[0]).is_target
        if is_target.all():
            raise DataError("There are no source rows to weight. Mark them in sample_domain.")
        source, target = rows[~is_target], stack([rows[is_target], *more])
        weights = np.ones(len(is_target))
        weights[~is_target] = self._weigh(
            source, weights[~is_target], target, np.ones(target.shape[0]), run_seed(random_state)
        )
        if self.target_share is None:
            return weights
        return len(weights) * np.exp(with_share(to_log(weights), is_target, self.target_share))

    def log_weights(self, sample: Sample, seed: int) -> Floats:
        """Fill a scheme's `initial` slot, with the ratio to the sample's own target rows."""
        source, target = sample.rows("source"), sample.rows("target")
        weights = sample.mass.copy()
        if source.any():
            (X,) = _read_alike(X=sample.X)
            weights[source] = self._weigh(X[source], weights[source], X[target], weights[target], seed)
        if self.target_share is None:
            return to_log(weights)
        return with_share(to_log(weights), target, self.target_share)

    @abstractmethod
    def _ratio(self, source: FoldedRows, target: FoldedRows, rng: np.random.Generator) -> Floats:
        """Return the ratio on each row of `source`, up to a constant."""

    def _weigh(
        self, source: Features, source_mass: Floats, target: Features, target_mass: Floats, seed: int
    ) -> Floats:
        present = source_mass > 0
        source, mass, place = distinct(source[present], source_mass[present])
        target, target_mass, _ = distinct(target[target_mass > 0], target_mass[target_mass > 0])
        if self.standardise:
            source, target = _standardised(source, target, np.concatenate([mass, target_mass]))
        rng = np.random.default_rng(seed)
        ratio = self._ratio(
            FoldedRows.split(source, mass, rng), FoldedRows.split(target, target_mass, rng), rng
        )
        name = type(self).__name__
        if not ratio.any():
            raise DataError(
                f"{name} found no source row near the target. Use a wider bandwidth, or check that the "
                "domains overlap."
            )
        ratio = ratio / ratio.max()
        ratio /= np.average(ratio, weights=mass)
        if (size := effective_size(ratio * mass, mass)) < _COLLAPSED * mass.sum():
            warnings.warn(
                f"{name}'s weights leave an effective {size:.1f} of {mass.sum():.0f} source rows, so the "
                "domains barely overlap. Drop the columns that give the domain away, or use RuLSIF with a "
                "larger alpha.",
                TransferWarning,
                stacklevel=3,
            )
        weights = source_mass.copy()
        weights[present] *= ratio[place]
        return weights


def _standardised(source: Features, target: Features, mass: Floats) -> tuple[Features, Features]:
    """Scale the columns to a variance of 1, and centre those that can be centred without filling in zeros."""
    both = stack([source, target])
    if sparse.issparse(both):
        # Only a column without zeros can lie so far from 0 that distances would lose their precision.
        both.sum_duplicates()
        is_full = np.bincount(both.indices[both.data != 0], minlength=both.shape[1]) == both.shape[0]
        both.data -= (is_full * both[[0]].toarray()[0])[both.indices]
    both = StandardScaler(with_mean=not sparse.issparse(both)).fit_transform(both, sample_weight=mass)
    return both[: source.shape[0]], both[source.shape[0] :]


def _read_alike(**tables: Any) -> list[Features]:
    """Return the tables as floats in the same columns: all dense, or all sparse."""
    read = []
    for name, table in tables.items():
        try:
            read.append(check_array(table, accept_sparse="csr", dtype=np.float64))
        except (TypeError, ValueError) as error:
            cause = str(error).partition("\n")[0].rstrip(".:")
            raise DataError(
                f"A density ratio needs {name} to be a table of finite numbers ({cause}). "
                "Encode categories and impute missing values first, alike in both domains."
            ) from error
    names = " and ".join(tables)
    if len({table.shape[1] for table in read}) > 1:
        widths = " and ".join(str(table.shape[1]) for table in read)
        raise DataError(f"{names} have {widths} columns. Pass the same columns in both.")
    if len({tuple(table.columns) for table in tables.values() if hasattr(table, "columns")}) > 1:
        raise DataError(f"{names} differ in their columns' names or order. Select the same ones in both.")
    if all(isinstance(table, np.ndarray) for table in read):
        return read
    return [sparse.csr_array(table) for table in read]

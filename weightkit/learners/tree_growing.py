"""Growing trees with LightGBM on rows that are binned once. This is the only file that imports it."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from weightkit.core import DependencyError, Features, Floats, Indices
from weightkit.core.arrays import count_rows
from weightkit.learners.tree_categories import categories_matter, renumbered, small_categories
from weightkit.migrations import VersionedState

_STEPS_PER_CATEGORY_TEST = 10
# By default LightGBM passes over a category of under ten rows, which spares it much noise.
_FOR_SMALL_CATEGORIES = {"cat_smooth": 2.0, "min_data_per_group": 3}


def load_lightgbm() -> Any:
    """Import LightGBM, or raise a `DependencyError` with the cure."""
    try:
        import lightgbm
    except (OSError, ImportError) as error:
        raise DependencyError(
            f"Trees are grown by LightGBM, which could not be loaded ({error}). It needs the system's OpenMP "
            "library: run `apt-get install libgomp1` on Debian or Ubuntu, `dnf install libgomp` on Fedora, "
            "or `brew install libomp` on macOS. If the package itself is missing, `pip install lightgbm`."
        ) from error
    return lightgbm


class Binned(NamedTuple):
    """LightGBM's dataset of some `rows` of X (None for all), and a forest's `typical` and `codes`."""

    dataset: Any
    X: Features
    rows: Indices | None
    typical: Floats
    categorical: Indices
    codes: dict[int, Floats]


class Forest(VersionedState):
    """Fitted trees as LightGBM's text, which holds no training row and opens in its later versions.

    Attributes
    ----------
    ends : list of int
        How many of LightGBM's iterations precede each step. A step that found no split adds none.
    typical : ndarray of shape (n_features,), or None if stored by release 0.2
        What stands in for a blank, which LightGBM would take for 0. NaN where the trees know blanks.
    codes : dict from column to ndarray, or None if stored by release 0.3 or earlier
        The large category codes, which the trees know by their positions.
    """

    def __init__(
        self,
        text: str,
        ends: list[int],
        n_outputs: int,
        n_jobs: int,
        typical: Floats | None,
        codes: dict[int, Floats] | None,
    ) -> None:
        self.text = text
        self.ends = ends
        self.n_outputs = n_outputs
        self.n_jobs = n_jobs
        self.typical = typical
        self.codes = codes

    @cached_property
    def booster(self) -> Any:
        return load_lightgbm().Booster(model_str=self.text)

    def total(self, X: Features, start: int, stop: int) -> Floats:
        first = self.ends[start]
        count = self.ends[stop] - self.ends[start]
        if not count:
            return np.zeros((count_rows(X), self.n_outputs))
        total = self.booster.predict(
            self._as_trained(X), first, count, raw_score=True, num_threads=self.n_jobs
        )
        return np.asarray(total).reshape(-1, self.n_outputs)

    def leaves(self, X: Features, step: int) -> Indices:
        """Return each row's leaf in the trees of one step, shape (n_rows, n_outputs)."""
        if self.ends[step + 1] == self.ends[step]:
            return np.zeros((count_rows(X), self.n_outputs), dtype=np.intp)
        return self._leaves(self._as_trained(X), step)

    def importances(self) -> Floats | None:
        if self.ends[-1]:
            return np.asarray(self.booster.feature_importance("gain"))
        return None if self.typical is None else np.zeros(len(self.typical))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "booster"}

    def _leaves(self, X: Features, step: int) -> Indices:
        leaves = self.booster.predict(X, self.ends[step], 1, pred_leaf=True, num_threads=self.n_jobs)
        return np.asarray(leaves, dtype=np.intp).reshape(-1, self.n_outputs)

    def _as_trained(self, X: Features) -> Features:
        """Return X with the codes that the trees know, and no blank that they would take for 0."""
        X = sparse.csr_matrix(X) if sparse.issparse(X) else X
        if X.dtype not in (np.float32, np.float64):  # LightGBM would round these to single precision.
            X = X.astype(np.float64)
        blank = np.isnan(X.data if sparse.issparse(X) else X)
        X = renumbered(X, self.codes or {})
        if self.typical is None or not blank.any():
            return X
        if sparse.issparse(X):
            values = np.where(blank, self.typical[X.indices], X.data)
            return sparse.csr_matrix((values, X.indices, X.indptr), X.shape)
        return np.where(blank, self.typical, X)


class TreeGrower(Forest):
    """Adds one tree per output and round. LightGBM keeps their total on the training rows."""

    def __init__(self, binned: Binned, settings: Mapping[str, Any], n_outputs: int, seed: int) -> None:
        super().__init__("", [0], n_outputs, settings["num_threads"], binned.typical, binned.codes)
        self._binned = binned
        self._small_categories = small_categories(binned.X, binned.rows, binned.categorical)
        dataset = binned.dataset
        self._total = np.zeros((dataset.num_data(), n_outputs))
        # LightGBM refuses to start on rows whose every column is constant.
        self._can_split = any(dataset.feature_num_bin(column) for column in range(dataset.num_feature()))
        if self._can_split:
            self.booster = load_lightgbm().Booster(
                {**settings, "num_class": n_outputs, "seed": seed}, dataset
            )

    def grow(self, gradients: Floats, curvatures: Floats) -> Floats:
        if self._add_trees(gradients, curvatures):
            self.booster.eval_train(self._read_total)
        return self._total

    def grow_with_leaves(
        self, gradients: Floats, curvatures: Floats, leaf_values: Callable[[Indices], Floats]
    ) -> Floats:
        """Replace `grow`, in every round, for one output. `leaf_values` is given each row's leaf."""
        if self._add_trees(gradients, curvatures):
            leaves = self._leaves(self._X, len(self.ends) - 2)[:, 0]
            values = leaf_values(leaves)
            for leaf, value in enumerate(values.tolist()):
                self.booster.set_leaf_output(self.ends[-2], leaf, value)
            self._total = self._total + values[leaves, np.newaxis]
        return self._total

    def finish(self) -> Forest:
        text = self.booster.model_to_string() if self.ends[-1] else ""
        return Forest(text, self.ends, self.n_outputs, self.n_jobs, self.typical, self.codes)

    @cached_property
    def _X(self) -> Features:
        return self._binned.X if self._binned.rows is None else self._binned.X[self._binned.rows]

    def _add_trees(self, gradients: Floats, curvatures: Floats) -> bool:
        """Return whether a split was found."""
        if self._can_split and (len(self.ends) - 1) % _STEPS_PER_CATEGORY_TEST == 0:
            self._admit_small_categories(gradients)
        derivatives = [np.asfortranarray(each, dtype=np.float32) for each in (gradients, curvatures)]
        if self.n_outputs == 1:
            derivatives = [each[:, 0] for each in derivatives]
        has_split = self._can_split and not self.booster.update(fobj=lambda *_: derivatives)
        self.ends.append(self.booster.current_iteration() if self._can_split else 0)
        return has_split

    def _admit_small_categories(self, gradients: Floats) -> None:
        """Let all later trees split on small categories, once those of some column are seen to matter."""
        if any(categories_matter(small, gradients) for small in self._small_categories):
            self.booster.reset_parameter(_FOR_SMALL_CATEGORIES)
            self._small_categories = []

    def _read_total(self, total: Floats, binned: Any) -> list[Any]:
        """Keep the training scores. LightGBM shows them only to a metric, so this poses as one."""
        self._total = total.reshape(self._total.shape)
        return []

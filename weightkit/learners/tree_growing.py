"""Growing trees with LightGBM on rows that are binned once. This is the only file that imports it."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from weightkit.core import DependencyError, Features, Floats, Indices, count_rows, take_rows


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


class Forest:
    """Fitted trees as LightGBM's text, which holds no training row and opens in its later versions.

    Attributes
    ----------
    ends : list of int
        How many of LightGBM's iterations precede each step. A step that found no split adds none.
    """

    def __init__(self, text: str, ends: list[int], n_outputs: int, n_jobs: int) -> None:
        self.text = text
        self.ends = ends
        self.n_outputs = n_outputs
        self.n_jobs = n_jobs

    @cached_property
    def booster(self) -> Any:
        return load_lightgbm().Booster(model_str=self.text)

    def total(self, X: Features, start: int, stop: int) -> Floats:
        first = self.ends[start]
        count = self.ends[stop] - self.ends[start]
        if not count:
            return np.zeros((count_rows(X), self.n_outputs))
        total = self.booster.predict(X, first, count, raw_score=True, num_threads=self.n_jobs)
        return np.asarray(total).reshape(-1, self.n_outputs)

    def leaves(self, X: Features, step: int) -> Indices:
        """Return each row's leaf in the trees of one step, shape (n_rows, n_outputs)."""
        if self.ends[step + 1] == self.ends[step]:
            return np.zeros((count_rows(X), self.n_outputs), dtype=np.intp)
        leaves = self.booster.predict(X, self.ends[step], 1, pred_leaf=True, num_threads=self.n_jobs)
        return np.asarray(leaves, dtype=np.intp).reshape(-1, self.n_outputs)

    def importances(self) -> Floats | None:
        return np.asarray(self.booster.feature_importance("gain")) if self.ends[-1] else None

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "booster"}


class TreeGrower(Forest):
    """Adds one tree per output and round. LightGBM keeps their total on the training rows."""

    def __init__(self, binned: Any, settings: Mapping[str, Any], n_outputs: int, seed: int) -> None:
        super().__init__("", [0], n_outputs, settings["num_threads"])
        self._total = np.zeros((binned.num_data(), n_outputs))
        # LightGBM refuses to start on rows whose every column is constant.
        self._can_split = any(binned.feature_num_bin(column) for column in range(binned.num_feature()))
        if self._can_split:
            self.booster = load_lightgbm().Booster({**settings, "num_class": n_outputs, "seed": seed}, binned)

    def grow(self, gradients: Floats, curvatures: Floats) -> Floats:
        derivatives = [np.asfortranarray(each, dtype=np.float32) for each in (gradients, curvatures)]
        if self.n_outputs == 1:
            derivatives = [each[:, 0] for each in derivatives]
        if self._can_split and not self.booster.update(fobj=lambda *_: derivatives):
            self.booster.eval_train(self._read_total)
        self.ends.append(self.booster.current_iteration() if self._can_split else 0)
        return self._total

    def finish(self) -> Forest:
        text = self.booster.model_to_string() if self.ends[-1] else ""
        return Forest(text, self.ends, self.n_outputs, self.n_jobs)

    def _read_total(self, total: Floats, binned: Any) -> list[Any]:
        """Keep the training scores. LightGBM shows them only to a metric, so this poses as one."""
        self._total = total.reshape(self._total.shape)
        return []


class BinnedRows:
    """The rows of X as LightGBM bins them."""

    def __init__(self, X: Features, settings: Mapping[str, Any], categorical: list[int]) -> None:
        self._X = X
        self._settings = settings
        self._categorical = categorical

    def of(self, rows: Indices) -> Any:
        """Return the dataset of these rows. Half of the rows or fewer get bin edges of their own."""
        if len(rows) == count_rows(self._X):
            return self._all
        if 2 * len(rows) > count_rows(self._X):
            subset = self._all.subset(rows.tolist()).construct()
            subset.used_indices = rows  # In place of the list, which takes five times the memory.
            return subset
        return self._binned(take_rows(self._X, rows))

    @cached_property
    def _all(self) -> Any:
        return self._binned(self._X)

    def _binned(self, X: Features) -> Any:
        labels = np.zeros(count_rows(X))
        dataset = load_lightgbm().Dataset(
            X, labels, params=dict(self._settings), categorical_feature=self._categorical
        )
        return dataset.construct()

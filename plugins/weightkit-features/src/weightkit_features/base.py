"""Reading the arguments of `fit`, which all four learners do alike."""

from collections.abc import Hashable
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils import get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from weightkit.core import DataError, Features, Floats, Indices, Labels, read_domains, read_mass


class DomainLearner(BaseEstimator):
    """An estimator whose `fit` takes `sample_weight` and `sample_domain`."""

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"sample_domain": True}

    target_domain: Hashable

    def _read(
        self, X: Any, y: Any, sample_weight: Any, sample_domain: Any
    ) -> tuple[Features, Labels, Floats, Indices]:
        """Return the rows that hold weight, with -1 for the target's domain and 0, 1, ... for the sources."""
        X, y = validate_data(self, X, y, y_numeric=not is_classifier(self), **self._accepted())
        if is_classifier(self):
            check_classification_targets(y)
        mass, domain = read_mass(sample_weight, len(y)), self._domains(sample_domain, len(y))
        present = mass > 0
        if is_classifier(self) and (y[present] == y[present][0]).all():
            raise DataError("The rows that hold weight have one class only. Pass at least two classes.")
        return (
            (X, y, mass, domain)
            if present.all()
            else (X[present], y[present], mass[present], domain[present])
        )

    def _checked(self, X: Any) -> Features:
        check_is_fitted(self)
        return validate_data(self, X, reset=False, **self._accepted())

    def _accepted(self) -> dict[str, Any]:
        return {"dtype": np.float64, "accept_sparse": get_tags(self).input_tags.sparse and "csr"}

    def _domains(self, sample_domain: Any, n_rows: int) -> Indices:
        values = np.asarray(sample_domain)
        is_numbered = self.target_domain is None and values.shape == (n_rows,) and values.dtype.kind in "iu"
        if is_numbered and values.min() >= 0:
            # Sources alone, as in a scheme's auxiliary fit, which `read_domains` would refuse.
            return np.unique(values, return_inverse=True)[1]
        return read_domains(sample_domain, self.target_domain, n_rows).codes

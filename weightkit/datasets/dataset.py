"""What every loader returns."""

import attrs

from weightkit.core import Floats, Indices, Labels, Mask


@attrs.frozen(eq=False, repr=False)
class Dataset:
    """The rows of one transfer task, all labelled.

    Attributes
    ----------
    X : ndarray of shape (n_rows, n_features)
    y : ndarray of shape (n_rows,)
    sample_domain : ndarray of shape (n_rows,)
        -1 for a target row, and 0, 1, ... for the sources.
    name : str
    """

    X: Floats
    y: Labels
    sample_domain: Indices
    name: str

    @property
    def is_target(self) -> Mask:
        """The mask of the target rows."""
        return self.sample_domain < 0

    def __repr__(self) -> str:
        n_target = self.is_target.sum()
        rows = f"{len(self.y) - n_target} source rows, {n_target} target rows"
        return f"<Dataset {self.name!r}: {rows}, {self.X.shape[1]} features>"

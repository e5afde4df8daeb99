"""The training rows, as rules and parts see them."""

from collections.abc import Hashable
from functools import cached_property
from typing import Any, ClassVar, Literal, TypeAlias

import attrs
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from weightkit.core.arrays import Features, Floats, Indices, Labels, Mask, digest, read_only, take_rows
from weightkit.core.copies import find_copies
from weightkit.core.domains import Domains
from weightkit.core.errors import DataError, NotGivenError, SchemeError, choices
from weightkit.core.side import Side

Task: TypeAlias = Literal["classification", "regression"]
RowName: TypeAlias = Literal["all", "source", "target"]
Rows: TypeAlias = RowName | NDArray[np.bool_] | NDArray[np.integer[Any]]
"""A set of rows: a name, a boolean mask, or row numbers."""

ROW_NAMES: tuple[RowName, ...] = ("all", "source", "target")
CLASSIFICATION: frozenset[Task] = frozenset({"classification"})
REGRESSION: frozenset[Task] = frozenset({"regression"})
ANY_TASK = CLASSIFICATION | REGRESSION


def _read_only_if_array(X: Features) -> Features:
    return read_only(X) if isinstance(X, np.ndarray) else X


@attrs.frozen(eq=False, slots=False, repr=False)
class Sample:
    """The training rows. Everything here is read-only.

    Attributes
    ----------
    X : array, sparse matrix, frame or list
        The features, as the user gave them.
    y : ndarray of shape (n_rows,)
        The labels, as the user gave them.
    domains : Domains
        Each row's domain, and the user's names for them.
    mass : ndarray of shape (n_rows,)
        The user's `sample_weight`: how many rows each row stands for. Always positive, since rows of
        weight 0 never enter a sample.
    classes : ndarray or None
        The sorted class labels; None in a regression.
    groups : ndarray of shape (n_rows,) or None
        The user's `groups` as integer codes. A row that was given no group has a code to itself.
    time : ndarray of shape (n_rows,) or None
        The user's `time` as ranks; NaN for a source row that was given none.
    present : ndarray of bool or None
        Which of the user's rows are in the sample, if a weight of 0 left some out.
    side : mapping of str to ndarray of shape (n_rows,)
        The user's side columns, as given. Empty if there are none.
    row_names : ndarray or None
        The index of all the user's rows, if `X` is a pandas frame whose rows are not numbered from 0.
    index_names : tuple or None
        The names of that index's levels.
    has_labels : bool
        False in a `Reweighter` that was given no `y`.
    """

    has_labels: ClassVar[bool] = True

    X: Features = attrs.field(converter=_read_only_if_array)
    y: Labels = attrs.field(converter=read_only)
    domains: Domains
    mass: Floats = attrs.field(converter=read_only)
    classes: Labels | None
    groups: Indices | None = attrs.field(default=None, converter=attrs.converters.optional(read_only))
    time: Floats | None = attrs.field(default=None, converter=attrs.converters.optional(read_only))
    present: Mask | None = None
    side: Side = attrs.field(factory=Side, converter=Side)
    row_names: Labels | None = None
    index_names: tuple[Hashable, ...] | None = None
    _whole: "Sample | None" = None
    _asked_for: set[str] = attrs.field(factory=set, init=False)
    _slices: dict[str, Features] = attrs.field(factory=dict, init=False)

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return len(self.mass)

    @property
    def task(self) -> Task:
        """``"classification"`` or ``"regression"``."""
        return "regression" if self.classes is None else "classification"

    @property
    def whole(self) -> "Sample":
        """The sample that this one is a mini-batch of; or else itself."""
        return self._whole or self

    @property
    def sources(self) -> tuple[Indices, ...]:
        """The row numbers of each source, in the order of ``domains.source_names``."""
        self._asked_for.add("source")
        return self._sources

    @property
    def source_was_missed(self) -> bool:
        """Whether anything asked for source rows although there are none."""
        # Reads are noted because rules, released ones included, do not declare that they need a source.
        return "source" in self._asked_for and not self.domains.source_names

    @cached_property
    def resolution(self) -> float:
        """In a regression, the difference between two predictions that is only rounding."""
        return 1e-12 * float(np.median(np.abs(self.y)) or np.abs(self.y).max())

    @cached_property
    def class_codes(self) -> Indices:
        """Each row's position in `classes`: the column of its label among class probabilities."""
        if self.classes is None:
            raise SchemeError("A regression has no classes. Use the labels in sample.y.")
        return read_only(np.searchsorted(self.classes, self.y))

    @cached_property
    def class_sizes(self) -> Floats:
        """The mass of each class, shape (2, n_classes): in the source, and in the target."""
        codes = self.class_codes
        assert self.classes is not None
        n_classes = len(self.classes)
        sizes = np.bincount(codes + n_classes * self.domains.is_target, self.mass, 2 * n_classes)
        return read_only(sizes.astype(np.float64).reshape(2, n_classes))

    @cached_property
    def copies(self) -> Indices:
        """A code for each row, which it shares with its exact copies. Rows that tie by chance do not."""
        return read_only(find_copies(self.X, self.y, self.domains.codes))

    @cached_property
    def units(self) -> Indices:
        """A code for each row's independent unit: its group and copies, within the target or the source."""
        if self.groups is None:
            return read_only(2 * self.copies + self.domains.is_target)
        copies, groups = (2 * codes + self.domains.is_target for codes in (self.copies, self.groups))
        groups += copies.max() + 1
        links = coo_matrix((np.ones(self.n_rows), (copies, groups)), shape=(groups.max() + 1,) * 2)
        return read_only(connected_components(links, directed=False)[1][copies].astype(np.intp))

    def for_every_row(self, values: Floats) -> Floats:
        """Put zeros back, along the last axis, for the rows that a `sample_weight` of 0 left out."""
        if self.present is None:
            return values
        complete = np.zeros((*values.shape[:-1], len(self.present)))
        complete[..., self.present] = values
        return complete

    def rows(self, rows: Rows) -> Mask:
        """Return the boolean mask of ``"all"``, ``"source"``, ``"target"`` or the given rows."""
        if isinstance(rows, str):
            return self._masks[self._known(rows)]
        mask = np.zeros(self.n_rows, dtype=bool)
        mask[self.indices(rows)] = True
        return mask

    def indices(self, rows: Rows) -> Indices:
        """Return the row numbers of `rows`. Row numbers come back in the order given."""
        if isinstance(rows, str):
            return self._indices[self._known(rows)]
        given: NDArray[Any] = np.asarray(rows)
        if given.dtype == bool and given.shape == (self.n_rows,):
            return np.flatnonzero(given)
        is_numbers = given.ndim == 1 and (given.dtype.kind in "iu" or not given.size)
        if is_numbers and ((given >= 0) & (given < self.n_rows)).all():
            return given.astype(np.intp, copy=False)
        raise SchemeError(
            f"Rows must be 'all', 'source', 'target', a boolean mask of length {self.n_rows}, or row "
            f"numbers below {self.n_rows}; got an array of shape {given.shape} and type {given.dtype}."
        )

    def with_target(self, rows: Rows) -> Indices:
        """Return the row numbers of `rows`, such as one of `sources`, together with the target's."""
        return np.union1d(self.indices(rows), self.indices("target"))

    def size(self, rows: Rows = "all") -> float:
        """Return the mass of `rows`, taken as at least 1: the n_S and n_T of the formulas."""
        if isinstance(rows, str):
            return self._sizes[self._known(rows)]
        return max(float(self.mass[self.indices(rows)].sum()), 1.0)

    def features(self, rows: Rows) -> Features:
        """Return `X` for the given rows. A whole domain is sliced only once."""
        indices = self.indices(rows)
        for name, named in self._indices.items():
            if indices is named or np.array_equal(indices, named):
                if name not in self._slices:
                    self._slices[name] = (
                        self.X if name == "all" else _read_only_if_array(take_rows(self.X, indices))
                    )
                return self._slices[name]
        return take_rows(self.X, indices)

    def take(self, rows: Rows) -> "Sample":
        """Return the sample of the given rows alone, with the same classes."""
        kept = self.indices(rows)
        return self._part(kept, self.features(kept), whole=None)

    def batch(self, rows: Indices) -> "Sample":
        """Return a mini-batch, which has no features, and costs no more than its size."""
        return self._part(rows, np.empty((len(rows), 0)), whole=self)

    def _labels_of(self, rows: Indices) -> Labels:
        return self.y[rows]

    def _part(self, kept: Indices, X: Features, whole: "Sample | None") -> "Sample":
        groups, time = (None if values is None else values[kept] for values in (self.groups, self.time))
        return type(self)(
            X=X,
            y=self._labels_of(kept),
            domains=self.domains.take(kept),
            mass=self.mass[kept],
            classes=self.classes,
            groups=groups,
            time=time,
            side=self.side.take(kept),
            whole=whole,
        )

    def metadata(self) -> dict[str, Any]:
        """Return the per-row keywords of a transfer estimator's `fit`, but for the weights."""
        return {
            "sample_domain": self.domains.signed(),
            "groups": self.groups,
            "time": self.time,
            "side": self.side.to_frame(),
        }

    def identify(self, rows: Rows) -> tuple[Indices, bytes]:
        """Return `rows` as ascending row numbers, and a key that is the same however they were named."""
        if isinstance(rows, str):
            return self.indices(rows), self._keys[rows]
        indices = np.flatnonzero(self.rows(rows))
        return indices, digest(indices)

    def _known(self, name: str) -> str:
        if name not in ROW_NAMES:
            raise SchemeError(
                f"There are no rows named {name!r}. {choices(name, ROW_NAMES)} "
                "For one source, pass an item of sample.sources."
            )
        self._asked_for.add(name)
        return name

    @cached_property
    def _masks(self) -> dict[str, Mask]:
        target = self.domains.is_target
        masks = {"all": np.ones(self.n_rows, dtype=bool), "source": ~target, "target": target}
        return {name: read_only(mask) for name, mask in masks.items()}

    @cached_property
    def _indices(self) -> dict[str, Indices]:
        return {name: read_only(np.flatnonzero(mask)) for name, mask in self._masks.items()}

    @cached_property
    def _sizes(self) -> dict[str, float]:
        return {name: self.size(mask) for name, mask in self._masks.items()}

    @cached_property
    def _keys(self) -> dict[str, bytes]:
        return {name: digest(indices) for name, indices in self._indices.items()}

    @cached_property
    def _sources(self) -> tuple[Indices, ...]:
        order = read_only(np.argsort(self.domains.codes, kind="stable"))
        starts = np.searchsorted(self.domains.codes[order], np.arange(len(self.domains.source_names)))
        return tuple(np.split(order, starts)[1:])


class UnlabelledSample(Sample):
    """The rows of a loop that has losses and no labels, such as a language model's."""

    has_labels = False

    @classmethod
    def of(cls, sample: Sample) -> "UnlabelledSample":
        """Return the same rows without their labels."""
        fields = {field.alias: getattr(sample, field.name) for field in attrs.fields(Sample) if field.init}
        fields.update(y=np.empty(0), classes=None)
        return cls(**fields)

    @property
    def y(self) -> Labels:
        raise NotGivenError.of_labels("the labels")

    @property
    def task(self) -> Task:
        raise NotGivenError.of_labels("the labels")

    @cached_property
    def class_codes(self) -> Indices:
        raise NotGivenError.of_labels("the labels")

    def _labels_of(self, rows: Indices) -> Labels:
        return np.empty(0)


def read_mass(sample_weight: Any, n_rows: int) -> Floats:
    """Return one checked, non-negative weight per row."""
    mass = np.array(1.0 if sample_weight is None else sample_weight, dtype=np.float64)
    if mass.ndim == 0:
        mass = np.full(n_rows, mass)
    if mass.shape != (n_rows,):
        raise DataError(
            f"sample_weight has shape {mass.shape} and X has {n_rows} rows. Pass one weight per row."
        )
    invalid = ~np.isfinite(mass) | (mass < 0)
    if invalid.any():
        row = invalid.argmax()
        raise DataError(
            f"sample_weight must be finite and not negative, but row {row} has {mass[row]}. "
            "Use 0 to leave a row out."
        )
    if not mass.any():
        raise DataError("Every sample weight is zero. Give some rows a positive sample_weight.")
    return mass

"""What the rules share: they act on the source, and some need the features as numbers."""

import attrs

from weightkit.core import DataError, Features, Level, RowName, Sample, one_of
from weightkit.tables import TableEncoder


@attrs.frozen
class SourceLevel(Level):
    """A level that acts on the source unless `on` says otherwise, since the target's labels are trusted."""

    on: RowName = attrs.field(default="source", kw_only=True, validator=one_of("all", "source", "target"))


def scaled_features(rule: Level, sample: Sample) -> Features:
    """Return `X` as numbers on one scale. A sparse matrix stays as it is."""
    if getattr(sample.X, "shape", ())[1:] == (0,):
        raise DataError(f"{type(rule).__name__} reads the features. Pass X as an array or a frame.")
    return TableEncoder("linear").fit_transform(sample.X)

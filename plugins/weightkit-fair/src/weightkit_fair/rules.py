"""Levels that give one weight to each cell: the rows of one subgroup that have one label."""

from typing import Any

import attrs
import numpy as np

from weightkit.core import CLASSIFICATION, Floats, Indices, Level, Round, number
from weightkit_fair.ascent import ascend
from weightkit_fair.cells import among, as_classes, tally

_ROWS_FOR_A_WHOLE_STEP = 1000


@attrs.frozen
class _CellLevel(Level):
    tasks = CLASSIFICATION

    column: str = attrs.field(default="subgroup", kw_only=True)

    @property
    def needs(self) -> tuple[str, ...]:
        return (self.column,)

    def _tally(self, round: Round, code: Indices, mass: Floats) -> Floats:
        sample = round.sample
        assert sample.classes is not None
        return tally(sample.side.codes(self.column), code, mass, len(sample.classes))

    def _for_each_row(self, round: Round, cells: Floats) -> Floats:
        sample = round.sample
        return np.asarray(cells.take(sample.side.codes(self.column) * cells.shape[1] + sample.class_codes))


@attrs.frozen
class DemographicParity(_CellLevel):
    """Make the model predict each class equally often in every subgroup.

    Each round adds ``step · (P(ŷ = k) − P(ŷ = k | g))`` to the multiplier of subgroup g's rows with the label
    k. The rates are those of the whole model so far, on its training rows. The step starts at 1, and halves
    whenever it overshoots. A row's log-weight is its multiplier three steps on, less the mean over the
    subgroups. It stays between −3 and 1.5, so a gap may stay open if the features say little about the
    subgroup. The memory starts with the log-weights, multipliers, steps and gradients, each with a line for
    each subgroup, in the order in which they first appear.

    With mini-batches, the rates are those of the rows that have come since the last update. If
    those are under 1,000, that round's step is shorter. A round that would earn at most half of the last
    one's step, as an epoch's last few rows do, is passed over.

    Parameters
    ----------
    tolerance : float between 0 and 1
        How far a subgroup's rate may lie from everybody's. Two subgroups may then differ by twice as much.
    column : str
        The side column that names each row's subgroup. Rows with a blank there form one more.

    References
    ----------
    After Jiang and Nachum (2020), Identifying and correcting label bias in machine learning, from memory and
    not checked against it. They train a new model for each step. The changing step and the bounds are ours.

    Examples
    --------
    >>> from weightkit import Reweighter, Scheme
    >>> side = {"subgroup": ["a", "a", "b", "b"]}
    >>> loop = Reweighter(Scheme([DemographicParity()]), None, [0, 1, 0, 1], side=side, n_rounds=10)
    >>> loop.update([[0.4, 0.6], [0.2, 0.8], [0.9, 0.1], [0.3, 0.7]])
    >>> loop.weights.round(2).tolist()
    [1.76, 0.24, 0.24, 1.76]
    """

    tolerance: float = attrs.field(default=0.0, validator=number(0, 1))

    def remember(self, round: Round, memory: Floats | None) -> Floats:
        predicted = self._tally(round, _predicted_codes(round), _mass_seen(round))
        sizes = predicted.sum(axis=1, keepdims=True)
        return ascend(memory, predicted, sizes, self.tolerance, _share_of_step(round))

    def log_level(self, round: Round, memory: Floats) -> Floats:
        return self._for_each_row(round, memory[0])


@attrs.frozen
class EqualizedOdds(_CellLevel):
    """Make the model get each class right equally often in every subgroup.

    Each round adds ``step · (P(ŷ = k | y = k) − P(ŷ = k | y = k, g))`` to the multiplier of subgroup g's rows
    with the label k. With two classes, that evens out the true and the false positive rates. With more it
    evens out the recalls, and not which wrong class is predicted. A model that gets all its training rows
    right shows no gap to close, so keep it from overfitting. The rest is as in `DemographicParity`.

    Parameters
    ----------
    tolerance : float between 0 and 1
        How far a subgroup's rate may lie from everybody's.
    classes : list of labels, optional
        The classes whose rates count; by default, all. ``[1]`` is equal opportunity.
    column : str
        The side column that names each row's subgroup. Rows with a blank there form one more.

    References
    ----------
    The goal is that of Hardt, Price and Srebro (2016), Equality of opportunity in supervised learning. A step
    after each tree follows FairGBM (Cruz et al. 2023). Both are from memory, and not checked.
    """

    tolerance: float = attrs.field(default=0.0, validator=number(0, 1))
    classes: tuple[Any, ...] | None = attrs.field(default=None, converter=as_classes)

    def remember(self, round: Round, memory: Floats | None) -> Floats:
        label, classes = round.sample.class_codes, round.sample.classes
        assert classes is not None
        outcome = 2 * label + (_predicted_codes(round) == label)
        counts = tally(round.sample.side.codes(self.column), outcome, _mass_seen(round), 2 * len(classes))
        wrong, right = counts[:, 0::2], counts[:, 1::2]
        sizes = (wrong + right) * among(classes, self.classes)
        return ascend(memory, right, sizes, self.tolerance, _share_of_step(round))

    def log_level(self, round: Round, memory: Floats) -> Floats:
        return self._for_each_row(round, memory[0])


@attrs.frozen
class Reweighing(_CellLevel):
    """Weigh a row by ``P(g) · P(y) / P(g, y)``, which makes the label independent of the subgroup.

    The weights are fixed. They never look at the model, so they narrow its gaps and seldom close them.

    Parameters
    ----------
    column : str
        The side column that names each row's subgroup. Rows with a blank there form one more.

    References
    ----------
    Kamiran and Calders (2012), Data preprocessing techniques for classification without discrimination, from
    memory and not checked against it.
    """

    fixed = True

    def log_level(self, round: Round, memory: None) -> Floats:
        sizes = self._tally(round, round.sample.class_codes, round.sample.mass)
        if_independent = np.outer(sizes.sum(axis=1), sizes.sum(axis=0)) / sizes.sum()
        return np.log(self._for_each_row(round, if_independent) / self._for_each_row(round, sizes))


def _predicted_codes(round: Round) -> Indices:
    """Return the column of each row's likeliest class, under the whole model so far."""
    p = round.ensemble.probabilities
    if p.shape[1] == 2:  # Several times quicker than argmax.
        return (p[:, 1] > p[:, 0]).astype(np.intp)
    return np.asarray(p.argmax(axis=1))


def _share_of_step(round: Round) -> float:
    """Return 1, or less after a round of a few small batches, in which a network moves little."""
    return min(1.0, len(round.ensemble.rows) / min(round.sample.n_rows, _ROWS_FOR_A_WHOLE_STEP))


def _mass_seen(round: Round) -> Floats:
    """Return each row's mass, or 0 if the model was not trained on it in this round, as with mini-batches."""
    sample, rows = round.sample, round.ensemble.rows
    return sample.mass if len(rows) == sample.n_rows else sample.mass * sample.rows(rows)

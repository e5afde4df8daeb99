"""Rules that doubt a label by its loss in training: a model learns the right labels before the wrong ones."""

import attrs
import numpy as np

from weightkit.core import CLASSIFICATION, Floats, Mask, Round, RowName, number, one_of, to_log
from weightkit_noise.base import SourceLevel


@attrs.frozen
class SelfPaced(SourceLevel):
    """Self-paced learning: start from the easy rows, and let the harder ones in as training goes on.

    A row's multiplier is 1 if its loss is at most a threshold, and else 0. The threshold rises until every
    row is in. The paper multiplies it by a constant; here it is a quantile of the losses that rises in equal
    steps, so it needs no scale.

    Parameters
    ----------
    first_share : float between 0 and 1
        The share of the rows that are in at the start.
    by_class : bool
        Give each class its own threshold. With one for all, as in the paper, a rare class is left out first.
        But if most rows with a rare label are wrong, only False finds them: with a class of 10% and a quarter
        of the labels flipped, True does little better than chance.

    References
    ----------
    Kumar, Packer and Koller (2010), Self-paced learning for latent variable models. Checked against later
    papers' accounts of it, and not against the paper itself.
    """

    first_share: float = attrs.field(default=0.5, validator=number(0, 1))
    by_class: bool = attrs.field(default=True, validator=one_of(False, True))

    def log_level(self, round: Round, memory: None) -> Floats:
        share = 1 - (1 - self.first_share) * (1 - round.progress)
        return to_log(_has_small_loss(round, share, among=self.on, by_class=self.by_class))


@attrs.frozen
class SmallLoss(SourceLevel):
    """The selection of co-teaching: leave out the rows of largest loss, as many as are thought to be wrong.

    The share left out is ``noise_rate · min(1, progress / ramp)``. In the paper two networks select for each
    other, within a mini-batch. Here one model selects for itself.

    Parameters
    ----------
    noise_rate : float between 0 and 1
        The share of the labels that you expect to be wrong.
    ramp : float above 0
        The fraction of the rounds over which the share rises from 0.
    by_class : bool
        Leave out that share of each class. Ranking all rows together, as the paper does, can empty a rare
        class, but suits noise that falls mostly under one label. With a class of 10% and a quarter of the
        labels flipped, most rows with the rare label are wrong, and True does little better than chance.

    References
    ----------
    Han et al. (2018), Co-teaching: robust training of deep neural networks with extremely noisy labels.
    Checked against the authors' code.
    """

    noise_rate: float = attrs.field(default=0.2, validator=number(0, 1))
    ramp: float = attrs.field(default=0.25, validator=number(above=0))
    by_class: bool = attrs.field(default=True, validator=one_of(False, True))

    def log_level(self, round: Round, memory: None) -> Floats:
        left_out = self.noise_rate * min(1, round.progress / self.ramp)
        return to_log(_has_small_loss(round, 1 - left_out, among=self.on, by_class=self.by_class))


@attrs.frozen
class AreaUnderMargin(SourceLevel):
    """Leave out the rows whose label has, on average over the rounds, lost to another class.

    A row's margin is ``ln p(label) − ln p(likeliest other class)``, and the memory is its mean so far. Rows
    under a threshold get 0. The paper sets the threshold with planted rows, and then trains again. Here it is
    a setting, and training goes on. It is lower for a rarer class, by the margin that the classes' sizes
    alone would give it.

    Parameters
    ----------
    threshold : float
        For the commonest class. Lower it to keep more rows.
    warm_up : float between 0 and 1
        The fraction of the rounds in which every row is kept.

    References
    ----------
    Pleiss, Zhang, Elenberg and Weinberger (2020), Identifying mislabeled data using the area under the margin
    ranking. The margin and its mean are checked against the authors' code.
    """

    tasks = CLASSIFICATION

    threshold: float = attrs.field(default=0.0, validator=number())
    warm_up: float = attrs.field(default=0.2, validator=number(0, 1))

    def remember(self, round: Round, memory: Floats | None) -> Floats:
        is_label = round.sample.y[:, np.newaxis] == round.sample.classes
        rival = np.where(is_label, 0, round.ensemble.probabilities).max(axis=1)
        margin: Floats = -round.ensemble.log_loss - np.log(rival.clip(1e-12))
        return margin if memory is None else memory + (margin - memory) / (round.index + 1)

    def log_level(self, round: Round, memory: Floats) -> Floats:
        is_label = round.sample.y[:, np.newaxis] == round.sample.classes
        class_sizes = round.sample.mass @ is_label
        threshold = self.threshold + np.log(is_label @ class_sizes / class_sizes.max())
        return to_log((memory >= threshold - 1e-9) | (round.progress <= self.warm_up))


@attrs.frozen
class GeneralizedCrossEntropy(SourceLevel):
    """Weigh a row by ``p^q``, where p is the model's probability of its label.

    The log loss then has the gradient of the paper's loss, ``(1 − p^q) / q``. The paper's truncated form is
    left out. Regression is our addition: ``exp(−q · squared residual / its mean)``.

    Parameters
    ----------
    q : float between 0 and 1
        0 is the log loss, and 1 the absolute error of p, which resists noise best and learns slowest.

    References
    ----------
    Zhang and Sabuncu (2018), Generalized cross entropy loss for training deep neural networks with noisy
    labels. Checked against Keras's account of the loss, and not against the paper itself.
    """

    q: float = attrs.field(default=0.7, validator=number(0, 1))

    def log_level(self, round: Round, memory: None) -> Floats:
        return -self.q * round.ensemble.log_loss


def _has_small_loss(round: Round, share: float, *, among: RowName, by_class: bool) -> Mask:
    """Return which rows are in the `share` with the smallest loss. Ties at the cut are in."""
    sample, loss = round.sample, round.ensemble.log_loss
    strata = [sample.rows(among)]
    if by_class and sample.classes is not None:
        strata = [sample.rows(among) & (sample.y == label) for label in sample.classes]
    is_small = np.ones(sample.n_rows, dtype=bool)
    for rows in map(np.flatnonzero, strata):
        if len(rows) and share < 1:
            cut = np.quantile(loss[rows], share, weights=sample.mass[rows], method="inverted_cdf")
            is_small[rows] = loss[rows] <= cut + 1e-9
    return is_small

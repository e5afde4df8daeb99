"""Rules that doubt a label by its loss in training: a model learns the right labels before the wrong ones."""

import attrs
import numpy as np

from weightkit.core import CLASSIFICATION, Floats, Mask, Round, RowName, number, one_of, to_log
from weightkit_noise.base import SourceLevel
from weightkit_noise.rare_classes import are_even, plausible_share, rarity, relative_size

_LEAST_MULTIPLIER = 0.05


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
        Allow for the classes as `SmallLoss` does, but a class keeps up to all of its part, the commoner it
        is. Beside a rare class, every row that the model gets right is also in. False is the paper's rule,
        which leaves a rare class out until the last rounds.

    References
    ----------
    Kumar, Packer and Koller (2010), Self-paced learning for latent variable models. Checked against later
    papers' accounts of it, and not against the paper itself.
    """

    first_share: float = attrs.field(default=0.5, validator=number(0, 1))
    by_class: bool = attrs.field(default=True, validator=one_of(False, True))

    def log_level(self, round: Round, memory: None) -> Floats:
        share = 1 - (1 - self.first_share) * (1 - round.progress)
        sample = round.sample
        assured = np.maximum(0.5, relative_size(sample))
        is_in = _has_small_loss(round, share, among=self.on, by_class=self.by_class, assured=assured)
        if self.by_class and (rarity(sample)[sample.rows(self.on)] > 1).any():
            # Its neighbours in the common classes would come in last, too late for the model to part them
            # from it, and would pull the whole rare class down.
            is_in |= round.ensemble.predictions == sample.y
        return to_log(is_in)


@attrs.frozen
class SmallLoss(SourceLevel):
    """The selection of co-teaching: leave out the rows of largest loss, as many as are thought to be wrong.

    The share left out is ``noise_rate · min(1, progress / ramp)``. In the paper two networks select for each
    other, within a mini-batch. Here one model selects for itself: among all rows, or in `Reweighter.weigh`
    within the batch.

    Parameters
    ----------
    noise_rate : float between 0 and 1
        The share of the labels that you expect to be wrong.
    ramp : float above 0
        The fraction of the rounds over which the share rises from 0.
    by_class : bool
        Allow for the classes, which is our addition. If they are of like sizes, which the target bears out,
        each loses that share. Otherwise all rows are ranked together by the loss of ``p · rarity``, where the
        rarity makes a class half as common as the commonest, unless the target shows its labels to be mostly
        wrong. Each class then keeps at least half of its part, with the same proviso. False ranks the plain
        losses, as the paper does, and can empty a rare or a hard class. A batch has too few rows of each
        class to keep its part, so there the rarity alone is allowed for.

    References
    ----------
    Han et al. (2018), Co-teaching: robust training of deep neural networks with extremely noisy labels.
    Checked against the authors' code.
    """

    per_batch = True

    noise_rate: float = attrs.field(default=0.2, validator=number(0, 1))
    ramp: float = attrs.field(default=0.25, validator=number(above=0))
    by_class: bool = attrs.field(default=True, validator=one_of(False, True))

    def log_level(self, round: Round, memory: None) -> Floats:
        left_out = self.noise_rate * min(1, round.progress / self.ramp)
        return to_log(
            _has_small_loss(round, 1 - left_out, among=self.on, by_class=self.by_class, assured=0.5)
        )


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
    left out. The allowance for a rare class, whose low p would lower its weight and so its p again, is our
    addition: p is multiplied, up to 1, by the rarity of `SmallLoss`. So is regression, where the multiplier
    is ``exp(−q · squared residual / its mean)``, or 0 if that is under 0.05.

    Parameters
    ----------
    q : float between 0 and 1
        0 is the log loss, and 1 the absolute error of p, which resists noise best and learns slowest.

    References
    ----------
    Zhang and Sabuncu (2018), Generalized cross entropy loss for training deep neural networks with noisy
    labels. Checked against Keras's account of the loss, and not against the paper itself.
    """

    per_batch = True

    q: float = attrs.field(default=0.7, validator=number(0, 1))

    def log_level(self, round: Round, memory: None) -> Floats:
        level = -self.q * np.maximum(_adjusted_loss(round), 0)
        if round.sample.has_labels and round.sample.classes is None:
            # Such a row is never learnt. Unless it is left out, a factor would raise it until it took over.
            level[level < np.log(_LEAST_MULTIPLIER)] = -np.inf
        return level


def _adjusted_loss(round: Round) -> Floats:
    """Return ``−ln(p · rarity)``."""
    return round.ensemble.log_loss - np.log(rarity(round.sample))


def _has_small_loss(
    round: Round, share: float, *, among: RowName, by_class: bool, assured: Floats | float
) -> Mask:
    """Return the `share` of the rows of smallest loss, and at least `assured` times it of each class."""
    sample, loss = round.sample, round.ensemble.log_loss
    if by_class:
        loss = _adjusted_loss(round)
    # A hard vote gives one loss to all the rows that it gets wrong. The latest member breaks that tie.
    loss = loss + 1e-6 * round.member.log_loss
    is_small, judged = np.ones(sample.n_rows, dtype=bool), sample.indices(among)
    if not by_class or sample.classes is None or sample.whole is not sample:
        is_small[judged] = _is_smallest(loss[judged], sample.mass[judged], share)
        return is_small

    if are_even(sample):
        is_small[judged] = False
        least_share = np.full(sample.n_rows, share)
    else:
        # Most labels of a rare class may be wrong, which a cut within that class alone would not find.
        is_small[judged] = _is_smallest(loss[judged], sample.mass[judged], share)
        least_share = assured * share * plausible_share(sample)
    for code in range(len(sample.classes)):
        rows = judged[sample.class_codes[judged] == code]
        mass = sample.mass[rows]
        if len(rows) and mass @ is_small[rows] <= mass @ least_share[rows]:
            is_small[rows] |= _is_smallest(loss[rows], mass, least_share[rows[0]])
    return is_small


def _is_smallest(loss: Floats, mass: Floats, share: float) -> Mask:
    """Return which losses are in the smallest `share`. Ties at the cut are in."""
    cut = np.quantile(loss, share, weights=mass, method="inverted_cdf")
    return np.asarray(loss <= cut + 1e-9)

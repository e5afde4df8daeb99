"""Rules that judge a label once, before the first round, by models that have not seen it."""

import attrs
import numpy as np

from weightkit.core import CLASSIFICATION, Fit, Floats, Round, number, to_log
from weightkit_noise.base import SourceLevel
from weightkit_noise.rare_classes import rarity


@attrs.frozen
class ConfidentLearning(SourceLevel):
    """Leave out the rows that out-of-fold probabilities confidently put in another class.

    A class's threshold is its mean probability over the rows with that label. A row gets 0 if, of the
    classes that reach their thresholds, the likeliest is not its label. These are the rows off the diagonal
    of the paper's confident joint. As in the authors' cleanlab, a row stays if its label is the likeliest of
    all, which spares a common class. The paper's reweighting of the classes afterwards is left out.

    Parameters
    ----------
    n_folds : int, at least 2

    References
    ----------
    Northcutt, Jiang and Chuang (2021), Confident learning: estimating uncertainty in dataset labels. Checked
    against cleanlab on the same probabilities.
    """

    tasks = CLASSIFICATION
    fixed = True

    n_folds: int = attrs.field(default=5, validator=number(low=2, whole=True))

    def log_level(self, round: Round, memory: None) -> Floats:
        sample, fit = round.sample, round.out_of_fold("all", self.n_folds)
        is_label = sample.y[:, np.newaxis] == sample.classes
        class_sizes = sample.mass @ is_label
        totals = (sample.mass * fit.label_probabilities) @ is_label
        thresholds = np.divide(totals, class_sizes, out=np.full(len(totals), np.inf), where=class_sizes > 0)
        confident = np.where(fit.probabilities >= thresholds - 1e-9, fit.probabilities, 0)
        is_disputed = confident.max(axis=1) > confident[is_label] + 1e-9
        is_outvoted = fit.probabilities.max(axis=1) > fit.label_probabilities + 1e-9
        return to_log(~(is_disputed & is_outvoted))


@attrs.frozen
class DataOOB(SourceLevel):
    """Weigh a row by the share of bagged learners that get it right, among those that did not see it.

    The memory is that share. The paper ranks rows by it, from hundreds of trees; here it is the multiplier,
    from a few fits of the scheme's learner, so half a right and half a wrong answer are added to each row's
    count. A bag holds the distinct rows of a bootstrap draw, with groups and copies kept whole. In a
    regression an answer counts as ``exp(−squared residual / its mean)`` of a right one. A rare class is
    seldom the likeliest, so its label also counts if it leads once multiplied by the rarity of `SmallLoss`.

    Parameters
    ----------
    n_bags : int, at least 1
        Each costs one fit, and judges about 37% of the rows.

    References
    ----------
    Kwon and Zou (2023), Data-OOB: out-of-bag estimate as a simple and efficient data value. The share is
    checked against the authors' code.
    """

    fixed = True

    n_bags: int = attrs.field(default=15, validator=number(low=1, whole=True))

    def remember(self, round: Round, memory: None) -> Floats:
        sample, random = round.sample, round.random("bags")
        units = np.unique(sample.units)
        right, asked = np.full(sample.n_rows, 0.5), np.ones(sample.n_rows)
        for _ in range(self.n_bags):
            in_bag = np.isin(sample.units, random.choice(units, len(units)))
            fit = round.fit(in_bag)
            right += ~in_bag * _score(fit)
            asked += ~in_bag
        return np.asarray(right / asked)

    def log_level(self, round: Round, memory: Floats) -> Floats:
        return to_log(memory)


def _score(fit: Fit) -> Floats:
    """Return how right each of the fit's answers is, from 0 to 1."""
    sample = fit.sample
    if sample.classes is None:
        return np.exp(-fit.log_loss)
    leads = fit.label_probabilities * rarity(sample) > fit.probabilities.max(axis=1)
    return np.asarray(leads | (fit.predictions == sample.y), dtype=np.float64)

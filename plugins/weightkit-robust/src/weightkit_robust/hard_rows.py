"""Rules that raise the rows that the model serves worst. They trust the labels: a wrong one is raised too."""

import attrs
import numpy as np
from scipy.special import log_softmax

from weightkit.core import CLASSIFICATION, Floats, Level, Mask, Round, number
from weightkit_robust.rare_classes import rarity


@attrs.frozen
class Focal(Level):
    """Weigh a row by ``(1 − p)^gamma``, where p is the model's probability of its label.

    That is the factor of the focal loss, ``−(1 − p)^gamma · ln p``. As a weight it omits the part of the
    gradient that comes from the factor itself, and the paper's weights for the classes. The memory is p,
    which goes only ``1 / (1 + gamma)`` of the way to each round's. Otherwise a model that fits its weights
    within one round swings further from class to class every time. Expect underconfident probabilities.

    Parameters
    ----------
    gamma : float, at least 0
        0 is the log loss.

    References
    ----------
    Lin, Goyal, Girshick, He and Dollár (2017), Focal loss for dense object detection. Checked against the
    code of the authors' laboratory, in fvcore.
    """

    tasks = CLASSIFICATION
    per_batch = True

    gamma: float = attrs.field(default=2.0, validator=number(low=0))

    def remember(self, round: Round, memory: Floats | None) -> Floats:
        # Not the ensemble's: a hard vote's shares start at 0 or 1, which leaves weight to the mistakes alone.
        p = np.exp(-round.member.log_loss)
        return p if memory is None else memory + (p - memory) / (1 + self.gamma)

    def log_level(self, round: Round, memory: Floats) -> Floats:
        return np.asarray(self.gamma * np.log((1 - memory).clip(1e-12)))


@attrs.frozen
class GroupDRO(Level):
    """Group distributionally robust optimisation: move the weight to the subgroups of largest loss.

    A row's multiplier is ``q / n``, where n is the size of its subgroup. The shares q start equal, and each
    round multiplies a subgroup's by ``exp(eta · its mean loss)``. The memory is ``ln q``, in the order in
    which the subgroups first appear. The paper takes that step for each mini-batch, so its step is smaller;
    its adjustment for small groups is left out. A regression's loss is the squared residual over its mean.

    Parameters
    ----------
    eta : float, at least 0
        The step. 0 gives every subgroup the same weight.
    column : str
        The side column that names each row's subgroup. Rows with a blank there form one more.

    References
    ----------
    Sagawa, Koh, Hashimoto and Liang (2020), Distributionally robust neural networks for group shifts. Checked
    against the authors' code.
    """

    eta: float = attrs.field(default=0.1, validator=number(low=0))
    column: str = "subgroup"

    @property
    def needs(self) -> tuple[str, ...]:
        return (self.column,)

    def remember(self, round: Round, memory: Floats | None) -> Floats:
        subgroup = round.sample.side.codes(self.column)
        mass = round.sample.mass
        mean_loss = np.bincount(subgroup, mass * round.ensemble.log_loss) / np.bincount(subgroup, mass)
        log_q = 0.0 if memory is None else memory
        return np.asarray(log_softmax(log_q + self.eta * mean_loss))

    def log_level(self, round: Round, memory: Floats) -> Floats:
        subgroup = round.sample.side.codes(self.column)
        sizes = np.bincount(subgroup, round.sample.mass)
        return np.asarray(memory - np.log(sizes / sizes.sum()))[subgroup]


@attrs.frozen
class JustTrainTwice(Level):
    """Raise the rows that a first, short fit gets wrong: those on which an easy feature misleads.

    They get a multiplier of `upweight`, and the others 1. The paper then trains a second model from the
    start. Here the short fit is the run's own first rounds, and the run goes on from it. The memory is the
    mask of the raised rows. The paper tunes both settings on the worst group of a validation set.

    Parameters
    ----------
    upweight : float, at least 1, optional
        By default, what gives the raised rows half the weight of their class. If a class is rare or mostly
        raised, all share one multiplier, as in the paper, which gives them half of all the weight.
        More than that, or `ErrorUpweight` as well, rewards a model for reversing the first fit.
    after : float between 0 and 1
        The fraction of the rounds that make the first fit. A long fit learns every row, and finds none.
    least_share : float between 0 and 1
        This share of the rows, those of largest loss, is raised even if right. It is our addition: trees can
        learn most of a minority at once, and their few mistakes are then mostly noise.

    References
    ----------
    Liu et al. (2021), Just train twice: improving group robustness without training group information. The
    two stages and their settings are checked against the README of the authors' code.
    """

    tasks = CLASSIFICATION

    upweight: float | None = attrs.field(default=None, validator=number(low=1, optional=True))
    after: float = attrs.field(default=0.05, validator=number(0, 1))
    least_share: float = attrs.field(default=0.05, validator=number(0, 1))

    def remember(self, round: Round, memory: Mask | None) -> Mask | None:
        if memory is not None or round.progress < self.after:
            return memory
        sample, fit = round.sample, round.ensemble
        cut = np.quantile(fit.log_loss, 1 - self.least_share, weights=sample.mass, method="inverted_cdf")
        return np.asarray((fit.predictions != sample.y) | (fit.log_loss > cut + 1e-9))

    def log_level(self, round: Round, memory: Mask | None) -> Floats:
        sample = round.sample
        if memory is None:
            return np.zeros(sample.n_rows)
        is_label = sample.y[:, np.newaxis] == sample.classes
        raised, others = ((sample.mass * rows) @ is_label for rows in (memory, ~memory))
        if (raised > others).any() or (rarity(sample) > 1).any():
            # Such a class would get a far smaller multiplier than its neighbours, and be lost among them.
            raised, others = np.full_like(raised, raised.sum()), np.full_like(others, others.sum())
        to_half = is_label @ (others / raised.clip(1)).clip(1)
        return np.where(memory, np.log(self.upweight or to_half), 0.0)

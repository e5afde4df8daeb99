"""The small data sets on which the kit tries a component. They are fixed, so a verdict never changes."""

from collections.abc import Callable
from functools import cache

import attrs
import numpy as np

from weightkit import learners, parts
from weightkit.core import Floats, Indices, Labels, Learner, Round, Sample, Task, normalise, read_domains
from weightkit.core.side import Side
from weightkit.engine.fitter import Fitter
from weightkit.engine.loop import Builder
from weightkit.engine.stagewise import Inputs, LogLoss, SquaredError, Stagewise
from weightkit.engine.voting import VoteBuilder
from weightkit.scheme import Scheme
from weightkit.testing.ridge import QuickRidge

N_FEATURES = 4
N_ROUNDS = 5


@attrs.frozen(eq=False)
class Case:
    """Rows and their starting weights.

    Attributes
    ----------
    uneven : bool
        No two rows have the same mass or weight, so no tie can make the order of the rows matter.
    origin : ndarray of shape (n_rows,)
        Each row's number before any shuffling.
    is_sum : bool
        The members add up, as in gradient boosting, and do not vote.
    side : dict of str to ndarray of shape (n_rows,)
        The side columns, in the order of the rows before any shuffling.
    extras : tuple of str
        Which of ``"groups"`` and ``"time"`` the sample has.
    """

    description: str
    task: Task
    X: Floats
    y: Labels
    sample_domain: Indices
    mass: Floats
    log_weights: Floats
    uneven: bool
    origin: Indices
    seed: int = 0
    is_sum: bool = False
    side: dict[str, Labels] = attrs.field(factory=dict)
    extras: tuple[str, ...] = ()

    def sample(self) -> Sample:
        """Return the rows as a new sample, which shares no memory with any other."""
        classes = np.unique(self.y) if self.task == "classification" else None
        ranks = np.random.default_rng(3).permutation(len(self.y)).astype(np.float64)
        return Sample(
            X=self.X.copy(),
            y=self.y.copy(),
            domains=read_domains(self.sample_domain),
            mass=self.mass.copy(),
            classes=classes,
            groups=self.origin // 2 if "groups" in self.extras else None,
            time=ranks[self.origin] if "time" in self.extras else None,
            side=Side({name: values[self.origin] for name, values in self.side.items()}),
        )

    def round(self, scheme: Scheme, sample: Sample, learner: Learner = None) -> Round:
        """Return the first round of `scheme` on the case's weights."""
        fitter = Fitter(default_learner(self.task) if learner is None else learner, sample)
        return Round(scheme, fitter, self.log_weights.copy(), index=0, n_rounds=N_ROUNDS, seed=self.seed)

    def learner(self) -> Learner:
        """Return the base learner. A sum's is linear too, so that the kit needs no LightGBM."""
        return QuickRidge() if self.is_sum else default_learner(self.task)

    def builder(self, sample: Sample, rate: float = 0.5) -> Callable[[Scheme, Learner, Sample, int], Builder]:
        """Return what turns the members into a model."""
        if not self.is_sum:
            return VoteBuilder
        objective = SquaredError() if sample.classes is None else LogLoss(sample.classes)
        return Stagewise(objective, Inputs.of(_AsGiven(), sample.domains), learning_rate=rate)

    def shuffled(self) -> "Case":
        """Return the same rows in another order."""
        order = np.random.default_rng(1).permutation(len(self.y))
        columns = ("X", "y", "sample_domain", "mass", "log_weights", "origin")
        return attrs.evolve(self, **{name: getattr(self, name)[order] for name in columns})

    def unshuffled(self, values: Labels) -> Labels:
        """Put one value per row back in the order that the rows had before any shuffling."""
        return values[np.argsort(self.origin)]


class _AsGiven:
    """The encoder of features that are numbers already."""

    def encode(self, X: Floats) -> Floats:
        return X


def as_sum(case: Case) -> Case:
    """Return the same case for gradient boosting."""
    return attrs.evolve(case, description=f"{case.description}, in gradient boosting", is_sum=True)


def default_learner(task: Task) -> Learner:
    """Return the learner that the estimators use unless they are given another."""
    return learners.Logistic() if task == "classification" else learners.Ridge()


def empty_scheme(task: Task) -> Scheme:
    """Return a scheme of no rules whose parts suit `task`."""
    if task == "classification":
        return Scheme()
    return Scheme(loss=parts.ScaledResidual(), combiner=parts.WeightedMean())


def unseen_rows() -> Floats:
    """Return features on which to compare fitted models."""
    return np.random.default_rng(2).normal(size=(40, N_FEATURES))


def long_run_case(task: Task) -> Case:
    """Return a sum's rows with little noise. Few are hard, so it shows when weight piles up on those."""
    rng = np.random.default_rng(4)
    domain = np.repeat([1, -1], [200, 100])
    X = rng.normal(size=(len(domain), N_FEATURES))
    score = X[:, 0] + 0.5 * X[:, 1] + 0.1 * rng.normal(size=len(domain))
    return Case(
        description="rows with little noise, over many rounds of gradient boosting",
        task=task,
        X=X,
        y=(score > 0) * 1 if task == "classification" else score,
        sample_domain=domain,
        mass=np.ones(len(X)),
        log_weights=normalise(np.zeros(len(X))),
        uneven=False,
        origin=np.arange(len(X)),
        is_sum=True,
        extras=("groups", "time"),
    )


@cache
def all_cases() -> tuple[Case, ...]:
    """Return the cases, the ordinary ones of each task first."""
    rng = np.random.default_rng(0)

    def draw(*sizes: int, noise: float = 0.7) -> tuple[Floats, Floats, Indices]:
        domain = np.repeat([*range(1, len(sizes)), -1], sizes)
        X = rng.normal(size=(len(domain), N_FEATURES)) + 0.2 * domain[:, np.newaxis]
        return X, X[:, 0] + 0.6 * domain * X[:, 1] + noise * rng.normal(size=len(domain)), domain

    def case(
        description: str, X: Floats, y: Labels, domain: Indices, spread: float = 0, *extras: str
    ) -> Case:
        n_rows = len(y)
        mass = rng.uniform(0.5, 2, n_rows) if spread else np.ones(n_rows)
        log_weights = np.log(mass) + spread * rng.normal(size=n_rows)
        if spread:
            log_weights[7] = log_weights.max() + spread
            log_weights[5] = -60
            log_weights[[3, -2]] = -np.inf
        task: Task = "regression" if y.dtype.kind == "f" else "classification"
        log_weights = normalise(log_weights)
        return Case(
            description,
            task,
            X,
            y,
            domain,
            mass,
            log_weights,
            uneven=spread > 0,
            origin=np.arange(n_rows),
            extras=extras,
        )

    X, score, domain = draw(28, 22, 20)
    cases = [
        case("two classes, two sources and some weights of 0", X, (score > 0) * 1, domain, 0.5, "groups")
    ]
    X, score, domain = draw(45, 24)
    names = np.array(["low", "middle", "high"])[np.digitize(score, [-0.5, 0.5])]
    cases.append(case("three named classes and very uneven weights", X, names, domain, 1.5, "time"))
    X, score, domain = draw(40, 12, noise=0.1)
    flipped = (X[:, 0] > 0) == (domain < 0)
    cases.append(case("a source with flipped labels", X, flipped * 1, domain))
    X, score, domain = draw(30, 14)
    X[:, 0] += np.resize([-8, 8], len(X))
    cases.append(case("classes that every learner gets right", X, (X[:, 0] > 0) * 1, domain))
    X, score, domain = draw(26, 24, 21)
    cases.append(
        case("a regression with two sources and some weights of 0", X, 10 + 3 * score, domain, 0.7, "groups")
    )
    X, score, domain = draw(36, 18)
    cases.append(case("a regression with equal weights", X, score, domain))
    cases.append(case("a regression with a constant y", X, np.full(len(X), 2.0), domain))
    return tuple(cases)

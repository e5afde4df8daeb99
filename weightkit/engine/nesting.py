"""One scheme inside another."""

from typing import ClassVar

import attrs
import numpy as np

from weightkit.core import FitRequest, Task, Trained, number, read_domains, to_log
from weightkit.engine.loop import boost, starting_weights
from weightkit.limits import MAX_ROUNDS
from weightkit.scheme import Scheme


@attrs.frozen
class Boosted:
    """A trainer whose every model is itself a boosted ensemble, started from the outer weights.

    Parameters
    ----------
    scheme : Scheme
        The inner algorithm. If its `initial` is not uniform, that multiplies the outer weights, and
        so does a fixed level among its rules, once in each inner run.
    n_rounds : int, at least 1
        The inner rounds.
    """

    suits_sums: ClassVar[bool] = False

    scheme: Scheme = attrs.field(validator=attrs.validators.instance_of(Scheme))
    n_rounds: int = attrs.field(default=10, validator=number(low=1, high=MAX_ROUNDS, whole=True))

    @property
    def tasks(self) -> frozenset[Task]:
        """The kinds of task that the inner scheme suits."""
        return self.scheme.tasks

    @property
    def needs(self) -> tuple[str, ...]:
        """The side columns that the inner scheme reads."""
        return self.scheme.needs

    def train(self, request: FitRequest) -> Trained:
        sample = request.sample.take(request.rows)
        if not sample.rows("target").any():
            # An auxiliary learner of the source alone: within its own run, its rows are the target.
            sample = attrs.evolve(sample, domains=read_domains(None, n_rows=sample.n_rows))
        start = (
            starting_weights(self.scheme, sample, request.seed)
            + to_log(request.weights)
            - np.log(sample.mass)
        )
        run = boost(
            self.scheme, request.learner, sample, n_rounds=self.n_rounds, seed=request.seed, start=start
        )
        return request.adopt(run.ensemble)

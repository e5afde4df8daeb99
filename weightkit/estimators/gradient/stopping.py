"""Stopping a sum once it no longer improves on held-out rows."""

import numpy as np

from weightkit.core import Features, Floats, Halt, Round, Sample, Stop


class EarlyStopping:
    """Wraps a scheme's `stop` for one run, and follows the sum's own loss on the rows of `held_out`.

    Attributes
    ----------
    losses : list of float
        The total loss after each round.
    """

    def __init__(self, stop: Stop, held_out: Sample, patience: int | None) -> None:
        self._stop, self._held_out, self._patience = stop, held_out, patience
        self._features: Features = None
        self._scores: Floats = np.zeros(0)
        self.losses: list[float] = []

    def check(self, round: Round, settled: bool) -> Halt | None:
        model, held_out = round.member.model, self._held_out
        if not self.losses:
            self._features, self._scores = model.inputs(held_out.X), model.starting_scores(held_out.X)
        self._scores = self._scores + model.added(self._features, model.n_steps - 1, model.n_steps)
        self.losses.append(
            held_out.mass @ model.objective.losses(model.objective.encode(held_out.y), self._scores)
        )
        if self._patience is not None and len(self.losses) - np.argmin(self.losses) > self._patience:
            return Halt("the held-out loss stopped falling")
        return self._stop.check(round, settled)

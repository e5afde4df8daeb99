"""The history of a minimisation, and what it says of the distance that is left."""

import math

_FAST = 0.1  # Convergence is fast if each decrement is at most this share of the last.
_FASTEST_EXPECTED = 0.01  # One lucky iteration must not promise another.
_PATIENCE = 8  # The iterations in which a decrement must halve, or it has stalled.


class Progress:
    """How far each iteration moved the scores, in root mean square, and its squared Newton decrement."""

    def __init__(self) -> None:
        self.moves: list[float] = []
        self._decrements: list[float] = []

    def record(self, move: float, decrement: float) -> None:
        """Add an iteration."""
        self.moves.append(move)
        self._decrements.append(decrement)

    def moved_at_most(self, distance: float, n_moves: int) -> bool:
        """Tell whether there have been `n_moves`, and the last so many total at most `distance`."""
        return len(self.moves) >= n_moves and sum(self.moves[-n_moves:]) <= distance

    def distance_left_after(self, decrement: float) -> float:
        """Estimate the distance left after a step with this decrement; infinity if convergence is slow."""
        if not self.moves:
            return math.inf
        # A decrement goes with the square of its step. This step shrinks by one rate, the next by another.
        squared_rate = decrement / self._decrements[-1]
        if squared_rate > _FAST:
            return math.inf
        next_squared_rate = max(squared_rate, _FASTEST_EXPECTED)
        return self.moves[-1] * math.sqrt(squared_rate * next_squared_rate)

    def iterations_to(self, goal: float) -> float:
        """Estimate when the moves will be as short as `goal`, if they go on shrinking as the last did."""
        before, last = self.moves[-2:]
        if last < before:
            return math.log(goal / last) / math.log(last / before)
        return math.inf

    def has_stalled(self, decrement: float, noise: float) -> bool:
        """Tell whether the decrement is below the objective's rounding `noise`, and has stopped falling."""
        if decrement >= noise or len(self._decrements) <= _PATIENCE:
            return False
        return decrement > min(self._decrements[:-_PATIENCE]) / 2

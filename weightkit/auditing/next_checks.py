"""Which rows to check next."""

from typing import Self

import attrs
import numpy as np
import pandas as pd

from weightkit.core import Floats, Indices, Mask

ENOUGH_RANDOM = 50
_LEAST_RANDOM_SHARE = 1 / 3


@attrs.frozen(eq=False)
class Queue:
    """The rows of the unchecked items, one for each item, in two orders.

    Attributes
    ----------
    at_random, by_doubt : ndarray of int
        Positions among the user's rows.
    n_random : int
        The number of items that were checked at random so far.
    """

    at_random: Indices
    by_doubt: Indices
    n_random: int

    @classmethod
    def of(cls, items: Indices, is_open: Mask, doubt: Floats, n_random: int, seed: int) -> Self:
        """Order the rows that are open to a check. `doubt` is that of their suggested labels."""
        # The number of checks is in the seed, so that no round draws on the order of an earlier one.
        rng = np.random.default_rng([seed, n_random])
        shuffled = rng.permutation(np.flatnonzero(is_open))
        at_random = shuffled[~pd.Index(items[shuffled]).duplicated()]
        return cls(at_random, at_random[np.argsort(-doubt[at_random], kind="stable")], n_random)

    def take(self, n: int) -> tuple[Indices, list[str]]:
        """Return up to `n` rows, and why each is picked.

        The random ones are drawn first, from all the unchecked rows, so that they stand for them.
        """
        n = min(n, len(self.at_random))
        n_random = min(max(ENOUGH_RANDOM - self.n_random, int(np.ceil(_LEAST_RANDOM_SHARE * n))), n)
        random = self.at_random[:n_random]
        doubted = self.by_doubt[~np.isin(self.by_doubt, random)][: n - n_random]
        return np.concatenate([random, doubted]), ["random"] * len(random) + ["doubt"] * len(doubted)

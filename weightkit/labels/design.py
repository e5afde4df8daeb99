"""The features of the label model's regressions, in blocks that each have a prior variance."""

from collections.abc import Sequence
from typing import Self

import attrs
import numpy as np
from sklearn.utils import gen_batches

from weightkit.core import Floats, Indices
from weightkit.labels.evidence import Evidence
from weightkit.learners.bayesian_linear import Prior, Problem, fit_posteriors
from weightkit.learners.smooth_features import N_WAVES, SmoothFeatures

# Both bound the memory, since each level of an effect is a dense column.
_MAX_LEVELS = 300
_ROWS_PER_BATCH = 1000


@attrs.frozen(eq=False)
class Design:
    """Blocks of features: each term alone, each effect's levels, the columns of x, and waves in x.

    A fit learns from the `checked` rows, and those that share a code in `units` are held out together.
    """

    X: Floats
    smooth: SmoothFeatures
    checked: Indices
    units: Indices
    seed: int
    terms: Sequence[Floats] = ()
    effects: Sequence[tuple[Indices, Indices]] = ()

    @classmethod
    def of(cls, evidence: Evidence, checked: Indices, units: Indices, seed: int) -> Self:
        """Return the design of x alone, for a fit on the `checked` rows."""
        smooth = SmoothFeatures.fit(evidence.features, None, seed)
        return cls(evidence.features, smooth, checked, np.unique(units, return_inverse=True)[1], seed)

    def with_terms(self, terms: Sequence[Floats]) -> Self:
        """Return the design with these terms in place of its own."""
        return attrs.evolve(self, terms=terms)

    def with_blocks(self, terms: Sequence[Floats], effects: Sequence[Indices]) -> Self:
        """Return the design with these terms, and an effect of each code that has checked rows."""
        return attrs.evolve(self, terms=terms, effects=[(codes, self._levels(codes)) for codes in effects])

    @property
    def blocks(self) -> Indices:
        """The block of each feature."""
        sizes = [1] * len(self.terms) + [len(levels) for _, levels in self.effects]
        return np.repeat(np.arange(len(sizes) + 2), [*sizes, self.X.shape[1], N_WAVES])

    def padded(self, slopes: Sequence[float]) -> Floats:
        """Return coefficients that are `slopes` for the terms and 0 for the rest."""
        return np.pad(np.array(slopes, dtype=np.float64), (0, len(self.blocks) - len(slopes)))

    def problem(self, y: Floats, *, logistic: bool, weights: Floats | None = None) -> Problem:
        """Return the regression of the checked rows' `y`."""
        if weights is None:
            weights = np.ones(len(y))
        return Problem(self._features(self.checked), self.blocks, y, weights, logistic)

    def held_out_fit(self, problem: Problem, priors: Sequence[Prior]) -> Floats:
        """Return every row's score. That of a checked row is from a fit without its unit."""
        [fit] = fit_posteriors([problem], [priors], self.seed)
        scores = self.scores(fit.mean[np.newaxis])[:, 0]
        scores[self.checked] = fit.left_out_scores(self.units)
        return scores

    def scores(self, coefs: Floats) -> Floats:
        """Return every row's score under each row of `coefs`, shape (n_rows, n_coefs)."""
        rows = np.arange(len(self.X))
        batches = gen_batches(len(rows), _ROWS_PER_BATCH)
        return np.concatenate([self._features(rows[batch]) @ coefs.T for batch in batches])

    def _features(self, rows: Indices) -> Floats:
        terms = [term[rows] for term in self.terms]
        effects = [codes[rows, np.newaxis] == levels for codes, levels in self.effects]
        return np.column_stack([*terms, *effects, self.smooth.transform(self.X[rows], single_precision=True)])

    def _levels(self, codes: Indices) -> Indices:
        """Return the codes that are checked most often, except those of a single row."""
        is_shared = np.bincount(codes + 1)[codes + 1] > 1
        is_eligible = is_shared & (codes >= 0)
        levels, counts = np.unique(codes[self.checked[is_eligible[self.checked]]], return_counts=True)
        return levels[np.argsort(-counts, kind="stable")[:_MAX_LEVELS]]

"""How wrong the labels are by segment, by annotator and by class. The model suspects; evidence accuses."""

from typing import Any, NamedTuple

import attrs
import numpy as np
import pandas as pd
from scipy.special import ndtr

from weightkit.auditing.conditions import Conditions
from weightkit.auditing.tallies import Losses
from weightkit.core import Floats, Indices, Mask, Sample
from weightkit.labels import Evidence, LabelPosterior
from weightkit.labels.arrays import squared_errors
from weightkit.labels.comparisons import chance_of_checks, chance_of_excess, excess_disagreement
from weightkit.labels.vouching import standard_score

_TIMES_THE_REST = 1.5
_LEAST_EXCESS = 0.05  # Of a share of wrong labels.
_CHANCE_OF_ACCUSING = 0.01  # Any one of equally good annotators, or any segment of an even table.
# The checks need only confirm what is suspected without them. Many segments are, so theirs is stricter.
_CHANCE_OF_CONFIRMING = {"annotator": 0.025, "segment": 0.002}
_MAX_SEGMENTS = 4
_ERROR_COLUMNS = ["rows", "checked", "error", "low", "high"]


class Error(NamedTuple):
    """The share of labels that are wrong, or their RMSE, with the limits of its 90% interval."""

    value: float
    low: float
    high: float


@attrs.frozen(eq=False)
class Summaries:
    """Sums up a posterior over the rows that have a first label."""

    sample: Sample
    evidence: Evidence
    posterior: LabelPosterior
    losses: Losses = attrs.field(init=False)
    suggested: Floats = attrs.field(init=False)

    @losses.default
    def _losses_of_first_labels(self) -> Losses:
        return Losses.of(self.evidence.first, self.evidence, self.posterior)

    @suggested.default
    def _suggested_without_own_check(self) -> Floats:
        suggested = self.posterior.held_out.suggested
        if self.evidence.is_number:
            return suggested
        return np.asarray(np.eye(self.evidence.first.shape[1])[suggested])

    def error(self) -> Error:
        """Return the error of the first labels. A stray one, which is no class, is known to be wrong."""
        labelled = np.flatnonzero(self.evidence.has_first)
        n_stray = int(np.sum(self.sample.side.get("is_stray", 0)))
        stray = n_stray / (n_stray + len(labelled))
        return Error(*(stray + (1 - stray) * each for each in self.losses.error(labelled)))

    def error_left(self) -> Error:
        """Return the error of the suggested labels, from those that the checked rows would have got."""
        losses = Losses.of(self.suggested, self.evidence, self.posterior)
        return Error(*losses.error(np.flatnonzero(self.evidence.has_first), are_known_corrected=True))

    def segments(self, conditions: Conditions) -> pd.DataFrame:
        """Return disjoint segments that the checks, or the trusted rows, show to be worse than the rest."""
        rest = has_first = self.evidence.has_first
        doubt = self.posterior.doubt / (self.posterior.doubt[rest].std() or 1)
        branches = conditions.branches(doubt, np.flatnonzero(rest), depth=3, least_gain=0.01)
        by_name = {branch.description: branch for branch in branches if branch.description}
        inner = {name: branch.rows & rest for name, branch in by_name.items()}

        def separation(name: str) -> float:
            rows, others = inner[name], has_first & ~inner[name]
            return float((doubt[rows].mean() - doubt[others].mean()) * np.sqrt(rows.sum() * others.sum()))

        found: list[tuple[Any, ...]] = []
        for name in sorted(inner, key=separation, reverse=True):
            rows, others = inner[name], rest & ~inner[name]
            is_new = rest[rows].all() and others.any() and len(found) < _MAX_SEGMENTS
            # The tree has picked the segment with an eye on the same checks.
            level = _CHANCE_OF_ACCUSING / conditions.n_choices() ** by_name[name].depth
            if is_new and separation(name) > 0 and self._is_segment_worse(rows, others, level):
                found.append((name, *self._describe(np.flatnonzero(rows))))
                rest = others
        frame = pd.DataFrame(found, columns=["segment", *_ERROR_COLUMNS])
        return frame.sort_values("error", ascending=False, kind="stable", ignore_index=True)

    def annotators(self) -> pd.DataFrame:
        """Return each annotator's error, and whether checks or other answers show it to be worse."""
        labelled = np.flatnonzero(self.evidence.has_first)
        given = self.sample.side["annotator"][labelled] if "annotator" in self.sample.side else np.array([])
        codes, names = pd.factorize(given, use_na_sentinel=False)
        rows_of = [labelled[each] for each in pd.Series(codes).groupby(codes).indices.values()]
        index = pd.Index(names.tolist(), name="annotator")
        frame = pd.DataFrame(list(map(self._describe, rows_of)), index, _ERROR_COLUMNS)
        level = _CHANCE_OF_ACCUSING / max(len(names), 1)
        is_caught = np.array([self._is_annotator_worse(rows, level) for rows in rows_of], dtype=bool)
        # The others may share their mistakes, so the checks have the last word.
        is_cleared = np.array([self._is_cleared(rows) for rows in rows_of], dtype=bool)
        frame["stands_out"] = is_caught | (self._are_outvoted(rows_of, level) & ~is_cleared)
        return frame.sort_values(["stands_out", "error"], ascending=False, kind="stable")

    def confusions(self) -> pd.DataFrame:
        """Return the number of rows with each first label and true label; nothing for numbers.

        The model shares out the estimated errors of the unchecked rows. With no estimate, suggestions count.
        """
        if self.sample.classes is None:
            return pd.DataFrame()
        first, held_out = self.evidence.first, self.posterior.held_out
        known, unchecked = (
            self.evidence.has_first & each for each in (held_out.is_known, ~held_out.is_known)
        )
        counts = first[known].T @ self.posterior.outputs[known]
        share_wrong, _, _ = self.losses.error(np.flatnonzero(self.evidence.has_first))
        if np.isnan(share_wrong):
            counts += first[unchecked].T @ self.suggested[unchecked]
        else:
            n_wrong = max(share_wrong * self.evidence.has_first.sum() - (counts.sum() - counts.trace()), 0)
            wrong = (first[unchecked].T @ held_out.outputs[unchecked]) * (1 - np.eye(len(counts)))
            wrong *= n_wrong / (wrong.sum() or 1)
            sizes = first[unchecked].sum(axis=0)
            wrong /= np.maximum(wrong.sum(axis=1) / np.maximum(sizes, 1), 1)[:, np.newaxis]
            counts += wrong + np.diag(sizes - wrong.sum(axis=1))
        classes = self.sample.classes
        return pd.DataFrame(counts, pd.Index(classes, name="label"), pd.Index(classes, name="true label"))

    def _describe(self, rows: Indices) -> tuple[Any, ...]:
        return len(rows), int(self.posterior.held_out.is_known[rows].sum()), *self.losses.error(rows)

    def _is_segment_worse(self, rows: Mask, rest: Mask, level: float) -> bool:
        is_contradicted = self.posterior.held_out.is_contradicted
        if not is_contradicted.any():
            return self._checks_show(rows, rest, level, _CHANCE_OF_CONFIRMING["segment"])
        expected = self.losses.expected
        is_material = self._is_material(expected[rows].mean(), expected[rest].mean())
        return bool(is_contradicted[rows].mean() > 0.9 and is_contradicted[rest].mean() < 0.9 and is_material)

    def _is_annotator_worse(self, rows: Indices, level: float) -> bool:
        if not self.posterior.held_out.weights[rows].any():
            return False
        is_own = self._mask(rows)
        rest = self.evidence.has_first & ~is_own
        return self._checks_show(is_own, rest, level, _CHANCE_OF_CONFIRMING["annotator"])

    def _is_cleared(self, rows: Indices) -> bool:
        """Tell whether the checks found less error in a voter's `rows` than in the other answers."""
        is_known, is_own = self.posterior.held_out.is_known & self.evidence.has_first, self._mask(rows)
        own, others = self.losses.found[is_known & is_own], self.losses.found[is_known & ~is_own]
        if not (len(own) and len(others) and self.evidence.votes[rows].any()):
            return False
        return bool(own.mean() < others.mean())

    def _are_outvoted(self, rows_of: list[Indices], level: float) -> Mask:
        """Tell for each annotator whether the other answers for the same items show theirs to be worse."""
        evidence, is_outvoted = self.evidence, np.zeros(len(rows_of), dtype=bool)
        is_shared = np.bincount(evidence.items, evidence.has_first)[evidence.items] > 1
        rows_of = [rows[is_shared[rows]] for rows in rows_of]
        sizes = np.array(list(map(len, rows_of)))
        if not sizes.any():
            return is_outvoted

        # The suspects differ from the suggestions far more than the better annotators, who are the peers.
        dissent = squared_errors(evidence.first, self.suggested)
        rates = np.array([dissent[rows].sum() for rows in rows_of]) / np.maximum(sizes, 1)
        usual = np.quantile(np.repeat(rates, sizes), 0.3)
        suspects = [code for code, rate in enumerate(rates) if self._is_material(rate, usual)]
        peers = evidence.votes.copy()
        for code in suspects:
            peers[rows_of[code]] = 0.0
        excess = excess_disagreement(evidence.first, evidence.items, peers)
        for code in suspects:
            rows = rows_of[code]
            units = self._units(self._mask(rows))[rows]
            is_constant = not evidence.votes[rows].any()
            is_outvoted[code] = is_constant or ndtr(-standard_score(excess[rows], units)) < level
        return is_outvoted

    def _checks_show(self, rows: Mask, rest: Mask, level: float, level_of_confirming: float) -> bool:
        """Tell whether the random checks found much more error in `rows` than in `rest`, beyond chance.

        The second level applies if their unchecked labels also fit the out-of-fold model clearly worse.
        """
        is_random, found = self.posterior.held_out.weights > 0, self.losses.found
        inside, outside = rows & is_random, rest & is_random
        if not inside.any() or not outside.any():
            return False
        if not self._is_material(found[inside].mean(), found[outside].mean()):
            return False
        units, checked = self._units(rows), inside | outside
        chance = chance_of_checks(found[checked], rows[checked], units[checked])
        if not level <= chance < level_of_confirming:
            return chance < level
        misfits = np.sqrt(squared_errors(self.evidence.first, self.evidence.outputs))
        others = (rows | rest) & ~self.posterior.held_out.is_known
        return bool(others.any()) and chance_of_excess(misfits[others], rows[others], units[others]) < level

    def _mask(self, rows: Indices) -> Mask:
        mask = np.zeros(self.sample.n_rows, dtype=bool)
        mask[rows] = True
        return mask

    def _units(self, rows: Mask) -> Indices:
        """Return what is independent in comparing `rows` with the rest: groups, if `rows` fill theirs."""
        groups = self.evidence.groups
        if groups.min() < 0:
            return self.evidence.items
        n_own, n_all = np.bincount(groups, rows), np.bincount(groups)
        own_among_fellows = np.sum(n_own * (n_own - 1)) / max(float(np.sum(n_own * (n_all - 1))), 1)
        if own_among_fellows > rows.mean() + (1 - rows.mean()) / 4:
            return groups
        return self.evidence.items

    def _is_material(self, loss: float, other: float) -> bool:
        """Tell whether a mean loss is enough above another to be worth naming."""
        if self.evidence.is_number:
            return bool(loss > _TIMES_THE_REST**2 * other)
        return bool(loss > max(_TIMES_THE_REST * other, other + _LEAST_EXCESS))

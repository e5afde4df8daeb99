"""What may mislead in an audit, and what to check so that it does not."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from weightkit.auditing.next_checks import ENOUGH_RANDOM
from weightkit.core import Sample
from weightkit.labels import Evidence
from weightkit.labels.estimates import MIN_UNITS
from weightkit.labels.posterior import HeldOut
from weightkit.labels.trusted import MIN_TRUSTED
from weightkit.reporting.wording import counted, listed

_FEW_UNITS = 20
_CHANCE_OF_A_GAP = 1e-4
_MOST_NAMED = 5
_BIASES = {
    "doubt": "they go with the doubt in their labels",
    "annotators": "they favour some annotators",
    "labels": "they favour some labels",
    "features": "their features are unlike the others'",
    "errors": "they found more errors than the random ones, or fewer",
    "corrections": "they are mostly corrections",
}
_WHAT_TO_CHECK = (
    f"Check {ENOUGH_RANDOM} random rows, such as those of next_checks({ENOUGH_RANDOM}) or --to-check, "
    "and audit again with their column 'picked'."
)


def caveats(sample: Sample, evidence: Evidence, held_out: HeldOut) -> Iterator[str]:
    """Yield the notes on the checks, on the annotators and on the classes."""
    if not held_out.is_known.all():
        yield from _on_checks(sample, evidence, held_out)
        yield from _on_unchecked_end(evidence, held_out)
    is_silenced = evidence.has_first & (evidence.votes == 0)
    if is_silenced.any():
        names = listed(map(str, pd.unique(sample.side["annotator"][is_silenced])), most=_MOST_NAMED)
        yield f"An annotator who always gives one answer has no vote: {names}."
    if sample.classes is not None:
        unseen = sample.classes[~evidence.first[evidence.has_first].any(axis=0)].tolist()
        if unseen:
            names = listed(map(repr, unseen), "or", most=_MOST_NAMED)
            yield f"No first label is {names}; only checked rows are."


def _on_checks(sample: Sample, evidence: Evidence, held_out: HeldOut) -> Iterator[str]:
    is_random = held_out.weights > 0
    n_units, n_items = (len(np.unique(codes[is_random])) for codes in (held_out.units, evidence.items))
    has_pairs = (held_out.is_known & evidence.has_first).any()
    biases = listed(_BIASES[name] for name in held_out.biases[:2]) if held_out.biases else ""
    if not has_pairs and held_out.is_known.sum() >= MIN_TRUSTED:
        yield (
            "The trusted rows have no first label, so they give no estimate. Labels change only where a "
            "model of those rows contradicts them, in the region and the classes that they cover. "
            f"{_WHAT_TO_CHECK}"
        )
    elif not has_pairs:
        yield (
            "No first label was checked, so an error that the whole source shares cannot be seen: only "
            f"labels that disagree with the others are doubted. {_WHAT_TO_CHECK}"
        )
    elif "corrections" in held_out.biases:
        yield (
            "Most checks differ from their first labels, so they speak for no other row. Either mostly the "
            "corrections were typed: then put 'ok' in each row that was checked and found right. Or most "
            "labels are wrong: then recode any classes that are swapped, and mark random checks in 'picked'."
        )
    elif biases and n_units >= MIN_UNITS:
        yield f"The checks with no value in 'picked' count for themselves alone, since {biases}."
    elif biases:
        yield f"The checks are no random sample: {biases}. {_WHAT_TO_CHECK}"
    elif n_units < MIN_UNITS:
        where = " in one group" if n_items > n_units else ""
        yield f"An estimate cannot rest on {counted(n_items, 'random check')}{where}. {_WHAT_TO_CHECK}"
    elif n_units < min(n_items, _FEW_UNITS):
        yield f"The checks lie in only {n_units} groups, so the estimates are rough. Check other groups too."
    elif n_units < _FEW_UNITS:
        yield f"With {counted(n_units, 'random check')} the estimates are rough. Check some more."


def _on_unchecked_end(evidence: Evidence, held_out: HeldOut) -> Iterator[str]:
    """Note a long end of the table with no random check, as when the top was checked or rows were added."""
    random = np.flatnonzero(held_out.weights)
    n_units = len(np.unique(held_out.units[random]))
    if n_units < MIN_UNITS:
        return
    is_after = (np.arange(len(evidence.items)) > random[-1]) & ~held_out.is_known
    if (1 - is_after.mean()) ** n_units < _CHANCE_OF_A_GAP:
        yield (
            f"No random check lies in the last {is_after.mean():.0%} of the table, so the estimates hold "
            "only if those rows are labelled like the rest. If the order may matter, check random rows."
        )

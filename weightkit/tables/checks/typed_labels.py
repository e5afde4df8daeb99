"""Classes as people and language models write them: in several spellings, and among text that is no class."""

import difflib
import re
from collections.abc import Collection, Iterable

import pandas as pd

from weightkit.tables.values.messages import count_of_rows
from weightkit.tables.values.names import fold
from weightkit.tables.values.notation import MISSING

# A sign that ends a name is part of it, as in A-, C++ and C#.
_DECORATION = " .,;:!\"'`*“”‘’。"
_JOINT = re.compile(r"(?<=[^\W\d_])[-_ ]+(?=[^\W_])")
_SEPARATOR = re.compile(r"\s*[;,|/+&]\s*|\s+(?:(?:and|or)\s+)?")
_LETTERS_OF_AN_ALPHABET = 10
_MOST_ROWS_OF_A_STRAY = 2
_MOST_CLASSES_COMPARED = 200
_MOST_SHOWN = 4
_LONGEST_LIST = 200
_SHARE_OF_A_CLASS = 0.02


def spelling_key(name: str) -> str:
    """Return what is left of a name without its case, spacing, quotes and closing punctuation."""
    return _JOINT.sub("", fold(name).strip(_DECORATION)) or name


def usual_spellings(first: pd.Series, checks: pd.Series) -> dict[str, str]:
    """Map each other spelling of a class to the commonest one among the first labels, or else the checks."""
    names = [
        name
        for labels in (first, checks)
        for name in labels.value_counts(sort=False).sort_values(ascending=False, kind="stable").index
        if isinstance(name, str) and any(map(str.isalpha, name))
    ]
    letters = {name for name in names if len(name) == 1}
    n_in_both_cases = sum(name.islower() and name.upper() in letters for name in letters)
    if n_in_both_cases >= _LETTERS_OF_AN_ALPHABET:  # As in handwriting, where a and A are two classes.
        names = [name for name in names if name not in letters]
    commonest: dict[str, str] = {}
    usual = {name: commonest.setdefault(spelling_key(name), name) for name in names}
    return {name: spelling for name, spelling in usual.items() if name != spelling}


def holds_several(name: str, keys: Collection[str], share: float) -> bool:
    """Return whether a cell is made up of two or more classes, given the `spelling_key` of each class.

    The likes of "A+B" and "blue green" are one class if they have a fair `share` of the first labels.
    """
    if len(name) > _LONGEST_LIST or (share > _SHARE_OF_A_CLASS and not re.search(r"[\n;|]", name)):
        return False
    pieces = [piece for piece in _SEPARATOR.split(name.strip("[]() ")) if piece]
    # A class may itself have several words, so each run of pieces is tried, but for the whole.
    # `ends` has each number of leading pieces that can be split into classes.
    ends = {0}
    for end in range(1, len(pieces) + 1):
        runs = (pieces[start:end] for start in ends if end - start < len(pieces))
        if any(spelling_key(" ".join(run)) in keys for run in runs):
            ends.add(end)
    return len(pieces) > 1 and len(pieces) in ends


def stray_labels(first: pd.Series, checks: pd.Series, *, has_marks: bool = False) -> list[str]:
    """Return the first labels that are no class, such as a sentence or an error message, commonest first.

    A label that a check gives is always a class. With `has_marks`, the likes of ``N/A`` are strays too.
    """
    counts = first.value_counts()
    is_common = counts > _MOST_ROWS_OF_A_STRAY
    if not all(isinstance(name, str) for name in counts.index) or is_common.sum() < 2:
        return []
    # The commonest labels, down to nine in ten of their rows, show what a class looks like.
    common = counts[is_common]
    n_typical = max(2, int((common.cumsum() < 0.9 * common.sum()).sum()) + 1)
    typical = common.index[:n_typical].tolist()
    keys = set(map(spelling_key, common.index))
    most_words = max(len(name.split()) for name in typical)
    have_digits = any(map(str.isdigit, "".join(typical)))
    # Where classes thin out gradually, a label of one row is just the next class.
    has_long_tail = counts.between(_MOST_ROWS_OF_A_STRAY + 1, 9).sum() > len(common) / 4
    is_scattered = (counts == 1).sum() >= 3 and not has_long_tail

    def is_stray(name: str, count: int) -> bool:
        if has_marks and name.strip() in MISSING:
            return True
        if holds_several(name, keys, count / counts.sum()):
            return True
        if count > _MOST_ROWS_OF_A_STRAY:
            return False
        if len(name.split()) > most_words + 1:
            return True
        if count == 1 and is_scattered:
            return True
        if have_digits:  # Codes such as A10 and A11 resemble each other, and are classes all the same.
            return False
        return any(map(str.isdigit, name)) or _resembles(name, typical)

    confirmed = set(checks.dropna())
    named = zip(counts.index, counts, strict=True)
    return [name for name, count in named if name not in confirmed and is_stray(name, count)]


def describe_strays(first: pd.Series, strays: list[str]) -> str:
    """Name the labels that are no class."""
    return (
        f"In {count_of_rows(int(first.isin(strays).sum()))} the label is taken for no class: "
        f"{first_few(map(_short, strays))}. If one is a class, check a row of it."
    )


def first_few(texts: Iterable[str]) -> str:
    """Join the first few texts, and count the rest."""
    items = list(texts)
    listed = ", ".join(items[:_MOST_SHOWN])
    if len(items) > _MOST_SHOWN:
        listed += f" and {len(items) - _MOST_SHOWN:,} more"
    return listed


def _short(name: str) -> str:
    if len(name) > 40:
        name = f"{name[:37]}..."
    return repr(name)


def _resembles(name: str, classes: list[str]) -> bool:
    """Return whether a name is a class misspelt, or a class with a preamble, as in ``Label: spam``."""
    keys = [spelling_key(each) for each in classes[:_MOST_CLASSES_COMPARED]]
    if spelling_key(name.rpartition(":")[2]) in keys:
        return True
    key = spelling_key(name)
    # Two letters more make another word, as in "unhappy".
    rivals = [each for each in keys if abs(len(each) - len(key)) <= 1]
    return bool(difflib.get_close_matches(key, rivals, n=1, cutoff=0.8))

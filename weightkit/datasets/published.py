"""The tasks of Wang, Mendez, Cai and Eaton (2019), from a folder of the published ``.mat`` files."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from scipy.io import loadmat
from scipy.sparse.linalg import svds
from sklearn.preprocessing import normalize, scale

from weightkit.core import DataError, Floats, FormatError
from weightkit.core.errors import choices
from weightkit.datasets.dataset import Dataset

_DIMENSIONS = 100
# The source's negative and positive group, then the target's; numbered from 1 in alphabetical order.
_GROUPS = {
    "comp vs sci": (4, 14, 5, 12),
    "rec vs sci": (8, 13, 9, 15),
    "comp vs talk": (2, 20, 3, 19),
    "comp vs rec": (4, 8, 5, 9),
    "rec vs talk": (11, 19, 10, 18),
    "sci vs talk": (15, 17, 14, 19),
}
_OFFICE_FILES = {"amazon": "amazon", "caltech": "Caltech10", "dslr": "dslr", "webcam": "webcam"}

NEWSGROUPS_TASKS = tuple(_GROUPS)
"""The names of the six 20 Newsgroups tasks."""
OFFICE_DOMAINS = tuple(_OFFICE_FILES)
"""The names of the four Office-Caltech domains."""


def load_newsgroups(folder: str | os.PathLike[str], task: str, *, whiten: bool = True) -> Dataset:
    """Load a 20 Newsgroups task: two topics, with other newsgroups in the source than in the target.

    Word counts are cut to 0/1 and reduced to the top 100 singular vectors of the task's rows. No label is
    used for that. The data is by Lang (1995), in J. Rennie's by-date version and Deng Cai's matrix.

    Parameters
    ----------
    folder : path
        Holds ``20Newsgroups.mat``, with the variables ``fea`` and ``gnd``.
    task : str
        One of `NEWSGROUPS_TASKS`, such as ``"comp vs sci"``.
    whiten : bool
        Give every feature a mean square of 1, as the paper's protocol does. Otherwise each keeps its
        singular value, which suits a plain linear model much better.

    Returns
    -------
    Dataset
        `y` is 1 for the second topic in the task's name.
    """
    _require("20 Newsgroups task", task, _GROUPS)
    counts, groups = _read(Path(folder, "20Newsgroups.mat"), "fea", "gnd")
    rows = [np.flatnonzero(groups == group) for group in _GROUPS[task]]
    sizes = list(map(len, rows))
    if not all(sizes):
        raise FormatError(
            f"20Newsgroups.mat lacks some of the groups {_GROUPS[task]}. Use the published file."
        )
    words = (sparse.csr_array(counts)[np.concatenate(rows)] > 0).astype(float)
    y, sample_domain = np.repeat([0, 1, 0, 1], sizes), np.repeat([0, 0, -1, -1], sizes)
    return Dataset(_reduce(words, whiten), y, sample_domain, task, collection="20 Newsgroups")


def load_office_caltech(
    folder: str | os.PathLike[str], source: str, target: str, *, whiten: bool = True
) -> Dataset:
    """Load an Office-Caltech task: ten kinds of object, photographed in two ways.

    The SURF histograms are normalised per row, standardised per domain, and reduced to the top 100 singular
    vectors of both domains' rows. The data is by Gong et al. (2012), Saenko et al. (2010) and Griffin et al.
    (2007).

    Parameters
    ----------
    folder : path
        Holds ``amazon_SURF_L10.mat`` and its like for ``Caltech10``, ``dslr`` and ``webcam``, with
        the variables ``fts`` and ``labels``.
    source, target : str
        Two of `OFFICE_DOMAINS`.
    whiten : bool
        As in `load_newsgroups`.

    Returns
    -------
    Dataset
        `y` runs from 0 to 9.
    """
    if source == target:
        raise DataError(f"The source and the target are both {source!r}. Name two different domains.")
    features, labels = [], []
    for domain in (source, target):
        _require("Office-Caltech domain", domain, _OFFICE_FILES)
        histograms, objects = _read(Path(folder, f"{_OFFICE_FILES[domain]}_SURF_L10.mat"), "fts", "labels")
        features.append(scale(normalize(histograms, norm="l1")))
        labels.append(objects - 1)
    X, sample_domain = _reduce(np.vstack(features), whiten), np.repeat([0, -1], list(map(len, labels)))
    name = f"{source} to {target}"
    return Dataset(X, np.concatenate(labels), sample_domain, name, collection="Office-Caltech")


def _require(kind: str, name: str, valid: Collection[str]) -> None:
    if name not in valid:
        raise DataError(f"No {kind} is named {name!r}. {choices(name, valid)}")


def _read(path: Path, features: str, labels: str) -> tuple[Any, Any]:
    if not path.is_file():
        raise FormatError(f"There is no {path.name} in {path.parent}. Name the folder that holds it.")
    try:
        content = loadmat(path)
        return content[features], content[labels].ravel().astype(np.intp)
    except Exception as error:  # SciPy has no one error for a damaged file.
        raise FormatError(
            f"{path} is not a MATLAB file with {features!r} and {labels!r} ({error!r}). "
            "Use the published file."
        ) from error


def _reduce(matrix: Any, whiten: bool) -> Floats:
    """Project on the top singular vectors, the largest first, each with its largest entry positive."""
    start = np.random.default_rng(0).normal(size=min(matrix.shape))
    left, values, _ = svds(matrix, min(_DIMENSIONS, len(start) - 1), v0=start, return_singular_vectors="u")
    left = left * np.sign(left[np.abs(left).argmax(axis=0), np.arange(len(values))])
    # Unit vectors are so small that a penalised learner would see nothing in them.
    scaled = left * (np.sqrt(len(left)) if whiten else values)
    return np.ascontiguousarray(scaled[:, np.argsort(-values)])

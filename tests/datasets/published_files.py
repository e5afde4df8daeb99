"""Small made-up files in the layout of the published ones."""

import numpy as np
from scipy import sparse
from scipy.io import savemat


def write_published(folder, rows_per_group=20):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(1, 21), rows_per_group)
    counts = rng.poisson(rng.gamma(0.5, size=(21, 12))[groups])
    savemat(folder / "20Newsgroups.mat", {"fea": sparse.csc_matrix(counts * 1.0), "gnd": groups[:, None]})
    objects = rng.gamma(2, size=(11, 8))
    for size, stem in enumerate(["amazon", "Caltech10", "dslr", "webcam"], start=7):
        labels = np.repeat(np.arange(1, 11), size)
        histograms = rng.poisson(5 * objects[labels]).astype(np.uint8)
        savemat(folder / f"{stem}_SURF_L10.mat", {"fts": histograms, "labels": labels[:, None]})
    return folder

import numpy as np
import pytest
from scipy.io import loadmat, savemat

from tests.datasets.published_files import write_published
from weightkit.core import DataError, FormatError
from weightkit.datasets import load_newsgroups, load_office_caltech


@pytest.fixture
def folder(tmp_path):
    return write_published(tmp_path)


def test_newsgroups_are_the_singular_vectors_of_the_groups_words(folder):
    file = loadmat(folder / "20Newsgroups.mat")
    words = np.vstack([file["fea"].toarray()[file["gnd"].ravel() == group] > 0 for group in (4, 14, 5, 12)])
    left, values, _ = np.linalg.svd(words * 1.0, full_matrices=False)
    data = load_newsgroups(folder, "comp vs sci")
    np.testing.assert_allclose(abs(data.X), abs(left[:, :11]) * np.sqrt(80), atol=1e-8)
    kept = load_newsgroups(folder, "comp vs sci", whiten=False)
    np.testing.assert_allclose(kept.X, data.X * values[:11] / np.sqrt(80), atol=1e-8)
    assert data.y[::20].tolist() == [0, 1, 0, 1]
    assert data.sample_domain[::20].tolist() == [0, 0, -1, -1]


def test_office_ignores_how_many_words_a_picture_has(folder):
    before = load_office_caltech(folder, "dslr", "amazon")
    file = loadmat(folder / "dslr_SURF_L10.mat")
    savemat(
        folder / "dslr_SURF_L10.mat",
        {"fts": file["fts"] * np.arange(1, 91)[:, None], "labels": file["labels"]},
    )
    np.testing.assert_allclose(load_office_caltech(folder, "dslr", "amazon").X, before.X, atol=1e-8)
    assert before.is_target.tolist() == [False] * 90 + [True] * 70
    assert set(before.y) == set(range(10))
    np.testing.assert_allclose(before.X[before.is_target].mean(axis=0), 0, atol=1e-8)


def test_wrong_names_list_the_right_ones(folder):
    with pytest.raises(DataError, match="Did you mean 'comp vs sci'"):
        load_newsgroups(folder, "comp v sci")
    with pytest.raises(DataError, match="webcam"):
        load_office_caltech(folder, "amazon", "W")
    with pytest.raises(DataError, match="two different"):
        load_office_caltech(folder, "amazon", "amazon")


def test_missing_and_wrong_files_are_named(tmp_path):
    file = tmp_path / "20Newsgroups.mat"
    with pytest.raises(FormatError, match=r"no 20Newsgroups\.mat in"):
        load_newsgroups(tmp_path, "comp vs sci")
    file.write_text("<html>Not found</html>")
    with pytest.raises(FormatError, match="not a MATLAB file"):
        load_newsgroups(tmp_path, "comp vs sci")
    savemat(file, {"fea": np.eye(3), "gnd": [1, 2, 3]})
    with pytest.raises(FormatError, match="lacks some of the groups"):
        load_newsgroups(tmp_path, "comp vs sci")


def test_the_real_files(shared_data):
    assert "1972 source rows, 1954 target rows, 100 features" in repr(
        load_newsgroups(shared_data, "comp vs sci")
    )
    assert load_office_caltech(shared_data, "dslr", "webcam").X.shape == (157 + 295, 100)

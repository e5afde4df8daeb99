import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from weightkit.core import DataError
from weightkit.datasets import Dataset, each_target

FRAME = pd.DataFrame({"size": [1.0, None, 3.0, 4.0], "colour": ["red", "blue", None, "red"]})
CITIES = ["Oslo", "Lima", "Oslo", "Pune"]


def test_a_released_pickle_loads_with_the_new_fields_unset():
    data = pickle.loads((Path(__file__).parents[1] / "fixtures/datasets-v1/dataset.pickle").read_bytes())
    assert repr(data) == "<Dataset 'tiny': 2 source rows, 1 target rows, 3 features>"
    assert (data.collection, data.groups, data.time, data.n_labelled) == (None,) * 4


def test_a_pickle_keeps_every_field():
    data = Dataset(["a b", "c"], [0, 1], [0, -1], "texts", collection="c", groups=[1, 2], n_labelled=1)
    copy = pickle.loads(pickle.dumps(data))
    assert (copy.X, copy.collection, copy.groups, copy.n_labelled) == (["a b", "c"], "c", [1, 2], 1)
    assert repr(copy) == "<Dataset 'texts': 1 source rows, 1 target rows>"


def test_each_domain_is_the_target_once():
    tasks = each_target(FRAME, pd.Series([0, 1, 0, 1]), CITIES, groups=[1, 2, 3, 3], n_labelled=1)
    assert {task.name: task.sample_domain.tolist() for task in tasks} == {
        "Lima": [0, -1, 0, 1],
        "Oslo": [-1, 0, -1, 1],
        "Pune": [1, 0, 1, -1],
    }
    assert all(task.X is FRAME and task.groups == [1, 2, 3, 3] and task.n_labelled == 1 for task in tasks)


def test_negative_numbers_are_domains_like_any_other():
    tasks = each_target(np.eye(3), [0, 1, 0], np.array([-2, -1, 0]))
    np.testing.assert_array_equal([task.is_target for task in tasks], np.eye(3))


@pytest.mark.parametrize("container", [np.array, pd.DataFrame, sparse.coo_array])
def test_tasks_share_a_collection_only_if_they_share_a_table(container):
    def collections(X):
        return {task.collection for task in each_target(container(X), [0, 1, 0, 1], CITIES)}

    assert len(collections(np.eye(4)) | collections(np.eye(4, order="F"))) == 1
    assert len(collections(np.eye(4)) | collections(2 * np.eye(4))) == 2


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"y": [0, 1]}, r"y has shape \(2,\)"),
        ({"groups": [1]}, "groups has shape"),
        ({"sample_domain": None}, "sample_domain has shape"),
        ({"sample_domain": ["Oslo"] * 4}, "a target and a source"),
        ({"sample_domain": ["Oslo", None, "Lima", "Lima"]}, "missing for 1 rows"),
    ],
)
def test_bad_input_is_named(change, cause):
    with pytest.raises(DataError, match=cause):
        each_target(**{"X": FRAME, "y": [0, 1, 0, 1], "sample_domain": CITIES} | change)

import numpy as np
import pytest
from numpy.testing import assert_allclose

from weightkit import parts
from weightkit.core import MemberOutputs


@pytest.mark.parametrize(("n_members", "voters"), [(1, [1]), (2, [1, 2]), (5, [3, 4, 5]), (6, [3, 4, 5, 6])])
def test_the_last_half_starts_at_the_middle_member(n_members, voters):
    say = parts.LastHalf().weigh(np.ones(n_members), np.zeros(n_members))
    assert (np.flatnonzero(say) + 1).tolist() == voters


def test_a_last_half_without_votes_votes_equally():
    assert parts.LastHalf().weigh(np.array([2.0, 0, 0]), np.zeros(3)).tolist() == [0, 1, 1]


def test_hard_and_soft_votes():
    probabilities = np.array([[[0.4, 0.6]], [[0.9, 0.1]]])
    labels = np.array([["b"], ["a"]])
    outputs, say = (
        MemberOutputs(np.array(["a", "b"]), labels.__getitem__, probabilities.__getitem__),
        np.array([3.0, 1]),
    )
    assert_allclose(parts.WeightedVote().combine(outputs, say), [[0.25, 0.75]])
    assert_allclose(parts.SoftVote().combine(outputs, say), [[0.525, 0.475]])


def test_mean_and_median():
    outputs, say = (
        MemberOutputs(None, np.array([[9.0], [1], [2], [4]]).__getitem__, None),
        np.array([1.0, 1, 0, 2]),
    )
    assert_allclose(parts.WeightedMean().combine(outputs, say), [4.5])
    assert_allclose(parts.WeightedMedian().combine(outputs, say), [4])

"""The plugins' levels on mini-batches: each is its paper's formula there."""

# ruff: noqa: D103

import numpy as np
import pytest
from numpy.testing import assert_allclose
from weightkit_noise import GeneralizedCrossEntropy, SmallLoss
from weightkit_robust import Focal, GroupDRO

import weightkit as wk

RNG = np.random.default_rng(0)
N = 2000
ROWS = RNG.choice(N, 40, replace=False)
P = RNG.uniform(0.01, 0.99, 40)
LABELS = {"none": None, "two classes": np.arange(N) % 2, "many classes": np.arange(N) % 100}


def loop_of(rule, y, **options):
    return wk.Reweighter(wk.Scheme([rule]), None, y, n_rows=N, n_rounds=4, **options)


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize(
    ("rule", "formula"),
    [
        (Focal(), (1 - P) ** 2),
        (GeneralizedCrossEntropy(on="all"), P**0.7),
        (SmallLoss(on="all"), np.sort(P)[8] <= P),
    ],
    ids=["focal", "generalized_cross_entropy", "small_loss"],
)
def test_a_batch_gets_the_formula_whatever_came_before(rule, formula, labels):
    loop = loop_of(rule, LABELS[labels])
    for _ in range(3):
        assert_allclose(loop.weigh(ROWS, losses=-np.log(P)), formula / formula.mean())
        loop.weigh(ROWS, losses=-np.log(1 - P))
        loop.update()


def test_a_class_is_rare_by_the_table_and_not_by_the_batch():
    loop = loop_of(GeneralizedCrossEntropy(q=1, on="all"), np.arange(N) < N // 11)
    weights = loop.weigh([0, 1, N - 1], losses=-np.log([0.1, 0.1, 0.1]))
    assert weights[0] / weights[2] == pytest.approx(5, rel=0.01)


def test_group_dro_raises_the_harder_corpus_within_one_epoch_and_with_no_labels():
    is_hard = np.arange(N) % 2 == 0
    loop = loop_of(GroupDRO(), None, side={"subgroup": is_hard})
    for rows in np.array_split(np.arange(N), 4):
        loop.weigh(rows, losses=3.0 + is_hard[rows])
        loop.update()
    # The rows not yet seen are average, so the four updates see a quarter more of the difference each.
    assert loop.weights[0] / loop.weights[1] == pytest.approx(np.exp(0.1 * 2.5))

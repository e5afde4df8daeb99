"""A reweighter that is given mini-batches, losses alone, or no labels."""

import copy
import pickle
import tracemalloc

import attrs
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import weightkit as wk
from tests.data import make
from tests.levels import Easy, EasyInBatch, MeanLoss
from weightkit import rules
from weightkit.core import DataError, SchemeError

DATA = make()
N = len(DATA.y)
ALL = np.arange(N)


@attrs.frozen
class Reads(rules.Level):
    """Keeps what it reads as its memory."""

    read: object

    def remember(self, round, memory):
        return self.read(round)

    def log_level(self, round, memory):
        return np.zeros(round.sample.n_rows)


def loop_of(listed, data=DATA, **options):
    options = {"sample_domain": data.domain, "n_rounds": 4, "random_state": 0, **options}
    return wk.Reweighter(wk.Scheme(listed), data.X, data.y, **options)


def unlabelled(listed, n_rows=N, **options):
    return wk.Reweighter(wk.Scheme(listed), None, None, n_rows=n_rows, n_rounds=4, **options)


def outputs_for(data, rng):
    if data.y.dtype.kind == "f":
        return data.y + rng.normal(size=len(data.y))
    return rng.dirichlet(np.ones(len(np.unique(data.y))), len(data.y))


P = outputs_for(DATA, np.random.default_rng(0))
LOSSES = -np.log(P[ALL, np.unique(DATA.y, return_inverse=True)[1]])
MIXED = [MeanLoss(), EasyInBatch(), rules.ErrorUpweight(), rules.GapPenalty(), rules.Clip(0.03)]


@given(
    listed=st.lists(st.sampled_from(MIXED), max_size=4),
    n_classes=st.sampled_from([0, 2, 3]),
    seed=st.integers(0, 9),
)
def test_batches_in_any_order_end_a_round_as_all_rows_at_once_do(listed, n_classes, seed):
    data, rng = make(seed, n_classes=n_classes), np.random.default_rng(seed)
    mass = np.where(np.arange(len(data.y)) % 7 == 0, 0, rng.uniform(0.5, 2, len(data.y)))
    whole, batched = (loop_of(listed, data, sample_weight=mass) for _ in range(2))
    for _ in range(3):
        outputs, stale = outputs_for(data, rng), outputs_for(data, rng)
        batched.weigh([5, 5, 9], stale[[5, 5, 9]])
        for rows in np.array_split(rng.permutation(len(data.y)), 5):
            weights = batched.weigh(rows, outputs[rows])
            assert not weights[mass[rows] == 0].any()
            if EasyInBatch() not in listed:
                assert_array_equal(weights, whole.weights[rows])
        whole.update(outputs)
        batched.update()
        assert_array_equal(batched.weights, whole.weights)
    pd.testing.assert_frame_equal(batched.history, whole.history)


def test_of_a_row_that_a_batch_repeats_the_last_entry_counts():
    loop = unlabelled([Reads(lambda round: round.member.log_loss)], 2)
    loop.weigh([0, 1, 0], losses=[1.0, 2.0, 3.0])
    loop.update()
    assert loop.rule_states["reads"].tolist() == [3, 2]


def test_cross_entropies_act_as_the_probabilities_behind_them():
    listed = [Easy(), rules.ErrorUpweight(), Reads(lambda round: round.member.label_probabilities)]
    by_outputs, by_losses = loop_of(listed), loop_of(listed)
    by_outputs.update(P)
    by_losses.weigh(ALL, losses=LOSSES)
    by_losses.update()
    assert_allclose(by_losses.weights, by_outputs.weights)
    assert_allclose(by_losses.rule_states["reads"], by_outputs.rule_states["reads"])
    assert by_losses.history[["error", "vote", "ensemble_error"]].isna().all(axis=None)


def test_a_regressions_losses_have_no_unit():
    data = make(n_classes=0)
    outputs = outputs_for(data, np.random.default_rng(0))
    by_outputs, by_losses = loop_of([Easy()], data), loop_of([Easy()], data)
    by_outputs.update(outputs)
    by_losses.weigh(np.arange(len(outputs)), losses=1e6 * (outputs - data.y) ** 2)
    by_losses.update()
    assert_allclose(by_losses.weights, by_outputs.weights)


def test_with_both_the_log_loss_is_the_trainers_own():
    loop = loop_of([Reads(lambda round: (round.member.log_loss, round.member.probabilities))])
    loop.weigh(ALL, P, losses=LOSSES + 1)
    loop.update()
    assert_array_equal(loop.rule_states["reads"][0], LOSSES + 1)
    assert_array_equal(loop.rule_states["reads"][1], P)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("name", ["log_loss", "loss"])
def test_a_row_not_yet_seen_has_the_average_loss(n_classes, name):
    data = make(n_classes=n_classes)
    outputs = outputs_for(data, np.random.default_rng(0))
    loop = loop_of([Reads(lambda round: (getattr(round.member, name), round.member.rows))], data)
    seen = np.arange(0, len(data.y), 3)
    loop.weigh(seen, outputs[seen])
    loop.update()
    losses, rows = loop.rule_states["reads"]
    assert_array_equal(rows, seen)
    assert losses[seen].std() > 0
    assert_allclose(np.delete(losses, seen), losses[seen].mean())


def test_the_members_rows_are_those_of_this_round_and_older_losses_stay():
    loop = unlabelled([Reads(lambda round: (round.member.rows, round.member.log_loss))], 4)
    for rows in ([0, 1], [1, 2]):
        loop.weigh(rows, losses=np.add(rows, loop.n_updates))
        loop.update()
    assert [each.tolist() for each in loop.rule_states["reads"]] == [[1, 2], [0, 2, 3, 5 / 3]]


def test_the_historys_error_is_that_of_the_rows_seen():
    loop = wk.Reweighter(wk.Scheme([Easy()]), None, [0, 0, 1, 1], n_rounds=1)
    loop.weigh([0, 2], [[0.9, 0.1], [0.6, 0.4]])
    loop.update()
    assert loop.history[["error", "ensemble_error"]].to_numpy().tolist() == [[0.5, 0.5]]


def test_with_no_labels_rules_get_losses_and_side_columns():
    read = Reads(lambda round: round.sample.side["corpus"])
    loop = unlabelled([Easy(), read], 4, side={"corpus": list("abab")})
    loop.weigh([0, 1], losses=[1.0, 3.0])
    loop.update()
    expected = np.exp([-1, -3, -2, -2])
    assert_allclose(loop.weights, expected / expected.mean())
    assert loop.rule_states["reads"].tolist() == list("abab")
    assert loop.classes is None


def test_with_no_labels_a_table_tells_the_number_of_rows():
    assert len(wk.Reweighter(wk.Scheme([Easy()]), ["a", "b", "c"], None, n_rounds=1).weights) == 3


NEEDS_LABELS = [
    rules.ErrorUpweight(),
    rules.GapPenalty(),
    rules.LabelTrust(),
    Reads(lambda round: round.sample.y),
    Reads(lambda round: round.member.label_probabilities),
    Reads(lambda round: round.member.residuals),
    Reads(lambda round: round.member.predictions),
]


def one_round(loop_maker, rule):
    loop = loop_maker([rule], sample_domain=DATA.domain)
    loop.weigh(ALL, losses=LOSSES)
    loop.update()


@pytest.mark.parametrize("rule", NEEDS_LABELS)
def test_with_no_labels_a_rule_that_needs_more_is_refused_by_name(rule):
    with pytest.raises(SchemeError) as caught:
        one_round(unlabelled, rule)
    assert type(rule).__name__ in str(caught.value)
    assert "With no labels" in str(caught.value)


def test_with_losses_alone_a_rule_that_needs_outputs_is_refused_by_name():
    loop = loop_of([rules.ErrorUpweight()], make(n_classes=3))
    loop.weigh(ALL, losses=LOSSES)
    with pytest.raises(SchemeError) as caught:
        loop.update()
    assert "ErrorUpweight" in str(caught.value)
    assert "only its losses were given" in str(caught.value)


def test_a_batch_level_acts_before_any_update_and_keeps_the_batchs_total():
    loop = loop_of([rules.TargetUpweight(), EasyInBatch()])
    rows = np.r_[:5, N - 5 : N]
    weights = loop.weigh(rows, losses=LOSSES[rows])
    expected = loop.weights[rows] * np.exp(-LOSSES[rows])
    assert_allclose(weights, expected * loop.weights[rows].sum() / expected.sum())


def test_a_batch_level_takes_the_place_of_its_stored_value_even_under_a_constraint():
    others = [MeanLoss(), rules.Clip(0.02)]
    loop, without = loop_of([EasyInBatch(strength=8), *others]), loop_of(others)
    for each in (loop, without):
        each.update(P)
    assert not np.allclose(loop.weights, without.weights)
    assert_allclose(loop.weigh(ALL[:9], losses=np.ones(9)), without.weights[:9])
    assert_array_equal(loop.weigh(ALL[:9]), loop.weights[:9])


def test_a_batch_level_has_no_memory_and_changes_no_state():
    @attrs.frozen
    class Counts(rules.Level):
        per_batch = True

        def remember(self, round, memory):
            return (memory or 0) + 1

        def log_level(self, round, memory):
            return -memory * round.member.log_loss

    loop = unlabelled([Counts()], 2)
    for _ in range(4):
        assert_allclose(loop.weigh([0, 1], losses=[0, np.log(3)]), [1.5, 0.5])
        loop.update()
    assert_allclose(loop.weigh([0, 1], losses=[0, np.log(3)]), [1.5, 0.5])
    assert loop.rule_states == {"counts": 4}


def test_a_batch_level_for_the_source_warns_only_if_the_table_has_none():
    with pytest.warns(wk.TransferWarning, match="on='all'") as caught:
        unlabelled([EasyInBatch(on="source")]).weigh([0, 1], losses=[1, 2])
    assert caught[0].filename == __file__
    assert_allclose(loop_of([EasyInBatch(on="source")]).weigh([N - 2, N - 1], losses=[1, 2]), 1)


@pytest.mark.parametrize("loop_maker", [loop_of, unlabelled])
def test_a_checkpoint_in_the_middle_of_a_round_goes_on_exactly(loop_maker):
    def go_on(loop, steps):
        found = []
        for step in steps:
            rows = np.random.default_rng(step).integers(N, size=8)
            found.append(loop.weigh(rows, losses=LOSSES[rows] * (1 + step)))
            if step % 3 == 2:
                loop.update()
        return np.r_[*found, loop.weights, loop.trace.weights.ravel()]

    loop = loop_maker([Easy(), EasyInBatch(), rules.Clip(0.03)], keep_weights=True)
    go_on(loop, range(4))
    copies = [pickle.loads(pickle.dumps(loop)), copy.copy(loop)]
    expected = go_on(loop, range(4, 9))
    for each in copies:
        assert_array_equal(go_on(each, range(4, 9)), expected)


def test_a_batch_allocates_nothing_of_the_size_of_the_table():
    n_rows = 200_000
    rows = np.arange(n_rows)
    options = {"side": {"part": rows % 3}, "sample_weight": rows % 50, "sample_domain": rows % 2 - 1}
    scheme = wk.Scheme([EasyInBatch(on="source")])
    loop = wk.Reweighter(scheme, rows[:, None], rows % 2, n_rounds=2, **options)
    loop.weigh(ALL, P)
    tracemalloc.start()
    loop.weigh(ALL + 999, P)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < n_rows / 2


def test_weights_take_the_shape_of_a_column_of_losses():
    assert unlabelled([]).weigh([0, 1, 2], losses=np.ones((3, 1))).shape == (3, 1)


@pytest.mark.parametrize("shape", [(3,), (3, 1)])
def test_a_column_of_outputs_needs_the_losses_to_tell_the_shape_of_the_weights(shape):
    loop = wk.Reweighter(wk.Scheme([EasyInBatch()]), None, [0.5, 1.5, 2.5], n_rounds=1)
    outputs, losses = np.full((3, 1), 0.5), np.array([0.0, 1.0, 4.0])
    with pytest.raises(DataError, match="losses= too"):
        loop.weigh([0, 1, 2], outputs)
    weights = loop.weigh([0, 1, 2], outputs, losses=losses.reshape(shape))
    assert weights.shape == shape
    assert_allclose(weights.ravel(), loop.weigh([0, 1, 2], outputs.ravel(), losses=losses))


def test_a_batch_may_be_empty_or_hold_only_absent_rows():
    loop = loop_of([EasyInBatch()], sample_weight=ALL > 1)
    assert loop.weigh([], np.empty((0, 2))).shape == (0,)
    assert loop.weigh([0, 1], losses=[np.nan, 1]).tolist() == [0, 0]
    with pytest.raises(DataError, match="nothing recorded"):
        loop.update()


@pytest.mark.parametrize(
    ("rows", "results", "message"),
    [
        ([0, N], {"losses": [1, 1]}, f"rows holds {N}"),
        ([0, -1], {"losses": [1, 1]}, "rows holds -1"),
        ([0.0, 1.0], {"losses": [1, 1]}, "whole number"),
        ([True, False], {"losses": [1, 1]}, "flatnonzero"),
        (3, {"losses": 1}, "whole number"),
        ([0, 1], {"losses": 0.5}, "reduction='none'"),
        ([0, 1], {"losses": np.ones((2, 7))}, "each token"),
        ([0, 7], {"losses": [1, np.nan]}, "first for row 7"),
        ([0, 1], {"losses": [-2, -1]}, "negate log-probabilities"),
        ([0, 1], {"outputs": [[2, -1], [0, 1]]}, "softmax"),
        ([0, 1], {"outputs": P[:3]}, r"shape \(2, 2\)"),
        ([0, 1], {"outputs": P[:2]}, "earlier ones gave losses"),
    ],
)
def test_a_bad_batch_is_refused_and_changes_nothing(rows, results, message):
    loop = loop_of([EasyInBatch()])
    loop.weigh([2, 3], losses=[1, 2])
    before = pickle.dumps(loop)
    with pytest.raises(DataError, match=message):
        loop.weigh(rows, **results)
    assert pickle.dumps(loop) == before


@pytest.mark.parametrize(
    ("make_it", "message"),
    [
        (lambda: unlabelled([], None), "n_rows="),
        (lambda: unlabelled([], 0), "n_rows"),
        (lambda: unlabelled([], classes=[0, 1]), "Pass y too"),
        (lambda: loop_of([], n_rows=N + 1), f"the table has {N}"),
        (lambda: unlabelled([]).update(P), "no labels"),
        (lambda: unlabelled([]).weigh(ALL, LOSSES), "losses=losses"),
    ],
)
def test_what_a_loop_with_no_labels_cannot_use_is_refused(make_it, message):
    with pytest.raises(wk.WeightkitError, match=message):
        make_it()


def test_a_tensor_gives_a_tensor_with_no_gradient():
    torch = pytest.importorskip("torch")
    loop = unlabelled([EasyInBatch()])
    rows = torch.tensor([3, 1])
    for dtype in (torch.float64, torch.float32, torch.bfloat16):
        weights = loop.weigh(rows, losses=torch.tensor([0, np.log(3)], dtype=dtype, requires_grad=True))
        assert (weights.dtype, weights.requires_grad) == (dtype, False)
        assert_allclose(weights.float(), [1.5, 0.5], rtol=0.01)
    assert loop.weigh(rows).dtype == torch.float32

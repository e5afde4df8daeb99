"""The rules inside someone else's training loop."""

import pickle
import re
import sys
from pathlib import Path
from types import ModuleType

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import SGDClassifier

import weightkit as wk
from tests.data import booster, flipped, gradient, make
from tests.levels import MeanLoss, Recency, Stated, either_task, watching
from weightkit import parts, rules
from weightkit.core import DataError, SchemeError

pytestmark = pytest.mark.filterwarnings("ignore::weightkit.TransferWarning")

DATA = make()
N = len(DATA.y)
SIDE = {"age": np.linspace(900, 0, N)}
P = np.random.default_rng(0).dirichlet([1, 1], N)
RULES = [Recency(), MeanLoss(), rules.ErrorUpweight(), rules.SourceDecay(), rules.Clip(0.03)]


def reweighter(listed=RULES, data=DATA, **options):
    options = {"sample_domain": data.domain, "side": SIDE, "n_rounds": 4, "random_state": 0, **options}
    return wk.Reweighter(wk.Scheme(listed), data.X, data.y, **options)


@given(
    listed=st.lists(st.sampled_from([*RULES, rules.GapPenalty()]), max_size=4),
    n_classes=st.sampled_from([0, 2, 3]),
    is_sum=st.booleans(),
    seed=st.integers(0, 9),
)
def test_an_engines_outputs_give_that_engines_weights(listed, n_classes, is_sum, seed):
    if is_sum:  # Its auxiliary models are short sums, and not fits of one learner.
        listed = [rule for rule in listed if rule != rules.GapPenalty()]
    data = make(seed, n_classes=n_classes)
    scheme, members = watching(lambda round: round.member)
    scheme = either_task([*listed, *scheme.rules.values()], stop=parts.Never())
    model = (gradient if is_sum else booster)(scheme, data, n_estimators=4)
    model.fit(data.X, data.y, sample_domain=data.domain, side=SIDE)
    loop = reweighter(listed, data, shrinkage=model.learning_rate if is_sum else 1)
    for member, weights in zip(members, model.sample_weights_, strict=True):
        assert_allclose(loop.weights, N * weights, rtol=1e-9)
        loop.update(member.probabilities if n_classes else member.predictions)
    shared = loop.history.columns.drop("ensemble_error")
    assert_allclose(loop.history[shared], model.history_[shared], atol=1e-9)


def test_partial_fit_escapes_a_reversed_source():
    X, y, domain = flipped(n_target=30)

    def accuracy(listed):
        network = SGDClassifier("log_loss", alpha=0.05, random_state=0)
        loop = wk.Reweighter(wk.Scheme(listed), X, y, sample_domain=domain, n_rounds=15)
        for _ in range(15):
            network.partial_fit(X, y, classes=loop.classes, sample_weight=loop.weights)
            loop.update(network.predict_proba(X))
        return network.score(X[domain < 0], y[domain < 0])

    assert accuracy([]) < 0.3
    assert accuracy([rules.GapPenalty(on="source")]) > 0.8


def test_weights_have_mean_one_and_a_zero_for_each_absent_row():
    mass = np.arange(N) % 3
    loop = reweighter([Recency()], sample_weight=mass)
    assert loop.history.empty
    loop.weights[:] = 0
    loop.update(np.where(mass[:, np.newaxis], P, np.nan))
    expected = mass * 0.5 ** (SIDE["age"] / 365)
    assert_allclose(loop.weights, expected / expected.mean())


def test_it_continues_from_a_pickle_as_it_would_have():
    loop = reweighter([*RULES, rules.GapPenalty()], make(n_classes=0), estimator=wk.learners.Tree())
    loop.update(P[:, 0])
    restored = pickle.loads(pickle.dumps(loop))
    for each in (loop, restored):
        each.update(P[:, 1:])
        each.update(P[:, 0].tolist())
    assert_array_equal(loop.weights, restored.weights)
    pd.testing.assert_frame_equal(loop.history, restored.history)
    assert restored.rule_states["mean_loss"]["count"] == 3


@pytest.mark.parametrize(
    ("outputs", "message"),
    [
        (P[1:], r"shape \(104, 2\).*\[0, 1\].*shape \(105, 2\)"),
        (P.T, "shape"),
        (P[:, 1], r"column_stack\(\[1 - p, p\]\)"),
        (P[:, 1:], "column_stack"),
        (
            np.where(np.arange(N)[:, np.newaxis] == 7, np.nan, P),
            "NaN or infinite for 1 rows, first for row 7",
        ),
        (np.log(P), "softmax"),
        (P + 0.1, "softmax"),
        ([P[:64], P[64:]], "not an array of numbers"),
        (None, "nothing recorded"),
    ],
)
def test_bad_outputs_are_refused_and_change_nothing(outputs, message):
    loop, untouched = reweighter(), reweighter()
    with pytest.raises(DataError, match=message):
        loop.update(outputs)
    loop.update(P)
    untouched.update(P)
    assert_array_equal(loop.weights, untouched.weights)
    assert len(loop.history) == 1


class Tally:
    def start(self, sample):
        return []

    def update(self, log_weights, round, state):
        state.append(round.index)
        return log_weights, state


def test_a_rule_that_raises_changes_nothing():
    fussy = Stated(lambda round: np.zeros(N) + 0 / int(round.member.probabilities[0, 0] != 0.5))
    listed = [Tally(), MeanLoss(), rules.GapPenalty(), fussy]
    loop, untouched = reweighter(listed), reweighter(listed)
    for _ in range(3):
        with pytest.raises(ZeroDivisionError):
            loop.update(np.full((N, 2), 0.5))
        loop.update(P)
        untouched.update(P)
    assert_array_equal(loop.weights, untouched.weights)
    assert loop.rule_states["tally"] == [0, 1, 2]


class KeepOutputs(rules.Level):
    def remember(self, round, memory):
        return round.member.probabilities

    def log_level(self, round, memory):
        return memory[:, 0]


def test_the_caller_may_reuse_its_buffer():
    loop, buffer = reweighter([KeepOutputs()]), P.copy()
    loop.update(buffer)
    buffer[:] = 0
    assert_array_equal(loop.rule_states["keep_outputs"], P)


def test_too_many_updates_are_refused():
    loop = reweighter(n_rounds=1)
    loop.update(P)
    with pytest.raises(SchemeError, match="n_rounds"):
        loop.update(P)
    assert len(loop.history) == 1


class Tensor:
    """Has the methods by which a PyTorch tensor is read, and like one with gradients is no array."""

    dtype = "float64"
    detach = cpu = lambda self: self

    def __init__(self, values=P):
        self._values = values

    def numpy(self):
        return self._values


@pytest.mark.parametrize(
    "outputs", [P.tolist(), P.astype(np.float16), pd.DataFrame(P), pd.DataFrame(P)[[1, 0]], Tensor()]
)
def test_outputs_come_in_many_forms(outputs):
    level = Stated(lambda round: round.member.label_probabilities)
    loop = reweighter([level])
    loop.update(outputs)
    expected = np.exp(P[np.arange(N), DATA.y])
    assert_allclose(loop.weights, expected / expected.mean(), rtol=1e-3)


@pytest.mark.parametrize("X", [None, np.zeros((N, 2, 2, 3)), ["a.png"] * N, iter([])])
def test_the_features_may_be_anything_if_no_rule_fits(X):
    loop, plain = (
        reweighter(data=data, sample_weight=np.arange(N) % 3) for data in (DATA._replace(X=X), DATA)
    )
    loop.update(P)
    plain.update(P)
    assert_array_equal(loop.weights, plain.weights)


@pytest.mark.parametrize("name", ["sample_domain", "groups", "time", "sample_weight", "side", "classes"])
def test_any_argument_may_be_a_tensor(name):
    values = {"sample_domain": DATA.domain, "classes": np.array([1, 0])}.get(name, np.arange(N) % 7 + 1)
    level = Stated(lambda round: round.out_of_fold("source").loss + round.sample.side.get("age", 0))
    weights = []
    for column in (Tensor(values), values):
        arguments = {"sample_domain": DATA.domain, name: {"age": column} if name == "side" else column}
        loop = wk.Reweighter(wk.Scheme([level]), DATA.X, DATA.y, n_rounds=1, random_state=0, **arguments)
        loop.update(P)
        weights.append(loop.weights)
    assert_array_equal(*weights)


@pytest.mark.parametrize("classes", [["valid", "fraud", "unsure"], ["unsure", "valid", "spare", "fraud"]])
@pytest.mark.parametrize("as_frame", [False, True])
def test_the_columns_are_in_the_order_of_the_given_classes(classes, as_frame):
    y = ["valid", "fraud", "unsure", "valid"]
    outputs = np.random.default_rng(0).dirichlet(np.ones(len(classes)), size=4)
    of_label = outputs[np.arange(4), [classes.index(label) for label in y]]
    scheme = wk.Scheme([Stated(lambda round: -round.member.log_loss)])
    loop = wk.Reweighter(scheme, None, y, classes=classes, n_rounds=1)
    loop.update(pd.DataFrame(outputs, columns=classes)[sorted(classes)] if as_frame else outputs)
    assert loop.classes.tolist() == classes
    assert_allclose(loop.weights, of_label / of_label.mean())


@pytest.mark.parametrize(
    ("classes", "message"), [([1, 0, 1], "twice"), ([1, 2], "y holds 0, which is not in")]
)
def test_classes_that_cannot_name_the_columns_are_refused(classes, message):
    with pytest.raises(DataError, match=message):
        reweighter(classes=classes)


def test_the_model_may_know_a_class_that_no_row_has():
    outputs = np.insert(P, 2, 0, axis=1)
    with pytest.raises(DataError, match="classes="):
        reweighter().update(outputs)
    loop = reweighter([Stated(lambda round: round.member.label_probabilities)], classes=[0, 1, 2])
    loop.update(outputs)
    assert_allclose(np.diff(np.log(loop.weights)), np.diff(P[np.arange(N), DATA.y]), atol=1e-12)


def test_the_pytorch_example_and_its_tensors(monkeypatch):
    torch = pytest.importorskip("torch")
    page = (Path(__file__).parents[2] / "docs" / "your-own-loop.md").read_text("utf-8")
    page = page.partition("## A language model")[0]  # That example downloads its model.
    example = ModuleType("example")
    monkeypatch.setitem(sys.modules, "example", example)
    exec("".join(re.findall(r"^```py\w*\n(.*?)^```", page, re.MULTILINE | re.DOTALL)), vars(example))
    assert example.loop.history["ensemble_error"].iloc[-1] < 0.4

    tensors = DATA._replace(X=torch.tensor(DATA.X), y=torch.tensor(DATA.y))
    listed, mass = [MeanLoss(), rules.GapPenalty()], torch.arange(N) % 3
    loop, plain = (reweighter(listed, data, sample_weight=mass) for data in (tensors, DATA))
    loop.update(torch.tensor(P, requires_grad=True).bfloat16())
    plain.update(P)
    assert_allclose(loop.weights, plain.weights)


def test_what_cannot_work_is_refused():
    with pytest.raises(DataError, match="needs features"):
        reweighter([rules.GapPenalty()], DATA._replace(X=None)).update(P)
    with pytest.raises(DataError, match="needs the side column 'age'"):
        reweighter(side=None)
    with pytest.raises(SchemeError, match="task must be"):
        reweighter(task="binary")
    with pytest.raises(SchemeError, match="your model is the member"):
        wk.Reweighter(wk.Scheme(member=parts.BestSource()), DATA.X, DATA.y, n_rounds=2)


def test_a_rule_for_the_source_warns_if_there_is_none():
    loop = wk.Reweighter(wk.Scheme([wk.rules.ErrorUpweight(on="source")]), None, [0, 1], n_rounds=1)
    with pytest.warns(wk.core.TransferWarning, match="Pass sample_domain"):
        loop.update([[0.9, 0.1], [0.4, 0.6]])


def test_a_skipped_rule_is_named():
    class Doubt(wk.rules.Level):
        fixed = True

        def log_level(self, round, memory):
            return -round.out_of_fold().loss

    with pytest.warns(wk.core.TransferWarning, match="Skipped: 'doubt'"):
        wk.Reweighter(wk.Scheme([Doubt()]), np.eye(4), [0, 1, 0, 1], groups=[7] * 4, n_rounds=1)

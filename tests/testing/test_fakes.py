import math

import numpy as np
import pytest
from hypothesis import given

import weightkit as wk
from weightkit.core import WeightkitError
from weightkit.rules import GapPenalty, Level, TargetRelief
from weightkit.testing import fake_round, level_after, strategies, weights_after


def test_the_learners_say_what_they_are_told():
    round = fake_round(
        y=["a", "b", "a", "b"],
        sample_domain=[0, 0, -1, -1],
        weights=[2, 0, 1, 1],
        predictions={"all": list("abbb"), "source": list("aaaa"), "target": list("baab")},
        rules={"gap": GapPenalty()},
    )
    assert (round.error, round.vote) == pytest.approx((0.25, math.log(3)))
    assert round.fit("target").loss_on("source").tolist() == [1, 1]
    assert round.member.model.predict(round.sample.X).tolist() == list("abbb")
    assert round.member.model.predict_proba(round.sample.X)[:, 1].tolist() == [0, 1, 1, 1]
    assert weights_after(GapPenalty(), round) == pytest.approx([0.4, 0, 0.4, 0.2])
    assert weights_after(TargetRelief(), round) == pytest.approx([0.4, 0, 0.2, 0.4])


def test_predictions_follow_from_probabilities():
    round = fake_round(probabilities={"all": [[0.2, 0.8], [0.4, 0.6], [0.9, 0.1]]})
    assert round.member.predictions.tolist() == [1, 1, 0]
    assert round.member.probabilities_on("target").tolist() == [[0.9, 0.1]]


def test_the_other_views_say_what_they_are_told():
    round = fake_round(
        y=[0, 1, 1],
        probabilities={"out_of_fold": [[0.2, 0.8], [0.4, 0.6], [0.9, 0.1]]},
        predictions={"ensemble": [0, 0, 1]},
        leaves=[4, 4, 7],
        side={"site": ["a", "b", "a"]},
        groups=["x", "x", "y"],
        time=[30, 10, 20],
        index=1,
        n_rounds=8,
    )
    assert round.out_of_fold().residuals[:, 1] == pytest.approx([-0.8, 0.4, 0.9])
    assert round.ensemble.loss.tolist() == [0, 1, 0]
    assert round.member.leaves.tolist() == [4, 4, 7]
    assert round.fit("source").leaves is None
    assert round.sample.side["site"].tolist() == ["a", "b", "a"]
    assert round.sample.groups[0] == round.sample.groups[1] != round.sample.groups[2]
    assert round.sample.time.argsort().tolist() == [1, 2, 0]
    assert round.progress == 0.25


class Age(Level):
    def log_level(self, round, memory):
        return np.log(round.sample.side["age"])


def test_a_level_gives_its_multipliers_after_on_and_strength():
    round = fake_round(side={"age": [2, 3, 4]})
    assert level_after(Age(on="source", strength=2), round) == pytest.approx([4, 9, 1])
    with pytest.raises(WeightkitError, match="weights_after"):
        level_after(GapPenalty(), round)


def test_a_regression_scales_its_residuals():
    round = fake_round(task="regression", y=[1.0, 2.0, 3.0], predictions={"all": [1, 4, 4]})
    assert round.member.loss.tolist() == [0, 1, 0.5]


def test_everything_is_optional_and_unscripted_fits_are_real():
    round = fake_round(error=0.1, vote=2.0, index=3, n_rounds=7)
    assert (round.error, round.vote, round.index, round.n_rounds) == (0.1, 2.0, 3, 7)
    assert round.sample.rows("target").tolist() == [False] * 8 + [True] * 4
    assert isinstance(round.member.model, wk.learners.Logistic)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"task": "regresion"}, "Did you mean 'regression'"),
        ({"predictions": {"member": [0, 1, 0]}}, "no rows named 'member'"),
        ({"y": [0, 1, 0], "predictions": {"all": [0, 1]}}, r"have shape \(2,\)"),
        ({"predictions": {"all": [0.5, 1, 0]}}, "Is the task regression"),
        ({"task": "regression", "probabilities": {"all": np.eye(3)}}, "no class probabilities"),
        ({"sample_weight": [1, 0, 1, 1]}, "Put the 0 in weights"),
        ({"y": [0, 1, 0], "leaves": [1, 2]}, r"'leaves' have shape \(2,\)"),
        ({"weights": [1, -1, 1]}, "not negative"),
    ],
)
def test_a_round_that_cannot_be_is_refused(arguments, message):
    with pytest.raises(WeightkitError, match=message):
        fake_round(**arguments)


def test_a_fake_model_knows_no_other_rows():
    with pytest.raises(WeightkitError, match="predictions_on"):
        fake_round(predictions={"all": [0, 1, 0]}).member.model.predict(np.ones((2, 4)))


@given(strategies.log_weights(6, zeros=False, span=5))
def test_drawn_weights_are_a_distribution(log_weights):
    assert np.exp(log_weights).sum() == pytest.approx(1)
    assert np.ptp(log_weights) <= 5 + 1e-9


@given(strategies.rounds(), strategies.rules() | strategies.levels())
def test_any_drawn_rule_keeps_any_drawn_round_a_distribution(round, rule):
    assert round.weights[round.sample.rows("source")].any()
    assert round.weights[round.sample.rows("target")].any()
    weights = weights_after(rule, round)
    assert weights.sum() == pytest.approx(1)
    assert not weights[~round.active].any()


@given(strategies.samples("regression"), strategies.schemes("regression"))
def test_a_drawn_scheme_suits_its_task(sample, scheme):
    assert sample.task == "regression"
    assert "regression" in scheme.tasks

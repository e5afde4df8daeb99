"""No rule of the plugins here wipes out a rare class, and those for wrong labels still find them."""

# ruff: noqa: D103

from functools import cache

import attrs
import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import weightkit as wk

PLUGINS = ("fair", "noise", "robust", "density")
REGISTRY = wk.Registry()
FOR_WRONG_LABELS = [each.name for each in REGISTRY.components("rule") if each.plugin == "noise"]
STARTS = {
    each.name: each.factory
    for each in REGISTRY.components("part")
    if each.plugin in PLUGINS and hasattr(each.factory, "log_weights")
}
SCHEMES = {
    None: wk.Scheme([]),
    **{
        each.name: wk.Scheme([each.factory()])
        for each in REGISTRY.components("rule")
        if each.plugin in PLUGINS
    },
    **{name: wk.Scheme([], initial=start()) for name, start in STARTS.items()},
}
N_SOURCE, N_TARGET = 2000, 300
PROBLEMS = [(0.01, 2, 0), (0.03, 2, 0), (0.03, 4, 0), (0.03, 4, 0.2), (0.1, 2, 0.25)]
"""The rare class's share, the number of classes, and the share of the source's labels that are flipped."""

pytestmark = pytest.mark.filterwarnings("ignore::weightkit.TransferWarning")


def features(y, random):
    """Each class lies along an axis of its own, and overlaps the others."""
    return 2.2 * np.eye(4)[y] + random.normal(size=(len(y), 4))


def in_gradient_boosting(scheme, X, y, **keywords):
    scheme = attrs.evolve(wk.schemes.gradient_pooled(), rules=scheme.rules, initial=scheme.initial)
    model = wk.GradientTransferClassifier(
        scheme, n_estimators=40, learning_rate=0.25, keep_weights=True, random_state=0
    )
    return model.fit(X, y, **keywords), model.sample_weights_


def in_a_vote(scheme, X, y, **keywords):
    model = wk.BoostingClassifier(scheme, n_estimators=8, keep_weights=True, random_state=0)
    return model.fit(X, y, **keywords), model.sample_weights_


def in_your_own_loop(scheme, X, y, **keywords):
    loop, weights = wk.Reweighter(scheme, X, y, n_rounds=8, random_state=0, **keywords), []
    for _ in range(8):
        weights.append(loop.weights)
        model = wk.learners.Logistic().fit(X, y, sample_weight=loop.weights)
        loop.update(model.predict_proba(X))
    return model, np.array(weights)


@cache
def outcome(name, run, share, n_classes, flip):
    """Return the recall of the rare class 0, the source's mean weights, and which of its labels are right."""
    random, n_rows = np.random.default_rng(0), N_SOURCE + N_TARGET
    truth = random.integers(1, n_classes, n_rows)
    truth[:: round(1 / share)] = 0
    is_target = np.arange(n_rows) >= N_SOURCE
    is_wrong = ~is_target & (random.random(n_rows) < flip)
    y = (truth + is_wrong * random.integers(1, n_classes, n_rows)) % n_classes
    side = {"age": random.integers(900, size=n_rows), "subgroup": random.integers(3, size=n_rows)}

    X = features(truth, random)
    model, weights = run(SCHEMES[name], X, y, sample_domain=-1 * is_target, side=side)
    recall = np.mean(model.predict(features(np.zeros(2000, dtype=int), random)) == 0)
    return recall, weights.mean(axis=0)[:N_SOURCE], ~is_wrong[:N_SOURCE]


@pytest.mark.parametrize("problem", PROBLEMS, ids=str)
@pytest.mark.parametrize("run", [in_gradient_boosting, in_a_vote, in_your_own_loop])
@pytest.mark.parametrize("name", [name for name in SCHEMES if name is not None])
def test_a_rare_class_survives_and_its_wrong_labels_are_found(name, run, problem):
    recall, weights, is_right = outcome(name, run, *problem)
    without_a_rule, _, _ = outcome(None, run, *problem)
    assert without_a_rule > 0.1
    assert recall > without_a_rule / 2
    if name in FOR_WRONG_LABELS and not is_right.all():
        # Confident learning flags only rows above a class's mean probability: half of those on a plateau.
        least = 0.65 if name == "confident_learning" else 0.8
        assert roc_auc_score(is_right, weights) > least

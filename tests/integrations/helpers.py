"""Rows, rules that move the weights, and the losses' derivatives written out."""

import attrs
import numpy as np
from scipy.special import expit, softmax

import weightkit as wk

N_ROWS, N_ROUNDS = 400, 8
_rng = np.random.default_rng(0)
# Few distinct values, so that the bins do not depend on the weights.
X = _rng.normal(size=(N_ROWS, 5)).round(1)
_signal = X[:, 0] + X[:, 1] * X[:, 2] + _rng.normal(scale=0.7, size=N_ROWS)
Y = {
    "binary": (_signal > 0.3).astype(int),
    "classes": np.digitize(_signal, [-0.6, 0.8]),
    "number": _signal,
    "positive": np.exp(_signal / 2),
    "share": expit(_signal),
}
OWN = _rng.uniform(0.5, 2, N_ROWS).astype(np.float32)
TILT = np.exp(0.6 * X[:, 0])


@attrs.frozen
class Hard(wk.rules.Level):
    """Even at first. Then it follows the outputs, which it remembers, and swings from round to round."""

    def remember(self, round, memory):
        return [
            *(memory or []),
            np.array(
                round.member.predictions if round.sample.classes is None else round.member.probabilities
            ),
        ]

    def log_level(self, round, memory):
        swing = 0.5 * (-1) ** round.index * np.tanh(round.sample.side["x"])
        if round.sample.classes is None:
            return swing + np.tanh(np.abs(round.member.predictions - round.sample.y))
        return swing - round.member.label_probabilities


@attrs.frozen
class Tilt(wk.rules.Level):
    fixed = True

    def log_level(self, round, memory):
        return 0.6 * round.sample.side["x"]


@attrs.frozen
class Breaks(wk.rules.Level):
    def log_level(self, round, memory):
        return np.full(N_ROWS, 1 / (2 - round.index))


def make_loop(y, rules=None, n_rounds=N_ROUNDS, **settings):
    scheme = wk.Scheme([Hard()] if rules is None else rules)
    return wk.Reweighter(
        scheme, None, y, side={"x": X[:, 0]}, n_rounds=n_rounds, keep_weights=True, **settings
    )


def outputs_seen(loop):
    return loop.rule_states["hard"]


def derivatives(loss, raw, y):
    """The prediction, the gradient and the hessian, but for a library's own factor on the hessian."""
    if loss == "squared":
        return raw, raw - y, np.ones_like(raw)
    if loss == "poisson":
        return np.exp(raw), np.exp(raw) - y, np.exp(raw)
    if loss == "logistic":
        p = expit(raw)
        return np.column_stack([1 - p, p]), p - y, p * (1 - p)
    p = softmax(raw, axis=1) if loss == "softmax" else expit(raw)
    return p / p.sum(axis=1, keepdims=True), p - np.eye(raw.shape[1])[y], p * (1 - p)


def weighted_objective(loop, loss, y, own=None, hessian_factor=1.0):
    """A custom objective that drives a loop of its own, and multiplies that loop's weights in."""
    calls = []

    def objective(raw, data):
        outputs, gradient, hessian = derivatives(loss, np.asarray(raw, dtype=float), y)
        if calls:
            loop.update(outputs)
        calls.append(None)
        weights = loop.weights * (1 if own is None else own)
        return (gradient.T * weights).T, (hessian.T * weights).T * hessian_factor

    return objective


def replayed_objective(loop, loss, y):
    """A custom objective that multiplies in the weights that a finished loop had, round by round."""
    rounds = iter(loop.trace.weights)

    def objective(raw, data):
        _, gradient, hessian = derivatives(loss, np.asarray(raw, dtype=float), y)
        weights = next(rounds)
        return gradient * weights, hessian * weights

    return objective

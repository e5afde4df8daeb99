"""Each algorithm as a plain multiplicative loop, sharing no code with weightkit.

Every function returns the weights that each round started from, the votes, and the members.
"""

import math

import numpy as np
from sklearn.base import clone


def train(learner, X, y, w, rows=None):
    rows = np.ones(len(y), bool) if rows is None else rows
    rows = rows & (w > 0)
    return clone(learner).fit(X[rows], y[rows], sample_weight=w[rows] * rows.sum() / w[rows].sum())


def log_odds(error, n_classes, n_target):
    if error == 0:
        error = 1 / (2 * n_target + 2)
    return max(math.log((1 - error) / error * (n_classes - 1)), 0) if error < 1 else 0


def loss_of(model, X, y, shape="linear"):
    if y.dtype.kind != "f":
        return (model.predict(X) != y) * 1.0
    scaled = abs(model.predict(X) - y) / abs(model.predict(X) - y).max()
    return {"linear": scaled, "square": scaled**2, "exponential": 1 - np.exp(-scaled)}[shape]


def outcomes(y):
    return 2 if y.dtype.kind == "f" else len(set(y))


def run(step, n, n_rounds):
    w, weights, votes, members = np.full(n, 1 / n), [], [], []
    for _ in range(n_rounds):
        weights.append(w)
        w, vote, member = step(w)
        w = w / w.sum()
        votes.append(vote)
        members.append(member)
    return np.array(weights), np.array(votes), members


def adaboost(learner, X, y, domain, n_rounds, loss="linear"):
    def step(w):
        h = train(learner, X, y, w)
        miss = loss_of(h, X, y, loss)
        a = log_odds(w @ miss, outcomes(y), (domain < 0).sum())
        return w * np.exp(a * miss), a, h

    return run(step, len(y), n_rounds)


def tradaboost(learner, X, y, domain, n_rounds, loss="linear", *, soft=False, dynamic=False, pick=False):
    T, C = domain < 0, outcomes(y)
    b = 1 / (1 + math.sqrt(2 * math.log((~T).sum()) / n_rounds))

    def step(w):
        if pick:
            sources = sorted(set(domain[~T]), key=lambda source: -w[domain == source].sum())
            fits = [train(learner, X, y, w, T | (domain == source)) for source in sources]
            h = min(fits, key=lambda fit: w[T] @ loss_of(fit, X, y)[T])
        else:
            h = train(learner, X, y, w)
        miss = 1 - h.predict_proba(X)[np.arange(len(y)), y] if soft else loss_of(h, X, y, loss)
        e = w[T] @ miss[T] / w[T].sum()
        a = log_odds(e, C, T.sum())
        correction = C * (1 - e) if dynamic and a > 0 and e > 0 else 1
        return w * np.where(T, np.exp(a * miss), correction * b**miss), a, h

    return run(step, len(y), n_rounds)


def transferboost(learner, X, y, domain, n_rounds):
    T = domain < 0

    def step(w):
        def target_error(rows):
            return w[T] @ loss_of(train(learner, X, y, w, rows), X, y)[T] / w[T].sum()

        h = train(learner, X, y, w)
        miss = loss_of(h, X, y)
        a = log_odds(w @ miss, outcomes(y), T.sum())
        new = w * np.exp(a * miss)
        for source in set(domain[~T]):
            new[domain == source] *= math.exp(target_error(T) - target_error(T | (domain == source)))
        return new, a, h

    return run(step, len(y), n_rounds)


def gapboost(learner, X, y, domain, n_rounds, rho_source=None, rho_target=0.0, gamma_max=None, loss="linear"):
    T = domain < 0
    rho_source = math.log(0.5) if rho_source is None else rho_source
    gamma_max = gamma_max or T.sum() ** -0.5

    def step(w):
        h = train(learner, X, y, w)
        by_source, by_target = (train(learner, X, y, w, rows).predict(X) for rows in (~T, T))
        if y.dtype.kind == "f":
            d = abs(by_source - by_target)
            d = d / np.where(T, d[T].max(), d[~T].max())
        else:
            d = (by_source != by_target) * 1.0
        miss = loss_of(h, X, y, loss)
        a = log_odds(w @ miss, outcomes(y), T.sum())
        on_target = rho_target * (1 - d if rho_target > 0 else d)
        new = w * np.exp(a * miss + np.where(T, on_target, rho_source * d))
        return np.minimum(new, gamma_max * new.sum()), a, h

    return run(step, len(y), n_rounds)


def weighted_median(members, votes, X):
    def median(values):
        total = 0
        for value, vote in sorted(zip(values, votes, strict=True)):
            total += vote
            if total >= sum(votes) / 2:
                return value
        raise AssertionError

    return np.array([median(values) for values in np.array([member.predict(X) for member in members]).T])


def majority(members, votes, X, n_classes):
    tally = np.zeros((len(X), n_classes))
    for member, vote in zip(members, votes, strict=True):
        tally[np.arange(len(X)), member.predict(X)] += vote
    return tally.argmax(axis=1)


def frozen_source_r2(learner, X, y, T, w, n_rounds):
    """AdaBoost.R2 that never touches a source weight; returns its prediction function."""
    X, y, T, w = X[w > 0], y[w > 0], T[w > 0], w[w > 0] / w.sum()
    members, votes = [], []
    for _ in range(n_rounds):
        h = train(learner, X, y, w)
        miss = loss_of(h, X, y)
        if w @ miss >= 0.5:
            if not members:
                members, votes = [h], [1]
            break
        members.append(h)
        votes.append(log_odds(w @ miss, 2, T.sum()))
        raised = w[T] * np.exp(votes[-1] * miss[T])
        w = w.copy()
        w[T] = raised * w[T].sum() / raised.sum()
    return lambda X_new: weighted_median(members, votes, X_new)


def without(row, w, T):
    """Hand a target row's weight to the other target rows, in proportion."""
    rest = w * (np.arange(len(w)) != row)
    return np.where(T, rest * w[T].sum() / rest[T].sum(), w)


def two_stage(learner, X, y, domain, n_stages, inner_rounds):
    """Returns each stage's weights, leave-one-out error on the target, and prediction function."""
    T, n = domain < 0, len(y)
    w, weights, errors, members = np.full(n, 1 / n), [], [], []
    for next_share in [*np.linspace(T.mean(), 1, n_stages)[1:], 1]:
        weights.append(w)
        members.append(frozen_source_r2(learner, X, y, T, w, inner_rounds))
        held_out = [
            frozen_source_r2(learner, X, y, T, without(row, w, T), inner_rounds)(X[[row]])[0] - y[row]
            for row in np.flatnonzero(T)
        ]
        errors.append(np.average(np.square(held_out), weights=w[T]))
        miss = loss_of(train(learner, X, y, w), X, y)
        low, high = 0.0, 1.0
        for _ in range(200):
            beta = (low + high) / 2
            new = np.where(T, w, w * beta**miss)
            low, high = (beta, high) if new[T].sum() / new.sum() > next_share else (low, beta)
        w = np.where(T, new, 0) if next_share == 1 else new
        w = w / w.sum()
    return np.array(weights), np.array(errors), members

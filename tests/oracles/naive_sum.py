"""gapBoost's rules in gradient boosting, as a plain loop on weights that shares no code with the package.

It covers regression, where y holds floats, and two classes coded 0 and 1, with one source.
"""

import numpy as np
from scipy.special import expit, logit


def gapboost(X, y, domain, make_learner, *, n_rounds, rate, rho, cap):
    """Return each round's starting weights, and the target's predictions after it."""
    regression, source, n = y.dtype.kind == "f", domain >= 0, len(y)
    marked, as_target = np.c_[X, source], np.c_[X, np.zeros(n)]
    link, mean = (np.asarray, np.asarray) if regression else (logit, expit)

    def derivatives(scores, rows):
        fitted = mean(scores[rows])
        return fitted - y[rows], np.ones(len(fitted)) if regression else fitted * (1 - fitted)

    def newton_step(scores, rows, weights):
        gradient, curvature = derivatives(scores, rows)
        if not regression:
            curvature = np.maximum(curvature, np.abs(gradient) / 30)
        return make_learner().fit(marked[rows], -gradient / curvature, sample_weight=weights * curvature)

    def whole_model(rows):
        scores = np.full(n, link(y[rows].mean()))
        for _ in range(35):
            scores = scores + 0.18 * newton_step(scores, rows, 1.0).predict(marked)
        return scores

    def intercept_shift(scores, weights):
        if regression:
            return weights @ (y - scores) / weights.sum()
        shift, step, weights = 0.0, 1.0, n * weights
        while abs(step) >= 0.05:
            gradient, curvature = derivatives(scores + shift, slice(None))
            step = np.clip((weights @ gradient + 0.05 * shift) / (weights @ curvature + 0.05), -1, 1)
            shift -= step
        return shift

    of_source, of_target = whole_model(source), whole_model(~source)
    if regression:
        distance = np.abs(of_source - of_target)
        disagreement = distance / distance[source].max()
    else:
        disagreement = (of_source > 0) != (of_target > 0)

    weights, history, stages = np.full(n, 1 / n), [], []
    scores = target_scores = np.full(n, link(y.mean()))
    for round in range(n_rounds):
        history.append(weights)
        shift = intercept_shift(scores, weights) if round else 0.0
        step = newton_step(scores + shift, slice(None), n * weights)
        scores = scores + shift + rate * step.predict(marked)
        target_scores = target_scores + shift + rate * step.predict(as_target)
        stages.append(mean(target_scores))

        loss = np.abs(scores - y) / np.abs(scores - y).max() if regression else (scores > 0) != y
        error = weights @ loss
        vote = rate * max(np.log((1 - error) / error), 0)
        weights = weights * np.exp(vote * loss + rho * disagreement * source)
        weights = np.minimum(weights / weights.sum(), cap)
        weights = weights / weights.sum()
    return np.array(history), np.array(stages)

"""The gradient estimators beside LightGBM, on synthetic problems that are hard on one part of boosting each.

python -m tests.benchmarks.against_lightgbm [--repeats 2] [--only WORD ...]

LightGBM gets the same rows and a column for the domain, once at its defaults and once with matched settings.
A ratio is our loss on new target rows over LightGBM's: RMSE, pinball loss or log loss.

A problem has 2,000 source and 200 target rows. There are 17 regressions and 8 classifications, with skewed
labels, ties, offsets, scales, a target outside the source's range, rare categories, missing values or up to
30 classes. The matched settings are our rounds, rate and leaves. The manual's figures take --repeats 1.
"""

import argparse
from functools import partial
from typing import NamedTuple

import lightgbm
import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.base import is_classifier
from sklearn.metrics import log_loss, mean_pinball_loss, root_mean_squared_error

import weightkit as wk

N_TEST = 2000
LOSSES = {
    "squared": {},
    "absolute": {"loss": "absolute_error"},
    **{f"quantile {level}": {"loss": "quantile", "quantile": level} for level in (0.1, 0.9, 0.99)},
}


class Rows(NamedTuple):
    """Source rows, then labelled target rows, then `N_TEST` more of the target."""

    rng: np.random.Generator
    X: np.ndarray
    signal: np.ndarray
    noise: np.ndarray
    domain: np.ndarray

    @classmethod
    def draw(cls, seed, n_source, n_target):
        rng = np.random.default_rng(seed)
        domain = np.repeat([0, -1], [n_source, n_target + N_TEST])
        X = rng.normal(size=(len(domain), 5))
        signal = 2 * X[:, 0] + np.sin(2 * X[:, 1]) + X[:, 2] * (X[:, 3] > 0)
        return cls(rng, X, signal, rng.normal(size=len(domain)), domain)


def labelled(labels):
    return lambda rows: (rows.X, labels(rows), rows.domain)


def several_sources(rows):
    domain = np.where(rows.domain < 0, -1, rows.rng.integers(30, size=len(rows.X)))
    return rows.X, rows.signal + 0.5 * rows.noise + rows.rng.normal(0, 20, 31)[domain], domain


def target_range(rows, low, width):
    position = rows.rng.random(len(rows.X))
    x = np.where(rows.domain < 0, low + width * position, position)
    y = np.sin(6 * (x - low) / width) * (np.abs(x - low - width / 2) < width / 2) + 0.1 * rows.noise
    return np.c_[x, rows.X[:, 0]], y, rows.domain


def moved_column(rows):
    X = rows.X + np.outer(rows.domain < 0, [0, 0, 0, 0, 4])
    return X, rows.signal + 2 * X[:, 4] + 0.5 * rows.noise, rows.domain


def categories(rows, n_levels, own_levels=0):
    codes = (n_levels * rows.rng.random(len(rows.X)) ** 2).astype(int)
    if own_levels:
        codes[rows.domain < 0] = n_levels + rows.rng.integers(own_levels, size=(rows.domain < 0).sum())
    X = pd.DataFrame(rows.X).add_prefix("x").assign(town=pd.Categorical(codes.astype(str)))
    return X, rows.signal + rows.rng.normal(0, 2, n_levels + own_levels)[codes] + rows.noise / 2, rows.domain


def missing(rows):
    is_blank = rows.rng.random(rows.X.shape) < 0.2
    return np.where(is_blank, np.nan, rows.X), rows.signal + 2 * is_blank[:, 4] + rows.noise, rows.domain


def integers(rows):
    return (20 * rows.X).astype(np.int64), rows.signal + rows.noise, rows.domain


def classes(rows, n_classes, prior_shift=0.0):
    scores = rows.X @ rows.rng.normal(size=(5, n_classes)) * 1.5
    scores[rows.domain < 0] += prior_shift * np.linspace(-0.5, 0.5, n_classes)
    y = (softmax(scores, axis=1).cumsum(axis=1) < rows.rng.random((len(scores), 1))).sum(axis=1)
    return rows.X, y, rows.domain


REGRESSIONS = {
    "plain": labelled(lambda rows: rows.signal + 1.5 * rows.noise),
    "little noise": labelled(lambda rows: rows.signal + 0.1 * rows.noise),
    "skewed": labelled(lambda rows: np.exp(0.4 * rows.signal + 0.7 * rows.noise)),
    "ties": labelled(lambda rows: np.round((rows.signal + rows.noise) / 3)),
    "mostly zero": labelled(lambda rows: (rows.signal + rows.noise > 1.5) * np.exp(rows.X[:, 4] + 2)),
    "counts": labelled(lambda rows: rows.rng.poisson(np.exp(0.4 * rows.signal - 1)).astype(float)),
    "offset": labelled(lambda rows: rows.signal + 0.3 * rows.noise + 30 * (rows.domain >= 0)),
    "larger source": labelled(lambda rows: (rows.signal + 0.5 * rows.noise) * (1 + 9 * (rows.domain >= 0))),
    "larger target": labelled(lambda rows: (rows.signal + 0.5 * rows.noise) * (1 + 9 * (rows.domain < 0))),
    "30 offsets": several_sources,
    "outside the range": partial(target_range, low=1, width=1),
    "one column moved": moved_column,
    "in a sliver": partial(target_range, low=0.5, width=0.01),
    "rare categories": partial(categories, n_levels=300),
    "target's own categories": partial(categories, n_levels=100, own_levels=8),
    "missing": missing,
    "integers": integers,
}
CLASSIFICATIONS = {
    "2 classes": partial(classes, n_classes=2),
    "2 classes, other priors": partial(classes, n_classes=2, prior_shift=5),
    "5 classes, other priors": partial(classes, n_classes=5, prior_shift=8),
    "30 classes": partial(classes, n_classes=30),
    **{
        f"2 classes, {name}": lambda rows, name=name: above_median(*REGRESSIONS[name](rows))
        for name in ("little noise", "outside the range", "rare categories", "missing")
    },
}


def above_median(X, y, domain):
    return X, (y > np.median(y[domain < 0])).astype(int), domain


def rivals(model):
    """LightGBM under the model's loss: at its defaults, and with the model's rounds, rate and tree size."""
    if is_classifier(model):
        rival, leaves = lightgbm.LGBMClassifier, 10
    else:
        objective = {"squared_error": "l2", "absolute_error": "l1", "quantile": "quantile"}[model.loss]
        rival, leaves = partial(lightgbm.LGBMRegressor, objective=objective, alpha=model.quantile), 15
    rival = partial(rival, n_jobs=1, verbose=-1, random_state=0)
    matched = rival(n_estimators=model.n_estimators, learning_rate=model.learning_rate, num_leaves=leaves)
    return {"default": rival(), "matched": matched}


def loss_of(ours, model, X, y):
    if is_classifier(ours):
        known = np.isin(y, model.classes_)
        return log_loss(y[known], model.predict_proba(X)[known], labels=model.classes_)
    if ours.loss == "squared_error":
        return root_mean_squared_error(y, model.predict(X))
    return mean_pinball_loss(y, model.predict(X), alpha=ours.quantile)


def losses(problem, loss="squared", seed=0, n_source=2000, n_target=200):
    """Return our loss, and that of each of the `rivals`."""
    X, y, domain = (REGRESSIONS | CLASSIFICATIONS)[problem](Rows.draw(seed, n_source, n_target))
    train, test = slice(-N_TEST), slice(-N_TEST, None)
    kind = wk.GradientTransferClassifier if problem in CLASSIFICATIONS else wk.GradientTransferRegressor
    ours = kind(random_state=seed, **LOSSES.get(loss, {})).fit(
        X[train], y[train], sample_domain=domain[train]
    )
    found = {"ours": loss_of(ours, ours, X[test], y[test])}
    marked = pd.DataFrame(X).rename(columns=str).assign(domain=pd.Categorical(domain))
    for name, rival in rivals(ours).items():
        found[name] = loss_of(ours, rival.fit(marked[train], y[train]), marked[test], y[test])
    return pd.Series(found)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--only", nargs="+", default=[""], help="words in a problem's or a loss's name")
    arguments = parser.parse_args()
    cases = [(name, loss) for name in REGRESSIONS for loss in LOSSES] + [
        (name, "log") for name in CLASSIFICATIONS
    ]
    ratios = {}
    for case in cases:
        if any(word in " ".join(case) for word in arguments.only):
            total = sum(losses(*case, seed) for seed in range(arguments.repeats))
            ratios[case] = total["ours"] / total.drop("ours")
    table = pd.DataFrame(ratios).T
    print(table.unstack(sort=False).round(2).to_string(na_rep=""))
    by_loss = np.log(table).groupby(level=1).agg(["mean", "max"])
    print(np.exp(by_loss).round(2).to_string())


if __name__ == "__main__":
    main()

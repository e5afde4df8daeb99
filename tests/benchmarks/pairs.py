"""Every pair of installed rules, for docs/findings.md: ``python -m tests.benchmarks.pairs [SEED]``.

It lists the pairs whose effective size falls under a tenth of what each rule keeps alone, or whose score on
new target rows is far under each rule's own.

The rules run at their defaults, in both engines and both tasks, on make_shift(600, 200, flip=0.3).
"""

import sys
import warnings
from itertools import permutations

import numpy as np

import weightkit as wk

ESTIMATORS = {
    ("vote", "classification"): wk.BoostingClassifier,
    ("vote", "regression"): wk.BoostingRegressor,
    ("gradient", "classification"): wk.GradientTransferClassifier,
    ("gradient", "regression"): wk.GradientTransferRegressor,
}
N_SOURCE = 600
N_TARGET = 200
N_TEST = 1000
LEAST_SHARE = 0.1
LARGEST_DROP = 0.1


def measure(rules, engine, task, seed=0):
    """Return the least effective size of any round, and the accuracy or R² on new target rows."""
    regression = task == "regression"
    data = wk.datasets.make_shift(
        N_SOURCE, N_TARGET + N_TEST, flip=0.3, regression=regression, random_state=seed
    )
    is_test = data.is_target & (np.cumsum(data.is_target) > N_TARGET)
    n_rows = N_SOURCE + N_TARGET
    random = np.random.default_rng(seed)
    side = {"age": random.uniform(0, 1000, n_rows), "subgroup": random.integers(3, size=n_rows)}
    combiner = wk.parts.WeightedMean() if regression else wk.parts.WeightedVote()
    scheme = wk.Scheme(rules, loss=wk.parts.NaturalLoss(), combiner=combiner)
    model = ESTIMATORS[engine, task](scheme, random_state=0)
    with warnings.catch_warnings(action="ignore", category=wk.TransferWarning):
        model.fit(data.X[~is_test], data.y[~is_test], sample_domain=data.sample_domain[~is_test], side=side)
    return model.history_["effective_size"].min(), model.score(data.X[is_test], data.y[is_test])


def installed_rules(task):
    rules = {each.name: each.factory() for each in wk.Registry().components("rule")}
    return {name: rule for name, rule in rules.items() if task in wk.core.tasks_of(rule)}


def distinct_pairs(rules):
    """Yield each pair of names in both orders, or in one if the two commute."""
    for first, second in permutations(rules, 2):
        commute = all(isinstance(rules[name], wk.rules.Factor | wk.rules.Level) for name in (first, second))
        if first < second or not commute:
            yield first, second


def main(seed=0):
    for engine, task in ESTIMATORS:
        rules = installed_rules(task)
        alone = {name: measure([rule], engine, task, seed) for name, rule in rules.items()}
        pairs = list(distinct_pairs(rules))
        print(f"{engine}, {task}: {len(pairs)} pairs", flush=True)
        for pair in pairs:
            size, score = measure([rules[name] for name in pair], engine, task, seed)
            size_alone, score_alone = np.min([alone[name] for name in pair], axis=0)
            if size < LEAST_SHARE * size_alone or score < score_alone - LARGEST_DROP:
                found = f"size {size:.0f} for {size_alone:.0f}, score {score:.2f} for {score_alone:.2f}"
                print(f"  {' + '.join(pair)}: {found}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

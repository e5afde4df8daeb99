"""The figures of docs/accuracy.md on the automatic estimators and on suggested labels.

python -m tests.benchmarks.accuracy WHAT, where WHAT is one of:

  raw, spoilt, prepared  the automatic estimators against the baselines of that suite
  source_model           the same on the raw tables, from a frozen LightGBM model and the target rows alone
  cost                   CPU time over the baselines' and by the source's size, and the intervals' coverage
  verdicts               how often each verdict is given, on simulated plain and grouped rows
  sources                the growth of the multi-source schemes' time with the number of sources
  labels                 suggest_labels against random labelling

The manual's figures take --repeats 5 for raw and spoilt (the corrupted sources), 10 for prepared, and 50
for labels. The cost over the baselines' is that of the first split. In labels, the model is `balanced`, the
new labels come from half of the other target rows, and the test is on the other half.
"""

import argparse
import time
import warnings
from collections import Counter
from functools import partial
from itertools import product
from pathlib import Path

import attrs
import lightgbm
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import weightkit as wk
from tests.benchmarks import field, tasks, yardsticks
from tests.data import DATA_FOLDER

AUTOMATIC = {"classification": wk.AutoTransferClassifier, "regression": wk.AutoTransferRegressor}


def against_baselines(yardstick, arguments, models=None):
    """Print the loss over hindsight. The baselines are a study of their own, which several runs share."""

    def run(name, methods):
        out = arguments.out and arguments.out / f"{yardstick}-{name}"
        return yardsticks.run(yardstick, methods, arguments.repeats, out=out, n_jobs=arguments.jobs)

    baselines = run("baselines", yardsticks.baselines(yardstick))
    study = run(arguments.what, models or {"automatic": [kind() for kind in AUTOMATIC.values()]})
    losses = -baselines.task_scores
    ratios = losses.join(-study.task_scores).div(losses.min(axis=1), axis=0)
    if "target_only" in ratios:
        ratios["automatic / target_only"] = ratios["automatic"] / ratios["target_only"]
    ratios = ratios.set_index(study.tasks["kind"], append=True).swaplevel()
    print(ratios.round(3).to_string(), yardsticks.summary(ratios).round(3).to_string(), sep="\n\n")


def as_categories(X):
    return X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))


class FromSourceModel:
    """Fits LightGBM on the source rows as the recipe "gbdt continued" does, and hands on the model alone."""

    def fit(self, X, y, sample_domain):
        is_source = sample_domain >= 0
        kind = lightgbm.LGBMRegressor if y.dtype.kind == "f" else lightgbm.LGBMClassifier
        trees = kind(learning_rate=0.05, n_jobs=1, verbose=-1, random_state=0)
        old = make_pipeline(FunctionTransformer(as_categories), trees).fit(X[is_source], y[is_source])
        self.source_model = FrozenEstimator(old)
        return super().fit(X[~is_source], y[~is_source])


class FromSourceClassifier(FromSourceModel, wk.AutoTransferClassifier):
    pass


class FromSourceRegressor(FromSourceModel, wk.AutoTransferRegressor):
    pass


def source_model(arguments):
    against_baselines(
        "raw", arguments, {"from a source model": [FromSourceClassifier(), FromSourceRegressor()]}
    )


def seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def cost(arguments):
    """Also the coverage of the intervals, on the same fits."""
    rows = []
    for task, seed in product(field.evaluation(), range(arguments.repeats)):
        (train, test), kind = field.split(task, seed), tasks.kind_of(task)
        model, X, y = AUTOMATIC[kind](random_state=0), task.X.iloc[test], task.y[test]
        own = seconds(partial(tasks.fit, model, task, train)) + seconds(partial(model.predict, X))
        rows.append({"task": task.name, "automatic": own, "recipes": field.recipe_seconds(task, train, test)})
        if kind == "regression":
            low, high = model.predict_interval(X).T
            rows[-1]["coverage"] = np.mean((low <= y) & (y <= high))
    by_task = pd.DataFrame(rows).groupby("task", sort=False).mean()
    print(by_task.round(3).to_string(), by_task.mean().round(3).to_string(), sep="\n\n")
    print(
        f"CPU time over the recipes': {by_task['automatic'].sum() / by_task['recipes'].sum():.1f}", flush=True
    )
    for kind, automatic in AUTOMATIC.items():
        times = []
        for n_source in (4000, 40_000):
            data = wk.datasets.make_shift(
                n_source, 100, n_features=20, regression=kind == "regression", random_state=0
            )
            times.append(seconds(partial(tasks.fit, automatic(random_state=0), data, np.arange(len(data.y)))))
        print(f"{kind}, 4,000 and 40,000 source rows: {times[0]:.1f} s and {times[1]:.1f} s")


def one_verdict(kind, source, rows, seed, estimator):
    """300 source rows of 20 columns; 15, 30 or 60 target rows, or 12 or 24 groups of 6 near-equal ones."""
    warnings.simplefilter("ignore", wk.TransferWarning)
    rng = np.random.default_rng(seed)
    n_units, size = ((12, 24)[seed % 2], 6) if rows == "grouped" else ((15, 30, 60)[seed % 3], 1)
    settings = {"regression": kind == "regression", "concept_shift": float(source == "unrelated")}
    data = wk.datasets.make_shift(
        300, n_units, n_features=20, flip=float(source == "flipped"), random_state=seed, **settings
    )
    y = data.y.copy()
    if source == "shuffled":
        y[~data.is_target] = rng.permutation(y[~data.is_target])
    groups = np.arange(len(y)).repeat(np.where(data.is_target, size, 1))
    X = data.X[groups] + 0.05 * (size > 1) * rng.normal(size=(len(groups), 20))
    model = AUTOMATIC[kind](estimator=estimator, random_state=seed)
    model.fit(X, y[groups], sample_domain=data.sample_domain[groups], groups=groups if size > 1 else None)
    return model.report_.verdict


def verdicts(arguments):
    for rows, source, kind in product(("grouped", "plain"), arguments.sources, AUTOMATIC):
        estimator = {"classification": "logistic", "regression": "ridge"}[kind] if arguments.linear else None
        runs = (
            delayed(one_verdict)(kind, source, rows, seed, estimator) for seed in range(arguments.repeats)
        )
        print(rows, source, kind, dict(Counter(Parallel(arguments.jobs)(runs))), flush=True)


def sources(arguments):
    table = pd.read_csv(DATA_FOLDER / "school.csv")
    X, y, codes = table.iloc[:, 1:-1].to_numpy(float), table.iloc[:, -1], pd.factorize(table["domain"])[0] - 1
    schools = wk.datasets.Dataset(
        (X - X.mean(axis=0)) / X.std(axis=0), (y > y.median()).to_numpy(int), codes, "school"
    )
    for name in ("transferboost", "multisource_tradaboost"):
        scheme = attrs.evolve(getattr(wk.schemes, name)(), stop=wk.parts.Never())
        fit = partial(tasks.fit, wk.BoostingClassifier(scheme, n_estimators=5), schools)
        # The sizes take turns, so that a slow spell of the machine falls on all of them.
        times = pd.DataFrame(
            {n: seconds(partial(fit, np.flatnonzero(codes < n))) for n in (17, 69, 138)}
            for _ in range(arguments.repeats)
        ).min()
        print(
            name,
            *(f"{n / 17:.1f}x the sources: {spent / times[17]:.1f}x the time;" for n, spent in times.items()),
        )


def labels(arguments):
    """Start from 10 labels, add 20 from half of the other target rows, and test on the other half."""
    rows = {}
    for task in (
        tasks.news("comp/sci", [4, 14, 5, 12], 10),
        tasks.table("heart", "hungarian", 10, classes=tasks.above(0)),
        tasks.table("concrete", "superplasticizer_high", 10),
    ):
        booster = wk.BoostingRegressor if tasks.kind_of(task) == "regression" else wk.BoostingClassifier
        fit, losses = partial(tasks.fit, booster("balanced"), task), []
        for seed in range(arguments.repeats):
            train, rest = tasks.split(task, seed)
            pool, test = np.array_split(rest, 2)
            suggested = pool[wk.diagnostics.suggest_labels(fit(train), task.X[pool], 20)]
            choices = (pool[:0], pool[:20], suggested)
            losses.append([tasks.loss(fit(np.r_[train, new]), task.X[test], task.y[test]) for new in choices])
        saved = np.array(losses) @ [0, 1, -1]
        rows[task.name] = [*np.mean(losses, axis=0), saved.mean(), saved.std(ddof=1) / np.sqrt(len(saved))]
    columns = ["before", "random", "suggested", "saved", "standard error"]
    print(pd.DataFrame(rows, index=columns).T.round(2).to_string())


def main():
    commands = {name: partial(against_baselines, name) for name in yardsticks.YARDSTICKS}
    commands |= {each.__name__: each for each in (source_model, cost, verdicts, sources, labels)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=commands)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--out", type=Path, help="keeps the studies, so that a run can resume")
    parser.add_argument("--sources", nargs="+", default=["faithful", "shuffled", "unrelated", "flipped"])
    parser.add_argument("--linear", action="store_true", help="verdicts with the linear learner alone")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", wk.TransferWarning)
    commands[arguments.what](arguments)


if __name__ == "__main__":
    main()

"""Time weightkit against its peers, both sides in one run, and print the ratios.

    WEIGHTKIT_DATA=DATA python tests/benchmarks/speed.py --adapt-python ADAPT_ENV/bin/python

DATA holds 20Newsgroups.mat, the Office-Caltech files and tables/adult.csv. ADAPT needs an environment of its
own, as it pulls in TensorFlow. Times are CPU seconds on one thread, of `fit` except in the row "prediction":
the best of several runs, with the sides taking turns.

The figures of docs/benchmarks.md take no --adapt-python, and

    --rows gapboost sparse small classes regression scaling ablation reweighter \\
        callback gradient gradient-scaling prediction

Synthetic tasks come from make_shift. A tenth of the training rows are target rows, and 20,000 more are the
test set. Newsgroups is "comp vs sci" with a tenth of the target labelled. scikit-learn's learners run at
their defaults, so they stop at a looser tolerance or after 100 iterations. Test errors come from one split,
so they do not rank the methods. Memory is tracemalloc's peak, or for trees the rise in resident memory.

Both sides of gradient have 15 leaves, 63 bins and every column at each split. The ablation has 2,030 x 100
rows and 20 repeats; a shorter one costs more a repeat, since the first five also measure the performance
gap. Both sides of prediction are fitted on 4,050 rows of adult, and LightGBM's time includes coding them.
"""

import argparse
import json
import math
import os
import re
import subprocess
import tempfile
import time
import tracemalloc
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import attrs
import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy import sparse
from scipy.io import loadmat
from sklearn.decomposition import PCA
from sklearn.ensemble import AdaBoostClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

import weightkit as wk
from weightkit.integrations import LightGBMCallback

ROUNDS = 20


class Task(NamedTuple):
    name: str
    X: object
    y: np.ndarray
    domain: np.ndarray
    X_test: object
    y_test: np.ndarray

    def error(self, model):
        if self.y.dtype.kind == "f":
            return 100 * (1 - model.score(self.X_test, self.y_test))
        return 100 * np.mean(model.predict(self.X_test) != self.y_test)


def split(name, X, y, domain, n_labelled, seed=0):
    """Train on the source and `n_labelled` target rows, and test on the other target rows."""
    test = np.random.default_rng(seed).permutation(np.flatnonzero(domain < 0))[n_labelled:]
    train = np.setdiff1d(np.arange(len(y)), test)
    shape = f"{name}, {len(train):,} x {X.shape[1]:,}"
    return Task(shape, X[train], y[train], domain[train], X[test], y[test])


@cache
def synthetic(n_rows=100_000, n_features=50, **settings):
    n_labelled = n_rows // 10
    data = wk.datasets.make_shift(
        n_rows - n_labelled, n_labelled + 20_000, n_features=n_features, random_state=0, **settings
    )
    return split("synthetic", data.X, data.y, data.sample_domain, n_labelled)


@cache
def newsgroups(folder):
    data = wk.datasets.load_newsgroups(folder, "comp vs sci")
    return split("Newsgroups", data.X, data.y, data.sample_domain, data.is_target.sum() // 10)


def office(folder):
    """Caltech to webcam with 50 labels, on 100 principal components of the histograms' square roots."""
    files = [loadmat(Path(folder, f"{name}_SURF_L10.mat")) for name in ("Caltech10", "webcam")]
    words, y = (np.concatenate([file[key] for file in files]) for key in ("fts", "labels"))
    X = PCA(100, random_state=0).fit_transform(np.sqrt(words / words.sum(axis=1, keepdims=True)))
    domain = np.repeat([0, -1], [len(file["labels"]) for file in files])
    return split("Office-Caltech", X / np.sqrt(X.var(axis=0).mean()), y.ravel().astype(int), domain, 50)


def term_counts(folder):
    content = loadmat(Path(folder, "20Newsgroups.mat"))
    groups = content["gnd"].ravel()
    rows = np.flatnonzero(np.isin(groups, [4, 14, 5, 12]))
    y, domain = np.isin(groups[rows], [14, 12]).astype(int), -np.isin(groups[rows], [5, 12]).astype(int)
    return split(
        "term counts",
        sparse.csr_array(content["fea"], dtype=float)[rows],
        y,
        domain,
        (domain < 0).sum() // 10,
    )


def race(seconds, *fits):
    """Run the fits in turn for about this long, at least once. Return each one's best time and result."""
    best, results, end = [math.inf] * len(fits), [None] * len(fits), time.process_time() + seconds
    while True:
        for side, fit in enumerate(fits):
            spent = 0
            # A quick side is repeated, so that it gets a warm cache as the slow one does.
            while spent < seconds / 20:
                start = time.process_time()
                results[side] = fit()
                elapsed = time.process_time() - start
                best[side], spent = min(best[side], elapsed), spent + elapsed
        if time.process_time() > end:
            return best, results


def boosted(task, scheme, learner=None, rounds=ROUNDS):
    kind = wk.BoostingRegressor if task.y.dtype.kind == "f" else wk.BoostingClassifier
    model = kind(scheme, learner, n_estimators=rounds, random_state=0)
    return partial(model.fit, task.X, task.y, sample_domain=task.domain)


def report(title, task, times, errors, target):
    print(
        f"{title} | {task.name} | {times[0]:.4g} s against {times[1]:.4g} s | "
        f"{times[1] / times[0]:.1f}x faster "
        f"(target: {target}) | test error {errors[0]:.2f}% against {errors[1]:.2f}%"
    )


def compare(options, title, task, ours, theirs, target="none"):
    times, models = race(options.seconds, ours, theirs)
    rounds = [len(model.estimators_) for model in models]
    report(
        f"{title}, {rounds[0]} and {rounds[1]} rounds",
        task,
        times,
        [task.error(model) for model in models],
        target,
    )


def gapboost(options):
    for task, target in ((synthetic(), "10x"), (newsgroups(options.data), "6x")):
        sides = boosted(task, "gapboost"), boosted(task, "gapboost", LogisticRegression())
        compare(options, "gapBoost against LogisticRegression", task, *sides, target)


def ten_classes(options):
    for task, target in ((synthetic(1000, 100, n_classes=10), "3x"), (office(options.data), "4x")):
        sides = boosted(task, "gapboost"), boosted(task, "gapboost", LogisticRegression())
        compare(options, "gapBoost on 10 classes against LogisticRegression", task, *sides, target)


def regression(options):
    for task, target in ((synthetic(300, 10, regression=True), "none"), (synthetic(regression=True), "4x")):
        sides = boosted(task, "gapboost_r"), boosted(task, "gapboost_r", Ridge())
        compare(options, "gapBoostR against Ridge", task, *sides, target)


def ablation(options):
    """Time a whole study at its defaults, with its baselines, scoring and diagnostics, per repeat."""
    data = wk.datasets.make_shift(2000, 2000, n_features=100, random_state=0)
    model, repeats = wk.BoostingClassifier("gapboost"), 20
    study = partial(
        wk.ablate, model, data.X, data.y, sample_domain=data.sample_domain, repeats=repeats, random_state=0
    )
    tasks = [split("synthetic", data.X, data.y, data.sample_domain, 30, seed) for seed in range(repeats)]
    (whole, singles), _ = race(
        options.seconds, study, lambda: [boosted(task, "gapboost")() for task in tasks]
    )
    print(
        f"gapBoost's 16-variant ablation | {tasks[0].name} | {whole / repeats:.4g} s a repeat against "
        f"{singles / repeats:.4g} s a fit | {whole / singles:.1f} single fits (target: 5)"
    )


def gradient_boosted(task, scheme):
    kind = wk.GradientTransferRegressor if task.y.dtype.kind == "f" else wk.GradientTransferClassifier
    model = kind(scheme, n_estimators=200, learning_rate=0.05, random_state=0)
    model.set_params(estimator__max_leaves=15, estimator__max_bins=63, estimator__max_features=1.0)
    return partial(model.fit, task.X, task.y, sample_domain=task.domain)


def lightgbm(task):
    kind = LGBMRegressor if task.y.dtype.kind == "f" else LGBMClassifier
    model = kind(n_estimators=200, learning_rate=0.05, num_leaves=15, max_bin=63, n_jobs=1, verbose=-1)
    return partial(model.fit, task.X, task.y)


def gradient(options):
    """The gap rule has more to do where the source is wrong, so that case is timed too."""
    for shape, limits in (((4000, 20), (1.6, 2.2)), ((100_000, 50), (1.3, 3))):
        for settings in ({}, {"regression": True}):
            task, wrong = synthetic(*shape, **settings), synthetic(*shape, flip=0.5, **settings)
            sides = {
                f"no rules (limit: {limits[0]}x)": gradient_boosted(task, wk.Scheme([])),
                f"gradient_gapboost (limit: {limits[1]}x)": gradient_boosted(task, "gradient_gapboost"),
                "the same on a wrong source": gradient_boosted(wrong, "gradient_gapboost"),
                "gapBoost's four rules": gradient_boosted(task, "gapboost"),
            }
            (theirs, *ours), _ = race(options.seconds, lightgbm(task), *sides.values())
            ratios = (f"{name} {seconds / theirs:.2f}x" for name, seconds in zip(sides, ours, strict=True))
            kind = "regression" if settings else "two classes"
            print(f"200 trees, {kind} | {task.name} | LightGBM {theirs:.4g} s | {' | '.join(ratios)}")


def time_and_memory(n_rows):
    """Return a gradient fit's time, and its peak memory over X's. LightGBM's is hidden from tracemalloc."""
    task = synthetic(n_rows)
    fit = gradient_boosted(task, "gradient_gapboost")
    Path("/proc/self/clear_refs").write_text("5")  # Linux: forget the peak of making the data.
    before, start = resident_bytes("VmRSS"), time.process_time()
    with threadpool_limits(1):
        fit()
    return time.process_time() - start, (resident_bytes("VmHWM") - before) / task.X.nbytes


def resident_bytes(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def gradient_scaling(options):
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh_processes:
        (small, _), (large, memory) = fresh_processes.map(time_and_memory, [100_000, 1_000_000])
    print(
        f"gradient_gapboost | 1,000,000 x 50 against 100,000 rows | {large:.4g} s against {small:.4g} s | "
        f"{large / small:.1f}x the time (limit: 13x) | extra memory {memory:.2f}x of X (limit: 2x)"
    )


def tradaboost(options):
    for task, target in ((synthetic(), "6x"), (newsgroups(options.data), "3x")):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "task.npz")
            np.savez(path, **task._asdict())
            script = Path(__file__).with_name("speed_adapt.py")
            command = [options.adapt_python, script, path, str(ROUNDS), str(options.seconds / 2)]
            theirs = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        # ADAPT's loss is the soft one.
        for title, scheme in (("", "tradaboost"), (" with soft loss", wk.schemes.tradaboost(soft=True))):
            (seconds,), (model,) = race(options.seconds / 4, boosted(task, scheme))
            title = (
                f"TrAdaBoost{title} against ADAPT's, {len(model.estimators_)} and {theirs['rounds']} rounds"
            )
            report(title, task, (seconds, theirs["seconds"]), (task.error(model), theirs["error"]), target)


def stumps(options):
    task = synthetic()
    theirs = AdaBoostClassifier(DecisionTreeClassifier(max_depth=1), n_estimators=50, random_state=0)
    sides = boosted(task, "adaboost", wk.learners.Stump(), 50), partial(theirs.fit, task.X, task.y)
    compare(options, "AdaBoost on stumps against scikit-learn's", task, *sides, "50x")


def sparse_counts(options):
    task = term_counts(options.data)
    sides = boosted(task, "gapboost"), boosted(task, "gapboost", LogisticRegression())
    compare(options, "gapBoost against LogisticRegression", task, *sides, "2x")
    print(f"  peak memory: {peak_bytes(sides[0]) / (8 * math.prod(task.X.shape)):.1%} of a dense X")


def by_hand(task, scheme):
    """The scheme's fits and predictions with the bare arithmetic between them. Returns the members."""
    X, y, target = task.X, task.y, task.domain < 0
    domains = [(X[rows], y[rows], rows) for rows in (~target, target)] if scheme == "gapboost" else []
    weights, members = np.full(len(y), 1 / len(y)), []

    def learn(X, y, weights):
        return LogisticRegression().fit(X, y, sample_weight=weights / weights.mean())

    for _ in range(ROUNDS):
        members.append(learn(X, y, weights))
        miss = members[-1].predict(X) != y
        if scheme == "gapboost":
            error = weights @ miss
            of_source, of_target = (learn(*own, weights[rows]).predict(X) for *own, rows in domains)
            weights = weights * np.where(miss, max((1 - error) / error, 1), 1)
            weights[(of_source != of_target) & ~target] /= 2
            weights = np.minimum(weights / weights.sum(), target.sum() ** -0.5)
        else:
            error = weights[target] @ miss[target] / weights[target].sum()
            decay = 1 / (1 + math.sqrt(2 * math.log((~target).sum()) / ROUNDS))
            weights = weights * np.where(miss, np.where(target, max((1 - error) / error, 1), decay), 1)
        weights /= weights.sum()
    return members


def overhead(options):
    task = synthetic()
    for scheme in ("gapboost", "tradaboost"):
        sides = boosted(task, scheme, LogisticRegression()), partial(by_hand, task, scheme)
        (ours, theirs), (model, members) = race(2 * options.seconds, *sides)
        apart = max(np.abs(a.coef_ - b.coef_).max() for a, b in zip(model.estimators_, members, strict=True))
        print(
            f"{scheme} on LogisticRegression against a plain loop | {task.name} | {ours:.4g} s against "
            f"{theirs:.4g} s | {ours / theirs - 1:+.1%} time (target: +10%) | coefficients within {apart:.0e}"
        )


def peak_bytes(fit):
    tracemalloc.start()
    fit()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def scaling(options):
    small, large = synthetic(), synthetic(1_000_000)
    times, _ = race(options.seconds, boosted(small, "gapboost"), boosted(large, "gapboost"))
    memory = peak_bytes(boosted(large, "gapboost")) / large.X.nbytes
    print(
        f"gapBoost | {large.name} against {len(small.y):,} rows | "
        f"{times[1]:.4g} s against {times[0]:.4g} s | "
        f"{times[1] / times[0]:.1f}x the time (target: 13x) | extra memory {memory:.2f}x of X (target: 2x)"
    )


def small(options):
    for task in (synthetic(300, 10), synthetic(500, 100)):
        sides = boosted(task, "gapboost"), boosted(task, "gapboost", LogisticRegression())
        compare(options, "gapBoost against LogisticRegression", task, *sides)


def prediction(options):
    """Both sides start from 50,000 raw rows, so LightGBM's time includes coding the categories."""
    frame = pd.read_csv(Path(options.data, "tables", "adult.csv"))
    X, y, is_target = frame.iloc[:, 1:-1], frame.iloc[:, -1], frame["domain"] == "Asia"
    rng = np.random.default_rng(0)
    source, target = (rng.permutation(np.flatnonzero(rows)) for rows in (~is_target, is_target))
    train, test = np.r_[source[:4000], target[:50]], X.iloc[rng.integers(len(X), size=50_000)]
    categories = dict.fromkeys(X.select_dtypes(exclude="number"), "category")
    ours = wk.AutoTransferClassifier(target_domain="Asia", random_state=0)
    ours.fit(X.iloc[train], y.iloc[train], sample_domain=frame["domain"].iloc[train])
    theirs = LGBMClassifier(n_jobs=1, verbose=-1).fit(X.iloc[train].astype(categories), y.iloc[train])
    times, _ = race(
        options.seconds,
        partial(ours.predict_proba, test),
        lambda: theirs.predict_proba(test.astype(categories)),
    )
    print(
        f"The automatic classifier's predictions against LightGBM's | adult, 50,000 rows | {times[0]:.4g} s "
        f"against {times[1]:.4g} s | {times[0] / times[1]:.1f}x the time (target: 6x)"
    )


@attrs.frozen
class Focal(wk.rules.Level):
    def log_level(self, round, memory):
        return 2 * np.log1p(-round.member.label_probabilities)


def focal_by_hand(probabilities, y):
    weights = (1 - probabilities[np.arange(len(y)), y]) ** 2
    return weights / weights.mean()


def reweighter(options):
    rng = np.random.default_rng(0)
    for n_classes in (2, 10):
        y = rng.integers(n_classes, size=1_000_000)
        epochs = [rng.dirichlet(np.ones(n_classes), len(y)) for _ in range(2)]
        loop = wk.Reweighter(wk.Scheme([Focal()]), None, y, n_rounds=10**6)

        def update(probabilities, loop=loop):
            loop.update(probabilities)
            return loop.weights

        # Two epochs in turn, since an update that changes nothing has less to do.
        sides = (partial(_each, side, epochs) for side in (update, partial(focal_by_hand, y=y)))
        (ours, theirs), weights = race(options.seconds, *sides)
        print(
            f"A Reweighter's focal update against bare NumPy | 1,000,000 x {n_classes} classes | "
            f"{ours / 2:.4g} s against {theirs / 2:.4g} s | {ours / theirs:.1f}x the time (limit: 10x) | "
            f"weights within {np.abs(np.subtract(*weights)).max():.0e}"
        )


def _each(update, epochs):
    return [update(probabilities) for probabilities in epochs]


def callback(options):
    task = synthetic(4000, 20)

    def weighted():
        loop = wk.Reweighter(wk.Scheme([Focal()]), None, task.y, n_rounds=200)
        return lightgbm(task)(callbacks=[LightGBMCallback(loop)])

    (ours, theirs), _ = race(options.seconds, weighted, lightgbm(task))
    print(
        f"200 trees under a focal level's callback against plain LightGBM | {task.name} | {ours:.4g} s "
        f"against {theirs:.4g} s | {ours / theirs:.2f}x the time (limit: 2.5x)"
    )


ROWS = {
    "gapboost": gapboost,
    "classes": ten_classes,
    "regression": regression,
    "tradaboost": tradaboost,
    "stumps": stumps,
    "sparse": sparse_counts,
    "overhead": overhead,
    "scaling": scaling,
    "small": small,
    "prediction": prediction,
    "ablation": ablation,
    "reweighter": reweighter,
    "callback": callback,
    "gradient": gradient,
    "gradient-scaling": gradient_scaling,
}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS), help="what to measure")
    parser.add_argument("--data", type=Path, default=os.environ.get("WEIGHTKIT_DATA"), help="the data sets")
    parser.add_argument("--adapt-python", type=Path, help="a Python that has ADAPT installed")
    parser.add_argument("--seconds", type=float, default=10, help="how long to repeat each comparison")
    options = parser.parse_args()
    if not options.data and {"gapboost", "classes", "tradaboost", "sparse", "prediction"} & set(options.rows):
        parser.error(
            "the rows gapboost, classes, tradaboost, sparse and prediction need --data, or WEIGHTKIT_DATA"
        )
    if not options.adapt_python and "tradaboost" in options.rows:
        parser.error("the row tradaboost needs --adapt-python")
    # scikit-learn runs at its defaults, which stop early on the term counts.
    warnings.filterwarnings("ignore", "lbfgs failed to converge", ConvergenceWarning)
    warnings.filterwarnings("ignore", "The first member fits every training row", wk.core.TransferWarning)
    with threadpool_limits(1):
        for row in options.rows:
            ROWS[row](options)


if __name__ == "__main__":
    main()

"""One of everything that a user can pickle, and what can be observed of each.

``python -m tests.stored.things 0.2`` stores them for a release. It never replaces a file.
"""

import copy
import gzip
import inspect
import json
import pickle
import sys
import tempfile
import warnings
from pathlib import Path

import attrs
import lightgbm
import numpy as np
import pandas as pd
import sklearn
from sklearn.base import is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.tree import DecisionTreeClassifier

import weightkit as wk
from tests.cli.sample_table import run
from tests.levels import EasyInBatch
from tests.stored.codes_only import CodesOnly

FIXTURES = Path(__file__).parents[1] / "fixtures"

# Arithmetic, since a random generator's stream may change between versions of NumPy.
X = np.sin(np.arange(270).reshape(90, 3) ** 2)
NUMBERS = X @ [1.0, -2.0, 0.5] + np.cos(np.arange(90) * 7)
TWO = np.where(NUMBERS > 0, "up", "down")
CHEAP = np.where((NUMBERS > 0) != (np.arange(90) % 7 == 0), "up", "down")
GUESSES = np.c_[1 - X[:, 0], 1 + X[:, 0]] / 2
THREE = np.digitize(NUMBERS, [-0.8, 0.8])
DOMAIN = np.repeat(["first", "second", "target"], 30)
FRAME = pd.DataFrame(
    {
        "dose": np.where(np.arange(90) % 11 == 0, np.nan, X[:, 0]),
        "level": X[:, 1],
        "ward": np.array(["north", "south", "east"])[np.digitize(X[:, 2], [-0.5, 0.5])],
        "urgent": np.arange(90) % 4 == 0,
        "seen": pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(90) * 37 % 90, "D"),
        "note": [f"seen on ward w{n % 19} by d{n % 17}" for n in range(90)],
        "blank": np.nan,
    }
)
FEW = {"n_estimators": 3, "random_state": 0}
AUTO = {"n_folds": 2, "random_state": 0}
STUDY = {"n_labelled": 12, "repeats": 3, "progress": False}


def fit(model, y, features=X):
    return model.fit(features, y, sample_domain=DOMAIN)


def table():
    with tempfile.TemporaryDirectory() as folder:
        FRAME.drop(columns="blank").assign(y=NUMBERS, site=DOMAIN).to_csv(f"{folder}/t.csv", index=False)
        return wk.tables.read_table(f"{folder}/t.csv", label="y", domain="site", target="target")


def on_a_stored_source():
    """What `weightkit fit --source-model` writes."""
    with tempfile.TemporaryDirectory() as folder:
        rows = FRAME.drop(columns="blank").assign(y=NUMBERS)
        rows.assign(site=DOMAIN).to_csv(f"{folder}/old.csv", index=False)
        rows[60:].to_csv(f"{folder}/new.csv", index=False)
        flags = ["--domain", "site", "--target", "target", "--scheme", "gradient_pooled", "--rounds", 3]
        run("fit", f"{folder}/old.csv", "--label", "y", *flags, "--out", f"{folder}/old.skops")
        source = ["--source-model", f"{folder}/old.skops"]
        run("fit", f"{folder}/new.csv", "--label", "y", *source, "--out", f"{folder}/new.skops")
        return wk.load_model(f"{folder}/new.skops")


def half_way_through():
    scheme = wk.Scheme([wk.rules.LabelTrust(), wk.rules.ErrorUpweight()])
    side = {"first_label": CHEAP}
    loop = wk.Reweighter(scheme, X, TWO, sample_domain=DOMAIN, side=side, n_rounds=2, random_state=0)
    loop.update(GUESSES)
    return loop


def between_batches():
    """With no labels, traced, and in the middle of its second round."""
    scheme = wk.Scheme([EasyInBatch(), wk.rules.TargetUpweight(), wk.rules.Clip(0.03)])
    loop = wk.Reweighter(scheme, None, None, n_rows=90, sample_domain=DOMAIN, n_rounds=3, keep_weights=True)
    loop.weigh(range(0, 90, 2), losses=NUMBERS[::2] ** 2)
    loop.update()
    loop.weigh(range(9), losses=X[:9, 0] ** 2)
    return loop


def one_data_set():
    with tempfile.TemporaryDirectory() as folder:
        FRAME.drop(columns="blank").assign(y=NUMBERS).to_csv(f"{folder}/t.csv", index=False)
        return wk.tables.read_table(f"{folder}/t.csv", label="y")


def components():
    """Every rule, part and other frozen setting that is built without arguments, and every scheme."""
    kinds = [
        getattr(module, name) for module in (wk.rules, wk.parts, wk.estimators) for name in module.__all__
    ]
    frozen = [kind for kind in kinds if attrs.has(kind) and not inspect.isabstract(kind)]
    bare = [kind for kind in frozen if all(each.default is not attrs.NOTHING for each in attrs.fields(kind))]
    return [kind() for kind in bare] + [getattr(wk.schemes, name)() for name in wk.schemes.__all__]


def tasks():
    return [wk.datasets.Dataset(X, y, np.where(DOMAIN == "target", -1, 0), name) for name, y in TASKS.items()]


def splitters():
    selection = wk.model_selection
    return [
        selection.TargetKFold(DOMAIN, 2),
        selection.TargetShuffleSplit(DOMAIN, 2, random_state=0),
        selection.TargetTimeSplit(DOMAIN, 2),
    ]


TASKS = {"two": TWO, "three": THREE}
BOOSTER = wk.GapBoostClassifier(**FEW)
THINGS = {
    "auto-classifier": lambda: fit(wk.AutoTransferClassifier(**AUTO), TWO),
    "auto-classifier-frame": lambda: fit(wk.AutoTransferClassifier(**AUTO), THREE, FRAME),
    "auto-regressor-frame": lambda: fit(wk.AutoTransferRegressor(**AUTO), NUMBERS, FRAME),
    "auto-candidates": lambda: fit(
        wk.AutoTransferClassifier(
            {"own": wk.Candidate(wk.learners.Logistic(), 2.0, rows="target"), "gapboost": "gapboost"},
            averaging=wk.estimators.StackedAveraging(),
            calibration=wk.estimators.TemperatureScaling(min_gain=0.0),
            **AUTO,
        ),
        TWO,
    ),
    "auto-source-model": lambda: wk.AutoTransferRegressor(
        source_model=FrozenEstimator(wk.learners.Ridge().fit(X[:60], NUMBERS[:60])), **AUTO
    ).fit(X[60:], NUMBERS[60:]),
    "boosting-coded": lambda: fit(wk.BoostingClassifier("gapboost", CodesOnly(), **FEW), TWO),
    "boosting-lightgbm": lambda: fit(
        wk.BoostingClassifier("gapboost", lightgbm.LGBMClassifier(n_estimators=2, verbose=-1), **FEW), TWO
    ),
    "boosting-outside": lambda: fit(
        wk.BoostingClassifier("gapboost", DecisionTreeClassifier(max_depth=2), **FEW), TWO
    ),
    "boosting-nested": lambda: fit(
        wk.BoostingRegressor(wk.schemes.two_stage_tradaboost_r2(inner_rounds=2), **FEW), NUMBERS
    ),
    "boosting-one-class": lambda: fit(wk.BoostingClassifier("target_only", **FEW), DOMAIN == "first"),
    "boosting-stumps": lambda: fit(wk.BoostingClassifier("tradaboost", wk.learners.Stump(), **FEW), THREE),
    "gapboost-classifier": lambda: fit(wk.GapBoostClassifier(keep_weights=True, select_rounds=2, **FEW), TWO),
    "gapboost-regressor": lambda: fit(wk.GapBoostRegressor(**FEW), NUMBERS),
    "tradaboost-classifier": lambda: fit(wk.TrAdaBoostClassifier(soft=True, **FEW), TWO),
    "transferboost-classifier": lambda: fit(wk.TransferBoostClassifier(**FEW), TWO),
    "gradient-classifier-frame": lambda: fit(wk.GradientTransferClassifier(**FEW), THREE, FRAME),
    "gradient-classifier": lambda: fit(wk.GradientTransferClassifier(keep_weights=True, **FEW), TWO),
    "gradient-regressor-frame": lambda: fit(wk.GradientTransferRegressor(**FEW), NUMBERS, FRAME),
    "gradient-quantile": lambda: fit(
        wk.GradientTransferRegressor(loss="quantile", quantile=0.8, **FEW), NUMBERS
    ),
    "gradient-ridge": lambda: fit(
        wk.GradientTransferRegressor("gradient_fine_tuning", wk.learners.Ridge(), **FEW), NUMBERS
    ),
    "gradient-init": lambda: fit(
        wk.GradientTransferRegressor(init=FrozenEstimator(wk.learners.Ridge().fit(X, NUMBERS)), **FEW),
        NUMBERS,
    ),
    "residual-classifier-frame": lambda: fit(
        wk.estimators.ResidualTransferClassifier(random_state=0), TWO, FRAME
    ),
    "residual-regressor": lambda: fit(wk.estimators.ResidualTransferRegressor(random_state=0), NUMBERS),
    "tree": lambda: wk.learners.Tree(random_state=0).fit(X, NUMBERS),
    "encoder-linear-frame": lambda: wk.tables.TableEncoder().fit(FRAME),
    "encoder-tree-frame": lambda: wk.tables.TableEncoder("tree").fit(FRAME),
    "encoder-empty-frame": lambda: wk.tables.TableEncoder().fit(FRAME.assign(blank=None)),
    "table-model-frame": lambda: wk.TableModel(wk.GradientTransferRegressor(**FEW)).fit(table()),
    "table-model-source-frame": on_a_stored_source,
    "auto-first-labels": lambda: wk.AutoTransferClassifier(**AUTO).fit(
        X, TWO, sample_domain=DOMAIN, side={"first_label": CHEAP}
    ),
    "gradient-trust": lambda: wk.GradientTransferClassifier("gradient_trust", keep_weights=True, **FEW).fit(
        X, TWO, sample_domain=DOMAIN, side={"first_label": CHEAP}
    ),
    "table-model-search-frame": lambda: wk.TableModel(
        wk.TargetSearchCV(wk.GradientTransferRegressor(**FEW), {"n_estimators": range(2, 4)}, cv=2)
    ).fit(table()),
    "table-model-one-data-set-frame": lambda: wk.TableModel(
        wk.GradientTransferRegressor("gradient_pooled", **FEW)
    ).fit(one_data_set()),
    "trace": lambda: THINGS["gradient-classifier"]().trace_,
    "reweighter": half_way_through,
    "reweighter-of-batches": between_batches,
    "audit": lambda: wk.audit(X, CHEAP, checked=pd.Series(TWO).where(DOMAIN == "target"), random_state=0),
    "components": components,
    "splitters": splitters,
    "dataset": lambda: tasks()[0],
    "study-ablation": lambda: wk.ablate(BOOSTER, X, TWO, sample_domain=DOMAIN, **STUDY),
    "study-comparison": lambda: wk.compare({"gapboost": BOOSTER}, X, TWO, sample_domain=DOMAIN, **STUDY),
    "study-of-one-data-set": lambda: wk.ablate(
        wk.BoostingClassifier("adaboost", **FEW), X, CHEAP, scoring=["accuracy", "balanced_accuracy"], **STUDY
    ),
    "study-of-tasks": lambda: wk.ablate_tasks(BOOSTER, tasks(), **STUDY),
    "shift-map": lambda: wk.bench(
        "balanced", task="classification", against=[], n_labelled=[20], repeats=2, progress=False
    ),
}


def numbers_of(frame):
    return frame.select_dtypes("number").to_numpy(float).ravel().tolist()


def observe(name, thing):
    """Return numbers that depend on all that matters of a stored thing."""
    rows = (FRAME if name.endswith("frame") else X)[::9]
    if name == "components":
        return [len(thing), sum(len(each.rules) for each in thing if isinstance(each, wk.Scheme))]
    if name == "splitters":
        return [len(train) for splitter in thing for train, _ in splitter.split(X, TWO)]
    if name == "reweighter":
        resumed = copy.deepcopy(thing)
        resumed.update(GUESSES)
        return resumed.weights.tolist()
    if name == "reweighter-of-batches":
        resumed = copy.deepcopy(thing)
        weights = resumed.weigh(range(80, 90), losses=X[80:, 1] ** 2)
        resumed.update()
        return [*weights, *resumed.weights, *numbers_of(resumed.trace.by_rule)]
    if name == "trace":
        return [*thing.weights.ravel(), *numbers_of(thing.by_rule)]
    if name == "audit":
        return [*thing.error, *numbers_of(thing.rows), *thing.training_set()[2]]
    if name == "dataset":
        return [thing.X.sum(), int(thing.is_target.sum())]
    if name == "shift-map":
        return numbers_of(thing.gains)
    if name.startswith("study"):
        return numbers_of(thing.scores) + numbers_of(thing.summary)
    if name.startswith("encoder"):
        return np.asarray(thing.transform(rows), dtype=float).ravel().tolist()
    outputs = thing.predict_proba(rows) if is_classifier(thing) else thing.predict(rows)
    if name.startswith("auto") and not is_classifier(thing):
        outputs = np.c_[outputs, thing.predict_interval(rows, 0.8)]
    return outputs.ravel().tolist()


def store(folder):
    """Pickle each thing, and write each `TableModel` as a model file too."""
    folder.mkdir(exist_ok=True)
    versions = {
        "scikit-learn": sklearn.__version__,
        "pandas": pd.__version__,
        "lightgbm": lightgbm.__version__,
    }
    for name in [name for name in THINGS if not (folder / f"{name}.json").exists()]:
        with warnings.catch_warnings(action="ignore", category=wk.TransferWarning):
            thing = THINGS[name]()
        (folder / f"{name}.pickle.gz").write_bytes(gzip.compress(pickle.dumps(thing, protocol=5), mtime=0))
        if isinstance(thing, wk.TableModel):
            wk.save_model(thing, folder / f"{name}.skops")
        (folder / f"{name}.json").write_text(
            json.dumps({**versions, "observed": observe(name, thing)}) + "\n"
        )


if __name__ == "__main__":
    store(FIXTURES / f"pickles-{sys.argv[1]}")

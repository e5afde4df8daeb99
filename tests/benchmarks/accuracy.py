"""The figures of docs/algorithms.md, docs/does-transfer-help.md and docs/diagnostics.md.

python tests/benchmarks/accuracy.py WHAT --data DATA, where WHAT is one of:

  auto      the automatic estimators against the plain baselines, on the evaluation tasks
  schemes   every built-in scheme, likewise
  compose   the ablation behind the scheme `weightkit_blend`, on the development tasks
  refine    the comparison that settled its start and its number of rounds
  cost      an automatic fit in gapBoost fits, and the growth of time with the number of sources
  verdicts  how often each verdict is given, on simulated sources
  labels    suggest_labels against random labelling
"""

import argparse
import time
import warnings
from functools import partial
from pathlib import Path

import attrs
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge
from tasks import Shelf, Task, above, development, evaluation

import weightkit as wk
from weightkit import parts, schemes

BOOSTER = {"classification": wk.BoostingClassifier, "regression": wk.BoostingRegressor}
AUTOMATIC = {"classification": wk.AutoTransferClassifier, "regression": wk.AutoTransferRegressor}
BASELINES = ["target_only", "pooled", "balanced"]


def plain_losses(task, train, test):
    """scikit-learn's own models, so that the yardstick owes nothing to weightkit."""
    target = task.domain[train] < 0
    halves = len(train) / 2 / np.where(target, target.sum(), (~target).sum())
    plain = Ridge() if task.kind == "regression" else LogisticRegression(max_iter=1000)
    fits = zip(BASELINES, (train[target], train, train), (None, None, halves), strict=True)
    return {
        name: task.loss(clone(plain).fit(task.X[rows], task.y[rows], weights), test)
        for name, rows, weights in fits
    }


def mean_losses(task, models, repeats):
    warnings.simplefilter("ignore", wk.TransferWarning)
    rows = []
    for train, test in map(task.split, range(repeats)):
        own = {name: task.loss(task.fit(model, train), test) for name, model in models.items()}
        rows.append(plain_losses(task, train, test) | own)
    return pd.DataFrame(rows).mean()


def markdown(frame, digits):
    frame = frame.map(lambda value: f"{value:.{digits}f}").reset_index()
    for cells in (frame.columns, ["---"] * frame.shape[1], *frame.to_numpy()):
        print(f"| {' | '.join(map(str, cells))} |")
    print(flush=True)


def against_baselines(arguments, models_for):
    tasks = list(evaluation(arguments.data))
    for kind in BOOSTER:
        chosen = [task for task in tasks if task.kind == kind]
        means = Parallel(arguments.jobs)(
            delayed(mean_losses)(task, models_for(kind), arguments.repeats) for task in chosen
        )
        losses = pd.DataFrame(means, index=pd.Index([task.name for task in chosen], name=kind))
        markdown(losses, 2)
        summary = {
            "mean / hindsight": np.exp(np.log(losses.div(losses[BASELINES].min(axis=1), axis=0)).mean()),
            "worst / target only": losses.div(losses["target_only"], axis=0).max(),
        }
        markdown(pd.DataFrame(summary).rename_axis(kind), 3)


def auto(arguments):
    against_baselines(arguments, lambda kind: {"automatic": AUTOMATIC[kind](random_state=0)})


def every_scheme(arguments):
    def models_for(kind):
        names = [name for name in schemes.__all__ if name not in [*BASELINES, "fixed_share"]]
        return {
            name: BOOSTER[kind](name, random_state=0)
            for name in names
            if kind in getattr(schemes, name)().tasks
        }

    against_baselines(arguments, models_for)


EVEN_START = {
    "initial": parts.TargetShare(0.5),
    "trainer": parts.Weighted(effective_size=True),
    "loss": parts.NaturalLoss(),
    "combiner": parts.WeightedMean(),
}


def on_development_tasks(arguments, study_for):
    ratios = {}
    for task in development(arguments.data):
        is_number = task.kind == "regression"
        study = study_for(BOOSTER[task.kind])(
            task.X,
            task.y,
            sample_domain=task.domain,
            n_labelled=task.n_labelled,
            repeats=arguments.repeats,
            scoring="neg_root_mean_squared_error" if is_number else "accuracy",
            n_jobs=arguments.jobs,
        )
        # Half a point on every error rate keeps a task that a baseline solves from dividing by zero.
        losses = (0 if is_number else 1.005) - study.summary["score"]
        ratios[task.kind, task.name] = losses / losses[BASELINES].min()
    means = np.exp(np.log(pd.DataFrame(ratios)).T.groupby(level=0).mean()).T
    markdown(means.loc[means.prod(axis=1).sort_values().index], 3)


def compose(arguments):
    """Every on/off combination of five rules, from equal shares and under soft votes."""
    full = attrs.evolve(schemes.gapboost_agreement(), **EVEN_START)
    on_development_tasks(arguments, lambda booster: partial(wk.ablate, booster(full)))


def refine(arguments):
    """The gap penalty with its relief, by the start, the number of rounds and the penalty."""
    pair = attrs.evolve(schemes.gapboost().without("error", "clip"), **EVEN_START)
    variants = {
        f"share {share}, {n_rounds} rounds, rho {rho}": attrs.evolve(
            pair.replace(gap=wk.rules.GapPenalty(rho)),
            initial=parts.TargetShare(share),
            stop=parts.AfterRounds(n_rounds),
        )
        for share in (0.3, 0.5, 0.7)
        for n_rounds, rho in ((1, 0), (3, -0.7), (3, -2), (6, -0.3), (6, -0.7))
    }
    on_development_tasks(
        arguments,
        lambda booster: partial(wk.compare, {name: booster(each) for name, each in variants.items()}),
    )


def seconds(task, model, rows):
    def once():
        start = time.process_time()
        task.fit(model, rows)
        return time.process_time() - start

    return min(once() for _ in range(3))


def cost(arguments):
    ratios = {}
    for task in evaluation(arguments.data):
        train, _ = task.split(0)
        ratios[task.name, task.kind] = seconds(task, AUTOMATIC[task.kind](), train) / seconds(
            task, BOOSTER[task.kind](), train
        )
    print(
        pd.Series(ratios).round(1).to_string(),
        pd.Series(ratios).groupby(level=1).describe().round(1),
        sep="\n",
    )

    table = pd.read_csv(arguments.data / "school.csv")
    X, y, codes = table.iloc[:, 1:-1].to_numpy(float), table.iloc[:, -1], pd.factorize(table["domain"])[0] - 1
    schools = Task("schools", (X - X.mean(axis=0)) / X.std(axis=0), (y > y.median()).to_numpy(int), codes, 0)
    for name in ("transferboost", "multisource_tradaboost"):
        model = wk.BoostingClassifier(
            attrs.evolve(getattr(schemes, name)(), stop=parts.Never()), n_estimators=5
        )
        # The sizes take turns, so that a slow spell of the machine falls on all of them.
        times = pd.DataFrame(
            {n: seconds(schools, model, np.flatnonzero(codes < n)) for n in (17, 69, 138)} for _ in range(7)
        ).min()
        print(
            name,
            {
                f"{n / 17:.1f}x the sources": f"{spent / times[17]:.1f}x the time"
                for n, spent in times.items()
            },
        )


def one_verdict(kind, source, n_target, seed):
    warnings.simplefilter("ignore", wk.TransferWarning)
    settings = {"regression": kind == "regression", "concept_shift": float(source == "unrelated")}
    data = wk.datasets.make_shift(
        300, n_target, n_features=20, flip=float(source == "flipped"), random_state=seed, **settings
    )
    y = data.y.copy()
    if source == "shuffled":
        y[~data.is_target] = np.random.default_rng(seed).permutation(y[~data.is_target])
    return AUTOMATIC[kind](random_state=seed).fit(data.X, y, sample_domain=data.sample_domain).report_.verdict


def verdicts(arguments):
    shares = {}
    for kind in AUTOMATIC:
        for source in ("faithful", "shuffled", "unrelated", "flipped"):
            runs = ((n_target, seed) for n_target in (15, 30, 60) for seed in range(arguments.repeats))
            found = Parallel(arguments.jobs)(delayed(one_verdict)(kind, source, *run) for run in runs)
            shares[f"{kind}, {source}"] = {
                word: 100 * found.count(word) / len(found) for word in ("helps", "cannot tell", "hurts")
            }
    markdown(pd.DataFrame(shares).T, 1)


def labels(arguments):
    """Start from 10 labels, add 20 from half of the other target rows, and test on the other half."""
    shelf, rows = Shelf(arguments.data), {}
    tasks = [
        shelf.news("comp/sci", [4, 14, 5, 12], 10),
        shelf.table("heart", "hungarian", 10, classes=above(0)),
        shelf.table("concrete", "superplasticizer_high", 10),
    ]
    for task in tasks:
        model, losses = BOOSTER[task.kind]("balanced"), []
        for train, rest in map(task.split, range(arguments.repeats)):
            pool, test = np.array_split(rest, 2)
            suggested = pool[wk.diagnostics.suggest_labels(task.fit(model, train), task.X[pool], 20)]
            losses.append(
                [
                    task.loss(task.fit(model, np.r_[train, new]), test)
                    for new in (pool[:0], pool[:20], suggested)
                ]
            )
        saved = np.array(losses) @ [0, 1, -1]
        rows[task.name] = [*np.mean(losses, axis=0), saved.mean(), saved.std(ddof=1) / np.sqrt(len(saved))]
    markdown(pd.DataFrame(rows, index=["before", "random", "suggested", "saved", "standard error"]).T, 2)


if __name__ == "__main__":
    commands = {
        "auto": auto,
        "schemes": every_scheme,
        "compose": compose,
        "refine": refine,
        "cost": cost,
        "verdicts": verdicts,
        "labels": labels,
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=commands)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--jobs", type=int)
    chosen = parser.parse_args()
    warnings.simplefilter("ignore", wk.TransferWarning)
    commands[chosen.what](chosen)

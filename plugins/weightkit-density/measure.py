"""Print the README's tables of accuracy. Run it with the plugins folder on PYTHONPATH."""

import warnings
from collections.abc import Iterator
from pathlib import Path

import attrs
import numpy as np
from real_data import BASELINES, Task, all_tasks, arguments, print_table, table
from scipy.special import expit
from scipy.stats import norm
from weightkit_density import KLIEP, KMM, Discriminator, RuLSIF, importance_weighted

import weightkit as wk

RATIOS = {type(ratio).__name__: ratio for ratio in (Discriminator(), KMM(), KLIEP(), RuLSIF())}


def print_gaussians(repeats: int) -> None:
    """Print the mean absolute error against the known ratio, for a standard normal source of 1,000 rows."""
    print(f"\nAgainst the known ratio\n\n| Columns | Target | Rows | equal weights | {' | '.join(RATIOS)} |")
    print(f"|--:|---|{'--:|' * 6}")
    for n_columns, mean, spread, n_rows in [
        (1, 0.5, 0.6, 500),
        (10, 0.25, 1, 500),
        (10, 0.25, 1, 30),
        (10, 0, 1, 30),
    ]:
        errors = []
        for rng in map(np.random.default_rng, range(repeats)):
            source = rng.normal(size=(1000, n_columns))
            target = rng.normal(mean, spread, size=(n_rows, n_columns))
            truth = np.exp((norm.logpdf(source, mean, spread) - norm.logpdf(source)).sum(axis=1))
            estimates = [1, *(ratio.weights(source, target) for ratio in RATIOS.values())]
            errors.append([np.abs(estimate - truth / truth.mean()).mean() for estimate in estimates])
        cells = " | ".join(f"{error:.2f}" for error in np.mean(errors, axis=0))
        print(f"| {n_columns} | N({mean}, {spread}²) | {n_rows} | {cells} |", flush=True)


def biased_tasks(data: Path) -> Iterator[Task]:
    """Redraw a table's domains by its first column, so that the features shift and nothing else does."""
    for file, target in [("concrete", "superplasticizer_low"), ("auto_mpg", "europe")]:
        task = table(data / f"{file}.csv", f"{file}, biased draw", target, 25, regression=True)
        is_target = np.random.default_rng(0).random(len(task.y)) < expit(2 * task.X[:, 0] - 1)
        yield attrs.evolve(task, domain=-is_target.astype(np.intp))


def without_labels(task: Task, seed: int) -> dict[str, float]:
    """Fit on the source alone, weighted by half of the target's rows, and test on the other half."""
    train, test = attrs.evolve(task, n_labelled=int((task.domain < 0).sum()) // 2).split(seed)
    source, unlabelled = train[task.domain[train] >= 0], train[task.domain[train] < 0]
    weights = {name: ratio.weights(task.X[source], task.X[unlabelled]) for name, ratio in RATIOS.items()}
    learner = wk.learners.Ridge() if task.regression else wk.learners.Logistic()
    return {
        name: task.loss(learner.fit(task.X[source], task.y[source], sample_weight=weight), test)
        for name, weight in {"equal weights": None, **weights}.items()
    }


def with_labels(task: Task, seed: int) -> dict[str, float]:
    """Fit on the source and a few labelled target rows, which are all that the ratio sees of the target."""
    train, test = task.split(seed)
    schemes = {**BASELINES, **{name: importance_weighted(ratio) for name, ratio in RATIOS.items()}}
    return {name: task.loss(task.fit(task.model(scheme), train), test) for name, scheme in schemes.items()}


if __name__ == "__main__":
    args = arguments(__doc__, repeats=10)
    warnings.simplefilter("ignore", wk.TransferWarning)
    print_gaussians(args.repeats)
    tasks = [task for task in all_tasks(args.data) if "flipped" not in task.name]
    print_table("No target labels", [*biased_tasks(args.data), *tasks], without_labels, args.repeats)
    print_table("A few target labels", tasks, with_labels, args.repeats)

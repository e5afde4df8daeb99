"""How often a study finds a difference that is not there, by simulation.

python tests/benchmarks/false_alarms.py rows     # independent rows, beside two t-tests
python tests/benchmarks/false_alarms.py single   # one data set, with no source
python tests/benchmarks/false_alarms.py few      # two, three and five splits
python tests/benchmarks/false_alarms.py groups   # several rows for each patient
python tests/benchmarks/false_alarms.py time     # rows in time order
python tests/benchmarks/false_alarms.py tasks    # identical methods on many tasks

rows has 150 data sets of 20 splits each. Nadeau and Bengio's corrected t counts target rows only.

single does the same with no sample_domain, training on half of 200 rows. It then ablates the placebo with
10 splits: by votes on independent rows, on patients and in time, and by gradient boosting.

groups and time ablate a placebo rule, with 300 source rows, 30 labels and 10 splits. A patient's rows are
nearly equal. A wrong verdict is "hurts" for a clean source, "helps" for a useless one, and either if all
labels are noise. The manual's figures take --runs 100 and --runs 50, which measure a rate near 5% to within
about 4 and 6 points.

tasks runs three equally good methods on 10 tables, each cut into three tasks. The manual's figures take
--runs 200, which gives 50 studies without collections.
"""

import argparse
import warnings
from unittest import mock

import attrs
import numpy as np
from scipy import signal, stats
from sklearn.base import BaseEstimator, ClassifierMixin

import weightkit as wk
from weightkit.studies import compare_tasks
from weightkit.studies.running import worker

# Under a hard vote the first member nearly always prevails, and a placebo would change no score.
SOFT = {"vote": wk.parts.EqualVote(), "combiner": wk.parts.WeightedMean()}


@attrs.frozen
class Noise(wk.rules.Factor):
    """A placebo: jitters the weights afresh in each fit."""

    size: float = 0.5

    def log_factor(self, round):
        return self.size * round.random("placebo").normal(size=round.sample.n_rows)


@attrs.frozen
class ByColumn(wk.rules.Factor):
    """Raises the rows of class 1 that are high in one column: the same rows in every split."""

    column: int

    def log_factor(self, round):
        return round.sample.X[:, self.column] * round.sample.y


NULL_RULES = {"placebo": Noise(), "twin 0": ByColumn(0), "twin 1": ByColumn(1)}


def booster(**rules):
    return wk.BoostingClassifier(wk.Scheme(rules, **SOFT), n_estimators=2)


def print_row(*cells):
    texts = (cell if isinstance(cell, str) else f"{cell:.1%}" for cell in cells)
    print(f"| {' | '.join(texts)} |", flush=True)


def print_header(*names):
    print_row(*names)
    print("|---" * len(names) + "|")


def mirrored_task(rng, n_target):
    """Columns 0 and 1 play the same part, even in the source, so the two `ByColumn` rules tie exactly."""
    X = rng.normal(size=(50 + n_target, 6))
    y = (X.sum(axis=1) + 1.5 * rng.normal(size=len(X)) > 0).astype(int)
    domain = np.r_[np.zeros(100, int), np.full(n_target, -1)]
    return np.r_[X[:50, [1, 0, 2, 3, 4, 5]], X], np.r_[y[:50], y], domain


def rows(runs):
    """Count how often each contrast's interval excludes 0."""
    models = {name: booster(rule=rule) for name, rule in NULL_RULES.items()}
    # Without its one rule, each of these models is the pooled fit.
    contrasts = [("placebo", "pooled"), ("twin 0", "twin 1"), ("pooled", "target_only")]
    print_header("Labelled", "Contrast", "Mean, in points", "weightkit", "Paired t", "Corrected t")
    for n_target, n_labelled in ((400, 20), (100, 80)):
        found = {contrast: [] for contrast in contrasts}
        for run in range(runs):
            X, y, domain = mirrored_task(np.random.default_rng(run), n_target)
            study = wk.compare(models, X, y, sample_domain=domain, n_labelled=n_labelled, random_state=run)
            scores = study.scores.pivot(index="repeat", columns="method", values="score")
            for first, second in contrasts:
                estimate, differences = study.difference(first, second), scores[first] - scores[second]
                found[first, second].append(calls(estimate, differences, n_target / n_labelled - 1))
        for contrast, results in found.items():
            mean, *rates = np.mean(results, axis=0)
            print_row(f"{n_labelled} of {n_target}", " − ".join(contrast), f"{100 * mean:+.2f}", *rates)


def few(runs):
    """Count the false alarms of studies of few splits, which may agree by chance."""
    models = {name: booster(rule=rule) for name, rule in NULL_RULES.items()}
    print_header("Splits", "A placebo rule", "Twin rules")
    for repeats in (2, 3, 5):
        found = []
        for run in range(runs):
            X, y, domain = mirrored_task(np.random.default_rng(run), 400)
            settings = {"n_labelled": 20, "repeats": repeats, "random_state": run}
            study = wk.compare(models, X, y, sample_domain=domain, **settings)
            estimates = study.difference("placebo", "pooled"), study.difference("twin 0", "twin 1")
            found.append([each.low > 0 or each.high < 0 for each in estimates])
        print_row(str(repeats), *np.mean(found, axis=0))


def single(runs):
    """Count the false alarms of studies with no source."""
    models = {name: booster(rule=rule) for name, rule in NULL_RULES.items()}
    found = {("placebo", "no rules"): [], ("twin 0", "twin 1"): []}
    for run in range(runs):
        X, y, domain = mirrored_task(np.random.default_rng(run), 200)
        study = wk.compare(models, X[domain < 0], y[domain < 0], random_state=run)
        scores = study.scores.pivot(index="repeat", columns="method", values="score")
        for first, second in found:
            found[first, second].append(
                calls(study.difference(first, second), scores[first] - scores[second], 1)
            )
    print_header("Contrast", "Mean, in points", "weightkit", "Paired t", "Corrected t")
    for contrast, results in found.items():
        mean, *rates = np.mean(results, axis=0)
        print_row(" − ".join(contrast), f"{100 * mean:+.2f}", *rates)

    trees = wk.GradientTransferClassifier(
        wk.Scheme({"placebo": Noise(0.1)}), n_estimators=10, learning_rate=0.3
    )
    print()
    print_header("Rows", "Model", "Mean, in points", "Placebo significant")
    cases = [(design, "votes", booster(placebo=Noise())) for design in ("independent", "patients", "in time")]
    for design, name, model in [*cases, ("independent", "gradient", trees)]:
        verdicts = []
        for run in range(runs):
            X, y, columns = one_data_set(np.random.default_rng(run), design)
            verdicts.append(wk.ablate(model, X, y, **columns, repeats=10, random_state=run).verdict)
        mean = np.mean([each.gain for each in verdicts])
        print_row(
            design, name, f"{100 * mean:+.2f}", np.mean([each.answer != "cannot tell" for each in verdicts])
        )


def one_data_set(rng, design):
    """Return about 200 rows with no source, and the columns that declare how they depend on each other."""
    if design == "patients":
        X, y, domain, patient = patients(rng, "faithful", rng.integers(1, 10, size=40))
        return X[domain < 0], y[domain < 0], {"groups": patient[domain < 0]}
    X, columns = rng.normal(size=(200, 20)), {}
    if design == "in time":
        X, columns = signal.lfilter([0.6], [1, -0.8], X, axis=0), {"time": np.arange(200)}
    return X, labelled(rng, X, 0, "faithful"), columns


def calls(estimate, differences, test_to_train):
    """Return the mean, and whether 0 is excluded by our interval, the paired t and Nadeau and Bengio's."""
    margin = stats.t.ppf(0.975, len(differences) - 1) * differences.std(ddof=1)
    margins = (margin * np.sqrt(1 / len(differences) + extra) for extra in (0, test_to_train))
    ours = estimate.low > 0 or estimate.high < 0
    return estimate.mean, ours, *(abs(estimate.mean) > each for each in margins)


def labelled(rng, X, n_source, source):
    """Return labels of a linear rule. A useless source's are random; with "noise", the target's are too."""
    y = (X @ rng.normal(size=X.shape[1]) + 2 * rng.normal(size=len(X)) > 0).astype(int)
    n_random = {"faithful": 0, "useless": n_source, "noise": len(X)}[source]
    y[:n_random] = rng.integers(2, size=n_random)
    return y


def patients(rng, source, sizes):
    """300 source patients with a row each, and target patients whose rows are nearly equal."""
    X = rng.normal(size=(300 + len(sizes), 20))
    y, patient = labelled(rng, X, 300, source), np.repeat(np.arange(len(X)), np.r_[np.ones(300, int), sizes])
    X = X[patient] + 0.1 * rng.normal(size=(len(patient), 20))
    return X, y[patient], np.where(patient < 300, 0, -1), patient


def false_calls(studies, source):
    """Return how often the verdict was the wrong one, and how often the placebo rule was significant."""
    wrong = {"faithful": ["hurts"], "useless": ["helps"], "noise": ["helps", "hurts"]}[source]
    found = [
        (study.verdict.answer in wrong, study.effects.loc["placebo", "reading"] != "cannot tell")
        for study in studies
    ]
    return np.mean(found, axis=0)


def groups(runs):
    """Ablate a placebo rule on patients, with 30 target rows labelled in each of 10 splits."""
    shapes = {
        "12 patients, 6 rows each": lambda rng: np.full(12, 6),
        "40 patients, 1 to 9 rows each": lambda rng: rng.integers(1, 10, size=40),
    }

    def study(run, sizes, source, is_given):
        rng = np.random.default_rng(run)
        X, y, domain, patient = patients(rng, source, sizes(rng))
        settings = {"groups": patient if is_given else None, "repeats": 10, "random_state": run}
        return wk.ablate(booster(placebo=Noise()), X, y, sample_domain=domain, **settings)

    print_header("Target", "Source", "`groups`", "Wrong verdict", "Placebo significant")
    cases = [(shape, source, True) for shape in shapes for source in ("faithful", "useless", "noise")]
    for shape, source, is_given in [*cases, (next(iter(shapes)), "faithful", False)]:
        studies = (study(run, shapes[shape], source, is_given) for run in range(runs))
        print_row(shape, source, "given" if is_given else "not given", *false_calls(studies, source))


def time(runs):
    """Ablate a placebo rule on 200 target rows whose features drift (lag-one correlation 0.8)."""

    def study(run, source):
        rng = np.random.default_rng(run)
        X = rng.normal(size=(500, 20))
        X[300:] = signal.lfilter([0.6], [1, -0.8], X[300:], axis=0)
        y, domain = labelled(rng, X, 300, source), np.repeat([0, -1], [300, 200])
        settings = {"time": np.arange(500), "repeats": 10, "random_state": run}
        return wk.ablate(booster(placebo=Noise()), X, y, sample_domain=domain, **settings)

    print_header("Source", "Wrong verdict", "Placebo significant")
    for source in ("faithful", "noise"):
        print_row(source, *false_calls((study(run, source) for run in range(runs)), source))


class OneColumn(ClassifierMixin, BaseEstimator):
    """Predicts by the sign of one column."""

    def __init__(self, column):
        self.column = column

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return (X[:, self.column] > 0).astype(int)


def collection(rng, name):
    """Three tasks of one table. Which columns matter differs by table, and no column is better on average."""
    X = rng.normal(size=(120, 3))
    y = (X @ rng.exponential(size=3) + rng.normal(size=120) > 0).astype(int)
    return wk.datasets.each_target(X, y, np.arange(120) % 3, name=name)


def tasks(runs):
    """Compare exchangeable methods on 10 tables, each cut into three tasks."""
    models = {f"column {column}": OneColumn(column) for column in range(3)}
    found = {"named": [], "left out": []}
    for run in range(runs):
        rng = np.random.default_rng(run)
        named = [task for table in range(10) for task in collection(rng, f"table {table}")]
        # The second line is there to show that the first could fail, which a few runs are enough for.
        alone = [attrs.evolve(task, collection=None) for task in named] if run < runs // 4 else None
        for case, given in (("named", named), ("left out", alone)):
            if given:
                study = compare_tasks(models, given, repeats=1, n_labelled=5, baselines=False)
                two = study.select(methods=list(models)[:2])
                pairs = [(each.pairwise["reading"] != "cannot tell").any() for each in (study, two)]
                found[case].append([study.friedman.p_value < 0.05, *pairs])
    print_header("Collections", "Studies", "Friedman's test", "Any pair of three", "Two methods alone")
    for case, results in found.items():
        print_row(case, str(len(results)), *np.mean(results, axis=0))


if __name__ == "__main__":
    commands = {command.__name__: command for command in (rows, single, few, groups, time, tasks)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("command", choices=commands)
    parser.add_argument("--runs", type=int, default=150, help="simulated data sets for each line")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", wk.TransferWarning)
    with mock.patch.object(worker, "WATCHED_REPEATS", 0):  # Gaps take time, and enter no interval.
        commands[arguments.command](arguments.runs)

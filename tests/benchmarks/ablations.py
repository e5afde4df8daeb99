"""The figures and pictures of docs/findings.md and docs/ablations.md.

python tests/benchmarks/ablations.py findings --data DATA   # gapBoost's four rules on 14 real tasks
python tests/benchmarks/ablations.py placebo                # how often the intervals cry wolf
python tests/benchmarks/ablations.py sharing                # what sharing fits saves
"""

import argparse
import time
import warnings
from contextlib import nullcontext
from pathlib import Path
from unittest import mock

import attrs
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import sparse, stats
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import weightkit as wk
from weightkit import datasets
from weightkit.studies import trial

IMAGES = Path(__file__).parents[2] / "docs" / "images"


def newsgroups(folder):
    for name in datasets.NEWSGROUPS_TASKS:
        task = datasets.load_newsgroups(folder, name)
        yield name, task.X, task.y, {"sample_domain": task.sample_domain, "n_labelled": 40}


def heart(folder):
    table = pd.read_csv(folder / "heart.csv")
    X = table.iloc[:, 1:-1].replace({"chol": {0: np.nan}})
    columns = make_column_transformer(
        (SimpleImputer(strategy="median"), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    settings = {"sample_domain": table["domain"], "preprocess": make_pipeline(columns, StandardScaler())}
    for hospital in sorted(table["domain"].unique()):
        yield hospital, X, table.iloc[:, -1], {**settings, "target_domain": hospital, "n_labelled": 30}


def reviews(folder):
    file = np.load(folder / "amazon_reviews.npz")
    counts = sparse.csr_array((file["data"].astype(float), file["indices"], file["indptr"]), file["shape"])
    topics = make_pipeline(TfidfTransformer(), TruncatedSVD(100, random_state=0), StandardScaler())
    X, domain = topics.fit_transform(counts), file["domain"]
    for product in np.unique(domain).tolist():
        yield product, X, file["y"], {"sample_domain": domain, "target_domain": product, "n_labelled": 100}


def findings(arguments):
    effects, scores = [], []
    for family in (newsgroups, heart, reviews):
        studies = {}
        for name, X, y, settings in family(arguments.data):
            out = arguments.out and arguments.out / name
            study = studies[name] = wk.ablate(wk.GapBoostClassifier(), X, y, out=out, **settings)
            task, score = f"{family.__name__}: {name}", study.summary["score"]
            effects.append({"task": task, **dict(map(effect_cell, study.effects.iterrows()))})
            shown = ["all rules", "gap+target+clip", "target_only", "pooled", "balanced"]
            against_balanced = study.difference("all rules", "balanced")
            scores.append(
                {"task": task, **{method: f"{100 * score[method]:.1f}" for method in shown}}
                | {"against target only": points(study.verdict.gain, study.verdict.low, study.verdict.high)}
                | {"against balanced": points(*against_balanced[:3])}
            )
            print(f"{task}\n{study}\n", flush=True)
        draw(studies, IMAGES / f"ablation-{family.__name__}.png")
    for rows in (effects, scores):
        for cells in (rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)):
            print(f"| {' | '.join(cells)} |")
        print()


def effect_cell(item):
    rule, effect = item
    is_idle = effect["reading"] == "never fired"
    return rule, "never fired" if is_idle else points(*effect[["shapley", "low", "high"]])


def points(mean, low, high):
    text = f"{100 * mean:+.1f} [{100 * low:+.1f}, {100 * high:+.1f}]".replace("-", "−")
    return f"**{text}**" if low > 0 or high < 0 else text


def draw(studies, path):
    figure = Figure((8.5, 0.9 + 0.9 * len(studies)), layout="constrained")
    panels = figure.subplots(len(studies) // 2, 2, sharex=True, sharey=True).ravel()
    for (name, study), panel in zip(studies.items(), panels, strict=True):
        study.plot_effects(panel).set_title(name, loc="left")
        legend, label = panel.get_legend(), panel.get_xlabel()
        legend.remove()
        panel.set_xlabel("")
    names = [text.get_text() for text in legend.get_texts()]
    figure.legend(legend.legend_handles, names, loc="outside upper right", ncols=2, frameon=False)
    figure.supxlabel(label, fontsize="medium")
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=100)


@attrs.frozen
class Noise(wk.rules.Factor):
    """A placebo: jitters the weights afresh in each fit."""

    def log_factor(self, round):
        return 0.5 * round.random("placebo").normal(size=round.sample.n_rows)


@attrs.frozen
class ByColumn(wk.rules.Factor):
    """Raises the rows of class 1 that are high in one column: the same rows in every split."""

    column: int

    def log_factor(self, round):
        return round.sample.X[:, self.column] * round.sample.y


def mirrored_task(rng, n_target):
    """Columns 0 and 1 play the same part, even in the source, so the two `ByColumn` rules tie exactly."""
    X = rng.normal(size=(50 + n_target, 6))
    y = (X.sum(axis=1) + 1.5 * rng.normal(size=len(X)) > 0).astype(int)
    return (
        np.r_[X[:50, [1, 0, 2, 3, 4, 5]], X],
        np.r_[y[:50], y],
        np.r_[np.zeros(100, int), np.full(n_target, -1)],
    )


def placebo(arguments):
    """Draw many data sets, and count how often each contrast's interval excludes 0."""
    rules = {"placebo": Noise(), "twin 0": ByColumn(0), "twin 1": ByColumn(1)}
    # Under a hard vote the first member nearly always prevails, and a placebo would change no score.
    soft = {"vote": wk.parts.EqualVote(), "combiner": wk.parts.WeightedMean()}
    models = {
        name: wk.BoostingClassifier(wk.Scheme([rule], **soft), n_estimators=2) for name, rule in rules.items()
    }
    # Without its one rule, each of these models is the pooled fit.
    contrasts = [("placebo", "pooled"), ("twin 0", "twin 1"), ("pooled", "target_only")]
    print(
        "| Labelled | Contrast | Mean, in points | weightkit | Paired t | Corrected t |\n" + "|---" * 6 + "|"
    )
    for n_target, n_labelled in ((400, 20), (100, 80)):
        found = {contrast: [] for contrast in contrasts}
        for run in range(arguments.runs):
            X, y, domain = mirrored_task(np.random.default_rng(run), n_target)
            with mock.patch.object(trial, "WATCHED_REPEATS", 0):  # Gaps take time, and enter no interval.
                study = wk.compare(
                    models, X, y, sample_domain=domain, n_labelled=n_labelled, random_state=run
                )
            scores = study.scores.pivot(index="repeat", columns="method", values="score")
            for first, second in contrasts:
                estimate, differences = study.difference(first, second), scores[first] - scores[second]
                found[first, second].append(calls(estimate, differences, n_target / n_labelled - 1))
        for contrast, runs in found.items():
            mean, *rates = np.mean(runs, axis=0)
            cells = [f"{n_labelled} of {n_target}", " − ".join(contrast), f"{100 * mean:+.2f}"]
            print(f"| {' | '.join([*cells, *(f'{rate:.1%}' for rate in rates)])} |", flush=True)


def calls(estimate, differences, test_to_train):
    """Return the mean, and whether 0 is excluded by our interval, the paired t and Nadeau and Bengio's."""
    margin = stats.t.ppf(0.975, len(differences) - 1) * differences.std(ddof=1)
    margins = (margin * np.sqrt(1 / len(differences) + extra) for extra in (0, test_to_train))
    return (
        estimate.mean,
        estimate.low > 0 or estimate.high < 0,
        *(abs(estimate.mean) > each for each in margins),
    )


def sharing(arguments):
    """Time one ablation with and without shared fits, in turns, and keep the best of three."""
    task = datasets.make_shift(2000, 2000, n_features=100, random_state=0)
    unshared = mock.patch.object(wk.core.SharedFits, "active", return_value=nullcontext())
    for name, learner in (("default learner", None), ("LogisticRegression", LogisticRegression())):
        seconds, scores = {True: [], False: []}, {}
        for shared in [True, False] * 3:
            start = time.process_time()
            with nullcontext() if shared else unshared:
                study = wk.ablate(
                    wk.GapBoostClassifier(learner),
                    task.X,
                    task.y,
                    sample_domain=task.sample_domain,
                    repeats=2,
                )
            seconds[shared].append(time.process_time() - start)
            scores[shared] = study.scores
        ratio = min(seconds[False]) / min(seconds[True])
        print(f"{name}: {ratio:.1f} times as fast; same scores: {scores[True].equals(scores[False])}")


if __name__ == "__main__":
    commands = {command.__name__: command for command in (findings, placebo, sharing)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("command", choices=commands)
    parser.add_argument("--data", type=Path, help="holds 20Newsgroups.mat, heart.csv and amazon_reviews.npz")
    parser.add_argument("--out", type=Path, help="keep the studies here, and resume from them")
    parser.add_argument("--runs", type=int, default=150, help="simulated data sets for each line")
    arguments = parser.parse_args()
    if arguments.command == "findings" and arguments.data is None:
        parser.error("findings needs --data")
    warnings.simplefilter("ignore", wk.TransferWarning)  # Printing a study shows them.
    commands[arguments.command](arguments)

"""The rules for wrong labels, on real wrong labels and on random ones. findings.py runs it.

It takes about 11 minutes of CPU. Each of five splits has 1,000 cheap labels, 200 checked rows, and up to
1,500 test rows with true labels, from other groups. The loss is the Brier score or the RMSE, and an interval
is Student's over five tables. A random error is another class, or one of the table's own errors with a
random sign.

To save time, features are encoded once without labels (text as 40 SVD components), and fits have 30 rounds
at a learning rate of 0.25. TargetSearchCV picks from two values of one field on two folds of the checked
rows, or from the target weights 1, 4 and 16 where there is no rule. confident_learning is not tuned.

A rule that lowers source rows also moves weight to the target. The best weight shows what that alone can
give: each table's best target weight of 1, 2, 4, 8 and 16, picked on the test rows.
"""

from functools import cache

import attrs
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer

import weightkit as wk
from tests.benchmarks import cheap_labels, tasks, yardsticks
from weightkit.estimators.boosting import scheme_estimator
from weightkit.reporting.intervals import mean_interval
from weightkit.studies import compare_tasks
from weightkit.tables import TableEncoder

N_CHECKED, N_SOURCE, N_FOLDS, REPEATS = 200, 1000, 2, 5
BOOSTING = {"n_estimators": 30, "learning_rate": 0.25}
NOISES = ("real", "random")
# Each scheme's one tuned field, with its default first. Confident learning has none worth tuning.
GRIDS = {
    "pooled": ("initial__weight", [1.0, 4.0, 16.0]),
    "gapboost": ("gap__rho", [-10.0, -3.0]),
    "trust": ("trust__strength", [1.0, 0.5]),
    "self_paced": ("self_paced__first_share", [0.5, 0.8]),
    "small_loss": ("small_loss__noise_rate", [0.2, 0.05]),
    "area_under_margin": ("area_under_margin__threshold", [0.0, -1.0]),
    "generalized_cross_entropy": ("generalized_cross_entropy__q", [0.7, 0.3]),
    "confident_learning": None,
    "target_alignment": ("target_alignment__warm_up", [0.1, 0.5]),
    "knn_shapley": ("knn_shapley__k", [10, 30]),
    "data_oob": ("data_oob__strength", [1.0, 0.5]),
}
# Untuned fits with no rule. The best of them shows what moving weight to the target can give.
TARGET_WEIGHTS = (1, 2, 4, 8, 16)
SCORING = {"classification": yardsticks.negative_brier, "regression": "neg_root_mean_squared_error"}


@cache
def encoded(name):
    """The table with numbers for features. The encoding reads no label."""
    table = cheap_labels.table(name)
    if "text" in table.X:
        words = TfidfVectorizer(min_df=2, ngram_range=(1, 2), sublinear_tf=True).fit_transform(
            table.X["text"]
        )
        X = TruncatedSVD(40, random_state=0).fit_transform(words)
    else:
        X = TableEncoder("tree").fit_transform(table.X)
    return attrs.evolve(table, X=pd.DataFrame(np.asarray(X, float)))


def corrupted(table, seed):
    """The table with its errors dealt to random rows: a random other class, or a random sign."""
    rng = np.random.default_rng([seed, 1])
    errors = rng.permutation(table.cheap - table.truth)
    if table.task == "regression":
        return attrs.evolve(table, cheap=table.truth + errors * rng.choice([-1, 1], len(errors)))
    n_classes = table.truth.max() + 1
    other = (table.truth + rng.integers(1, n_classes, len(errors))) % n_classes
    return attrs.evolve(table, cheap=np.where(errors != 0, other, table.truth))


def task(name, noise, seed):
    """One split, whose training rows come first. Both kinds of noise get the same rows."""
    table = encoded(name) if noise == "real" else corrupted(encoded(name), seed)
    known, test = cheap_labels.split(table, seed)
    dataset, _, _ = cheap_labels.as_dataset(table, known[: N_CHECKED + N_SOURCE], test, N_CHECKED)
    return attrs.evolve(dataset, X=dataset.X.to_numpy(), name=f"{name}, {noise}")


def methods(dataset):
    kind, found = cheap_labels.table(dataset.collection).task, {}
    for name, grid in GRIDS.items():
        scheme = wk.registry.default_registry().scheme(f"gradient_{name}")
        if kind in scheme.tasks:
            found[name] = scheme_estimator(scheme, kind, **BOOSTING)
            if grid:
                field, values = grid
                found[name] = wk.TargetSearchCV(
                    found[name], {f"scheme__{field}": values}, cv=N_FOLDS, scoring=SCORING[kind]
                )
    for weight in TARGET_WEIGHTS:
        found[f"weight {weight}"] = scheme_estimator(wk.schemes.gradient_pooled(weight), kind, **BOOSTING)
    return found


def fit(folder, seed, tables=cheap_labels.TABLES):
    """Run, or resume, the study of one split of every table."""
    return compare_tasks(
        methods,
        [task(name, noise, seed) for name in tables for noise in NOISES],
        cv=lambda dataset: [np.split(np.arange(len(dataset.y)), [N_CHECKED + N_SOURCE])],
        scoring=SCORING,
        baselines=False,
        random_state=seed,
        out=folder / f"noise-{seed}",
    )


def log_ratios(studies):
    """The log of each method's loss over that of `gradient_pooled`, by kind, noise, table and split."""
    losses = -pd.concat({split: study.task_scores for split, study in enumerate(studies)})
    keys = [(split, *name.split(", ")) for split, name in losses.index]
    losses.index = pd.MultiIndex.from_tuples(
        [(cheap_labels.table(name).task, noise, name, split) for split, name, noise in keys],
        names=["kind", "noise", "table", "split"],
    )
    return np.log(losses.div(losses["weight 1"], axis=0)).sort_index()


def by_table(ratios):
    """The mean over the splits, with the fixed target weights reduced to each table's best."""
    means = ratios.groupby(["kind", "noise", "table"]).mean()
    rules = means[list(GRIDS)].drop(columns="pooled")
    order = rules.loc["classification", "real"].mean().sort_values().index
    no_rule = {
        "no rule, tuned weight": means["pooled"],
        "no rule, best weight": means.filter(like="weight ").min(axis=1),
    }
    return pd.concat([pd.DataFrame(no_rule), rules[order]], axis=1)


def percent(log_ratio):
    return 100 * np.expm1(log_ratio)


def ranking(means):
    """The change in loss, in percent, with its 95% interval over the tables."""

    def cell(values):
        mean, low, high = percent(np.array(mean_interval(values.to_numpy())))
        return (
            None
            if np.isnan(mean)
            else f"{mean:+.1f} ({low:+.1f}, {high:+.1f})".replace("-", "\N{MINUS SIGN}")
        )

    columns = [(kind, noise) for kind in tasks.KINDS for noise in NOISES]
    return pd.DataFrame({", ".join(each): means.loc[each].apply(cell) for each in columns})


def draw(means):
    panels = Figure((9, 5), layout="constrained").subplots(1, 2, sharey=True)
    places = np.arange(means.shape[1])
    for axes, kind, loss in zip(panels, tasks.KINDS, ["Brier score", "RMSE"], strict=True):
        for noise, shift, colour in zip(NOISES, [-0.17, 0.17], ["#0072b2", "#e69f00"], strict=True):
            tables, label = means.loc[kind, noise], f"{noise.capitalize()} errors"
            axes.barh(places + shift, percent(tables.mean()), 0.32, color=colour, alpha=0.45, label=label)
            axes.plot(percent(tables.T), places + shift, "o", color=colour, ms=3)
        axes.axvline(0, color="0.3", lw=0.8)
        axes.set(title=kind.capitalize(), xlabel=f"Change in {loss} (%); left is better")
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_yticks(places, means.columns)
    panels[0].invert_yaxis()
    panels[0].figure.legend(
        *axes.get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False
    )
    return panels[0]

"""The figures and pictures of docs/findings.md. The data is read from WEIGHTKIT_DATA.

python -m tests.benchmarks.findings fit OUT     # every study that OUT lacks; needs the plugins installed
python -m tests.benchmarks.findings print OUT   # the tables, and their pictures in docs/images
python -m tests.benchmarks.findings fault OUT   # the picture of a source with a fault
python -m tests.benchmarks.findings noise OUT   # the rules for wrong labels; needs weightkit-noise

fit needs weightkit-density and weightkit-robust, and takes about half an hour of CPU. It resumes, and so
does noise, whose method is in noise_rules.py.

The 55 tasks have five fixed splits each. Voting schemes have 20 rounds of the default linear learner. On raw
tables they get TableEncoder("linear"), and SoftVote in place of a hard vote, since the Brier score needs
probabilities. robust_boost balances the classes by default, which neither loss rewards. The tests rank
differences in each task's own unit of loss. Twelve tables can separate only a few pairs, so eight methods
of different sorts are tested. The corrupted sources and the prepared regressions are too few for a test.

fault is Friedman's first regression, with 1,000 source rows and 50 target labels. Each point is the mean of
10 splits, with 40 trees at a learning rate of 0.25.
"""

import argparse
import warnings
from pathlib import Path

import attrs
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.datasets import make_friedman1

import weightkit as wk
from tests.benchmarks import noise_rules, tasks, yardsticks
from weightkit import parts
from weightkit.studies import MultiTaskStudy, ablate_tasks, compare_tasks
from weightkit.studies.running import storage
from weightkit.tables import TableEncoder

IMAGES = Path(__file__).parents[2] / "docs" / "images"
REPEATS = 5
SCHEMES = {
    "voting": [
        *("adaboost", "tradaboost", "dynamic_tradaboost", "multisource_tradaboost", "transferboost"),
        *("gapboost", "gapboost_agreement", "adaboost_r2", "tradaboost_r2", "two_stage_tradaboost_r2"),
        *("gapboost_r", "weightkit_blend"),
    ],
    "plugins": ["importance_weighted", "jiang_zhai", "robust_boost"],
    "gradient": ["gradient_gapboost", "gradient_pooled", "gradient_fine_tuning"],
}
STUDIES = ["baselines", *SCHEMES, "ablation"]
# A scheme and its form for regression share a row.
SHARED_NAMES = {"adaboost_r2": "adaboost", "tradaboost_r2": "tradaboost", "gapboost_r": "gapboost"}
# Twelve collections can tell only so many pairs apart, so one method of each sort is tested.
TESTED = [
    *("gradient_gapboost", "weightkit_blend", "gapboost", "tradaboost"),
    *("gbdt pooled", "gbdt continued", "linear balanced", "linear target"),
]


def softened(combiner):
    """The Brier score needs probabilities, for which vote shares would be a poor stand-in."""
    if hasattr(combiner, "of"):
        return attrs.evolve(combiner, of=softened(combiner.of))
    return parts.SoftVote() if combiner == parts.WeightedVote() else combiner


def fit_study(yardstick, name, folder):
    def scheme(name):
        found = wk.registry.default_registry().scheme(name)
        return found if yardstick == "prepared" else attrs.evolve(found, combiner=softened(found.combiner))

    settings = {"repeats": REPEATS, "out": folder, "progress": True}
    if name == "baselines":
        return yardsticks.run(yardstick, yardsticks.baselines(yardstick), **settings)
    if name == "gradient":
        kinds = wk.GradientTransferClassifier, wk.GradientTransferRegressor
        models = {each: [kind(each) for kind in kinds] for each in SCHEMES[name]}
        return yardsticks.run(yardstick, models, **settings)
    settings["preprocess"] = None if yardstick == "prepared" else TableEncoder("linear")
    if name == "ablation":
        model = wk.BoostingClassifier(scheme("gapboost")), wk.BoostingRegressor(scheme("gapboost_r"))
        return yardsticks.run(yardstick, model, study=ablate_tasks, **settings)
    return yardsticks.run(yardstick, {each: scheme(each) for each in SCHEMES[name]}, **settings)


def fit(out, only):
    for name in only:
        for yardstick in yardsticks.YARDSTICKS:
            folder = out / f"{yardstick}-{name}"
            if not (folder / "report.html").exists():
                fit_study(yardstick, name, folder).report(folder)


def joined(out, yardstick):
    """The comparisons on one yardstick as one study. They are fitted apart, on the same splits."""

    def renamed(record, field):
        name = getattr(record, field)
        return attrs.evolve(record, **{field: SHARED_NAMES.get(name, name)})

    plans, outcomes, _ = zip(
        *(storage.load(out / f"{yardstick}-{name}") for name in STUDIES[:-1]), strict=True
    )
    task_plans = tuple(
        attrs.evolve(
            same[0], methods=tuple(renamed(method, "name") for each in same for method in each.methods)
        )
        for same in zip(*(plan.tasks for plan in plans), strict=True)
    )
    fits = [renamed(fit, "method") for each in outcomes for fit in each]
    return MultiTaskStudy(attrs.evolve(plans[0], tasks=task_plans), fits)


def ranking(study, yardstick):
    """Each method's mean rank, and its mean and worst loss over hindsight, by kind of task."""
    losses, columns = yardsticks.summary(yardsticks.over_hindsight(study, yardstick)), {}
    for kind in tasks.KINDS:
        part = study.select(kind=kind)
        print(f"{yardstick}, {kind}: {part.friedman}, {len(part.failures)} failed fits")
        mean, worst = (
            losses[statistic, kind].dropna().map("{:.2f}".format) for statistic in ("mean", "worst")
        )
        columns |= {
            f"{kind} rank": part.ranks.map("{:.1f}".format),
            f"{kind} loss": mean + " (" + worst + ")",
        }
    return pd.DataFrame(columns).loc[np.log(losses["mean"]).mean(axis=1).sort_values().index]


def rule_effects(study):
    """Each rule's median Shapley value in % of the loss with no rules, and its clear gains and losses."""
    percents = 100 * study.task_effects.div(-study.task_scores["no rules"], axis=0)
    readings = pd.DataFrame({task: study[task].effects["reading"] for task in percents.index}).T
    gains, losses = (
        readings.eq(each).groupby(study.tasks["kind"]).sum().map(str) for each in ("helps", "hurts")
    )
    medians = percents.groupby(study.tasks["kind"]).median().map("{:+.1f}".format)
    print(percents.round(1).join(readings.add_suffix(" reading")).to_string())
    return medians + " (" + gains + ", " + losses + ")"


def print_table(table):
    for row in (["", *table.columns], ["---"] * (1 + table.shape[1]), *table.fillna("").itertuples()):
        print(f"| {' | '.join(map(str, row))} |")
    print()


def save(axes, name):
    axes.figure.savefig(IMAGES / name, dpi=100, bbox_inches="tight")


def print_findings(out):
    studies = {yardstick: joined(out, yardstick) for yardstick in yardsticks.YARDSTICKS}
    for yardstick, study in studies.items():
        print_table(ranking(study, yardstick))
    tested = studies["raw"].select(methods=TESTED)
    print(tested.friedman, tested.to_markdown("pairwise"), sep="\n")
    save(tested.plot_ranks(), "ranks.png")
    ablations = {yardstick: MultiTaskStudy.load(out / f"{yardstick}-ablation") for yardstick in studies}
    print_table(pd.concat({yardstick: rule_effects(study) for yardstick, study in ablations.items()}))
    save(ablations["prepared"].select(kind="classification").plot_effects(), "rules.png")


def faulty_source(share):
    """The task of the demo, with this share of the source's labels reading 0."""
    X, y = make_friedman1(1500, noise=1.0, random_state=0)
    domain = np.repeat([0, -1], [1000, 500])
    y[(domain == 0) & (X[:, 3] > 1 - share)] = 0
    return wk.datasets.Dataset(X, y, domain, f"{share:.0%}", collection="Friedman #1")


def draw_fault(out):
    shares = np.array([0, 0.1, 0.3, 0.5, 0.7, 1])
    model = wk.GradientTransferRegressor("gradient_gapboost", n_estimators=40, learning_rate=0.25)
    study = compare_tasks(
        {"rules": model}, map(faulty_source, shares), n_labelled=50, repeats=10, out=out / "fault"
    )
    print(study.to_markdown())
    axes = Figure((7, 3.3), layout="constrained").subplots()
    for method, label, colour, line in [
        ("rules", "gradient_gapboost", "#0072b2", "-"),
        ("pooled", "The same trees, pooled, with a domain column", "#d55e00", "-"),
        ("balanced", "The same, with half the weight on the target", "#e69f00", "-"),
        ("target_only", "The same, on the 50 target rows alone", "0.4", "--"),
    ]:
        axes.plot(100 * shares, study.task_scores[method], line, color=colour, marker="o", ms=3, label=label)
    axes.set(xlabel="Source labels spoilt by an unmarked fault (%)", ylabel="R² on new target rows")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    save(axes, "faulty-source.png")


def rank_noise_rules(out):
    studies = [noise_rules.fit(out, seed) for seed in range(noise_rules.REPEATS)]
    means = noise_rules.by_table(noise_rules.log_ratios(studies))
    print(f"{sum(len(study.failures) for study in studies)} failed fits")
    print(noise_rules.percent(means).round(1).to_string(), end="\n\n")
    print_table(noise_rules.ranking(means))
    save(noise_rules.draw(means), "noise-rules.png")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("command", choices=["fit", "print", "fault", "noise"])
    parser.add_argument("out", type=Path, help="keeps the studies; an interrupted one resumes")
    parser.add_argument("--only", nargs="+", choices=STUDIES, default=STUDIES)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", wk.TransferWarning)  # Each study's report shows them.
    commands = {
        "fit": lambda out: fit(out, arguments.only),
        "print": print_findings,
        "fault": draw_fault,
        "noise": rank_noise_rules,
    }
    commands[arguments.command](arguments.out)

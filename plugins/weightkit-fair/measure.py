"""Print the tables of the README and of docs/fairness.md, and draw that page's picture."""

import argparse
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from weightkit_fair import DemographicParity, EqualizedOdds, Reweighing, parity_gap

import weightkit as wk
from weightkit.integrations import LightGBMCallback

TREES = {
    "n_estimators": 120,
    "learning_rate": 0.07,
    "num_leaves": 15,
    "max_bin": 63,
    "min_child_samples": 30,
    "n_jobs": 1,
    "random_state": 0,
    "verbose": -1,
}
RULES = {"parity": DemographicParity(), "odds": EqualizedOdds()}
TOLERANCES = [0.0, 0.02, 0.04, 0.06, 0.08, 0.1]


class Rows(NamedTuple):
    """Features, labels of 0 and 1, and subgroups. The column that gave the subgroups is no feature."""

    X: np.ndarray
    y: np.ndarray
    subgroup: np.ndarray

    @classmethod
    def of(cls, frame: pd.DataFrame, subgroup: pd.Series) -> "Rows":
        """Take the labels from the last column, number the words, and put blanks below all numbers."""
        features = frame.drop(columns=[subgroup.name, frame.columns[-1]])
        for name in features.select_dtypes(exclude=["number", "bool"]):
            features[name] = features[name].factorize()[0]
        y = frame.iloc[:, -1].factorize(sort=True)[0]
        return cls(features.astype(float).fillna(-999).to_numpy(), y, subgroup.factorize(sort=True)[0])

    def halves(self, seed: int) -> list["Rows"]:
        """Return a random half to train on, and the other to test on."""
        order = np.random.default_rng(seed).permutation(len(self.y))
        return [Rows(*(values[half] for values in self)) for half in np.array_split(order, 2)]


def read_tasks(data: Path) -> dict[str, Rows]:
    """Return each task, named by its table and its subgroups."""
    names = ("adult", "bank_marketing", "hotel_bookings", "online_shoppers")
    adult, bank, hotels, shoppers = (pd.read_csv(data / "tables" / f"{name}.csv") for name in names)
    hearing = pd.read_csv(data / "labels" / "hearing_selfreport.csv.gz").drop(columns="cheap")
    wine = pd.read_csv(data / "wine.csv")
    wine[wine.columns[-1]] = wine.iloc[:, -1] > 5
    return {
        "Adult, by sex": Rows.of(adult, adult["sex"]),
        "Adult, by three ages": Rows.of(adult, pd.cut(adult["age"], [0, 35, 50, np.inf], right=False)),
        "Bank, by age": Rows.of(bank, (bank["age"] > 25) & (bank["age"] < 60)),
        "Bank, by housing loan": Rows.of(bank, bank["housing"]),
        "Bookings, by hotel": Rows.of(hotels, hotels["domain"]),
        "Shoppers, new or returning": Rows.of(shoppers, shoppers["VisitorType"] == "Returning_Visitor"),
        "Hearing, by sex": Rows.of(hearing, hearing["female"]),
        "Wine, by colour": Rows.of(wine, wine["domain"]),
    }


def fit(method: str, goal: str, train: Rows) -> list[tuple[float, Any]]:
    """Return the models that a method draws from, each with its chance. Only fairlearn has several."""
    X, y, subgroup = train
    model = LGBMClassifier(**TREES)
    if method == "plain":
        return [(1.0, model.fit(X, y))]
    if method == "fairlearn":
        from fairlearn import reductions

        constraints = {"parity": reductions.DemographicParity, "odds": reductions.EqualizedOdds}
        mixture = reductions.ExponentiatedGradient(model, constraints[goal]())
        mixture.fit(X, y, sensitive_features=subgroup)
        return [(chance, mixture.predictors_[index]) for index, chance in mixture.weights_.items()]
    scheme = wk.Scheme([Reweighing() if method == "reweighing" else RULES[goal]])
    loop = wk.Reweighter(scheme, None, y, side={"subgroup": subgroup}, n_rounds=model.n_estimators)
    return [(1.0, model.fit(X, y, callbacks=[LightGBMCallback(loop)]))]


def expected(models: list[tuple[float, Any]], goal: str, rows: Rows) -> tuple[float, float]:
    """Return the gap and the error of the expected predictions, in %."""
    positive = pd.Series(sum(chance * model.predict(rows.X) for chance, model in models))
    compared_within = rows.y if goal == "odds" else np.zeros(len(rows.y))
    rates = positive.groupby([rows.subgroup, compared_within]).mean().unstack()
    return 100 * (rates.max() - rates.min()).max(), 100 * (positive - rows.y).abs().mean()


def results(rows: Rows, seed: int, methods: list[str]) -> Iterator[dict[str, Any]]:
    """Yield each method's figures for each goal, on one split."""
    train, test = rows.halves(seed)
    for goal in RULES:
        for method in methods:
            start = time.process_time()
            models = fit(method, goal, train)
            found = {"goal": goal, "method": method, "seconds": time.process_time() - start}
            found["gap"], found["error"] = expected(models, goal, test)
            found["training gap"], _ = expected(models, goal, train)
            yield found


def draw_tolerances(rows: Rows, path: Path) -> None:
    """Save the curve of accuracy against the gap in parity."""
    study = wk.sweep(
        wk.GradientTransferClassifier("gradient_demographic_parity"),
        rows.X,
        rows.y,
        side={"subgroup": rows.subgroup},
        grid={"scheme__demographic_parity__tolerance": TOLERANCES},
        scoring=[parity_gap, "accuracy"],
        repeats=10,
    )
    axes = study.plot_trade_off()
    axes.get_legend().get_texts()[0].set_text("tolerance")
    axes.figure.savefig(path, dpi=100)


def main() -> None:
    """Read the command line, and print the tables or draw the picture."""
    folder = os.environ.get("WEIGHTKIT_DATA")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=folder, required=not folder, help="or WEIGHTKIT_DATA")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2], help="one for each split")
    parser.add_argument("--fairlearn", action="store_true", help="also run fairlearn, which takes minutes")
    parser.add_argument("--picture", type=Path, help="only draw the tolerance curve, into this file")
    args = parser.parse_args()
    tasks = read_tasks(args.data)
    if args.picture:
        draw_tolerances(tasks["Adult, by sex"], args.picture)
        return

    methods = ["plain", "reweighing", "rule"]
    if args.fairlearn:
        methods.append("fairlearn")
    table = pd.DataFrame(
        {"task": name, **found}
        for name, rows in tasks.items()
        for seed in args.seeds
        for found in results(rows, seed, methods)
    )
    by_task = table.pivot_table(["gap", "error"], ["goal", "task"], "method", sort=False)
    means = table.drop(columns="task").groupby(["goal", "method"], sort=False).mean()
    print(by_task.round(1).to_string(), means.round(2).to_string(), sep="\n\n")


if __name__ == "__main__":
    main()

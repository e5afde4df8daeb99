"""The audit's figures in docs/accuracy.md: ``python -m tests.benchmarks.audits``, with WEIGHTKIT_DATA set.

A relative score is over that of the task's best baseline, which is picked with every true label in hand.

The baselines are out-of-fold models, votes, the unchanged labels, and regressions on the checks. Each table
has up to 3,000 rows and three splits. Precision and the error left are scored on the unchecked items. In a
regression, the largest 15% of the errors count as wrong. Means of ratios are geometric. PPI++ runs on the
first labels, and the checks from `next_checks` come in two rounds, of 50 and 150.
"""

import argparse
import time
import tracemalloc
import warnings

import lightgbm
import numpy as np
import pandas as pd
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.metrics import average_precision_score
from sklearn.model_selection import GroupKFold

import weightkit as wk
from tests.benchmarks import cheap_labels, field

WRONG_SHARE = 0.15  # In a regression, the largest errors count as the wrong labels.


class Case:
    """One split of a table, with the features and the learners of the baselines."""

    def __init__(self, name, seed):
        whole = cheap_labels.table(name)
        self.rows, self.test = map(whole.take, cheap_labels.split(whole, seed))
        self.is_regression = whole.task == "regression"
        self.n_classes = int(max(whole.truth.max(), whole.cheap.max())) + 1
        self.items = self.rows.groups if name.endswith("crowd") else np.arange(len(self.rows.X))
        frames = self.rows.X, self.test.X
        if "text" in whole.X:
            words = TfidfVectorizer(min_df=2, ngram_range=(1, 2), sublinear_tf=True).fit(frames[0]["text"])
            self.wide, self.wide_test = (3 * words.transform(frame["text"]) for frame in frames)
            reduce = TruncatedSVD(40, random_state=0).fit(self.wide).transform
            self.dense, self.dense_test = reduce(self.wide), reduce(self.wide_test)
        else:
            self.dense, self.dense_test = map(field.encoder().fit(frames[0]).transform, frames)
            self.wide, self.wide_test = self.dense, self.dense_test
        strength = 0.15 if self.wide.shape[1] > 40 else 1
        self.linear = Ridge(10) if self.is_regression else LogisticRegression(C=strength, max_iter=300)
        self.held_out = {
            "linear": self.cross(self.linear, self.wide),
            "trees": self.cross(self.trees(), self.dense),
        }

    def trees(self):
        kind, leaves = (lightgbm.LGBMRegressor, 15) if self.is_regression else (lightgbm.LGBMClassifier, 8)
        settings = {"n_estimators": 60, "colsample_bytree": 0.4, "max_bin": 31, "reg_lambda": 5}
        return kind(num_leaves=leaves, n_jobs=1, verbose=-1, random_state=0, **settings)

    def cross(self, model, X):
        outputs = np.zeros(self.as_outputs(self.rows.cheap).shape)
        for train, test in GroupKFold(4).split(X, groups=self.rows.groups):
            outputs[test] = self.outputs(model.fit(X[train], self.rows.cheap[train]), X[test])
        return outputs

    def as_outputs(self, labels):
        return labels if self.is_regression else np.eye(self.n_classes)[labels]

    def outputs(self, model, X):
        return (
            model.predict(X)
            if self.is_regression
            else model.predict_proba(X) @ self.as_outputs(model.classes_)
        )

    def error(self, labels, rows=slice(None)):
        misses = (np.asarray(labels) - self.rows.truth)[rows]
        return np.sqrt(np.mean(misses**2)) if self.is_regression else np.mean(misses != 0)

    def audit(self, is_checked, picked=None):
        rows = self.rows
        checked = pd.Series(rows.truth).where(is_checked)
        settings = {"annotator": rows.annotator, "groups": rows.groups, "task": rows.task, "random_state": 0}
        return wk.audit(rows.X, rows.cheap, checked=checked, picked=picked, **settings)

    def baselines(self, n):
        """Yield guesses of the truth: models, votes, the labels, and regressions on the `n` checks."""
        rows, given = self.rows, self.as_outputs(self.rows.cheap)
        mean = np.mean(list(self.held_out.values()), axis=0)
        yield from self.held_out.items()
        yield "unchanged", given
        same_item = pd.DataFrame(given).groupby(self.items)
        votes = (same_item.transform("sum") + 1.5 * pd.DataFrame(mean)) / (same_item.transform("count") + 1.5)
        yield "votes", votes.to_numpy().reshape(mean.shape)
        blocks = {
            "stack": np.c_[given, mean] / given.std()
            if self.is_regression
            else np.c_[given, np.log(mean + 0.01)]
        }
        if rows.annotator is not None:
            blocks["stack with annotators"] = pd.get_dummies(rows.annotator, dtype=float)
        if "text" not in rows.X:
            blocks["stack with features"] = self.dense / np.sqrt(self.dense.shape[1])
        for count, name in enumerate(blocks, 1):
            stack = np.hstack(list(blocks.values())[:count])
            model = RidgeCV(np.logspace(-2, 2, 9)) if self.is_regression else LogisticRegression(max_iter=300)
            yield name, self.outputs(model.fit(stack[:n], rows.truth[:n]), stack)
        if self.is_regression:
            model = RidgeCV(np.logspace(0, 4, 9)).fit(self.dense[:n], (rows.truth - given)[:n])
            yield "difference", given + model.predict(self.dense)

    def doubt_and_suggestion(self, guess):
        if self.is_regression:
            return np.abs(guess - self.rows.cheap), guess
        return 1 - (guess * self.as_outputs(self.rows.cheap)).sum(axis=1), guess.argmax(axis=1)

    def scores(self, n, doubt, suggested):
        """Score the items that were not checked."""
        rows = ~np.isin(self.items, self.items[:n])
        sizes = np.abs(self.rows.cheap - self.rows.truth)[rows]
        is_wrong = sizes > (np.quantile(sizes, 1 - WRONG_SHARE) if self.is_regression else 0)
        return {
            "precision": average_precision_score(is_wrong, np.asarray(doubt)[rows]),
            "left": self.error(suggested, rows) / self.error(self.rows.cheap, rows),
        }

    def test_loss(self, rows, labels, weights=None):
        model = self.trees().fit(self.dense[rows], np.asarray(labels), sample_weight=weights)
        squares = (self.outputs(model, self.dense_test) - self.as_outputs(self.test.truth)) ** 2
        return np.sqrt(squares.mean()) if self.is_regression else squares.sum(axis=1).mean()

    def records(self, n):
        for method, guess in self.baselines(n):
            yield {"method": method} | self.scores(n, *self.doubt_and_suggestion(guess))
        is_checked = np.arange(len(self.items)) < n
        found = self.audit(is_checked)
        X, y, weights = found.training_set()
        before = self.test_loss(slice(None), np.where(is_checked, self.rows.truth, self.rows.cheap))
        yield self.scores(n, found.rows["doubt"], found.rows["suggested"]) | {
            "method": "audit",
            "retrained": self.test_loss(X.index, y, weights) / before,
            "relative_width": (found.estimate()["high"] - found.estimate()["low"]).mean() / self.ppi_width(n),
            **self.coverage(found),
        }

    def coverage(self, found):
        """Return whether each of the audit's intervals holds the truth. One that was declined does not."""
        estimate, truth = found.estimate(), pd.DataFrame(self.as_outputs(self.rows.truth))
        means = truth.groupby(self.items).first().mean().to_numpy()
        if not self.is_regression:
            means = means[estimate.index]
        error, left = self.error(self.rows.cheap), self.error(found.rows["suggested"])
        return {
            "holds_error": float(found.error.low <= error <= found.error.high),
            "holds_error_left": float(found.error_left.low <= left <= found.error_left.high),
            "holds_estimate": ((estimate["low"] <= means) & (means <= estimate["high"])).mean(),
        }

    def ppi_width(self, n):
        """Return the width of the 90% interval of PPI++, with the first label as its prediction."""
        truth, cheap = (pd.DataFrame(self.as_outputs(each)) for each in (self.rows.truth, self.rows.cheap))
        n_rest, widths = len(cheap) - n, []
        for column in cheap:
            known, given = truth[column][:n], cheap[column]
            slope = np.cov(known, given[:n], ddof=0)[0, 1] / ((1 + n / n_rest) * given.var(ddof=0) + 1e-12)
            scaled = np.clip(slope, 0, 1) * given
            variance = (known - scaled[:n]).var(ddof=0) / n + scaled[n:].var(ddof=0) / n_rest
            widths.append(2 * 1.645 * np.sqrt(variance))
        return np.mean(widths)

    def in_two_rounds(self):
        """Return which rows are checked, and why, after 50 of the audit's `next_checks` and then 150."""
        picked = pd.Series(None, self.rows.X.index, dtype=object)
        for n in (50, 150):
            sheet = self.audit(picked.notna().to_numpy(), picked).next_checks(n)
            picked[sheet.index] = sheet["picked"]
        return picked.notna().to_numpy(), picked.to_numpy()


def accuracy(seeds):
    records = []
    for name in cheap_labels.TABLES:
        for case in (Case(name, seed) for seed in seeds):
            for n in cheap_labels.BUDGETS:
                records += [
                    {"kind": case.rows.task, "task": f"{name}, {n}"} | each for each in case.records(n)
                ]
    means = pd.DataFrame(records).groupby(["method", "kind", "task"]).mean()
    ours, best = means.loc["audit"], means.drop("audit").groupby(["kind", "task"])
    ours = ours.assign(
        relative_precision=ours["precision"] / best["precision"].max(),
        relative_left=ours["left"] / best["left"].min(),
        linear_precision=means.loc["linear", "precision"],
        linear_left=means.loc["linear", "left"],
    )
    holds = ours.filter(like="holds")
    summary = np.exp(np.log(ours.drop(columns=holds.columns)).groupby("kind").mean())
    worst = ours.groupby("kind").agg(most_left=("left", "max"), most_relative_left=("relative_left", "max"))
    summary = summary.join([holds.groupby("kind").mean(), worst])
    print(ours.round(3).to_string(), summary.T.round(3).to_string(), sep="\n\n")


def second_round(seeds):
    """Follow `next_checks` for two rounds, and compare the error left with that after 200 random checks."""
    records = []
    for name in cheap_labels.TABLES:
        for case in (Case(name, seed) for seed in seeds):
            found, at_random = case.audit(*case.in_two_rounds()), case.audit(np.arange(len(case.items)) < 200)
            left = case.error(found.rows["suggested"]) / case.error(at_random.rows["suggested"])
            records.append({"kind": case.rows.task, "left": left} | case.coverage(found))
    print(pd.DataFrame(records).groupby("kind").mean().round(3).to_string())


def reversed_source(seeds):
    clean = field.table("adult", "Other Latin America", 200)
    task = field.spoil(clean, "reversed", "age")
    for rows, _ in (field.split(task, seed) for seed in seeds):
        found = wk.audit(
            task.X.iloc[rows], task.y[rows], sample_domain=task.sample_domain[rows], random_state=0
        )
        is_source = ~task.is_target[rows]
        precision = average_precision_score(
            (task.y != clean.y)[rows][is_source], found.rows["doubt"][is_source]
        )
        print(f"average precision {precision:.3f}, segments {found.segments['segment'].tolist()}")


def cost(seeds):
    """Time an audit of each table, and measure the memory that one of 100,000 rows of ten numbers takes."""
    for name in cheap_labels.TABLES:
        case, start = Case(name, seeds[0]), time.process_time()
        case.audit(np.arange(len(case.items)) < 200)
        print(f"{name}: {time.process_time() - start:.1f} s")
    rng = np.random.default_rng(seeds[0])
    X = rng.normal(size=(100_000, 10))
    tracemalloc.start()
    wk.audit(X, X[:, 0] + rng.normal(size=len(X)), checked=pd.Series(X[:, 0]).where(np.arange(len(X)) < 200))
    print(f"{tracemalloc.get_traced_memory()[1] / len(X) / 1000:.1f} kB a row")


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (accuracy, second_round, reversed_source, cost)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", nargs="+", choices=jobs, default=list(jobs))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2], help="for tuning, from 100")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for job in options.jobs:
        jobs[job](options.seeds)

"""Small studies, and rules with known effects."""

import base64
import os
import signal
import warnings
from functools import cache
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import attrs
import numpy as np
from pandas.testing import assert_frame_equal

import weightkit as wk
from tests.data import make
from weightkit.rules import ErrorUpweight, Factor

DATA = make(n_source=60, n_target=50, n_sources=2)
NUMBERS = make(n_source=60, n_target=50, n_classes=0)
BASELINES = ["target_only", "pooled", "balanced"]


@attrs.frozen
class Idle(Factor):
    def log_factor(self, round):
        return np.zeros(round.sample.n_rows)


@attrs.frozen
class Noise(Factor):
    purpose: str = "placebo"

    def log_factor(self, round):
        return 0.3 * round.random(self.purpose).normal(size=round.sample.n_rows)


@attrs.frozen
class DropSource(Factor):
    def log_factor(self, round):
        return -5.0 * round.sample.rows("source")


@attrs.frozen
class Logged(Factor):
    """Adds a byte to a file for each fit, and kills the process at the fit that KILL_AT names."""

    path: str

    def start(self, sample):
        if Path(self.path).stat().st_size == int(os.environ.get("KILL_AT", -1)):
            os.kill(os.getpid(), signal.SIGKILL)
        with Path(self.path).open("a") as file:
            file.write(".")

    def log_factor(self, round):
        return -0.1 * round.sample.rows("source")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts, self.addresses = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)

    def picture_texts(self):
        pictures = (base64.b64decode(address.partition(",")[2]) for address in self.addresses)
        return {each for picture in pictures for each in ElementTree.fromstring(picture).itertext()}


def brier(model, X, y):
    """A scorer that notices the least change in a model, and is quick."""
    return -np.mean((model.predict_proba(X)[:, 1] - y) ** 2)


def booster(n_estimators=2, estimator=None, **rules):
    scheme = wk.Scheme(rules or {"error": ErrorUpweight()}, combiner=wk.parts.WeightedMean())
    return wk.BoostingClassifier(scheme, estimator, n_estimators=n_estimators)


def run(question, models, data=DATA, **settings):
    usual = {"sample_domain": data.domain, "n_labelled": 20, "repeats": 2}
    return question(models, data.X, data.y, **usual | settings)


def tasks():
    return [
        wk.datasets.Dataset(*make(0, 40, 40), "first", n_labelled=12),
        wk.datasets.Dataset(*make(1, 40, 40, n_classes=3), "second"),
        wk.datasets.Dataset(*make(2, 40, 40, n_classes=0), "numbers"),
    ]


def printed(study):
    return " ".join(str(study).split())


def logged_tasks(log, **settings):
    rules = {"log": Logged(str(log))}
    pair = booster(**rules), wk.BoostingRegressor(attrs.evolve(wk.schemes.pooled(), rules=rules))
    return wk.studies.compare_tasks({"ours": pair}, tasks()[::2], repeats=3, **settings)


def logged_study(log, **settings):
    return run(wk.ablate, booster(error=ErrorUpweight(), log=Logged(str(log))), **{"repeats": 3} | settings)


@cache
def gapboost_study():
    return run(wk.ablate, wk.GapBoostClassifier(n_estimators=4), repeats=3, scoring=brier, notes="four rules")


@cache
def curves_study():
    models = {"gap": wk.GapBoostClassifier(), "tr": wk.TrAdaBoostClassifier()}
    with warnings.catch_warnings(action="ignore", category=wk.TransferWarning):  # Five labels are few.
        return run(wk.sweep, models, grid={"n_estimators": [3, 1]}, n_labelled=[0.8, 5])


def scores_of(study, method):
    return study.scores.query("method == @method")["score"].to_numpy()


def assert_same(first, second):
    is_single = isinstance(first, wk.Study)
    extras = ("interactions", "gaps") if is_single else ("pairwise", "task_scores", "tasks")
    for table in ("scores", "summary", "effects", "failures", *extras):
        assert_frame_equal(getattr(first, table), getattr(second, table), check_exact=True, obj=table)

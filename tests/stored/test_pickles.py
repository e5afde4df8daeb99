"""Everything that a release pickled opens whole, and gives what it gave."""

import gzip
import json
import pickle
import pickletools
import warnings

import attrs
import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import InconsistentVersionWarning

import weightkit as wk
from tests.stored.things import FIXTURES, observe
from tests.stored.versions import minor, skip_unless

RECORDS = sorted(FIXTURES.glob("pickles-*/*.json"))
BEFORE_WIDER_INTERVALS = ("pickles-0.2", "pickles-0.3", "pickles-state-4")
MODEL_FILES = sorted(FIXTURES.glob("pickles-*/*.skops"))


def label(path):
    return f"{path.parent.name}/{path.stem}"


def load(record):
    facts = json.loads(record.read_text("utf-8"))
    content = gzip.decompress(record.with_suffix(".pickle.gz").read_bytes())
    libraries = {text.split(".")[0] for _, text, _ in pickletools.genops(content) if isinstance(text, str)}
    if "sklearn" in libraries:
        skip_unless(
            minor(sklearn.__version__) == minor(facts["scikit-learn"]), "another scikit-learn stored it"
        )
    if "pandas" in libraries:
        skip_unless(minor(pd.__version__) >= minor(facts["pandas"]), "a newer pandas stored it")
    with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
        return pickle.loads(content), facts["observed"]


def names_of_numbers(frame):
    return list(frame.select_dtypes("number").columns) * len(frame)


def assert_as_before(path, thing, observed):
    name = path.stem
    # The automatic estimators' smooth features may be computed in single precision.
    tolerance = 1e-4 if name.startswith(("auto", "residual", "table-model-source")) else 1e-9
    found, observed = np.array(observe(name, thing), dtype=float), np.array(observed, dtype=float)
    if name.startswith("study") and path.parent.name in BEFORE_WIDER_INTERVALS:
        # A study stores scores, and works its intervals out. Those of few splits have widened since 0.3.
        columns = [name for frame in (thing.scores, thing.summary) for name in names_of_numbers(frame)]
        is_low, is_high = (np.char.endswith(columns, end) for end in ("low", "high"))
        assert (found[is_low] <= observed[is_low] + tolerance)[~np.isnan(observed[is_low])].all()
        assert (found[is_high] >= observed[is_high] - tolerance)[~np.isnan(observed[is_high])].all()
        found, observed = found[~is_low & ~is_high], observed[~is_low & ~is_high]
    assert_allclose(found, observed, atol=tolerance)


@pytest.mark.parametrize("record", RECORDS, ids=label)
def test_a_pickle_gives_what_it_gave_and_can_be_stored_again(record, tmp_path):
    thing, observed = load(record)
    assert_as_before(record, thing, observed)
    assert_as_before(record, pickle.loads(pickle.dumps(thing)), observed)
    assert repr(thing)
    if isinstance(thing, BaseEstimator):
        assert clone(thing).get_params(deep=False).keys() == thing.get_params(deep=False).keys()
    if hasattr(thing, "report_"):
        assert "target rows" in " ".join(str(thing.report_).split())
        assert "<table" in thing.report_._repr_html_()
    if hasattr(thing, "history_"):
        assert len(thing.history_) >= 1
    if hasattr(thing, "report"):
        assert "<table" in thing.report(tmp_path / "report.html").read_text("utf-8")
    if hasattr(thing, "save"):
        assert_as_before(record, wk.Study.load(thing.save(tmp_path / "study")), observed)


@pytest.mark.parametrize("record", sorted(FIXTURES.glob("pickles-*/auto-*.json")), ids=label)
def test_a_released_automatic_estimator_has_one_mapping_of_candidates(record):
    model = load(record)[0]
    assert model.candidates_.keys() == model.report_.candidate_weights.keys()
    assert all(isinstance(each, wk.Candidate) for each in model.candidates_.values())
    assert not hasattr(model, "estimator_candidates_")


@pytest.mark.parametrize("record", [path for path in RECORDS if path.stem == "components"], ids=label)
def test_stored_rules_parts_and_schemes_have_every_field(record):
    for component in load(record)[0]:
        assert attrs.evolve(component) == component


@pytest.mark.filterwarnings("ignore:.*was fitted with scikit-learn:weightkit.TransferWarning")
@pytest.mark.parametrize("path", MODEL_FILES, ids=label)
def test_a_model_file_opens_without_consent(path):
    facts = json.loads(path.with_suffix(".json").read_text("utf-8"))
    skip_unless(minor(sklearn.__version__) == minor(facts["scikit-learn"]), "another scikit-learn stored it")
    assert_as_before(path, wk.load_model(path), facts["observed"])

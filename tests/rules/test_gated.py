"""The gated gap penalty, and fine-tuning."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import weightkit as wk
from tests.data import Data, fit, fit_gradient, make
from weightkit.rules import GatedGapPenalty
from weightkit.testing import fake_round


def test_the_term_follows_its_formula():
    data = make(n_classes=0, turn=1.0)
    round = fake_round(X=data.X, y=data.y, sample_domain=data.domain, task="regression")
    source, target, y = round.fit("source").predictions, round.fit("target").predictions, data.y[80:]
    held_out = np.zeros(105)
    for fold, without in round.held_out("target", 5):
        held_out[fold] = without.predictions_on(fold)
    errors = source[80:] - y
    t = stats.ttest_rel((errors - errors.mean()) ** 2, (held_out[80:] - y) ** 2).statistic
    assert 0.5 < t < 8.5
    difference = source - target
    difference[:80] -= np.quantile(difference[:80], 0.5, method="lower")
    expected = -3 * (t - 0.5) / 8 * np.minimum(np.abs(difference) / y.std(), 1.5) ** 2
    assert_allclose(GatedGapPenalty(-3, width=8).log_factor(round), expected)


@pytest.mark.filterwarnings("ignore:The model is no better than guessing")
def test_an_offset_alone_is_no_evidence_against_a_source():
    data = make(n_source=300, n_classes=0, turn=0)
    model = fit(
        wk.Scheme([GatedGapPenalty()], loss=wk.parts.NaturalLoss(), combiner=wk.parts.WeightedMean()),
        data._replace(y=data.y + 50 * (data.domain < 0)),
        n_estimators=2,
    )
    assert model.history_["moved:gap"].sum() == 0


def test_the_wrong_region_of_a_source_loses_its_weight():
    rng = np.random.default_rng(0)
    X, domain = rng.uniform(-1, 1, (1300, 2)), np.repeat([0, -1], [1200, 100])
    wrong = (domain == 0) & (X[:, 1] > 0)
    y = np.where(wrong, -1, 1) * (X[:, 0] > 0) * 2.0 + 0.1 * rng.normal(size=1300)
    model = fit_gradient("gradient_gapboost", Data(X, y, domain), n_estimators=2)
    weights, differs = model.sample_weights_[1], wrong & (X[:, 0] > 0)
    assert weights[differs].mean() < 0.02 * weights[(domain == 0) & ~differs].mean()


def test_copies_of_the_target_rows_add_no_evidence():
    data = make(n_classes=0, turn=0.4)
    counts = np.where(data.domain < 0, 5, 1)
    rounds = [
        fake_round(X=X, y=y, sample_domain=domain, sample_weight=weight, task="regression")
        for (X, y, domain), weight in [(data, counts), ([np.repeat(c, counts, axis=0) for c in data], None)]
    ]
    weighted, repeated = (GatedGapPenalty(opens_at=-5, width=20).log_factor(round)[:80] for round in rounds)
    assert weighted.any()
    assert_allclose(repeated, weighted, rtol=1e-6)


@pytest.mark.filterwarnings("ignore::weightkit.TransferWarning")
def test_one_target_row_is_no_evidence():
    assert fit_gradient("gradient_gapboost", make(n_target=1, turn=5)).history_["moved:gap"].sum() == 0


@pytest.mark.parametrize(("share", "late"), [(1.0, 1.0), (0.6, 0.6), (0.1, 25 / 105)])
def test_fine_tuning_raises_the_targets_share_late_and_never_lowers_it(share, late):
    model = fit_gradient(wk.schemes.gradient_fine_tuning(0.75, share), make(n_classes=0))
    assert_allclose(model.history_["target_share"], [25 / 105] * 6 + [late] * 2)

"""The 90% intervals hold by simulation, whether the model is good, useless or misleading."""

import numpy as np
import pytest

from weightkit.labels.estimates import difference_estimate, ratio_estimate, upper_tail_mean
from weightkit.labels.sampling import imbalance_in_codes, imbalance_in_scores, is_clustered

N_ROWS, N_RUNS = 1200, 300
LEAST_COVERAGE = 0.9 - 3 * np.sqrt(0.9 * 0.1 / N_RUNS)


def population(kind, model, rng):
    """Return each row's loss and the model's positive guess at it. Ten rows in a row are a group."""
    size = rng.gamma(1.0, 1.0, N_ROWS // 10).repeat(10)
    losses = {
        "common": 1.0 * (rng.random(N_ROWS) < 0.3 * size),
        "rare": 1.0 * (rng.random(N_ROWS) < 0.02 * size),
        "squares": size * rng.normal(size=N_ROWS) ** 2,
    }[kind]
    guess = {"good": size + 0.1, "useless": np.ones(N_ROWS), "misleading": 1 / (size + 0.5)}[model]
    return losses, 0.2 * guess


@pytest.mark.parametrize("kind", ["common", "rare", "squares"])
@pytest.mark.parametrize("model", ["good", "useless", "misleading"])
@pytest.mark.parametrize("unit_size", [1, 10])
def test_both_intervals_hold(kind, model, unit_size):
    rng, held = np.random.default_rng(0), []
    n_units = 50 if unit_size == 1 else 12
    units, weights = np.arange(n_units).repeat(unit_size), np.ones(n_units * unit_size)
    for _ in range(N_RUNS):
        losses, guess = population(kind, model, rng)
        is_checked = (rng.permutation(N_ROWS // unit_size) < n_units).repeat(unit_size)
        found, rest = losses[is_checked], losses[~is_checked]
        worst = upper_tail_mean(rest, n_units) if kind == "squares" else None
        ratio = ratio_estimate(found, guess[is_checked], weights, units, guess[~is_checked], worst)
        residuals = (found - guess[is_checked])[:, np.newaxis]
        difference = difference_estimate(residuals, weights, units, guess[~is_checked, np.newaxis], worst)
        held.append([np.all(low <= rest.mean() <= high) for _, low, high in (ratio, difference)])
    assert (np.mean(held, axis=0) > LEAST_COVERAGE).all()


def test_with_no_model_a_share_has_about_clopper_and_pearsons_interval():
    losses, even = 1.0 * (np.arange(50) < 10), np.ones(50)
    found = ratio_estimate(losses, even, even, np.arange(50), np.ones(100_000), None)
    assert found == pytest.approx((0.2, 0.113, 0.316), abs=0.01)


def test_random_samples_are_seldom_taken_for_others():
    rng = np.random.default_rng(0)
    scores, codes = rng.normal(size=(500, 2)).round(1), rng.zipf(1.5, 500)
    samples = [rng.permutation(500) < n for n in (1, 5, 30, 100, 480) * 20]
    assert sum(imbalance_in_scores(scores, each).is_found for each in samples) <= 2
    assert sum(imbalance_in_codes(codes, each).is_found for each in samples) <= 2
    assert sum(is_clustered(np.arange(500) // 10, each) for each in samples[:30]) <= 3


def test_a_sample_of_the_first_few_of_many_codes_covers_those_alone():
    codes = np.arange(1000) // 20
    found = imbalance_in_codes(codes, (codes < 3) & (np.arange(1000) % 2 == 0))
    assert found.is_found
    np.testing.assert_array_equal(found.is_uncovered, codes >= 3)

"""The task that labels suggest."""

import numpy as np
import pandas as pd
import pytest

from weightkit.core.task import doubt_about_task, guess_task, task_by_dtype

RNG = np.random.default_rng(0)
CODES = RNG.integers(0, 30, 900)
COUNTS = RNG.poisson(6, 900)


@pytest.mark.parametrize(
    ("y", "options", "task"),
    [
        (["a", "b", "c"], {"if_whole": "regression"}, "classification"),
        ([True, False], {}, "classification"),
        ([0.5, 1.0, 2.0], {"if_whole": "classification"}, "regression"),
        (np.array([0.5, 1, None], dtype=object), {}, "regression"),
        ([0.0, 1.0, np.nan], {}, "classification"),
        ([0.0, 1.0, 2.0], {}, "classification"),
        ([0.0, 1.0, 2.0], {"if_whole": "regression"}, "regression"),
        ([0, 1], {"if_whole": "regression"}, "regression"),
        (range(50), {}, "regression"),
        (CODES, {}, "classification"),
        (CODES + 1.0, {}, "classification"),
        (CODES % 15 * 100, {}, "classification"),
        (CODES + 18, {}, "regression"),
        (COUNTS, {}, "regression"),
        (20 - COUNTS, {}, "regression"),
        (pd.Categorical(COUNTS), {}, "classification"),
    ],
)
def test_guess_task(y, options, task):
    assert guess_task(y, **options) == task


def test_in_a_training_loop_the_dtype_says_what_whole_numbers_are():
    assert task_by_dtype(range(50)) == task_by_dtype([0.0, 1.0]) == "classification"
    assert task_by_dtype([0.0, 1.0, 2.0]) == "regression"


def test_only_whole_numbers_that_could_be_either_are_in_doubt():
    assert "30 different whole numbers, and are read as classes" in doubt_about_task(CODES, "classification")
    assert "task='classification' if not" in doubt_about_task(COUNTS, "regression")
    for y in (CODES % 3, CODES / 7, CODES.astype(str), np.arange(900), pd.Categorical(CODES)):
        assert doubt_about_task(y, guess_task(y)) is None

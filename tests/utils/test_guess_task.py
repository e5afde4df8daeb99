"""The task that labels suggest."""

import numpy as np
import pytest

from weightkit.utils.validation import guess_task


@pytest.mark.parametrize(
    ("y", "options", "task"),
    [
        (["a", "b", "c"], {"if_whole": "regression"}, "classification"),
        ([True, False], {}, "classification"),
        ([0.5, 1.0, 2.0], {"if_whole": "classification"}, "regression"),
        (np.array([0.5, 1, None], dtype=object), {}, "regression"),
        ([0.0, 1.0, np.nan], {}, "classification"),
        ([0.0, 1.0, 2.0], {}, "regression"),
        ([0.0, 1.0, 2.0], {"if_whole": "classification"}, "classification"),
        (range(50), {}, "classification"),
        (range(20), {"most_classes": 20}, "classification"),
        (range(21), {"most_classes": 20}, "regression"),
        ([0, 1], {"if_whole": "regression"}, "regression"),
    ],
)
def test_guess_task(y, options, task):
    assert guess_task(y, **options) == task

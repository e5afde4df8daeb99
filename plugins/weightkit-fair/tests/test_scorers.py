from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from weightkit_fair import odds_gap, parity_gap, worst_group_accuracy

import weightkit as wk

SCORERS = [parity_gap, odds_gap, worst_group_accuracy]
ECHO = SimpleNamespace(predict=np.asarray)
"""A model whose features are its predictions."""

Y = np.array([0, 0, 0, 0, 1, 1, 0, 0, 1, 1, 1])
PREDICTED = np.array([0, 0, 0, 1, 1, 0, 1, 1, 1, 1, 1])
SUBGROUP = np.array(["a"] * 6 + ["b"] * 4 + [None])


@pytest.mark.parametrize("names", [[0, 1], [True, False], ["yes", "no"]], ids=str)
@pytest.mark.parametrize("form", [dict, pd.DataFrame])
def test_the_values(names, form):
    names = np.array(names)
    arguments = ECHO, names[PREDICTED], pd.Series(names[Y]), form({"subgroup": SUBGROUP})
    assert parity_gap(*arguments) == pytest.approx(1 / 3 - 1)
    assert odds_gap(*arguments) == pytest.approx(1 / 4 - 1)
    assert odds_gap(*arguments, classes=[names[1]]) == pytest.approx(1 / 2 - 1)
    assert worst_group_accuracy(*arguments) == pytest.approx(1 / 2)


@pytest.mark.parametrize("scorer", SCORERS)
@pytest.mark.parametrize("form", ["column", "pairs", "arrow"])
def test_side_may_have_any_form_that_a_fit_takes(scorer, form):
    side = {"subgroup": pd.DataFrame(SUBGROUP)}
    if form == "pairs":
        side = {"subgroup": [(name, "north") for name in SUBGROUP]}
    elif form == "arrow":
        side = pytest.importorskip("pyarrow").table({"subgroup": SUBGROUP.tolist()})
    wk.Reweighter("gradient_pooled", None, Y, side=side, n_rounds=1)
    assert scorer(ECHO, PREDICTED, Y, side) == scorer(ECHO, PREDICTED, Y, {"subgroup": SUBGROUP})


def test_with_three_classes_the_widest_gap_counts():
    arguments = ECHO, [0, 1, 2, 2, 0, 1, 1, 1], [0, 1, 2, 2] * 2, {"subgroup": list("aaaabbbb")}
    assert (parity_gap(*arguments), odds_gap(*arguments)) == (-0.5, -1)


@pytest.mark.parametrize("scorer", SCORERS)
def test_a_weight_is_a_number_of_rows(scorer):
    counts = np.array([3, 1, 0, 2, 1, 2, 1, 1, 4, 1, 0])
    rows = np.arange(len(Y)).repeat(counts)
    repeated = scorer(ECHO, PREDICTED[rows], Y[rows], {"subgroup": SUBGROUP[rows]})
    weighted = scorer(ECHO, PREDICTED, Y, {"site": SUBGROUP}, column="site", sample_weight=counts)
    assert weighted == pytest.approx(repeated)


@pytest.mark.parametrize("scorer", SCORERS)
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"side": {"site": SUBGROUP}}, "no side column 'subgroup'"),
        ({"side": SUBGROUP}, "no side column 'subgroup'"),
        ({"side": {"subgroup": SUBGROUP[1:]}}, "11 rows are scored"),
        ({"X": PREDICTED / 2}, "predicts fractions"),
        ({"X": PREDICTED[1:]}, "10 predictions and 11 labels"),
        ({"y": Y.astype(str)}, "name their classes differently"),
        ({"y": np.where(Y, 1, np.nan)}, "y has blanks"),
    ],
)
def test_bad_input_is_refused(scorer, change, message):
    with pytest.raises(wk.core.DataError, match=message):
        scorer(ECHO, **{"X": PREDICTED, "y": Y, "side": {"subgroup": SUBGROUP}, **change})

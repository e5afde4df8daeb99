"""A column with more categories than a dense encoding keeps."""

import numpy as np
import pandas as pd
import pytest

import weightkit as wk
from weightkit.deployment import TableModel, load_model, save_model
from weightkit.tables import read_table

N_SHOPS = 600
RNG = np.random.default_rng(0)
SHOP = np.tile(np.arange(N_SHOPS), 8)
FRAME = pd.DataFrame({"x": RNG.normal(size=len(SHOP)), "shop": [f"shop_{n}" for n in SHOP]})
# The shop decides, so a model of 250 of them explains under half of the variance.
NUMBER = RNG.normal(size=N_SHOPS)[SHOP] + 0.1 * FRAME["x"].to_numpy()
DOMAIN = np.where(np.arange(len(SHOP)) < len(SHOP) - 200, 0, -1)


def test_a_model_file_with_no_domains_learns_from_every_category(tmp_path):
    FRAME.assign(sales=NUMBER).to_csv(tmp_path / "t.csv", index=False)
    model = TableModel(wk.AutoTransferRegressor(n_folds=3, random_state=0))
    model.fit(read_table(tmp_path / "t.csv", label="sales"))
    save_model(model, tmp_path / "m.skops")
    later = FRAME[:N_SHOPS].assign(x=0.0)
    errors = load_model(tmp_path / "m.skops").predict(later) - (NUMBER - 0.1 * FRAME["x"])[:N_SHOPS]
    assert errors.std() < 0.2


@pytest.mark.parametrize("X", [FRAME, FRAME.to_numpy()], ids=["frame", "array"])
def test_so_do_a_fit_with_a_source_and_its_baselines(X):
    model = wk.AutoTransferRegressor(n_folds=2)
    study = wk.compare({"auto": model}, X, NUMBER, sample_domain=DOMAIN, n_labelled=100, repeats=1)
    assert study.summary["score"][["auto", "pooled"]].min() > 0.9

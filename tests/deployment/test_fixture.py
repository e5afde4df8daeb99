"""Model files of version 1 still open without consent, and predict what they did.

``python -m tests.deployment.test_fixture`` writes the files that do not exist yet. It never replaces one.
"""

from pathlib import Path

import pandas as pd
import pytest
import sklearn

from tests.cli.sample_table import run, sample_table
from tests.stored.versions import minor, skip_unless
from weightkit.deployment.storage import read_manifest

FOLDER = Path(__file__).parents[1] / "fixtures" / "model-files-v1"
FLAGS = {
    "classifier": ["--label", "ill"],
    "regressor": ["--label", "age", "--rounds", 3, "--scheme", "gradient_gapboost"],
    "ridge": ["--label", "age", "--learner", "ridge", "--drop", "note"],
}


@pytest.mark.parametrize("name", FLAGS)
def test_a_file_of_version_1_predicts_what_it_did(name):
    model = FOLDER / f"{name}.skops"
    manifest = read_manifest(model.read_bytes(), model)
    assert manifest["version"] == 1
    is_same = minor(manifest["packages"]["scikit-learn"]) == minor(sklearn.__version__)
    skip_unless(is_same, "another scikit-learn stored it")
    run("predict", model, FOLDER / "table.csv", "--out", "p.csv")
    pd.testing.assert_frame_equal(pd.read_csv("p.csv"), pd.read_csv(FOLDER / f"{name}.csv"), atol=1e-5)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    table = FOLDER / "table.csv"
    if not table.exists():
        sample_table().assign(
            seen=pd.date_range("2024-01-01", periods=60)[::-1].strftime("%d.%m.%Y"),
            note=[f"seen on ward w{n % 19} by d{n % 17}" for n in range(60)],
        ).to_csv(table, index=False, sep=";", decimal=",", na_rep="-")
    for name, flags in FLAGS.items():
        if not (model := FOLDER / f"{name}.skops").exists():
            reading = ["--domain", "site", "--target", "new", "--decimal", ",", "--na", "-"]
            run("fit", table, *reading, *flags, "--out", model)
            run("predict", model, table, "--out", FOLDER / f"{name}.csv")

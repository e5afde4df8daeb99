"""A small table of mixed columns, and a way to run the command on it."""

import numpy as np
import pandas as pd
from typer.testing import CliRunner

from weightkit.cli import app


def sample_table():
    rng = np.random.default_rng(0)
    age, income = rng.integers(20, 70, 60), rng.uniform(1000, 3000, 60).round(2)
    frame = pd.DataFrame(
        {
            "site": np.repeat(["old", "new"], 30),
            "age": age,
            "job": rng.choice(["café", "farm", "None"], 60),
            "income": income,
            "ill": np.where(age + rng.normal(0, 15, 60) > 45, "yes", "no"),
        }
    )
    frame.loc[3, "income"] = frame.loc[5, "job"] = np.nan
    return frame


def run(*arguments, code=0):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output

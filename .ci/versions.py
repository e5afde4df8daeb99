"""Print the requirements that pin a run of CI: ``python .ci/versions.py lowest``, or ``fixtures``."""

import json
import re
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]


def lowest() -> list[str]:
    """Return the lowest version of each dependency that pyproject.toml allows."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = project["optional-dependencies"]
    requirements = project["dependencies"] + extras["dask"] + extras["parquet"] + extras["hypothesis"]
    requirements += extras["learners"]  # For XGBoost, whose callback is tested on the lowest versions too.
    pins = [re.sub(r"\[.*\]", "", requirement).replace(">=", "==") for requirement in requirements]
    return [*pins, "pyparsing<3.3"]  # Later ones warn about the oldest matplotlib.


def fixtures() -> list[str]:
    """Return the minor version of scikit-learn that the stored models record."""
    records = [json.loads(path.read_text("utf-8")) for path in ROOT.glob("tests/fixtures/*/*.json")]
    minors = {".".join(each["scikit-learn"].split(".")[:2]) for each in records if "scikit-learn" in each}
    if len(minors) != 1:
        sys.exit(f"CI tests the fixtures under one scikit-learn, but they record {sorted(minors)}.")
    return [f"scikit-learn=={minors.pop()}.*"]


if __name__ == "__main__":
    print(*{"lowest": lowest, "fixtures": fixtures}[sys.argv[1]](), sep="\n")

"""The gradient schemes on the raw tables, and what the gap rule earns and costs there.

python -m tests.benchmarks.gradient [--repeats 5] [--out FOLDER]

The figures of docs/accuracy.md have five splits a task.
"""

import argparse
from pathlib import Path

import numpy as np

import weightkit as wk
from tests.benchmarks import yardsticks

GAPBOOST = wk.schemes.gradient_gapboost()
SCHEMES = {
    "gradient_gapboost": GAPBOOST,
    "without gap": GAPBOOST.without("gap"),
    "gradient_pooled": wk.schemes.gradient_pooled(),
    "gradient_fine_tuning": wk.schemes.gradient_fine_tuning(),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--out", type=Path, help="keeps the studies, so that a run can resume")
    arguments = parser.parse_args()
    models = {
        name: (wk.GradientTransferClassifier(scheme), wk.GradientTransferRegressor(scheme))
        for name, scheme in SCHEMES.items()
    }
    for yardstick in ("raw", "spoilt"):
        methods = models | yardsticks.baselines(yardstick)
        study = yardsticks.run(
            yardstick, methods, arguments.repeats, out=arguments.out and arguments.out / yardstick
        )
        ratios = yardsticks.over_hindsight(study, yardstick)[list(SCHEMES)]
        effect = ratios["gradient_gapboost"] / ratios["without gap"]
        print(yardstick, yardsticks.summary(ratios).round(3).to_string(), sep="\n")
        print(ratios.assign(**{"with gap / without": effect}).round(3).to_string())
        print(np.exp(np.log(effect).groupby("kind").mean()).round(3).to_string(), end="\n\n", flush=True)


if __name__ == "__main__":
    main()

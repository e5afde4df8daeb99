"""Print the README's tables. Run it with the plugins folder on PYTHONPATH."""

import numpy as np
import pandas as pd
from cost import print_costs
from sklearn.datasets import make_classification
from sklearn.metrics import log_loss, roc_auc_score

import weightkit as wk

N_SOURCE = 1500
N_TRAINING = N_SOURCE + 200
N_ROWS = N_TRAINING + 2000
DOMAIN = np.repeat([0, -1], [N_SOURCE, N_TRAINING - N_SOURCE])
SEEDS = range(20, 23)
PROBLEMS = {
    "linear": None,
    "2 classes": {"n_features": 20},
    "3 classes": {"n_features": 10, "n_classes": 3},
    "6 classes": {"n_features": 10, "n_classes": 6},
    "rare class": {"n_features": 10, "weights": [0.9]},
}


def flipped(problem: str, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return X and y, as source, target and test rows, and the quarter of the source that was flipped."""
    if PROBLEMS[problem] is None:
        data = wk.datasets.make_shift(N_SOURCE, N_ROWS - N_SOURCE, concept_shift=0, random_state=seed)
        X, y = data.X, data.y.copy()
    else:
        X, y = make_classification(N_ROWS, n_informative=5, flip_y=0, random_state=seed, **PROBLEMS[problem])
    random, n_classes = np.random.default_rng([seed, 1]), y.max() + 1
    is_wrong = random.random(N_SOURCE) < 0.25
    y[:N_SOURCE] = (y[:N_SOURCE] + is_wrong * random.integers(1, n_classes, N_SOURCE)) % n_classes
    return X, y, is_wrong


def scores(scheme: str, problem: str, seed: int) -> dict[str, float]:
    """Return the AUC of the mean weights for the clean labels, and the log loss on the test rows."""
    X, y, is_wrong = flipped(problem, seed)
    model = wk.GradientTransferClassifier(scheme, keep_weights=True, random_state=seed)
    model.fit(X[:N_TRAINING], y[:N_TRAINING], sample_domain=DOMAIN)
    return {
        "auc": roc_auc_score(~is_wrong, model.sample_weights_.mean(axis=0)[:N_SOURCE]),
        "loss": log_loss(y[N_TRAINING:], model.predict_proba(X[N_TRAINING:])),
    }


if __name__ == "__main__":
    schemes = [scheme.name for scheme in wk.Registry().components("scheme") if scheme.plugin == "noise"]
    runs = [(problem, seed) for problem in PROBLEMS for seed in SEEDS]
    pooled = pd.DataFrame([scores("gradient_pooled", *run) for run in runs])
    print(f"| Scheme | {' | '.join(PROBLEMS)} | Loss over pooled |\n|---|{'--:|' * (len(PROBLEMS) + 1)}")
    for scheme in schemes:
        results = pd.DataFrame([scores(scheme, *run) for run in runs])
        lowest = results["auc"].groupby([problem for problem, _ in runs], sort=False).min()
        cells = (f"{value:.2f}" for value in [*lowest, (results["loss"] / pooled["loss"]).mean()])
        print(f"| `{scheme}` | {' | '.join(cells)} |", flush=True)
    print_costs(schemes)

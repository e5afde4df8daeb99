"""Print the README's tables of the levels. Run it with the plugins folder on PYTHONPATH."""

import numpy as np
import pandas as pd
from cost import print_costs
from sklearn.metrics import log_loss

import weightkit as wk

SCHEMES = ["gradient_pooled", "gradient_group_dro", "gradient_just_train_twice", "gradient_focal"]
SEEDS = range(30, 33)


def rows(
    n_rows: int, signal: float, agreement: float, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return X, y and the subgroups. The first column is the real signal, and the second the easy feature."""
    random = np.random.default_rng(seed)
    y = random.integers(2, size=n_rows)
    easy = np.where(random.random(n_rows) < agreement, y, 1 - y)
    X = random.normal(size=(n_rows, 7))
    X[:, 0] += signal * y
    X[:, 1] += 10 * easy
    return X, y, 2 * y + easy


def scores(scheme: str, n_rows: int, signal: float, seed: int) -> dict[str, float]:
    """Return the worst subgroup's accuracy in %, and the log loss on rows like the training rows."""
    X, y, subgroup = rows(n_rows, signal, 0.95, seed)
    model = wk.GradientTransferClassifier(scheme, random_state=seed).fit(X, y, side={"subgroup": subgroup})
    X, y, subgroup = rows(20_000, signal, 0.95, seed + 100)
    p = model.predict_proba(X)
    return {
        "worst": 100 * pd.Series(p.argmax(axis=1) == y).groupby(subgroup).mean().min(),
        "loss": log_loss(y, p),
    }


if __name__ == "__main__":
    print("| Rows | Signal | Pooled, % | Gain of `group_dro` | Of `just_train_twice` | Loss of `focal` |")
    print("|--:|--:|--:|--:|--:|--:|")
    for n_rows, signal in [(800, 2), (2000, 1), (2000, 2), (2000, 3), (6000, 2)]:
        pooled, dro, twice, focal = (
            pd.DataFrame([scores(name, n_rows, signal, seed) for seed in SEEDS]) for name in SCHEMES
        )
        gains = (own["worst"] - pooled["worst"] for own in (dro, twice))
        ranges = " | ".join(f"{gain.min():.0f} to {gain.max():.0f}" for gain in gains)
        ratio = (focal["loss"] / pooled["loss"]).max()
        print(f"| {n_rows} | {signal} | {pooled['worst'].mean():.0f} | {ranges} | {ratio:.2f} |", flush=True)
    print_costs([*SCHEMES[1:], "gradient_recency"])

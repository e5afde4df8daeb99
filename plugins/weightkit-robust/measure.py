"""Print the README's tables. Run it with the plugins folder on PYTHONPATH."""

import warnings
from functools import cache

import attrs
from real_data import BASELINES, Task, arguments, classification_tasks, print_table, table
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from weightkit_robust import (
    BalancedClasses,
    ClassBalance,
    EffectiveSizeFloor,
    SoftGapPenalty,
    jiang_zhai,
    robust_boost,
)

import weightkit as wk

GAPBOOST = wk.schemes.gapboost()
FOR_ERROR = {
    **BASELINES,
    "gapBoost": GAPBOOST,
    "with soft gap": GAPBOOST.replace(gap=SoftGapPenalty()),
    "with floor": GAPBOOST.replace(clip=EffectiveSizeFloor(per_domain=True)),
    "`jiang_zhai`": jiang_zhai(),
    "`robust_boost`": robust_boost(),
    "without class balance": robust_boost(balance_classes=False),
}
FOR_RARE_CLASS = {
    **BASELINES,
    "target only + classes": attrs.evolve(
        wk.schemes.pooled(), initial=BalancedClasses(wk.parts.TargetShare(1.0))
    ),
    "pooled + classes": attrs.evolve(wk.schemes.pooled(), initial=BalancedClasses()),
    "gapBoost": GAPBOOST,
    "gapBoost + classes": attrs.evolve(
        GAPBOOST.with_rule("classes", ClassBalance(), before="clip"), initial=BalancedClasses()
    ),
    "`robust_boost`": robust_boost(),
}


def errors(task: Task, seed: int) -> dict[str, float]:
    """Return each scheme's error on one split."""
    train, test = task.split(seed)
    return {name: task.loss(task.fit(task.model(scheme), train), test) for name, scheme in FOR_ERROR.items()}


@cache
def rare_class_scores(task: Task, seed: int) -> tuple[dict[str, float], dict[str, float]]:
    """Return each scheme's balanced accuracy, and its AUC, on one split."""
    train, test = task.split(seed)
    X, y = task.X[test], task.y[test]
    models = {name: task.fit(task.model(scheme), train) for name, scheme in FOR_RARE_CLASS.items()}
    return (
        {name: 100 * balanced_accuracy_score(y, model.predict(X)) for name, model in models.items()},
        {name: 100 * roc_auc_score(y, model.decision_function(X)) for name, model in models.items()},
    )


if __name__ == "__main__":
    args = arguments(__doc__, repeats=20)
    warnings.simplefilter("ignore", wk.TransferWarning)
    print_table("Error, %", classification_tasks(args.data), errors, args.repeats)
    fields = [table(args.data / "landmine.csv", f"field {n}", f"field{n:02}", 100) for n in (1, 8, 16, 23)]
    print_table("Balanced accuracy, %", fields, lambda *split: rare_class_scores(*split)[0], args.repeats)
    print_table("AUC, %", fields, lambda *split: rare_class_scores(*split)[1], args.repeats)

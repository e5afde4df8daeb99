"""Print the README's tables. Run it with the plugins folder on PYTHONPATH."""

import time
import warnings

import weightkit_features as features
from real_data import BASELINES, Task, all_tasks, arguments, classification_tasks, print_table

import weightkit as wk


def losses(task: Task, seed: int) -> dict[str, float]:
    """Return the loss of the baselines and of each learner, fitted once and with default settings."""
    shared = features.SharedFeaturesRegressor if task.regression else features.SharedFeaturesClassifier
    self_taught = features.SelfTaughtRegressor if task.regression else features.SelfTaughtClassifier
    models = {
        **{name: task.model(scheme) for name, scheme in BASELINES.items()},
        "shared features": shared(),
        "self-taught, target labels": self_taught(labels="target", random_state=seed),
        "self-taught, all labels": self_taught(random_state=seed),
    }
    train, test = task.split(seed)
    return {name: task.loss(task.fit(model, train), test) for name, model in models.items()}


def seconds(task: Task, seed: int) -> dict[str, float]:
    """Return the processor time of one repeat of gapBoost's ablation with each learner."""
    times = {}
    for learner in ("logistic", "shared_features_classifier", "self_taught_classifier"):
        start = time.process_time()
        model = task.model("gapboost", learner)
        wk.ablate(
            model, task.X, task.y, sample_domain=task.domain, n_labelled=30, repeats=2, random_state=seed
        )
        times[f"`{learner}`"] = (time.process_time() - start) / 2
    return times


if __name__ == "__main__":
    args = arguments(__doc__, repeats=10)
    warnings.simplefilter("ignore", wk.TransferWarning)
    print_table("Error in %, or RMSE", all_tasks(args.data), losses, args.repeats)
    timed = (task for task in classification_tasks(args.data) if task.name == "heart, Hungary")
    print_table("Seconds for one repeat of an ablation", timed, seconds, 2)

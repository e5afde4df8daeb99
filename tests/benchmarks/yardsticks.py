"""Running studies on the yardsticks of tasks.py and field.py, and reading their losses."""

import numpy as np
import pandas as pd

from tests.benchmarks import field, tasks
from weightkit.studies import compare_tasks

# The module that holds each one's splits, loss and baselines, and the function that gives its tasks.
YARDSTICKS = {
    "prepared": (tasks, tasks.evaluation),
    "raw": (field, field.evaluation),
    "spoilt": (field, field.spoilt),
}


def negative_error(model, X, y):
    return -tasks.loss(model, X, y)


def negative_brier(model, X, y):
    return -field.loss(model, X, y)


def baselines(yardstick):
    """The yardstick's own baselines, as methods of `compare_tasks`."""
    module = YARDSTICKS[yardstick][0]
    return {name: [module.baselines(kind)[name] for kind in tasks.KINDS] for name in module.BASELINES}


def run(yardstick, models, repeats, study=compare_tasks, **settings):
    """Run a study on the yardstick's fixed splits, with every model seeded by 0. Scores are minus losses."""
    module, load = YARDSTICKS[yardstick]
    return study(
        models,
        list(load()),
        cv=lambda task: [module.split(task, seed) for seed in range(repeats)],
        scoring={
            "classification": negative_brier if module is field else negative_error,
            "regression": "neg_root_mean_squared_error",
        },
        random_state=lambda task, repeat: 0,
        **({"baselines": False} if study is compare_tasks else {}) | settings,
    )


def over_hindsight(study, yardstick):
    """Each method's loss over that of the task's best baseline, which no user could know in advance."""
    losses = -study.task_scores
    ratios = losses.div(losses[YARDSTICKS[yardstick][0].BASELINES].min(axis=1), axis=0)
    return ratios.set_index(study.tasks["kind"], append=True).swaplevel()


def summary(ratios):
    """The geometric mean and the worst of `over_hindsight`, by method and kind of task."""
    by_kind = np.log(ratios).groupby("kind")
    return np.exp(pd.concat({"mean": by_kind.mean(), "worst": by_kind.max()})).T

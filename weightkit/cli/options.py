"""The options that several commands share."""

from typing import Annotated

import typer


def _some_jobs(jobs: int) -> int:
    if jobs == 0:
        raise typer.BadParameter("Pass a number of processes, or -1 for one on every core.")
    return jobs


Repeats = Annotated[int, typer.Option(min=1, metavar="N", help="The number of random splits.")]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="Seeds the splits and the learners.")]
Jobs = Annotated[
    int,
    typer.Option(
        callback=_some_jobs, metavar="N", help="Processes; -1 uses every core. It changes no score."
    ),
]
Learner = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="The base learner: a registered one, or boosted_trees, tree, forest, svm or knn.",
    ),
]
Rounds = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="The rounds of boosting. Default: 20; 200 for a gradient scheme."),
]
Trust = Annotated[
    list[str] | None,
    typer.Option(metavar="TYPE", help="Accept a type in the model file that weightkit does not know."),
]

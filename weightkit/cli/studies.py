"""``weightkit ablate`` and ``weightkit compare``: a study on the user's own table."""

import dataclasses
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from weightkit.cli.flags import TableFlags, grouped, option, switch
from weightkit.cli.options import Jobs, Learner, Repeats, Rounds, Seed
from weightkit.cli.printing import echo, printable
from weightkit.cli.results import troubles_told_once, write_report

if TYPE_CHECKING:
    from weightkit.tables import Table

_STUDY = "The study"


@dataclasses.dataclass(kw_only=True)
class StudyFlags:
    """What is scored, and how."""

    scheme: Annotated[
        list[str] | None,
        option(
            "NAME_OR_FILE",
            "For ablate one, by default gapboost or gapboost_r. For compare any number, by default "
            "every built-in one that suits the label.",
        ),
    ] = None
    auto: Annotated[bool, switch("--auto", "For compare: also score the automatic estimator.")] = False
    learner: Learner = None
    rounds: Rounds = None
    out: Annotated[Path | None, option("DIR", "Save the study and report.html here, or resume it.")] = None
    labelled: Annotated[
        str | None,
        option(
            "N",
            "Target rows to train on: a count, a fraction, or a list as in 10,30. Default: up to 30.",
            _STUDY,
        ),
    ] = None
    scoring: Annotated[
        str | None, option("NAME", "A scikit-learn scorer. Default: accuracy or r2.", _STUDY)
    ] = None
    repeats: Repeats = 20
    seed: Seed = 0
    jobs: Jobs = 1


@grouped
def ablate(table: TableFlags, study: StudyFlags) -> None:
    """Show what each rule of a scheme contributes on a table."""
    _run(table, study, is_ablation=True)


@grouped
def compare(table: TableFlags, study: StudyFlags) -> None:
    """Score schemes on a table, beside the baselines."""
    _run(table, study, is_ablation=False)


def _run(table_flags: TableFlags, flags: StudyFlags, *, is_ablation: bool) -> None:
    from weightkit import studies
    from weightkit.cli import models
    from weightkit.core import SchemeError
    from weightkit.tables.preprocessing import study_inputs

    chosen = models.named_schemes(flags.scheme or [])
    if is_ablation and (flags.auto or len(chosen) > 1):
        raise SchemeError("ablate takes one --scheme, and no --auto. To score several, use compare.")
    table = table_flags.read(default_task=models.task_for(chosen), strict_dates=False)
    learner = models.named_learner(flags.learner, table.task)
    chosen = chosen or models.default_schemes(table.task, only_one=is_ablation)
    scored = {
        name: models.booster(name, each, learner, table.task, flags.rounds) for name, each in chosen.items()
    }
    if flags.auto:
        scored["auto"] = models.AUTOMATIC[table.task](estimator=learner)
    X, preprocess = study_inputs(table, learner)
    settings: dict[str, Any] = {
        "n_labelled": None if flags.labelled is None else _sizes(flags.labelled, table),
        "repeats": flags.repeats,
        "scoring": flags.scoring,
        "n_jobs": flags.jobs,
        "random_state": flags.seed,
        "preprocess": preprocess,
        "out": flags.out,
        "notes": printable(str(table)),
    }
    with troubles_told_once():
        run, subject = (studies.ablate, *scored.values()) if is_ablation else (studies.compare, scored)
        study = run(
            subject, X, table.y, sample_domain=table.sample_domain, target_domain=table.target, **settings
        )
    echo(str(study))
    if flags.out is not None:
        write_report(study, flags.out)


def _sizes(labelled: str, table: "Table") -> list[int]:
    from weightkit.core import DataError
    from weightkit.model_selection import count_labelled

    n_target = Counter(table.sample_domain)[table.target]
    try:
        return [count_labelled(float(size), n_target) for size in labelled.split(",")]
    except ValueError as error:
        raise DataError(
            f"--labelled {labelled} must leave some of the {n_target} target rows to test on. Pass a whole "
            f"number from 1 to {n_target - 1}, a fraction below 1, or several of them with commas."
        ) from error

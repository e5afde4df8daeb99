"""``weightkit ablate`` and ``weightkit compare``: a study on the user's own table."""

import dataclasses
import warnings
from collections import Counter
from collections.abc import Container, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from weightkit.cli.flags import Jobs, LearnerName, Repeats, Rounds, Seed, TableFlags, grouped, option, switch
from weightkit.cli.outputs import check_study_folder
from weightkit.cli.printing import echo, echo_study_files, printable, silencing_study_warnings

if TYPE_CHECKING:
    from weightkit.core import Learner
    from weightkit.scheme import Scheme
    from weightkit.studies import MultiTaskStudy, Study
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
            "every built-in one that suits the label, but for the gradient schemes. With no domains, "
            "the default is adaboost or adaboost_r2.",
        ),
    ] = None
    auto: Annotated[bool, switch("--auto", "For compare: also score the automatic estimator.")] = False
    learner: LearnerName = None
    rounds: Rounds = None
    out: Annotated[Path | None, option("DIR", "Save the study and report.html here, or resume it.")] = None
    labelled: Annotated[
        str | None,
        option(
            "N",
            "Target rows to train on: a count, a fraction, or a list as in 10,30. Default: up to 30; with no "
            "domains, half of the rows.",
            _STUDY,
        ),
    ] = None
    scoring: Annotated[
        list[str] | None,
        option("A,B", "scikit-learn scorers, of which the first leads. Default: accuracy or r2.", _STUDY),
    ] = None
    pos_label: Annotated[
        str | None, option("CLASS", "The positive class, for scorers such as f1. Default: the rarer.", _STUDY)
    ] = None
    each_target: Annotated[bool, switch("--each-target", "Make every domain the target in turn.", _STUDY)] = (
        False
    )
    repeats: Repeats = 20
    seed: Seed = 0
    jobs: Jobs = 1


@grouped
def ablate(
    table: TableFlags,
    study: StudyFlags,
    keep: Annotated[list[str] | None, option("RULE", "Leave this rule on in every variant.", _STUDY)] = None,
) -> None:
    """Show what each rule of a scheme contributes on a table."""
    _run(table, study, is_ablation=True, keep=keep or ())


@grouped
def compare(table: TableFlags, study: StudyFlags) -> None:
    """Score schemes on a table, beside the baselines."""
    _run(table, study, is_ablation=False)


def _run(table_flags: TableFlags, flags: StudyFlags, *, is_ablation: bool, keep: Sequence[str] = ()) -> None:
    from weightkit.cli import models
    from weightkit.core import SchemeError

    chosen = models.named_schemes(flags.scheme or [])
    if is_ablation and (flags.auto or len(chosen) > 1):
        raise SchemeError("ablate takes one --scheme, and no --auto. To score several, use compare.")
    check_study_folder(flags.out, [*table_flags.files(), *models.scheme_files(chosen)])
    table = table_flags.read(
        default_task=models.task_for(chosen), strict_dates=False, each_target=flags.each_target
    )
    if not chosen:
        chosen = models.default_schemes(table, only_one=is_ablation)
    if table.sample_domain is None and flags.scheme:
        _refuse_schemes_for_domains(chosen, flags.learner, table)
    # The very models that `fit` makes, so that the study's scores hold for them.
    estimators = {
        name: models.for_scheme(name, scheme, flags.learner, table, flags.rounds)
        for name, scheme in chosen.items()
    }
    if flags.auto:
        estimators["auto"] = models.automatic(flags.learner, table, flags.rounds)

    settings = _settings(flags, table)
    if is_ablation and not all(scheme.is_stagewise for scheme in chosen.values()):
        _refuse_other_encoding(flags.out)
    with silencing_study_warnings():
        if is_ablation:
            [estimator] = estimators.values()
            [scheme] = chosen.values()
            settings["keep"] = _listed(keep, known=scheme.rules)
            study = _ablate(estimator, table, settings)
        else:
            settings["pooled_trees"] = _adds_pooled_trees()
            study = _compare(estimators, table, settings)
    echo(str(study))
    if flags.out is not None:
        study.report(flags.out / "report.html")
        echo_study_files(flags.out)


def _settings(flags: StudyFlags, table: "Table") -> dict[str, Any]:
    """Return the flags as the keywords that every kind of study takes."""
    settings: dict[str, Any] = {
        "repeats": flags.repeats,
        "scoring": _listed(flags.scoring or ()) or None,
        "n_jobs": flags.jobs,
        "random_state": flags.seed,
        "out": flags.out,
        "notes": printable(str(table)),
    }
    if flags.labelled is not None:
        settings["n_labelled"] = _sizes(flags.labelled, table)
    if flags.pos_label is not None:
        settings["pos_label"] = _class_named(flags.pos_label, table)
    return settings


def _listed(uses: Sequence[str], known: Container[str] = ()) -> list[str]:
    """Return the names in a flag's uses. Each may be a list with commas, unless it is a `known` name."""
    from weightkit.tables.values.names import split_commas

    names = split_commas(uses, unless=lambda use: use in known)
    return list(dict.fromkeys(name.strip() for name in names))


def _ablate(estimator: "Learner", table: "Table", settings: dict[str, Any]) -> "Study | MultiTaskStudy":
    from weightkit import studies
    from weightkit.datasets import each_target

    rows = table.metadata()
    if table.has_many_targets:
        return studies.ablate_tasks(estimator, each_target(table.X, table.y, **rows), **settings)
    return studies.ablate(estimator, table.X, table.y, target_domain=table.target, **rows, **settings)


def _compare(
    estimators: "dict[str, Learner]", table: "Table", settings: dict[str, Any]
) -> "Study | MultiTaskStudy":
    from weightkit import studies
    from weightkit.datasets import each_target

    rows = table.metadata()
    if table.has_many_targets:
        return studies.compare_tasks(estimators, each_target(table.X, table.y, **rows), **settings)
    return studies.compare(estimators, table.X, table.y, target_domain=table.target, **rows, **settings)


def _refuse_schemes_for_domains(chosen: "dict[str, Scheme]", learner: str | None, table: "Table") -> None:
    """Try a short fit of each scheme, which refuses one that needs domains before the study begins."""
    import numpy as np

    from weightkit.cli import models
    from weightkit.core import DataError
    from weightkit.deployment.model import fit_rows

    for name, scheme in chosen.items():
        model = models.for_scheme(name, scheme, learner, table, rounds=2)
        try:
            with warnings.catch_warnings(action="ignore"):  # The study reports those of its own fits.
                fit_rows(model, table, np.arange(len(table.y)))
        except DataError as error:
            raise DataError(f"--scheme {name}: {error}") from error


def _refuse_other_encoding(out: Path | None) -> None:
    """Refuse to resume an ablation from before the commands used `TableEncoder`.

    A study's own check fits one split again, and there a tree may well predict alike under both encodings.
    """
    from weightkit.core import FormatError
    from weightkit.studies.running import storage

    if out is None:
        return
    manifest = storage.manifest_in(out)
    if manifest is not None and any(task.fingerprint_version == 1 for task in manifest.plan.tasks):
        raise FormatError(
            f"{out} holds a study from an earlier weightkit, which encoded the table in another way, so it "
            "cannot be resumed. Study.load still reads it. Pass another --out to run the study again."
        )


def _adds_pooled_trees() -> bool:
    """Return whether to add that baseline, which needs LightGBM."""
    from weightkit.core import DependencyError
    from weightkit.learners.tree_growing import load_lightgbm

    try:
        load_lightgbm()
    except DependencyError as error:
        echo(f"Note: The pooled trees are left out of the baselines. {error}", "")
        return False
    return True


def _class_named(name: str, table: "Table") -> Any:
    from weightkit.core import DataError
    from weightkit.core.errors import choices
    from weightkit.tables.values.names import match

    if table.task != "classification":
        raise DataError("--pos-label is for classification. Leave it out, or pass --task classification.")
    classes = {str(each): each for each in sorted(set(table.y.tolist()))}
    found = match(name, classes) or match(name.removesuffix(".0"), classes)
    if found is None:
        raise DataError(f"--pos-label {name!r} is not a class of {table.label!r}. {choices(name, classes)}")
    return classes[found]


def _sizes(labelled: str, table: "Table") -> list[float]:
    """Return the counts of --labelled; with many targets, a fraction stays a fraction of each."""
    from weightkit.core import DataError
    from weightkit.model_selection import count_labelled

    n_rows, owner = _rows_to_split(table)
    sizes: list[float] = []
    try:
        for size in map(float, labelled.split(",")):
            count = count_labelled(size, n_rows)
            if size < 1 and table.has_many_targets:
                sizes.append(size)
            else:
                sizes.append(count)
    except ValueError as error:
        raise DataError(
            f"--labelled {labelled} must leave some of the {n_rows} rows of {owner} to test on. "
            f"Pass a whole number from 1 to {n_rows - 1}, a fraction below 1, or several of them with commas."
        ) from error
    return sizes


def _rows_to_split(table: "Table") -> tuple[int, str]:
    """Return how many rows the splits deal out, and whose they are."""
    from weightkit.tables.checks.typed_checks import CHECKED

    if table.sample_domain is None:
        return len(table.y), "the table"
    counts = Counter(table.sample_domain)
    # If each domain is the target in turn, the sizes must suit the smallest.
    target = table.target or min(counts, key=counts.__getitem__)
    if table.target == CHECKED and table.side is not None and "picked" in table.side:
        is_random = (table.side["picked"] == "random") & table.is_target()
        if is_random.any():  # The splits deal out only these.
            return int(is_random.sum()), repr(target)
    return counts[target], repr(target)

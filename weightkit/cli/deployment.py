"""``weightkit fit`` and ``predict``: from a table to a model file, and on to predictions."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from weightkit.cli.flags import (
    FileFlags,
    Jobs,
    Keep,
    LearnerName,
    Rounds,
    Seed,
    TableFlags,
    Trust,
    grouped,
    option,
    switch,
)
from weightkit.cli.outputs import check_csv_name, check_outputs
from weightkit.cli.printing import echo, printing_warnings, section

if TYPE_CHECKING:
    from weightkit.deployment import TableModel
    from weightkit.deployment.evaluation import Evaluation

_MOST_IMPORTANCES = 10
_MOST_SOURCES = 5


@grouped
def fit(
    flags: TableFlags,
    out: Annotated[Path, option("MODEL", "The model file to write.")],
    scheme: Annotated[
        str | None, option("NAME_OR_FILE", "Fit this scheme, and not the automatic estimator.")
    ] = None,
    learner: LearnerName = None,
    rounds: Rounds = None,
    source_model: Annotated[
        Path | None,
        option("MODEL", "Transfer from this model or skops file. TABLE may then be the target alone."),
    ] = None,
    trust: Trust = None,
    evaluate: Annotated[
        bool, switch("--evaluate", "Estimate the error on held-out rows, by five more fits.")
    ] = False,
    report: Annotated[Path | None, option("HTML", "Also write a report.")] = None,
    seed: Seed = 0,
    jobs: Jobs = 1,
) -> None:
    """Fit a model on a table, and save it. If the table has domains, say whether the source helped."""
    from weightkit.cli import models
    from weightkit.core import SchemeError
    from weightkit.core.writing import all_or_nothing, write_atomically
    from weightkit.deployment import TableModel, evaluation, save_model, source
    from weightkit.deployment.report import html_report
    from weightkit.deployment.storage import types_needing_consent
    from weightkit.estimators.protocol import final_step

    chosen = models.named_schemes([scheme] if scheme else [])
    inputs = [*flags.files(), *models.scheme_files(chosen), source_model]
    check_outputs({"--out": out, "--report": report}, inputs)
    if len(chosen) > 1:
        raise SchemeError("fit takes one --scheme. To score several, use compare.")
    if source_model and (scheme or learner):
        raise SchemeError(
            "--source-model is for the automatic estimator, so leave out --scheme and --learner."
        )
    with printing_warnings() as warnings:
        if source_model:
            stored = source.load_source(source_model, trust or ())
            table = flags.read(default_task=models.task_of(stored.estimator), source_schema=stored.schema)
            frozen, trusted_in_source = source.freeze_source(stored, table), set(stored.trusted)
        else:
            table = flags.read(default_task=models.task_for(chosen))
            frozen, trusted_in_source = None, set()
        if chosen:
            [(name, own)] = chosen.items()
            estimator = models.for_scheme(name, own, learner, table, rounds)
        else:
            estimator = models.automatic(learner, table, rounds, n_jobs=jobs, source_model=frozen)
        final_step(estimator).set_params(random_state=seed)
        model = TableModel(estimator).fit(table)
    _print_findings(model)
    scores = None
    if evaluate:
        scores = evaluation.evaluate(estimator, table, seed)
        _print_evaluation(scores)
    with all_or_nothing():
        save_model(model, out)
        if report:
            write_atomically(report, html_report(model, table, scores, warnings))
    echo(f"Model: {out}")
    if flags.checked or flags.checks:
        echo(
            "Note: the model predicts from the features alone, and does not read the cheap labels in "
            f"{table.label!r}. To correct tomorrow's cheap labels, add their rows at the end of this table, "
            "and run `weightkit audit` on it with the same checks and --out."
        )
    if needed := sorted({*types_needing_consent(out), *trusted_in_source}):
        echo(f"Note: to open it, pass {' '.join(f'--trust {name}' for name in needed)}")
    if report:
        echo(f"Report: {report}")


def _check_coverage(coverage: float | None) -> float | None:
    if coverage is not None and not 0 < coverage < 1:
        raise typer.BadParameter("Pass a share between 0 and 1, such as 0.9.")
    return coverage


@grouped
def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file that `weightkit fit` wrote.")],
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="CSV, .xlsx or .parquet.")],
    out: Annotated[Path, option("CSV", "The file of predictions to write.")],
    flags: FileFlags,
    keep: Keep = None,
    coverage: Annotated[
        float | None, option("P", "Of a regression's intervals. Default: 0.9.", callback=_check_coverage)
    ] = None,
    trust: Trust = None,
) -> None:
    """Predict each row of a table with a saved model, reading its columns as they were read in fitting."""
    from weightkit.core import FormatError
    from weightkit.deployment import load_model
    from weightkit.deployment.predictions import write_predictions

    check_outputs({"--out": out}, [model, table])
    check_csv_name("--out", out)
    with printing_warnings():
        loaded = load_model(model, trusted=trust or ())
        if coverage and not hasattr(loaded, "predict_interval"):
            raise FormatError(
                f"{model} gives no intervals: only an automatic regression does. Leave out --coverage."
            )
        n_rows, notes = write_predictions(
            loaded, table, out, keep=keep or (), coverage=coverage or 0.9, **flags.options()
        )
    echo(*(f"Note: {note}" for note in notes), f"Wrote {n_rows:,} predictions of {loaded.label_!r} to {out}.")


def show_model(path: Path, trust: Sequence[str]) -> None:
    """Describe a model file."""
    from weightkit.deployment import load_model
    from weightkit.deployment.report import describe_column, headline
    from weightkit.deployment.storage import read_file, read_manifest

    with printing_warnings():
        model, manifest = load_model(path, trusted=trust), read_manifest(read_file(path), path)
    echo(headline(model))
    if model.task_ == "classification":
        echo(f"Classes: {', '.join(map(str, model.classes_))}.")
    echo("")
    _print_findings(model)
    schema = model.schema_
    section(
        "The columns that predict needs",
        [(column.name, describe_column(column)) for column in schema.columns],
    )
    packages = ", ".join(f"{name} {version}" for name, version in manifest["packages"].items())
    echo(
        f"Numbers are written as in 1{schema.thousands}234{schema.decimal}5.",
        f"A model file of version {manifest['version']}, written with {packages}.",
    )


def _print_findings(model: "TableModel") -> None:
    from weightkit.deployment.report import verdict

    echo(verdict(model), *_notes_on_scales(model), "")
    ranked = list(model.importances_.items())[:_MOST_IMPORTANCES]
    section("The columns that matter", [(name, f"{share:4.0%}") for name, share in ranked if share >= 0.005])


def _notes_on_scales(model: "TableModel") -> list[str]:
    """Return a note for each factor that some source's labels were multiplied by."""
    from weightkit.estimators.protocol import final_step

    sources: dict[float, list[str]] = {}
    for name, factor in getattr(final_step(model.estimator_), "source_scales_", {}).items():
        if factor != 1:
            sources.setdefault(factor, []).append(repr(name))
    notes = []
    for factor, names in sources.items():
        listed = ", ".join(names[:_MOST_SOURCES])
        if len(names) > _MOST_SOURCES:
            listed += f" and {len(names) - _MOST_SOURCES:,} more"
        if factor:
            outcome = f"are on another scale than the target's, and were multiplied by {factor:.3g}"
        else:
            outcome = "were set aside: they would drown the target's, and no one factor converts them"
        notes.append(f"Note: the labels of {listed} {outcome}. Check their units.")
    return notes


def _print_evaluation(evaluation: "Evaluation") -> None:
    from weightkit.deployment.report import figure

    rows = [("", "model", "90% interval", "constant")]
    for metric, model, low, high, constant in evaluation.scores.itertuples():
        rows.append((metric, figure(model), f"{figure(low)} to {figure(high)}", figure(constant)))
    section("The error on held-out rows", rows)
    echo(evaluation.method, "")

"""Describing a fitted model: in lines of text, and as one self-contained web page."""

from typing import Any

from weightkit.deployment.evaluation import Evaluation
from weightkit.deployment.model import TableModel
from weightkit.deployment.storage import installed_versions
from weightkit.estimators.protocol import final_step
from weightkit.reporting import render
from weightkit.tables import Column, Table


def headline(model: TableModel) -> str:
    """Return what the model predicts, and what it was fitted on."""
    if model.target_ is None:
        return f"A model of {model.label_!r}, fitted on {model.n_target_:,} rows."
    return (
        f"{type(final_step(model.estimator_)).__name__} of {model.label_!r} for the target "
        f"{model.target_!r}, fitted on {model.n_target_:,} target rows and {model.n_source_:,} source rows."
    )


def verdict(model: TableModel) -> str:
    """Return whether the source helped, if the estimator found that out; with no domains, what was fitted."""
    step: Any = final_step(model.estimator_)
    if model.target_ is None:
        return _describe_fit(step)
    if hasattr(step, "report_"):
        return str(step.report_)
    rules = (
        f"The scheme's rules: {', '.join(step.scheme_.rules) or 'none'}. " if hasattr(step, "scheme_") else ""
    )
    return f"{rules}This fit gives no verdict on whether the source helps; `weightkit compare` does."


def _describe_fit(step: Any) -> str:
    if hasattr(step, "report_"):
        ranked = sorted(step.report_.kind_weights.items(), key=lambda item: -item[1])
        shares = ", ".join(f"{kind} {weight:.0%}" for kind, weight in ranked if weight >= 0.005)
        return f"The weight of each kind of model: {shares}."
    if not hasattr(step, "scheme_"):
        return f"The estimator is {type(step).__name__}."
    if not step.scheme_.rules:
        return "The scheme has no rules."
    return f"The scheme's rules: {', '.join(step.scheme_.rules)}. `weightkit ablate` tells whether they help."


def figure(value: float) -> str:
    """Return a score with three significant digits, and no exponent where it is large."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}"


def describe_column(column: Column) -> str:
    """Return what a later table's column must hold."""
    if column.type == "category":
        names = [f"{name:.24}" for name in column.categories]
        more = f" and {len(names) - 5} more" if len(names) > 5 else ""
        text = f"categories ({', '.join(names[:5])}{more})"
    elif column.type == "date":
        text = f"dates ({' or '.join([*column.date_formats, 'year-month-day'])})"
    else:
        text = "text" if column.type == "text" else "numbers"
    return text + (f"; also missing: {', '.join(column.missing)}" if column.missing else "")


def html_report(model: TableModel, table: Table, evaluation: Evaluation | None, warnings: list[str]) -> str:
    """Return the page that ``weightkit fit --report`` writes."""
    return render(
        "deployment/templates/report.html",
        model=model,
        figure=figure,
        table=table,
        headline=headline(model),
        verdict=verdict(model),
        report=getattr(final_step(model.estimator_), "report_", None),
        evaluation=evaluation,
        warnings=warnings,
        versions=installed_versions(),
    )

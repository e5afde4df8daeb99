"""A study as one self-contained web page."""

import base64
import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import jinja2
from matplotlib import rc_context
from matplotlib.figure import Figure

from weightkit.studies.presenting import multi_task_plots, multi_task_text, plots, text
from weightkit.studies.statistics.across_tasks import AcrossTasks
from weightkit.studies.statistics.analysis import Analysis

templates = jinja2.Environment(
    loader=jinja2.PackageLoader("weightkit.studies.presenting"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.globals["text"] = text


def single_task_page(analyses: Sequence[Analysis], **context: Any) -> str:
    """Return the report of a study of one task."""
    return templates.get_template("single_task.html").render(
        task=analyses[0].plan,
        sections=[(analysis, _pictures(analysis)) for analysis in analyses],
        curves=inline_image(partial(plots.learning_curves, analyses)) if len(analyses) > 1 else None,
        **context,
    )


def multi_task_page(parts: Mapping[str, AcrossTasks], **context: Any) -> str:
    """Return the report of a study of many tasks, with a part for each kind of task or one for all."""
    sections = []
    for kind, results in parts.items():
        has_gains = results.summary["reading"].astype(bool).any()
        pictures = {
            "ranks": inline_image(partial(multi_task_plots.critical_differences, results)),
            "effects": len(results.effects) and inline_image(partial(multi_task_plots.effects, results)),
            "gains": has_gains and inline_image(partial(multi_task_plots.gains, results)),
        }
        sections.append((kind, results, pictures))
    return templates.get_template("multi_task.html").render(
        sections=sections, tables=multi_task_text, **context
    )


def _pictures(analysis: Analysis) -> dict[str, Any]:
    plan, flow = analysis.plan, analysis.flow(analysis.verdict.method)
    families = list(dict.fromkeys(method.family for method in plan.models))
    # One picture holds every model's curve, but a heat map holds one model.
    n_params = len(plan.models[0].params)
    swept: Sequence[str | None] = families if n_params == 2 else [None] * n_params
    return {
        "effects": inline_image(partial(plots.effects, analysis)) if plan.rules else None,
        "sweeps": [inline_image(partial(plots.sweep, analysis, family)) for family in swept],
        "scores": inline_image(partial(plots.scores, analysis)) if plan.models[0].baselines else None,
        "flow": None if flow.empty else inline_image(partial(plots.weight_flow, flow)),
    }


def inline_image(draw: Callable[[Figure], object]) -> str:
    """Return a plot as an image address. Its text stays text, so the browser's fonts show any script."""
    image = io.BytesIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "weightkit"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure()
        draw(figure)
        figure.savefig(image, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()

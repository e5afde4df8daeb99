"""A study as one self-contained web page, and as a notebook's output."""

import base64
import io
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jinja2
import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure

from weightkit.studies import plots, wording
from weightkit.studies.analysis import Analysis

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("weightkit.studies"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals["wording"] = wording
_MOST_FAILURES = 20


def page(analyses: Sequence[Analysis], failures: pd.DataFrame, heard: pd.DataFrame, notes: str) -> str:
    """Return the whole report."""
    design = analyses[0].design
    return _templates.get_template("report.html").render(
        design=design,
        sections=[(analysis, _pictures(analysis)) for analysis in analyses],
        curves=_picture(partial(plots.learning_curves, analyses)) if len(analyses) > 1 else None,
        troubles=wording.troubles(failures, heard, design.n_fits),
        failures=failures.drop_duplicates(["method", "error"]).set_index("method").head(_MOST_FAILURES),
        warnings=heard.set_index("fits")[["message"]],
        notes=notes,
    )


def fragment(analyses: Sequence[Analysis], failures: pd.DataFrame, heard: pd.DataFrame) -> str:
    """Return the findings and the main tables, to sit inside another page."""
    design = analyses[0].design
    troubles = wording.troubles(failures, heard, design.n_fits)
    return _templates.get_template("notebook.html").render(
        design=design, analyses=analyses, troubles=troubles
    )


def _pictures(analysis: Analysis) -> dict[str, Any]:
    design, flow = analysis.design, analysis.flow(analysis.verdict.method)
    families = dict.fromkeys(method.family for method in design.models)
    # One picture holds every model's curve, but a heat map holds one model.
    swept: Sequence[str | None] = list(families) if len(design.models[0].params) == 2 else [None]
    return {
        "effects": _picture(partial(plots.effects, analysis)) if design.rules else None,
        "sweeps": [
            _picture(partial(plots.sweep, analysis, family)) for family in swept if design.kind == "sweep"
        ],
        "scores": _picture(partial(plots.scores, analysis)),
        "flow": None if flow.empty else _picture(partial(plots.weight_flow, flow)),
    }


def _picture(draw: Callable[[Figure], object]) -> str:
    """Return a plot as an image address. Its text stays text, so the browser's fonts show any script."""
    image = io.BytesIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "weightkit"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure()
        draw(figure)
        figure.savefig(image, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()

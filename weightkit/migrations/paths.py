"""Where the classes that a release stored are today."""

_OLD_RECORD = "weightkit.migrations.records:OldRecord"

MOVED: dict[str, dict[str, str]] = {
    "weightkit.core.level": {"_State": "weightkit.core.level:LevelState"},
    "weightkit.core.plain": {"OneClass": "weightkit.engine.adapter.classes:OneClass"},
    "weightkit.estimators.auto.readings": {"Readings": "weightkit.estimators.auto.calibration:Sharpening"},
    "weightkit.estimators.residual.features": {
        "SmoothFeatures": "weightkit.learners.smooth_features:SmoothFeatures"
    },
    "weightkit.schemes.own": {"weightkit_blend": "weightkit.schemes:weightkit_blend"},
    "weightkit.studies.analysis": {"Analysis": _OLD_RECORD, "Verdict": "weightkit.studies:Verdict"},
    "weightkit.studies.intervals": {"Estimate": "weightkit.studies.statistics.intervals:Estimate"},
    "weightkit.studies.records": dict.fromkeys(["Design", "Method", "Outcome"], _OLD_RECORD),
    "weightkit.studies.shifts.plan": {"Plan": "weightkit.studies.shifts.methods:BenchSetup"},
    "weightkit.tables.cells": {"Column": "weightkit.tables.values.cells:Column"},
    "weightkit.tables.encoding": {
        name: f"weightkit.tables.encoding.encoder:{name}"
        for name in ["TableEncoder", "_Categories", "_Dates", "_Empty", "_Number", "_Scaler", "_Text"]
    },
    "weightkit.tables.schema": {"Schema": "weightkit.tables.reading.schema:Schema"},
    "weightkit.tables.training": {"Table": "weightkit.tables.reading.table:Table"},
    "weightkit.utils.smooth_features": {
        "SmoothFeatures": "weightkit.learners.smooth_features:SmoothFeatures"
    },
}
"""For each module that a release stored things under: where those that left it are, as ``module:name``."""


def current_path(path: str) -> str:
    """Return today's ``module.name`` of what a release stored as `path`."""
    module, _, name = path.rpartition(".")
    moved_to = MOVED.get(module, {}).get(name)
    return path if moved_to is None else current_path(moved_to.replace(":", "."))

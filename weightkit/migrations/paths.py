"""Where the classes that a release stored are today."""

_OLD_RECORD = "weightkit.migrations.records:OldRecord"

MOVED: dict[str, dict[str, str]] = {
    "weightkit.core.level": {"_State": "weightkit.core.level:LevelState"},
    "weightkit.core.plain": {"OneClass": "weightkit.engine.adapter.classes:OneClass"},
    "weightkit.estimators.auto.readings": {"Readings": "weightkit.estimators.auto.calibration:Sharpening"},
    "weightkit.estimators.residual.features": {
        "SmoothFeatures": "weightkit.learners.smooth_features:SmoothFeatures"
    },
    "weightkit.estimators.reweighter": {"_GivenMember": "weightkit.engine.fitter:Fitter"},
    "weightkit.schemes.own": {"weightkit_blend": "weightkit.schemes:weightkit_blend"},
    "weightkit.studies.analysis": {"Analysis": _OLD_RECORD, "Verdict": "weightkit.studies:Verdict"},
    "weightkit.studies.intervals": {"Estimate": "weightkit.studies.statistics.intervals:Estimate"},
    "weightkit.studies.records": dict.fromkeys(["Design", "Method", "Outcome"], _OLD_RECORD),
    "weightkit.studies.shifts.plan": {"Plan": "weightkit.studies.shifts.methods:BenchSetup"},
    "weightkit.tables.cells": {"Column": "weightkit.tables.values.cells:Column"},
    "weightkit.tables.encoding": {
        "TableEncoder": "weightkit.tables.encoding.encoder:TableEncoder",
        "_Categories": "weightkit.tables.encoding.column_encoders:CategoryEncoder",
        "_Dates": "weightkit.tables.encoding.column_encoders:DateEncoder",
        "_Empty": "weightkit.tables.encoding.column_encoders:EmptyEncoder",
        "_Number": "weightkit.tables.encoding.column_encoders:NumberEncoder",
        "_Scaler": "weightkit.tables.encoding.scaler:Scaler",
        "_Text": "weightkit.tables.encoding.column_encoders:TextEncoder",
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

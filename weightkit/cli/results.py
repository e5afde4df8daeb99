"""Showing a finished study, and keeping it."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from weightkit.studies import MultiTaskStudy, Study


@contextmanager
def troubles_told_once() -> Iterator[None]:
    """Silence a study's warning about its fits, which its printed form repeats."""
    from weightkit.core import TransferWarning

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", TransferWarning)
        yield


def write_report(study: "Study | MultiTaskStudy", folder: Path) -> None:
    """Add the report to a saved study's folder, and say where it is."""
    typer.echo(f"\nReport: {study.report(folder / 'report.html')}\nScores: {folder / 'scores.csv'}")

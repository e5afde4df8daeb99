"""Printing results and warnings, which may hold anything that was in a user's table."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import typer


def printable(text: str) -> str:
    """Spell out the characters that would command a terminal, but for line breaks."""
    return "".join(each if each.isprintable() or each == "\n" else repr(each)[1:-1] for each in text)


def echo(*lines: str, err: bool = False) -> None:
    """Print lines as plain text."""
    typer.echo(printable("\n".join(lines)), err=err)


def section(title: str, rows: Sequence[tuple[str, ...]]) -> None:
    """Print aligned columns under a title, unless there are no rows."""
    if rows:
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        typer.secho(title, bold=True)
        echo(*("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows), "")


@contextmanager
def printing_warnings() -> Iterator[list[str]]:
    """Print each warning of the block once, without its place in the code. The list is filled on leaving."""
    from weightkit.core import TransferWarning

    messages: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", TransferWarning)
        try:
            yield messages
        finally:
            messages += dict.fromkeys(str(each.message) for each in caught)
            for message in messages:
                echo(f"Warning: {message}", err=True)


def silencing_study_warnings() -> AbstractContextManager[object]:
    """Silence a study's warning about its fits, which its printed form repeats."""
    from weightkit.core import TransferWarning

    return warnings.catch_warnings(action="ignore", category=TransferWarning)


def echo_study_files(folder: Path) -> None:
    """Say where a saved study's report and scores are."""
    echo("", f"Report: {folder / 'report.html'}", f"Scores: {folder / 'scores.csv'}")

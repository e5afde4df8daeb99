"""A study's folder: ``manifest.json``, one line for each fit, and ``scores.csv`` for other programs.

Reading parses JSON and nothing else: it builds no scheme, imports nothing and unpickles nothing.
"""

import csv
import json
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import attrs
import cattrs
import pandas as pd
from cattrs.preconf.json import make_converter
from filelock import FileLock, Timeout

from weightkit.core import FormatError
from weightkit.core.writing import escape_formula, write_together
from weightkit.migrations.study_folders import stored_plan
from weightkit.studies.planning.checks import check_outcome, check_plan
from weightkit.studies.planning.fingerprint import fingerprint
from weightkit.studies.planning.records import Key, Outcome, Plan, score_table
from weightkit.studies.rescoring import led_by

FORMAT, VERSION = "weightkit study", 3
MANIFEST, SCORES, LOCK = "manifest.json", "scores.csv", ".weightkit-lock"
LARGEST_MANIFEST, LARGEST_FITS = 32 * 2**20, 256 * 2**20

_converter = make_converter(omit_if_default=True)


@attrs.frozen
class Manifest:
    """It names the file of fits that belongs to it, so replacing it switches to another study at once."""

    version: int
    plan: Plan
    fits: str = attrs.field(validator=attrs.validators.matches_re(r"fits-[0-9a-f]{12}\.jsonl"))
    notes: str = ""


def make_folder(folder: Path) -> None:
    """Make a folder for results, unless it is there."""
    with _reported("write", folder):
        folder.mkdir(parents=True, exist_ok=True)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make the folder, and keep other writers out of it. The system frees the lock if the process dies."""
    lock = FileLock(folder / LOCK)
    make_folder(folder)
    with _reported("write", folder):
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise FormatError(
                f"Another study is writing to {folder}. Wait until it ends, or choose another folder."
            ) from None
    try:
        yield
    finally:
        with suppress(OSError):  # Windows cannot remove an open file; there, releasing it does.
            (folder / LOCK).unlink()
        lock.release()


def save(
    folder: Path, plan: Plan, outcomes: Collection[Outcome], notes: str, *, is_finished: bool = True
) -> Path:
    """Write a study to a `locked` folder, and return its file of fits. A failure changes nothing."""
    earlier = manifest_in(folder)
    manifest = Manifest(VERSION, plan, f"fits-{fingerprint(_converter.dumps(plan))[:12]}.jsonl", str(notes))
    files = {manifest.fits: "".join(map(_line, outcomes))}
    if is_finished:
        files[SCORES] = _csv(_all_scores(plan, outcomes))
    files[MANIFEST] = json.dumps(_document(manifest), indent=1) + "\n"
    with _reported("write", folder):
        write_together(folder, files)  # The manifest goes last.
        if earlier and earlier.fits != manifest.fits:
            (folder / earlier.fits).unlink(missing_ok=True)
    return folder / manifest.fits


def append(fits: Path, outcome: Outcome) -> None:
    """Add one fit to the file that `save` returned."""
    with _reported("write", fits), fits.open("a", encoding="utf-8") as file:
        file.write(_line(outcome))


def load(folder: Path) -> tuple[Plan, list[Outcome], str]:
    """Return a finished study's plan, outcomes and notes."""
    manifest = _read_manifest(folder / MANIFEST)
    plan, outcomes = manifest.plan, read_fits(folder, manifest)
    if len(outcomes) < plan.n_fits:
        raise FormatError(
            f"The study in {folder} is unfinished: it holds {len(outcomes)} of {plan.n_fits} fits. "
            "Run it again with the same folder to finish it."
        )
    return plan, [outcomes[key] for key in plan.fits()], manifest.notes


def to_plain_data(plan: Plan, outcomes: Iterable[Outcome]) -> dict[str, Any]:
    """Return the records as the builtins that a folder's JSON holds, for a pickle."""
    return {
        "plan": _converter.unstructure(plan),
        "outcomes": [_converter.unstructure(outcome) for outcome in outcomes],
    }


def from_plain_data(stored: dict[str, Any]) -> tuple[Plan, list[Outcome]]:
    """Undo `to_plain_data`. A field that the records have gained since takes its default."""
    return _converter.structure(stored["plan"], Plan), _converter.structure(stored["outcomes"], list[Outcome])


def _document(manifest: Manifest) -> dict[str, Any]:
    """Lay the manifest out with each distinct list of methods once, since most tasks share theirs."""
    document = {"format": FORMAT, **_converter.unstructure(manifest), "methods": []}
    for task in document["plan"]["tasks"]:
        if task["methods"] not in document["methods"]:
            document["methods"].append(task["methods"])
        task["methods"] = document["methods"].index(task["methods"])
    return document


def _all_scores(plan: Plan, outcomes: Collection[Outcome]) -> pd.DataFrame:
    """Return the table of scores, with a column ``score_<name>`` for each scorer that does not lead."""
    table = score_table(plan, outcomes)
    for name in dict.fromkeys(each.scoring for task in plan.tasks for each in task.other_scorers):
        scores = {each.key: each.score for each in led_by(name, plan, outcomes)[1]}
        table[f"score_{name}"] = pd.Series([scores.get(each.key) for each in outcomes], dtype=float)
    return table


def _csv(table: pd.DataFrame) -> str:
    """Return the table as CSV, with all text quoted and escaped."""
    safe = table.map(lambda cell: _escape(cell) if isinstance(cell, str) else cell)
    body = safe.to_csv(index=False, header=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    return safe.head(0).to_csv(index=False, lineterminator="\n") + body


def _escape(text: str) -> str:
    # A leading apostrophe is doubled, so that dropping one always gives the text back.
    return f"'{text}" if text.startswith("'") else escape_formula(text)


def _line(outcome: Outcome) -> str:
    return _converter.dumps(outcome, separators=(",", ":")) + "\n"


def manifest_in(folder: Path) -> Manifest | None:
    """Return the manifest of a folder about to be written to, unless a stranger's file would be lost."""
    if (folder / MANIFEST).exists():
        return _read_manifest(folder / MANIFEST)
    if (folder / SCORES).exists():
        raise FormatError(f"{folder / SCORES} belongs to no study, and would be lost. Choose another folder.")
    return None


def _read_manifest(path: Path) -> Manifest:
    with _reported("read", path):
        document = json.loads(_read(path, LARGEST_MANIFEST))
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise ValueError("it is not the manifest of a weightkit study")
        version = document.get("version")
        if isinstance(version, int) and version > VERSION:
            raise FormatError(
                f"{path} has format version {version}, and this weightkit reads up to {VERSION}. "
                "Upgrade to a newer weightkit."
            )
        if version not in range(1, VERSION + 1):
            raise ValueError(f"its format version is {version!r:.20}")
        document["plan"] = stored_plan(document)
        manifest = _converter.structure(document, Manifest)
        check_plan(manifest.plan)
        return manifest


def read_fits(folder: Path, manifest: Manifest) -> dict[Key, Outcome]:
    """Return the fits that the folder holds so far."""
    tasks = {task.name: task for task in manifest.plan.tasks}
    planned = {key: tasks[key.task] for key in manifest.plan.fits()}
    outcomes = {}
    with _reported("read", folder / manifest.fits):
        # What follows the last newline is nothing, or a line that a kill cut short.
        lines: list[str] = _read(folder / manifest.fits, LARGEST_FITS).split("\n")[:-1]
        for line in lines:
            outcome = _converter.loads(line, Outcome)
            check_outcome(outcome, planned.get(outcome.key))
            outcomes[outcome.key] = outcome
    return outcomes


def _read(path: Path, largest: int) -> str:
    if path.stat().st_size > largest or not path.is_file():
        raise ValueError(f"it must be a plain file of at most {largest // 2**20} MB")
    return path.read_text(encoding="utf-8")


@contextmanager
def _reported(action: str, path: Path) -> Iterator[None]:
    """Turn whatever goes wrong with a file into one clear error."""
    try:
        yield
    except FormatError:
        raise
    except (OSError, ValueError, TypeError, LookupError, RecursionError, cattrs.BaseValidationError) as error:
        cause = str(error)
        cure = "Restore it, or choose another folder."
        if isinstance(error, cattrs.BaseValidationError):
            cause = cattrs.transform_error(error)[0]
        elif isinstance(error, OSError):
            cause = error.strerror or cause
            cure = "Check the path and the disk."
        raise FormatError(f"Cannot {action} {path}: {cause:.200}. {cure}") from error

"""A study's folder: ``manifest.json``, one line for each fit, and ``scores.csv`` for other programs.

Reading parses JSON and nothing else: it builds no scheme, imports nothing and unpickles nothing.
"""

import csv
import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import attrs
import cattrs
import pandas as pd
from cattrs.preconf.json import make_converter

from weightkit.core import FormatError
from weightkit.studies.checks import check_design, check_outcome
from weightkit.studies.fingerprint import fingerprint
from weightkit.studies.records import Design, Key, Outcome

FORMAT, VERSION = "weightkit study", 1
MANIFEST, SCORES = "manifest.json", "scores.csv"
LARGEST_MANIFEST, LARGEST_FITS = 32 * 2**20, 256 * 2**20

_FORMULA = re.compile(r"^(?=\s*[=+\-@]|['\t\r])")
_converter = make_converter(omit_if_default=True)


@attrs.frozen
class _Manifest:
    """It names the file of fits that belongs to it, so replacing it switches to another study at once."""

    design: Design
    fits: str = attrs.field(validator=attrs.validators.matches_re(r"fits-[0-9a-f]{12}\.jsonl"))
    notes: str = ""


def save(
    folder: Path, design: Design, outcomes: Iterable[Outcome], notes: str, scores: pd.DataFrame | None
) -> Path:
    """Write a study, and return its file of fits. A failure leaves the folder's earlier study whole."""
    earlier = _manifest_in(folder)
    manifest = _Manifest(design, f"fits-{fingerprint(_converter.dumps(design))[:12]}.jsonl", str(notes))
    document = {"format": FORMAT, "version": VERSION, **_converter.unstructure(manifest)}
    files = {manifest.fits: "".join(map(_line, outcomes))}
    if scores is not None:
        files[SCORES] = _csv(scores)
    files[MANIFEST] = json.dumps(document, indent=1) + "\n"
    with _reported("write", folder):
        folder.mkdir(parents=True, exist_ok=True)
        # Nothing is moved in until everything is written, and the manifest goes last.
        with TemporaryDirectory(prefix=".weightkit-", dir=folder) as drafts:
            for name, text in files.items():
                with Path(drafts, name).open("wb") as file:
                    file.write(text.encode())
                    file.flush()
                    os.fsync(file.fileno())
            for name in files:
                Path(drafts, name).replace(folder / name)
        if earlier and earlier.fits != manifest.fits:
            (folder / earlier.fits).unlink(missing_ok=True)
    return folder / manifest.fits


def load(folder: Path) -> tuple[Design, list[Outcome], str]:
    """Return a finished study's design, outcomes and notes."""
    manifest = _read_manifest(folder / MANIFEST)
    design, outcomes = manifest.design, _read_fits(folder, manifest)
    if len(outcomes) < design.n_fits:
        raise FormatError(
            f"The study in {folder} is unfinished: it holds {len(outcomes)} of {design.n_fits} fits. "
            "Run it again with the same folder to finish it."
        )
    return design, [outcomes[key] for key in design.plan()], manifest.notes


def design_in(folder: Path) -> Design | None:
    """Return the design of the study in `folder`, if there is one."""
    manifest = _manifest_in(folder)
    return manifest.design if manifest else None


class Journal:
    """Writes each fit to a study's folder as it ends, and reads the fits back after a kill."""

    def __init__(self, folder: Path, design: Design, notes: str) -> None:
        """Begin the study, or pick it up. `finished` holds its fits so far; failed ones are tried again."""
        earlier = _manifest_in(folder)
        kept = _read_fits(folder, earlier) if earlier else {}
        self.finished = {key: outcome for key, outcome in kept.items() if outcome.error is None}
        if earlier and self.finished and (changed := _differences(earlier.design, design)):
            raise FormatError(
                f"{folder} holds a study that differs from this one in its {', '.join(changed)}. "
                "Resume it as it began, or choose another folder."
            )
        # Writing the fits afresh drops a last line that a kill cut short.
        self._path = save(folder, design, kept.values() if self.finished else [], notes, None)

    def add(self, outcome: Outcome) -> None:
        """Append one fit."""
        with _reported("write", self._path), self._path.open("a", encoding="utf-8") as file:
            file.write(_line(outcome))


def _csv(table: pd.DataFrame) -> str:
    """Quote all text, with an apostrophe before any that a spreadsheet would run, or that begins with one."""
    safe = table.map(lambda cell: _FORMULA.sub("'", cell) if isinstance(cell, str) else cell)
    body = safe.to_csv(index=False, header=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    return safe.head(0).to_csv(index=False, lineterminator="\n") + body


def _line(outcome: Outcome) -> str:
    return _converter.dumps(outcome, separators=(",", ":")) + "\n"


def _differences(earlier: Design, design: Design) -> list[str]:
    def compared(each: Design) -> dict[str, Any]:
        return {
            **each.fingerprints,
            "methods": [method.name for method in each.methods],
            "n_labelled": each.n_labelled,
            "repeats": len(each.seeds),
            "seed": each.seed,
            **{f"version of {name}": each.versions.get(name) for name in ("weightkit", "scikit-learn")},
        }

    before = compared(earlier)
    return [name for name, value in compared(design).items() if before.get(name) != value]


def _manifest_in(folder: Path) -> _Manifest | None:
    """Return the manifest of a folder about to be written to, unless a stranger's file would be lost."""
    if (folder / MANIFEST).exists():
        return _read_manifest(folder / MANIFEST)
    if (folder / SCORES).exists():
        raise FormatError(f"{folder / SCORES} belongs to no study, and would be lost. Choose another folder.")
    return None


def _read_manifest(path: Path) -> _Manifest:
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
        if version != VERSION:
            raise ValueError(f"its format version is {version!r:.20}")
        manifest = _converter.structure(document, _Manifest)
        check_design(manifest.design)
        return manifest


def _read_fits(folder: Path, manifest: _Manifest) -> dict[Key, Outcome]:
    outcomes, planned = {}, set(manifest.design.plan())
    with _reported("read", folder / manifest.fits):
        lines: list[str] = _read(folder / manifest.fits, LARGEST_FITS).split("\n")[:-1]
        for line in lines:
            outcome = _converter.loads(line, Outcome)
            check_outcome(outcome, manifest.design, planned)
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
    except (OSError, ValueError, TypeError, RecursionError, cattrs.BaseValidationError) as error:
        is_shape = isinstance(error, cattrs.BaseValidationError)
        cause = cattrs.transform_error(error)[0] if is_shape else getattr(error, "strerror", None) or error
        cure = (
            "Check the path and the disk."
            if isinstance(error, OSError)
            else "Restore it, or choose another folder."
        )
        raise FormatError(f"Cannot {action} {path}: {cause!s:.200}. {cure}") from error

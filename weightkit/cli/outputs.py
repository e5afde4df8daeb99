"""Refusing, before the work is done, an output that cannot be written or whose file is still needed."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

_NOT_CSV = (".xlsx", ".xlsm", ".xls", ".parquet", ".pq", ".tsv", ".json", ".gz", ".zip")


def check_outputs(outputs: Mapping[str, Path | None], inputs: Iterable[Path | None]) -> None:
    """Check the file of each flag that was given."""
    from weightkit.core import FormatError

    given = [(flag, path) for flag, path in outputs.items() if path is not None]
    _refuse_overwriting(given, inputs)
    for flag, path in given:
        if not os.path.isdir(path.parent):  # noqa: PTH112 - Path.is_dir raises on too long a name.
            raise FormatError(
                f"Cannot write {path}: there is no folder {path.parent}. Make it, or pass another {flag}."
            )


def check_folder(folder: Path | None, names: Iterable[str], inputs: Iterable[Path | None]) -> None:
    """Check the files that a command writes into the folder of --out, which it makes if need be."""
    if folder is not None:
        _refuse_overwriting([("--out", folder / name) for name in names], inputs)


def check_study_folder(folder: Path | None, inputs: Iterable[Path | None]) -> None:
    """Check the files of a stored study and its report."""
    from weightkit.studies.running import storage

    if folder is not None:
        fits = [path.name for path in folder.glob("fits-*.jsonl")]
        check_folder(folder, [storage.MANIFEST, storage.SCORES, storage.LOCK, *fits, "report.html"], inputs)


def check_csv_name(flag: str, path: Path | None) -> None:
    """Refuse a name that promises another format than CSV."""
    from weightkit.core import FormatError

    if path is not None and path.suffix.lower() in _NOT_CSV:
        raise FormatError(
            f"The rows are written as CSV. Pass {flag} {path.with_name(path.stem.removesuffix('.csv'))}.csv."
        )


def _refuse_overwriting(outputs: list[tuple[str, Path]], inputs: Iterable[Path | None]) -> None:
    from weightkit.core import FormatError

    needed = {path: "which this command needs" for path in inputs if path is not None}
    for flag, path in outputs:
        for other, use in needed.items():
            if _is_same_file(path, other):
                raise FormatError(f"{flag} {path} would overwrite {other}, {use}. Pass another path.")
        if os.path.exists(path) and not path.is_file():  # noqa: PTH110 - Path.exists raises on too long a name.
            raise FormatError(f"{flag} {path} is not a file. Pass a file's path.")
        needed[path] = f"which {flag} writes"


def _is_same_file(first: Path, second: Path) -> bool:
    try:
        return first.samefile(second)  # Also through a hard link, a mount, or another letter case.
    except OSError:  # One is yet to be written.
        return os.path.realpath(first) == os.path.realpath(second)

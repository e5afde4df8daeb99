"""Writing files so that a failure leaves the earlier ones whole, and so that text in them stays text."""

import os
import re
import secrets
import shutil
import zlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

from weightkit.core.errors import FormatError

Content: TypeAlias = str | bytes | Iterable[str]

_FORMULA = re.compile(r"\s*[-+=@＝＋－＠]|[\t\r]")


def write_atomically(path: str | os.PathLike[str], content: Content) -> None:
    """Replace the file at `path` in one step, or raise a `FormatError` and leave it as it was.

    A symbolic link is followed.
    """
    target = Path(os.path.realpath(path))
    try:
        write_together(target.parent, {target.name: content})
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise FormatError(
            f"Cannot write {path}: {cause}. Check that its folder exists and can be written to; "
            "any earlier file is unchanged."
        ) from error


def write_together(folder: Path, contents: Mapping[str, Content]) -> None:
    """Write a draft of every file, and only then move them into `folder`, in the order given.

    A name may begin with a new subfolder, which is moved in whole. Text is written as UTF-8, and an earlier
    file keeps its permissions. Drafts of the same names that a killed process left behind are removed.
    """
    # Not `tempfile`, whose files and folders only their owner can open.
    entries = dict.fromkeys(Path(name).parts[0] for name in contents)
    drafts = {entry: folder / f"{_draft_prefix(entry)}{secrets.token_hex(4)}" for entry in entries}
    try:
        for name, content in contents.items():
            entry, *inside = Path(name).parts
            draft = drafts[entry].joinpath(*inside)
            if inside:
                draft.parent.mkdir(parents=True, exist_ok=True)
            with draft.open("xb") as file:
                if (folder / name).exists():
                    shutil.copymode(folder / name, draft)
                for piece in [content] if isinstance(content, str | bytes) else content:
                    file.write(piece.encode() if isinstance(piece, str) else piece)
                file.flush()
                os.fsync(file.fileno())
        for entry, draft in drafts.items():
            draft.replace(folder / entry)
    finally:
        _remove(drafts.values())
    for entry in entries:
        _remove(folder.glob(f"{_draft_prefix(entry)}*"))


def _draft_prefix(name: str) -> str:
    """Return how the drafts of `name` begin. The name itself may be too long to add to."""
    return f".weightkit-{zlib.crc32(os.fsencode(name)):08x}-"


def _remove(drafts: Iterable[Path]) -> None:
    for draft in drafts:
        with suppress(OSError):  # It was moved into place, or is another user's.
            if draft.is_dir():
                shutil.rmtree(draft)
            else:
                draft.unlink()


def escape_formula(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text

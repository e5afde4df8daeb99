"""Writing files so that a failure leaves the earlier ones whole, and so that text in them stays text."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Mapping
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
    file keeps its permissions.
    """
    # A folder of their own lets the drafts be created with the user's usual permissions.
    with tempfile.TemporaryDirectory(prefix=".weightkit-", dir=folder) as drafts:
        for name, content in contents.items():
            draft = Path(drafts, name)
            draft.parent.mkdir(parents=True, exist_ok=True)
            with draft.open("wb") as file:
                for piece in [content] if isinstance(content, str | bytes) else content:
                    file.write(piece.encode() if isinstance(piece, str) else piece)
                file.flush()
                os.fsync(file.fileno())
            if (folder / name).exists():
                shutil.copymode(folder / name, draft)
        for entry in dict.fromkeys(Path(name).parts[0] for name in contents):
            Path(drafts, entry).replace(folder / entry)


def escape_formula(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text

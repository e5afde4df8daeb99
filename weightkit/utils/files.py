"""Writing a file so that a failure leaves the earlier one whole."""

import os
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from weightkit.core.errors import FormatError


def write_atomically(path: str | os.PathLike[str], content: str | bytes | Iterable[str]) -> None:
    """Replace the file at `path` in one step, or raise a `FormatError` and leave it as it was.

    Text is written as UTF-8. An earlier file keeps its permissions, and a symbolic link is followed.
    """
    target = Path(os.path.realpath(path))
    try:
        # A folder of its own lets the draft be created with the user's usual permissions.
        with tempfile.TemporaryDirectory(prefix=".weightkit-", dir=target.parent) as folder:
            draft = Path(folder, "draft")
            with draft.open("wb") as file:
                for piece in [content] if isinstance(content, str | bytes) else content:
                    file.write(piece.encode() if isinstance(piece, str) else piece)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise FormatError(
            f"Cannot write {path}: {cause}. Check that its folder exists and can be written to; "
            "any earlier file is unchanged."
        ) from error

"""Writing files so that a failure leaves the earlier ones whole, and so that text in them stays text."""

import os
import re
import secrets
import shutil
import stat
import sys
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import TypeAlias

from weightkit.core.errors import FormatError

if sys.platform != "win32":
    import fcntl

Content: TypeAlias = str | bytes | Iterable[str]

_FORMULA = re.compile(r"\s*[-+=@＝＋－＠]|[\t\r]")
_open_batch: ContextVar["_Batch"] = ContextVar("the drafts of all_or_nothing")


def write_atomically(path: str | os.PathLike[str], content: Content) -> None:
    """Replace the file at `path` in one step, or raise a `FormatError` and leave it as it was.

    A symbolic link is followed. Within `all_or_nothing`, the file is replaced when that block ends.
    """
    target = Path(os.path.realpath(path))
    with all_or_nothing(), _reporting_failure(path):
        _open_batch.get().draft(target.parent, target.name, content)


@contextmanager
def all_or_nothing() -> Iterator[None]:
    """Hold back the files of `write_atomically` until the block ends. If it fails, none is replaced."""
    if _open_batch.get(None) is not None:  # The outer block decides.
        yield
        return
    with _Batch() as batch:
        token = _open_batch.set(batch)
        try:
            yield
        finally:
            _open_batch.reset(token)
        with _reporting_failure(" and ".join(map(str, batch.drafts))):
            batch.move_into_place()


def write_together(folder: Path, contents: Mapping[str, Content]) -> None:
    """Write a draft of every file, and only then move them into `folder`, in the order given.

    A name may begin with a new subfolder, which is moved in whole. Text is written as UTF-8.
    """
    with _Batch() as batch:
        for name, content in contents.items():
            batch.draft(folder, name, content)
        batch.move_into_place()


class _Batch(ExitStack):
    """Drafts, each beside the file or the new folder that it is to become. Closing removes what is left."""

    def __init__(self) -> None:
        super().__init__()
        self.drafts: dict[Path, Path] = {}

    def draft(self, folder: Path, name: str, content: Content) -> None:
        entry, *inside = Path(name).parts
        target = folder / entry
        if target not in self.drafts:
            self.drafts[target] = self._new_draft(target, is_folder=bool(inside))
        draft = self.drafts[target].joinpath(*inside)
        draft.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            if (folder / name).exists():
                _copy_access(folder / name, draft)
            for piece in [content] if isinstance(content, str | bytes) else content:
                file.write(piece.encode() if isinstance(piece, str) else piece)
            file.flush()
            os.fsync(file.fileno())

    def move_into_place(self) -> None:
        """Replace every file. If that is cut short, put the earlier ones back."""
        with ExitStack() as undo:
            for target, draft in self.drafts.items():
                if len(self.drafts) > 1:
                    self._prepare_undo(target, undo)
                draft.replace(target)
            undo.pop_all()
        for target in self.drafts:
            _remove_abandoned_drafts(target)

    def _new_draft(self, target: Path, *, is_folder: bool) -> Path:
        # Not `tempfile`, whose files and folders only their owner can open.
        while True:
            draft = self._spare_name(target)
            if is_folder:
                draft.mkdir()
            else:
                draft.touch(exist_ok=False)
            with suppress(OSError):  # Where nothing can be locked, no draft is taken for abandoned either.
                self.enter_context(_locked(draft, exclusive=False))
            if draft.exists():  # Until it was locked, another run could take it for abandoned.
                return draft

    def _prepare_undo(self, target: Path, undo: ExitStack) -> None:
        if not os.path.lexists(target):
            undo.callback(_remove, target)
            return
        earlier = self._spare_name(target)
        with suppress(OSError):  # Not every file system has hard links.
            earlier.hardlink_to(target)
            undo.callback(earlier.replace, target)
            self.enter_context(_locked(earlier, exclusive=False))

    def _spare_name(self, target: Path) -> Path:
        path = target.with_name(f"{_draft_prefix(target)}{secrets.token_hex(4)}")
        self.callback(_remove, path)
        return path


def _draft_prefix(target: Path) -> str:
    """Return how the drafts of a file begin. Its name itself may be too long to add to."""
    return f".weightkit-{zlib.crc32(os.fsencode(target.name)):08x}-"


def _copy_access(earlier: Path, draft: Path) -> None:
    """Give a draft the group, mode and access list of the file that it replaces; and its owner, if we may."""
    wanted = earlier.stat()
    if sys.platform != "win32":
        with suppress(OSError):
            os.chown(draft, -1, wanted.st_gid)
            os.chown(draft, wanted.st_uid, -1)
    shutil.copystat(earlier, draft)
    if draft.stat().st_gid != wanted.st_gid:
        # We are not in that group. Ours must not gain its rights, so it gets those of everyone else.
        draft.chmod(wanted.st_mode & ~stat.S_IRWXG | (wanted.st_mode & stat.S_IRWXO) << 3)


@contextmanager
def _locked(draft: Path, *, exclusive: bool) -> Iterator[None]:
    """Lock a draft, or raise an `OSError`. The system frees the lock when its process dies."""
    if sys.platform == "win32":
        raise OSError("Windows cannot move a file that is held open.")
    descriptor = os.open(draft, os.O_RDONLY | os.O_NONBLOCK)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB if exclusive else fcntl.LOCK_SH)
        yield
    finally:
        os.close(descriptor)


def _remove_abandoned_drafts(target: Path) -> None:
    """Remove the drafts that a killed process left. A run that is still writing holds a lock on its own."""
    for draft in target.parent.glob(f"{_draft_prefix(target)}*"):
        with suppress(OSError), _locked(draft, exclusive=True):
            _remove(draft)


def _remove(path: Path) -> None:
    with suppress(OSError):  # It was moved into place, or is another user's.
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


@contextmanager
def _reporting_failure(path: object) -> Iterator[None]:
    try:
        yield
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise FormatError(
            f"Cannot write {path}: {cause}. Check that its folder exists and can be written to; "
            "any earlier file is unchanged."
        ) from error


def escape_formula(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text

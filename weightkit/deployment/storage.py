"""The model file: a skops archive, with one more member that gives its format and the packages' versions."""

import copy
import io
import json
import os
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import metadata
from pathlib import Path
from typing import Any, SupportsIndex

import numpy as np
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from weightkit.core import FormatError, TransferWarning, WeightkitError
from weightkit.core.writing import write_atomically
from weightkit.deployment.model import TableModel
from weightkit.deployment.trusted import untrusted
from weightkit.estimators.base import TransferEstimator
from weightkit.estimators.protocol import final_step
from weightkit.tables.values.names import as_strings

FORMAT_VERSION = 1
MAX_BYTES = 2**30
"""The most that a model file may hold, packed or unpacked."""
MAX_JSON_BYTES = 2**27
"""The most of that which may be JSON, since parsing it takes many times its size in memory."""

_MANIFEST, _OBJECTS = "weightkit.json", "schema.json"
_PACKAGES = ("weightkit", "scikit-learn", "numpy", "scipy", "pandas", "lightgbm", "skops")
_waiting: ContextVar[list[Callable[[tuple[str, ...]], None]]] = ContextVar("inner archives to open")


def save_model(model: TableModel, path: str | os.PathLike[str]) -> None:
    """Write a fitted `TableModel` to a model file. If that fails, an earlier file at `path` is left whole."""
    if not isinstance(model, TableModel):
        raise FormatError(
            f"save_model takes a TableModel, not {type(model).__name__}. Store that with skops.io.dump."
        )
    check_is_fitted(model)
    try:
        content = io.BytesIO(_archive(model))
    except Exception as error:  # skops has no common error for an object that it cannot store.
        raise FormatError(
            f"Cannot write {path}: skops cannot store this model ({error}). Use another learner."
        ) from error
    with zipfile.ZipFile(content, "a") as archive:
        archive.writestr(_MANIFEST, json.dumps({"version": FORMAT_VERSION, "packages": installed_versions()}))
        _check_size(archive, path)
    write_atomically(path, content.getvalue())


def _archive(model: Any) -> bytes:
    """Return a skops archive, in which an earlier transfer model that serves as the source is stored once."""
    import skops.io

    copies: dict[int, Any] = {}
    source = getattr(_transfer_step(model), "source_model", None)
    if isinstance(source, FrozenEstimator) and _transfer_step(source.estimator) is not None:
        packed = PackedSource(source.estimator)
        packed.content = np.frombuffer(_archive(source.estimator), np.uint8)
        copies[id(source)] = packed
    model = copy.deepcopy(model, copies)
    for part in copies.values():
        if isinstance(part, TransferEstimator):
            part.__dict__.pop("trace_", None)  # It is as large as the training rows times the rounds.
    return bytes(skops.io.dumps(model, compression=zipfile.ZIP_DEFLATED))


def _transfer_step(model: Any) -> TransferEstimator | None:
    step = final_step(model.estimator_ if isinstance(model, TableModel) else model)
    return step if isinstance(step, TransferEstimator) else None


class PackedSource(FrozenEstimator):
    """A frozen model that is stored as one array. skops repeats anything else for every reference to it."""

    def __getstate__(self) -> dict[str, Any]:
        return {"content": self.content}

    def __setstate__(self, state: dict[str, Any]) -> None:
        content, self.estimator = state["content"].tobytes(), None
        open_inner_archive(
            lambda trusted: self.set_params(estimator=load_archive(content, "The source model", trusted))
        )

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        return FrozenEstimator, (self.estimator,)


def load_model(path: str | os.PathLike[str], *, trusted: Iterable[str] = ()) -> TableModel:
    """Open a model file, without running any code from it.

    Parameters
    ----------
    path : path
    trusted : list of str
        The full names of the types to accept besides those that weightkit stores and the registered
        components. A refusal lists the types that need this consent.

    Raises
    ------
    FormatError
        If the file is damaged, too large or of a newer format, or holds a type that is not trusted.
    """
    content = read_file(path)
    model = load_archive(content, path, trusted) if read_manifest(content, path) else None
    if not isinstance(model, TableModel):
        raise FormatError(
            f"{path} is a skops file, but not a model that `weightkit fit` or save_model wrote."
        )
    return model


def installed_versions() -> dict[str, str]:
    """Return the versions of the packages whose objects a model holds."""
    return {name: metadata.version(name) for name in _PACKAGES}


def read_file(path: str | os.PathLike[str]) -> bytes:
    """Return a model file's bytes. It is read once, so that what is loaded is what was checked."""
    if not Path(path).is_file():
        raise FormatError(f"There is no model file {path}. Check the path.")
    with _refusing_damage(path):
        if Path(path).stat().st_size > MAX_BYTES:
            raise _too_large(path, MAX_BYTES)
        zipfile.ZipFile(path).close()  # Refuses a large file of another kind without reading it.
        return Path(path).read_bytes()


def read_manifest(content: bytes, path: object) -> dict[str, Any]:
    """Check an archive's size and format, and return its manifest, which is empty for plain skops."""
    with _refusing_damage(path):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            _check_size(archive, path)
            if _MANIFEST not in archive.namelist():
                archive.getinfo(_OBJECTS)
                return {}
            manifest = json.loads(archive.read(_MANIFEST))
        if manifest["version"] > FORMAT_VERSION:
            raise FormatError(
                f"{path} is a model file of version {manifest['version']}, which is newer than the version "
                f"{FORMAT_VERSION} that this weightkit reads. Upgrade weightkit."
            )
        return {"version": manifest["version"], "packages": dict(manifest["packages"])}


def load_archive(content: bytes, path: object, trusted: Iterable[str]) -> Any:
    """Return what a model file or a plain skops file holds, if its every type is trusted."""
    manifest, trusted = read_manifest(content, path), as_strings(trusted)
    import skops.io

    with _refusing_damage(path), _opening_inner_archives(trusted), warnings.catch_warnings():
        if manifest:
            warnings.simplefilter("ignore", InconsistentVersionWarning)  # It is given once, below.
        types = skops.io.get_untrusted_types(data=content)
        if refused := untrusted(set(types).difference(trusted)):
            raise FormatError(
                f"{path} holds types that weightkit does not know: {', '.join(refused)}. Loading them "
                "could run any code. If they come from a plugin, install it. If you trust the file, pass "
                "--trust NAME for each; in Python, trusted=[...]."
            )
        loaded = skops.io.loads(content, trusted=types)
    installed = metadata.version("scikit-learn")
    if (stored := manifest.get("packages", {}).get("scikit-learn", installed)) != installed:
        message = (
            f"{path} was fitted with scikit-learn {stored}, and this is {installed}. Fit it again to be sure."
        )
        warnings.warn(message, TransferWarning, stacklevel=3)
    return loaded


def types_needing_consent(path: str | os.PathLike[str]) -> list[str]:
    """Return the types that a model file cannot be opened without trusting, leaving its source aside."""
    import skops.io

    return untrusted(skops.io.get_untrusted_types(file=path))


def open_inner_archive(open_trusting: Callable[[tuple[str, ...]], None]) -> None:
    """Open an archive that a stored object holds, with the consent that its file is being opened with.

    It waits until that file is loaded, so that a long chain of them does not reach the recursion limit.
    """
    if (waiting := _waiting.get(None)) is None:
        open_trusting(())
    else:
        waiting.append(open_trusting)


@contextmanager
def _opening_inner_archives(trusted: tuple[str, ...]) -> Iterator[None]:
    waiting: list[Callable[[tuple[str, ...]], None]] = []
    token = _waiting.set(waiting)
    try:
        yield
    finally:
        _waiting.reset(token)
    for open_trusting in waiting:
        open_trusting(trusted)


@contextmanager
def _refusing_damage(path: object) -> Iterator[None]:
    try:
        yield
    except WeightkitError:
        raise
    except Exception as error:  # A damaged archive can fail anywhere in zipfile, json, NumPy or skops.
        raise FormatError(
            f"Cannot open {path}: it is truncated, damaged or not a model file ({error!s:.200}). Copy it "
            "again, or make it with `weightkit fit`. A pickle is never opened, since it could run code."
        ) from error


def _check_size(archive: zipfile.ZipFile, path: object) -> None:
    members = archive.infolist()
    if sum(member.file_size for member in members if member.filename.endswith(".json")) > MAX_JSON_BYTES:
        raise _too_large(path, MAX_JSON_BYTES)
    size = sum(member.file_size for member in members)
    for member in members:
        # A sparse matrix is an archive of its own.
        if size <= MAX_BYTES and member.filename.endswith(".npz"):
            with archive.open(member) as file, zipfile.ZipFile(file) as inner:
                size += sum(each.file_size for each in inner.infolist())
    if size > MAX_BYTES:
        raise _too_large(path, MAX_BYTES)


def _too_large(path: object, limit: int) -> FormatError:
    return FormatError(
        f"{path} is too large for a model file: unpacked, it is over the limit of {limit / 2**20:,.0f} MiB. "
        "Check that it is the right file, or fit a smaller model."
    )

"""Scheme files: TOML or JSON, by the file's suffix."""

import json
import os
import re
import tomllib
from collections import Counter
from pathlib import Path
from typing import Any

import tomli_w

from weightkit.core import FormatError
from weightkit.core.writing import write_atomically
from weightkit.registry.reading import MAX_BYTES, MAX_DEPTH, TOO_DEEP, scheme_from_dict, within
from weightkit.registry.registry import Registry
from weightkit.registry.writing import scheme_to_dict
from weightkit.scheme import Scheme

SUFFIXES = (".toml", ".json")

# tomllib takes time and memory quadratic in the parts of a dotted key, so it must not see a long one.
_KEY_PART = r"""\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_DEEP_KEY = re.compile(f"(?:{_KEY_PART}){{{MAX_DEPTH}}}")


def save_scheme(scheme: Scheme, path: str | os.PathLike[str], registry: Registry | None = None) -> None:
    """Write a scheme to a ``.toml`` or ``.json`` file. A failure leaves an earlier file whole.

    Every setting is written, so a later change of a default cannot alter the stored scheme.

    Parameters
    ----------
    scheme : Scheme
    path : path-like
    registry : Registry, optional
        Must hold every class in the scheme. The default has the built-ins and the installed plugins.

    Raises
    ------
    FormatError
        If the scheme would not read back as it is, or the file cannot be written.
    """
    with within(path):
        is_toml = _is_toml(path)
        document = scheme_to_dict(scheme, registry)
        text = tomli_w.dumps(document) if is_toml else json.dumps(document, indent=2) + "\n"
        _check_size(text.encode(errors="replace"))
    write_atomically(path, text)


def load_scheme(path: str | os.PathLike[str], registry: Registry | None = None) -> Scheme:
    """Read a scheme from a ``.toml`` or ``.json`` file, which can name registered components only.

    Parameters
    ----------
    path : path-like
    registry : Registry, optional
        Where names are looked up. The default has the built-ins and the installed plugins.

    Raises
    ------
    FormatError
        Names the file, the place in it and the fault.
    """
    with within(path):
        is_toml = _is_toml(path)
        try:
            with Path(path).open("rb") as file:
                content = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise FormatError(f"Cannot read it: {error.strerror}. Check the path.") from error
        _check_size(content)
        return scheme_from_dict(_parse(content, is_toml), registry)


def _is_toml(path: str | os.PathLike[str]) -> bool:
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise FormatError(f"The name of a scheme file must end in {' or '.join(SUFFIXES)}.")
    return suffix == ".toml"


def _check_size(content: bytes) -> None:
    if len(content) > MAX_BYTES:
        raise FormatError(f"It is larger than {MAX_BYTES:,} bytes, which is the limit for a scheme file.")


def _parse(content: bytes, is_toml: bool) -> Any:
    try:
        text = content.decode("utf-8-sig")
        is_too_deep = is_toml and _DEEP_KEY.search(text)
        if not is_too_deep:
            return tomllib.loads(text) if is_toml else json.loads(text, object_pairs_hook=_without_repeats)
    except RecursionError:
        raise FormatError(TOO_DEEP) from None
    except ValueError as error:
        raise FormatError(f"It is not valid {'TOML' if is_toml else 'JSON'} in UTF-8: {error}.") from error
    raise FormatError(TOO_DEEP)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(f"the key {key!r:.60} appears {count} times in one object")
    return dict(pairs)

"""Keep compiled kernels on disk, a file for each.

A file holds a SHA-256 checksum, the whole key and the machine code. Whatever is wrong with a file
or the folder costs a compilation and nothing else, so writers need no lock and no flush.
"""

import contextlib
import functools
import hashlib
import json
import os
import stat
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from crosstally._kernels.signatures import Signature

_SOURCES = Path(__file__).parent
_SUFFIX = ".crosstally-kernel"
_CHECKSUM_BYTES = hashlib.sha256().digest_size
# Several versions may share a folder, so only age shows that a file is of no more use.
_UNUSED_SECONDS = 30 * 24 * 3600
_UNRELATED_SETTINGS = (
    "NUMBA_CACHE_DIR",
    "NUMBA_DISABLE_JIT",
    "NUMBA_NUM_THREADS",
    "NUMBA_THREADING_LAYER",
)


def _source_stamps() -> list[tuple[str, int, int]]:
    try:
        statuses = [(x.name, x.stat()) for x in os.scandir(_SOURCES) if x.name.endswith(".py")]
    except OSError:
        return []
    return sorted((name, status.st_size, status.st_mtime_ns) for name, status in statuses)


# Taken before any kernel is imported. After an upgrade or an edit, the files no longer say what
# this process is running.
_STAMPS_AT_IMPORT = _source_stamps()


def key_for(kernel: str, signature: Signature, target: Sequence[str]) -> bytes | None:
    """Everything that decides the machine code, or None if that cannot be known."""
    try:
        return portable_key(kernel, signature, target, _compiler_versions())
    except ImportError:
        return None


def portable_key(
    kernel: str, signature: Signature, target: Sequence[str], compiler: Sequence[str] = ()
) -> bytes | None:
    """Without `compiler`, a key for code that any version of Numba may have made."""
    try:
        build = _build()
    except OSError:
        return None
    if not _STAMPS_AT_IMPORT or _source_stamps() != _STAMPS_AT_IMPORT:
        return None
    key = {"kernel": kernel, "signature": signature, "target": target, "compiler": compiler}
    return json.dumps(key | build).encode() + b"\n"


@functools.cache
def _compiler_versions() -> list[str]:
    from importlib.metadata import version

    return [f"{name} {version(name)}" for name in ("llvmlite", "numba", "numpy")]


@functools.cache
def _build() -> dict[str, object]:
    sources = hashlib.sha256()
    for name, size, _ in _STAMPS_AT_IMPORT:
        sources.update(f"{name} {size}\n".encode() + (_SOURCES / name).read_bytes())
    return {
        "sources": sources.hexdigest(),
        "python": [sys.implementation.cache_tag, object.__basicsize__, tuple.__basicsize__],
        "settings": {name: value for name, value in sorted(os.environ.items()) if is_setting(name)},
    }


def is_setting(variable: str) -> bool:
    """Whether this environment variable may change the code, as NUMBA_BOUNDSCHECK does."""
    return variable.startswith("NUMBA_") and variable not in _UNRELATED_SETTINGS


def file_name(key: bytes) -> str:
    return hashlib.sha256(key).hexdigest()[:32] + _SUFFIX


def packed(key: bytes, code: bytes) -> bytes:
    return hashlib.sha256(key + code).digest() + key + code


def unpacked(key: bytes, content: bytes) -> bytes | None:
    """The code in a file's content, if that is whole and has this key."""
    code = content[_CHECKSUM_BYTES + len(key) :]
    return code if content == packed(key, code) else None


def read(key: bytes) -> bytes | None:
    try:
        path = _folder() / file_name(key)
        with open(path, "rb") as file:
            code = unpacked(key, file.read()) if _is_trusted(os.fstat(file.fileno())) else None
    except OSError:
        return None
    with contextlib.suppress(OSError):
        os.utime(path)  # Marks it as in use.
    return code


def write(key: bytes, code: bytes) -> None:
    with contextlib.suppress(OSError):
        path = _folder() / file_name(key)
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        _prune(path.parent)
        draft = path.with_name(f"draft-{os.urandom(16).hex()}{_SUFFIX}")
        try:
            with open(draft, "xb", opener=functools.partial(os.open, mode=0o644)) as file:
                file.write(packed(key, code))
            os.replace(draft, path)
        finally:
            draft.unlink(missing_ok=True)


def _folder() -> Path:
    if chosen := os.environ.get("CROSSTALLY_CACHE_DIR"):
        return Path(chosen)
    if caches := os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME"):
        return Path(caches, "crosstally")
    try:
        return Path.home() / ".cache" / "crosstally"
    except RuntimeError as error:
        raise OSError("the user has no home folder") from error


def _is_trusted(status: os.stat_result) -> bool:
    """Whether no other user could have written the file, whose code will be run."""
    if not hasattr(os, "geteuid"):
        return True
    return status.st_uid in (os.geteuid(), 0) and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


@functools.cache
def _prune(folder: Path) -> None:
    """Delete old files, including the drafts of killed writers, once in a process."""
    for path in folder.glob(f"*{_SUFFIX}"):
        with contextlib.suppress(OSError):
            if time.time() - path.stat().st_mtime > _UNUSED_SECONDS:
                path.unlink()

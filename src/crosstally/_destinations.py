"""Write a file whole or not at all, and never over what a run has read."""

import contextlib
import os
import uuid
from collections.abc import Container
from pathlib import Path
from typing import Any

from crosstally._errors import InputError


def check_destination(path: Any, inputs: Container[str] = ()) -> Path:
    """`inputs` are real paths."""
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir() or (target.exists() and not target.is_file()):
        raise InputError(f"{path} cannot be written: it must be a file in an existing folder.")
    if str(target) in inputs:
        raise InputError(f"{path} is a log or a tally of this run, and would be overwritten.")
    return target


def write_atomically(path: Any, data: bytes) -> None:
    target = check_destination(path)
    draft = target.with_name(f".{uuid.uuid4().hex}.draft")
    try:
        with open(draft, "xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from error
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()

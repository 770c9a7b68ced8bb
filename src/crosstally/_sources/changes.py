"""Notice that a file was replaced or rewritten while it was being read."""

import os
import platform
from typing import Any, NamedTuple

from crosstally._errors import InputError


class Stamp(NamedTuple):
    """What a file system says about one version of a file."""

    size: int
    modified: int
    inode: int = 0
    device: int = 0
    host: str = ""

    @classmethod
    def of_path(cls, path: str) -> "Stamp":
        status = os.stat(path)
        return cls(
            status.st_size, status.st_mtime_ns, status.st_ino, status.st_dev, platform.node()
        )

    @classmethod
    def of_object(cls, info: Any) -> "Stamp":
        """In whole seconds, since a store's listing may be more precise than its other answers."""
        return cls(info.size, (info.mtime_ns or 0) // 10**9)

    def is_same_file(self, later: "Stamp") -> bool:
        """A worker on another host may number a shared folder's files differently."""
        return self.inode == later.inode or self.host != later.host


def changed(name: str) -> InputError:
    return InputError(
        f"{name} changed while it was being read, so the result could mix two versions. Run the "
        "command again when nothing rewrites the file, or score a copy."
    )

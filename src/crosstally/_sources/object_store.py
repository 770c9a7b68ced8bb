"""`s3://` paths, through pyarrow's filesystem and its usual credentials."""

import os
import re
from typing import Any

from crosstally._sources.changes import Stamp
from crosstally._sources.files import File, reading

SCHEME = "s3://"


def open_store(uri: str) -> tuple["ObjectStore", str]:
    """The store that a URI is in, and its path there."""
    path, *query = re.split(r"\?(?=\w+=)", uri.removeprefix(SCHEME), maxsplit=1)
    with reading(SCHEME + path):
        return ObjectStore(_filesystem(path.partition("/")[0], query)), path


class ObjectStore:
    """A folder is listed with all that is below it, since each request is slow."""

    def __init__(self, filesystem: Any) -> None:
        self._filesystem = filesystem
        self._infos: dict[str, Any] = {}
        self._names: dict[str, list[str]] = {}

    def names_in(self, folder: str) -> list[str]:
        from pyarrow import fs

        if folder not in self._names:
            names: dict[str, list[str]] = {folder: []}
            for info in self._filesystem.get_file_info(fs.FileSelector(folder, recursive=True)):
                self._infos[info.path] = info
                names.setdefault(info.path.rpartition("/")[0], []).append(info.base_name)
            self._names |= names
        return self._names[folder]

    def is_folder(self, path: str) -> bool:
        from pyarrow import fs

        info = self._info(path)
        return info is not None and info.type == fs.FileType.Directory

    def file(self, path: str) -> File | None:
        info = self._info(path)
        if info is None or not info.is_file:
            return None
        return File(SCHEME + path, info.size, path, self._filesystem, stamp=Stamp.of_object(info))

    def _info(self, path: str) -> Any:
        if path and path not in self._infos and path.rpartition("/")[0] not in self._names:
            self._infos[path] = self._filesystem.get_file_info(path)
        return self._infos.get(path)


def _filesystem(bucket: str, query: list[str]) -> Any:
    from pyarrow import fs

    region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
    endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
    if endpoint and not query:  # Given a bare URI, pyarrow may ask AWS for the bucket's region.
        return fs.S3FileSystem(region=region or "us-east-1", endpoint_override=endpoint)
    return fs.FileSystem.from_uri("?".join([SCHEME + bucket, *query]))[0]

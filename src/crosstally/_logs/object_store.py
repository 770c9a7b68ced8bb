"""`s3://` paths, through pyarrow's filesystem and its usual credentials."""

import fnmatch
import itertools
import os
import re
from typing import Any

from crosstally._logs.files import File, reading
from crosstally._logs.names import is_pattern

SCHEME = "s3://"


def stored_matches(uri: str) -> list[tuple[str, list[File] | File]]:
    """What a URI or a glob names: each match with its file, or with all the files below it."""
    from pyarrow import fs

    path, *query = re.split(r"\?(?=\w+=)", uri.removeprefix(SCHEME), maxsplit=1)
    segments = path.strip("/").split("/")
    prefix = "/".join(itertools.takewhile(lambda segment: not is_pattern(segment), segments))
    with reading(SCHEME + path):
        store = _filesystem(segments[0], query)
        infos = [store.get_file_info(prefix)]
        if not infos[0].is_file:
            infos = store.get_file_info(
                fs.FileSelector(prefix, allow_not_found=True, recursive=True)
            )
    found: dict[str, Any] = {}
    for info in sorted((info for info in infos if info.is_file), key=lambda info: info.path):
        file, parts = File(SCHEME + info.path, info.size, info.path, store), info.path.split("/")
        if _matches(parts, segments):
            found[file.name] = file
        elif "**" not in segments and _matches(parts[: len(segments)], segments):
            found.setdefault(SCHEME + "/".join(parts[: len(segments)]), []).append(file)
    return list(found.items())


def _filesystem(bucket: str, query: list[str]) -> Any:
    from pyarrow import fs

    region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
    endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
    if endpoint and not query:  # Given a bare URI, pyarrow may ask AWS for the bucket's region.
        return fs.S3FileSystem(region=region or "us-east-1", endpoint_override=endpoint)
    return fs.FileSystem.from_uri("?".join([SCHEME + bucket, *query]))[0]


def _matches(parts: list[str], segments: list[str]) -> bool:
    if segments[:1] == ["**"]:
        return any(_matches(parts[skip:], segments[1:]) for skip in range(len(parts) + 1))
    if not (parts and segments):
        return parts == segments
    return fnmatch.fnmatchcase(parts[0], segments[0]) and _matches(parts[1:], segments[1:])

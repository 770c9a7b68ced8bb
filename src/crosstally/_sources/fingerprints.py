"""Cheap fingerprints of a log's files, by which a merge tells that rows would count twice."""

import hashlib
from collections.abc import Iterator

from crosstally._sources.files import File, reading
from crosstally._sources.partitions import path_keys
from crosstally._sources.parts import Part, unwrapped

# Files up to this size are hashed whole.
_MOST_HASHED_BYTES = 1 << 22
# Two shards that are smaller than this may hold the same rows by chance.
_FEWEST_TELLING_BYTES = 1 << 12


def fingerprints_of(part: Part) -> Iterator[tuple[str, str]]:
    """Yield (fingerprint, file name). Parts that share a fingerprint hold the same rows.

    A large file is known by its path, size, time of change and both ends, so that two shards that
    differ only in the middle are never mistaken. A small file is known by all its bytes, so that a
    copy is found too. Values that come from the path, such as a run's name, tell copies apart.
    """
    file = getattr(unwrapped(part), "file", None)
    if not isinstance(file, File) or not file.path or not file.size:
        return
    with reading(file.name), file.open_random() as stream:
        if file.size <= _MOST_HASHED_BYTES:
            contents = stream.read()
            place = () if file.size >= _FEWEST_TELLING_BYTES else (file.path, _changed_at(file))
        else:
            ends = (0, file.size - _FEWEST_TELLING_BYTES)
            contents = b"".join(stream.read_at(_FEWEST_TELLING_BYTES, at) for at in ends)
            place = file.path, _changed_at(file)
    identity = repr((file.size, place, sorted(path_keys(part).items())))
    yield hashlib.sha256(identity.encode(errors="replace") + contents).hexdigest(), file.name


def _changed_at(file: File) -> int:
    from pyarrow import fs

    return int((file.store or fs.LocalFileSystem()).get_file_info(file.path).mtime_ns or 0)

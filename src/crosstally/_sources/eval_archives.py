"""The members of Inspect's `.eval` archives."""

import re
import struct
import zipfile
import zlib
from typing import Any

import pyarrow as pa

# What reading a damaged archive raises, besides OSError.
ARCHIVE_ERRORS = (zipfile.BadZipFile, zlib.error, struct.error, NotImplementedError, EOFError)
_ZSTANDARD = 93  # A zip method that Python reads only from 3.14.
_LOCAL_HEADER = struct.Struct("<26xHH")  # It ends with the lengths of a name and of extra fields.
# A sample is one member, or a folder in which sample.json lies beside chunks of its transcript.
_SAMPLE = re.compile(r"samples/(.*_epoch_\d+(/sample)?|[^/]*)\.json", re.DOTALL)


class Archive:
    """An open zip file with a header, and a member or a folder for each sample."""

    def __init__(self, raw: Any) -> None:
        self._raw = raw
        self._zip = zipfile.ZipFile(raw)
        # A sample that was written again stands under the same name, and the last counts.
        self.members = {member.filename: member for member in self._zip.infolist()}

    def header_name(self) -> str:
        """An evaluation that was killed has only the header that it started with."""
        for name in ("header.json", "_journal/start.json"):
            if name in self.members:
                return name
        raise zipfile.BadZipFile("it has no header.json")

    def sample_names(self) -> list[str]:
        return [name for name in self.members if _SAMPLE.fullmatch(name)]

    def metadata_name(self, sample_name: str) -> str | None:
        """The member with a chunked sample's metadata, if there is one."""
        name = sample_name.removesuffix("/sample.json") + "/metadata.json"
        return name if name in self.members else None

    def read(self, name: str) -> bytes:
        member, raw = self.members[name], self._raw
        if member.compress_type != _ZSTANDARD:
            return self._zip.read(member)
        raw.seek(member.header_offset)
        lengths = _LOCAL_HEADER.unpack(raw.read(_LOCAL_HEADER.size))
        raw.seek(member.header_offset + _LOCAL_HEADER.size + sum(lengths))
        text: bytes = pa.decompress(
            raw.read(member.compress_size), member.file_size, "zstd", asbytes=True
        )
        if zlib.crc32(text) != member.CRC:
            raise zipfile.BadZipFile(f"the checksum of {name} does not match")
        return text

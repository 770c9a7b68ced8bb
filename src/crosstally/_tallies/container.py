"""The file that holds a saved tally: one Parquet table, a JSON header and a checksum."""

import hashlib
import json
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from crosstally._destinations import write_atomically
from crosstally._errors import InputError, shown

VERSION = 3
_HEADER, _CHECKSUM = "crosstally", "crosstally.sha256"
# The checksum is that of the whole file, with this in the checksum's own place.
_BLANK = b"0" * 64


def write_container(path: Any, kind: str, header: dict[str, Any], table: pa.Table) -> None:
    """Write a tally atomically: the path holds either its old contents or all of the new."""
    sink = pa.BufferOutputStream()
    text = json.dumps({"version": VERSION, "kind": kind, **header})
    with pq.ParquetWriter(sink, table.schema, store_schema=False, compression="zstd") as writer:
        writer.write_table(table)
        writer.add_key_value_metadata({_HEADER: text, _CHECKSUM: _BLANK})
    data = sink.getvalue().to_pybytes()
    at = data.index(_BLANK, data.rindex(_CHECKSUM.encode() + b"\x18\x40"))
    digest = hashlib.sha256(data).hexdigest().encode()
    write_atomically(path, data[:at] + digest + data[at + len(digest) :], "tally")


class Header:
    """Part of a saved header. A missing or mistyped entry is an `InputError` about the file."""

    def __init__(self, entries: dict[str, Any], path: Any) -> None:
        self.entries, self.path = entries, path

    def get(self, key: str, expected: Any) -> Any:
        if key not in self.entries or not isinstance(self.entries[key], expected):
            raise self.refusal(f"its header has no proper {key!r}")
        return self.entries[key]

    def part(self, key: str) -> "Header":
        return Header(self.get(key, dict), self.path)

    def parts(self, key: str) -> dict[str, "Header"]:
        outer = self.part(key)
        return {name: outer.part(name) for name in outer.entries}

    def refusal(self, reason: str) -> InputError:
        return InputError(f"{self.path} does not follow the format of a saved tally: {reason}.")

    def unknown(self, what: str, name: object) -> InputError:
        return InputError(
            f"{self.path} holds the unknown {what} {shown(name)}. If a newer crosstally saved it, "
            "upgrade."
        )


def read_container(path: Any) -> tuple[Header, pa.Table]:
    """Read a saved tally, after checking its format version and its checksum."""
    try:
        data = Path(path).expanduser().read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    try:
        metadata = pq.read_metadata(pa.BufferReader(data)).metadata or {}
        header, digest = json.loads(metadata[_HEADER.encode()]), metadata[_CHECKSUM.encode()]
        version = header["version"]
    except (OSError, pa.ArrowException, KeyError, ValueError, TypeError) as error:
        raise InputError(f"{path} is not a saved tally, or it is damaged or cut short.") from error
    if version not in range(1, VERSION + 1):
        age = "newer" if isinstance(version, int) and version > VERSION else "unknown"
        raise InputError(
            f"{path} has the {age} format version {shown(version)}, but this crosstally reads 1 to "
            f"{VERSION}. Upgrade crosstally."
        )
    if hashlib.sha256(data.replace(digest, _BLANK)).hexdigest().encode() != digest:
        raise InputError(f"{path} is damaged or was altered: its checksum does not match.")
    return Header(header, path), pq.ParquetFile(pa.BufferReader(data)).read(use_threads=False)

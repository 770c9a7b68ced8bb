"""The file that holds a saved tally: one Parquet table, a JSON header and a checksum."""

import hashlib
import json
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from crosstally._destinations import write_atomically
from crosstally._errors import InputError

VERSION = 2
_HEADER, _CHECKSUM = "crosstally", "crosstally.sha256"
# The checksum is that of the whole file, with this in the checksum's own place.
_BLANK = b"0" * 64


def write_container(path: Any, kind: str, header: dict[str, Any], table: pa.Table) -> None:
    """Whatever happens, the path holds either its old contents or all of the new."""
    sink = pa.BufferOutputStream()
    text = json.dumps({"version": VERSION, "kind": kind, **header})
    with pq.ParquetWriter(sink, table.schema, store_schema=False, compression="zstd") as writer:
        writer.write_table(table)
        writer.add_key_value_metadata({_HEADER: text, _CHECKSUM: _BLANK})
    data = sink.getvalue().to_pybytes()
    at = data.index(_BLANK, data.rindex(_CHECKSUM.encode() + b"\x18\x40"))
    digest = hashlib.sha256(data).hexdigest().encode()
    write_atomically(path, data[:at] + digest + data[at + len(digest) :])


def read_container(path: Any) -> tuple[dict[str, Any], pa.Table]:
    try:
        data = Path(path).expanduser().read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    try:
        metadata = pq.read_metadata(pa.BufferReader(data)).metadata or {}
        header, digest = json.loads(metadata[_HEADER.encode()]), metadata[_CHECKSUM.encode()]
        version = int(header["version"])
    except (OSError, pa.ArrowException, KeyError, ValueError, TypeError) as error:
        raise InputError(f"{path} is not a saved tally, or it is damaged or cut short.") from error
    if version > VERSION:
        raise InputError(
            f"{path} has the newer format version {version}, but this crosstally reads up to "
            f"{VERSION}. Upgrade crosstally."
        )
    if hashlib.sha256(data.replace(digest, _BLANK)).hexdigest().encode() != digest:
        raise InputError(f"{path} is damaged or was altered: its checksum does not match.")
    return header, pq.ParquetFile(pa.BufferReader(data)).read(use_threads=False)

"""JSON Lines, parsed by jiter: pyarrow's reader refuses a field that mixes numbers and text."""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import jiter

from crosstally._errors import InputError, shown
from crosstally._sources.fields import Path, cells_at, cells_to_arrow, name_of, record_paths
from crosstally._sources.names import find_column, matches
from crosstally._sources.parts import Batch, Piece
from crosstally._sources.text.lines import Lines, count_lines, decoded

# Python objects take many times the room of their text.
_BLOCK_BYTES = 1 << 20
_parse = functools.partial(jiter.from_json, cache_mode="keys", catch_duplicate_keys=True)


def names(lines: Lines, wanted: Sequence[str]) -> list[str]:
    return list(_fields(lines.peek(_BLOCK_BYTES), lines, wanted))


def pieces(
    lines: Lines, columns: Sequence[str], look_ahead: Callable[[], Iterator[Lines]]
) -> Iterator[Piece]:
    head = lines.peek(_BLOCK_BYTES)
    if not head.strip():
        return
    fields = _fields(head, lines, columns)
    if not all(matches(name, list(fields)) for name in columns):
        for again in look_ahead():
            _find_late_fields(again, columns, fields)
    known = list(fields)
    paths = {name: fields[known[find_column(name, known, lines.name)]] for name in columns}
    for block in lines.blocks(_BLOCK_BYTES):
        batches = functools.partial(_batches, bytes(block), lines.name, lines.line, paths)
        lines.line += count_lines(block)
        yield Piece(batches, lines.bytes_read())


def _find_late_fields(lines: Lines, columns: Sequence[str], fields: dict[str, Path]) -> None:
    """A rare field may first occur far into the file. Only blocks that spell it are parsed."""
    for block in lines.blocks(_BLOCK_BYTES):
        missing = [name for name in columns if not matches(name, list(fields))]
        if not missing:
            return
        if any(name.rstrip(".0123456789").rpartition(".")[2].encode() in block for name in missing):
            fields.update(_fields(bytes(block), lines, columns))
        lines.line += count_lines(block)


def _fields(block: bytes, lines: Lines, wanted: Sequence[str]) -> dict[str, Path]:
    records = _records(block, lines.name, lines.line)
    return {name_of(path): path for path in record_paths(records, wanted)}


def _batches(
    block: bytes, name: str, first_line: int, paths: Mapping[str, Path]
) -> Iterator[Batch]:
    def locate(row: int) -> str:
        numbered = enumerate(block.splitlines(), first_line)
        filled = (number for number, line in numbered if line.strip())
        return f"{name}, the row on line {next(itertools.islice(filled, row, None))}"

    records = _records(block, name, first_line)
    columns = {column: cells_to_arrow(cells_at(records, path)) for column, path in paths.items()}
    yield Batch(columns, len(records), locate)


def _records(block: bytes, name: str, first_line: int) -> list[Any]:
    lines = block.splitlines()
    with contextlib.suppress(ValueError):
        records = list(map(_parse, filter(bytes.strip, lines)))
        if set(map(type, records)) <= {dict}:
            return records
    number, line, fault = next(
        (number, line, fault)
        for number, line in enumerate(lines, first_line)
        if line.strip() and (fault := _fault(line))
    )
    raise InputError(
        f"{name}, the row on line {number}: {shown(decoded(line, name, number))} {fault} JSON "
        "Lines has one whole object on each line."
    )


def _fault(line: bytes) -> str | None:
    try:
        return None if type(_parse(line)) is dict else "is not a JSON object."
    except ValueError as error:
        if "recursion" in str(error):
            return "is nested past the limit of 200 levels."
        return f"is cut off or is not valid JSON: {str(error).replace('line 1 ', '')}."

"""Nested fields. `doc.answer` goes into an object, and `resps.0` into a list."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from crosstally._encoding import arrow_compute as pc
from crosstally._encoding.arrow import plain_array, python_values, with_field_meaning
from crosstally._encoding.cells import NESTED
from crosstally._encoding.keys import key_text
from crosstally._sources.names import folded

Path = tuple[str | int, ...]


def name_of(path: Path) -> str:
    return ".".join(map(str, path))


def schema_paths(fields: Any, wanted: Sequence[str]) -> list[Path]:
    """Every field that is not a struct, and those entries of lists that are wanted."""

    def visit(kind: Any, path: Path) -> Iterator[Path]:
        if pa.types.is_struct(kind):
            for field in kind:
                yield from visit(field.type, (*path, field.name))
            return
        yield path
        if _is_list(kind):
            for position in _wanted_positions(path, wanted):
                yield from visit(kind.value_type, (*path, position))

    return [path for field in fields for path in visit(field.type, (field.name,))]


def record_paths(records: Iterable[Any], wanted: Sequence[str]) -> list[Path]:
    """Like `schema_paths`, for dicts and lists. Paths come in order of first occurrence."""
    paths: dict[Path, None] = {}
    positions: dict[Path, list[int]] = {}

    def visit(value: Any, path: Path) -> None:
        if isinstance(value, Mapping):
            for key, entry in value.items():
                visit(entry, (*path, key))
            return
        paths[path] = None
        if isinstance(value, list | tuple | np.ndarray):
            if path not in positions:
                positions[path] = _wanted_positions(path, wanted)
            for position in positions[path]:
                if position < len(value):
                    visit(value[position], (*path, position))

    for record in records:
        visit(record, ())
    return list(paths)


def arrow_at(column: Any, field: Any, steps: Path) -> Any:
    """The cells at a path below a column. A list that is too short gives a null."""
    rows = None  # Where each cell lies in `column`. Only the last column is taken from.
    for step in steps:
        column = plain_array(column)
        if isinstance(step, str):
            field, column = column.type.field(step), pc.struct_field(column, [step])
        else:
            lengths = pc.list_value_length(column).fill_null(0).to_numpy()
            places = pa.array(lengths.cumsum() - lengths + step, mask=lengths <= step)
            rows = places if rows is None else places.take(rows)
            field, column = column.type.value_field, column.flatten()
    column = with_field_meaning(column, field)
    return column if rows is None else taken(plain_array(column), rows)


def taken(column: Any, rows: Any) -> Any:
    """`column.take(rows)`, also for nested types that Arrow cannot take rows from."""
    try:
        return column.take(rows)
    except pa.ArrowNotImplementedError:
        cells = python_values(column)
        return cells_to_arrow(
            [None if at is None else cells[at] for at in pa.array(rows).to_pylist()]
        )


def cells_at(records: Sequence[Any], path: Path) -> Sequence[Any]:
    """The cell at a path in each record, or None where the record lacks it."""
    for step in path:
        records = [_entry(record, step) for record in records]
    return records


def cells_to_arrow(cells: Sequence[Any]) -> pa.Array:
    """Convert Python values to Arrow. Mixed types become text that gives the same labels."""
    kinds = set(map(type, cells)) - {type(None)}
    if kinds in ({int}, {str}, {float}, {bool}, {int, float}):
        try:
            return pa.array(cells, pa.float64() if float in kinds else None)
        except (OverflowError, pa.ArrowInvalid, UnicodeError):  # Such as a very long integer.
            pass
    return pa.array(map(_cell_text, cells), pa.string())


def _cell_text(cell: Any) -> str | None:
    if type(cell).__name__ in ("NoneType", "NAType", "NaTType"):
        return None
    if isinstance(cell, list | tuple | dict | np.ndarray):
        text = NESTED + str(cell.tolist() if isinstance(cell, np.ndarray) else cell)
    else:
        text = key_text(cell)
        if isinstance(cell, float | np.floating) and text[-4:-3] == ".":
            # The number 1.234 is not the text that --thousands '.' reads. Cells are trimmed later.
            text += "\t"
    return text.encode(errors="backslashreplace").decode()  # A lone surrogate is not UTF-8.


def _entry(value: Any, step: str | int) -> Any:
    if isinstance(value, Mapping):
        return value.get(step)
    if isinstance(value, list | tuple | np.ndarray) and isinstance(step, int) and step < len(value):
        return value[step]
    return None


def _wanted_positions(path: Path, wanted: Sequence[str]) -> list[int]:
    prefix = folded(name_of(path)) + "."
    rests = (
        folded(name).removeprefix(prefix) for name in wanted if folded(name).startswith(prefix)
    )
    steps = {rest.partition(".")[0] for rest in rests}
    return sorted({int(step) for step in steps if step.isdecimal() and len(step) < 10})


def _is_list(kind: Any) -> bool:
    tests = (pa.types.is_list, pa.types.is_large_list, pa.types.is_fixed_size_list)
    return any(test(kind) for test in (*tests, pa.types.is_list_view, pa.types.is_large_list_view))

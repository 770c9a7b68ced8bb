"""Read the cells of one batch, and say exactly where a bad one is."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from crosstally._encoding.cells import numbers_in
from crosstally._encoding.coded import Coded
from crosstally._encoding.labels import NUMBER, TEXT, Mark, complaint
from crosstally._encoding.numeric import first_bad_weight
from crosstally._errors import InputError, shown
from crosstally._kernels.jit import Array
from crosstally._logs.parts import Batch
from crosstally._tallies.log import Sighting, mixed_kinds

Read = Callable[[Any], Any]


def cell_place(batch: Batch, row: int, column: str) -> str:
    value = batch.columns[column][row].as_py()
    text = "the empty cell" if value in (None, "") else shown(value)
    return f"{batch.locate(row)}, column {shown(column)}: {text}"


def refusal(batch: Batch, columns: Iterable[tuple[str, Coded, Read]]) -> InputError:
    """The error for the first cell that its column's reader refuses."""
    faults = [
        (fault[0], name, complaint(read, fault[1]))
        for name, column, read in columns
        if (fault := column.first_row(lambda value, read=read: complaint(read, value)))  # type: ignore[misc]
    ]
    row, name, reason = min(faults, key=lambda fault: fault[0])
    return InputError(f"{cell_place(batch, row, name)} {reason}")


def strict_kind(label: Any) -> str | None:
    """True and false go with either kind: they are 1 and 0 among numbers, and words among text."""
    if isinstance(label, bool | Mark):
        return None
    return TEXT if isinstance(label, str) else NUMBER


def sight_kind(
    batch: Batch, columns: Mapping[str, Coded], read: Read, settled: Iterable[Coded]
) -> Sighting | None:
    """Refuses a batch that mixes numbers and text, and blames the rarer kind."""
    labels = (
        key.compact().values if key.values is not None else [0][: len(key)] for key in settled
    )
    kinds = {kind for values in labels for kind in map(strict_kind, values) if kind}
    if not kinds:
        return None
    if len(kinds) == 1:
        return _first_of_kind(batch, columns, read, kinds.pop())
    rows = dict.fromkeys((TEXT, NUMBER), 0)
    for column in columns.values():
        compact = column.compact()
        for value, times in zip(compact.listed(), np.bincount(compact.codes), strict=True):
            if not complaint(read, value) and (kind := strict_kind(read(value))):
                rows[kind] += times
    raise mixed_kinds(_first_of_kind(batch, columns, read, min(rows, key=rows.__getitem__)))


def _first_of_kind(batch: Batch, columns: Mapping[str, Coded], read: Read, kind: str) -> Sighting:
    def is_of_kind(value: Any) -> bool:
        return not complaint(read, value) and strict_kind(read(value)) == kind

    first = next(iter(columns))
    if is_of_kind(batch.columns[first][0].as_py()):  # Nearly always, which spares a search.
        return Sighting(kind, cell_place(batch, 0, first))
    firsts = [
        (found[0], name)
        for name, column in columns.items()
        if (found := column.first_row(is_of_kind))
    ]
    return Sighting(kind, cell_place(batch, *min(firsts, key=lambda first: first[0])))


def read_weights(batch: Batch, name: str) -> Array:
    weights = numbers_in(batch.columns[name]).astype(np.float64, copy=False)
    if (row := first_bad_weight(weights)) is not None:
        raise InputError(
            f"{cell_place(batch, row, name)} cannot be a --weight, which must be a finite number "
            "that is not negative, with a decimal point and no decimal comma."
        )
    return weights

"""Read the cells of one batch, and say exactly where a bad one is."""

import functools
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from crosstally._arrays import Array
from crosstally._encoding.arrow import python_value
from crosstally._encoding.cells import FORMULA_ERRORS, NESTED
from crosstally._encoding.coded import Coded
from crosstally._encoding.columns import category_order
from crosstally._encoding.labels import NUMBER, TEXT, Mark, NotALabel, error_message
from crosstally._encoding.notes import CellNotes, FirstLabel, mixed_types
from crosstally._encoding.numeric import first_bad_weight
from crosstally._encoding.rules import DEFAULT_RULES, CellRules
from crosstally._encoding.separators import comma_advice
from crosstally._errors import InputError
from crosstally._sources.parts import Batch, cell_place

_NO_WEIGHT = "cannot be a --weight, which must be a finite number that is not negative."


class LabelColumn(NamedTuple):
    name: str
    cells: Coded
    read: Callable[[Any], Any]


def label_column(batch: Batch, name: str, rules: CellRules, is_prediction: bool) -> LabelColumn:
    read = functools.partial(rules.read, is_prediction=is_prediction)
    return LabelColumn(name, rules.encode(batch.columns[name], is_prediction), read)


def note_orders(batch: Batch, names: Iterable[str], rules: CellRules, notes: CellNotes) -> None:
    orders = filter(None, (category_order(batch.columns[name]) for name in names))
    notes.orders = {tuple(map(rules.option_cell, order)) for order in orders}


def refusal(batch: Batch, columns: Sequence[LabelColumn]) -> InputError:
    """The error for the first cell that its column's reader refuses."""
    row, column, value = _first(columns, lambda column, value: error_message(column.read, value))
    hint = path_hint(column.name, value) if is_nested(value) else ""
    return InputError(
        f"{cell_place(batch, row, column.name)} {error_message(column.read, value)}{hint}"
    )


def is_nested(value: Any) -> bool:
    return isinstance(value, list | dict) or (isinstance(value, str) and value.startswith(NESTED))


def path_hint(name: str, value: Any) -> str:
    is_list = isinstance(value, list) or str(value).startswith((f"{NESTED}[", f"{NESTED}("))
    return f" Name one entry of it, such as {name}.{0 if is_list else 'FIELD'}."


def _first(
    columns: Sequence[LabelColumn], test: Callable[[LabelColumn, Any], object]
) -> tuple[int, LabelColumn, Any]:
    firsts = [
        (found[0], column, found[1])
        for column in columns
        if (found := column.cells.first_row(functools.partial(test, column)))
    ]
    return min(firsts, key=lambda first: first[0])


def strict_type(label: Any) -> str | None:
    """True and false go with either kind: they are 1 and 0 among numbers, and words among text."""
    if isinstance(label, bool | Mark):
        return None
    return TEXT if isinstance(label, str) else NUMBER


def first_label_in(
    batch: Batch, columns: Sequence[LabelColumn], parsed: Iterable[Coded], rules: CellRules
) -> FirstLabel | None:
    """Refuses a batch that mixes numbers and text, and blames the rarer kind."""
    labels = (key.compact().values if key.values is not None else [0][: len(key)] for key in parsed)
    one_of_each_type = {type(label): label for values in labels for label in values}.values()
    kinds = {kind for kind in map(strict_type, one_of_each_type) if kind}
    if not kinds:
        return None
    if len(kinds) == 1:
        return _first_of_type(batch, columns, kinds.pop(), rules)
    rows: Counter[str | None] = Counter()
    for column in columns:
        compact = column.cells.compact()
        for value, times in zip(compact.listed(), np.bincount(compact.codes), strict=True):
            rows[_type_of_cell(column, value)] += times
    raise mixed_types(
        _first_of_type(batch, columns, min((TEXT, NUMBER), key=rows.__getitem__), rules)
    )


def _type_of_cell(column: LabelColumn, value: Any) -> str | None:
    return None if error_message(column.read, value) else strict_type(column.read(value))


def _first_of_type(
    batch: Batch, columns: Sequence[LabelColumn], kind: str, rules: CellRules
) -> FirstLabel:
    row, column = 0, columns[0]
    # It is nearly always the very first cell, which spares a search.
    if _type_of_cell(column, python_value(batch.columns[column.name][0])) != kind:
        row, column, _ = _first(columns, lambda column, value: _type_of_cell(column, value) == kind)
    return FirstLabel(kind, cell_place(batch, row, column.name), rules.ways_to_unmix)


def read_weights(batch: Batch, name: str, rules: CellRules = DEFAULT_RULES) -> Array:
    column = batch.columns[name]
    try:
        weights = rules.for_settings.numbers(column).astype(np.float64, copy=False)
    except NotALabel as reason:  # Such as a column of dates.
        raise InputError(f"{cell_place(batch, 0, name)} {_NO_WEIGHT}") from reason
    if (row := first_bad_weight(weights)) is not None:
        cell, cause = python_value(column[row]), _NO_WEIGHT
        if readings := rules.separators.readings(cell):
            cause = comma_advice(readings)
        elif cell in FORMULA_ERRORS:
            cause += " Correct the formula, and recalculate the workbook."
        raise InputError(f"{cell_place(batch, row, name)} {cause}")
    return weights

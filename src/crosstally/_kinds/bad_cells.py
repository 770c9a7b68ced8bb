"""Read the labels and weights of one batch, and say exactly where a bad cell is."""

import functools
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from crosstally._arrays import Floats
from crosstally._encoding.arrow import python_value
from crosstally._encoding.cells import FORMULA_ERRORS, NESTED
from crosstally._encoding.coded import Coded
from crosstally._encoding.columns import category_order
from crosstally._encoding.labels import NUMBER, TEXT, Mark, NotALabel, error_message
from crosstally._encoding.notes import CellNotes, FirstLabel, mixed_types
from crosstally._encoding.numeric import first_bad_weight
from crosstally._encoding.rules import CellRules
from crosstally._encoding.separators import comma_advice
from crosstally._errors import InputError
from crosstally._sources.parts import Batch, cell_place

_NO_WEIGHT = "cannot be a weight, which must be a finite number that is not negative."


class LabelColumn(NamedTuple):
    """A column of a batch whose cells are not yet parsed as labels."""

    name: str
    cells: Coded  # The raw values.
    read: Callable[[Any], Any]  # Turns a raw value into a label, or raises NotALabel.


def label_column(batch: Batch, name: str, rules: CellRules, is_prediction: bool) -> LabelColumn:
    read = functools.partial(rules.read, is_prediction=is_prediction)
    return LabelColumn(name, rules.encode(batch.columns[name], is_prediction), read)


def note_orders(batch: Batch, names: Iterable[str], rules: CellRules, notes: CellNotes) -> None:
    """Record the category order of each column that is an ordered categorical."""
    orders = filter(None, (category_order(batch.columns[name]) for name in names))
    notes.orders = {tuple(map(rules.option_cell, order)) for order in orders}


def refusal(batch: Batch, columns: Sequence[LabelColumn]) -> InputError:
    """The error for the first cell that its column's reader refuses."""
    row, column, value = _first_cell(
        columns, lambda column, value: error_message(column.read, value)
    )
    hint = path_hint(column.name, value) if is_nested(value) else ""
    return InputError(
        f"{cell_place(batch, row, column.name)} {error_message(column.read, value)}{hint}"
    )


def is_nested(value: Any) -> bool:
    """Whether a cell is a list or an object."""
    return isinstance(value, list | dict) or (isinstance(value, str) and value.startswith(NESTED))


def path_hint(name: str, value: Any) -> str:
    """Advice on how to select one entry of a nested cell."""
    is_list = isinstance(value, list) or str(value).startswith((f"{NESTED}[", f"{NESTED}("))
    return f" Name one entry of it, such as {name}.{0 if is_list else 'FIELD'}."


def _first_cell(
    columns: Sequence[LabelColumn], test: Callable[[LabelColumn, Any], object]
) -> tuple[int, LabelColumn, Any]:
    """Return the row, column and value of the earliest cell that passes the test."""
    matches = {}
    for column in reversed(columns):  # Within a row, the leftmost column wins.
        if match := column.cells.first_row(functools.partial(test, column)):
            row, value = match
            matches[row] = row, column, value
    return matches[min(matches)]


def strict_type(label: Any) -> str | None:
    """Return TEXT or NUMBER, or None for a mark or a boolean.

    Booleans go with either type: they are 1 and 0 among numbers, and words among text.
    """
    if isinstance(label, bool | Mark):
        return None
    return TEXT if isinstance(label, str) else NUMBER


def first_label_in(
    batch: Batch, columns: Sequence[LabelColumn], parsed: Iterable[Coded], rules: CellRules
) -> FirstLabel | None:
    """Return the type and place of the batch's first label, to compare with other batches.

    If the batch mixes numbers and text, the error points at the first cell of the rarer type.
    """
    example_by_type: dict[type, Any] = {}
    for labels in parsed:
        if labels.values is not None:
            example_by_type.update({type(label): label for label in labels.compact().values})
        elif len(labels):  # The codes themselves are the labels.
            example_by_type[int] = 0
    label_types = {
        label_type for label_type in map(strict_type, example_by_type.values()) if label_type
    }
    if not label_types:
        return None
    if len(label_types) == 1:
        return _first_of_type(batch, columns, label_types.pop(), rules)
    cells_by_type: Counter[str | None] = Counter()
    for column in columns:
        compact = column.cells.compact()
        for value, frequency in zip(compact.listed(), np.bincount(compact.codes), strict=True):
            cells_by_type[_type_of_cell(column, value)] += frequency
    rarer_type = min((TEXT, NUMBER), key=cells_by_type.__getitem__)
    raise mixed_types(_first_of_type(batch, columns, rarer_type, rules))


def _type_of_cell(column: LabelColumn, value: Any) -> str | None:
    return None if error_message(column.read, value) else strict_type(column.read(value))


def _first_of_type(
    batch: Batch, columns: Sequence[LabelColumn], label_type: str, rules: CellRules
) -> FirstLabel:
    row, column = 0, columns[0]
    # It is nearly always the very first cell, which spares a search.
    if _type_of_cell(column, python_value(batch.columns[column.name][0])) != label_type:
        row, column, _ = _first_cell(
            columns, lambda column, value: _type_of_cell(column, value) == label_type
        )
    return FirstLabel(label_type, cell_place(batch, row, column.name), rules.ways_to_unmix)


def read_weights(batch: Batch, name: str, rules: CellRules) -> Floats:
    """Read the --weight column, and refuse a weight that is negative or not a finite number."""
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

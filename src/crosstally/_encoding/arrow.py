"""Arrow's many layouts, as the few that the rest of the code reads."""

import json
from typing import Any

import pyarrow as pa

from crosstally._encoding import arrow_compute as pc
from crosstally._errors import InputError, requiring

_PERIOD = "pandas.period"
_WITHOUT_VIEWS = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}


def plain_array(column: Any) -> Any:
    """Convert to one array with no views, run-end encoding or extension type.

    A dictionary array stays dictionary-encoded where that is possible.
    """
    try:
        return _plain_array(column)
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid) as error:
        raise InputError(f"A column of the type {column.type} cannot be read: {error}.") from error


def _plain_array(column: Any) -> Any:
    if isinstance(column, pa.ChunkedArray):
        chunks = [chunk for chunk in column.chunks if len(chunk)] or column.chunks[:1]
        return joined_arrays(list(map(plain_array, chunks))) if chunks else pa.nulls(0)
    kind = column.type
    if kind in _WITHOUT_VIEWS:
        return column.cast(_WITHOUT_VIEWS[kind])
    if pa.types.is_dictionary(kind):
        values = plain_array(column.dictionary)
        if pa.types.is_dictionary(values.type) or pa.types.is_nested(values.type):
            return values.take(column.indices)
        if values.type == kind.value_type:
            return column
        return pa.DictionaryArray.from_arrays(column.indices, values, ordered=kind.ordered)
    if pa.types.is_run_end_encoded(kind):
        runs = pa.array(range(len(column.values)), pa.int64())
        whole = pc.run_end_decode(pa.RunEndEncodedArray.from_arrays(column.run_ends, runs))
        return plain_array(column.values).take(whole[column.offset : column.offset + len(column)])
    if isinstance(kind, pa.BaseExtensionType):
        if kind.extension_name == _PERIOD:
            return _periods(column.storage, kind.__arrow_ext_serialize__())
        if kind.extension_name == "arrow.bool8":
            return column.storage.cast(pa.bool_())
        if kind.extension_name != "arrow.uuid":
            return plain_array(column.storage)
    return column


def with_field_meaning(column: Any, field: Any) -> Any:
    """Decode pandas periods whose type is stored only in the field's metadata."""
    metadata = field.metadata or {}
    if metadata.get(b"ARROW:extension:name") == _PERIOD.encode():
        return _periods(plain_array(column), metadata[b"ARROW:extension:metadata"])
    return column


def joined_arrays(arrays: list[Any]) -> Any:
    """Concatenate plain arrays of one type."""
    if len(arrays) == 1:
        return arrays[0]
    kind = arrays[0].type
    if pa.types.is_dictionary(kind):
        # Arrow cannot unify dictionaries that hold nulls, or that outgrow their indices' type.
        values, indices = [arrays[0].dictionary], []
        for array in arrays:
            if not array.dictionary.equals(values[-1]):
                values.append(array.dictionary)
            indices.append(pc.add(array.indices.cast(pa.int64()), sum(map(len, values[:-1]))))
        united = pa.concat_arrays(indices), joined_arrays(values)
        return pa.DictionaryArray.from_arrays(*united, ordered=kind.ordered)
    if kind == pa.string() and sum(array.nbytes for array in arrays) >= 1 << 31:
        arrays = [array.cast(pa.large_string()) for array in arrays]
    return pa.concat_arrays(arrays)


def python_values(array: Any) -> list[Any]:
    """Convert to a list. A date that Python cannot hold, such as infinity, becomes text."""
    try:
        return array.to_pylist()  # type: ignore[no-any-return]
    except (OverflowError, ValueError):
        return list(map(python_value, array))


def python_value(scalar: Any) -> Any:
    try:
        return scalar.as_py()
    except (OverflowError, ValueError):
        stored = getattr(scalar, "value", "")
        return python_value(stored) if isinstance(stored, pa.Scalar) else f"{scalar.type}({stored})"


def _periods(ordinals: Any, serialized: bytes) -> Any:
    with requiring("pandas", "A column of pandas periods"):
        import pandas as pd

    frequency, coded = json.loads(serialized)["freq"], ordinals.dictionary_encode()
    names = [str(pd.Period(ordinal=x, freq=frequency)) for x in coded.dictionary.to_pylist()]
    return pa.DictionaryArray.from_arrays(coded.indices, pa.array(names, pa.string()))

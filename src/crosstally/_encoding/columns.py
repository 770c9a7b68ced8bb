"""Users' one-dimensional containers to codes. No optional library is imported to recognise one."""

from collections.abc import Iterable, Mapping, Set
from typing import Any, TypeAlias

import numpy as np

from crosstally._arrays import Array
from crosstally._encoding.coded import Coded, coded_text, object_array, text_buffers
from crosstally._errors import InputError
from crosstally._kernels.interning import are_single_bytes, intern_bytes, intern_integers

# A NumPy array, an Arrow array or a `Coded`: anything that can be sliced and then encoded.
Column: TypeAlias = Any

# A boolean array is read as bytes, and any byte but zero is true.
_BOOLEANS = np.arange(256) > 0
_CHARACTERS = object_array([chr(byte) for byte in range(256)])
_FEW_OBJECTS = 256


def library_of(value: object) -> str:
    """The package that defines the value's type, or the type that it extends."""
    for kind in type(value).__mro__:
        package = kind.__module__.partition(".")[0]
        if package in ("numpy", "pandas", "polars", "pyarrow", "torch", "dask"):
            return package
    return ""


def as_column(values: Any, name: str) -> Column:
    """Unwrap a container without copying or reading it, where that is possible."""
    if (type(values) is np.ndarray and values.ndim == 1) or type(values) is Coded:
        return values
    library = library_of(values)
    if library in ("pandas", "polars", "pyarrow") and len(getattr(values, "shape", ())) == 2:
        if values.shape[1] != 1:
            raise InputError(f"{name} must be one column, but it has {values.shape[1]}.")
        values = values.iloc[:, 0] if library == "pandas" else _first_column(values, library)
    if library == "pyarrow" and hasattr(values, "null_count"):
        return values
    if library == "polars":
        return _from_polars(values)
    if library == "pandas":
        return _from_pandas(getattr(values, "array", values))
    if hasattr(values, "__array__"):
        return _one_dimension(as_numpy(values, name), name)
    if isinstance(values, str | bytes | Mapping | Set) or not isinstance(values, Iterable):
        raise InputError(f"{name} must be a list or an array, not {type(values).__name__}.")
    # NumPy's own guess would turn [1, "a"] into text, and large integers into floats.
    return object_array(values if isinstance(values, list | tuple) else list(values))


def as_numpy(values: Any, name: str) -> Array:
    """An array of any shape, in which masked entries are None."""
    if library_of(values) == "torch":
        if values.device.type != "cpu":
            raise InputError(f"{name} is on {values.device}. Move it with .cpu() first.")
        is_narrow_float = values.is_floating_point() and values.element_size() < 4
        values = (values.float() if is_narrow_float else values).numpy(force=True)
    if isinstance(values, np.ndarray) and np.any(mask := getattr(values, "mask", False)):
        return np.where(mask, np.array(None), np.asarray(values).astype(object))
    try:
        return np.asarray(values)
    except ValueError as error:
        raise InputError(f"The rows of {name} differ in length.") from error


def category_order(column: Column) -> tuple[Any, ...] | None:
    """The categories of an ordered categorical."""
    if not getattr(getattr(column, "type", None), "ordered", False):
        return None
    chunks = getattr(column, "chunks", [column])
    values = (value for chunk in chunks for value in chunk.dictionary.to_pylist())
    return tuple(dict.fromkeys(values))


def check_same_length(columns: Mapping[str, Any]) -> int:
    lengths = {len(column) for column in columns.values()}
    if len(lengths) > 1:
        sizes = ", ".join(f"{name} has {len(column):,}" for name, column in columns.items())
        raise InputError(f"The inputs must have the same length, but they differ in rows: {sizes}.")
    return lengths.pop()


def is_direct(column: Column) -> bool:
    """Whether kernels can read the column where it lies."""
    return (
        type(column) is np.ndarray
        and column.dtype.kind in "biu"
        and column.dtype != np.uint64
        and column.dtype.isnative
        and column.flags.c_contiguous
        and column.flags.aligned
    )


def encode(column: Column) -> Coded:
    """Codes for the values as they are: nothing is checked or interpreted yet."""
    if isinstance(column, Coded):
        return column
    if not isinstance(column, np.ndarray):
        return _encode_arrow(column)
    kind, size = column.dtype.kind, column.dtype.itemsize
    if kind in "OT":
        return _encode_objects(column.astype(object, copy=False))
    if not is_direct(column):
        column = np.require(column, column.dtype.newbyteorder("="), ["C", "A"])
    if kind == "b":
        return Coded(column.view(np.uint8), _BOOLEANS)
    if kind == "i" or (kind == "u" and size < 8):
        return Coded(column)
    if size in (2, 4, 8):
        codes, first_rows = intern_integers(column.view(f"i{size}"))
    else:
        codes, first_rows = intern_bytes(np.arange(len(column) + 1) * size, column.view(np.uint8))
    return Coded(codes, column[first_rows])


def _first_column(table: Any, library: str) -> Any:
    return table.to_series() if library == "polars" else table.column(0)


def _one_dimension(array: Array, name: str) -> Array:
    if array.ndim == 2 and array.shape[1] == 1:
        return array[:, 0]
    if array.ndim != 1:
        raise InputError(
            f"{name} must have one dimension, but its shape is {array.shape}. "
            "Turn probabilities or one-hot rows into labels first, with argmax."
        )
    return array


def _from_polars(series: Any) -> Column:
    # Arrow has no type for objects, or for 128-bit integers.
    if series.dtype.is_object() or "Int128" in str(series.dtype):
        return object_array(series.to_list())
    return series.to_arrow()


def _from_pandas(array: Any) -> Column:
    if hasattr(array, "categories"):
        categories = array.categories.tolist()
        if array.ordered and all(isinstance(category, str) for category in categories):
            import pyarrow as pa

            return pa.array(array)  # Arrow's type carries the order.
        return Coded(array.codes, object_array([*categories, None]))  # A missing value is -1.
    if hasattr(array, "closed"):  # Intervals, which Arrow would hold as pairs of ends.
        return np.asarray(array)
    if hasattr(array, "__arrow_array__"):
        return array.__arrow_array__()
    return np.asarray(array)


def _encode_objects(objects: Array) -> Coded:
    # Equal objects are usually the same object, and addresses are told apart without the GIL.
    codes, first_rows = intern_integers(np.frombuffer(objects.tobytes(), np.intp))
    distinct = objects[first_rows]
    if len(distinct) > _FEW_OBJECTS:
        values = distinct.tolist()
        kinds = set(map(type, values))
        if kinds <= {str, int, float, type(None)} or kinds <= {np.int64, np.str_, np.float64}:
            position = {value: code for code, value in enumerate(dict.fromkeys(values))}
            recode = np.fromiter(map(position.__getitem__, values), np.int32, len(values))
            return Coded(recode[codes], object_array(list(position)))
    return Coded(codes, distinct)


def _encode_arrow(array: Any) -> Coded:
    import pyarrow as pa

    from crosstally._encoding.arrow import plain_array

    array = plain_array(array)
    if pa.types.is_dictionary(array.type):
        codes, values = array.indices, array.dictionary
        if codes.null_count or codes.type == "uint64":
            codes = codes.cast(pa.int64()).fill_null(len(values))
            values = pa.concat_arrays([values, pa.nulls(1, values.type)])
        return Coded(codes.to_numpy(), values)
    is_text = pa.types.is_string(array.type) or pa.types.is_large_string(array.type)
    is_plain = pa.types.is_integer(array.type) or pa.types.is_floating(array.type)
    if not (is_text or is_plain or pa.types.is_boolean(array.type)):
        return _encode_other_arrow(array)
    if array.null_count:
        return _encode_other_arrow(array)
    if not is_text:
        return encode(array.to_numpy(zero_copy_only=False))
    offsets, data = text_buffers(array)
    # Scores in a text file are mostly single digits, and those bytes are codes as they stand.
    if offsets[-1] - offsets[0] == len(array) and are_single_bytes(offsets):
        return Coded(data[offsets[0] : offsets[-1]], _CHARACTERS)
    return coded_text(array)


def _encode_other_arrow(array: Any) -> Coded:
    import pyarrow as pa

    from crosstally._encoding.arrow import python_values

    try:
        return _encode_arrow(array.dictionary_encode())
    except pa.ArrowNotImplementedError:  # Such as lists: each is refused later, with its row.
        return _encode_objects(object_array(python_values(array)))

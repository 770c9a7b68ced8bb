"""The types of a kernel's arguments, which decide the machine code that it runs.

A signature is a list with an item for each argument, and can be stored as JSON. An item is "none",
"bool", "int", "float", an array type such as "int32 2d contiguous", or a list for a tuple.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

Signature: TypeAlias = list["str | Signature"]

# The classes that each scalar type accepts. The first match counts, since a bool is also an int.
SCALARS: dict[str, tuple[type, ...]] = {
    "none": (type(None),),
    "bool": (bool, np.bool_),
    "int": (int, np.integer),
    "float": (float, np.floating),
}


class ArrayType(NamedTuple):
    """Whether an array is read-only is left out, since the machine code would be the same."""

    dtype: np.dtype[Any]
    ndim: int
    is_contiguous: bool  # In C order.

    def __str__(self) -> str:
        return f"{self.dtype.name} {self.ndim}d {'contiguous' if self.is_contiguous else 'strided'}"

    @classmethod
    def parse(cls, text: str) -> "ArrayType":
        dtype, ndim, layout = text.split()
        return cls(np.dtype(dtype), int(ndim.removesuffix("d")), layout == "contiguous")


def signature_of(arguments: tuple[Any, ...]) -> Signature:
    return [_type_of(argument) for argument in arguments]


def _type_of(value: Any) -> str | Signature:
    if isinstance(value, tuple):
        return signature_of(value)
    if isinstance(value, np.ndarray):
        if value.dtype.kind not in "biufc" or not value.dtype.isnative:
            raise TypeError(f"a kernel cannot take an array of {value.dtype}")
        return str(ArrayType(value.dtype, value.ndim, value.flags.c_contiguous))
    for name, classes in SCALARS.items():
        if isinstance(value, classes):
            return name
    raise TypeError(f"a kernel cannot take a {type(value).__name__}")

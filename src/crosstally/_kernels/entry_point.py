"""Generate the built-in function through which Python calls a compiled kernel.

It checks the arguments against the signature, reads them from their C structures, and calls the
kernel without the GIL. Doing so in machine code takes a small part of the time that ctypes would.

Numba's calling convention is `status = kernel(&result, &exception, *fields)`, where the fields are
those of every array and tuple, flattened. The status is 0 unless a check inside the kernel failed.
"""

import ctypes
import sys
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir

from crosstally._kernels.loading import ENTRY_POINT, PYTHON_FUNCTIONS, PYTHON_OBJECTS
from crosstally._kernels.signatures import SCALARS, ArrayType, Signature

# What a kernel returns: nothing, a scalar or a tuple.
Result: TypeAlias = "np.dtype[Any] | list[Result] | None"

_BYTE, _INT, _LONG, _DOUBLE = ir.IntType(8), ir.IntType(32), ir.IntType(64), ir.DoubleType()
_POINTER = _BYTE.as_pointer()
_C_TYPES = {
    "void": ir.VoidType(),
    "int": _INT,
    "long": _LONG,
    "double": _DOUBLE,
    "pointer": _POINTER,
}
_WORD = ctypes.sizeof(ctypes.c_void_p)
_C_CONTIGUOUS = 1
_SWAPPED = ">" if sys.byteorder == "little" else "<"

# Offsets into Python's objects, and into the structures that NumPy 2's ABI fixes.
_HEADER = object.__basicsize__
_OBJECT_TYPE = _HEADER - _WORD
_TUPLE_LENGTH, _TUPLE_ITEMS = _HEADER, tuple.__basicsize__
_DATA, _NDIM, _SHAPE, _STRIDES, _BASE, _DTYPE, _FLAGS = range(_HEADER, _HEADER + 7 * _WORD, _WORD)
_DTYPE_KIND = _HEADER + _WORD
_DTYPE_BYTE_ORDER, _DTYPE_ITEMSIZE = _DTYPE_KIND + 2, _DTYPE_KIND + 16


def entry_point(name: str, symbol: str, signature: Signature, result: Result) -> str:
    """LLVM IR that calls the kernel `symbol`. Its `name` is for the error message."""
    writer = _Writer()
    builder = writer.builder
    _, arguments, count = builder.function.args
    fields = writer.read_items(arguments, count, signature)
    with builder.if_then(writer.is_set(writer.call("PyErr_Occurred")), likely=False):
        builder.ret(_POINTER(None))  # An integer was too large.

    places = builder.alloca(_stored_type(result)), builder.alloca(_POINTER)
    passed = [*(builder.bitcast(place, _POINTER) for place in places), *fields]
    kernel = ir.Function(builder.module, ir.FunctionType(_INT, [x.type for x in passed]), symbol)
    thread = writer.call("PyEval_SaveThread")
    status = builder.call(kernel, passed)
    writer.call("PyEval_RestoreThread", thread)

    # Numba's status for a function that returns None is -2.
    with builder.if_then(builder.and_(writer.is_set(status), writer.differs(status, -2))):
        message = writer.text(f"an index or a step is out of range in the kernel {name}")
        writer.call("PyErr_SetString", writer.python_object(IndexError), message)
        builder.ret(_POINTER(None))
    codes, values = writer.to_python(builder.load(places[0]), result)
    builder.ret(writer.call("Py_BuildValue", writer.text(codes), *values))
    return str(builder.module)


def _stored_type(result: Result) -> Any:
    if result is None:
        return _POINTER
    if isinstance(result, list):
        return ir.LiteralStructType([_stored_type(item) for item in result])
    if result.kind == "f":
        return _DOUBLE if result.itemsize == 8 else ir.FloatType()
    return ir.IntType(8 * result.itemsize)


class _Writer:
    """Writes a function of Python's `METH_FASTCALL` form: (self, arguments, their number)."""

    def __init__(self) -> None:
        form = ir.FunctionType(_POINTER, [_POINTER, _POINTER, _LONG])
        function = ir.Function(ir.Module(), form, ENTRY_POINT)
        start, self._mismatch = function.append_basic_block(), function.append_basic_block()
        self.builder = ir.IRBuilder(self._mismatch)
        refusal = self.python_object(NotImplemented)
        self.call("Py_IncRef", refusal)
        self.builder.ret(refusal)
        self.builder.position_at_end(start)

    def read_items(self, items: Any, count: Any, signature: Signature) -> list[Any]:
        """The fields that the kernel takes for a C array of Python objects."""
        self._require_equal(count, len(signature))
        fields = []
        for index, expected in enumerate(signature):
            value = self._load(items, index * _WORD, _POINTER)
            if isinstance(expected, list):
                self._require(self._is_instance(value, (tuple,)))
                inner = self.builder.gep(value, [_LONG(_TUPLE_ITEMS)])
                fields += self.read_items(inner, self._load(value, _TUPLE_LENGTH, _LONG), expected)
            elif expected in SCALARS:
                fields.append(self._read_scalar(value, expected))
            else:
                fields += self._read_array(value, ArrayType.parse(expected))
        return fields

    def _read_scalar(self, value: Any, expected: str) -> Any:
        self._require(self._is_instance(value, SCALARS[expected]))
        if expected == "none":
            return _POINTER(None)
        if expected == "bool":
            return self.builder.trunc(self.call("PyObject_IsTrue", value), _BYTE)
        if expected == "float":
            return self.call("PyFloat_AsDouble", value)
        self._require(self.builder.not_(self._is_instance(value, (bool,))))
        return self.call("PyLong_AsLongLong", value)

    def _read_array(self, array: Any, expected: ArrayType) -> list[Any]:
        self._require(self._is_instance(array, (np.ndarray,)))
        self._require_equal(self._load(array, _NDIM, _INT), expected.ndim)
        layout = self.builder.and_(self._load(array, _FLAGS, _INT), _INT(_C_CONTIGUOUS))
        self._require_equal(layout, _C_CONTIGUOUS if expected.is_contiguous else 0)
        dtype, itemsize = self._load(array, _DTYPE, _POINTER), expected.dtype.itemsize
        self._require_equal(self._load(dtype, _DTYPE_KIND, _BYTE), ord(expected.dtype.kind))
        self._require_equal(self._load(dtype, _DTYPE_ITEMSIZE, _LONG), itemsize)
        self._require(self.differs(self._load(dtype, _DTYPE_BYTE_ORDER, _BYTE), ord(_SWAPPED)))

        def for_each_axis(offset: int) -> list[Any]:
            numbers = self._load(array, offset, _POINTER)
            return [self._load(numbers, axis * _WORD, _LONG) for axis in range(expected.ndim)]

        shape, strides, size = for_each_axis(_SHAPE), for_each_axis(_STRIDES), _LONG(1)
        for length in shape:
            size = self.builder.mul(size, length)
        # The caller keeps the array alive, so Numba needs no reference count and no parent object.
        unowned = _POINTER(None), _POINTER(None)
        data = self._load(array, _DATA, _POINTER)
        return [*unowned, size, _LONG(itemsize), data, *shape, *strides]

    def to_python(self, value: Any, result: Result) -> tuple[str, list[Any]]:
        """The format and the values from which `Py_BuildValue` makes the result."""
        builder = self.builder
        if result is None:
            return "", []
        if isinstance(result, list):
            codes = ""
            values: list[Any] = []
            for index, item in enumerate(result):
                item_codes, item_values = self.to_python(builder.extract_value(value, index), item)
                codes, values = codes + item_codes, values + item_values
            return f"({codes})", values
        if result.kind == "b":
            lowest_bit = builder.zext(builder.trunc(value, ir.IntType(1)), _LONG)
            return "N", [self.call("PyBool_FromLong", lowest_bit)]
        if result.kind == "f":
            return "d", [builder.fpext(value, _DOUBLE)]
        if result.kind == "u":
            return "K", [builder.zext(value, _LONG)]
        return "L", [builder.sext(value, _LONG)]

    def call(self, name: str, *arguments: Any) -> Any:
        module = self.builder.module
        if name not in module.globals:
            words = PYTHON_FUNCTIONS[name].split()
            result, *parameters = (_C_TYPES[word] for word in words if word != "...")
            ir.Function(module, ir.FunctionType(result, parameters, var_arg="..." in words), name)
        return self.builder.call(module.globals[name], arguments)

    def python_object(self, wanted: object) -> Any:
        offset = _TUPLE_ITEMS + PYTHON_OBJECTS.index(wanted) * _WORD
        return self._load(self.builder.function.args[0], offset, _POINTER)

    def text(self, text: str) -> Any:
        module, data = self.builder.module, bytearray(text.encode() + b"\0")
        array = ir.ArrayType(_BYTE, len(data))
        constant = ir.GlobalVariable(module, array, module.get_unique_name("text"))
        constant.initializer = array(data)
        constant.global_constant, constant.linkage = True, "private"
        return self.builder.bitcast(constant, _POINTER)

    def is_set(self, value: Any) -> Any:
        return self.differs(value, None)

    def differs(self, value: Any, constant: int | None) -> Any:
        return self.builder.icmp_unsigned("!=", value, value.type(constant))

    def _load(self, base: Any, offset: int, stored: Any) -> Any:
        address = self.builder.gep(base, [_LONG(offset)])
        return self.builder.load(self.builder.bitcast(address, stored.as_pointer()))

    def _is_instance(self, value: Any, classes: tuple[type, ...]) -> Any:
        actual, matches = self._load(value, _OBJECT_TYPE, _POINTER), _INT(0)
        for wanted in classes:
            is_subtype = self.call("PyType_IsSubtype", actual, self.python_object(wanted))
            matches = self.builder.or_(matches, is_subtype)
        return self.is_set(matches)

    def _require(self, condition: Any) -> None:
        passed = self.builder.append_basic_block()
        self.builder.cbranch(condition, passed, self._mismatch)
        self.builder.position_at_end(passed)

    def _require_equal(self, value: Any, constant: int) -> None:
        self._require(self.builder.not_(self.differs(value, constant)))

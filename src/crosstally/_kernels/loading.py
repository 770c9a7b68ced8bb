"""Turn an object file into a Python function, with llvmlite alone."""

import ctypes
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import llvmlite.binding as llvm
import numpy as np

from crosstally._kernels.signatures import SCALARS

ENTRY_POINT = "crosstally_entry_point"
# An object file holds no addresses. Its entry point gets these objects as its `self`.
PYTHON_OBJECTS = (
    NotImplemented,
    IndexError,
    tuple,
    np.ndarray,
    *(scalar for classes in SCALARS.values() for scalar in classes),
)
# The functions of Python's C API that an entry point calls: the result's type, then the arguments'.
PYTHON_FUNCTIONS = {
    "PyType_IsSubtype": "int pointer pointer",
    "PyObject_IsTrue": "int pointer",
    "PyLong_AsLongLong": "long pointer",
    "PyFloat_AsDouble": "double pointer",
    "PyBool_FromLong": "pointer long",
    "Py_BuildValue": "pointer pointer ...",
    "Py_IncRef": "void pointer",
    "PyErr_Occurred": "pointer",
    "PyErr_SetString": "void pointer pointer",
    "PyEval_SaveThread": "pointer",
    "PyEval_RestoreThread": "void pointer",
}
_METH_FASTCALL = 0x80


class Target(NamedTuple):
    """The processor that machine code is made for."""

    triple: str
    cpu: str
    features: str

    def machine(self) -> Any:
        _initialize()
        return llvm.Target.from_triple(self.triple).create_target_machine(
            cpu=self.cpu,
            features=self.features,
            opt=3,
            # LLVM's loader needs these relocation models.
            reloc={"x86": "static", "ppc": "pic", "pow": "pic"}.get(self.triple[:3], "default"),
            jit=True,
        )


@functools.cache
def host() -> Target:
    try:
        features = llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot list them on every system.
        features = ""
    return Target(llvm.get_process_triple(), llvm.get_host_cpu_name(), features)


class _MethodDefinition(ctypes.Structure):
    """Python's `PyMethodDef`."""

    _fields_ = (
        ("name", ctypes.c_char_p),
        ("function", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


_new_builtin = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p
)(("PyCFunction_NewEx", ctypes.pythonapi))


def load(code: bytes) -> Callable[..., Any]:
    """The function returns `NotImplemented` for arguments of any signature but its own.

    `code` is the name of the entry point, a line break, and the object file.
    """
    symbol, _, object_file = code.partition(b"\n")
    engine = _engine()
    engine.add_object_file(llvm.ObjectFileRef.from_data(object_file))
    engine.finalize_object()
    if not (address := engine.get_function_address(symbol.decode())):
        raise OSError("a kernel's machine code has no entry point")
    definition = _MethodDefinition(b"kernel", address, _METH_FASTCALL, None)
    # Never freed: a daemon thread may still be running the code while the interpreter exits.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(definition))
    return _new_builtin(ctypes.addressof(definition), PYTHON_OBJECTS, None)  # type: ignore[no-any-return]


@functools.cache
def _engine() -> Any:
    """One for all kernels, since starting it takes longer than loading a kernel into it."""
    # It compiles nothing, so it needs no list of the processor's features.
    machine = Target(host().triple, "", "").machine()
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(engine))  # Never freed, as the definitions are not.
    return engine


@functools.cache
def _initialize() -> None:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    for name in PYTHON_FUNCTIONS:
        llvm.add_symbol(name, ctypes.cast(ctypes.pythonapi[name], ctypes.c_void_p).value)

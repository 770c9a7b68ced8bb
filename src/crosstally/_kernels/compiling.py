"""Compile a kernel for one signature, to an object file that needs nothing of Numba to run."""

import functools
import hashlib
import types
from collections.abc import Callable
from typing import Any, Protocol, runtime_checkable

import llvmlite.binding as llvm
import numba
import numpy as np

from crosstally._kernels.entry_point import Result, entry_point
from crosstally._kernels.loading import ENTRY_POINT, Target
from crosstally._kernels.signatures import ArrayType, Signature

_OPTIONS = {
    # No `fastmath`: it would remove NaN checks and compensated sums.
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    # Without Numba's runtime, code that allocates does not compile, and no references are counted.
    "_nrt": False,
}
_SCALARS = {
    "none": numba.types.none,
    "bool": numba.types.boolean,
    "int": numba.types.int64,
    "float": numba.types.float64,
}
# What a kernel may call outside itself: functions of the C library, which every process has.
_C_FUNCTIONS = {"exp", "exp2", "expm1", "hypot", "log", "log1p", "log2", "pow", "sqrt"}


# The classes of jit.py, which imports this module.
@runtime_checkable
class _Primitive(Protocol):
    intrinsic: Callable[[], Any]


@runtime_checkable
class _Kernel(Protocol):
    function: Callable[..., Any]
    is_step: bool  # Whether it is only a part of other kernels, into which it is inlined.


def compile_object(function: Callable[..., Any], signature: Signature, target: Target) -> bytes:
    """Return the kernel for this signature with its entry point, in the form that `load` takes.

    Numba vectorises before `target` is used. So for a target other than the host, the caller must
    also set NUMBA_CPU_NAME and NUMBA_CPU_FEATURES before Numba is imported.
    """
    name = function.__name__
    arguments = tuple(_numba_type(item) for item in signature)
    # NUMBA_DISABLE_JIT is for debugging the user's code. Ours cannot run in the interpreter.
    was_disabled, numba.config.DISABLE_JIT = numba.config.DISABLE_JIT, False
    try:
        dispatcher = numba.njit([arguments], **_OPTIONS)(_with_compiled_globals(function))
    finally:
        numba.config.DISABLE_JIT = was_disabled
    module = llvm.parse_assembly(dispatcher.inspect_llvm(arguments))
    _check_self_contained(name, module)

    # Numba links the callees in with weak linkage, so only the kernel itself is external.
    [kernel] = [
        x for x in module.functions if not x.is_declaration and x.linkage.name == "external"
    ]
    result = _result(dispatcher.nopython_signatures[0].return_type)
    entry = llvm.parse_assembly(entry_point(name, kernel.name, signature, result))
    if _parameters(kernel) != _parameters(entry.get_function(kernel.name)):
        raise TypeError(f"Numba {numba.__version__} passes arguments in a way that is not known")
    entry.triple, entry.data_layout = module.triple, module.data_layout
    module.link_in(entry)
    for symbol in module.functions:
        if not symbol.is_declaration and symbol.name != ENTRY_POINT:
            symbol.linkage = "internal"
    module.verify()
    # A process loads all kernels into one engine, so different code must have different names.
    digest = hashlib.sha256(f"{target}{module}".encode()).hexdigest()
    module.get_function(ENTRY_POINT).name = entry_name = f"{ENTRY_POINT}_{digest}"
    object_file: bytes = target.machine().emit_object(module)
    return f"{entry_name}\n".encode() + object_file


def _with_compiled_globals(function: Callable[..., Any]) -> Callable[..., Any]:
    """Numba finds what a kernel calls among its globals, so those must be compiled too."""
    scope = dict(function.__globals__)
    for name in scope.keys() & function.__code__.co_names:
        if isinstance(scope[name], _Kernel):
            scope[name] = _callee(scope[name].function, scope[name].is_step)
        elif isinstance(scope[name], _Primitive):
            scope[name] = scope[name].intrinsic()
    return types.FunctionType(function.__code__, scope)


@functools.cache
def _callee(function: Callable[..., Any], is_step: bool) -> Any:
    return numba.njit(forceinline=is_step, **_OPTIONS)(_with_compiled_globals(function))


def _numba_type(item: str | Signature) -> Any:
    if isinstance(item, list):
        return numba.types.Tuple([_numba_type(inner) for inner in item])
    if item in _SCALARS:
        return _SCALARS[item]
    dtype, ndim, is_contiguous = ArrayType.parse(item)
    return numba.types.Array(numba.from_dtype(dtype), ndim, "C" if is_contiguous else "A")


def _result(returned: Any) -> Result:
    returned = numba.types.unliteral(returned)
    if returned == numba.types.none:
        return None
    if isinstance(returned, numba.types.BaseTuple) and numba.types.none not in returned.types:
        return [_result(item) for item in returned]
    if isinstance(returned, numba.types.Boolean | numba.types.Integer | numba.types.Float):
        return np.dtype(str(returned))
    raise TypeError(f"a kernel returns nothing, a scalar or a tuple of scalars, not {returned}")


def _parameters(function: Any) -> list[str]:
    return ["pointer" if x.type.is_pointer else str(x.type) for x in function.arguments]


def _check_self_contained(name: str, module: Any) -> None:
    """A symbol or an address of this process would crash the next one that loads the code."""
    needs = [
        symbol.name
        for symbol in (*module.functions, *module.global_variables)
        if (symbol.is_declaration or symbol.name.startswith("numba.dynamic.globals"))
        and not symbol.name.startswith("llvm.")
        and symbol.name.removesuffix("f") not in _C_FUNCTIONS
    ]
    if needs:
        raise TypeError(
            f"the kernel {name} needs Numba's runtime, or other C functions: {', '.join(needs)}"
        )

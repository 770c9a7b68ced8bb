"""Single instructions that kernels use, written with LLVM's builder."""

from collections.abc import Callable
from typing import Any

from crosstally._kernels.jit import Primitive

STRIDE = 32  # How many bytes one instruction takes.


def _intrinsic(result: str, generate: Callable[..., Any]) -> Callable[[], Any]:
    """`generate` gets llvmlite's `ir`, a builder, and the arguments as 64-bit integers.

    An array and the index that follows it are given as the address of that entry.
    """

    def make() -> Any:
        from llvmlite import ir
        from numba import extending, types

        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            given, kinds = [], signature.args[0]
            for at, kind in enumerate(kinds):
                value = builder.extract_value(arguments[0], at)
                if isinstance(kind, types.Array):
                    given.append(context.make_array(kind)(context, builder, value).data)
                    continue
                value = context.cast(builder, value, kind, types.int64)
                is_index = at and isinstance(kinds[at - 1], types.Array)
                given.append(builder.gep(given.pop(), [value]) if is_index else value)
            return generate(ir, builder, *given)

        def typed(_: Any, *arguments: Any) -> Any:
            return getattr(types, result)(types.StarArgTuple.from_types(arguments)), lower

        return extending.intrinsic(typed)

    return make


def _load(ir: Any, builder: Any, address: Any) -> Any:
    kind = ir.VectorType(ir.IntType(8), STRIDE)
    return builder.load(builder.bitcast(address, kind.as_pointer()), align=1)


def _bits_where(ir: Any, builder: Any, text: Any, *tests: tuple[str, Any]) -> Any:
    """A bit for each byte that passes any of the tests."""
    passes = ir.VectorType(ir.IntType(1), STRIDE)(None)
    for sign, byte in tests:
        value = (
            text.type.element(byte)
            if isinstance(byte, int)
            else builder.trunc(byte, text.type.element)
        )
        one = builder.insert_element(text.type(None), value, ir.IntType(32)(0))
        every = builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), STRIDE)(None))
        passes = builder.or_(passes, builder.icmp_unsigned(sign, text, every))
    return builder.bitcast(passes, ir.IntType(STRIDE))


def _emit_word(ir: Any, builder: Any, address: Any) -> Any:
    return builder.load(builder.bitcast(address, ir.IntType(64).as_pointer()), align=1)


# word_at(data, at): the eight bytes from `at`, the first of them lowest.
word_at = Primitive(_intrinsic("uint64", _emit_word))


def _emit_copy(ir: Any, builder: Any, source: Any, target: Any) -> Any:
    text = _load(ir, builder, source)
    builder.store(text, builder.bitcast(target, text.type.as_pointer()), align=1)
    return ir.IntType(64)(0)


# copy_stride(data, at, out, to): copy `STRIDE` bytes. Both arrays must have room for them.
copy_stride = Primitive(_intrinsic("int64", _emit_copy))


def emit_prefetch(ir: Any, builder: Any, address: Any) -> Any:
    start, flag = builder.bitcast(address, ir.IntType(8).as_pointer()), ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [start.type, flag, flag, flag])
    function = builder.module.declare_intrinsic("llvm.prefetch", [start.type], kind)
    builder.call(function, [start, flag(0), flag(3), flag(1)])
    return ir.IntType(64)(0)


# prefetch(array, at): start to bring an entry into the cache. It need not exist.
prefetch = Primitive(_intrinsic("int64", emit_prefetch))


def _emit_lowest_bit(ir: Any, builder: Any, bits: Any) -> Any:
    return builder.cttz(bits, ir.IntType(1)(0))


# lowest_bit(bits): the position of the lowest bit that is set.
lowest_bit = Primitive(_intrinsic("int64", _emit_lowest_bit))


def _emit_bit_count(ir: Any, builder: Any, bits: Any) -> Any:
    return builder.ctpop(bits)


# bit_count(bits): how many bits are set.
bit_count = Primitive(_intrinsic("int64", _emit_bit_count))


def _emit_any(ir: Any, builder: Any, address: Any, *wanted: Any) -> Any:
    bits = _bits_where(ir, builder, _load(ir, builder, address), *(("==", byte) for byte in wanted))
    return builder.zext(bits, ir.IntType(64))


# find_any(data, at, *wanted): a bit for each of the next `STRIDE` bytes that is one of these.
find_any = Primitive(_intrinsic("int64", _emit_any))


def _emit_between(ir: Any, builder: Any, address: Any, low: Any, high: Any) -> Any:
    outside = _bits_where(ir, builder, _load(ir, builder, address), ("<", low), (">", high))
    return builder.zext(builder.not_(outside), ir.IntType(64))


# find_between(data, at, low, high): the same for a range of bytes, with both its ends.
find_between = Primitive(_intrinsic("int64", _emit_between))


def _emit_same(ir: Any, builder: Any, address: Any, other: Any) -> Any:
    differs = builder.icmp_unsigned("!=", _load(ir, builder, address), _load(ir, builder, other))
    bits = builder.bitcast(differs, ir.IntType(STRIDE))
    return builder.zext(_emit_lowest_bit(ir, builder, bits), ir.IntType(64))


# same_bytes(data, at, other, start): how many bytes are the same from both places, up to `STRIDE`.
same_bytes = Primitive(_intrinsic("int64", _emit_same))


def _emit_plain(ir: Any, builder: Any, address: Any) -> Any:
    tests = ("==", ord('"')), ("==", ord("\\")), ("<", ord(" "))
    bits = _bits_where(ir, builder, _load(ir, builder, address), *tests)
    return builder.zext(_emit_lowest_bit(ir, builder, bits), ir.IntType(64))


# plain_bytes(data, at): how many of the next `STRIDE` bytes come before a quote, a backslash or a
# control byte. It is `STRIDE` if none of them is one.
plain_bytes = Primitive(_intrinsic("int64", _emit_plain))


def _make_stack_matrix() -> Any:
    from llvmlite import ir
    from numba import extending, types

    matrix_type = types.Array(types.float64, 2, "C")

    def lower(context: Any, builder: Any, signature: Any, shape: Any) -> Any:
        matrix, itemsize = context.make_array(matrix_type)(context, builder), ir.IntType(64)(8)
        data = builder.alloca(ir.DoubleType(), builder.mul(*shape))
        strides = [builder.mul(shape[1], itemsize), itemsize]
        context.populate_array(
            matrix, data=data, shape=list(shape), strides=strides, itemsize=itemsize, meminfo=None
        )
        return matrix._getvalue()

    def typed(_: Any, rows: Any, columns: Any) -> Any:
        return matrix_type(types.int64, types.int64), lower

    return extending.intrinsic(typed)


# stack_matrix(rows, columns): a few kilobytes of floats that last until the kernel returns. Never
# call it in a loop. Unlike a buffer that is passed in, it cannot overlap another array. That spares
# a check before each vectorised loop, which counts where those loops are short.
stack_matrix = Primitive(_make_stack_matrix)

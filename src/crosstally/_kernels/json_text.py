"""Walk JSON Lines once: check its grammar, and find where the wanted fields lie.

The text ends with a line end and then `STRIDE` more bytes. No loop passes a line end, so none needs
to check for the end of the text.

The wanted fields form a tree, with a row for each node. Node 0 is a line's object.
"""

from typing import Any

import numpy as np

from crosstally._arrays import Array, Codes
from crosstally._kernels.instructions import (
    STRIDE,
    find_any,
    find_between,
    lowest_bit,
    plain_bytes,
    same_bytes,
)
from crosstally._kernels.jit import kernel, step, unsigned

# The columns of the tree. A node's children are the rows from FIRST_CHILD up to END_OF_CHILDREN.
KEY_START, KEY_END, POSITION, FIRST_CHILD, END_OF_CHILDREN = range(5)
# How a walk ends.
DONE, INVALID, NOT_AN_OBJECT, TOO_DEEP, REPEATED_KEY = range(5)
# What a field holds, as bits.
NULL, TEXT, INTEGER, FRACTION, BOOLEAN, OTHER = (1 << bit for bit in range(6))
DEEPEST = 200

_LF, _CR, _TAB, _SPACE, _QUOTE, _BACKSLASH, _COMMA, _COLON = b'\n\r\t "\\,:'
_OPEN_OBJECT, _CLOSE_OBJECT, _OPEN_LIST, _CLOSE_LIST = b"{}[]"
_MINUS, _PLUS, _POINT, _ZERO, _NINE, _A, _E, _F, _N, _T, _U = b"-+.09aefntu"
_SLASH, _B, _R = b"/br"
_LOWER_CASE = 32
_EVEN_BITS = 0x5555555555555555
# Python's `json` writes the last three.
_WORDS = np.frombuffer(b"true false null NaN Infinity -Infinity ", np.uint8)
_UNESCAPED = np.zeros(256, np.uint8)
_UNESCAPED[list(b'"\\/bfnrt')] = list(b'"\\/\b\f\n\r\t')
# Rows mostly have the same keys in the same order, so each key of a row is first compared with that
# of the row before. These are what is kept of it: its text up to the colon, and where it led.
_START, _LENGTH, _PARENT, _NODE = range(4)
_RECENT_KEYS = 256
_LONGEST_INTEGER = 15  # Digits that a float holds exactly.


def find_fields(
    data: Array, tree: Array, keys: Array, starts: Array, ends: Array
) -> tuple[int, int, int]:
    """Fill in where each node's value starts and ends in each row. An absent one ends at 0.

    Returns how the walk ended, the number of rows, and where it stopped.
    """
    # For each open object or list: its node or -1, the byte that closes it, and its entries so far.
    nodes, closers, entries = np.empty((3, DEEPEST + 1), np.int64)
    name = np.empty(6 * len(keys) + 1, np.uint8)
    recent = np.full((_RECENT_KEYS, 4), STRIDE + 1, np.int64)  # Too long to match.
    recent[:, _START] = 0
    return _find_fields(data, tree, keys, starts, ends, nodes, closers, entries, name, recent)


@kernel
def _find_fields(
    data: Array,
    tree: Array,
    keys: Array,
    starts: Array,
    ends: Array,
    nodes: Array,
    closers: Array,
    entries: Array,
    name: Array,
    recent: Array,
) -> tuple[int, int, int]:
    at = row = 0
    while at < len(data) - STRIDE:
        at = _after_blanks(data, at)
        if data[unsigned(at)] in (_LF, _CR):
            at += 1
            continue
        if data[unsigned(at)] != _OPEN_OBJECT:
            return NOT_AN_OBJECT, row, at
        depth = node = n_keys = 0
        parent, closer, entry = -1, 0, 0
        while True:  # Here a value starts.
            if node >= 0:
                if ends[unsigned(node), unsigned(row)]:
                    return REPEATED_KEY, row, at
                starts[unsigned(node), unsigned(row)] = at
            byte = data[unsigned(at)]
            if byte in (_OPEN_OBJECT, _OPEN_LIST):
                if depth == DEEPEST:
                    return TOO_DEEP, row, at
                nodes[depth], closers[depth], entries[depth] = parent, closer, entry
                depth, parent, closer, entry = depth + 1, node, byte + 2, 0
                at = _after_blanks(data, at + 1)
            else:
                if byte == _QUOTE:
                    end = _after_string(data, at)
                else:
                    end = _after_number(data, at)
                    if end < 0:
                        end = _after_word(data, at)
                if end < 0:
                    return INVALID, row, at
                if node >= 0:
                    ends[unsigned(node), unsigned(row)] = end
                at, entry = _after_blanks(data, end), entry + 1
            while depth and data[unsigned(at)] == closer:
                if parent >= 0:
                    ends[unsigned(parent), unsigned(row)] = at + 1
                depth -= 1
                parent, closer, entry = nodes[depth], closers[depth], entries[depth] + 1
                at = _after_blanks(data, at + 1)
            if not depth:
                break
            if entry:
                if data[unsigned(at)] != _COMMA:
                    return INVALID, row, at
                at = _after_blanks(data, at + 1)
            node = -1
            if closer == _CLOSE_LIST:
                if parent >= 0:
                    for child in range(tree[parent, FIRST_CHILD], tree[parent, END_OF_CHILDREN]):
                        if tree[child, POSITION] == entry:
                            node = child
                continue
            slot, n_keys, start = unsigned(n_keys & _RECENT_KEYS - 1), n_keys + 1, at
            if (
                same_bytes(data, at, data, recent[slot, _START]) >= recent[slot, _LENGTH]
                and parent == recent[slot, _PARENT]
            ):
                at, node = _after_blanks(data, at + recent[slot, _LENGTH]), recent[slot, _NODE]
                continue
            if data[unsigned(at)] != _QUOTE:
                return INVALID, row, at
            end = at + 2 + plain_bytes(data, at + 1)
            if data[unsigned(end - 1)] == _QUOTE:  # The usual key is short, and has no escape.
                if parent >= 0:
                    node = _child_named(data, at + 1, end - at - 2, tree, keys, parent)
            else:
                end = _after_string(data, at)
                if end < 0:
                    return INVALID, row, at
                if parent >= 0 and end - at - 2 < len(name):
                    length = _unescape(data, at + 1, end - 1, name, 0)
                    node = _child_named(name, 0, length, tree, keys, parent)
            at = _after_blanks(data, end)
            if data[unsigned(at)] != _COLON:
                return INVALID, row, at
            recent[slot, _START], recent[slot, _LENGTH] = start, at + 1 - start
            recent[slot, _PARENT], recent[slot, _NODE] = parent, node
            at = _after_blanks(data, at + 1)
        if data[unsigned(at)] not in (_LF, _CR):
            return INVALID, row, at
        at, row = at + 1, row + 1
    return DONE, row, at


@step
def _after_blanks(data: Array, at: int) -> int:
    if data[unsigned(at)] > _SPACE:
        return at
    while data[unsigned(at)] == _SPACE or data[unsigned(at)] == _TAB:
        at += 1
    return at


@step
def _after_string(data: Array, at: int) -> int:
    """From its opening quote. Like the next two, it gives -1 if the text is no such thing."""
    at += 1
    while True:
        plain = plain_bytes(data, at)
        if plain == STRIDE:
            at += STRIDE
            continue
        at += plain
        if data[unsigned(at)] != _BACKSLASH:
            return at + 1 if data[unsigned(at)] == _QUOTE else -1
        return _after_escapes(data, at)


@step
def _after_escapes(data: Array, at: int) -> int:
    """The rest of a string, from a backslash.

    Prose has an escape every few words, and a branch for each would be mispredicted. So each set of
    bytes in a stride is a mask, whose bits past the stride carry over to the next.
    """
    escaped = digits = 0
    while True:
        backslashes = find_any(data, at, _BACKSLASH)
        # In a run of backslashes, the first, third and so on each escape the next byte. Adding a
        # run's first bit clears the run, which picks out the runs that start on even bits.
        runs = backslashes & ~escaped
        even_runs = runs & ~(runs + (runs & ~(runs << 1) & _EVEN_BITS))
        escaped |= (runs & (even_runs ^ ~_EVEN_BITS)) << 1
        code_points = escaped & find_any(data, at, _U)
        digits |= code_points * 0b11110
        quotes = find_any(data, at, _QUOTE)
        letters = find_any(data, at, _SLASH, _B, _F, _N, _R, _T, _U)
        hexadecimal = (
            find_between(data, at, _ZERO, _NINE)
            | find_between(data, at, _A, _F)
            | find_between(data, at, _A - _LOWER_CASE, _F - _LOWER_CASE)
        )
        faults = (
            find_between(data, at, 0, _SPACE - 1)
            | escaped & ~(quotes | backslashes | letters)
            | digits & ~hexadecimal
        )
        stop = lowest_bit(faults | quotes & ~escaped | 1 << STRIDE)
        if stop < STRIDE:
            return -1 if faults >> stop & 1 else at + stop + 1
        at, escaped, digits = at + STRIDE, escaped >> STRIDE, digits >> STRIDE


@step
def _after_number(data: Array, at: int) -> int:
    at += data[unsigned(at)] == _MINUS
    at = at + 1 if data[unsigned(at)] == _ZERO else _after_digits(data, at)
    if at >= 0 and data[unsigned(at)] == _POINT:
        at = _after_digits(data, at + 1)
    if at >= 0 and data[unsigned(at)] | _LOWER_CASE == _E:
        at = _after_digits(data, at + 1 + (data[unsigned(at + 1)] in (_PLUS, _MINUS)))
    return at


@step
def _after_word(data: Array, at: int) -> int:
    length, matches = 0, True
    for byte in _WORDS:
        if byte != _SPACE:
            length, matches = length + 1, matches and data[unsigned(at + length)] == byte
        elif matches:
            return at + length
        else:
            length, matches = 0, True
    return -1


@step
def _after_digits(data: Array, start: int) -> int:
    at = start
    while _ZERO <= data[unsigned(at)] <= _NINE:
        at += 1
    return at if at > start else -1


@step
def _hex_at(data: Array, at: int) -> int:
    """The value of four hexadecimal digits, or -1."""
    value = 0
    for place in range(4):
        byte = int(data[unsigned(at + place)])
        if _ZERO <= byte <= _NINE:
            value = 16 * value + byte - _ZERO
        elif _A <= byte | _LOWER_CASE <= _F:
            value = 16 * value + (byte | _LOWER_CASE) - _A + 10
        else:
            return -1
    return value


@step
def _child_named(text: Array, at: int, length: int, tree: Array, keys: Array, parent: int) -> int:
    for child in range(
        tree[unsigned(parent), FIRST_CHILD], tree[unsigned(parent), END_OF_CHILDREN]
    ):
        start = tree[unsigned(child), KEY_START]
        if tree[unsigned(child), KEY_END] - start == length:
            same = 0
            while same < length and text[unsigned(at + same)] == keys[unsigned(start + same)]:
                same += 1
            if same == length:
                return child
    return -1


@step
def _unescape(data: Array, at: int, end: int, out: Array, size: int) -> int:
    """Append the inside of a valid string to `out` as UTF-8, and return the new size."""
    while at < end:
        byte = data[unsigned(at)]
        if byte != _BACKSLASH:
            out[unsigned(size)], size, at = byte, size + 1, at + 1
            continue
        if data[at + 1] != _U:
            out[size], size, at = _UNESCAPED[data[at + 1]], size + 1, at + 2
            continue
        code, at = _hex_at(data, at + 2), at + 6
        if 0xD800 <= code < 0xDC00 and data[at] == _BACKSLASH and data[at + 1] == _U:
            low = _hex_at(data, at + 2)
            if 0xDC00 <= low < 0xE000:
                code, at = 0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00), at + 6
        if 0xD800 <= code < 0xE000:  # UTF-8 cannot hold a lone surrogate, so it stays an escape.
            out[size] = _BACKSLASH
            for place in range(1, 6):
                out[size + place] = data[at - 6 + place] | _LOWER_CASE
            size += 6
            continue
        more = int(code >= 0x80) + int(code >= 0x800) + int(code >= 0x10000)
        out[size] = code >> 6 * more | (0xFF80 >> more & 0xFF if more else 0)
        for place in range(1, more + 1):
            out[size + place] = 0x80 | code >> 6 * (more - place) & 0x3F
        size += more + 1
    return size


@kernel
def classify(data: Array, starts: Codes, ends: Codes, types: Array, integers: Array) -> int:
    """Fill in what each value is, and that of any integer or boolean. Returns every type seen."""
    seen = 0
    for row in range(len(starts)):
        at, end = starts[row], ends[row]
        byte, value = data[unsigned(at)], 0
        if not end or byte == _N:
            kind = NULL
        elif byte == _QUOTE:
            kind = TEXT
        elif byte in (_T, _F):
            kind, value = BOOLEAN, int(byte == _T)
        elif byte in (_OPEN_OBJECT, _OPEN_LIST):
            kind = OTHER
        else:
            kind = INTEGER if end - at <= _LONGEST_INTEGER else OTHER
            for place in range(at + (byte == _MINUS), end):
                digit: Any = data[unsigned(place)] - _ZERO
                if not 0 <= digit <= 9:
                    kind = FRACTION
                    break
                value = 10 * value + digit if kind == INTEGER else 0
            value = -value if byte == _MINUS else value
        types[row], integers[row] = kind, value
        seen |= kind
    return seen


@kernel
def unescape_all(data: Array, starts: Codes, ends: Codes, offsets: Codes, out: Array) -> None:
    """Put what the insides of these strings say end to end."""
    for row in range(len(starts)):
        offsets[row + 1] = _unescape(data, starts[row], ends[row], out, offsets[row])

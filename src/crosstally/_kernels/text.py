"""Scans over the bytes of UTF-8 text."""

from typing import Any, NamedTuple

import numpy as np

from crosstally._arrays import Array, Codes, Floats
from crosstally._kernels.instructions import (
    STRIDE,
    bit_count,
    copy_stride,
    find_any,
    find_between,
    lowest_bit,
    word_at,
)
from crosstally._kernels.jit import kernel, step, unsigned

_LF, _CR, _QUOTE, _SPACE, _TAB, _ZERO, _NINE, _MINUS, _POINT = b'\n\r" \t09-.'
_POWERS = np.array([float(10**power) for power in range(17)])

# The columns of what `find_rows` returns.
START, END, FIELDS, IS_BLANK, SWALLOWS_ROWS = range(5)
# In place of a quote or an escape that the text does not have.
NO_BYTE = 256
_u64: Any = np.uint64
_HIGH_NIBBLES = np.uint64(0xF0F0F0F0F0F0F0F0)
# Padded text is followed by this many zeros, so that a stride can start anywhere up to its end.
PADDING = STRIDE + 1
# Places are written this many at a time, needed or not, since a loop's end is mispredicted.
SPARE_PLACES = 8


def pad(text: bytes | Array) -> Array:
    return np.concatenate([np.frombuffer(text, np.uint8), np.zeros(PADDING, np.uint8)])


class Survey(NamedTuple):
    lines: int  # The number of line ends.
    is_ascii: bool
    # Whether it has no quote or escape, and no line that starts as a blank row would: with a
    # separator, a space or a tab.
    is_plain: bool


def survey(
    padded: Array, separator: int = _SPACE, quote: int = NO_BYTE, escape: int = NO_BYTE
) -> Survey:
    return Survey(*_survey(padded, separator, quote, escape))


def count_lines(text: bytes | Array) -> int:
    """The number of line ends."""
    return survey(pad(text)).lines


@kernel
def _survey(padded: Array, separator: int, quote: int, escape: int) -> tuple[int, bool, bool]:
    lines = beyond_ascii = quotes = escapes = blank_starts = 0
    starts = 1  # A bit for each byte that follows a line end.
    for at in range(0, len(padded) - PADDING, STRIDE):
        ends, returns = find_any(padded, at, _LF), find_any(padded, at, _CR)
        if returns:
            ends |= returns & ~find_any(padded, at + 1, _LF)
        lines += bit_count(ends)
        starts |= ends << 1
        blank_starts |= starts & find_any(padded, at, separator, _SPACE, _TAB)
        starts >>= STRIDE
        beyond_ascii |= find_between(padded, at, 128, 255)
        quotes |= find_any(padded, at, quote)
        escapes |= find_any(padded, at, escape)
    has_marks = (quote != NO_BYTE and quotes != 0) or (escape != NO_BYTE and escapes != 0)
    return lines, beyond_ascii == 0, blank_starts == 0 and not has_marks


def find_rows(
    data: Array, separator: int, quote: int, escape: int, width: int, lines: int
) -> tuple[Array, int, bool]:
    """The rows of delimited text that has at most this many line ends.

    Also where a quote opens that does not close properly, or -1, and whether more text could still
    close it. The rows stop before that quote. A row swallows others if it has several lines, and
    each would have `width` cells if quotes were plain text.
    """
    rows = np.empty((lines + 1, 5), np.int64)
    count, open_quote, may_close = _find_rows(data, separator, quote, escape, width, rows)
    return rows[:count], open_quote, may_close


@kernel
def _find_rows(
    data: Array, separator: int, quote: int, escape: int, width: int, rows: Array
) -> tuple[int, int, bool]:
    n_rows = at = 0
    while at < len(data):
        start, field_start, fields, is_blank, has_lines = at, at, 1, True, False
        while at < len(data):
            byte = data[unsigned(at)]
            if byte in (_LF, _CR):
                break
            if byte == separator:
                fields, field_start = fields + 1, at + 1
            elif byte == escape:
                at, is_blank = at + 1, False
                if at + 1 >= len(data):  # An escaped line end: the row goes on in the next block.
                    return n_rows, at - 1, True
            elif byte == quote and at == field_start:
                opened, spans_lines = at, False
                while True:
                    at += 1
                    if at >= len(data):
                        return n_rows, opened, True
                    byte = data[unsigned(at)]
                    if byte == escape:
                        at += 1
                    elif byte == quote:
                        if at + 1 == len(data) or data[at + 1] != quote:
                            break
                        at += 1
                    spans_lines |= (byte == _LF) | (byte == _CR)
                    is_blank &= byte == _SPACE
                has_lines |= spans_lines
                # A quote left open is "closed" by the next one, rows later and before some text.
                if spans_lines and at + 1 < len(data):
                    after = data[at + 1]
                    if after != separator and after != _LF and after != _CR:
                        return n_rows, opened, False
            else:
                is_blank &= (byte == _SPACE) | (byte == _TAB)
            at += 1
        rows[n_rows, SWALLOWS_ROWS] = has_lines and _has_width(data[start:at], separator, width)
        if at + 1 < len(data) and data[at] == _CR and data[at + 1] == _LF:
            at += 1
        at = min(at + 1, len(data))
        rows[n_rows, START], rows[n_rows, END] = start, at
        rows[n_rows, FIELDS], rows[n_rows, IS_BLANK] = fields, is_blank
        n_rows += 1
    return n_rows, -1, False


@kernel
def _has_width(text: Array, separator: int, width: int) -> bool:
    """Whether every line that is not empty has this many cells."""
    cells = 0
    for byte in text:
        if byte in (_LF, _CR):
            if cells != 0 and cells != width:
                return False
            cells = 0
        else:
            cells = max(cells, 1) + int(byte == separator)
    return cells == width and width > 1


@kernel
def squeeze_blanks(data: Array, quote: int, escape: int) -> int:
    """Leave one space for each run of blanks between cells, and return the new length."""
    size, is_quoted, is_escaped, starts_cell, has_gap = 0, False, False, True, False
    may_reopen = False  # Just after a closing quote, another makes it a doubled one.
    for at in range(len(data)):
        byte = data[at]
        if is_escaped:
            is_escaped = False
        elif is_quoted:
            is_escaped, is_quoted, may_reopen = byte == escape, byte != quote, True
        elif byte in (_SPACE, _TAB):
            has_gap, may_reopen = has_gap or not starts_cell, False
            starts_cell = True
            continue
        elif byte in (_LF, _CR):
            starts_cell, has_gap, may_reopen = True, False, False
        else:
            if has_gap:
                data[size] = _SPACE
                size += 1
            is_escaped, is_quoted = byte == escape, byte == quote and (starts_cell or may_reopen)
            starts_cell, has_gap, may_reopen = False, False, False
        data[size] = byte
        size += 1
    return size


def rows_starting_like(offsets: Array, data: Array, shortest: Array) -> Array:
    """The strings that are at least as long as `shortest` says for their first byte."""
    rows = np.empty(len(offsets), np.int64)
    return rows[: _rows_starting_like(offsets, data, shortest, int(shortest.min()), rows)]


@kernel
def _rows_starting_like(
    offsets: Array, data: Array, shortest: Array, least: int, rows: Codes
) -> int:
    n_rows = longest = 0
    for row in range(len(offsets) - 1):  # Vectorised, and enough for a column of short labels.
        longest = max(longest, offsets[row + 1] - offsets[row])
    if longest < least:
        return 0
    for row in range(len(offsets) - 1):
        length = offsets[row + 1] - offsets[row]
        if length and length >= shortest[data[unsigned(offsets[row])]]:
            rows[n_rows] = row
            n_rows += 1
    return n_rows


def natural_keys(offsets: Array, data: Array) -> tuple[Array, Array]:
    """Byte strings that sort as people expect: a run of digits goes by its length first.

    The text itself ends each key, and settles ties such as 01 and 1.
    """
    keys = np.empty(4 * int(offsets[-1] - offsets[0]) + len(offsets), np.uint8)
    key_offsets = np.zeros(len(offsets), np.int64)
    _natural_keys(offsets, data, key_offsets, keys)
    return key_offsets, keys[: key_offsets[-1]]


@kernel
def _natural_keys(offsets: Array, data: Array, key_offsets: Codes, keys: Array) -> None:
    size = 0
    for row in range(len(offsets) - 1):
        at, end = offsets[row], offsets[row + 1]
        while at < end:
            stop = at + 1
            if _ZERO <= data[at] <= _NINE:
                while stop < end and _ZERO <= data[stop] <= _NINE:
                    stop += 1
                while at < stop - 1 and data[at] == _ZERO:
                    at += 1
                keys[size], keys[size + 1] = _ZERO, min(stop - at, 255)
                size += 2
            while at < stop:
                keys[size] = data[at]
                size, at = size + 1, at + 1
        keys[size] = 0
        size += 1
        for at in range(offsets[row], end):
            keys[size] = data[at]
            size += 1
        key_offsets[row + 1] = size


def gather(data: Array, starts: Codes, ends: Codes) -> tuple[Codes, Array]:
    """These spans end to end, as Arrow holds text. `data` has `STRIDE` bytes after the last one."""
    offsets = np.empty(len(starts) + 1, np.int32)
    out = np.empty(int((ends - starts).sum(dtype=np.int32)) + STRIDE, np.uint8)
    _gather(data, starts, ends, offsets, out)
    return offsets, out[:-STRIDE]


@kernel
def _gather(data: Array, starts: Codes, ends: Codes, offsets: Codes, out: Array) -> None:
    offsets[0] = size = 0
    for row in range(len(starts)):
        size = _append(data, starts[row], ends[row], out, size)
        offsets[unsigned(row + 1)] = size


@step
def _append(data: Array, start: Any, end: Any, out: Array, size: int) -> Any:
    copy_stride(data, start, out, size)
    copied = STRIDE
    while copied < end - start:
        copy_stride(data, start + copied, out, size + copied)
        copied += STRIDE
    return size + end - start


@kernel
def split_plain(padded: Array, separator: int, width: int, lines: int, places: Codes) -> bool:
    """For text with no quotes: fill in -1, and then the place of the byte after each cell.

    False unless its `lines` line ends are line feeds, each after `width` cells, with no text after
    the last. `places` has `SPARE_PLACES` more entries than those.
    """
    places[0], count, size = -1, 1, len(padded) - PADDING
    for first in range(0, size, STRIDE):
        marks = find_any(padded, first, separator, _LF)
        at, count = count, count + bit_count(marks)
        if count > lines * width + 1:
            return False
        while marks:
            for spare in range(SPARE_PLACES):
                places[unsigned(at + spare)] = first + lowest_bit(marks)
                marks &= marks - 1
            at += SPARE_PLACES
    if count != lines * width + 1 or places[count - 1] != size - 1:
        return False
    others = 0
    for line in range(1, lines + 1):
        others |= padded[unsigned(places[unsigned(line * width)])] ^ _LF
    return others == 0


@kernel
def gather_column(
    padded: Array, places: Codes, width: int, column: int, offsets: Codes, out: Array
) -> None:
    """Put the cells of a column end to end, after `split_plain`. `out` is as long as `padded`."""
    offsets[0] = size = 0
    for row in range(len(offsets) - 1):
        at = row * width + column
        start, end = places[unsigned(at)] + 1, np.int64(places[unsigned(at + 1)])
        if column == width - 1:
            end -= padded[unsigned(end - 1)] == _CR
        size = _append(padded, start, end, out, size)
        offsets[unsigned(row + 1)] = size


@kernel
def parse_decimals(offsets: Codes, data: Array, out: Floats) -> bool:
    """False unless each is an optional minus and at most 15 digits, with or without a point.

    Such digits and their power of ten are exact as floats, so one division rounds correctly.
    """
    for row in range(len(out)):
        start, end = offsets[row], offsets[row + 1]
        if not 0 < end - start <= 17:
            return False
        is_negative = data[unsigned(start)] == _MINUS
        at, whole = start + is_negative, 0
        while at < end and _ZERO <= data[unsigned(at)] <= _NINE:
            at, whole = at + 1, 10 * whole + (data[unsigned(at)] - _ZERO)
        decimals = max(end - at - 1, 0)
        if not 0 < at - start - is_negative + decimals <= 15 or (
            at < end and data[unsigned(at)] != _POINT
        ):
            return False
        for first in range(end - decimals, end, 8):
            count = min(end - first, 8)
            digits = _value_of_digits(data, first, count)
            if digits < 0:
                return False
            whole = whole * int(_POWERS[unsigned(count)]) + digits
        out[row] = whole / _POWERS[unsigned(decimals)] * (1 - 2 * is_negative)
    return True


@step
def _value_of_digits(data: Array, first: int, count: int) -> int:
    """Of up to eight, or -1. They are taken as one word, since a loop's end is mispredicted."""
    if first + 8 <= len(data):
        word = word_at(data, first)
    else:
        word = _u64(0)
        for at in range(count):
            word |= _u64(data[first + at]) << _u64(8 * at)
    word = (word ^ _u64(0x3030303030303030)) << _u64(64 - 8 * count)
    if (word | (word + _u64(0x0606060606060606))) & _HIGH_NIBBLES:
        return -1
    word = (word * _u64(10) + (word >> _u64(8))) & _u64(0x00FF00FF00FF00FF)
    word = (word * _u64(100) + (word >> _u64(16))) & _u64(0x0000FFFF0000FFFF)
    return int(np.int64((word * _u64(10_000) + (word >> _u64(32))) & _u64(0xFFFFFFFF)))

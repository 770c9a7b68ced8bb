"""Scans over the bytes of UTF-8 text."""

from typing import Any

import numpy as np

from crosstally._kernels.jit import Array, kernel

_LF, _CR, _QUOTE, _SPACE, _TAB, _ZERO, _NINE = b'\n\r" \t09'

# The columns of what `find_rows` returns.
START, END, FIELDS, IS_BLANK, SWALLOWS_ROWS = range(5)
# In place of a quote or an escape that the text does not have.
NO_BYTE = 256


@kernel
def survey(data: Array, separator: int) -> tuple[int, int, int]:
    """Counts of line ends, of bytes beyond ASCII, and of places that call for `find_rows`.

    Such a place is a quote, or a line that starts as a blank row would.
    """
    lines = wide = irregular = 0
    mark = np.uint8(separator)
    # Narrow counters in short runs let the loop vectorise.
    for start in range(0, len(data) - 1, 1 << 15):
        run = data[start : start + (1 << 15) + 1]
        run_lines: Any = np.uint16(0)
        run_wide, run_irregular = run_lines, run_lines
        for at in range(len(run) - 1):
            byte, following = run[at], run[at + 1]
            ends_line = (byte == _LF) | ((byte == _CR) & (following != _LF))
            starts_blank = (following == mark) | (following == _SPACE) | (following == _TAB)
            run_lines = np.uint16(run_lines + np.uint16(ends_line))
            run_wide = np.uint16(run_wide + np.uint16(byte > 127))
            is_irregular = (byte == _QUOTE) | (ends_line & starts_blank)
            run_irregular = np.uint16(run_irregular + np.uint16(is_irregular))
        lines, wide, irregular = lines + run_lines, wide + run_wide, irregular + run_irregular
    if len(data):
        lines += data[-1] == _LF or data[-1] == _CR
        wide += data[-1] > 127
        irregular += data[-1] == _QUOTE or data[0] == mark or data[0] in (_SPACE, _TAB)
    return lines, wide, irregular


@kernel
def find_rows(
    data: Array, separator: int, quote: int, escape: int, width: int, lines: int
) -> tuple[Array, int, bool]:
    """The rows of delimited text that has at most this many line ends.

    Also where a quote opens that does not close properly, or -1, and whether more text could still
    close it. The rows stop before that quote. A row swallows others if it has several lines, and
    each would have `width` cells if quotes were plain text.
    """
    rows = np.empty((lines + 1, 5), np.int64)
    found = at = 0
    while at < len(data):
        start, field_start, fields, is_blank, has_lines = at, at, 1, True, False
        while at < len(data):
            byte = data[np.uint64(at)]
            if byte in (_LF, _CR):
                break
            if byte == separator:
                fields, field_start = fields + 1, at + 1
            elif byte == escape:
                at, is_blank = at + 1, False
                if at + 1 >= len(data):  # An escaped line end: the row goes on in the next block.
                    return rows[:found], at - 1, True
            elif byte == quote and at == field_start:
                opened, spans_lines = at, False
                while True:
                    at += 1
                    if at >= len(data):
                        return rows[:found], opened, True
                    byte = data[np.uint64(at)]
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
                        return rows[:found], opened, False
            else:
                is_blank &= (byte == _SPACE) | (byte == _TAB)
            at += 1
        rows[found, SWALLOWS_ROWS] = has_lines and _has_width(data[start:at], separator, width)
        if at + 1 < len(data) and data[at] == _CR and data[at + 1] == _LF:
            at += 1
        at = min(at + 1, len(data))
        rows[found, START], rows[found, END] = start, at
        rows[found, FIELDS], rows[found, IS_BLANK] = fields, is_blank
        found += 1
    return rows[:found], -1, False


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


@kernel
def rows_starting_like(offsets: Array, data: Array, shortest: Array) -> Array:
    """The strings that are at least as long as `shortest` says for their first byte."""
    rows, found = np.empty(len(offsets), np.int64), 0
    for row in range(len(offsets) - 1):
        length = offsets[row + 1] - offsets[row]
        if length and length >= shortest[data[np.uint64(offsets[row])]]:
            rows[found] = row
            found += 1
    return rows[:found]


@kernel
def natural_keys(offsets: Array, data: Array) -> tuple[Array, Array]:
    """Byte strings that sort as people expect: a run of digits goes by its length first.

    The text itself ends each key, and settles ties such as 01 and 1.
    """
    keys = np.empty(4 * (offsets[-1] - offsets[0]) + len(offsets), np.uint8)
    key_offsets = np.zeros(len(offsets), np.int64)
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
    return key_offsets, keys[:size]


@kernel
def has_byte(data: Array, byte: int) -> bool:
    wanted, found = np.uint8(byte), False
    for at in range(len(data)):
        found |= data[at] == wanted
    return found

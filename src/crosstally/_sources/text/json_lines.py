"""JSON Lines. A kernel finds the wanted fields, and nothing else is decoded."""

import functools
import itertools
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from crosstally._arrays import Array, Codes
from crosstally._encoding.coded import coded_text, text_array, text_buffers
from crosstally._errors import InputError, shown
from crosstally._kernels import json_text
from crosstally._kernels.json_text import BOOLEAN, FRACTION, INTEGER, NULL, TEXT
from crosstally._kernels.text import (
    PADDING,
    Survey,
    count_lines,
    gather,
    pad,
    parse_decimals,
    survey,
)
from crosstally._sources.documents import refuse_pandas_layout
from crosstally._sources.fields import Path, cells_to_arrow, name_of, record_paths
from crosstally._sources.names import find_column, matches
from crosstally._sources.parts import Batch, Piece, no_rows
from crosstally._sources.text.late_fields import GlobWatch, may_have_other_keys, with_placeholder
from crosstally._sources.text.lines import Lines, check_utf8

_BLOCK_BYTES = 1 << 22
_HEAD_BYTES = 1 << 20
_FIRST_LINES = 4
_MOST_DOTS = 6
_MOST_WALKS = 4
_FILLED_LINE = re.compile(rb"[ \t]*[^ \t\r\n][^\r\n]*")
_FAULTS = {
    json_text.INVALID: "is cut off or is not valid JSON, at character {}.",
    json_text.NOT_AN_OBJECT: "is not a JSON object.",
    json_text.TOO_DEEP: f"is nested past the limit of {json_text.DEEPEST} levels.",
    json_text.REPEATED_KEY: "has a duplicate key, whose value is at character {}.",
}


def names(lines: Lines, wanted: Sequence[str]) -> list[str]:
    return list(_early_fields(lines, wanted))


def pieces(
    lines: Lines,
    columns: Sequence[str],
    globs: Mapping[str, Sequence[str]],
    look_ahead: Callable[[], Iterator[Lines]],
) -> Iterator[Piece]:
    """`globs` gives, for each pattern among the user's columns, the fields that it was tried on."""
    fields = _early_fields(lines, columns)
    if not fields and not lines.peek(_HEAD_BYTES).strip():
        yield no_rows()
        return
    if not all(matches(name, list(fields)) for name in columns):
        for again in look_ahead():
            _find_late_fields(again, columns, fields)
    known, hint = list(fields), " If its rows are a list inside one document, use --records."
    paths = {name: fields[known[find_column(name, known, lines.name, hint)]] for name in columns}
    watch = GlobWatch(globs, columns) if globs else None
    if watch:
        watch.check(fields.values(), lines.name)
    tree, watched = Tree(paths.values()), frozenset[Path]()
    for block in blocks_of(lines, tree):
        if watch and watch.paths != watched:
            watched = watch.paths
            tree = Tree([*paths.values(), *watched])
        block.tree = tree
        yield Piece(functools.partial(block.batches, paths, watch), lines.bytes_read())


class Tree:
    """Paths, as the kernel takes them."""

    def __init__(self, paths: Iterable[Path]) -> None:
        prefixes = {path[:length]: None for path in paths for length in range(1, len(path) + 1)}
        children: dict[Path, dict[Path, None]] = {}
        for prefix in map(_text, prefixes):
            children.setdefault(prefix[:-1], {})[prefix] = None
        order: list[Path] = [()]
        rows, keys = [], bytearray(b" ")
        for path in order:  # It grows, with each node's children side by side.
            step = path[-1] if path else ""
            key, first_child = str(step).encode(errors="backslashreplace"), len(order)
            order += children.get(path, {})
            position = int(key) if key.isdigit() and len(key) < 10 else -1
            rows.append([len(keys), len(keys) + len(key), position, first_child, len(order)])
            keys += key
        self.nodes, self.keys = np.array(rows, np.int64), np.frombuffer(keys, np.uint8)
        self.paths = order
        self._node_of = {path: node for node, path in enumerate(order)}

    def node(self, path: Path) -> int:
        return self._node_of[_text(path)]

    def key_lengths(self, node: int) -> dict[int, int]:
        """For each of the node's children."""
        children = range(*self.nodes[node, [json_text.FIRST_CHILD, json_text.END_OF_CHILDREN]])
        starts, ends = self.nodes[:, json_text.KEY_START], self.nodes[:, json_text.KEY_END]
        return {child: int(ends[child] - starts[child]) for child in children}


def _text(path: Path) -> Path:
    """One node stands for both the key "0" and a list's first entry."""
    return tuple(map(str, path))


@dataclass
class _Block:
    name: str
    first_line: int
    padded: Array
    survey: Survey
    tree: Tree
    _spans: tuple[Codes, Codes] | None = None

    def batches(self, paths: Mapping[str, Path], watch: GlobWatch | None) -> Iterator[Batch]:
        if watch:
            self._check_other_fields(watch)
        columns = {name: self._cells(self.tree.node(path)) for name, path in paths.items()}
        yield Batch(columns, self.spans[0].shape[1], self._locate)

    def _check_other_fields(self, watch: GlobWatch) -> None:
        def check(rows: list[int]) -> None:
            records = (self.record(row, with_placeholder) for row in rows)
            watch.check(record_paths(records, []), self.name)

        # A few rows usually show the new keys, and a second walk is far cheaper than parsing all.
        rows = self._rows_with_other_keys(watch)
        for _ in range(_MOST_WALKS):
            if len(rows) <= _FIRST_LINES:
                break
            check(rows[:_FIRST_LINES])
            tree = Tree([*self.tree.paths, *watch.paths])
            if len(tree.paths) == len(self.tree.paths):
                break
            self.tree, self._spans = tree, None
            rows = self._rows_with_other_keys(watch)
        check(rows)

    def _rows_with_other_keys(self, watch: GlobWatch) -> list[int]:
        starts, ends = self.spans
        data, is_odd = self.padded, np.zeros(starts.shape[1], np.bool_)
        for node, path in enumerate(self.tree.paths):
            if watch.may_hold_match(path):
                is_odd |= may_have_other_keys(data, starts, ends, node, self.tree.key_lengths(node))
        return list(np.flatnonzero(is_odd).tolist())

    def record(self, row: int, object_hook: Callable[[Any], Any] | None = None) -> Any:
        starts, ends = self.spans
        # Only its keys are wanted, and Python refuses a very long integer.
        return json.loads(
            bytes(self.padded[starts[0, row] : ends[0, row]]),
            parse_int=len,
            object_hook=object_hook,
        )

    @property
    def spans(self) -> tuple[Codes, Codes]:
        """For each node and row, where the value starts and ends."""
        # Before Python 3.12, `cached_property` would let only one thread in at a time.
        self._spans = self._spans or self._walk()
        return self._spans

    def _walk(self) -> tuple[Codes, Codes]:
        if not self.survey.is_ascii:
            check_utf8(self.padded[:-PADDING], self.name, self.first_line)
        self.padded[-PADDING] = ord("\n")  # The last line may have no end.
        starts, ends = np.zeros((2, len(self.tree.nodes), self.survey.lines + 1), np.int32)
        status, rows, at = json_text.find_fields(
            self.padded, self.tree.nodes, self.tree.keys, starts, ends
        )
        if status != json_text.DONE:
            text = bytes(self.padded)
            start = max(text.rfind(end, 0, at) for end in (b"\n", b"\r")) + 1
            line = text[start:].splitlines()[0].decode()
            fault = _FAULTS[status].format(len(text[start:at].decode(errors="replace")) + 1)
            raise InputError(
                f"{self._place(start)}: {shown(line)} {fault} JSON Lines has one whole object on "
                "each line."
            )
        return starts[:, :rows], ends[:, :rows]

    def _cells(self, node: int) -> Any:
        starts, ends = (span[node] for span in self.spans)
        data, rows = self.padded, len(starts)
        types, integers = np.empty(rows, np.uint8), np.empty(rows, np.int64)
        seen = json_text.classify(data, starts, ends, types, integers)
        is_null = types == NULL if seen & NULL else None
        seen &= ~NULL
        if seen == INTEGER and is_null is None:  # `pa.array` would import numpy.ma, which is slow.
            return pa.Array.from_buffers(pa.int64(), rows, [None, pa.py_buffer(integers)])
        if seen in (0, INTEGER, BOOLEAN):
            return pa.array(
                integers.astype(np.bool_) if seen == BOOLEAN else integers, mask=is_null
            )
        if seen == TEXT:
            inside = (
                (starts + 1, ends - 1)
                if is_null is None
                else (starts + 1, np.where(is_null, starts + 1, ends - 1))
            )
            offsets, out = gather(data, *inside)
            if (out == ord("\\")).any():
                json_text.unescape_all(data, *inside, offsets, out)
            return text_array(offsets, out[: offsets[-1]], is_null)
        text = text_array(*gather(data, starts, ends), is_null)
        if seen in (FRACTION, FRACTION | INTEGER):
            numbers = np.empty(rows)
            is_short = is_null is None and parse_decimals(*text_buffers(text), numbers)
            return pa.array(numbers) if is_short else text.cast(pa.float64())
        distinct = coded_text(text.fill_null("null"))
        values = [json.loads(value, parse_int=_integer) for value in distinct.values.to_pylist()]
        return pa.DictionaryArray.from_arrays(distinct.codes, cells_to_arrow(values))

    def _locate(self, row: int) -> str:
        return self._place(self.spans[0][0, row])

    def _place(self, offset: int) -> str:
        return f"{self.name}, the row on line {self.first_line + count_lines(self.padded[:offset])}"


def _integer(digits: str) -> int | float:
    """One that is too long for a float is infinite, as it is with an exponent."""
    return int(digits) if len(digits) < 309 else float(digits)


def blocks_of(lines: Lines, tree: Tree) -> Iterator[_Block]:
    for padded in lines.blocks(_BLOCK_BYTES):
        block = _Block(lines.name, lines.line, padded, survey(padded), tree)
        lines.line += block.survey.lines
        yield block


def _early_fields(lines: Lines, wanted: Sequence[str]) -> dict[str, Path]:
    """Those of the first few rows if they have all that are wanted, or else of the file's head."""
    head = lines.peek(_HEAD_BYTES)
    first_lines = list(itertools.islice(_FILLED_LINE.finditer(head), _FIRST_LINES))
    for text in (head[: first_lines[-1].end()] if first_lines else b"", head):
        padded = pad(text)
        block = _Block(lines.name, lines.line, padded, survey(padded), Tree([]))
        records = map(block.record, range(block.spans[0].shape[1]))
        if len(first_lines) == 1:
            refuse_pandas_layout(lines.name, block.record(0), wanted)
        fields = {name_of(path): path for path in record_paths(records, wanted)}
        if all(name in fields for name in wanted):
            break
    return fields


def _find_late_fields(lines: Lines, columns: Sequence[str], fields: dict[str, Path]) -> None:
    """A rare field may first occur far into the file."""
    missing = [name for name in columns if not matches(name, list(fields))]
    tree = Tree(paths := [path for name in missing for path in _readings(name)])
    for block in blocks_of(lines, tree):
        rows_with_path = [block.spans[1][tree.node(path)].nonzero()[0] for path in paths]
        records = (block.record(rows[0]) for rows in rows_with_path if len(rows))
        fields |= {name_of(path): path for path in record_paths(records, columns)}
        if all(matches(name, list(fields)) for name in missing):
            return


def _readings(name: str) -> Iterator[Path]:
    """A dot may lead into a field, or be part of a key."""
    first, *rest = name.split(".")
    for joins in itertools.product((False, True), repeat=min(len(rest), _MOST_DOTS)):
        steps = [first]
        for step, is_joined in itertools.zip_longest(rest, joins):
            steps.append(f"{steps.pop()}.{step}" if is_joined else step)
        yield tuple(steps)

"""Every result row, for programs: JSON, CSV and Arrow."""

import csv
import functools
import io
import itertools
import json
import math
from collections.abc import Iterator
from typing import Any, TextIO

import numpy as np
import pyarrow as pa

from crosstally._destinations import CHANGE_FIELDS
from crosstally._encoding.coded import Coded
from crosstally._kernels.pool import map_in_order
from crosstally._report.escape import for_spreadsheet
from crosstally._results.outcome import Outcome
from crosstally._results.rows import FIELDS, Section

_NUMERIC = {"value": pa.float64(), "n": pa.int64(), "low": pa.float64(), "high": pa.float64()}


def result_dicts(outcome: Outcome) -> Iterator[dict[str, Any]]:
    return itertools.chain.from_iterable(section.dicts() for section in outcome.sections)


def selection_of(outcome: Outcome) -> dict[str, Any] | None:
    """The one row of the table `selection`, or None if nothing was selected."""
    table = outcome.table("selection")
    return next(iter(table.dicts()), None) if table else None


def write_json(outcome: Outcome, out: TextIO) -> None:
    """One result row on each line, written as it is made."""
    out.write('{"results": ')
    _write_json_rows(result_dicts(outcome), out)
    out.write(f',\n "rows": {json.dumps(outcome.rows)},\n "level": {json.dumps(outcome.level)}')
    out.write(',\n "gates": [')
    for at, gate in enumerate(outcome.gates):
        out.write(f'{", " * bool(at)}{json.dumps(gate.summary())[:-1]}, "failures": ')
        _write_json_rows(gate.dicts(), out)
        out.write("}")
    selection = selection_of(outcome)
    out.write(f'],\n "passed": {json.dumps(outcome.passed)}')
    out.write(f',\n "selection": {json.dumps(selection)}')
    out.write(f',\n "warnings": {json.dumps(list(outcome.warnings))}}}\n')


def _write_json_rows(rows: Iterator[dict[str, Any]], out: TextIO) -> None:
    encode = json.JSONEncoder(allow_nan=False).encode
    out.write("[")
    for at, row in enumerate(rows):
        if row["value"] in (math.inf, -math.inf):
            row["value"] = str(row["value"])
        out.write(f"{',' * bool(at)}\n  {encode(row)}")
    out.write("]")


def write_csv(outcome: Outcome, out: TextIO) -> None:
    escaped = functools.lru_cache(4096)(for_spreadsheet)
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(map(escaped, _column_names(outcome)))
    for row in result_dicts(outcome):
        cells = (*map(row.pop("group").get, outcome.by), *row.values())
        writer.writerow([escaped(cell) if type(cell) is str else cell for cell in cells])


def changes_text(changes: list[dict[str, Any]], path: str) -> str:
    """JSON Lines or CSV, as the path's extension says."""
    if path.lower().endswith((".jsonl", ".ndjson", ".jsonlines")):
        return "".join(json.dumps(change) + "\n" for change in changes)
    if path.lower().endswith(".json"):
        return json.dumps(changes, indent=1) + "\n"
    out = io.StringIO()
    header = changes[0] if changes else CHANGE_FIELDS
    for row in (header, *(change.values() for change in changes)):
        csv.writer(out, lineterminator="\n").writerow(
            [for_spreadsheet(x) if type(x) is str else x for x in row]
        )
    return out.getvalue()


def to_arrow(outcome: Outcome, threads: int) -> pa.Table:
    labels = _label_array(outcome.sections[0].labels.tolist())
    types = {**_NUMERIC, "label": labels.type}
    schema = pa.schema(
        [(name, types.get(name, pa.string())) for name in _column_names(outcome)],
        metadata={"crosstally.rows": json.dumps(outcome.rows)},
    )
    # Columns of one value share their buffers.
    repeated = functools.cache(lambda bits, one, kind: pa.repeat(pa.scalar(one, kind), 1 << bits))

    def convert(column: Any, field: pa.Field, length: int) -> pa.Array:
        if column is None or isinstance(column, str):
            return repeated(length.bit_length(), column, field.type)[:length]
        if not isinstance(column, Coded):
            return pa.array(column, field.type, from_pandas=True)
        values = labels if field.name == "label" else column.values
        if isinstance(values, np.ndarray):
            values = pa.array(values, field.type)
        return values.take(column.codes).cast(field.type)

    def lay_out(chunk: Section) -> pa.RecordBatch:
        keys, fields = chunk.columns()
        columns = zip([*map(keys.get, outcome.by), *fields.values()], schema, strict=True)
        length = len(chunk)
        return pa.record_batch([convert(*pair, length) for pair in columns], schema=schema)

    chunks = (chunk for section in outcome.sections for chunk in section.chunks())
    return pa.Table.from_batches(list(map_in_order(lay_out, chunks, threads)), schema)


def _column_names(outcome: Outcome) -> list[str]:
    return [*(f"group.{name}" for name in outcome.by), *FIELDS]


def _label_array(labels: list[Any]) -> pa.Array:
    """With a null at the end. Labels that no one Arrow type holds exactly become text."""
    try:
        return pa.array([*labels, None], None if labels else pa.string())
    except (pa.ArrowException, OverflowError):
        return pa.array([*map(str, labels), None], pa.string())

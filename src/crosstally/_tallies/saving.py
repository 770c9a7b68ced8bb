"""Each tally's state as a header and a table. docs/scaling.md describes the format."""

import base64
import dataclasses
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crosstally._encoding.classes import LabelSet
from crosstally._encoding.coded import Coded
from crosstally._encoding.columns import encode
from crosstally._encoding.keys import as_keys
from crosstally._encoding.labels import Mark, parse_labels
from crosstally._encoding.notes import CellNotes, FarValues
from crosstally._encoding.rules import CellRules
from crosstally._tallies.centroids import CentroidSums, ScatterSums
from crosstally._tallies.counts import Counts
from crosstally._tallies.log import FirstLabel, LogCounts, Plan

Stored = tuple[dict[str, Any], pa.Table]

_LABEL_COLUMNS = ("truth", "predicted", "baseline")
_MARK_TEXT = {Mark.WRONG: "wrong", Mark.LEFT_OUT: "invalid"}
_MARKS = {text: mark for mark, text in _MARK_TEXT.items()}


def store_confusion(label_set: LabelSet, counts: Counts) -> Stored:
    labels: dict[str, Any] = {"listed": label_set.listed, "closed": label_set.closed}
    labels["orders"] = sorted(label_set.orders, key=repr)
    return labels, pa.table(_store_cells(counts, []))


def restore_confusion(header: dict[str, Any], table: pa.Table) -> tuple[LabelSet, Counts]:
    label_set = LabelSet(tuple(header["listed"]), header["closed"], _orders(header["orders"]))
    return label_set, _restore_cells(table, [], 2)


def store_clusters(centroids: CentroidSums, scatter: ScatterSums | None = None) -> pa.Table:
    columns = {"cluster": _store_labels(centroids.keys[0]), "rows": centroids.sizes}
    for name, matrix in (("anchor", centroids.anchors), ("sum", centroids.sums)):
        starts = np.arange(len(matrix) + 1) * matrix.shape[1]
        columns[name] = pa.LargeListArray.from_arrays(starts, matrix.ravel())
    if scatter is not None:
        columns |= {"scatter_rows": scatter.sizes, "scatter_norm": scatter.norms}
    return pa.table(columns)


def restore_centroids(table: pa.Table) -> CentroidSums:
    if not table.num_rows:
        return CentroidSums.empty()
    anchors, sums = (
        np.array(pc.list_flatten(table[name])).reshape(table.num_rows, -1)
        for name in ("anchor", "sum")
    )
    return CentroidSums([_restore_labels(table["cluster"])], np.array(table["rows"]), anchors, sums)


def restore_scatter(table: pa.Table, q: float) -> ScatterSums:
    return ScatterSums(np.array(table["scatter_rows"]), np.array(table["scatter_norm"]), q)


def store_log(tally: LogCounts) -> Stored:
    tables = []
    for subject, counts in tally.counts.items():
        subjects = pa.repeat(pa.scalar(subject, pa.string()), len(counts))
        tables.append(
            pa.table({"subject": subjects, **_store_cells(counts, _key_names(tally.plan))})
        )
    header = {
        "plan": dataclasses.asdict(tally.plan),
        "runs": tally.runs,
        "read": tally.read,
        "orders": sorted(tally.orders, key=repr),
        "label_kind": tally.first_label_seen and tally.first_label_seen.kind,
        "joins_truth": tally.joins_truth,
        "notes": {
            "mapped": sorted(tally.notes.mapped),
            "spellings": sorted(tally.notes.spellings),
            "clipped": tally.notes.clipped,
            "far": tally.notes.far,
            "uncounted_runs": tally.notes.uncounted_runs,
        },
        "joined": {
            table: {
                "rows": len(used),
                "used": base64.b64encode(np.packbits(used).tobytes()).decode(),
            }
            for table, used in tally.joined.items()
        },
    }
    return header, pa.concat_tables(tables, promote_options="default")


def restore_log(header: dict[str, Any], table: pa.Table, name: str) -> LogCounts:
    fields = _with_tuples(header["plan"])
    plan = Plan(**{**fields, "rules": CellRules(**fields["rules"])})
    counts = {
        subject: _restore_cells(
            table.filter(pc.equal(table["subject"], subject)),
            _key_names(plan),
            len(plan.label_columns(subject)),
        )
        for subject in plan.predicted
    }
    joined = {
        key: np.unpackbits(np.frombuffer(base64.b64decode(x["used"]), np.uint8), count=x["rows"])
        > 0
        for key, x in header["joined"].items()
    }
    kind, runs = header["label_kind"], tuple(header["runs"])
    first_label_seen = FirstLabel(kind, f"Each label of {name}") if kind else None
    notes = CellNotes(uncounted_runs=len(runs))
    if saved := header.get("notes"):
        far = {name: FarValues(*values) for name, values in saved["far"].items()}
        spellings = {(number, zeros) for number, zeros in saved["spellings"]}
        notes = CellNotes(
            set(saved["mapped"]), spellings, Counter(saved["clipped"]), far, saved["uncounted_runs"]
        )
    orders, joins_truth = _orders(header["orders"]), header.get("joins_truth", False)
    return LogCounts(
        plan, counts, header["read"], orders, first_label_seen, [], joined, runs, notes, joins_truth
    )


def _key_names(plan: Plan) -> list[str]:
    return [*(f"group.{name}" for name in plan.by), *["unit"] * bool(plan.unit)]


def _store_cells(counts: Counts, keys: Sequence[str]) -> dict[str, Any]:
    columns = {
        name: key.values.take(key.codes).cast(pa.large_string())
        for name, key in zip(keys, counts.keys, strict=False)
    }
    columns |= zip(_LABEL_COLUMNS, map(_store_labels, counts.keys[len(keys) :]), strict=False)
    return (
        columns
        | {"rows": counts.rows}
        | ({} if counts.weights is None else {"weight": counts.weights})
    )


def _restore_cells(table: pa.Table, keys: Sequence[str], labels: int) -> Counts:
    columns = [as_keys(encode(table[name]), name) for name in keys]
    columns += [_restore_labels(table[name]) for name in _LABEL_COLUMNS[:labels]]
    weights = np.array(table["weight"], np.float64) if "weight" in table.column_names else None
    return Counts.count(columns, np.array(table["rows"], np.int64), weights)


def _store_labels(column: Coded) -> pa.Array:
    """As JSON text, which keeps 1, "1", 1.5 and true apart, and integers of any size whole."""
    compact = column.compact()
    texts = [_MARK_TEXT.get(label) or json.dumps(label) for label in compact.listed()]
    return pa.array(texts, pa.string()).take(compact.codes)


def _restore_labels(column: Any) -> Coded:
    return parse_labels(encode(column), lambda text: _MARKS.get(text) or json.loads(text))


def _orders(orders: Iterable[Iterable[Any]]) -> frozenset[tuple[Any, ...]]:
    return frozenset(map(tuple, orders))


def _with_tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_tuples(entry) for key, entry in value.items()}
    return tuple(map(_with_tuples, value)) if isinstance(value, list) else value

"""A log's tally as a header and a table. docs/scaling.md describes the format."""

import base64
from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crosstally._encoding.notes import CellNotes
from crosstally._kernels.jit import Mask
from crosstally._tallies.account import RowAccount
from crosstally._tallies.container import Header
from crosstally._tallies.counts import Counts
from crosstally._tallies.keys import Cells, Subject
from crosstally._tallies.log import LogCells
from crosstally._tallies.moments import Moments
from crosstally._tallies.powers import Powers
from crosstally._tallies.saved_notes import restore_notes, store_notes
from crosstally._tallies.saving import Columns, Stored, restore_cells, store_cells
from crosstally._tallies.scores import Scores

_STORAGES: dict[str, type[Cells]] = {
    "counts": Counts,
    "moments": Moments,
    "powers": Powers,
    "scores": Scores,
}


def store_log(tally: LogCells) -> Stored:
    tables, subjects = [], []
    for subject, cells in tally.cells.items():
        names = {"subject": subject.name, "versus": subject.versus, "part": subject.part}
        repeated = {
            key: pa.repeat(pa.scalar(x, pa.string()), len(cells)) for key, x in names.items()
        }
        tables.append(pa.table(repeated | store_cells(cells, tally.by)))
        [storage] = [name for name, known in _STORAGES.items() if type(cells) is known]
        subjects.append(names | {"storage": storage, "axes": list(cells.keys.axes)})
    account = tally.account
    header = {
        "scoring": tally.kind,
        "options": tally.options,
        "by": tally.by,
        "subjects": subjects,
        "runs": tally.runs,
        "inputs": tally.inputs,
        "named_runs": tally.named_runs,
        "has_unchecked_rows": tally.has_unchecked_rows,
        "completed_joins": tally.completed_joins,
        "rows": {
            "read": account.read,
            "filtered": account.filtered,
            "used": account.used,
            "invalid": account.invalid,
            "wrong": account.wrong,
            "skipped": account.skipped,
            "unanswered": account.unanswered,
        },
        "notes": store_notes(tally.notes),
        "joined": {table: _store_mask(used) for table, used in tally.joined.items()},
        "joins_truth": tally.joins_truth,
    }
    return header, pa.concat_tables(tables, promote_options="permissive")


def restore_log(header: Header, table: pa.Table) -> LogCells:
    if header.get("version", int) == 1:
        header, table = _from_version_1(header, table)
    if header.get("version", int) <= 2:
        header = _from_version_2(header)
    options, rows = header.part("options"), header.part("rows")
    by, has_unit = header.get("by", list), options.get("unit", str | None) is not None
    cells = {}
    for entry in (Header(entry, header.path) for entry in header.get("subjects", list)):
        subject = Subject(
            entry.get("subject", str), entry.get("versus", str | None), entry.get("part", str)
        )
        if (storage := entry.get("storage", str)) not in _STORAGES:
            raise header.unknown("storage", storage)
        columns = Columns.of_table(_rows_of(subject, table, header), header)
        cells[subject] = restore_cells(
            _STORAGES[storage], columns, by, has_unit, entry.get("axes", list)
        )
    used, invalid, wrong, skipped = (
        Counter(rows.get(status, dict)) for status in ("used", "invalid", "wrong", "skipped")
    )
    return LogCells(
        header.get("scoring", str),
        options.entries,
        tuple(by),
        cells,
        RowAccount(
            rows.get("read", int),
            rows.get("filtered", int),
            used,
            invalid,
            wrong,
            skipped,
            rows.get("unanswered", int),
        ),
        restore_notes(header.part("notes")),
        {table: _restore_mask(used) for table, used in header.parts("joined").items()},
        header.get("joins_truth", bool),
        tuple(header.get("runs", list)),
        tuple(map(tuple, header.get("inputs", list))),
        tuple(header.get("named_runs", list)),
        tuple(header.get("completed_joins", list)),
        header.get("has_unchecked_rows", bool),
    )


def _rows_of(subject: Subject, table: pa.Table, header: Header) -> pa.Table:
    columns = Columns(dict(zip(table.column_names, table.columns, strict=True)), header)
    is_versus = pc.equal(columns["versus"].fill_null(""), subject.versus or "")
    is_part = pc.and_(is_versus, pc.equal(columns["part"], subject.part))
    return table.filter(pc.and_(pc.equal(columns["subject"], subject.name), is_part))


def _store_mask(used: Mask) -> dict[str, Any]:
    return {"rows": len(used), "used": base64.b64encode(np.packbits(used).tobytes()).decode()}


def _restore_mask(saved: Header) -> Mask:
    bits = np.frombuffer(base64.b64decode(saved.get("used", str)), np.uint8)
    return np.unpackbits(bits, count=saved.get("rows", int)) > 0


def _from_version_2(header: Header) -> Header:
    """It had no fingerprints, and did not count the rows that hold no data."""
    rows = header.get("rows", dict) | {"skipped": {}, "unanswered": 0}
    added = {"rows": rows, "inputs": [], "named_runs": [], "completed_joins": []}
    return Header(header.entries | added | {"has_unchecked_rows": True}, header.path)


def _from_version_1(header: Header, table: pa.Table) -> tuple[Header, pa.Table]:
    """It held only labels, no row with an invalid truth, and no account but the rows read."""
    plan, read = header.part("plan"), header.get("read", int)
    rules, baseline = plan.part("rules"), plan.get("baseline", str | None)
    options = {name: plan.get(name, str | None) for name in ("truth", "weight", "unit", "baseline")}
    options |= {name: plan.get(name, list) for name in ("predicted", "by")}
    options |= {"labels": rules.get("labels", list | None), "invalid": rules.get("invalid", str)}
    options |= {"map": rules.get("map", list), "round": rules.get("round", bool)}
    options |= {"missing": None, "as_text": False, "where": []}
    table = table.append_column("versus", pa.nulls(len(table), pa.string()))
    table = table.append_column("part", pa.repeat("", len(table)))
    subjects, fates = [], {}
    for name in options["predicted"]:
        axes = {"predicted": name} | (
            {"baseline": baseline} if baseline not in (None, name) else {}
        )
        subjects.append(
            {
                "subject": name,
                "versus": None,
                "part": "",
                "storage": "counts",
                "axes": ["truth", *axes],
            }
        )
        own = Columns.of_table(_rows_of(Subject(name), table, header), header)
        for axis, column in axes.items():
            lost, wrong = (
                own["rows"][np.array(own[axis]) == x].sum() for x in ("invalid", "wrong")
            )
            used = int(own["rows"].sum() - lost)
            fates[column] = {"used": used, "invalid": read - used, "wrong": int(wrong)}
    rows = {
        fate: {name: x[fate] for name, x in fates.items()} for fate in ("used", "invalid", "wrong")
    }
    notes = store_notes(CellNotes(uncounted_runs=len(header.get("runs", list))))
    notes |= {
        "label_type": header.get("label_kind", str | None),
        "orders": header.get("orders", list),
    }
    entries = header.entries | {"scoring": "labels", "options": options, "subjects": subjects}
    entries["by"] = options["by"]
    entries |= {"rows": rows | {"read": read, "filtered": 0}, "notes": notes, "joins_truth": False}
    return Header(entries, header.path), table

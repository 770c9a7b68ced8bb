"""Bring a saved log's header and table from an earlier format to the current one.

Nothing else knows how the earlier formats differ.
"""

from typing import Any

import numpy as np
import pyarrow as pa

from crosstally._encoding import arrow_compute as pc
from crosstally._encoding.cells import padded
from crosstally._tallies.account import STATUSES
from crosstally._tallies.container import Header
from crosstally._tallies.saving import Columns

# Format 2 kept the counts of runs and of single ratings beside those of columns, under prefixes.
_PREFIXES = {"runs": "\x1f", "ratings": "\x1e"}
_UNCOUNTED_CLIPS = (
    "rows.clipped leaves out a tally of format 1, which did not count clipped values."
)


def migrated(header: Header, table: pa.Table) -> tuple[Header, pa.Table]:
    version = header.get("version", int)
    if version <= 1:
        header, table = _to_format_2(header, table)
    if version <= 2:
        header = _to_format_3(header)
    return header, table


def _to_format_3(header: Header) -> Header:
    """Format 2 had no fingerprints, and saved `compare` as values or labels with more groups."""
    rows, notes, options = header.part("rows"), header.part("notes"), header.get("options", dict)
    counts = {status: rows.get(status, dict) for status in STATUSES}
    counts["blank"] = notes.get("blank", dict)
    account = {"read": rows.get("read", int), "filtered": rows.get("filtered", int)}
    account |= {"skipped": {}, "unanswered": 0, "columns": _with_prefix(counts, "")}
    account |= {key: _with_prefix(counts, prefix) for key, prefix in _PREFIXES.items()}

    new_notes: dict[str, Any] = notes.entries | {"single_precision": [], "caveats": []}
    new_notes["spellings"] = [[x, padded(x, zeros)] for x, zeros in notes.get("spellings", list)]
    if notes.get("uncounted_runs", int):  # It holds runs of format 1, which kept few notes.
        new_notes["mapped"] = [repr(old) for old, _ in options["map"]]
        if options["round"] and options["labels"]:
            new_notes["caveats"] = [_UNCOUNTED_CLIPS]

    scoring = header.get("scoring", str)
    if "run" in options:
        scoring, further_groups = "runs", len(options["id"]) + (options["run"] is not None)
        options = options | {"by": options["by"][:-further_groups]}
    changes = {"scoring": scoring, "options": options, "rows": account, "notes": new_notes}
    changes["harness"] = {"metrics": {}, "arguments": {}, "evaluated": [], "superseded": []}
    changes |= {"inputs": [], "named_runs": [], "completed_joins": [], "has_unchecked_rows": True}
    return Header(header.entries | changes, header.path)


def _with_prefix(counts: dict[str, dict[str, int]], prefix: str) -> dict[str, dict[str, int]]:
    """The counts whose names have this prefix, without it. The empty prefix selects the rest."""

    def prefix_of(name: str) -> str:
        return name[:1] if name[:1] in _PREFIXES.values() else ""

    return {
        status: {name[len(prefix) :]: n for name, n in by_name.items() if prefix_of(name) == prefix}
        for status, by_name in counts.items()
    }


def _to_format_2(header: Header, table: pa.Table) -> tuple[Header, pa.Table]:
    """Format 1 held only labels, no row with an invalid truth, and no account but the rows read."""
    plan, read = header.part("plan"), header.get("read", int)
    rules, baseline = plan.part("rules"), plan.get("baseline", str | None)
    options = {name: plan.get(name, str | None) for name in ("truth", "weight", "unit", "baseline")}
    options |= {name: plan.get(name, list) for name in ("predicted", "by")}
    options |= {"labels": rules.get("labels", list | None), "invalid": rules.get("invalid", str)}
    options |= {"map": rules.get("map", list), "round": rules.get("round", bool)}
    options |= {"missing": None, "as_text": False, "where": []}

    subjects = []
    rows: dict[str, Any] = {"read": read, "filtered": 0, "used": {}, "invalid": {}, "wrong": {}}
    for name in options["predicted"]:
        axes = {"predicted": name}
        if baseline not in (None, name):
            axes["baseline"] = baseline
        subject = {"subject": name, "versus": None, "part": ""}
        subjects.append(subject | {"storage": "counts", "axes": ["truth", *axes]})
        subject_column = Columns(dict(zip(table.column_names, table.columns, strict=True)), header)
        cells = Columns.of_table(table.filter(pc.equal(subject_column["subject"], name)), header)
        for axis, column in axes.items():
            labels = np.array(cells[axis])
            used = int(cells["rows"][labels != "invalid"].sum())
            rows["used"][column], rows["invalid"][column] = used, read - used
            rows["wrong"][column] = int(cells["rows"][labels == "wrong"].sum())

    notes: dict[str, Any] = {key: [] for key in ("mapped", "spellings", "truths")}
    notes |= {key: {} for key in ("clipped", "far", "spans", "improper", "blank")}
    notes["label_type"] = header.get("label_kind", str | None)
    notes["orders"] = header.get("orders", list)
    notes["uncounted_runs"] = len(header.get("runs", list))
    changes = {"scoring": "labels", "options": options, "by": options["by"], "subjects": subjects}
    changes |= {"rows": rows, "notes": notes, "joins_truth": False}
    table = table.append_column("versus", pa.nulls(len(table), pa.string()))
    table = table.append_column("part", pa.repeat("", len(table)))
    return Header(header.entries | changes, header.path), table

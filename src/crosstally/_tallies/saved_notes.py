"""The notes on a log's cells, as part of a saved tally's header."""

from collections import Counter
from typing import Any

from crosstally._encoding.notes import CellNotes, FarValues, FirstLabel, Span
from crosstally._tallies.container import Header
from crosstally._tallies.saving import restore_orders


def store_notes(notes: CellNotes) -> dict[str, Any]:
    return {
        "label_type": notes.first_label and notes.first_label.type,
        "orders": sorted(notes.orders, key=repr),
        "mapped": sorted(notes.mapped),
        "spellings": sorted(notes.spellings),
        "clipped": notes.clipped,
        "far": {name: {"rows": x.rows, "example": x.example} for name, x in notes.far.items()},
        "spans": {
            name: {"low": span.low, "high": span.high, "has_fractions": span.has_fractions}
            for name, span in notes.spans.items()
        },
        "improper": notes.improper,
        "truths": sorted(notes.truths, key=repr),
        "caveats": sorted(notes.caveats),
        "single_precision": sorted(notes.single_precision),
    }


def restore_notes(notes: Header) -> CellNotes:
    label_type = notes.get("label_type", str | None)
    return CellNotes(
        first_label=label_type and FirstLabel(label_type, f"Each label of {notes.path}"),
        orders=restore_orders(notes),
        mapped=set(notes.get("mapped", list)),
        spellings=set(map(tuple, notes.get("spellings", list))),
        clipped=Counter(notes.get("clipped", dict)),
        far={
            name: FarValues(far.get("rows", int), far.get("example", float))
            for name, far in notes.parts("far").items()
        },
        spans={
            name: Span(x.get("low", float), x.get("high", float), x.get("has_fractions", bool))
            for name, x in notes.parts("spans").items()
        },
        improper=Counter(notes.get("improper", dict)),
        truths=set(notes.get("truths", list)),
        caveats=set(notes.get("caveats", list)),
        single_precision=set(notes.get("single_precision", list)),
    )

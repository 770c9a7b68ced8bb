"""The notes on a log's cells, as part of a saved tally's header."""

from collections import Counter
from typing import Any

from crosstally._encoding.cells import padded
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
        "blank": notes.blank,
        "truths": sorted(notes.truths, key=repr),
        "uncounted_runs": notes.uncounted_runs,
        "single_precision": sorted(notes.single_precision),
    }


def restore_notes(notes: Header) -> CellNotes:
    label_type = notes.get("label_type", str | None)
    return CellNotes(
        label_type and FirstLabel(label_type, f"Each label of {notes.path}"),
        restore_orders(notes),
        set(notes.get("mapped", list)),
        {
            # Older tallies hold the number of leading zeros.
            (number, code if isinstance(code, str) else padded(number, code))
            for number, code in notes.get("spellings", list)
        },
        Counter(notes.get("clipped", dict)),
        {
            name: FarValues(far.get("rows", int), far.get("example", float))
            for name, far in notes.parts("far").items()
        },
        {
            name: Span(x.get("low", float), x.get("high", float), x.get("has_fractions", bool))
            for name, x in notes.parts("spans").items()
        },
        Counter(notes.get("improper", dict)),
        Counter(notes.get("blank", dict)),
        set(notes.get("truths", list)),
        notes.get("uncounted_runs", int),
        set(_optional_list(notes, "single_precision")),
    )


def _optional_list(notes: Header, key: str) -> Any:
    """Older tallies lack some of the keys."""
    return notes.get(key, list) if key in notes.entries else []

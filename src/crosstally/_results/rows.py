"""Result rows. They are kept as columns, and become dicts or Arrow batches on request."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from crosstally._encoding.coded import Coded, object_array
from crosstally._encoding.columns import encode
from crosstally._formulas.metric import Metric
from crosstally._kernels.jit import Array, Codes, Floats, Integers, Mask
from crosstally._kernels.pool import slices

FIELDS = (
    "summary",
    "subject",
    "versus",
    "metric",
    "label",
    "value",
    "n",
    "low",
    "high",
    "method",
    "note",
)
_CHUNK_ROWS = 1 << 18


@dataclass
class Block:
    """One figure of one subject, with an entry for each group or each class of each group."""

    subject: str
    metric: Metric
    group: Codes  # Ascending positions among the section's groups.
    value: Floats  # NaN where undefined.
    n: Integers  # For each of the section's groups, not for each entry.
    label: Codes | None = None  # Positions among the result's labels.
    versus: str | None = None
    low: Floats | None = None
    high: Floats | None = None
    method: str | Array | None = None  # One for all entries, or one for each.
    note: Array | None = None  # Objects: text or None.
    support: Integers | None = None  # For each entry that is a class, its rows in the truth.

    @property
    def sizes(self) -> Integers:
        """The `n` of each entry."""
        return self.n[self.group] if self.support is None else self.support

    def take(self, entries: Array | slice) -> "Block":
        names = ("group", "value", "label", "low", "high", "method", "note", "support")
        arrays = {name: getattr(self, name) for name in names}
        taken: dict[str, Any] = {
            name: array[entries] for name, array in arrays.items() if isinstance(array, np.ndarray)
        }
        return replace(self, **taken)

    @property
    def methods(self) -> list[str]:
        if isinstance(self.method, np.ndarray):
            return sorted(set(self.method.tolist()))
        return [self.method] if self.method else []

    def add_note(self, entries: Mask, text: str | Array) -> None:
        """`text` is one note, or one for each entry that the mask selects."""
        if not entries.any():
            return
        if self.note is None:
            self.note = np.full(len(self.value), None, object)
        notes = np.empty(np.count_nonzero(entries), object)
        notes[:] = text
        earlier = self.note[entries]
        has_earlier = earlier.astype(bool)
        notes[has_earlier] = earlier[has_earlier] + "; " + notes[has_earlier]
        self.note[entries] = notes


@dataclass
class Groups:
    """Distinct combinations of some `--by` columns, in natural order."""

    keys: dict[str, Coded]
    count: int

    def named(self, group: int) -> dict[str, str]:
        return {name: key.values[key.codes[group]].as_py() for name, key in self.keys.items()}


@dataclass
class Section:
    """The groups' own rows, those of their subgroups by one column, or one kind of summary."""

    summary: str | None
    groups: Groups
    labels: Array
    blocks: list[Block] = field(default_factory=list)
    # Whether the single value of a per-class metric is that of the positive class, not the mean.
    has_positive: bool = False
    subgroup: str | None = None  # The last of the groups' keys, if it is one of `--subgroup`.

    def __len__(self) -> int:
        return sum(len(block.value) for block in self.blocks)

    def with_blocks(self, blocks: Sequence[Block]) -> "Section":
        return replace(self, blocks=[block for block in blocks if len(block.value)])

    def only(self, is_paired: bool, per_class: bool, metric: Metric | None = None) -> "Section":
        return self.with_blocks(
            [
                block
                for block in self.blocks
                if (block.versus is not None, block.label is not None) == (is_paired, per_class)
                and metric in (None, block.metric)
            ]
        )

    def chunks(self) -> Iterator["Section"]:
        """Runs of whole groups that are small enough to lay out."""
        groups = min(max(_CHUNK_ROWS * self.groups.count // max(len(self), 1), 1), 1 << 16)
        if groups >= self.groups.count and self.blocks:
            yield self
            return
        for run in slices(self.groups.count, groups):
            ends = np.array([run.start, run.stop], np.int32)
            chunk = self.with_blocks(
                [b.take(slice(*b.group.searchsorted(ends))) for b in self.blocks]
            )
            if chunk.blocks:
                yield chunk

    def columns(self) -> tuple[dict[str, Coded], dict[str, Any]]:
        """A chunk's group keys and `FIELDS`. A field is `Coded`, numbers, or one value for all."""
        blocks = self.blocks
        group = np.concatenate([block.group for block in blocks])
        order = (group - group.min()).astype(np.uint16).argsort(kind="stable")
        sizes = np.array([len(block.value) for block in blocks])
        owner = np.repeat(np.arange(len(blocks)), sizes)[order]

        def each_block(values: list[str | None]) -> Coded | str | None:
            return values[0] if len(set(values)) == 1 else Coded(owner, object_array(values))

        def each_entry(arrays: list[Array | None], null: Any) -> Any:
            if not (present := [array for array in arrays if array is not None]):
                return None
            if len(present) == len(arrays):
                return np.concatenate(present)[order]
            entries = np.full(len(order), null)
            entries[np.repeat([x is not None for x in arrays], sizes)] = np.concatenate(present)
            return entries[order]

        label = each_entry([block.label for block in blocks], len(self.labels))
        note = each_entry([block.note for block in blocks], None)
        fields = {
            "summary": each_block([self.summary] * len(blocks)),
            "label": None
            if label is None
            else Coded(label, object_array([*self.labels.tolist(), None])),
            "n": each_entry([block.sizes for block in blocks], 0),
            "note": None if note is None else encode(note),
        }
        fields["metric"] = each_block([block.metric.name for block in blocks])
        for name in ("subject", "versus"):
            fields[name] = each_block([getattr(block, name) for block in blocks])
        methods: list[Any] = [block.method for block in blocks]
        if any(isinstance(method, np.ndarray) for method in methods):
            each = [np.full(len(b.value), b.method, object) for b in blocks]
            fields["method"] = encode(np.concatenate(each)[order])
        else:
            fields["method"] = each_block(methods)
        for name in ("value", "low", "high"):
            fields[name] = each_entry([getattr(block, name) for block in blocks], np.nan)
        keys = {name: key[group[order]] for name, key in self.groups.keys.items()}
        return keys, {name: fields[name] for name in FIELDS}

    def dicts(self) -> Iterator[dict[str, Any]]:
        for chunk in self.chunks():
            keys, fields = chunk.columns()
            length = len(chunk)
            lists = [_as_list(column, length) for column in (*keys.values(), *fields.values())]
            for row in zip(*lists, strict=True):
                group = dict(zip(keys, row, strict=False))
                yield {"group": group, **dict(zip(FIELDS, row[len(keys) :], strict=True))}


def _as_list(column: Any, length: int) -> list[Any]:
    if column is None or isinstance(column, str):
        return [column] * length
    if isinstance(column, np.ndarray) and column.dtype.kind == "f":
        column = np.where(np.isnan(column), np.array(None), column)
    return column.tolist()  # type: ignore[no-any-return]

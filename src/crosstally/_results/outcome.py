"""Everything that a run found."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from crosstally._kernels.jit import Array, Codes, Floats, Integers
from crosstally._results.gates import Gate
from crosstally._results.rows import Section
from crosstally._tallies.counts import Counts


class SelectedClusters(NamedTuple):
    """In the training split."""

    ids: list[Any]
    sizes: Integers
    features: Sequence[str]
    centroids: Floats  # In standard deviations from each feature's mean.


@dataclass
class Selection:
    subject: str | None  # None if nothing was selected.
    confirmed: bool | None
    explanation: str
    train: int | None  # The position of the training split among the groups.
    min_kappa: float
    smallest: int | None = None
    clusters: SelectedClusters | None = None

    def as_dict(self) -> dict[str, Any] | None:
        if self.subject is None:
            return None
        return {"subject": self.subject, "confirmed": self.confirmed, "smallest": self.smallest}


@dataclass(frozen=True)
class CrossTables:
    """Each subject's cells, keyed by the positions of the group, the truth and the prediction."""

    cells: dict[str, Counts]
    labels: Array
    declared: int

    def pooled(self, coarser: Codes) -> "CrossTables":
        cells = {
            name: own.regrouped(own.keys.with_group(coarser[own.keys.group]))
            for name, own in self.cells.items()
        }
        return CrossTables(cells, self.labels, self.declared)


class Line(NamedTuple):
    figure: str  # "roc", "precision_recall" or "calibration".
    name: str
    x: Floats
    y: Floats


class HasCurves(Protocol):
    def lines(self) -> list[Line]:
        """Of all groups pooled, with few enough points to draw."""


@dataclass(frozen=True)
class Comparison:
    """What only `compare` finds."""

    baseline: str | None
    alpha: float  # A `p_holm` under it is a clear difference.
    changes: Callable[[int | None], list[dict[str, Any]]]  # The worst so many, or all.
    changed: int
    remarks: list[str]


@dataclass
class Outcome:
    by: tuple[str, ...]  # With any columns of subgroups.
    sections: list[Section]  # The groups' own rows come first.
    rows: dict[str, Any]  # How many were read, and for each subject used, invalid and wrong.
    selection: Selection | None = None  # Only `clusters` makes one.
    level: float | None = None
    gates: list[Gate] = field(default_factory=list)
    cross_tables: CrossTables | None = None
    comparison: Comparison | None = None
    curves: Sequence[HasCurves] = ()
    seconds: Sequence[str] = ()  # The subjects that are further human raters.
    is_macro: bool = False  # Whether the mean over classes was asked for.
    warnings: Sequence[str] = ()

    @property
    def passed(self) -> bool | None:
        return all(gate.passed for gate in self.gates) if self.gates else None

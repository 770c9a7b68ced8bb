"""What a kind of scoring must say. All else between a source and the output is written once."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from crosstally._encoding.notes import CellNotes
from crosstally._encoding.rules import CellRules
from crosstally._formulas.metric import Metric
from crosstally._kernels.jit import Array, Floats, Mask
from crosstally._results.outcome import CrossTables
from crosstally._results.prepared import Prepared
from crosstally._sources.parts import Batch
from crosstally._tallies.account import RowAccount
from crosstally._tallies.keys import Cells, Keys, Subject

# Gives the columns that an option names, by the option's keyword.
NamesOf = Callable[[str], tuple[str, ...]]


class Rows(NamedTuple):
    """A batch on its way into a tally."""

    batch: Batch
    keys: Keys  # Each row's groups and unit, as its cells stand.
    weights: Floats | None
    account: RowAccount  # The kind records each of its columns here,
    notes: CellNotes  # and what it notices here.


class Scored(NamedTuple):
    subjects: Sequence[Prepared]
    default_metrics: Sequence[str]
    labels: Array = np.empty(0, object)
    is_ordered: bool = True
    cross_tables: CrossTables | None = None


class Kind(Protocol):
    """A frozen dataclass of the options that a saved tally fixes."""

    name: ClassVar[str]
    # The keywords that only some kinds take. The first names the subjects, and selects the kind.
    keywords: ClassVar[tuple[str, ...]]
    metrics: ClassVar[Mapping[str, Metric]]
    intervals: ClassVar[tuple[str, ...]]  # What `--interval` may be. The first is the default.

    @property
    def subjects(self) -> tuple[str, ...]: ...

    @property
    def truth(self) -> str | None: ...

    @property
    def baseline(self) -> str | None: ...

    @property
    def rules(self) -> CellRules: ...

    @classmethod
    def from_options(cls, names_of: NamesOf, baseline: str | None, rules: CellRules) -> Self: ...

    def options(self) -> dict[str, Any]:
        """The columns that it was given, by keyword."""

    def tally(self, rows: Rows) -> dict[Subject, Cells]:
        """Invalid rows leave a cell too, so that a group with no valid row is seen."""

    def is_valid(self, cells: Any) -> Mask: ...

    def prepare(
        self, cells: Mapping[Subject, Any], groups: int, units: int, notes: CellNotes
    ) -> Scored:
        """From the valid cells, whose groups and units are positions."""


def predictions_of(kind: Kind) -> tuple[str, ...]:
    """The subjects and the baseline."""
    return tuple(dict.fromkeys(filter(None, [*kind.subjects, kind.baseline])))

"""What a kind of scoring must say. All else between a source and the output is written once."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from crosstally._encoding.keys import integers_as_keys
from crosstally._encoding.notes import CellNotes
from crosstally._encoding.rules import CellRules
from crosstally._formulas.metric import Metric
from crosstally._kernels.counting import count_by
from crosstally._kernels.jit import Array, Codes, Floats, Integers, Mask
from crosstally._results.outcome import CrossTables, HasCurves
from crosstally._results.prepared import Prepared
from crosstally._sources.parts import Batch
from crosstally._tallies.account import RowAccount, run_key
from crosstally._tallies.keys import Cells, Keys, Subject

SECOND = "second"  # The part of a subject that sets it against every human rating.


class Given(Protocol):
    """A run's options, by keyword."""

    @property
    def rules(self) -> CellRules: ...

    def get(self, keyword: str) -> Any: ...

    def name(self, keyword: str) -> str:
        """The one column that an option must name."""

    def optional_name(self, keyword: str) -> str | None: ...

    def names(self, keyword: str) -> tuple[str, ...]:
        """The columns that an option must name."""

    def expanded(self, keyword: str) -> tuple[str, ...]:
        """The same, where globs stand for columns."""


class Rows(NamedTuple):
    """A batch on its way into a tally."""

    batch: Batch
    keys: Keys  # Each row's groups and unit, as its cells stand.
    weights: Floats | None
    account: RowAccount
    notes: CellNotes  # For what the kind notices.
    has_runs: bool = False  # Whether the last group key names each row's run.
    has_intervals: bool = True  # Whether any may be asked of the tally.

    def record(
        self, name: str, keys: Keys, rows: Integers | None, is_invalid: Mask, is_wrong: Mask
    ) -> None:
        """Count a column's fates. An entry of the keys stands for so many rows, or for one."""
        fates = ~is_invalid, is_invalid, is_wrong
        self.account.record(
            name, *(np.count_nonzero(x) if rows is None else rows.sum(where=x) for x in fates)
        )
        if self.has_runs:
            runs = integers_as_keys(keys.groups[-1])
            counts = [
                count_by(runs.codes, len(runs.values), x if rows is None else rows * x)
                for x in fates
            ]
            for run, *own in zip(runs.values.to_pylist(), *counts, strict=True):
                self.account.record(run_key(run), *own)


class Extent(NamedTuple):
    """What `prepare` is told beside the cells."""

    groups: int
    units: int
    notes: CellNotes
    threads: int
    parents: (
        Codes | None
    )  # With subgroups those are the groups here, and this is each one's own group.


class Scored(NamedTuple):
    subjects: Sequence[Prepared]
    default_metrics: Sequence[str]
    labels: Array = np.empty(0, object)
    is_ordered: bool = True
    cross_tables: CrossTables | None = None
    curves: Sequence[HasCurves] = ()
    rows: Mapping[str, int] = {}  # More for the account of the rows.


class Kind(Protocol):
    """A frozen dataclass of the options that a saved tally fixes."""

    name: ClassVar[str]
    # The keywords that only some kinds take. The first selects the kind.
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
    def seconds(self) -> tuple[str, ...]:
        """Columns of further human ratings. They get result rows, but are not gated."""

    @property
    def keys(self) -> tuple[str, ...]:
        """Columns that keep cells apart until the merge. `prepare` finds them among the axes."""

    @property
    def rules(self) -> CellRules: ...

    @property
    def columns(self) -> tuple[str, ...]:
        """Those that it reads."""

    @classmethod
    def from_options(cls, given: Given) -> Self: ...

    def options(self) -> dict[str, Any]:
        """Its own, by keyword, as `from_options` would read them back."""

    def tally(self, rows: Rows) -> dict[Subject, Cells]:
        """Invalid rows leave a cell too, so that a group with no valid row is seen."""

    def is_valid(self, cells: Any) -> Mask: ...

    def clipped(self, notes: CellNotes) -> dict[str, int] | None:
        """By subject, how many rows were moved into a range. None if it has no range."""

    def prepare(self, cells: Mapping[Subject, Any], extent: Extent) -> Scored:
        """From the valid cells, whose groups and units are positions."""


def predictions_of(kind: Kind) -> tuple[str, ...]:
    """The subjects and the baseline."""
    return tuple(dict.fromkeys(filter(None, [*kind.subjects, kind.baseline])))


def subjects_of(kind: Kind) -> Iterator[Subject]:
    """Each subject alone, beside the baseline and beside the first second; then the seconds."""
    for name in kind.subjects:
        yield Subject(name)
        for versus in (kind.baseline, *kind.seconds[:1]):
            if versus not in (None, name):
                yield Subject(name, versus)
    yield from map(Subject, kind.seconds)

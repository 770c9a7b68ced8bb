"""One subject's cells in many groups, ready for formulas. Each kind adds what its own see."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from crosstally._formulas.metric import Metric
from crosstally._formulas.rates import mean_over_classes, ratio
from crosstally._kernels.counting import count_by
from crosstally._kernels.jit import Array, Codes, Floats, Integers, Mask
from crosstally._kernels.numbering import distinct_rows
from crosstally._kernels.pool import slices
from crosstally._results.influence import Bounds, Influence
from crosstally._tallies.keys import Cells, Subject

# Some of a figure's values, and what gives the notes for those of them that are undefined.
Reason = tuple[Mask, Callable[[Mask], str | Array]]


class Figure(NamedTuple):
    """A metric's single value for each group, or its value for each class of each group."""

    metric: Metric
    per_class: bool = False

    def of(self, side: Any) -> Floats:
        values: Floats = self.metric.formula(side)
        is_mean = self.metric.per_class and not self.per_class
        return mean_over_classes(side, values) if is_mean else values

    def across(self, sides: Sequence[Any], then: Callable[[Floats], Floats] = np.asarray) -> Floats:
        """The subject's figure, less the baseline's if there is one. `then` may average each."""
        own, *baseline = (then(self.of(side)) for side in sides)
        return own - baseline[0] if baseline else own


@dataclass(frozen=True, kw_only=True)
class Prepared:
    """The cells are sorted, and have one group key: the position of the group."""

    subject: Subject
    cells: Cells
    groups: int
    by_unit: Cells | None = None  # The same, kept apart by the position of the unit.
    units: int = 0
    first_group: int = 0  # Where these groups start, if they were split from more.

    @classmethod
    def from_cells(
        cls, subject: Subject, cells: Cells, groups: int, units: int, **own: Any
    ) -> Self:
        by_unit = None if cells.keys.unit is None else cells.regrouped(cells.keys)
        whole = cells.regrouped(cells.keys._replace(unit=None))
        return cls(subject=subject, cells=whole, groups=groups, by_unit=by_unit, units=units, **own)

    # What a kind says. Only `sides` is required.

    enough_rows: ClassVar[int] = 0  # With fewer, an interval from `influence` gets a note.

    @property
    def sides(self) -> Sequence[Any]:
        """What formulas take. A second one is the baseline's, and its figure is subtracted."""
        raise NotImplementedError

    def offers(self, metric: Metric) -> bool:
        """Where a subject has several parts, each gives some of the metrics."""
        return metric.option == self.subject.part and (
            metric.has_difference or not self.subject.versus
        )

    def within(self, parents: Codes) -> "Prepared | None":
        """The part that sets each of these subgroups against the group that it belongs to."""
        return None

    def value(self, figure: Figure) -> Floats:
        values: Floats = figure.across(self.sides)[0]
        return values

    def entries(self, figure: Figure) -> tuple[Codes, Codes | None]:
        """The group of each of a figure's values, and its class if it has one."""
        return self.every_group, None

    def support(self) -> Integers:
        """For each class of each group, its rows in the truth."""
        raise NotImplementedError

    def reasons(self, figure: Figure) -> Iterator[Reason]:
        """Why some values may be undefined, where the metric's own reason is not the one."""
        return iter(())

    def remarks(self, figure: Figure, value: Floats) -> Iterator[tuple[Mask, str | Array]]:
        """Notes for values that are defined: one text, or one for each that the mask selects."""
        return iter(())

    def closed_form(
        self, figure: Figure, value: Floats, level: float, is_robust: bool
    ) -> Bounds | None:
        return None

    def influence(self, figure: Figure) -> Influence | None:
        """With neither this nor a closed form, a figure is bootstrapped through `resampled`."""
        return None

    def resampled(self, amounts: Floats) -> Sequence[Any]:
        raise NotImplementedError

    def with_extra_row(self, weight: Floats, per_class: bool) -> Sequence[Any]:
        """As `resampled`, for a few ways in which rows of this weight could join each group."""
        raise NotImplementedError

    @property
    def width(self) -> int:
        """How many numbers one resample takes."""
        return len(self.cells)

    def scarce(self) -> dict[str, Integers]:
        """By name, what each group's bootstrap needs many of."""
        return {}

    # What is the same for every kind.

    def rows_where(self, cells: Mask) -> Integers:
        return count_by(self.cells.keys.group, self.groups, self.cells.rows * cells)

    def range_of(self, metric: Metric) -> tuple[float, float]:
        low, high = metric.range
        is_difference = self.subject.versus and not metric.is_paired
        return (low - high, high - low) if is_difference else (low, high)

    @cached_property
    def n(self) -> Integers:
        return count_by(self.cells.keys.group, self.groups, self.cells.rows)

    @cached_property
    def reported_n(self) -> Integers:
        """The `n` of result rows. A kind may leave out rows that say nothing of its metrics."""
        return self.n

    @cached_property
    def is_empty(self) -> Mask:
        amounts = self.cells.weights
        return (self.n if amounts is None else self.rows_where(amounts > 0)) == 0  # type: ignore[no-any-return]

    @cached_property
    def units_in_group(self) -> Integers:
        return count_by(self._unit_sizes[0], self.groups)

    @cached_property
    def effective_units(self) -> Floats:
        """How many units of one size would be worth as much as each group's."""
        group, sizes = self._unit_sizes
        return ratio(self.n.astype(np.float64) ** 2, np.bincount(group, sizes**2, self.groups))

    @cached_property
    def _unit_sizes(self) -> tuple[Codes, Floats]:
        """For each unit within each group, that group and the unit's rows in it."""
        assert self.by_unit is not None
        keys = self.by_unit.keys
        assert keys.unit is not None
        ids, (group, _) = distinct_rows([keys.group, keys.unit.codes])
        return group, np.bincount(ids, self.by_unit.rows)

    @cached_property
    def every_group(self) -> Codes:
        return np.arange(self.groups, dtype=np.int32)

    def pooled(self, coarser: Codes, groups: int) -> Self:
        def pool(cells: Cells) -> Cells:
            return cells.regrouped(cells.keys.with_group(coarser[cells.keys.group]))

        return self._changed(pool, groups=groups)

    def split(self, size: int) -> Iterator[Self]:
        """Runs of at most `size` groups."""

        def within(run: slice, cells: Cells) -> Cells:
            part = cells.where(slice(*cells.keys.group.searchsorted([run.start, run.stop])))
            return part.with_keys(part.keys.with_group(part.keys.group - run.start))

        for run in slices(self.groups, size):
            groups = run.stop - run.start
            yield self._changed(partial(within, run), groups=groups, first_group=run.start)

    def _changed(self, change: Callable[[Cells], Cells], **fields: Any) -> Self:
        by_unit = None if self.by_unit is None else change(self.by_unit)
        return replace(self, cells=change(self.cells), by_unit=by_unit, **fields)

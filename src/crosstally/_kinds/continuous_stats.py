"""Figures that are smooth functions of sums of powers, with intervals by the delta method."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from crosstally._arrays import Array, Codes, Floats, Mask
from crosstally._encoding.coded import Coded
from crosstally._formulas import uncertainty
from crosstally._formulas.rates import ratio
from crosstally._formulas.studies import ScoreMoments
from crosstally._kernels.pool import slices
from crosstally._kernels.powers import TERMS
from crosstally._results.bounds import Bounds, Scale
from crosstally._results.delta_method import Linearised
from crosstally._results.statistics import Estimand, Reason, Statistics
from crosstally._tallies.counts import Counts
from crosstally._tallies.keys import Keys
from crosstally._tallies.power_sums import PowerSums

NO_SCORE = "undefined: predictions that were counted as wrong have no score"
# The imaginary part of f(x + i·step) is step × the slope, with nothing lost to a subtraction.
_STEP = 1e-100
_SUMS_AT_ONCE = 1 << 18


@dataclass(frozen=True, kw_only=True)
class ContinuousStats(Statistics):
    """A subject's continuous scores, alone or beside another's.

    Formulas see sums of the shape (variants, groups, layers, terms). Here there is one layer.
    """

    cells: PowerSums
    by_unit: PowerSums | None = None
    unscored: Counts | None = None  # The groups in which some labels were counted as wrong.

    enough_rows: ClassVar[int] = 60  # Squared errors and spreads cover 93% at this, and 92% at 25.

    @cached_property
    def formula_inputs(self) -> Sequence[Any]:
        return self._formula_inputs_of(
            np.where(self._is_unscored[:, None, None], np.nan, self._sums)[None]
        )

    def reasons(self, estimand: Estimand) -> Iterator[Reason]:
        yield self._is_unscored, lambda _: NO_SCORE

    def within(self, parents: Codes) -> Statistics | None:
        if self.subject.versus or self.subject.part:
            return None
        return SubgroupStats.of(self, self.cells if self.by_unit is None else self.by_unit, parents)

    def closed_form(
        self, estimand: Estimand, value: Floats, level: float, is_robust: bool
    ) -> Bounds | None:
        if (
            estimand.metric.name != "adjacent_agreement"
            or self.subject.versus
            or self.by_unit is not None
        ):
            return None
        hits, trials = self.formula_inputs[0].last[0], self.formula_inputs[0].total[0]
        return Bounds(*uncertainty.clopper_pearson(hits, trials, level), "clopper_pearson")

    def influence(self, estimand: Estimand) -> Linearised:
        cells = self._draws
        group = cells.keys.group
        slopes = self._slopes(estimand)[group, self._layers(cells)]
        sums = (slopes * cells.sums).sum(axis=1)
        effects = sums / cells.rows - ratio(np.bincount(group, sums, self.groups), self.n)[group]
        squares: Floats | float = 0.0
        if self.by_unit is None:
            squares = np.maximum(_along(slopes, cells.matrices, slopes) - sums**2 / cells.rows, 0)
        found = Linearised.from_cells(self, estimand, effects, squares)
        return replace(found, unseen=self._unseen(estimand))

    def _changed(self, change: Callable[[Any], Any], **fields: Any) -> Self:
        return super()._changed(change, unscored=self.unscored and change(self.unscored), **fields)

    @property
    def _is_unscored(self) -> Mask:
        return np.isin(self.every_group, self.unscored.keys.group if self.unscored else [])

    def _formula_inputs_of(self, sums: Floats) -> Sequence[Any]:
        return [
            ScoreMoments(sums[:, :, 0, TERMS * at : TERMS * (at + 1)], self._anchors[:, 2 * at :])
            for at in range(2 if self.subject.versus else 1)
        ]

    def _layers(self, cells: PowerSums) -> Codes:
        return np.zeros(len(cells), np.int32)

    def _with_row(self, terms: Floats) -> Floats:
        """The sums with one more row in each group, for each of several such rows."""
        sums: Floats = self._sums + terms[:, :, None]
        return sums

    @cached_property
    def _whole(self) -> PowerSums:
        return self.cells.regrouped(Keys(self.cells.keys.groups))

    @cached_property
    def _anchors(self) -> Floats:
        anchors = np.zeros((self.groups, 4 if self.subject.versus else 2))
        if len(self.cells):
            anchors[self._whole.keys.group] = self._whole.anchors
        return anchors

    def _anchored(self, cells: PowerSums) -> PowerSums:
        if not len(cells):  # An empty table is saved without its widths.
            width = TERMS * self._anchors.shape[1] // 2
            return replace(cells, sums=np.zeros((0, width)), products=np.zeros((0, width**2)))
        return cells.around(self._anchors[cells.keys.group])

    @cached_property
    def _draws(self) -> PowerSums:
        """The cells of what was sampled: units, or else rows."""
        return self._anchored(self.cells if self.by_unit is None else self.by_unit)

    @cached_property
    def _sums(self) -> Floats:
        cells, layers = self._anchored(self.cells), self._layers(self.cells)
        sums = np.zeros((self.groups, layers.max(initial=0) + 1, cells.sums.shape[1]))
        sums[cells.keys.group, layers] = cells.sums
        return sums

    def _slopes(self, estimand: Estimand) -> Floats:
        """How far each sum moves its group's figure."""
        steps = 1j * _STEP * np.eye(self._sums[0].size).reshape(-1, 1, *self._sums.shape[1:])
        with np.errstate(all="ignore"):
            slopes = [
                estimand.across(self._formula_inputs_of(self._sums + steps[run])).imag / _STEP
                for run in slices(len(steps), max(_SUMS_AT_ONCE // self._sums.size, 1))
            ]
        found: Floats = np.nan_to_num(np.concatenate(slopes).T.reshape(self._sums.shape))
        return found

    def _unseen(self, estimand: Estimand) -> Floats:
        """How far one more row could lower and raise the figure. Small samples lack rare rows."""
        shifts = estimand.across(
            self._formula_inputs_of(self._with_row(self._odd_rows))
        ) - self.value(estimand)
        return np.array([-np.fmin.reduce(shifts, initial=0), np.fmax.reduce(shifts, initial=0)])

    @cached_property
    def _odd_rows(self) -> Floats:
        """The terms of rows whose truth is a step from the mean, predicted right or a step off."""
        own = ScoreMoments(self._spread[:, :TERMS], self._anchors)
        step = np.nan_to_num(np.fmax(own.truth_sd, np.sqrt(ratio(own.squared_errors, own.total))))
        gaps = (self._anchors[:, 0::2] - self._anchors[:, 1::2]).T
        rows = []
        for place, *errors in itertools.product((-1, 1), *[(-1, 0, 1)] * len(gaps)):
            h, terms = own.truth_offset + place * step, []
            for gap, error in zip(gaps, errors, strict=True):
                m, d = h + gap + error * step, abs(error) * step
                last = self._last_term(error, step)
                terms += [1, h, m, h * h, m * m, h * m, d * d, d, last]
            rows.append(np.stack(np.broadcast_arrays(*terms), axis=1))
        return np.array(rows)

    @property
    def _spread(self) -> Floats:
        """The sums that say how far scores lie apart."""
        sums: Floats = self._sums.sum(axis=1)
        return sums

    def _last_term(self, error: int, step: Floats) -> Any:
        return float(not error)


@dataclass(frozen=True, kw_only=True)
class PrmseStats(ContinuousStats):
    """Predictions against the mean of each response's ratings. The layer is their number."""

    @classmethod
    def cells_of(
        cls, keys: Keys, ratings: Sequence[Floats], predicted: Floats, *weights: Any, **options: Any
    ) -> PowerSums:
        """A rating is NaN where it was not given. The rest is as for `PowerSums.from_rows`."""
        count = sum(~np.isnan(own) for own in ratings)
        first = np.fmin.reduce(ratings)  # From it, equal ratings have exactly no spread.
        offset = ratio(sum(np.nan_to_num(own - first) for own in ratings), count)  # type: ignore[arg-type]
        squares = sum(np.nan_to_num(own - first - offset) ** 2 for own in ratings)
        keys = keys._replace(axes={"ratings": Coded(np.asarray(count))})
        scores = [first + offset, predicted]
        return PowerSums.from_rows(keys, scores, *weights, last=np.asarray(squares), **options)

    def remarks(self, estimand: Estimand, value: Floats) -> Iterator[tuple[Mask, str | Array]]:
        yield value > 1, "over 1, since too few responses have several ratings"

    def _formula_inputs_of(self, sums: Floats) -> Sequence[Any]:
        counts = np.arange(sums.shape[2])[:, None]
        responses, ratings, squared = ((sums * counts**power).sum(axis=2) for power in range(3))
        both = (ScoreMoments(own, self._anchors) for own in (responses, ratings))
        return [(*both, squared[..., 0])]

    def _layers(self, cells: PowerSums) -> Codes:
        return cells.keys.axes["ratings"].codes

    def _with_row(self, terms: Floats) -> Floats:
        """It has as many ratings as any, and either they or the prediction are off."""
        sums = np.repeat(self._sums[None], len(terms), axis=0)
        sums[:, :, -1] += terms
        return sums

    def _last_term(self, error: int, step: Floats) -> Any:
        return (not error) * step**2


@dataclass(frozen=True, kw_only=True)
class SubgroupStats(ContinuousStats):
    """Each subgroup's sums are one layer, and those of the group that it belongs to the other."""

    parents: Codes

    @classmethod
    def of(cls, scored: Statistics, cells: PowerSums, parents: Codes) -> "SubgroupStats":
        subject = scored.subject._replace(part="subgroup")
        return cls.from_cells(subject, cells, scored.groups, scored.units, parents=parents)

    def influence(self, estimand: Estimand) -> Linearised:
        """A row moves its own subgroup's figure through both layers, and others' through one."""
        own, whole = np.moveaxis(self._slopes(estimand), 1, 0)
        cells = self._draws
        group = cells.keys.group
        if cells.keys.unit is None:
            trials, matrices, owners = (
                self.n.astype(np.float64),
                cells.matrices,
                self.parents[group],
            )
            inside = _along(own[group], matrices, own[group] + 2 * whole[group])
        else:
            parts = Keys((Coded(self.parents[group]),), cells.keys.unit)
            (ids, units, _), trials = parts.distinct(len(cells)), self.effective_units
            sums, owners = _added(ids, cells.sums, len(units.group)), units.group
            matrices = sums[:, :, None] * sums[:, None, :]
            effect = (own[group] * cells.sums).sum(axis=1)
            inside = effect * (effect + 2 * (whole[group] * sums[ids]).sum(axis=1))
        everywhere = _along(whole, _added(owners, matrices, self.groups)[self.parents], whole)
        variance = np.maximum(everywhere + np.bincount(group, inside, self.groups), 0)
        found = Linearised.of_rows(Scale(*estimand.metric.range), trials, variance * trials**2)
        return replace(found, unseen=self._unseen(estimand))

    def _formula_inputs_of(self, sums: Floats) -> Sequence[Any]:
        return [tuple(ScoreMoments(sums[:, :, layer], self._anchors) for layer in range(2))]

    @cached_property
    def _anchors(self) -> Floats:
        anchors = np.zeros((self.groups, 2))
        if len(self.cells):
            whole = self.cells.regrouped(Keys((Coded(self.parents[self.cells.keys.group]),)))
            anchors[whole.keys.group] = whole.anchors
        return anchors[self.parents]

    @cached_property
    def _sums(self) -> Floats:
        own = _added(self.cells.keys.group, self._anchored(self.cells).sums, self.groups)
        return np.stack([own, _added(self.parents, own, self.groups)[self.parents]], axis=1)

    @property
    def _spread(self) -> Floats:
        return self._sums[:, 1]


def _along(left: Floats, matrices: Floats, right: Floats) -> Floats:
    return np.einsum("ci,cij,cj->c", left, matrices, right)  # type: ignore[no-any-return]


def _added(ids: Codes, parts: Floats, size: int) -> Floats:
    totals = np.zeros((size, *parts.shape[1:]))
    np.add.at(totals, ids, parts)
    return totals

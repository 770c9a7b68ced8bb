"""One subject's probabilities in many groups, for log loss, Brier score and calibration."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from crosstally._arrays import Array, Codes, Floats, Integers, Mask
from crosstally._encoding.coded import Coded
from crosstally._formulas.metric import Metric
from crosstally._formulas.probabilities import MeanLosses
from crosstally._formulas.rates import ratio
from crosstally._kernels.chances import BINS, RowLosses
from crosstally._kinds.curve_table import Line
from crosstally._results.delta_method import Linearised
from crosstally._results.statistics import Estimand, Reason, Statistics
from crosstally._tallies.keys import Keys
from crosstally._tallies.moments import Moments

_LOG_LOSS, _BRIER, _GAP = range(3)
_CLEAR_GAP = 3  # Standard errors. Noise hardly turns the sign of a bin's gap that is larger.


def loss_cells(
    keys: Keys, weights: Floats | None, is_valid: Mask, own: RowLosses, other: RowLosses | None
) -> Moments:
    """Beside a baseline, the losses are differences, and its gap is a fourth value."""
    axes = {"bin": own.bin, "is_infinite": own.is_infinite, "is_hit": own.is_hit}
    values = [own.log_loss, own.brier, own.gap]
    if other:
        axes |= {"baseline_bin": other.bin, "baseline_is_infinite": other.is_infinite}
        values = [own.log_loss - other.log_loss, own.brier - other.brier, own.gap, other.gap]
    if not is_valid.all():
        values[0] = np.where(is_valid, values[0], np.nan)
    coded = {name: Coded(x) for name, x in axes.items()}
    return Moments.from_rows(keys._replace(axes=coded), values, weights)


@dataclass(frozen=True, kw_only=True)
class LossStats(Statistics):
    cells: Moments
    by_unit: Moments | None = None
    error: str | None  # Why the numbers are not probabilities.

    def offers(self, metric: Metric) -> bool:
        return metric.name in MeanLosses._fields

    @cached_property
    def formula_inputs(self) -> list[MeanLosses]:
        log_loss, brier = self._mean(_LOG_LOSS), self._mean(_BRIER)
        errors = [abs(gaps).sum(axis=1) for gaps in self._gaps]
        is_infinite = [rows > 0 for rows in self._certain_and_wrong]
        log_loss = np.where(is_infinite[0], np.inf, log_loss)
        if self.subject.versus:
            log_loss = np.where(is_infinite[1], np.where(is_infinite[0], np.nan, -np.inf), log_loss)
        means = np.array([log_loss, brier, errors[0] - sum(errors[1:])])
        return [MeanLosses(*(means * (np.nan if self.error else 1))[:, None])]

    def reasons(self, estimand: Estimand) -> Iterator[Reason]:
        if self.error:
            yield np.ones(self.groups, np.bool_), lambda _: f"undefined: {self.error}"

    def remarks(self, estimand: Estimand, value: Floats) -> Iterator[tuple[Mask, Array]]:
        for sign, rows in zip((1, -1), self._certain_and_wrong, strict=False):
            whose = "" if sign > 0 else " of the baseline"
            is_infinite = value == sign * np.inf
            notes = [f"rows{whose} that are certain and wrong: {n:,}" for n in rows[is_infinite]]
            yield is_infinite, np.array(notes, object)

    def influence(self, estimand: Estimand) -> Linearised:
        cells = self.cells if self.by_unit is None else self.by_unit
        slopes, group = np.zeros(cells.anchors.shape), cells.keys.group
        column, bias = MeanLosses._fields.index(estimand.metric.name), np.zeros((2, self.groups))
        if column == _GAP:
            for side, (gaps, bins) in enumerate(zip(self._gaps, _bins_of(cells), strict=True)):
                slopes[:, _GAP + side] = np.where(gaps[group, bins] < 0, -1, 1) * (1 - 2 * side)
                bias[side] = self._noise(side)
        else:
            slopes[:, column] = 1
        terms = (slopes * cells.means).sum(axis=1)
        mean = ratio(np.bincount(group, terms * cells.rows, self.groups), self.n)
        effects = (terms - mean[group]) / self.n[group]
        squares = cells.squares_along(slopes) / self.n[group] ** 2.0
        # One more row may be as bad as a confident error. For log loss that has no limit.
        worst = np.full(self.groups, 2.0 if column == _LOG_LOSS else 1.0) / (self.n + 1)
        unseen = np.array([worst / 2] * 2 if self.subject.versus else [0 * worst, worst])
        return replace(
            Linearised.from_cells(self, estimand, effects, squares), unseen=unseen, bias=bias
        )

    def lines(self) -> list[Line]:
        if self.error:
            return []
        cells, hits = self.cells, self.cells.keys.axes["is_hit"].codes
        bins, stated = cells.keys.axes["bin"].codes, np.nan_to_num(hits - cells.means[:, _GAP])
        totals = np.bincount(bins, cells.totals)
        x, y = (np.bincount(bins, own * cells.totals)[totals > 0] for own in (stated, hits))
        return [
            Line("calibration", self.subject.name, x / totals[totals > 0], y / totals[totals > 0])
        ]

    @cached_property
    def _totals(self) -> Floats:
        return np.bincount(self.cells.keys.group, self.cells.totals, self.groups)

    @cached_property
    def _sums(self) -> Floats:
        sums: Floats = np.nan_to_num(self.cells.means * self.cells.totals[:, None])
        return sums

    def _mean(self, column: int) -> Floats:
        sums = np.bincount(self.cells.keys.group, self._sums[:, column], self.groups)
        return ratio(sums, self._totals)

    def _by_bin(self, side: int, per_cell: Floats) -> Floats:
        places = self.cells.keys.group.astype(np.int64) * BINS + _bins_of(self.cells)[side]
        return np.bincount(places, per_cell, self.groups * BINS).reshape(-1, BINS)

    @cached_property
    def _gaps(self) -> list[Floats]:
        """For the subject and any baseline, each bin's gap times its share of the group."""
        return [
            ratio(self._by_bin(side, self._sums[:, _GAP + side]), self._totals[:, None])
            for side in range(2 if self.subject.versus else 1)
        ]

    def _noise(self, side: int) -> Floats:
        """The calibration error that chance gives on its own, in the bins with no clear gap."""
        cells, along = self.cells, np.eye(self.cells.anchors.shape[1])[None, _GAP + side]
        squares = cells.squares_along(along) + cells.rows * cells.means[:, _GAP + side] ** 2
        errors = ratio(np.sqrt(self._by_bin(side, squares)), self._totals[:, None])
        is_unclear = abs(self._gaps[side]) < _CLEAR_GAP * errors
        return np.sqrt(2 / np.pi) * (errors * is_unclear).sum(axis=1)  # type: ignore[no-any-return]

    @cached_property
    def _certain_and_wrong(self) -> list[Integers]:
        axes, has_weight = self.cells.keys.axes, self.cells.totals > 0
        names = [name for name in ("is_infinite", "baseline_is_infinite") if name in axes]
        return [self.rows_where(has_weight & (axes[name].codes > 0)) for name in names]


def _bins_of(cells: Moments) -> list[Codes]:
    axes = cells.keys.axes
    return [axes[name].codes for name in ("bin", "baseline_bin") if name in axes]

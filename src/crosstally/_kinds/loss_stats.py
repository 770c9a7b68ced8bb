"""One subject's probabilities in many groups, for log loss, Brier score and calibration.

Log loss and the Brier score are means over rows. A row's gap is its outcome, 1 or 0, minus its
probability. The calibration error is Σ over bins of |Σ of the bin's gaps| / n.
"""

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

_LOG_LOSS, _BRIER, _GAP = range(3)  # The columns of the cells. A baseline's gap follows.
# Noise rarely changes the sign of a bin's gap that is this many standard errors from 0.
_CLEAR_GAP = 3


def loss_cells(
    keys: Keys,
    weights: Floats | None,
    is_valid: Mask,
    losses: RowLosses,
    baseline: RowLosses | None,
) -> Moments:
    """Tally the rows' losses by calibration bin.

    With a baseline, the two losses are differences from it, and its gap is a fourth value.
    """
    axes = {"bin": losses.bin, "is_infinite": losses.is_infinite, "is_hit": losses.is_hit}
    values = [losses.log_loss, losses.brier, losses.gap]
    if baseline:
        axes |= {"baseline_bin": baseline.bin, "baseline_is_infinite": baseline.is_infinite}
        values = [
            losses.log_loss - baseline.log_loss,
            losses.brier - baseline.brier,
            losses.gap,
            baseline.gap,
        ]
    if not is_valid.all():
        values[0] = np.where(is_valid, values[0], np.nan)
    coded = {name: Coded(codes) for name, codes in axes.items()}
    return Moments.from_rows(keys._replace(axes=coded), values, weights)


@dataclass(frozen=True, kw_only=True)
class LossStats(Statistics):
    """The mean losses of a subject, or their differences from a baseline's."""

    cells: Moments
    by_unit: Moments | None = None
    error: str | None  # Why the numbers are not probabilities.

    def offers(self, metric: Metric) -> bool:
        return metric.name in MeanLosses._fields

    @cached_property
    def formula_inputs(self) -> list[MeanLosses]:
        """One input, which already holds the differences if there is a baseline."""
        is_infinite = self._certain_and_wrong[0] > 0
        log_loss = np.where(is_infinite, np.inf, self._mean(_LOG_LOSS))
        calibration_error = abs(self._gaps[0]).sum(axis=1)
        if self.subject.versus:
            minus_infinity = np.where(is_infinite, np.nan, -np.inf)  # ∞ − ∞ is undefined.
            log_loss = np.where(self._certain_and_wrong[1] > 0, minus_infinity, log_loss)
            calibration_error -= abs(self._gaps[1]).sum(axis=1)
        means = np.array([log_loss, self._mean(_BRIER), calibration_error])
        if self.error:
            means[:] = np.nan
        return [MeanLosses(*means[:, None])]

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
        """Each metric is the mean of a term x for each row, so variance = Σ (x − mean x)² / n².

        For the two losses, x is the row's loss. For the calibration error, the delta method holds
        the sign of each bin's gap fixed, and x is the row's gap times that sign.
        """
        cells = self.cells if self.by_unit is None else self.by_unit
        group = cells.keys.group
        column = MeanLosses._fields.index(estimand.metric.name)
        slopes = np.zeros(cells.anchors.shape)  # x = slopes · the row's values.
        bias = np.zeros((2, self.groups))
        if column == _GAP:
            for model, (gaps, bins) in enumerate(zip(self._gaps, _bins_of(cells), strict=True)):
                signs = np.where(gaps[group, bins] < 0, -1, 1)
                slopes[:, _GAP + model] = signs if model == 0 else -signs
                # The subject's bias widens the low end, and the baseline's widens the high end.
                bias[model] = self._calibration_bias(model)
        else:
            slopes[:, column] = 1
        cell_means = (slopes * cells.means).sum(axis=1)
        group_means = ratio(np.bincount(group, cell_means * cells.rows, self.groups), self.n)
        effects = (cell_means - group_means[group]) / self.n[group]
        squares = cells.squares_along(slopes) / self.n[group] ** 2.0
        linearised = Linearised.from_cells(self, estimand, effects, squares)
        return replace(linearised, unseen=self._pseudo_row_shifts(column), bias=bias)

    def _pseudo_row_shifts(self, column: int) -> Floats:
        """The fall and the rise from one more row, with the shape (2, groups).

        The row is a confident error with the loss L, and raises the mean by about L / (n + 1). L is
        1, but 2 for log loss, which has no upper limit. A difference from a baseline may move by
        half as much in either direction.
        """
        shift = (2.0 if column == _LOG_LOSS else 1.0) / (self.n + 1)
        if self.subject.versus:
            return np.array([shift / 2, shift / 2])
        return np.array([np.zeros(self.groups), shift])

    def lines(self) -> list[Line]:
        """The calibration curve over all groups: each bin's mean probability and mean outcome."""
        if self.error:
            return []
        cells = self.cells
        bins, outcomes = cells.keys.axes["bin"].codes, cells.keys.axes["is_hit"].codes
        probabilities = np.nan_to_num(outcomes - cells.means[:, _GAP])
        totals = np.bincount(bins, cells.totals)
        is_used = totals > 0
        mean_probability, mean_outcome = (
            np.bincount(bins, values * cells.totals)[is_used] / totals[is_used]
            for values in (probabilities, outcomes)
        )
        return [Line("calibration", self.subject.name, mean_probability, mean_outcome)]

    @cached_property
    def _totals(self) -> Floats:
        return np.asarray(np.bincount(self.cells.keys.group, self.cells.totals, self.groups), float)

    @cached_property
    def _sums(self) -> Floats:
        sums: Floats = np.nan_to_num(self.cells.means * self.cells.totals[:, None])
        return sums

    def _mean(self, column: int) -> Floats:
        sums = np.bincount(self.cells.keys.group, self._sums[:, column], self.groups)
        return ratio(sums, self._totals)

    def _by_bin(self, model: int, per_cell: Floats) -> Floats:
        """Sums by group and bin. `model` is 0 for the subject and 1 for the baseline."""
        slots = self.cells.keys.group.astype(np.int64) * BINS + _bins_of(self.cells)[model]
        return np.asarray(np.bincount(slots, per_cell, self.groups * BINS), float).reshape(-1, BINS)

    @cached_property
    def _gaps(self) -> list[Floats]:
        """For the subject and any baseline, each bin's gap times its share of the group."""
        return [
            ratio(self._by_bin(model, self._sums[:, _GAP + model]), self._totals[:, None])
            for model in range(2 if self.subject.versus else 1)
        ]

    def _calibration_bias(self, model: int) -> Floats:
        """The calibration error that noise alone gives, in the bins with no clear gap.

        A bin with no true gap and the standard error s = √(Σ gap²) / n adds the mean of a
        half-normal distribution, s √(2 / π).
        """
        cells, column = self.cells, _GAP + model
        unit_vector = np.eye(cells.anchors.shape[1])[None, column]
        squares = cells.squares_along(unit_vector) + cells.rows * cells.means[:, column] ** 2
        standard_errors = ratio(np.sqrt(self._by_bin(model, squares)), self._totals[:, None])
        is_unclear = abs(self._gaps[model]) < _CLEAR_GAP * standard_errors
        bias: Floats = np.sqrt(2 / np.pi) * (standard_errors * is_unclear).sum(axis=1)
        return bias

    @cached_property
    def _certain_and_wrong(self) -> list[Integers]:
        """For the subject and any baseline, the rows that give the true class probability 0."""
        axes, has_weight = self.cells.keys.axes, self.cells.totals > 0
        names = [name for name in ("is_infinite", "baseline_is_infinite") if name in axes]
        return [self.rows_where(has_weight & (axes[name].codes > 0)) for name in names]


def _bins_of(cells: Moments) -> list[Codes]:
    """Each cell's bin, for the subject and any baseline."""
    axes = cells.keys.axes
    return [axes[name].codes for name in ("bin", "baseline_bin") if name in axes]

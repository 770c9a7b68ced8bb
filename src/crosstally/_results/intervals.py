"""Give blocks of result rows their intervals, each by the method that suits it."""

import functools
import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from crosstally._errors import InputError, shown
from crosstally._formulas import uncertainty
from crosstally._kernels.jit import Array
from crosstally._results.bootstrap import Statistic, percentiles, resample
from crosstally._results.figures import Figure
from crosstally._results.prepared import Tables
from crosstally._results.rows import Block

DEFAULT_LEVEL = 0.95
NO_WEIGHTS = (
    "Intervals cannot be given for weighted rows: a weight may be a count or a sampling weight, "
    "and they give different intervals. Leave out the weights."
)
_FEW = 30
_MOST_RESAMPLES = 1_000_000
_VALUES_AT_ONCE = 1 << 24


@dataclass(frozen=True)
class Intervals:
    level: float
    resamples: int
    seed: int
    threads: int

    @classmethod
    def from_options(cls, level: Any, resamples: Any, seed: Any, threads: int) -> "Intervals":
        if not (isinstance(level, numbers.Real) and 0 < float(level) < 1):
            raise InputError(f"The level of --ci must be between 0 and 1, not {shown(level)}.")
        if not (isinstance(resamples, numbers.Integral) and 2 <= int(resamples) <= _MOST_RESAMPLES):
            raise InputError(
                f"--resamples must be from 2 to {_MOST_RESAMPLES:,}, not {shown(resamples)}."
            )
        if not (isinstance(seed, numbers.Integral) and int(seed) >= 0):
            raise InputError(
                f"--seed must be a whole number that is not negative, not {shown(seed)}."
            )
        return cls(float(level), int(resamples), int(seed), threads)

    def add_to_groups(self, tables: Tables, blocks: Sequence[tuple[Figure, Block]]) -> None:
        drawn = [pair for pair in blocks if not self._add_closed_form(tables, *pair)]
        if drawn:
            statistics = [figure.across for figure, _ in drawn]
            width = self.resamples * sum(len(block.value) for _, block in drawn)
            runs = tables.split(max(tables.groups * _VALUES_AT_ONCE // max(width, 1), 1))
            ends = [self._bootstrap(run, statistics) for run in runs]
            for (_, block), parts in zip(drawn, zip(*ends, strict=True), strict=True):
                low, high = map(np.concatenate, zip(*parts, strict=True))
                self._set_bootstrap(tables, block, (low, high))
        for _, block in blocks:
            _note_if_narrow(block, tables)

    def add_to_means(
        self, tables: Tables, pooled: Tables, blocks: Sequence[tuple[Statistic, Block]]
    ) -> None:
        ends = self._bootstrap(tables, [statistic for statistic, _ in blocks]) if blocks else []
        for (_, block), bounds in zip(blocks, ends, strict=True):
            self._set_bootstrap(tables, block, bounds)
            _note_if_narrow(block, pooled)

    def _add_closed_form(self, tables: Tables, figure: Figure, block: Block) -> bool:
        metric, table = figure.metric, tables.sides[0]
        if tables.by_unit is not None or len(tables.sides) > 1:
            return False
        set_bounds = functools.partial(_set_bounds, block)
        if metric.share and figure.per_class == metric.per_class:
            hits, trials = metric.share(table)
            set_bounds(
                uncertainty.clopper_pearson(hits[0], trials[0], self.level), "clopper_pearson"
            )
        elif metric.standard_error:
            error = metric.standard_error(table)[0]
            set_bounds(
                uncertainty.around_kappa(block.value, error, self.level), "fleiss_cohen_everitt"
            )
        return block.method is not None

    def _bootstrap(
        self, tables: Tables, statistics: Sequence[Statistic]
    ) -> list[tuple[Array, Array]]:
        kept = resample(tables, statistics, self.resamples, self.seed, self.threads)
        return [percentiles(values, self.level) for values in kept]

    def _set_bootstrap(self, tables: Tables, block: Block, bounds: tuple[Array, Array]) -> None:
        _set_bounds(block, bounds, "bootstrap" if tables.by_unit is None else "unit_bootstrap")
        lost = np.isnan(bounds[0]) & ~np.isnan(block.value)
        block.add_note(lost, "no interval: over 1% of the resamples are undefined")


def _set_bounds(block: Block, bounds: tuple[Array, Array], method: str) -> None:
    block.low, block.high = (np.where(np.isnan(block.value), np.nan, end) for end in bounds)
    block.method = method


def _note_if_narrow(block: Block, tables: Tables) -> None:
    assert block.low is not None
    few = {"disagreements": tables.disagreements < _FEW}
    if tables.by_unit is not None:
        few["units"] = tables.units_in_group < _FEW
    for what, groups in few.items():
        note = f"the interval rests on fewer than {_FEW} {what}, and may be too narrow"
        block.add_note(groups[block.group] & ~np.isnan(block.low), note)

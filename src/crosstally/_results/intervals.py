"""Give blocks of result rows their intervals, each by the method that suits it."""

import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from crosstally._errors import InputError, shown
from crosstally._kernels.jit import Codes, Floats
from crosstally._results.bootstrap import Statistic, percentiles, resample
from crosstally._results.influence import Bounds
from crosstally._results.prepared import Figure, Prepared
from crosstally._results.rows import Block

DEFAULT_LEVEL = 0.95
NO_WEIGHTS = (
    "Intervals cannot be given for weighted rows: a weight may be a count or a sampling weight, "
    "and they give different intervals. Leave out the weights."
)
_NO_SPREAD = "there is one row or unit, or the values never vary"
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
    def from_options(
        cls, level: Any, resamples: Any, seed: Any, threads: int, level_name: str = "--ci"
    ) -> "Intervals":
        if not (isinstance(level, numbers.Real) and 0 < float(level) < 1):
            raise InputError(f"{level_name} must be between 0 and 1, not {shown(level)}.")
        if not (isinstance(resamples, numbers.Integral) and 2 <= int(resamples) <= _MOST_RESAMPLES):
            raise InputError(
                f"--resamples must be from 2 to {_MOST_RESAMPLES:,}, not {shown(resamples)}."
            )
        if not (isinstance(seed, numbers.Integral) and int(seed) >= 0):
            raise InputError(
                f"--seed must be a whole number that is not negative, not {shown(seed)}."
            )
        return cls(float(level), int(resamples), int(seed), threads)

    def add_to_groups(self, prepared: Prepared, blocks: Sequence[tuple[Figure, Block]]) -> None:
        blocks, drawn = [pair for pair in blocks if pair[0].metric.has_interval], []
        for figure, block in blocks:
            if bounds := prepared.closed_form(figure, block.value, self.level):
                _set_bounds(block, bounds)
            elif influence := prepared.influence(figure):
                _set_bounds(block, influence.interval(block.value, self.level), _NO_SPREAD)
            else:
                drawn.append((figure.across, block))
        if drawn:
            width = self.resamples * sum(len(block.value) for _, block in drawn)
            size = max(prepared.groups * _VALUES_AT_ONCE // max(width, 1), 1)
            self._bootstrap(list(prepared.split(size)), drawn)
        for _, block in blocks:
            _note_if_narrow(block, prepared)

    def add_to_means(
        self,
        prepared: Prepared,
        coarser: Codes,
        groups: int,
        blocks: Sequence[tuple[Figure, Statistic, Block]],
    ) -> None:
        blocks, drawn = [entry for entry in blocks if entry[0].metric.has_interval], []
        for figure, statistic, block in blocks:
            if influence := prepared.influence(figure):
                bounds = influence.averaged(coarser, groups).interval(block.value, self.level)
                _set_bounds(block, bounds, _NO_SPREAD)
            else:
                drawn.append((statistic, block))
        if drawn:
            self._bootstrap([prepared], drawn)
        pooled = prepared.pooled(coarser, groups)
        for *_, block in blocks:
            _note_if_narrow(block, pooled)

    def _bootstrap(
        self, runs: Sequence[Prepared], drawn: Sequence[tuple[Statistic, Block]]
    ) -> None:
        def ends(run: Prepared) -> list[tuple[Floats, Floats]]:
            statistics = [statistic for statistic, _ in drawn]
            kept = resample(run, statistics, self.resamples, self.seed, self.threads)
            return [percentiles(values, self.level) for values in kept]

        method = "bootstrap" if runs[0].by_unit is None else "unit_bootstrap"
        for (_, block), *parts in zip(drawn, *map(ends, runs), strict=True):
            low, high = map(np.concatenate, zip(*parts, strict=True))
            _set_bounds(block, Bounds(low, high, method), "over 1% of the resamples are undefined")


def _set_bounds(block: Block, bounds: Bounds, why_absent: str = "") -> None:
    is_undefined = np.isnan(block.value)
    block.low, block.high = (np.where(is_undefined, np.nan, end) for end in bounds[:2])
    block.method = bounds.method
    block.add_note(np.isnan(block.low) & ~is_undefined, f"no interval: {why_absent}")


def _note_if_narrow(block: Block, prepared: Prepared) -> None:
    assert block.low is not None
    for what, amounts in prepared.scarce().items():
        note = f"the interval rests on fewer than {_FEW} {what}, and may be too narrow"
        block.add_note((amounts < _FEW)[block.group] & ~np.isnan(block.low), note)

"""Give blocks of result rows their intervals, each by the method that suits it."""

import numbers
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from crosstally._arrays import Codes, Floats, Mask
from crosstally._errors import InputError, listing, shown
from crosstally._results.bootstrap import Statistic, percentiles, resample
from crosstally._results.bounds import Bounds
from crosstally._results.delta_method import Linearised
from crosstally._results.means import Mean
from crosstally._results.robust import ExtraRow, Target
from crosstally._results.rows import Block
from crosstally._results.statistics import Estimand, Statistics

NO_WEIGHTS = (
    "Intervals cannot be given for weighted rows: a weight may be a count or a sampling weight, "
    "and they give different intervals. Leave out the weights."
)
_NO_SPREAD = "there is one row or unit, or the values never vary"
_BIASED = "the mean is over many small groups, so its interval may be too narrow"
_FEW = 30
_ROUNDING = 1e-13
_MOST_RESAMPLES = 1_000_000
_VALUES_AT_ONCE = 1 << 24


_Targets = Sequence[tuple[Target, Block]]


@dataclass(frozen=True)
class Intervals:
    level: float
    resamples: int
    seed: int
    threads: int
    is_robust: bool

    @classmethod
    def checked(
        cls,
        level: Any,
        interval: str | None,
        resamples: Any,
        seed: Any,
        threads: int,
        methods: Sequence[str],
        level_name: str = "--ci",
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
        interval = methods[0] if interval is None else interval
        if interval not in methods:
            raise InputError(
                f"--interval must be one of {listing(methods)} here, not {shown(interval)}."
            )
        return cls(float(level), int(resamples), int(seed), threads, interval == "robust")

    def add_to_groups(
        self, statistics: Statistics, blocks: Sequence[tuple[Estimand, Block]]
    ) -> None:
        closed, drawn = [], []
        for estimand, block in blocks:
            if not estimand.metric.has_interval:
                continue
            if bounds := statistics.closed_form(estimand, block.value, self.level, self.is_robust):
                _set_bounds(block, bounds)
                closed.append((_target(estimand, estimand.across, statistics), block))
            elif influence := statistics.influence(estimand):
                _set_bounds(block, influence.interval(block.value, self.level), _NO_SPREAD)
                enough = statistics.enough_rows
                _caution(block, statistics.n < enough, _too_few(enough, "rows"))
            else:
                drawn.append((_target(estimand, estimand.across, statistics), block))
        width = self.resamples * sum(len(block.value) for _, block in drawn)
        size = max(statistics.groups * _VALUES_AT_ONCE // max(width, 1), 1)
        self._bootstrap(statistics, size, None, drawn)
        self._finish(statistics, None, closed + drawn)

    def add_to_means(
        self,
        statistics: Statistics,
        coarser: Codes,
        blocks: Sequence[tuple[Estimand, Statistic, Mean, Block]],
    ) -> None:
        drawn = []
        for estimand, statistic, mean, block in blocks:
            if not estimand.metric.has_interval:
                continue
            if influence := statistics.influence(estimand):
                averaged = influence.averaged(mean.target, len(block.value), mean.slopes)
                _set_bounds(block, averaged.interval(block.value, self.level), _NO_SPREAD)
                if isinstance(influence, Linearised):  # A plain mean has no bias to keep.
                    _caution(block, _has_small_groups(statistics, coarser), _BIASED)
            else:
                drawn.append((_target(estimand, statistic, statistics), block))
        self._bootstrap(statistics, statistics.groups, coarser, drawn)
        self._finish(statistics, coarser, drawn)

    def _bootstrap(
        self, statistics: Statistics, size: int, coarser: Codes | None, drawn: _Targets
    ) -> None:
        def ends(run: Statistics) -> Iterator[tuple[Floats, Floats]]:
            functions = [target.statistic for target, _ in drawn]
            kept = resample(
                run, functions, self.resamples, self.seed, self.threads, is_bayesian=self.is_robust
            )
            if not self.is_robust:
                return (percentiles(values, self.level) for values in kept)
            extra = ExtraRow(run, self.level, coarser)
            return (
                extra.with_draws(target, *_entries(block, run, coarser), values, self.seed)
                for (target, block), values in zip(drawn, kept, strict=True)
            )

        if not drawn:
            return
        method = "bayesian_bootstrap" if self.is_robust else "bootstrap"
        method = method if statistics.by_unit is None else f"unit_{method}"
        why = "over 1% of the resamples are undefined"
        if self.is_robust:
            why = "there are too few rows or units"
        for (_, block), *parts in zip(
            drawn, *(list(ends(run)) for run in statistics.split(size)), strict=True
        ):
            low, high = map(np.concatenate, zip(*parts, strict=True))
            _set_bounds(block, Bounds(low, high, method), why)

    def _finish(self, statistics: Statistics, coarser: Codes | None, targets: _Targets) -> None:
        if not targets:
            return
        if flat := [pair for pair in targets if _is_flat(pair[1]).any()]:
            self._widen(statistics, coarser, flat)
        for note, groups in self._warnings(statistics, coarser).items():
            for _, block in targets:
                _caution(block, groups, note)

    def _widen(self, statistics: Statistics, coarser: Codes | None, flat: _Targets) -> None:
        """An interval of zero width shows too little data, not certainty."""
        size = statistics.groups
        if coarser is None:
            size = max(size * _VALUES_AT_ONCE // (100 * max(statistics.width, 1)), 1)
        extras = ((run, ExtraRow(run, self.level, coarser)) for run in statistics.split(size))
        ends = [
            [extra.alone(target, *_entries(block, run, coarser)) for target, block in flat]
            for run, extra in extras
        ]
        for (_, block), *parts in zip(flat, *ends, strict=True):
            is_flat, (low, high) = _is_flat(block), map(np.concatenate, zip(*parts, strict=True))
            assert block.low is not None
            assert block.high is not None
            has_room = low < high
            for end, own in ((block.low, low), (block.high, high)):
                end[is_flat] = np.where(has_room, own, np.nan)[is_flat]
            block.method = np.where(is_flat, "unseen_row", np.array(block.method, object))
            block.add_note(is_flat & ~has_room, "no interval: there are too few rows or units")

    def _warnings(self, statistics: Statistics, coarser: Codes | None) -> dict[str, Mask]:
        """By note, the groups whose intervals may be too narrow."""
        if self.is_robust:
            return {} if coarser is None else {_BIASED: _has_small_groups(statistics, coarser)}
        pooled = (
            statistics if coarser is None else statistics.pooled(coarser, int(coarser.max()) + 1)
        )
        return {
            f"{_too_few(_FEW, what)}: try --interval robust": n < _FEW
            for what, n in pooled.scarce().items()
        }


def _target(estimand: Estimand, statistic: Statistic, statistics: Statistics) -> Target:
    return Target(statistic, estimand.per_class, statistics.range_of(estimand.metric))


def _entries(block: Block, run: Statistics, coarser: Codes | None) -> tuple[Floats, Codes]:
    """The block's values for a run of groups, and their groups within it."""
    if coarser is not None:
        return block.value, block.group
    own = slice(*block.group.searchsorted([run.first_group, run.first_group + run.groups]))
    return block.value[own], block.group[own] - run.first_group


def _has_small_groups(statistics: Statistics, coarser: Codes) -> Mask:
    """The figure of a small group is biased, and a mean keeps that bias while its error shrinks."""
    members = np.bincount(coarser)
    is_small: Mask = np.bincount(coarser, statistics.n) < _FEW * members * np.sqrt(members)
    return is_small


def _too_few(enough: int, what: str) -> str:
    return f"the interval rests on fewer than {enough} {what}, and may be too narrow"


def _caution(block: Block, groups: Mask, note: str) -> None:
    assert block.low is not None
    block.add_note(groups[block.group] & ~np.isnan(block.low), note)


def _is_flat(block: Block) -> Mask:
    assert block.low is not None
    assert block.high is not None
    return block.high - block.low <= _ROUNDING


def _set_bounds(block: Block, bounds: Bounds, why_absent: str = "") -> None:
    is_undefined = ~np.isfinite(block.value)
    block.low, block.high = (np.where(is_undefined, np.nan, end) for end in bounds[:2])
    block.method = bounds.method
    block.add_note(np.isnan(block.low) & np.isfinite(block.value), f"no interval: {why_absent}")

"""The result rows of lined-up runs: each run's own, and those of each pair."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crosstally._commands.compare.lineup import Lineup
from crosstally._encoding.coded import Coded
from crosstally._errors import InputError
from crosstally._formulas.metric import Metric
from crosstally._formulas.runs import NOTHING_SHARED, PAIRED, RANK, pass_at
from crosstally._kernels.jit import Codes, Floats, Mask
from crosstally._kernels.numbering import distinct_rows
from crosstally._kinds.confusions import Confusions
from crosstally._kinds.values import Samples
from crosstally._results.evaluation import Evaluation, figure_block
from crosstally._results.intervals import Intervals
from crosstally._results.pairing import Differences, Grid, differences
from crosstally._results.prepared import Figure
from crosstally._results.rows import Block, Groups, Section
from crosstally._tallies.counts import Counts
from crosstally._tallies.keys import Keys, Subject
from crosstally._tallies.moments import Moments

_LACKS_A_GROUP = "a run has no answer in one of the groups"


@dataclass(frozen=True)
class Asked:
    """What is asked of the runs."""

    metrics: Mapping[str, Metric]  # Those of runs. `pass_at` gives the k of some.
    pass_at: Mapping[str, int]
    label_metrics: Sequence[Metric]
    baseline: int | None
    intervals: Intervals
    has_intervals: bool
    # Whether a run with no row in a group still gets result rows there, which fail any gate.
    shows_absent: bool


@dataclass(frozen=True)
class Standings:
    """One section: the groups' own, or all groups pooled."""

    lineup: Lineup
    asked: Asked
    summary: str | None
    groups: Groups
    group: Codes  # Of each question.
    is_member: Mask

    def section(self) -> Section:
        rates = {name: self._pass_rates(k) for name, k in self.asked.pass_at.items()}
        own = [
            *self._means,
            self._ranks(),
            *(self._own_rate(name, *x) for name, x in rates.items()),
        ]
        blocks = []
        for run in self._order:
            name = self.lineup.runs[run]
            blocks += [self._of_run(block, run, name) for block in own]
            blocks += self._label_blocks(run, None, self._is_shown[run])
        paired = {name: self._paired_rate(*rate) for name, rate in rates.items()}
        blocks += self._pair_blocks(paired)
        partial = {self.lineup.runs[run] for run in np.flatnonzero(self._lacks_a_group)}
        for block in blocks if partial else ():
            if partial & {block.subject, block.versus}:
                block.note = None
                _leave_undefined(block, np.ones(len(block.value), np.bool_), _LACKS_A_GROUP)
        scale = self.lineup.scale
        labels = np.empty(0, object) if scale is None else scale.labels[: scale.real]
        return Section(self.summary, self.groups, labels).with_blocks(blocks)

    # Each run's own figures are found at once, as if each group of each run were a group.

    def _samples(self, grid: Grid) -> Samples:
        runs, count = len(grid.values), self.groups.count
        group = (
            np.arange(runs, dtype=np.int32)[:, None] * count + self.group[self._sorted]
        ).ravel()
        keys = Keys(
            (Coded(group),), None if grid.units is None else Coded(np.tile(grid.units, runs))
        )
        cells = Moments.from_rows(keys, [grid.values.ravel()], None)
        return Samples.from_cells(
            Subject(""), cells.where(cells.rows > 0), runs * count, 0, scale=grid.scale
        )

    def _own_blocks(self, grid: Grid, metrics: Sequence[Metric]) -> list[Block]:
        samples = self._samples(grid)
        blocks = [(Figure(metric), figure_block(samples, Figure(metric))) for metric in metrics]
        if self.asked.has_intervals:
            self.asked.intervals.add_to_groups(samples, blocks)
        return [block for _, block in blocks]

    @cached_property
    def _means(self) -> list[Block]:
        return self._own_blocks(
            self._grid, [self.asked.metrics[name] for name in ("mean", "stderr")]
        )

    def _own_rate(self, name: str, grid: Grid, is_short: Mask) -> Block:
        [block] = self._own_blocks(grid, [self.asked.metrics[name]])
        _leave_undefined(block, is_short.ravel(), block.metric.undefined_when)
        return block

    def _of_run(self, block: Block, run: int, name: str) -> Block:
        first, shown = run * self.groups.count, self._is_shown[run].nonzero()[0].astype(np.int32)
        own = block.take(first + shown)
        own.subject, own.group, own.n = name, shown, block.n[first : first + self.groups.count]
        return own

    def _ranks(self) -> Block:
        merits, mean = self._merits, self._means[0]
        ranks = RANK.formula(merits, max(self.lineup.precision, 1e-13))
        block = Block("", RANK, mean.group, ranks.ravel(), mean.n)
        block.add_note(np.isnan(block.value), f"undefined: {block.metric.undefined_when}")
        if self.asked.has_intervals:
            found, (first, second) = self._differences, self._pairs.T
            lead = (
                np.sign(found.mean) * self._sign * (found.p_holm < 1 - self.asked.intervals.level)
            )
            above, below = np.zeros((2, *merits.shape))
            for counts, sign in ((above, -1), (below, 1)):
                np.add.at(counts, first, lead == sign)
                np.add.at(counts, second, lead == -sign)
            ends = 1 + above, (~np.isnan(merits)).sum(axis=0) - below
            block.low, block.high = (np.where(np.isnan(ranks), np.nan, end).ravel() for end in ends)
            block.method = "holm"
        return block

    def _pass_rates(self, k: int) -> tuple[Grid, Mask]:
        """Each question's rate, and by run and group whether any has too few samples."""
        samples, values = self.lineup.samples, self.lineup.values
        passed = np.rint(np.nan_to_num(values) * samples).astype(np.int32)
        ids, counts = distinct_rows([samples.ravel(), passed.ravel()])
        known = [
            pass_at(k, n, c) if n >= k else 0.0
            for n, c in zip(*(x.tolist() for x in counts), strict=True)
        ]
        rates = np.where(np.isnan(values), np.nan, np.take(known, ids).reshape(values.shape))
        is_short = np.logical_or.reduceat(
            (samples > 0) & (samples < k), self._grid.starts[:-1], axis=1
        )
        return self._grid_of(rates), is_short

    # Pairs

    @cached_property
    def _pairs(self) -> Codes:
        baseline, order = self.asked.baseline, self._order
        pairs = (
            itertools.combinations(order, 2)
            if baseline is None
            else ((x, baseline) for x in order if x != baseline)
        )
        return np.array(list(pairs), np.int64).reshape(-1, 2)

    @cached_property
    def _differences(self) -> Differences:
        return self._compared(self._grid)

    def _compared(self, grid: Grid) -> Differences:
        intervals = self.asked.intervals
        return differences(grid, self._pairs, intervals.level, self._sign > 0, intervals.threads)

    def _paired_rate(self, grid: Grid, is_short: Mask) -> tuple[Differences, Mask]:
        return self._compared(grid), np.logical_or(*is_short[self._pairs.T])

    def _pair_blocks(self, rates: Mapping[str, tuple[Differences, Mask]]) -> Iterator[Block]:
        found, metrics = self._differences, self.asked.metrics
        is_shown = np.logical_and(*self._is_shown[self._pairs.T])
        is_turned = np.zeros_like(is_shown)
        if self.asked.baseline is None:
            is_turned = found.mean * self._sign < 0
        for is_reversed, entries in ((False, is_shown & ~is_turned), (True, is_shown & is_turned)):
            own = found.reversed() if is_reversed else found
            own_rates = {
                name: (x.reversed() if is_reversed else x, short)
                for name, (x, short) in rates.items()
            }
            n, has_gaps = own.n.astype(np.int64), np.isnan(own.p + own.stderr + own.low).any(axis=1)
            for pair in entries.any(axis=1).nonzero()[0].tolist():
                runs = self._pairs[pair].tolist()[:: -1 if is_reversed else 1]
                subject, versus = (self.lineup.runs[run] for run in runs)
                shown = entries[pair].nonzero()[0].astype(np.int32)
                columns = [(metrics["mean"], own.mean), (metrics["stderr"], own.stderr)]
                columns += [(metrics[name], rate.mean) for name, (rate, _) in own_rates.items()]
                columns += [(metric, metric.formula(own)) for metric in PAIRED]
                blocks = [
                    Block(subject, x, shown, values[pair][shown], n[pair], None, versus)
                    for x, values in columns
                ]
                self._bound(blocks[0], own, pair)
                for block, (rate, is_short) in zip(blocks[2:], own_rates.values(), strict=False):
                    self._bound(block, rate, pair)
                    _leave_undefined(block, is_short[pair][shown], block.metric.undefined_when)
                for block in blocks if has_gaps[pair] else ():
                    _explain(block)
                yield from blocks
                yield from self._label_blocks(runs[0], runs[1], entries[pair])

    def _bound(self, block: Block, found: Differences, pair: int) -> None:
        if self.asked.has_intervals:
            block.low, block.high = found.low[pair][block.group], found.high[pair][block.group]
            block.method = "exact_paired" if found.is_exact[pair] else "student_t"

    def _label_blocks(self, run: int, versus: int | None, is_shown: Mask) -> list[Block]:
        """The confusion metrics of a run, or their differences from another's."""
        lineup, asked = self.lineup, self.asked
        if not asked.label_metrics:
            return []
        if lineup.samples.max() > 1:
            raise InputError(
                f"{asked.label_metrics[0].name} needs one label for each question, not samples."
            )
        assert lineup.scale and lineup.truth is not None and lineup.predicted is not None  # noqa: PT018
        runs = [run] if versus is None else [run, versus]
        kept = ~np.isnan(lineup.values[runs]).any(axis=0)
        labels = [lineup.truth[kept], *lineup.predicted[runs][:, kept]]
        axes = dict(zip(("truth", "predicted", "baseline"), map(Coded, labels), strict=False))
        unit, units = (
            (None, 0)
            if lineup.units is None
            else (Coded(lineup.units[kept]), int(lineup.units.max()) + 1)
        )
        cells = Counts.count(Keys((Coded(self.group[kept]),), unit, axes))
        subject = Subject(*(lineup.runs[at] for at in runs))
        prepared = Confusions.from_cells(
            subject, cells, self.groups.count, units, scale=lineup.scale
        )
        real, intervals = (
            lineup.scale.labels[: lineup.scale.real],
            asked.intervals if asked.has_intervals else None,
        )
        evaluation = Evaluation(
            [prepared], Groups({}, self.groups.count), real, asked.label_metrics, intervals
        )
        return [block.take(is_shown[block.group]) for block in evaluation.sections(None)[0].blocks]

    # The order of things

    @property
    def _sign(self) -> int:
        return -1 if self.asked.metrics["mean"].best == "low" else 1

    @cached_property
    def _merits(self) -> Floats:
        """For each run and group. Higher is better."""
        return self._sign * self._means[0].value.reshape(len(self.lineup.runs), -1)

    @cached_property
    def _order(self) -> list[int]:
        """The runs, best first over all groups."""
        n = self._means[0].n.reshape(self._merits.shape)
        overall = np.nansum(self._merits * n, axis=1) / np.where(
            n.any(axis=1), n.sum(axis=1), np.nan
        )
        return (-overall).argsort(kind="stable").tolist()  # type: ignore[no-any-return]

    @cached_property
    def _lacks_a_group(self) -> Mask:
        """For each run, whether this summary would leave out a group that other runs have."""
        return self.lineup.lacks_a_group & (self.summary is not None)

    @cached_property
    def _is_shown(self) -> Mask:
        return self.is_member | self.asked.shows_absent

    @cached_property
    def _sorted(self) -> Codes | slice:
        units = self.lineup.units
        return slice(None) if units is None else np.lexsort((units, self.group))

    @cached_property
    def _grid(self) -> Grid:
        return self._grid_of(self.lineup.values)

    def _grid_of(self, values: Floats) -> Grid:
        starts, units = self.group.searchsorted(np.arange(self.groups.count + 1)), self.lineup.units
        values = np.ascontiguousarray(values[:, self._sorted])
        if self._lacks_a_group.any():
            values = np.where(self._lacks_a_group[:, None], np.nan, values)
        return Grid(
            values, starts, None if units is None else units[self._sorted], self.lineup.precision
        )


def _leave_undefined(block: Block, entries: Mask, reason: str) -> None:
    for array in (block.value, block.low, block.high):
        if array is not None:
            array[entries] = np.nan
    block.add_note(entries, f"undefined: {reason}")


def _explain(block: Block) -> None:
    is_empty, is_undefined = block.n[block.group] == 0, np.isnan(block.value)
    block.add_note(is_empty, f"undefined: {NOTHING_SHARED}")
    if block.note is None or not block.note[~is_empty].any():
        block.add_note(is_undefined & ~is_empty, f"undefined: {block.metric.undefined_when}")
    if block.low is not None:
        block.add_note(
            np.isnan(block.low) & ~is_undefined,
            "no interval: there is one question or unit, or the values never vary",
        )

"""The result rows of `score`: each group's own, and the summaries over groups."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crosstally._commands.questions import MCNEMAR
from crosstally._formulas.labels import Metric
from crosstally._formulas.uncertainty import mcnemar_p
from crosstally._kinds.confusions import Ranked
from crosstally._results.bootstrap import Statistic
from crosstally._results.figures import figure_block, figures_of
from crosstally._results.groups import coarser_groups
from crosstally._results.intervals import Intervals
from crosstally._results.means import Mean
from crosstally._results.prepared import Tables
from crosstally._results.rows import Block, Groups, Section


@dataclass(frozen=True)
class Sections:
    ranked: Ranked
    metrics: Sequence[Metric]
    intervals: Intervals | None

    def all(self, mean_over: str | None) -> list[Section]:
        by = list(self.ranked.groups.keys)
        sections = [self._figures(None, self.ranked.groups, self.ranked.tables)]
        kept = [name for name in by if name != mean_over]
        if mean_over and by:
            sections += [
                self._means(summary, kept, mean_over) for summary in ("mean", "fisher_mean")
            ]
            sections += [self._pooled(kept)] if kept else []
        return sections + ([self._pooled([])] if by else [])

    def _pooled(self, kept: Sequence[str]) -> Section:
        groups, coarser = coarser_groups(self.ranked.groups, kept)
        pooled = [tables.pooled(coarser, groups.count) for tables in self.ranked.tables]
        return self._figures("pooled", groups, pooled)

    def _figures(self, summary: str | None, groups: Groups, every: Sequence[Tables]) -> Section:
        blocks = []
        for tables in every:
            own = [(figure, figure_block(tables, figure)) for figure in figures_of(self.metrics)]
            if self.intervals:
                self.intervals.add_to_groups(tables, own)
            blocks += [block for _, block in own] + ([_mcnemar(tables)] if tables.versus else [])
        return self._section(summary, groups, blocks)

    def _means(self, summary: str, kept: Sequence[str], over: str) -> Section:
        groups, coarser = coarser_groups(self.ranked.groups, kept)
        is_fisher, blocks = summary == "fisher_mean", []
        metrics = [metric for metric in self.metrics if metric.has_fisher_mean or not is_fisher]
        for tables in self.ranked.tables:
            own: list[tuple[Statistic, Block]] = []
            for figure in figures_of(metrics):
                members = figure_block(tables, figure)
                mean = Mean(members, coarser, groups.count, is_fisher)
                statistic = functools.partial(figure.across, then=mean.of)
                value = statistic(tables.sides)[0]
                own.append((statistic, mean.block(members, value, self.ranked.groups, over)))
            if self.intervals:
                self.intervals.add_to_means(tables, tables.pooled(coarser, groups.count), own)
            blocks += [block for _, block in own]
        return self._section(summary, groups, blocks)

    def _section(self, summary: str | None, groups: Groups, blocks: list[Block]) -> Section:
        scale = self.ranked.scale
        if scale.real < len(scale.labels):  # The class of wrong predictions has no rows of its own.
            blocks = [b if b.label is None else b.take(b.label < scale.real) for b in blocks]
        return Section(summary, groups, scale.labels[: scale.real]).with_blocks(blocks)


def _mcnemar(tables: Tables) -> Block:
    truth, own, baseline = tables.label_codes
    only_own = tables.rows_where((own == truth) & (baseline != truth))
    value = mcnemar_p(only_own, tables.rows_where((own != truth) & (baseline == truth)))
    block = Block(tables.subject, MCNEMAR, tables.every_group, value, tables.n, None, tables.versus)
    undefined, reason = tables.n == 0, "there are no rows"
    if tables.by_unit is not None or tables.cells.weights is not None:
        undefined, reason = tables.n >= 0, "the test assumes independent, unweighted rows"
    value[undefined] = np.nan
    block.add_note(undefined, f"undefined: {reason}")
    return block

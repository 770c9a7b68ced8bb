"""The result rows of `score`: each group's own, and the summaries over groups."""

from collections.abc import Sequence
from dataclasses import dataclass

from crosstally._formulas.catalog import Metric
from crosstally._jobs.figures import figure_block, figures_of
from crosstally._jobs.grouping import coarser_groups
from crosstally._jobs.means import Mean
from crosstally._jobs.ranking import Ranked, Tables
from crosstally._jobs.rows import Block, Groups, Section


@dataclass(frozen=True)
class Sections:
    ranked: Ranked
    metrics: Sequence[Metric]

    def all(self, mean_over: str | None) -> list[Section]:
        by = list(self.ranked.groups.keys)
        sections = [self._figures(None, self.ranked.groups, self.ranked.tables)]
        kept = [name for name in by if name != mean_over]
        if mean_over:
            sections += [
                self._means(summary, kept, mean_over) for summary in ("mean", "fisher_mean")
            ]
            sections += [self._pooled(kept)] if kept else []
        return sections + ([self._pooled([])] if by else [])

    def _pooled(self, kept: Sequence[str]) -> Section:
        groups, coarser = coarser_groups(self.ranked.groups, kept)
        pooled = {key: t.pooled(coarser, groups.count) for key, t in self.ranked.tables.items()}
        return self._figures("pooled", groups, pooled)

    def _figures(
        self, summary: str | None, groups: Groups, by_subject: dict[str, Tables]
    ) -> Section:
        blocks = []
        for subject, tables in by_subject.items():
            blocks += [figure_block(subject, tables, f) for f in figures_of(self.metrics)]
        return self._section(summary, groups, blocks)

    def _means(self, summary: str, kept: Sequence[str], over: str) -> Section:
        groups, coarser = coarser_groups(self.ranked.groups, kept)
        is_fisher, blocks = summary == "fisher_mean", []
        metrics = [metric for metric in self.metrics if metric.has_fisher_mean or not is_fisher]
        for subject, tables in self.ranked.tables.items():
            for figure in figures_of(metrics):
                members = figure_block(subject, tables, figure)
                mean = Mean(members, coarser, groups.count, is_fisher)
                value = mean.of(members.value[None])[0]
                blocks.append(mean.block(members, value, self.ranked.groups, over))
        return self._section(summary, groups, blocks)

    def _section(self, summary: str | None, groups: Groups, blocks: list[Block]) -> Section:
        scale = self.ranked.scale
        if scale.real < len(scale.labels):  # The class of wrong predictions has no rows of its own.
            blocks = [b if b.label is None else b.take(b.label < scale.real) for b in blocks]
        return Section(summary, groups, scale.labels[: scale.real]).with_blocks(blocks)

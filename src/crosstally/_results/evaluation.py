"""Prepared cells to result rows: each group's own, and the summaries over groups."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from crosstally._formulas.metric import NO_ROWS, Metric
from crosstally._kernels.jit import Array
from crosstally._results.groups import coarser_groups
from crosstally._results.intervals import Intervals
from crosstally._results.means import Mean
from crosstally._results.prepared import Figure, Prepared, Reason
from crosstally._results.rows import Block, Groups, Section


def figure_block(prepared: Prepared, figure: Figure) -> Block:
    """A figure's values, with a note for each that is undefined."""
    (name, versus, _), (group, label) = prepared.subject, prepared.entries(figure)
    block = Block(
        name, figure.metric, group, prepared.value(figure), prepared.reported_n, label, versus
    )
    if figure.per_class:
        block.support = prepared.support()
    for entries, remark in prepared.remarks(figure, block.value):
        block.add_note(entries, remark)
    unexplained = np.isnan(block.value)
    if not unexplained.any():
        return block
    reasons: list[Reason] = [
        (prepared.is_empty[group], lambda _: f"undefined: {NO_ROWS}, or no weight"),
        *prepared.reasons(figure),
        (unexplained, lambda _: f"undefined: {figure.metric.undefined_when}"),
    ]
    for entries, note in reasons:
        block.add_note(entries := entries & unexplained, note(entries))
        unexplained[entries] = False
    return block


@dataclass(frozen=True)
class Evaluation:
    subjects: Sequence[Prepared]
    groups: Groups
    labels: Array
    metrics: Sequence[Metric]
    intervals: Intervals | None

    def sections(self, mean_over: str | None, subgroups: Sequence[str] = ()) -> list[Section]:
        """The groups' keys end with those of any subgroups."""
        by = [name for name in self.groups.keys if name not in subgroups]
        if subgroups:
            own, *summaries = self._coarser(by).sections(mean_over)
            return [
                own,
                *(self._coarser([*by, name])._subgroups() for name in subgroups),
                *summaries,
            ]
        sections = [self._figures(None)]
        if mean_over in by:
            kept = [name for name in by if name != mean_over]
            sections += [
                self._means(summary, kept, mean_over) for summary in ("mean", "fisher_mean")
            ]
            if kept:
                sections.append(self._coarser(kept)._figures("pooled"))
        if by:
            sections.append(self._coarser([])._figures("pooled"))
        return sections

    def _coarser(self, kept: Sequence[str]) -> "Evaluation":
        groups, coarser = coarser_groups(self.groups, kept)
        pooled = [prepared.pooled(coarser, groups.count) for prepared in self.subjects]
        return replace(self, subjects=pooled, groups=groups)

    def _subgroups(self) -> Section:
        *by, name = self.groups.keys
        parents = coarser_groups(self.groups, by)[1]
        parts = filter(None, (prepared.within(parents) for prepared in self.subjects))
        section = replace(self, subjects=[*self.subjects, *parts])._figures(None)
        # In a table their key would look like that of the whole group.
        is_blank = np.array(self.groups.keys[name].tolist(), object) == ""
        for block in section.blocks:
            block.add_note(is_blank[block.group], f"of the rows in which {name} is blank")
        return replace(section, subgroup=name)

    def _figures(self, summary: str | None) -> Section:
        blocks = []
        for prepared in self.subjects:
            metrics = [x for x in self.metrics if prepared.subject.versus or not x.is_paired]
            own = [
                (figure, figure_block(prepared, figure))
                for figure in _figures_of(metrics, prepared)
            ]
            if self.intervals:
                self.intervals.add_to_groups(prepared, own)
            blocks += [block for _, block in own]
        return self._section(summary, self.groups, blocks)

    def _means(self, summary: str, kept: Sequence[str], over: str) -> Section:
        groups, coarser = coarser_groups(self.groups, kept)
        is_fisher, blocks = summary == "fisher_mean", []
        metrics = [x for x in self.metrics if (x.has_fisher_mean if is_fisher else not x.is_paired)]
        for prepared in self.subjects:
            own = []
            for figure in _figures_of(metrics, prepared):
                members = figure_block(prepared, figure)
                mean = Mean(members, coarser, groups.count, is_fisher)
                statistic = functools.partial(figure.across, then=mean.of)
                value = statistic(prepared.sides)[0]
                measured = figure.metric.error_of
                if measured and (influence := prepared.influence(Figure(measured))):
                    # The error of the mean, which is not the mean of the errors.
                    error = np.sqrt(influence.averaged(coarser, groups.count).variance)
                    value = np.where(np.isnan(value), np.nan, error)
                own.append((figure, statistic, mean, mean.block(members, value, self.groups, over)))
            if self.intervals:
                self.intervals.add_to_means(prepared, coarser, own)
            blocks += [block for *_, block in own]
        return self._section(summary, groups, blocks)

    def _section(self, summary: str | None, groups: Groups, blocks: list[Block]) -> Section:
        real = len(self.labels)  # The class of wrong predictions follows, and has no rows.
        blocks = [
            b if b.label is None or b.label.max(initial=0) < real else b.take(b.label < real)
            for b in blocks
        ]
        # The parts of a subject come together, with their metrics in the order asked for.
        pairs = {
            pair: at for at, pair in enumerate(dict.fromkeys(x.subject[:2] for x in self.subjects))
        }
        blocks.sort(key=lambda b: (pairs[b.subject, b.versus], self.metrics.index(b.metric)))
        return Section(summary, groups, self.labels).with_blocks(blocks)


def _figures_of(metrics: Sequence[Metric], prepared: Prepared) -> Iterator[Figure]:
    for metric in filter(prepared.offers, metrics):
        yield Figure(metric)
        if metric.per_class:
            yield Figure(metric, per_class=True)

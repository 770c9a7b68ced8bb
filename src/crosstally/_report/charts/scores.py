"""Dot plots of any figures, and heat maps of any cross tables."""

from typing import Any, NamedTuple

import numpy as np

from crosstally._formulas.metric import Metric
from crosstally._report.charts.dots import dot_of, dot_plot, group_names, rule_remarks
from crosstally._report.charts.matrices import matrix_chart
from crosstally._report.charts.shapes import Chart, DotPlot, Gallery
from crosstally._report.worst import by_importance, worst_entries
from crosstally._results.gates import Rule
from crosstally._results.outcome import CrossTables, Outcome
from crosstally._results.rows import Block, Section

_USUAL_DOT_PLOTS = 3
_MOST_DOT_PLOTS = 12
_MOST_MATRICES = 12
_SHADES = "In a heat map, darker cells hold more of their row."


class _Plotted(NamedTuple):
    metric: Metric
    label: Any
    versus: str | None  # Of a difference.

    @classmethod
    def of(cls, block: Block, label: Any) -> "_Plotted":
        return cls(block.metric, label, None if block.metric.is_paired else block.versus)


def matrix_galleries(tables: CrossTables, own: Section) -> list[Gallery]:
    galleries = [_pooled_matrices(tables, own)]
    if own.groups.count > 1:
        galleries.append(_group_matrices(tables, own))
    return galleries


def dot_galleries(outcome: Outcome) -> list[Gallery]:
    """One for the groups, and one for each column of subgroups."""
    return [_dot_gallery(outcome, own) for own in outcome.sections if own.summary is None]


def _dot_gallery(outcome: Outcome, own: Section) -> Gallery:
    plots: dict[_Plotted, list[Rule]] = {}
    for rule in (gate.rule for gate in outcome.gates if gate.rule.summary is None):
        for block in rule.rows_in(own).blocks:
            rules = plots.setdefault(_Plotted.of(block, rule.label), [])
            rules += [] if rule in rules else [rule]
    metrics = by_importance(_single_figures(own))
    metrics = [metric for metric in metrics if metric.has_interval] or metrics
    if own.subgroup:
        metrics.sort(key=lambda metric: metric.option != "subgroup")
    is_single = own.groups.count == 1 and len(outcome.rows["used"]) == 1
    for metric in metrics:
        if is_single or len(plots) < _USUAL_DOT_PLOTS:
            plots.setdefault(_Plotted(metric, None, None), [])
    for block in own.only(is_paired=True, per_class=False).blocks:
        if block.metric in (metrics if is_single else metrics[:1]):
            plots.setdefault(_Plotted.of(block, None), [])

    caption = f"Lines are {outcome.level * 100:g}% intervals. " if outcome.level else ""
    caption += "A red diamond fails a gate. " * (outcome.passed is False)
    where = f", by {own.subgroup}" if own.subgroup else ""
    if is_single:
        return Gallery(f"At a glance{where}", caption, _plots_of_metrics(own, plots))
    if len(plots) > _MOST_DOT_PLOTS:
        caption += f"Left out: {len(plots) - _MOST_DOT_PLOTS} more plots."
    charts = [_plot(own, *plot) for plot in list(plots.items())[:_MOST_DOT_PLOTS]]
    return Gallery(f"Worst first{where}", caption, charts)


def _plot(own: Section, figure: _Plotted, rules: list[Rule]) -> Chart:
    rows = _rows(own, figure, rules)
    title = _name(figure) + f" of {rows.blocks[0].subject}" * (len(rows.blocks) == 1)
    chart = dot_plot(title + _minus(figure), rows, rules)
    chart.is_difference = figure.versus is not None
    return chart


def _plots_of_metrics(own: Section, rules_of: dict[_Plotted, list[Rule]]) -> list[Chart]:
    """With one group and one subject, the dots are the metrics."""
    plots: dict[str, Chart] = {}
    for figure, rules in rules_of.items():
        rows = _rows(own, figure, rules)
        if len(rows.blocks) > 1:  # Of pairs.
            plots[_name(figure)] = _plot(own, figure, rules)
            continue
        title = rows.blocks[0].subject + _minus(figure)
        plot = plots.setdefault(title, DotPlot(title, [], [], figure.versus is not None))
        assert isinstance(plot, DotPlot)
        plot.dots.append(dot_of(_name(figure), rows.blocks[0], 0, rules))
        plot.remarks += rule_remarks(rules)
    return list(plots.values())


def _rows(own: Section, figure: _Plotted, rules: list[Rule]) -> Section:
    rows = rules[0].rows_in(own) if rules else own
    fits = (b for b in rows.blocks if _Plotted.of(b, figure.label) == figure)
    return rows.with_blocks([b for b in fits if rules or b.label is None])


def _name(figure: _Plotted) -> str:
    return figure.metric.name + ("" if figure.label is None else f"[{figure.label}]")


def _minus(figure: _Plotted) -> str:
    return "" if figure.versus is None else f" minus {figure.versus}"


def _headline_rows(own: Section) -> Section:
    metric = by_importance(_single_figures(own))[0]
    return own.only(metric.is_paired, per_class=False, metric=metric)


def _single_figures(own: Section) -> Section:
    alone = own.only(is_paired=False, per_class=False)
    return alone if alone.blocks else own.only(is_paired=True, per_class=False)


def _pooled_matrices(tables: CrossTables, own: Section) -> Gallery:
    rows = _headline_rows(own)
    subjects = list(dict.fromkeys(b.subject for b, _ in worst_entries(rows.blocks, 10_000)))
    subjects += [subject for subject in tables.cells if subject not in subjects]
    title = "Confusion" + ", all groups pooled" * (own.groups.count > 1)
    gallery = Gallery(title, _SHADES + _left_out(len(subjects), rows))
    for subject in subjects[:_MOST_MATRICES]:
        cells = tables.cells[subject]
        pooled = cells.regrouped(cells.keys._replace(groups=()))
        ranks = [key.codes for key in pooled.keys.axes.values()]
        gallery.charts.append(
            matrix_chart(subject, tables.labels, ranks, pooled.amounts, tables.declared)
        )
    return gallery


def _group_matrices(tables: CrossTables, own: Section) -> Gallery:
    rows = _headline_rows(own)
    gallery = Gallery("Confusion in each group", _SHADES + _left_out(len(rows), rows))
    for block, at in worst_entries(rows.blocks, _MOST_MATRICES):
        cells = tables.cells[block.subject]
        cells = cells.where(np.equal(cells.keys.group, block.group[at]))
        names = group_names(own.groups, block.group[at])
        if len(rows.blocks) > 1:
            names.append(block.subject)
        ranks = [key.codes for key in cells.keys.axes.values()]
        gallery.charts.append(
            matrix_chart(", ".join(names), tables.labels, ranks, cells.amounts, tables.declared)
        )
    return gallery


def _left_out(matrices: int, rows: Section) -> str:
    order = f" The worst {rows.blocks[0].metric.name} comes first." * (matrices > 1)
    more = matrices - _MOST_MATRICES
    return order + f" Left out: {more:,} of {matrices:,}." * (more > 0)

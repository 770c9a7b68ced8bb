"""The plots of `clusters`: Davies-Bouldin and kappa in each split."""

import math
from collections.abc import Sequence

import numpy as np

from crosstally._commands.clusters.plan import k_in_name, method_in_name
from crosstally._formulas.clustering import CLUSTER_KAPPA
from crosstally._report.charts.dots import dot_of, group_names
from crosstally._report.charts.shapes import Bars, Chart, Curves, DotPlot, Gallery, Grid
from crosstally._report.worst import worst_entries
from crosstally._results.outcome import Outcome, SelectedClusters, Selection
from crosstally._results.rows import Block, Section

_MOST_SPLITS = 6
_MOST_LINES = 10
_MOST_DOTS = 40
_MOST_CLUSTERS, _MOST_FEATURES = 14, 30


def cluster_galleries(outcome: Outcome) -> list[Gallery]:
    own, selection = outcome.sections[0], outcome.selection
    own = own.with_blocks([block for block in own.blocks if block.label is None])
    assert selection is not None
    splits = sorted(range(own.groups.count), key=lambda split: split != selection.train)
    caption = "A lower Davies-Bouldin index fits better, and a higher kappa agrees better. "
    if selection.subject is not None:
        caption += f"The ring marks {selection.subject}. "
    if len(splits) > _MOST_SPLITS:
        caption += f"Left out: {len(splits) - _MOST_SPLITS:,} of {len(splits):,} splits."
    gallery = Gallery("Fit and agreement", caption)
    for split in splits[:_MOST_SPLITS]:
        for metric in dict.fromkeys(block.metric for block in own.blocks):
            rows = own.with_blocks([block for block in own.blocks if block.metric == metric])
            limits = {g.rule.text: g.rule.limit for g in outcome.gates if g.rule.metric == metric}
            if metric is CLUSTER_KAPPA:  # Partners must agree this well.
                limits[f"min_kappa {selection.min_kappa:g}"] = selection.min_kappa
            if rows.blocks:
                has_k = all(k_in_name(block.subject) is not None for block in rows.blocks)
                title = ", ".join([metric.title or metric.name, *group_names(own.groups, split)])
                chart = (_curves if has_k else _dots)(title, rows, split, limits, selection)
                gallery.charts.append(chart)
    galleries = [gallery] if gallery.charts else []
    if selection.clusters:
        galleries.append(_selected(str(selection.subject), selection.clusters))
    return galleries


def _selected(name: str, clusters: SelectedClusters) -> Gallery:
    by_size = (-clusters.sizes).argsort(kind="stable")
    # Where there are too many, the smallest matter as much as the largest.
    shown = np.delete(by_size, np.s_[_MOST_CLUSTERS // 2 : -_MOST_CLUSTERS // 2])
    ids, centroids = [str(clusters.ids[at]) for at in shown], clusters.centroids[shown].T
    features = np.sort((-np.ptp(centroids, axis=1)).argsort(kind="stable")[:_MOST_FEATURES])
    more = len(by_size) - len(shown), len(centroids) - len(features)
    middling = [f"Left out: {more[0]:,} clusters of middling size."] if more[0] else []
    alike = [f"Left out: {more[1]:,} features that differ less."] if more[1] else []
    sizes = {f"cluster {x}": float(n) for x, n in zip(ids, clusters.sizes[shown], strict=True)}
    names, values = [clusters.features[at] for at in features], centroids[features]
    charts = [
        Bars("Sizes", middling, sizes),
        Grid("Centroids", middling + alike, names, ids, values, values, decimals=1),
    ]
    caption = (
        "In the split on which it was selected, largest first. A centroid is a column, in standard "
        "deviations from each feature's mean: blue is above it, and red below."
    )
    return Gallery(f"The clusters of {name}", caption, charts)


def _curves(
    title: str, rows: Section, split: int, limits: dict[str, float], selection: Selection
) -> Chart:
    lines: dict[str, dict[int, float]] = {}
    selected = []
    for block in rows.blocks:
        k, value = k_in_name(block.subject) or 0, float(block.value[split])
        name = " vs ".join(sorted(map(method_in_name, _columns(block))))
        # Names such as a_3 and a3 would otherwise hide each other.
        name = " vs ".join(_columns(block)) if k in lines.get(name, ()) else name
        lines.setdefault(name, {})[k] = value
        if selection.subject in _columns(block):
            selected.append((k, value))
    remarks = []
    if len(lines) > _MOST_LINES:
        remarks.append(f"Left out: {len(lines) - _MOST_LINES:,} more lines.")
    if lost := sum(not math.isfinite(block.value[split]) for block in rows.blocks):
        remarks.append(f"Not drawn: {lost:,} infinite or undefined.")
    values = np.concatenate([*(block.value for block in rows.blocks), list(limits.values())])
    values = values[np.isfinite(values)]
    span = (values.min(), values.max()) if len(values) else None
    return Curves(title, remarks, dict(list(lines.items())[:_MOST_LINES]), limits, selected, span)


def _dots(
    title: str, rows: Section, split: int, limits: dict[str, float], selection: Selection
) -> Chart:
    """For columns whose names give no k."""
    blocks = [block.take(slice(split, split + 1)) for block in rows.blocks]
    dots = [
        dot_of(" vs ".join(_columns(block)), block, 0, ())._replace(
            limits=tuple(limits.values()), is_selected=selection.subject in _columns(block)
        )
        for block, _ in worst_entries(blocks, len(blocks))[::-1][:_MOST_DOTS]
    ]
    remarks = [f"Dashed: {name}" for name in limits]
    if len(blocks) > len(dots):
        remarks.append(f"The best {len(dots)}. Left out: {len(blocks) - len(dots):,} more.")
    return DotPlot(title, remarks, dots)


def _columns(block: Block) -> Sequence[str]:
    return [block.subject] if block.versus is None else [block.subject, block.versus]

"""The `clusters` job: Davies-Bouldin for each assignment column, and kappa between them."""

import functools
import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from crosstally._commands.clusters.matching import match_clusters, warn_of_minus_one
from crosstally._commands.clusters.passes import (
    KEPT_BYTES,
    ClusterPlan,
    FirstPass,
    Pair,
    SecondPass,
)
from crosstally._commands.clusters.selection import Procedure
from crosstally._encoding.classes import OPEN
from crosstally._errors import InputError, shown
from crosstally._formulas import clustering
from crosstally._formulas.metric import Metric
from crosstally._kernels.counting import count_by
from crosstally._kernels.jit import Array, Codes, Floats, Integers
from crosstally._kernels.pool import map_in_order
from crosstally._kernels.separation import Separation
from crosstally._kinds.mismatches import warn_of_null_words
from crosstally._results.gates import Rule, apply_rules, parse_rules
from crosstally._results.groups import rank_groups
from crosstally._results.outcome import Outcome
from crosstally._results.rows import Block, Groups, Section
from crosstally._running.runner import Pass, Runner
from crosstally._sources.names import matches
from crosstally._sources.sources import Source
from crosstally._sources.text.files import TextFile
from crosstally._tallies.centroids import CentroidSums
from crosstally._tallies.counts import Counts
from crosstally._tallies.running import add_up


def judge_clusterings(
    source: Source, plan: ClusterPlan, procedure: Procedure, rules: Sequence[Rule], runner: Runner
) -> Outcome:
    is_text = isinstance(source.parts, list) and all(map(_is_text, source.parts))
    # Features seldom take less room than a third of their text, so a larger log would not fit.
    keeps = is_text and runner.scheduler is None and (source.size or 0) <= 3 * KEPT_BYTES
    stamps = _stamps(source)
    sums_of = functools.partial(FirstPass.from_batch, plan, keeps)
    work = Pass(plan.columns, sums_of, FirstPass.merge, plan.row_filter, span=(0, 0.5))
    first = FirstPass.merge([runner.run(source, work)[0]])
    rows = first.account.as_dict(plan.assignments, is_filtered=bool(plan.row_filter.conditions))
    if not any(rows["used"].values()):
        raise InputError(f"None of the {rows['read']:,} rows of {source.name} is valid.")
    tallies = [(sums.keys.groups, len(sums.sizes)) for sums in first.centroids.values()]
    tallies += [
        (cells.keys.groups, len(cells)) for cells in (*first.crossed.values(), first.groups)
    ]
    groups, positions = rank_groups(plan.by, tallies)
    group_of = dict(zip([*first.centroids, *first.crossed], positions, strict=False))
    train = procedure.training_group(groups)
    for name, centroids in first.centroids.items():
        for group, members in enumerate(_members(group_of[name], groups)):
            if len(members):
                clustering.check_cluster_count(
                    centroids.sizes[members], _describe(name, groups, group)
                )

    second = _second_pass(source, plan, first, runner)
    if second.digest != first.digest or (first.parsed and _stamps(source) != stamps):
        raise InputError(
            f"{source.name} changed between the two passes, which must see the same rows."
        )
    section = Section(None, groups, np.empty(0, object))
    for name, centroids in first.centroids.items():
        spreads = second.scatter[name].spreads(centroids)
        warn_of_null_words(centroids.clusters.tolist())
        section.blocks.append(
            _index(name, centroids, spreads, group_of[name], groups, runner.threads)
        )
        if plan.noise is None and -1 in centroids.clusters.tolist():
            warn_of_minus_one(f"column {shown(name)}")
    for pair, cells in first.crossed.items():
        section.blocks.append(_agreement(pair, cells, group_of[pair], groups))

    clusters = {name: int((group_of[name] == train).sum()) for name in plan.assignments}
    selection = procedure.select(section, train, clusters)
    return Outcome(plan.by, [section], rows, selection, None, apply_rules(rules, [section]))


def _second_pass(source: Source, plan: ClusterPlan, first: FirstPass, runner: Runner) -> SecondPass:
    if not first.parsed:
        scatter_of = functools.partial(SecondPass.from_batch, plan, first.centroids)
        work = Pass(plan.columns, scatter_of, SecondPass.merge, plan.row_filter, span=(0.5, 1))
        return runner.run(source, work)[0]
    scatter = functools.partial(SecondPass.from_rows, plan, first.centroids)
    total = add_up(map_in_order(scatter, first.parsed, runner.threads), SecondPass.merge)
    if runner.progress:
        runner.progress(1.0)
    return total


def _is_text(part: Any) -> bool:
    return isinstance(getattr(part, "part", part), TextFile)


def _stamps(source: Source) -> list[tuple[int, int, int]]:
    """Kept features are right for the file that was read, but that may no longer be the log."""
    found = (os.stat(path) for path in sorted(source.files) if os.path.exists(path))
    return [(x.st_ino, x.st_size, x.st_mtime_ns) for x in found]


def parse_cluster_rules(require: Any) -> tuple[Rule, ...]:
    rules = parse_rules(require, clustering.METRICS)
    for rule in rules:
        if rule.is_paired and not rule.metric.is_paired:
            raise rule.refusal("asks for a difference, but clusters has no baseline.")
    return rules


def check_columns(plan: ClusterPlan, names: Sequence[str]) -> None:
    others = [matches(name, names) for name in (*plan.assignments, *plan.by)]
    for name in plan.features:
        if matches(name, names) in others:
            raise InputError(
                f"Column {shown(name)} matches --features, but is also an assignment or --by "
                "column. Narrow the pattern."
            )


def _index(
    name: str, centroids: CentroidSums, spreads: Floats, group: Codes, groups: Groups, threads: int
) -> Block:
    block = _empty_block(
        name, clustering.DAVIES_BOULDIN, groups, count_by(group, groups.count, centroids.sizes)
    )
    rank = OPEN.arrange([centroids.clusters]).ranks[0]
    for at, members in enumerate(_members(group, groups)):
        if not len(members):
            block.value[at] = np.nan
            block.add_note(block.group == at, f"undefined: {block.metric.undefined_when}")
            continue
        members = members[rank[members].argsort()]
        own = centroids.take(members)
        separation = Separation(own.anchors, own.offsets, 2, threads)
        block.value[at], coincident = clustering.davies_bouldin(separation, spreads[members])
        if coincident:
            a, b = map(shown, own.clusters[np.array(coincident)].tolist())
            block.add_note(
                block.group == at, f"infinite: clusters {a} and {b} have the same centroid"
            )
    return block


def _agreement(pair: Pair, cells: Counts, group: Codes, groups: Groups) -> Block:
    block = _empty_block(
        pair[0], clustering.CLUSTER_KAPPA, groups, count_by(group, groups.count, cells.rows)
    )
    block.versus = pair[1]
    for at, members in enumerate(_members(group, groups)):
        keys = cells.keys._replace(groups=()).take(members)
        block.value[at] = match_clusters(Counts.count(keys, cells.rows[members]), None)[0]
    block.add_note(np.isnan(block.value), f"undefined: {block.metric.undefined_when}")
    return block


def _empty_block(subject: str, metric: Metric, groups: Groups, n: Integers) -> Block:
    return Block(
        subject, metric, np.arange(groups.count, dtype=np.int32), np.empty(groups.count), n
    )


def _members(group: Codes, groups: Groups) -> Iterator[Array]:
    ends = count_by(group, groups.count).cumsum()
    return iter(np.split(group.argsort(kind="stable"), ends[:-1]))


def _describe(name: str, groups: Groups, group: int) -> str:
    where = "".join(f" where {by} is {shown(key)}" for by, key in groups.named(group).items())
    return f"column {shown(name)}{where}"

"""The `clusters` job: Davies-Bouldin for each assignment column, and kappa between them."""

import functools
from collections.abc import Iterator, Sequence

import numpy as np

from crosstally._commands.clusters.matching import match_clusters, warn_of_minus_one
from crosstally._commands.clusters.passes import ClusterPlan, FirstPass, Pair, SecondPass
from crosstally._commands.clusters.selection import Procedure
from crosstally._encoding.classes import OPEN
from crosstally._encoding.coded import Coded
from crosstally._errors import InputError, shown
from crosstally._formulas import clustering, matching
from crosstally._kernels.counting import count_by
from crosstally._kernels.jit import Array
from crosstally._kernels.separation import Separation
from crosstally._kinds.mismatches import warn_of_null_words
from crosstally._results.gates import Rule, apply_rules
from crosstally._results.groups import rank_groups
from crosstally._results.outcome import Outcome, account_for_rows
from crosstally._results.rows import Block, Groups, Section
from crosstally._running.runner import Pass, Runner
from crosstally._sources.names import matches
from crosstally._sources.sources import Source
from crosstally._tallies.centroids import CentroidSums
from crosstally._tallies.counts import Counts


def judge_clusterings(
    source: Source, plan: ClusterPlan, procedure: Procedure, rules: Sequence[Rule], runner: Runner
) -> Outcome:
    work = Pass(
        plan.columns, functools.partial(FirstPass.from_batch, plan), FirstPass.merge, span=(0, 0.5)
    )
    first = FirstPass.merge([runner.run(source, work)])
    if not any(map(len, first.sizes.values())):
        raise InputError(f"None of the {first.read:,} rows of {source.name} is valid.")
    tallies = [*first.centroids.values(), *first.crossed.values(), first.groups]
    groups, positions = rank_groups(plan.by, [tally.keys for tally in tallies])  # type: ignore[attr-defined]
    group_of = dict(zip([*first.centroids, *first.crossed], positions, strict=False))
    train = procedure.training_group(groups)
    for name, centroids in first.centroids.items():
        for group, members in enumerate(_members(group_of[name], groups)):
            if len(members):
                clustering.check_cluster_count(
                    centroids.sizes[members], _describe(name, groups, group)
                )

    scatter_of = functools.partial(SecondPass.from_batch, plan, first.centroids)
    second = runner.run(source, Pass(plan.columns, scatter_of, SecondPass.merge, span=(0.5, 1)))
    if second.digest != first.digest:
        raise InputError(
            f"{source.name} changed between the two passes, which must see the same rows."
        )
    section = Section(None, groups, np.empty(0, object))
    for name, centroids in first.centroids.items():
        spreads = second.scatter[name].spreads(centroids)
        warn_of_null_words(centroids.keys[-1].tolist())
        section.blocks.append(
            _index(name, centroids, spreads, group_of[name], groups, runner.threads)
        )
        if plan.noise is None and -1 in centroids.keys[-1].tolist():
            warn_of_minus_one(f"column {shown(name)}")
    for pair, cells in first.crossed.items():
        section.blocks.append(_agreement(pair, cells, group_of[pair], groups))

    used = {name: int(cells.rows.sum()) for name, cells in first.sizes.items()}
    rows = account_for_rows(first.read, used, dict.fromkeys(used, 0))
    clusters = {name: int((group_of[name] == train).sum()) for name in plan.assignments}
    selection = procedure.select(section, train, clusters)
    return Outcome(plan.by, [section], rows, selection, None, apply_rules(rules, section))


def check_rules(rules: Sequence[Rule]) -> None:
    for rule in rules:
        is_plain = rule.label is None and rule.field == "value" and ".diff" not in rule.text
        if rule.metric not in ("davies_bouldin", "cluster_kappa") or not is_plain:
            raise rule.refusal("must be about davies_bouldin or cluster_kappa, with no suffix.")


def check_columns(plan: ClusterPlan, names: Sequence[str]) -> None:
    others = [matches(name, names) for name in (*plan.assignments, *plan.by)]
    for name in plan.features:
        if matches(name, names) in others:
            raise InputError(
                f"Column {shown(name)} matches --features, but is also an assignment or --by "
                "column. Narrow the pattern."
            )


def _index(
    name: str, centroids: CentroidSums, spreads: Array, group: Array, groups: Groups, threads: int
) -> Block:
    block = _empty_block(
        name, "davies_bouldin", groups, count_by(group, groups.count, centroids.sizes)
    )
    rank = OPEN.arrange(centroids.keys[-1:]).ranks[0]
    for at, members in enumerate(_members(group, groups)):
        if not len(members):
            block.value[at] = np.nan
            block.add_note(block.group == at, "undefined: there are no rows")
            continue
        members = members[rank[members].argsort()]
        own = centroids.take(members)
        separation = Separation(own.anchors, own.offsets, 2, threads)
        block.value[at], coincident = clustering.davies_bouldin(separation, spreads[members])
        if coincident:
            a, b = map(shown, own.keys[-1][np.array(coincident)].tolist())
            block.add_note(
                block.group == at, f"infinite: clusters {a} and {b} have the same centroid"
            )
    return block


def _agreement(pair: Pair, cells: Counts, group: Array, groups: Groups) -> Block:
    block = _empty_block(
        pair[0], "cluster_kappa", groups, count_by(group, groups.count, cells.rows)
    )
    block.versus = pair[1]
    for at, members in enumerate(_members(group, groups)):
        keys: list[Coded] = [key[members] for key in cells.keys[-2:]]
        block.value[at] = match_clusters(Counts.count(keys, cells.rows[members]), None)[0]
    block.add_note(np.isnan(block.value), f"undefined: {matching.UNDEFINED_WHEN}")
    return block


def _empty_block(subject: str, metric: str, groups: Groups, n: Array) -> Block:
    return Block(
        subject, metric, np.arange(groups.count, dtype=np.int32), np.empty(groups.count), n
    )


def _members(group: Array, groups: Groups) -> Iterator[Array]:
    ends = count_by(group, groups.count).cumsum()
    return iter(np.split(group.argsort(kind="stable"), ends[:-1]))


def _describe(name: str, groups: Groups, group: int) -> str:
    where = "".join(f" where {by} is {shown(key)}" for by, key in groups.named(group).items())
    return f"column {shown(name)}{where}"

"""The result rows of `clusters`, from what its two passes found."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from crosstally._arrays import Array, Codes, Floats, Integers
from crosstally._commands.clusters.matching import check_noise
from crosstally._commands.clusters.plan import ClusterQuestions, Pair
from crosstally._commands.clusters.scaling import Scaling
from crosstally._encoding.classes import OPEN
from crosstally._encoding.coded import Coded
from crosstally._encoding.labels import Label
from crosstally._errors import shown
from crosstally._formulas import clustering
from crosstally._formulas.matching import best_pairing
from crosstally._formulas.metric import Metric
from crosstally._formulas.partitions import Overlap
from crosstally._kernels.counting import count_by
from crosstally._kernels.separation import Separation
from crosstally._kinds.confusion_stats import ClassScale, ConfusionStats
from crosstally._results.intervals import Intervals
from crosstally._results.outcome import SelectedClusters
from crosstally._results.rows import Block, Groups, Section
from crosstally._results.statistics import Estimand
from crosstally._tallies.centroids import CentroidSums, ScatterSums
from crosstally._tallies.counts import Counts
from crosstally._tallies.keys import Keys, Subject


@dataclass(frozen=True)
class Clustering:
    """One assignment column."""

    name: str
    centroids: CentroidSums
    members: list[Codes]  # For each split, its clusters among the centroids, in order of their ids.

    @classmethod
    def checked(
        cls, name: str, centroids: CentroidSums, group: Codes, groups: Groups, noise: Label | None
    ) -> "Clustering":
        check_noise(centroids.clusters.tolist(), noise, f"column {shown(name)}")
        rank = OPEN.arrange([centroids.clusters]).ranks[0]
        members = [own[rank[own].argsort()] for own in _members(group, groups)]
        for split, own in enumerate(members):
            where = "".join(f" where {by} is {shown(x)}" for by, x in groups.named(split).items())
            if len(own):
                clustering.check_cluster_count(centroids.sizes[own], f"column {shown(name)}{where}")
        return cls(name, centroids, members)

    @property
    def sizes(self) -> list[Integers]:
        return [self.centroids.sizes[own] for own in self.members]

    def blocks(self, spreads: Mapping[int, Floats], ranks: Codes, threads: int) -> Iterator[Block]:
        """`spreads` are by power, and `ranks` are the ids' positions among the section's labels."""
        n, splits = np.array([own.sum() for own in self.sizes]), np.arange(len(self.members))
        index, ratio, smallest = (
            _undefined(Subject(self.name), metric, n)
            for metric in (
                clustering.DAVIES_BOULDIN,
                clustering.CALINSKI_HARABASZ,
                clustering.SMALLEST_CLUSTER,
            )
        )
        for at in np.flatnonzero(n):
            own = self.centroids.take(members := self.members[at])
            separation = Separation(own.anchors, own.offsets, 2, threads)
            index.value[at], same = clustering.davies_bouldin(separation, spreads[1][members])
            if same:
                a, b = map(shown, own.clusters[np.array(same)].tolist())
                index.add_note(
                    splits == at, f"infinite: clusters {a} and {b} have the same centroid"
                )
            if 2 in spreads:
                ratio.value[at] = ratio.metric.formula(
                    own.sizes, own.anchors, own.offsets, spreads[2][members]
                )
            smallest.value[at] = own.sizes.min()
        yield from map(_explained, (index, ratio, smallest))
        every, group = np.concatenate(self.members), splits.repeat(list(map(len, self.members)))
        sizes = self.centroids.sizes[every].astype(np.float64)
        yield Block(self.name, clustering.SIZE, group.astype(np.int32), sizes, n, ranks[every])

    def described(
        self, split: int, unscaled: CentroidSums, scaling: Scaling, features: Sequence[str]
    ) -> SelectedClusters:
        own = scaling.of_centroids(unscaled.take(self.members[split]))
        return SelectedClusters(
            own.clusters.tolist(), own.sizes, features, own.anchors + own.offsets
        )


@dataclass(frozen=True)
class Crossing:
    """The cross table of two assignment columns."""

    pair: Pair
    cells: Counts
    group: Codes
    groups: Groups

    def blocks(self, intervals: Intervals | None) -> Iterator[Block]:
        n = count_by(self.group, self.groups.count, self.cells.rows)
        kappa, rand = (
            _undefined(Subject(*self.pair), metric, n)
            for metric in (clustering.CLUSTER_KAPPA, clustering.ADJUSTED_RAND)
        )
        paired = np.zeros((2, len(self.cells)), np.int64)
        for at, members in enumerate(_members(self.group, self.groups)):
            a, b = (OPEN.arrange([key[members]]) for key in self.cells.keys.axes.values())
            table, shape = (
                (a.ranks[0], b.ranks[0], self.cells.rows[members]),
                (len(a.labels), len(b.labels)),
            )
            kappa.value[at], first, second = best_pairing(*table)
            rand.value[at] = Overlap(*table, shape).adjusted_rand()
            # An id of the second column becomes its partner, or else a class of its own.
            partner = shape[0] + np.arange(shape[1])
            partner[second] = first
            paired[:, members] = table[0], partner[table[1]]
        yield from map(_explained, (kappa, rand))
        if intervals:
            keys = Keys(
                (Coded(self.group),),
                axes={"truth": Coded(paired[0]), "predicted": Coded(paired[1])},
            )
            classes = int(paired.max(initial=0)) + 1
            tables = ConfusionStats.from_cells(
                Subject(*self.pair),
                self.cells.with_keys(keys),
                self.groups.count,
                0,
                scale=ClassScale(np.arange(classes), None, classes, 0),
            )
            intervals.add_to_groups(tables, [(Estimand(kappa.metric), kappa)])


def section_of(
    columns: Mapping[str, Clustering],
    scatter: Mapping[tuple[str, int], ScatterSums],
    pairs: Sequence[Crossing],
    groups: Groups,
    asked: ClusterQuestions,
    threads: int,
) -> Section:
    """Every metric that the passes allow, since the selection needs some of its own."""
    ids = [own.centroids.clusters for own in columns.values()]
    labels, ranks, _ = OPEN.arrange(ids)
    section = Section(
        None, groups, labels if clustering.SIZE in asked.metrics else np.empty(0, object)
    )
    for (name, own), rank in zip(columns.items(), ranks, strict=True):
        spreads = {
            q: x.spreads(own.centroids) for (column, q), x in scatter.items() if column == name
        }
        section.blocks += own.blocks(spreads, rank, threads)
    intervals = asked.intervals if clustering.CLUSTER_KAPPA in asked.metrics else None
    section.blocks += [block for pair in pairs for block in pair.blocks(intervals)]
    return section


def _undefined(subject: Subject, metric: Metric, n: Integers) -> Block:
    group = np.arange(len(n), dtype=np.int32)
    return Block(subject.name, metric, group, np.full(len(n), np.nan), n, versus=subject.versus)


def _explained(block: Block) -> Block:
    block.add_note(np.isnan(block.value), f"undefined: {block.metric.undefined_when}")
    return block


def _members(group: Codes, groups: Groups) -> list[Array]:
    ends = count_by(group, groups.count).cumsum()
    return np.split(group.argsort(kind="stable"), ends[:-1])

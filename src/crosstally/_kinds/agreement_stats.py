"""The items of many groups by their profiles of ratings, and the pairs of their raters."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from crosstally._arrays import Codes, Floats, Integers, Mask
from crosstally._encoding.coded import Coded
from crosstally._errors import InputError
from crosstally._formulas.raters import DEFAULT_METRICS, Distances, ItemLayout, Profiles, Ratings
from crosstally._kinds.confusion_stats import ClassScale, ConfusionStats
from crosstally._kinds.kind import Context, Scored
from crosstally._kinds.mismatches import check_classes
from crosstally._results.statistics import Estimand, Statistics
from crosstally._tallies.counts import Counts
from crosstally._tallies.keys import Subject
from crosstally._tallies.profiles import profiles_of_axes

RATERS, PAIRS = Subject("raters"), "pairs"
_MOST_PAIRED_RATERS = 100


def scored_items(
    items: Counts,
    profiled: tuple[Codes, Profiles],
    pairs: Iterable[tuple[Subject, Counts]],
    raters: Sequence[str],
    scale: ClassScale,
    distances: Distances,
    context: Context,
) -> Scored:
    """`profiled` has each cell's profile. Its labels and the pairs' are positions in `scale`."""
    labels, (profile, profiles) = scale.labels[: scale.real], profiled
    profiles, scores = profiles.ranked_by(distances.scores(labels, scale.scores))
    cells = items.with_keys(items.keys._replace(axes={"profile": Coded(profile)}))
    fixed: dict[str, Any] = {"profiles": profiles, "scores": scores, "declared": scale.declared}
    sizes: dict[str, Any] = {"groups": context.groups.count, "units": context.units}
    rated = AgreementStats.from_cells(RATERS, cells, distances=distances, **sizes, **fixed)
    subjects: list[Statistics] = [rated]
    shared: dict[str, Any] = {"scale": scale, "weighting": distances.pair_weighting, **sizes}
    subjects += [RaterPair.from_axes(*pair, "predicted", **shared) for pair in pairs]
    check_classes([], scale)
    once = {"rated_once": int(rated.rows_where(rated.layout.raters == 1).sum())}
    return Scored(
        subjects,
        DEFAULT_METRICS,
        names=list(dict.fromkeys([RATERS.name, *raters])),
        labels=labels,
        is_ordered=scale.scores is not None,
        rows=once,
    )


def check_pairs(raters: int) -> None:
    if raters > _MOST_PAIRED_RATERS:
        raise InputError(
            f"--pairs takes at most {_MOST_PAIRED_RATERS} raters, and there are {raters:,}."
        )


@dataclass(frozen=True, kw_only=True)
class RaterPair(ConfusionStats):
    """Two raters' labels on the items that they share."""

    weighting: str | None

    def remarks(self, estimand: Estimand, value: Floats) -> Iterator[tuple[Mask, str]]:
        if self.weighting:
            yield ~np.isnan(value), f"with {self.weighting} weights"


@dataclass(frozen=True, kw_only=True)
class AgreementStats(Statistics):
    """The one axis is a position among `profiles`."""

    cells: Counts
    profiles: Profiles
    scores: Floats
    declared: int
    distances: Distances

    @cached_property
    def layout(self) -> ItemLayout:
        own = self.profiles.take(self.cells.keys.axes["profile"].codes)
        return ItemLayout(self.cells.keys.group, self.groups, own, self.declared, self.scores)

    @cached_property
    def reported_n(self) -> Integers:
        """An item with one rating says nothing of agreement, but enters the labels' shares."""
        return self.rows_where(self.layout.raters > 1)

    @cached_property
    def formula_inputs(self) -> Sequence[Ratings]:
        return self.resampled(self.cells.amounts[None])

    def resampled(self, amounts: Floats) -> Sequence[Ratings]:
        return [Ratings(self.layout, amounts, self.distances)]

    def with_extra_row(self, weight: Floats, per_class: bool) -> Sequence[Ratings]:
        """It has two ratings. The first is spread evenly over the group's labels, and the second is
        the same, the next, or the furthest."""
        slots = self.layout.slots
        group, first = slots.slot_group, slots.slot_starts[slots.slot_group]
        count, place = np.diff(slots.slot_starts)[group], np.arange(len(group)) - first
        seconds = [place, (place + 1) % count, np.where(2 * place < count - 1, count - 1, 0)]
        pairs = [
            np.tile(slots.slot_class, 3),
            slots.slot_class[np.tile(first, 3) + np.ravel(seconds)],
        ]
        which, added = profiles_of_axes(pairs, len(self.scores))
        groups = np.concatenate([self.layout.cell_group, np.tile(group, 3)])
        order = groups.argsort(kind="stable")
        cells = self.layout.cells.followed_by(added.take(which)).take(order)
        wider = ItemLayout(groups[order], self.groups, cells, self.declared, self.scores)
        real = np.tile(self.cells.amounts, (3, 1))
        amounts = np.hstack([real, np.kron(np.eye(3), weight[group] / count)])
        return [Ratings(wider, amounts[:, order], self.distances)]

    @property
    def width(self) -> int:
        return max(len(self.layout.entry_cell), len(self.layout.slot_scores))

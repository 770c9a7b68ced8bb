"""Agreement among many raters, from how many items have each profile of ratings."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from crosstally._arrays import Array, Codes, Floats, Integers
from crosstally._errors import InputError, listing, shown
from crosstally._formulas.labels import METRICS as LABEL_METRICS
from crosstally._formulas.metric import Metric, by_name
from crosstally._formulas.rates import ratio
from crosstally._formulas.table import Layout
from crosstally._kernels.margins import segment_sums
from crosstally._kernels.ratings import LINEAR, RATIO, SQUARED, UNEQUAL, pair_distances

_LEVELS = {"nominal": UNEQUAL, "ordinal": SQUARED, "interval": SQUARED, "ratio": RATIO}
_WEIGHTINGS = {None: UNEQUAL, "linear": LINEAR, "quadratic": SQUARED}
_MOST_RATIO_LABELS = 2000


class Profiles(NamedTuple):
    """Profile i has the entries from `starts[i]`: each a label, and how many raters gave it."""

    starts: Codes
    labels: Codes
    counts: Integers

    def ranked_by(self, scores: Floats) -> tuple["Profiles", Floats]:
        """With the labels numbered in the order of their scores, which declared ones may not be."""
        labels = scores.argsort().argsort()[self.labels]
        order = np.lexsort(
            [labels, np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))]
        )
        return Profiles(self.starts, labels[order], self.counts[order]), np.sort(scores)

    def take(self, profiles: Codes) -> "Profiles":
        sizes = np.diff(self.starts)[profiles]
        starts = np.concatenate([[0], sizes.cumsum()])
        entries = np.arange(starts[-1]) + np.repeat(self.starts[profiles] - starts[:-1], sizes)
        return Profiles(starts, self.labels[entries], self.counts[entries])

    def followed_by(self, other: "Profiles") -> "Profiles":
        starts = np.concatenate([self.starts, self.starts[-1] + other.starts[1:]])
        return Profiles(
            starts, np.append(self.labels, other.labels), np.append(self.counts, other.counts)
        )


@dataclass(frozen=True)
class Distances:
    """How far apart ratings count: by `level` for alpha, and by `weighting` for the others."""

    level: str = "nominal"
    weighting: str | None = None

    def __post_init__(self) -> None:
        for flag, given, known in (
            ("--level", self.level, _LEVELS),
            ("--weighting", self.weighting, _WEIGHTINGS),
        ):
            if given not in list(known):
                raise InputError(
                    f"{flag} must be one of {listing(filter(None, known))}, not {shown(given)}."
                )

    @property
    def need_order(self) -> bool:
        return self.level != "nominal" or self.weighting is not None

    @property
    def pair_weighting(self) -> str | None:
        """The weighting of two raters' kappa. Alpha squares differences at every ordered level."""
        return self.weighting or (None if self.level == "nominal" else "quadratic")

    def scores(self, labels: Array, scores: Floats | None) -> Floats:
        """Where each label lies. `scores` is None if they have no order."""
        if not self.need_order:
            return np.arange(len(labels), dtype=np.float64)
        if scores is None:
            raise InputError(
                f"{'--weighting' if self.weighting else '--level'} needs ordered labels, but these "
                "are text. Declare their order with --labels."
            )
        scores = scores[: len(labels)]
        if self.level != "ratio":
            return np.asarray(scores - scores[:1], np.float64)
        if odd := [label for label in labels.tolist() if isinstance(label, str) or label < 0]:
            raise InputError(f"The ratio level needs numbers from 0 up, not {shown(odd[0])}.")
        if len(labels) > _MOST_RATIO_LABELS:
            raise InputError(
                f"The ratio level compares every pair of labels, and {len(labels):,} are past the "
                f"limit of {_MOST_RATIO_LABELS:,}. Round the ratings."
            )
        return scores.astype(np.float64)


class ItemLayout:
    """The cells of many groups, each of one profile. A slot is one label of one group.

    Cells are sorted by group, and labels by score.
    """

    def __init__(
        self, cell_group: Codes, groups: int, cells: Profiles, declared: int, scores: Floats
    ) -> None:
        self.cell_group, self.cells, self.scores, self.declared = (
            cell_group,
            cells,
            scores,
            declared,
        )
        self.cell_starts = cell_group.searchsorted(np.arange(groups + 1))
        self.entry_cell = np.repeat(np.arange(len(cell_group)), np.diff(cells.starts))
        owners = cell_group[self.entry_cell]
        self.slots = Layout.for_groups(owners, groups, [cells.labels], declared, None)
        self.entry_slot, self.slot_scores = self.slots.columns[0], scores[self.slots.slot_class]
        self.by_slot = self.entry_slot.argsort(kind="stable")
        self.entries_of_slots = self.entry_slot[self.by_slot].searchsorted(
            np.arange(len(self.slot_scores) + 1)
        )
        self.raters = np.bincount(self.entry_cell, cells.counts, len(cell_group))


class Ratings:
    """What the formulas see. `amounts` has a row for each resample and a column for each cell."""

    def __init__(self, layout: ItemLayout, amounts: Floats, distances: Distances) -> None:
        self.layout, self.distances = layout, distances
        self.amounts = np.ascontiguousarray(amounts, np.float64)
        self.has_pair, self.others = layout.raters > 1, np.maximum(layout.raters - 1, 1)

    def over_items(self, per_cell: Floats) -> Floats:
        return segment_sums(self.amounts * per_cell, self.layout.cell_starts)

    def by_label(self, per_rating: Floats) -> Floats:
        """For each slot, the sum over its ratings of a value of their item."""
        layout = self.layout
        cells, counts = layout.entry_cell[layout.by_slot], layout.cells.counts[layout.by_slot]
        weighed = self.amounts.take(cells, axis=1) * (counts * per_rating[cells])
        return segment_sums(weighed, layout.entries_of_slots)

    def within_items(self, scores: Floats, distance: int) -> Floats:
        """For each cell, the distances between all ordered pairs of one item's ratings."""
        cells, own = self.layout.cells, scores.take(self.layout.entry_slot, axis=1)
        return pair_distances(cells.counts[None].astype(np.float64), own, cells.starts, distance)

    def between_labels(self, weights: Floats, distance: int, scores: Any = None) -> Floats:
        scores = self.layout.slot_scores[None] if scores is None else scores
        return pair_distances(weights, scores, self.layout.slots.slot_starts, distance)

    @property
    def distance(self) -> int:
        return _WEIGHTINGS[self.distances.weighting]

    @cached_property
    def furthest(self) -> Floats:
        """For each group, the distance between its lowest and its highest label, or else 1."""
        starts, scores = self.layout.slots.slot_starts, np.append(self.layout.slot_scores, 0)
        spans = np.where(np.diff(starts) > 1, scores[starts[1:] - 1] - scores[starts[:-1]], 1)
        return spans ** {UNEQUAL: 0, LINEAR: 1, SQUARED: 2}[self.distance]

    @cached_property
    def disagreement(self) -> Floats:
        """1 − p_a."""
        pairs = self.layout.raters * self.others
        each = self.within_items(self.layout.slot_scores[None], self.distance) / pairs
        return ratio(self.over_items(each), self.over_items(self.has_pair) * self.furthest)

    @cached_property
    def shares(self) -> Floats:
        """π: each label's share of an item's ratings, averaged over the items."""
        items = self.over_items(np.ones(1)).take(self.layout.slots.slot_group, axis=1)
        return ratio(self.by_label(1 / self.layout.raters), items)


def agreement(ratings: Ratings) -> Floats:
    return 1 - ratings.disagreement


def fleiss_kappa(ratings: Ratings) -> Floats:
    by_chance = ratings.between_labels(ratings.shares, ratings.distance) / ratings.furthest
    return 1 - ratio(ratings.disagreement, by_chance)


def gwet_ac(ratings: Ratings) -> Floats:
    labels, ones = np.diff(ratings.layout.slots.slot_starts), np.ones(ratings.shares[:1].shape)
    weights = labels**2.0 - ratings.between_labels(ones, ratings.distance) / ratings.furthest
    chance = ratio(
        weights * ratings.between_labels(ratings.shares, UNEQUAL), labels * (labels - 1.0)
    )
    return 1 - ratio(ratings.disagreement, 1 - chance)


def krippendorff_alpha(ratings: Ratings) -> Floats:
    level, slots = ratings.distances.level, ratings.layout.slots
    totals, scores = ratings.by_label(ratings.has_pair), ratings.layout.slot_scores[None]
    if level == "ordinal":  # Only differences within a group count, so the ranks may run on.
        scores = totals.cumsum(axis=1) - totals / 2
    observed = ratings.over_items(ratings.within_items(scores, _LEVELS[level]) / ratings.others)
    expected = ratings.between_labels(totals, _LEVELS[level], scores)
    return 1 - ratio((segment_sums(totals, slots.slot_starts) - 1) * observed, expected)


_NO_PAIR = "no item has two ratings"
_NO_CHANCE = f"{_NO_PAIR}, or all ratings are one and the same label"


def _coefficient(formula: Any, definition: str) -> Metric:
    return Metric(
        formula.__name__,
        formula,
        definition,
        _NO_CHANCE,
        best="high",
        # With items that have one rating, chance agreement can leave a coefficient under −1.
        range=(-math.inf, 1),
        has_fisher_mean=True,
    )


def _pair_kappa(weighting: str | None) -> Metric:
    weights = f" with {weighting} weights" if weighting else ""
    return replace(
        LABEL_METRICS[f"{weighting}_kappa" if weighting else "kappa"],
        name="kappa",
        definition=f"Cohen's kappa of two raters{weights}, on the items that both rated.",
        undefined_when="they share no item, or give all of them one and the same label",
        has_fisher_mean=False,
        is_paired=True,
        option="pairs",
    )


METRICS = by_name(
    Metric(
        "agreement",
        agreement,
        "The share of an item's pairs of ratings that agree, averaged over the items.",
        _NO_PAIR,
        best="high",
        range=(0, 1),
    ),
    _coefficient(
        fleiss_kappa,
        "(p_a − p_e) / (1 − p_e), where p_e is the agreement of ratings drawn from the labels' "
        "shares: 1 is full agreement, and 0 is chance.",
    ),
    _coefficient(
        gwet_ac,
        "Gwet's AC1, or AC2 with a weighting. Its chance agreement stays small when one label is "
        "nearly all of the ratings.",
    ),
    _coefficient(
        krippendorff_alpha,
        "1 − the disagreement within items / that between any two ratings, at the chosen level.",
    ),
    _pair_kappa(None),
)
METRICS_BY_PAIR_WEIGHTING = {x: METRICS | by_name(_pair_kappa(x)) for x in _WEIGHTINGS}
DEFAULT_METRICS = ("agreement", "fleiss_kappa", "gwet_ac", "krippendorff_alpha")

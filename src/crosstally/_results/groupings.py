"""The ways in which results are grouped: by group, by subgroup, averaged, and pooled."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crosstally._arrays import Codes, Mask
from crosstally._errors import shown
from crosstally._results.groups import coarser_groups
from crosstally._results.rows import Groups


@dataclass(frozen=True)
class Grouping:
    """The groups of one section. The finest groups are those of all `--by` and `--subgroup`
    columns together."""

    summary: str | None
    groups: Groups
    of_finest: Codes | None  # The group that each finest group belongs to. None if it is itself.
    # For subgroups: their column, and for each the `--by` group that it belongs to.
    subgroup: str | None = None
    parents: Codes | None = None
    # For a mean over groups: the groups that are averaged, the column in which they differ, and
    # for each the mean that it belongs to.
    averaged: "Grouping | None" = None
    mean_over: str = ""
    of_averaged: Codes | None = None

    def positions(self, target: Codes, subjects: int) -> tuple[Codes, int]:
        """Repeat a mapping onto these groups for subjects that are laid end to end.

        Also returns the number of positions that it maps onto.
        """
        count = self.groups.count
        offsets = np.arange(subjects, dtype=np.int32)[:, None] * np.int32(count)
        return (offsets + target).ravel(), subjects * count

    def describe_member(self, positions: Codes) -> list[str]:
        """Name some of the averaged groups, such as "task is 'algebra'"."""
        assert self.averaged is not None
        members = self.averaged.groups
        keys = members.keys[self.mean_over][positions % members.count].tolist()
        return [f"{self.mean_over} is {shown(key)}" for key in keys]

    @cached_property
    def is_blank_subgroup(self) -> Mask:
        assert self.subgroup is not None
        return np.asarray(np.array(self.groups.keys[self.subgroup].tolist(), object) == "")


def groupings_of(finest: Groups, subgroups: Sequence[str], mean_over: str | None) -> list[Grouping]:
    """In the order of the output: the groups, their subgroups, the means, and the pooled rows."""
    subgroups = [name for name in subgroups if name in finest.keys]
    by = [name for name in finest.keys if name not in subgroups]
    main = (
        Grouping(None, *coarser_groups(finest, by)) if subgroups else Grouping(None, finest, None)
    )
    groupings = [main]
    for name in subgroups:
        groups, of_finest = coarser_groups(finest, [*by, name])
        groupings.append(Grouping(None, groups, of_finest, name, coarser_groups(groups, by)[1]))
    if mean_over is not None and mean_over in by:
        kept = [name for name in by if name != mean_over]
        groups, of_finest = coarser_groups(finest, kept)
        of_main = coarser_groups(main.groups, kept)[1]
        groupings += [
            Grouping(
                summary, groups, of_finest, averaged=main, mean_over=mean_over, of_averaged=of_main
            )
            for summary in ("mean", "fisher_mean")
        ]
        if kept:
            groupings.append(Grouping("pooled", groups, of_finest))
    if by:
        groupings.append(Grouping("pooled", *coarser_groups(finest, [])))
    return groupings

"""What labels need beyond confusion matrices, for `--scale` and `--second`."""

import numpy as np

from crosstally._encoding.coded import Coded
from crosstally._errors import InputError
from crosstally._kinds.confusion_stats import ClassScale
from crosstally._kinds.continuous_stats import PrmseStats
from crosstally._kinds.kind import SECOND, Context
from crosstally._results.statistics import Statistics
from crosstally._tallies.counts import Counts
from crosstally._tallies.keys import Keys, Subject


def labels_between(ends: Counts, limit: int) -> Counts:
    """From the ends of each group's scale, a cell for each of its labels."""
    ends = ends.regrouped(ends.keys._replace(unit=None))
    low, high = (key.codes for key in ends.keys.axes.values())
    if (sizes := high - low + 1).sum() > limit:
        raise InputError(
            f"The groups' scales have {sizes.sum():,} labels in all, past the limit of {limit:,} "
            "for this log. For scores on so long a --scale, use --continuous."
        )
    labels = np.arange(sizes.sum()) + np.repeat(low - (sizes.cumsum() - sizes), sizes)
    return Counts.count(
        Keys((Coded(ends.keys.group.repeat(sizes)),), axes={"label": Coded(labels)})
    )


def true_scores(name: str, cells: Counts, scale: ClassScale, context: Context) -> list[Statistics]:
    """The subject's part for PRMSE, if labels have an order. All other axes are raters'."""
    if scale.scores is None:
        return []
    axes = dict(cells.keys.axes)
    said = axes.pop("predicted").codes
    ratings, predicted = (
        [scale.scores_of(key.codes) for key in axes.values()],
        scale.scores_of(said),
    )
    powers = PrmseStats.cells_of(
        cells.keys, ratings, predicted, cells.weights, has_products=True, times=cells.rows
    )
    is_wrong = np.isnan(predicted) & ~scale.is_left_out(said) & ~np.isnan(ratings).all(axis=0)
    unscored = Counts.count(Keys(cells.keys.groups).take(is_wrong))
    subject, powers = Subject(name, part=SECOND), powers.where(powers.rows > 0)
    return [
        PrmseStats.from_cells(
            subject, powers, context.groups.count, context.units, unscored=unscored
        )
    ]

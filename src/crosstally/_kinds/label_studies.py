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
    """A cell for each label on each group's scale, from the scale's lowest and highest label."""
    ends = ends.regrouped(ends.keys._replace(unit=None))
    low, high = (key.codes for key in ends.keys.axes.values())
    sizes = high - low + 1
    if sizes.sum() > limit:
        raise InputError(
            f"The groups' scales have {sizes.sum():,} labels in all, past the limit of {limit:,} "
            "for this log. For scores on so long a --scale, use --continuous."
        )
    starts = sizes.cumsum() - sizes
    labels = np.arange(sizes.sum()) + np.repeat(low - starts, sizes)
    return Counts.count(
        Keys((Coded(ends.keys.group.repeat(sizes)),), axes={"label": Coded(labels)})
    )


def true_scores(name: str, cells: Counts, scale: ClassScale, context: Context) -> list[Statistics]:
    """The statistics for a subject's PRMSE, or none if the labels have no order.

    `cells` has the axis "predicted", and one axis for each rater.
    """
    if scale.scores is None:
        return []
    rater_axes = dict(cells.keys.axes)
    predicted_class = rater_axes.pop("predicted").codes
    predicted = scale.scores_of(predicted_class)
    ratings = [scale.scores_of(axis.codes) for axis in rater_axes.values()]
    sums = PrmseStats.cells_of(
        cells.keys, ratings, predicted, cells.weights, has_products=True, times=cells.rows
    )
    # An invalid prediction that counts as wrong has no score, so its group has no PRMSE.
    is_rated = ~np.isnan(ratings).all(axis=0)
    is_wrong = np.isnan(predicted) & ~scale.is_left_out(predicted_class) & is_rated
    statistics = PrmseStats.from_cells(
        Subject(name, part=SECOND),
        sums.where(sums.rows > 0),
        context.groups.count,
        context.units,
        unscored=Counts.count(Keys(cells.keys.groups).take(is_wrong)),
    )
    return [statistics]

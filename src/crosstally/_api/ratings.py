"""Agreement among many raters, as plain functions."""

import math
from typing import Any

import numpy as np

from crosstally._encoding.classes import LabelSet
from crosstally._encoding.labels import Mark, other_than, types_in
from crosstally._errors import InputError, warn
from crosstally._formulas.raters import METRICS, Distances, ItemLayout, Ratings
from crosstally._running.ratings import count_ratings
from crosstally._tallies.profiles import profiles_of_axes


def fleiss_kappa(
    ratings: Any, *, weighting: str | None = None, labels: Any = None, threads: int | None = None
) -> float:
    """(p_a − p_e) / (1 − p_e), for any number of ratings an item.

    p_a is the share of an item's pairs of ratings that agree, averaged over the items that have a
    pair. p_e is Σπ², where π is a label's share of an item's ratings, averaged over all items. If
    no item has two ratings or all are one label, it is NaN, with an `UndefinedMetricWarning`.

    Parameters
    ----------
    ratings : array-like of shape (n_items, n_raters)
        A row for each item and a column for each rater, as lists, an array or a frame. None, NaN
        and "" are ratings that were not given. A frame that has an id column, or a row for each
        rating, is refused: give that to `raters`.
    weighting : {None, "linear", "quadratic"}, default None
        A weighting gives near labels part of the credit.
    labels : sequence, optional
        Every valid label, in order. By default those that occur.
    threads : int, optional
        The number of threads. By default CROSSTALLY_NUM_THREADS, or else every CPU available.

    Returns
    -------
    float
        The value, or NaN where it is undefined.

    Examples
    --------
    >>> round(fleiss_kappa([[1, 1, 1], [1, 2, None], [2, 2, 2]]), 3)
    0.333
    """
    return _metric_value("fleiss_kappa", ratings, Distances(weighting=weighting), labels, threads)


def gwet_ac(
    ratings: Any, *, weighting: str | None = None, labels: Any = None, threads: int | None = None
) -> float:
    """Gwet's AC1, or AC2 with a weighting: as `fleiss_kappa`, with p_e = Σπ(1 − π) / (q − 1).

    q is the number of labels, so declare any that may not occur. If no item has two ratings or
    there is one label, it is NaN, with an `UndefinedMetricWarning`.

    Parameters
    ----------
    ratings : array-like of shape (n_items, n_raters)
        A row for each item and a column for each rater, as lists, an array or a frame. None, NaN
        and "" are ratings that were not given. A frame that has an id column, or a row for each
        rating, is refused: give that to `raters`.
    weighting : {None, "linear", "quadratic"}, default None
        A weighting gives near labels part of the credit.
    labels : sequence, optional
        Every valid label, in order. By default those that occur.
    threads : int, optional
        The number of threads. By default CROSSTALLY_NUM_THREADS, or else every CPU available.

    Returns
    -------
    float
        The value, or NaN where it is undefined.

    Examples
    --------
    >>> round(gwet_ac([[1, 1], [1, 1], [1, 1], [1, 2]]), 3)
    0.68
    """
    return _metric_value("gwet_ac", ratings, Distances(weighting=weighting), labels, threads)


def krippendorff_alpha(
    ratings: Any, level: str = "nominal", *, labels: Any = None, threads: int | None = None
) -> float:
    """1 − the disagreement within items / the disagreement between any two ratings.

    Only items with two or more ratings count. If there are none, or all their ratings are one
    label, it is NaN, with an `UndefinedMetricWarning`.

    Parameters
    ----------
    ratings : array-like of shape (n_items, n_raters)
        A row for each item and a column for each rater, as lists, an array or a frame. None, NaN
        and "" are ratings that were not given. A frame that has an id column, or a row for each
        rating, is refused: give that to `raters`.
    level : {"nominal", "ordinal", "interval", "ratio"}, default "nominal"
        The level of measurement, which sets the distance between labels.
    labels : sequence, optional
        Every valid label, in order. By default those that occur.
    threads : int, optional
        The number of threads. By default CROSSTALLY_NUM_THREADS, or else every CPU available.

    Returns
    -------
    float
        The value, or NaN where it is undefined.

    Examples
    --------
    >>> round(krippendorff_alpha([[1, 1], [2, 2], [3, 4], [None, 4]], level="interval"), 3)
    0.878
    """
    return _metric_value("krippendorff_alpha", ratings, Distances(level), labels, threads)


def _metric_value(
    name: str, ratings: Any, distances: Distances, labels: Any, threads: int | None
) -> float:
    label_set = LabelSet.declared(labels)
    cells = count_ratings(ratings, label_set.allowed, distances.need_order, threads)
    cells = cells.where(other_than(cells.keys.columns[0], Mark.LEFT_OUT))
    if labels is None and len(types_in(cells.keys.columns)) > 1:
        raise InputError("ratings mixes numbers and text. Use one, or declare them all in labels=.")
    classes, ranks, scores = label_set.arrange(cells.keys.columns)
    valid_classes = classes[[label is not Mark.LEFT_OUT for label in classes.tolist()]]
    profile_of_cell, profiles = profiles_of_axes(ranks, len(valid_classes))
    profiles, scores = profiles.take(profile_of_cell).ranked_by(
        distances.scores(valid_classes, scores)
    )
    layout = ItemLayout(np.zeros(len(cells), np.int32), 1, profiles, len(label_set.listed), scores)
    value = float(
        METRICS[name].formula(Ratings(layout, cells.rows[None].astype(np.float64), distances))[0, 0]
    )
    if math.isnan(value):
        warn(f"{name} is undefined: {METRICS[name].undefined_when}.")
    return value

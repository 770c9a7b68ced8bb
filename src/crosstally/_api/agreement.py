"""The five reference metrics as plain functions."""

import math
from typing import Any

from crosstally._api.confusion import Average, Confusion, Weighting, kappa_name
from crosstally._formulas.labels import METRICS
from crosstally._running.arrays import count_margins


def sensitivity(
    truth: Any,
    predicted: Any,
    *,
    positive: Any = None,
    labels: Any = None,
    sample_weight: Any = None,
    average: Average = None,
    threads: int | None = None,
) -> Any:
    """TP / (TP + FN) for each class, in label order.

    `average="macro"` gives the plain mean over the classes in the truth. A class that is not in
    the truth gets NaN, with an `UndefinedMetricWarning`. With two classes, the macro means of
    sensitivity and specificity are equal, so use `positive` to tell them apart.

    Parameters
    ----------
    truth, predicted : array-like of shape (n_rows,)
        A label for each row, as lists, arrays or Series.
    positive : label, optional
        The one class whose value is wanted, as a float.
    labels : sequence, optional
        Every valid label, in order. By default those that occur.
    sample_weight : array-like of shape (n_rows,), optional
        A weight for each row.
    average : {None, "macro"}, default None
        None for each class, or "macro" for their mean.
    threads : int, optional
        The number of threads. By default CROSSTALLY_NUM_THREADS, or else every CPU available.

    Returns
    -------
    ndarray of shape (n_classes,) or float
        A value for each class in label order, or one value if a single one was asked for.

    Examples
    --------
    >>> sensitivity([0, 0, 1, 1], [0, 1, 1, 1]).tolist()
    [0.5, 1.0]
    >>> sensitivity([0, 0, 1, 1], [0, 1, 1, 1], positive=1)
    1.0
    """
    tally = Confusion(labels).update(truth, predicted, sample_weight, threads=threads)
    return tally.sensitivity(positive=positive, average=average)


def specificity(
    truth: Any,
    predicted: Any,
    *,
    positive: Any = None,
    labels: Any = None,
    sample_weight: Any = None,
    average: Average = None,
    threads: int | None = None,
) -> Any:
    """TN / (TN + FP) for each class, in label order.

    `average="macro"` gives the plain mean over the classes in the truth. A class that is all of
    the truth gets NaN, with an `UndefinedMetricWarning`. With two classes, the macro means of
    sensitivity and specificity are equal, so use `positive` to tell them apart.

    Parameters
    ----------
    truth, predicted : array-like of shape (n_rows,)
        A label for each row, as lists, arrays or Series.
    positive : label, optional
        The one class whose value is wanted, as a float.
    labels : sequence, optional
        Every valid label, in order. By default those that occur.
    sample_weight : array-like of shape (n_rows,), optional
        A weight for each row.
    average : {None, "macro"}, default None
        None for each class, or "macro" for their mean.
    threads : int, optional
        The number of threads. By default CROSSTALLY_NUM_THREADS, or else every CPU available.

    Returns
    -------
    ndarray of shape (n_classes,) or float
        A value for each class in label order, or one value if a single one was asked for.

    Examples
    --------
    >>> specificity([0, 0, 1, 1], [0, 1, 1, 1]).tolist()
    [1.0, 0.5]
    >>> specificity([0, 0, 1, 1], [0, 1, 1, 1], positive=1)
    0.5
    """
    tally = Confusion(labels).update(truth, predicted, sample_weight, threads=threads)
    return tally.specificity(positive=positive, average=average)


def balanced_accuracy(
    truth: Any,
    predicted: Any,
    *,
    labels: Any = None,
    sample_weight: Any = None,
    average: Average = None,
    threads: int | None = None,
) -> Any:
    """(sensitivity + specificity) / 2 for each class, in label order. NaN where either is.

    Beyond two classes its macro mean is not scikit-learn's `balanced_accuracy_score`, which is
    `sensitivity(..., average="macro")`.

    Parameters
    ----------
    truth, predicted : array-like of shape (n_rows,)
        A label for each row, as lists, arrays or Series.
    labels : sequence, optional
        Every valid label, in order. By default those that occur.
    sample_weight : array-like of shape (n_rows,), optional
        A weight for each row.
    average : {None, "macro"}, default None
        None for each class, or "macro" for their mean.
    threads : int, optional
        The number of threads. By default CROSSTALLY_NUM_THREADS, or else every CPU available.

    Returns
    -------
    ndarray of shape (n_classes,) or float
        A value for each class in label order, or one value if a single one was asked for.

    Examples
    --------
    >>> balanced_accuracy([0, 0, 1, 1], [0, 1, 1, 1], average="macro")
    0.75
    """
    tally = Confusion(labels).update(truth, predicted, sample_weight, threads=threads)
    return tally.balanced_accuracy(average=average)


def accuracy(
    truth: Any,
    predicted: Any,
    *,
    labels: Any = None,
    sample_weight: Any = None,
    threads: int | None = None,
) -> float:
    """Rows that agree / all rows. With no rows it is NaN, with an `UndefinedMetricWarning`.

    Parameters
    ----------
    truth, predicted : array-like of shape (n_rows,)
        A label for each row, as lists, arrays or Series.
    labels : sequence, optional
        Every valid label, in order. By default those that occur.
    sample_weight : array-like of shape (n_rows,), optional
        A weight for each row.
    threads : int, optional
        The number of threads. By default CROSSTALLY_NUM_THREADS, or else every CPU available.

    Returns
    -------
    float
        The value, or NaN where it is undefined.

    Examples
    --------
    >>> accuracy(["yes", "no", "no", "no"], ["yes", "no", "no", "yes"])
    0.75
    """
    return _metric_value("accuracy", truth, predicted, labels, sample_weight, threads)


def kappa(
    truth: Any,
    predicted: Any,
    *,
    weighting: Weighting = None,
    labels: Any = None,
    sample_weight: Any = None,
    threads: int | None = None,
) -> float:
    """Cohen's kappa, (p_o − p_e) / (1 − p_e): 1 is full agreement, and 0 is chance.

    With `weighting="linear"` or `"quadratic"`, a disagreement counts by its distance or squared
    distance: the difference in value for numbers, and in position for text with a declared order.
    If both sides are all one and the same class it is NaN, with an `UndefinedMetricWarning`.

    Parameters
    ----------
    truth, predicted : array-like of shape (n_rows,)
        A label for each row, as lists, arrays or Series.
    weighting : {None, "linear", "quadratic"}, default None
        Whether a disagreement counts as 1, by its distance, or by its squared distance.
    labels : sequence, optional
        Every valid label, in order. By default those that occur.
    sample_weight : array-like of shape (n_rows,), optional
        A weight for each row.
    threads : int, optional
        The number of threads. By default CROSSTALLY_NUM_THREADS, or else every CPU available.

    Returns
    -------
    float
        The value, or NaN where it is undefined.

    Examples
    --------
    >>> kappa([0, 1, 2, 2], [0, 1, 2, 1], weighting="quadratic")
    0.8
    """
    return _metric_value(kappa_name(weighting), truth, predicted, labels, sample_weight, threads)


def _metric_value(
    name: str, truth: Any, predicted: Any, labels: Any, weights: Any, threads: int | None
) -> float:
    metric = METRICS[name]
    is_plain = labels is None and weights is None and not metric.needs_order
    if is_plain and (margins := count_margins(truth, predicted, threads)):
        value: float = metric.formula(margins).item()
        if not math.isnan(value):  # Otherwise the full tally gives the reason.
            return value
    return float(Confusion(labels).update(truth, predicted, weights, threads=threads).metric(name))

"""The five reference metrics as plain functions."""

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
    truth, predicted : a label for each row, as lists, arrays or Series.
    positive : the one class whose value is wanted, as a float.
    labels : every valid label, in order. By default those that occur.
    sample_weight : a weight for each row.
    average : None for each class, or "macro" for their mean.
    threads : by default CROSSTALLY_NUM_THREADS, or else every CPU available.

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
    truth, predicted : a label for each row, as lists, arrays or Series.
    positive : the one class whose value is wanted, as a float.
    labels : every valid label, in order. By default those that occur.
    sample_weight : a weight for each row.
    average : None for each class, or "macro" for their mean.
    threads : by default CROSSTALLY_NUM_THREADS, or else every CPU available.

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
    truth, predicted : a label for each row, as lists, arrays or Series.
    labels : every valid label, in order. By default those that occur.
    sample_weight : a weight for each row.
    average : None for each class, or "macro" for their mean.
    threads : by default CROSSTALLY_NUM_THREADS, or else every CPU available.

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
    truth, predicted : a label for each row, as lists, arrays or Series.
    labels : every valid label, in order. By default those that occur.
    sample_weight : a weight for each row.
    threads : by default CROSSTALLY_NUM_THREADS, or else every CPU available.

    >>> accuracy(["yes", "no", "no", "no"], ["yes", "no", "no", "yes"])
    0.75
    """
    return _figure("accuracy", truth, predicted, labels, sample_weight, threads)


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
    truth, predicted : a label for each row, as lists, arrays or Series.
    weighting : None, "linear" or "quadratic".
    labels : every valid label, in order. By default those that occur.
    sample_weight : a weight for each row.
    threads : by default CROSSTALLY_NUM_THREADS, or else every CPU available.

    >>> kappa([0, 1, 2, 2], [0, 1, 2, 1], weighting="quadratic")
    0.8
    """
    return _figure(kappa_name(weighting), truth, predicted, labels, sample_weight, threads)


def _figure(
    name: str, truth: Any, predicted: Any, labels: Any, weights: Any, threads: int | None
) -> float:
    metric = METRICS[name]
    is_plain = labels is None and weights is None and not metric.needs_order
    if is_plain and (margins := count_margins(truth, predicted, threads)):
        value: float = metric.formula(margins).item()
        if value == value:  # The tally explains a figure that is undefined.
            return value
    return float(Confusion(labels).update(truth, predicted, weights, threads=threads).metric(name))

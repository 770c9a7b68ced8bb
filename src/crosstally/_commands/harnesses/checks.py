"""Hold the rows of an evaluation to what the harness itself reported."""

import math
import shlex

import numpy as np

from crosstally._commands.harnesses.choosing import Entry, text_column
from crosstally._encoding.coded import coded_text
from crosstally._errors import InputError, shown
from crosstally._sources.harnesses.evaluation import Samples

_TOLERANCE = 1e-6  # Some harnesses add up in float32.


def without_task(entry: Entry) -> str:
    return f"Go on without that task with --where {shlex.quote(f'task!={entry.task}')}."


def check_samples(entry: Entry, samples: Samples, allows_repeats: bool) -> None:
    """Refuse repeated ids, and a mean that differs from the harness's aggregate."""
    path, ids = entry.evaluation.path, coded_text(text_column(samples.ids).fill_null(""))
    if len(ids.values) < len(ids) and not (samples.has_epochs or allows_repeats):
        repeated = ids.values[int(np.bincount(ids.codes).argmax())].as_py()
        raise InputError(
            f"{path}: the id {shown(repeated)} has several rows in {shown(entry.task)}. Average "
            f"them with --samples. {without_task(entry)}"
        )
    if samples.stored_mean is None or math.isnan(samples.stored_mean):
        return
    has_value = ~np.isnan(samples.values)
    rows = np.bincount(ids.codes[has_value])
    sums = np.bincount(ids.codes[has_value], samples.values[has_value])
    mean = np.mean(sums[rows > 0] / rows[rows > 0]) if has_value.any() else math.nan
    if not any(
        math.isclose(scale * mean, samples.stored_mean, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)
        for scale in (1, 100)  # Some tasks store a percentage.
    ):
        ours = "hold no numbers" if math.isnan(mean) else f"have the mean {mean:.6g}"
        raise InputError(
            f"{path}: the harness stored {samples.stored_mean:.6g} for {shown(entry.metric)} in "
            f"{shown(entry.task)}, but its samples {ours}. Either their file is cut short, or the "
            "metric is not a mean, as BLEU and perplexity are not. Choose another metric with "
            f"--value. {without_task(entry)}"
        )


def check_complete(entry: Entry, samples: Samples, absent: int) -> None:
    """Refuse an evaluation that lacks scores. `absent` counts the rows that no shard has."""
    errors = int(np.isnan(samples.values).sum())
    causes = [f"{errors:,} have an error or no score"] if errors else []
    causes += [f"{absent:,} were never run or submitted"] if absent else []
    if causes:
        total = len(samples.values) + absent
        cause = f"of {total:,} samples in {shown(entry.task)}, {' and '.join(causes)}"
    elif samples.is_unfinished:
        cause = f"the evaluation of {shown(entry.task)} did not finish"
    else:
        return
    raise InputError(
        f"{entry.evaluation.path}: {cause}. Score the samples that it has with --invalid drop, or "
        "count the others as wrong with --invalid wrong."
    )

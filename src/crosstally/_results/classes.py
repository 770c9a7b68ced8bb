"""What a per-class metric means when no class is named: the positive class, or the mean."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from crosstally._results.gates import Rule
from crosstally._results.rows import Block, Section

# With two classes these have the same value for both, so their mean is not ambiguous.
SYMMETRIC_METRICS = ("balanced_accuracy", "roc_auc")


def with_positive_class(section: Section, positive: int) -> Section:
    """Replace each mean over classes by the value of the class at this position."""
    per_class = {(b.subject, b.versus, b.metric): b for b in section.blocks if b.label is not None}
    blocks = []
    for block in section.blocks:
        classes = per_class.get((block.subject, block.versus, block.metric))
        if block.label is None and classes is not None:
            block = _of_class(block, classes.take(np.asarray(classes.label) == positive))
        blocks.append(block)
    return replace(section, blocks=blocks, has_positive=True)


def _of_class(mean: Block, positive: Block) -> Block:
    positive = positive.take(np.isin(positive.group, mean.group))
    entries = mean.group.searchsorted(positive.group)
    fields = {}
    for name in ("value", "low", "high", "method", "note"):
        fields[name] = values = getattr(positive, name)
        if isinstance(values, np.ndarray):
            absent = {"method": "unseen_row", "note": None}.get(name, np.nan)
            fields[name] = np.full(len(mean.group), absent, values.dtype)
            fields[name][entries] = values
    block = replace(mean, **fields)
    block.add_note(~np.isin(mean.group, positive.group), "undefined: the class does not occur")
    return block


def check_gates_name_a_class(rules: Sequence[Rule], labels: Sequence[object]) -> None:
    """With two classes, the mean sensitivity is also the mean specificity, and neither's own."""
    for rule in rules if len(labels) == 2 else ():
        name = rule.metric.name
        if rule.metric.has_class_mean and rule.label is None and name not in SYMMETRIC_METRICS:
            raise rule.refusal(
                f"does not say which of the two classes it is about. Name one, as in "
                f"{name}[{labels[1]}] or with --positive, or gate their mean with --average macro."
            )

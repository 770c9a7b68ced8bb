"""Warn of labels that are valid, but were probably meant to be equal."""

from collections import defaultdict

import numpy as np

from crosstally._errors import listing, shown, warn
from crosstally._jobs.ranking import Ranked
from crosstally._jobs.tables import Scale, Tables


def warn_of_mismatches(ranked: Ranked) -> None:
    """Declared labels are meant as they are."""
    if not ranked.scale.declared:
        _warn_of_case(ranked.scale)
        for tables in ranked.tables:
            if not tables.versus:
                _warn_if_nothing_is_shared(tables)


def _warn_of_case(scale: Scale) -> None:
    spellings = defaultdict(list)
    for label in scale.labels[: scale.real].tolist():
        if isinstance(label, str):
            spellings[label.casefold()].append(label)
    if alike := next((labels for labels in spellings.values() if len(labels) > 1), None):
        warn(
            f"The labels {listing(alike)} differ only in case, and are separate classes. Join "
            "them with --map, or declare them in --labels.",
            UserWarning,
        )


def _warn_if_nothing_is_shared(tables: Tables) -> None:
    truth, predicted = tables.label_codes
    if (truth == predicted).any():
        return
    sides = [np.unique(codes[codes < tables.scale.real]) for codes in (truth, predicted)]
    # A side with one label may just be a small sample.
    if min(map(len, sides)) > 1 and not np.isin(sides[0], sides[1]).any():
        truths, predictions = (listing(tables.scale.labels[side].tolist(), 3) for side in sides)
        warn(
            f"{shown(tables.subject)} shares no label with the truth: it has {predictions}, and "
            f"the truth has {truths}. Check the column, or translate it with --map.",
            UserWarning,
        )

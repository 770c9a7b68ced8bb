"""Warn of labels that are valid, but were probably meant to be equal."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from crosstally._encoding.notes import CellNotes
from crosstally._encoding.rules import CellRules
from crosstally._errors import InputWarning, listing, shown, warn
from crosstally._kinds.confusions import ClassScale, Confusions

_NULL_WORDS = frozenset(["NULL", "Null", "null", "<NA>", "\\N"])


def warn_of_mismatches(subjects: Iterable[Confusions], scale: ClassScale) -> None:
    """Declared labels are meant as they are."""
    if not scale.declared:
        _warn_of_case(scale)
        warn_of_null_words(scale.labels[: scale.real].tolist())
        for confusions in subjects:
            if not confusions.subject.versus:
                _warn_if_nothing_is_shared(confusions)


def warn_of_null_words(labels: Iterable[object]) -> None:
    if words := sorted(map(str, _NULL_WORDS.intersection(labels))):
        warn(
            f"{listing(words)} is scored as a class. If it means that there is no label, list it "
            "in --missing.",
            InputWarning,
        )


def warn_of_cells(rules: CellRules, notes: CellNotes) -> None:
    """Of what was done to cells on their way to labels."""
    if notes.uncounted_runs and rules.clips:
        warn(
            f"rows.clipped leaves out {notes.uncounted_runs:,} of the runs: saved format 1 did "
            "not count clipped values.",
            InputWarning,
        )
    unmatched = [old for old, _ in rules.map if repr(old) not in notes.mapped]
    if unmatched and not notes.uncounted_runs:
        warn(f"No cell matches {listing(unmatched)} in --map. Case matters.", InputWarning)
    for name, (rows, example) in notes.far.items():
        warn(
            f"Column {shown(name)} has {rows:,} values a whole step or more outside the scale, "
            f"such as {example:g}, and they were clipped into it. If they mean that there is "
            "no score, list them in --missing.",
            InputWarning,
        )
    paddings = defaultdict(list)
    for number, zeros in sorted(notes.spellings) if any(z for _, z in notes.spellings) else ():
        paddings[number].append(f"{number:0{len(str(number)) + zeros}}")
    if merged := next((texts for texts in paddings.values() if len(texts) > 1), None):
        warn(
            f"The labels {listing(merged)} differ only in leading zeros, and count as one. If "
            "they are different codes, use --as-text.",
            InputWarning,
        )


def _warn_of_case(scale: ClassScale) -> None:
    spellings = defaultdict(list)
    for label in scale.labels[: scale.real].tolist():
        if isinstance(label, str):
            spellings[label.casefold()].append(label)
    if alike := next((labels for labels in spellings.values() if len(labels) > 1), None):
        warn(
            f"The labels {listing(alike)} differ only in case, and are separate classes. Join "
            "them with --map, or declare them in --labels.",
            InputWarning,
        )


def _warn_if_nothing_is_shared(confusions: Confusions) -> None:
    truth, predicted = confusions.label_codes
    if (truth == predicted).any():
        return
    sides = [np.unique(codes[codes < confusions.scale.real]) for codes in (truth, predicted)]
    # A side with one label may just be a small sample.
    if min(map(len, sides)) > 1 and not np.isin(sides[0], sides[1]).any():
        truths, predictions = (listing(confusions.scale.labels[side].tolist(), 3) for side in sides)
        warn(
            f"{shown(confusions.subject.name)} shares no label with the truth: it has "
            f"{predictions}, and the truth has {truths}. Check the column, or translate it "
            "with --map.",
            InputWarning,
        )

"""The ROC, precision-recall and calibration curves."""

from crosstally._report.charts.shapes import Gallery, UnitSquare
from crosstally._results.outcome import Outcome

_MOST_LINES = 10
_PLOTS = {
    "roc": ("ROC", "false positive rate", "true positive rate", True, False),
    "precision_recall": ("Precision and recall", "recall", "precision", False, False),
    "calibration": ("Calibration", "mean probability of a bin", "share that came true", True, True),
}


def curve_gallery(outcome: Outcome) -> Gallery:
    own = outcome.sections[0]
    lines = [line for subject in outcome.curves for line in subject.lines()]
    caption = "Dashed: chance for ROC, and perfect calibration. "
    if len(own.labels) > _MOST_LINES:
        caption += f"Of {len(own.labels):,} classes, those with the lowest roc_auc are drawn."
    gallery = Gallery("Curves, all groups pooled" if own.groups.count > 1 else "Curves", caption)
    for figure, (title, *axes) in _PLOTS.items():
        if drawn := [line[1:] for line in lines if line.figure == figure]:
            more = len(drawn) - _MOST_LINES
            remarks = [f"Left out: {more:,} more lines."] if more > 0 else []
            gallery.charts.append(UnitSquare(title, remarks, drawn[:_MOST_LINES], *axes))  # type: ignore[arg-type]
    return gallery

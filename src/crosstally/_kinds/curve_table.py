"""The table of the points of the ROC, precision-recall and calibration curves."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from crosstally._arrays import Floats
from crosstally._encoding.coded import Coded, object_array
from crosstally._results.outcome import Columns, Table


class Line(NamedTuple):
    curve: str  # "roc", "precision_recall" or "calibration".
    name: str  # Of the subject, or of the class.
    x: Floats
    y: Floats


def curve_table(sources: Sequence[Callable[[], list[Line]]]) -> Table:
    """Of all groups pooled, with few enough points to draw."""

    def columns() -> Columns:
        lines = [line for lines_of in sources for line in lines_of()]
        line = np.repeat(np.arange(len(lines)), [len(line.x) for line in lines])
        return {
            "curve": Coded(line, object_array([line.curve for line in lines])),
            "name": Coded(line, object_array([line.name for line in lines])),
            "x": np.concatenate([[], *(line.x for line in lines)]),
            "y": np.concatenate([[], *(line.y for line in lines)]),
        }

    return Table("curves", "Curves, all groups pooled", columns, ["curve", "name"])

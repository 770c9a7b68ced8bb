"""Every kind of scoring."""

from crosstally._kinds.class_probabilities import ClassProbabilities
from crosstally._kinds.continuous import Continuous
from crosstally._kinds.kind import Kind
from crosstally._kinds.labels import Labels
from crosstally._kinds.probabilities import Probabilities
from crosstally._kinds.raters import RaterColumns, RatingRows
from crosstally._kinds.runs import Runs
from crosstally._kinds.values import Values

# Options select the first of these kinds that they ask for.
_IN_ORDER: list[type[Kind]] = [
    RaterColumns,
    RatingRows,
    Runs,
    Continuous,
    Labels,
    Values,
    Probabilities,
    ClassProbabilities,
]
KINDS = {kind.name: kind for kind in _IN_ORDER}

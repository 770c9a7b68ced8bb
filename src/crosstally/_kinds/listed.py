"""Every kind of scoring."""

from crosstally._kinds.continuous import Continuous
from crosstally._kinds.kind import Kind
from crosstally._kinds.labels import Labels
from crosstally._kinds.probabilities import ClassProbabilities, Probabilities
from crosstally._kinds.raters import RaterColumns, RatingRows
from crosstally._kinds.values import Values

# A run is of the first kind whose first keyword is given.
KINDS: dict[str, type[Kind]] = {
    Continuous.name: Continuous,
    Labels.name: Labels,
    Values.name: Values,
    Probabilities.name: Probabilities,
    ClassProbabilities.name: ClassProbabilities,
    RaterColumns.name: RaterColumns,
    RatingRows.name: RatingRows,
}

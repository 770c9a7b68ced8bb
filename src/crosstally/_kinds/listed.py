"""Every kind of scoring."""

from crosstally._kinds.kind import Kind
from crosstally._kinds.labels import Labels
from crosstally._kinds.probabilities import ClassProbabilities, Probabilities
from crosstally._kinds.values import Values

KINDS: dict[str, type[Kind]] = {
    Labels.name: Labels,
    Values.name: Values,
    Probabilities.name: Probabilities,
    ClassProbabilities.name: ClassProbabilities,
}

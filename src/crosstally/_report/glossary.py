"""A line of definition for each term that a run's rows use."""

from crosstally._formulas.labels import METRICS
from crosstally._results.outcome import Outcome

_MEAN_OVER_CLASSES = " Its single figure is the plain mean over the classes in the truth."
_TERMS = {
    "davies_bouldin": "The mean over clusters i of the largest (S_i + S_j) / M_ij, where S is a "
    "cluster's mean distance to its centroid and M the distance between two centroids. Lower is "
    "better.",
    "cluster_kappa": "The highest Cohen's kappa over all one-to-one pairings of two clusterings' "
    "ids.",
    "mcnemar_p": "The exact two-sided test of whether the subject and the baseline are right "
    "equally often.",
    "pooled": "The figure of the groups' summed counts. It can be higher than in any one group.",
    "mean": "The plain mean of the groups' figures.",
    "fisher_mean": "tanh(mean(atanh(x))) of the groups' figures, clipped to ±0.999.",
    "clopper_pearson": "The exact interval of a share.",
    "fleiss_cohen_everitt": "A kappa ± z × its large-sample standard error.",
    "bootstrap": "A percentile interval, from resampling the rows within each group.",
    "unit_bootstrap": "A percentile interval, from resampling whole units.",
}


def definitions(outcome: Outcome) -> dict[str, str]:
    blocks = [block for section in outcome.sections for block in section.blocks]
    terms = [block.metric for block in blocks]
    terms += filter(None, (section.summary for section in outcome.sections))
    terms += filter(None, (block.method for block in blocks))
    return {term: _definition(term) for term in terms}


def _definition(term: str) -> str:
    if metric := METRICS.get(term):
        return metric.definition + _MEAN_OVER_CLASSES * metric.per_class
    return _TERMS[term]

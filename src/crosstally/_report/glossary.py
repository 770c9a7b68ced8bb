"""A line of definition for each term that a run's rows use."""

from crosstally._results.outcome import Outcome

_MEAN_OVER_CLASSES = " Its single figure is the plain mean over the classes in the truth."
_SUMMARIES = {
    "pooled": "The figure of all the rows together. It can be higher than in any one group.",
    "mean": "The plain mean of the groups' figures.",
    "fisher_mean": "tanh(mean(atanh(x))) of the groups' figures, clipped to ±0.999.",
}
_METHODS = {
    "clopper_pearson": "The exact interval of a share.",
    "fleiss_cohen_everitt": "A kappa ± z × its large-sample standard error.",
    "bootstrap": "A percentile interval, from resampling the rows within each group.",
    "unit_bootstrap": "A percentile interval, from resampling whole units.",
    "korn_graubard": "The exact interval of a share, on the effective number of rows.",
    "student_t": "The mean ± Student's t × its standard error.",
    "exact_paired": "An interval that excludes 0 exactly when the exact McNemar test rejects.",
}


def definitions(outcome: Outcome) -> dict[str, str]:
    blocks = [block for section in outcome.sections for block in section.blocks]
    terms = {}
    for metric in (block.metric for block in blocks):
        terms[metric.name] = metric.definition + (_MEAN_OVER_CLASSES if metric.per_class else "")
    summaries = (section.summary for section in outcome.sections if section.blocks)
    terms |= {f"({summary})": _SUMMARIES[summary] for summary in summaries if summary}
    return terms | {block.method: _METHODS[block.method] for block in blocks if block.method}

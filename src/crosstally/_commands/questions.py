"""What is asked of a log's counts. All of it is checked before the log is read."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from crosstally._commands.options import names_in, one_name
from crosstally._encoding.classes import NEEDS_ORDER
from crosstally._errors import InputError, shown, warn
from crosstally._formulas.labels import METRICS, REFERENCE_METRICS, Metric, metric_named
from crosstally._kernels.pool import thread_count
from crosstally._results.gates import Rule, parse_rules
from crosstally._results.intervals import DEFAULT_LEVEL, NO_WEIGHTS, Intervals
from crosstally._results.prepared import Scale
from crosstally._tallies.log import Plan

MCNEMAR = "mcnemar_p"


@dataclass(frozen=True)
class Questions:
    metrics: tuple[str, ...]  # Empty for the default set.
    mean_over: str | None
    intervals: Intervals | None
    rules: tuple[Rule, ...]

    @classmethod
    def from_options(cls, options: Mapping[str, Any], plan: Plan) -> "Questions":
        """From the keywords that `score` and `merge` share."""
        rules, ci = parse_rules(options["require"]), options["ci"]
        level = DEFAULT_LEVEL if ci is None or isinstance(ci, bool) else ci
        threads = thread_count(options["threads"])
        intervals = Intervals.from_options(level, options["resamples"], options["seed"], threads)
        is_wanted = bool(ci) or any(rule.field != "value" for rule in rules)
        metrics = names_in(options["metrics"], "--metrics")
        mean_over = one_name(options["mean_over"], "--mean-over")
        questions = cls(metrics, mean_over, intervals if is_wanted else None, rules)
        questions._check(plan)
        if options["unit"] is not None and not is_wanted and options["save"] is None:
            warn("--unit changes only intervals, and there are none. Add --ci.", UserWarning)
        return questions

    def metrics_for(self, scale: Scale) -> list[Metric]:
        is_ordinal = scale.real > 2 and scale.scores is not None
        names = self.metrics or (*REFERENCE_METRICS, *["quadratic_kappa"] * is_ordinal)
        names = (*names, *(rule.metric for rule in self.rules))
        metrics = [METRICS[name] for name in dict.fromkeys(names) if name != MCNEMAR]
        for metric in metrics:
            if metric.needs_order and scale.scores is None:
                raise InputError(f"{metric.name} {NEEDS_ORDER}")
        return metrics

    def _check(self, plan: Plan) -> None:
        if self.mean_over is not None and self.mean_over not in plan.by:
            raise InputError(f"--mean-over {shown(self.mean_over)} must also be a --by column.")
        if self.intervals and plan.weight:
            raise InputError(NO_WEIGHTS)
        has_pairs = plan.baseline is not None and plan.predicted != (plan.baseline,)
        for name in self.metrics:
            if name != MCNEMAR:
                metric_named(name)
            elif not has_pairs:
                raise InputError(f"{MCNEMAR} needs a --baseline.")
        for rule in self.rules:
            per_class = rule.metric != MCNEMAR and metric_named(rule.metric).per_class
            allowed = plan.rules.label_set.allowed
            if rule.is_paired and not has_pairs:
                raise rule.refusal("needs a --baseline, and another column to compare with it.")
            if rule.metric == MCNEMAR and rule.field != "value":
                raise rule.refusal(f"asks for a bound, but {MCNEMAR} has no interval.")
            if rule.label is not None and not per_class:
                raise rule.refusal(f"names a label, but {rule.metric} is not a per-class metric.")
            if (
                rule.label is not None
                and allowed is not None
                and not rule.matches(list(allowed)).any()
            ):
                raise rule.refusal("names a label that is not in --labels.")

"""What is asked of a log's counts. All of it is checked before the log is read."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from crosstally._commands.class_choice import ClassChoice
from crosstally._commands.options import flag_of, names_in, one_name
from crosstally._commands.plan import Plan
from crosstally._encoding.classes import NEEDS_ORDER
from crosstally._errors import InputError, InputWarning, shown, warn
from crosstally._formulas.metric import Metric, metric_named
from crosstally._kernels.pool import thread_count
from crosstally._kinds.kind import Kind, Scored
from crosstally._results.gates import SIZE, Rule, need_bounds, parse_rules
from crosstally._results.intervals import NO_WEIGHTS, Intervals


@dataclass(frozen=True)
class Questions:
    metrics: tuple[Metric, ...]  # Empty for the default set.
    mean_over: str | None
    intervals: Intervals | None
    rules: tuple[Rule, ...]
    threads: int
    options: frozenset[str]  # Those of the tally that are set. Some add a metric.
    classes: ClassChoice

    @classmethod
    def from_options(cls, options: Mapping[str, Any], plan: Plan) -> "Questions":
        """From the keywords that `score` and `merge` share."""
        known = plan.kind.metrics
        rules = parse_rules(options["require"], known, options["min_n"], plan.kind.seconds)
        if plan.kind.rules.ignore_case:
            read = plan.kind.rules.option_cell
            rules = tuple(
                replace(x, label=read(x.label_text)) if x.label_text else x for x in rules
            )
        intervals = Intervals.if_wanted(options, plan.kind.intervals, need_bounds(rules))
        metrics = tuple(metric_named(x, known) for x in names_in(options["metrics"], "--metrics"))
        mean_over = one_name(options["mean_over"], "--mean-over")
        given = frozenset(name for name, value in plan.options.items() if value)
        questions = cls(
            metrics,
            mean_over,
            intervals,
            rules,
            thread_count(options["threads"]),
            given,
            ClassChoice.from_options(options, plan.kind),
        )
        questions._check(plan)
        uses_units = (
            intervals
            or options["save"] is not None
            or any(x.error_of for x in metrics or known.values())
        )
        if options["unit"] is not None and not uses_units:
            warn("--unit changes only intervals, and there are none. Add --ci.", InputWarning)
        return questions

    def metrics_for(self, kind: Kind, scored: Scored) -> list[Metric]:
        """Those asked for, those of the rules, those that options add, and those of pairs."""
        chosen = [*(self.metrics or map(kind.metrics.__getitem__, scored.default_metrics))]
        chosen += [rule.metric for rule in self.rules if rule.metric is not SIZE]
        for metric in chosen:
            if metric.needs_order and not scored.is_ordered:
                raise InputError(f"{metric.name} {NEEDS_ORDER}")
        chosen += [metric for metric in kind.metrics.values() if metric.option in self.options]
        own = [metric for metric in dict.fromkeys(chosen) if not metric.is_paired]
        return own + [metric for metric in kind.metrics.values() if metric.is_paired]

    def _check(self, plan: Plan) -> None:
        if self.mean_over is not None and self.mean_over not in plan.by:
            raise InputError(f"--mean-over {shown(self.mean_over)} must also be a --by column.")
        if self.intervals and plan.weight:
            raise InputError(NO_WEIGHTS)
        kind, allowed = plan.kind, plan.kind.rules.label_set.allowed
        has_pairs = kind.baseline is not None and kind.subjects != (kind.baseline,)
        has_pairs |= bool(kind.seconds) or "pairs" in self.options
        for metric in (*self.metrics, *(rule.metric for rule in self.rules)):
            if metric.option and metric.option not in self.options:
                raise InputError(
                    f"{metric.name} needs {flag_of(metric.option)} when the log is read."
                )
        for metric in self.metrics:
            if metric.is_paired and not has_pairs:
                raise InputError(f"{metric.name} needs a --baseline.")
        for rule in self.rules:
            if rule.summary not in (None, "pooled") and self.mean_over is None:
                raise rule.refusal("is about a mean over groups, so it needs --mean-over.")
            if rule.is_paired and not has_pairs:
                raise rule.refusal("needs a --baseline, and another column to compare with it.")
            if rule.label is not None and allowed and not rule.matches(list(allowed)).any():
                raise rule.refusal("names a label that is not in --labels.")

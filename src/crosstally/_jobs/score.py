"""The `score` job: count a log once, and give every figure from the counts."""

import functools
from dataclasses import dataclass

import numpy as np

from crosstally._encoding.classes import NEEDS_ORDER
from crosstally._errors import InputError, shown
from crosstally._formulas.catalog import METRICS, REFERENCE_METRICS, Metric
from crosstally._jobs.counting import count_batch
from crosstally._jobs.outcome import Outcome, account_for_rows
from crosstally._jobs.ranking import Scale, rank
from crosstally._jobs.runner import Pass, Runner
from crosstally._jobs.sections import Sections
from crosstally._logs.joining import Join, Lookup
from crosstally._logs.sources import Source
from crosstally._tallies.log import LogCounts, Plan


@dataclass(frozen=True)
class Questions:
    """What is asked of the counts."""

    metrics: tuple[Metric, ...]  # Empty for the default set.
    mean_over: str | None

    def check(self, plan: Plan) -> None:
        if self.mean_over is not None and self.mean_over not in plan.by:
            raise InputError(f"--mean-over {shown(self.mean_over)} must also be a --by column.")


def count_log(source: Source, joined: Source | None, plan: Plan, runner: Runner) -> LogCounts:
    join = None
    if joined:
        labels = frozenset([plan.truth, *plan.predictions])
        join = Join(
            Lookup.read(joined, plan.on, plan.columns), labels, plan.rules.invalid != "error"
        )
    work = Pass(plan.columns, functools.partial(count_batch, plan), LogCounts.merge, join)
    tally = LogCounts.merge([runner.run(source, work)])
    if join:
        is_used = np.zeros(len(join.lookup.row_of), np.bool_)
        is_used[tally.partners.pop()] = True
        tally.joined[join.lookup.fingerprint] = is_used
    return tally


def answer(tally: LogCounts, questions: Questions) -> Outcome:
    if not any(map(len, tally.counts.values())):
        causes = "its truth is missing or not in --labels" + ", or it has no partner" * bool(
            tally.joined
        )
        raise InputError(f"Each of the {tally.read:,} rows is invalid: {causes}.")
    ranked = rank(tally)
    sections = Sections(ranked, _metrics(questions, ranked.scale)).all(questions.mean_over)
    used = {subject: int(tables.n.sum()) for subject, tables in ranked.tables.items()}
    wrong = {subject: int(tables.wrong.sum()) for subject, tables in ranked.tables.items()}
    rows = account_for_rows(tally.read, used, wrong)
    if tally.joined:
        rows["unused_joined"] = sum(int((~is_used).sum()) for is_used in tally.joined.values())
    return Outcome(tally.plan.by, sections, rows)


def _metrics(questions: Questions, scale: Scale) -> list[Metric]:
    metrics = list(questions.metrics)
    if not metrics:
        metrics = [METRICS[name] for name in REFERENCE_METRICS]
        if scale.real > 2 and scale.scores is not None:
            metrics.append(METRICS["quadratic_kappa"])
    for metric in metrics:
        if metric.needs_order and scale.scores is None:
            raise InputError(f"{metric.name} {NEEDS_ORDER}")
    return metrics

"""The `score` job: count a log once, and give every figure from the counts."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

from crosstally._encoding.classes import NEEDS_ORDER
from crosstally._errors import InputError
from crosstally._formulas.catalog import METRICS, REFERENCE_METRICS, Metric
from crosstally._jobs.counting import count_batch
from crosstally._jobs.figures import figure_blocks
from crosstally._jobs.grouping import coarser_groups
from crosstally._jobs.outcome import Outcome, account_for_rows
from crosstally._jobs.ranking import Ranked, Scale, rank
from crosstally._jobs.rows import Section
from crosstally._jobs.runner import Pass, Runner
from crosstally._logs.sources import Source
from crosstally._tallies.log import LogCounts, Plan


@dataclass(frozen=True)
class Questions:
    """What is asked of the counts."""

    metrics: tuple[Metric, ...]  # Empty for the default set.


def count_log(source: Source, plan: Plan, runner: Runner) -> LogCounts:
    work = Pass(plan.columns, functools.partial(count_batch, plan), LogCounts.merge)
    return LogCounts.merge([runner.run(source, work)])


def answer(tally: LogCounts, questions: Questions) -> Outcome:
    ranked = rank(tally)
    metrics = _metrics(questions, ranked.scale)
    sections = [_section(ranked, tally.plan.by, metrics)]
    if tally.plan.by:
        sections.append(_section(ranked, (), metrics))
    used = {subject: int(tables.n.sum()) for subject, tables in ranked.tables.items()}
    rows = account_for_rows(tally.read, used, dict.fromkeys(used, 0))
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


def _section(ranked: Ranked, kept: Sequence[str], metrics: Sequence[Metric]) -> Section:
    """The groups' own rows if every `--by` column is kept, and otherwise pooled ones."""
    section = Section(None, ranked.groups, ranked.scale.labels[: ranked.scale.real])
    by_subject = ranked.tables
    if len(kept) < len(ranked.groups.keys):
        groups, coarser = coarser_groups(ranked.groups, kept)
        section = Section("pooled", groups, section.labels)
        by_subject = {name: t.pooled(coarser, groups.count) for name, t in by_subject.items()}
    for subject, tables in by_subject.items():
        section.blocks += figure_blocks(subject, tables, metrics)
    return section

"""The `score` job: count a log once, and give every figure from the counts."""

import functools
import uuid

import numpy as np

from crosstally._errors import InputError
from crosstally._jobs.counting import count_batch
from crosstally._jobs.gates import apply_rules
from crosstally._jobs.mismatches import warn_of_mismatches
from crosstally._jobs.outcome import Confusions, Outcome, account_for_rows
from crosstally._jobs.questions import Questions
from crosstally._jobs.ranking import rank
from crosstally._jobs.runner import Pass, Runner
from crosstally._jobs.sections import Sections
from crosstally._logs.joining import Join, Lookup
from crosstally._logs.sources import Source
from crosstally._tallies.log import LogCounts, Plan


def count_log(source: Source, joined: Source | None, plan: Plan, runner: Runner) -> LogCounts:
    join = None
    if joined:
        labels = frozenset([plan.truth, *plan.predictions])
        join = Join(
            Lookup.read(joined, plan.on, plan.columns), labels, plan.rules.invalid != "error"
        )
    work = Pass(plan.columns, functools.partial(count_batch, plan), LogCounts.merge, join)
    tally = LogCounts.merge([runner.run(source, work)])
    tally.runs = (str(uuid.uuid4()),)
    if join:
        is_used = np.zeros(len(join.lookup.row_of), np.bool_)
        is_used[tally.partners.pop()] = True
        tally.joined[join.lookup.fingerprint] = is_used
    return tally


def answer(tally: LogCounts, questions: Questions) -> Outcome:
    if not any(map(len, tally.counts.values())):
        causes = "its truth is missing or not in --labels"
        causes += ", or it has no partner" * bool(tally.joined)
        raise InputError(f"Each of the {tally.read:,} rows is invalid: {causes}.")
    ranked = rank(tally)
    warn_of_mismatches(ranked)
    metrics, intervals = questions.metrics_for(ranked.scale), questions.intervals
    sections = Sections(ranked, metrics, intervals).all(questions.mean_over)
    own = {tables.subject: tables for tables in ranked.tables if not tables.versus}
    used = {subject: int(tables.n.sum()) for subject, tables in own.items()}
    wrong = {subject: int(tables.wrong.sum()) for subject, tables in own.items()}
    rows = account_for_rows(tally.read, used, wrong)
    if tally.joined:
        rows["unused_joined"] = sum(int((~is_used).sum()) for is_used in tally.joined.values())
    gates = apply_rules(questions.rules, sections[0])
    cells = {subject: tables.cells for subject, tables in own.items()}
    confusions = Confusions(cells, ranked.scale.labels, ranked.scale.declared)
    level = intervals.level if intervals else None
    return Outcome(tally.plan.by, sections, rows, None, level, gates, confusions)

"""The `score` job: count a log once, and give every figure from the counts."""

import functools
import uuid

import numpy as np

from crosstally._commands.questions import Questions
from crosstally._commands.sections import Sections
from crosstally._encoding.labels import Mark, other_than
from crosstally._errors import InputError, shown, warn
from crosstally._kinds.confusions import rank
from crosstally._kinds.labels import count_batch
from crosstally._kinds.mismatches import warn_of_cells, warn_of_mismatches
from crosstally._results.gates import apply_rules
from crosstally._results.outcome import CrossTables, Outcome, account_for_rows
from crosstally._running.runner import Pass, Runner
from crosstally._sources.join import Join, Lookup
from crosstally._sources.sources import Source
from crosstally._tallies.log import LogCounts, Plan


def count_log(
    source: Source, joined: Source | None, plan: Plan, runner: Runner, *, is_saved: bool
) -> LogCounts:
    join = _join(joined, plan) if joined else None
    work = Pass(plan.columns, functools.partial(count_batch, plan), LogCounts.merge, join)
    tally = LogCounts.merge([runner.run(source, work, may_be_empty=is_saved)])
    tally.runs = (str(uuid.uuid4()),)
    if join:
        is_used = np.zeros(join.lookup.rows, np.bool_)
        while tally.partners:
            is_used[tally.partners.pop()] = True
        tally.joined[join.lookup.fingerprint] = is_used
        tally.joins_truth = plan.truth in join.lookup.columns
    return tally


def _join(joined: Source, plan: Plan) -> Join:
    lookup = Lookup.read(joined, plan.on, plan.columns)
    essential = {plan.weight or ""}
    # A prediction that is absent must count as wrong, even if its group is then unknown.
    if plan.rules.invalid != "wrong" or not lookup.columns.keys() & {*plan.predictions}:
        essential.update(plan.key_columns)
    labels = frozenset([plan.truth, *plan.predictions])
    return Join(lookup, labels, plan.rules.invalid != "error", frozenset(essential))


def answer(tally: LogCounts, questions: Questions, *, is_saved: bool) -> Outcome:
    plan = tally.plan
    truths = (cells.keys[len(plan.key_columns)] for cells in tally.counts.values())
    if not any(other_than(truth, Mark.LEFT_OUT).any() for truth in truths):
        causes = "its truth is missing or not in --labels"
        causes += ", or it has no partner" * bool(tally.joined)
        message = f"Each of the {tally.read:,} rows is invalid: {causes}."
        if not is_saved:  # A shard may have nothing to add, and the day's merge still needs it.
            raise InputError(message)
        warn(message if tally.read else "The log has no data rows.", UserWarning)
    ranked = rank(tally)
    warn_of_mismatches(ranked)
    warn_of_cells(plan.rules, tally.notes)
    metrics, intervals = questions.metrics_for(ranked.scale), questions.intervals
    sections = Sections(ranked, metrics, intervals).all(questions.mean_over)
    own = {tables.subject: tables for tables in ranked.tables if not tables.versus}
    used = {subject: int(tables.n.sum()) for subject, tables in own.items()}
    wrong = {subject: int(tables.wrong.sum()) for subject, tables in own.items()}
    rows = account_for_rows(tally.read, used, wrong)
    if plan.baseline:
        rows["baseline"] = _baseline_rows(tally, plan.baseline)
    if plan.rules.clips:
        rows["clipped"] = {name: tally.notes.clipped[name] for name in plan.predictions}
    if tally.joined:
        rows["unused_joined"] = sum(int((~is_used).sum()) for is_used in tally.joined.values())
        if tally.joins_truth and rows["unused_joined"]:
            warn(
                f"{rows['unused_joined']:,} rows of the truth in the joined file have no row in "
                "the log, and are not scored. To count them as wrong, give the truth's file as "
                "the log, join the predictions to it, and add --invalid wrong.",
                UserWarning,
            )
    gates = apply_rules(questions.rules, sections[0])
    cells = {subject: tables.cells for subject, tables in own.items()}
    confusions = CrossTables(cells, ranked.scale.labels, ranked.scale.declared)
    level = intervals.level if intervals else None
    return Outcome(tuple(ranked.groups.keys), sections, rows, None, level, gates, confusions)


def _baseline_rows(tally: LogCounts, name: str) -> dict[str, int]:
    cells = next(iter(tally.counts.values()))
    truth, baseline = cells.keys[len(tally.plan.key_columns)], cells.keys[-1]
    is_used = other_than(truth, Mark.LEFT_OUT) & other_than(baseline, Mark.LEFT_OUT)
    used = int(cells.rows[is_used].sum())
    if wrong := int(cells.rows[is_used & ~other_than(baseline, Mark.WRONG)].sum()):
        warn(
            f"The baseline {shown(name)} has {wrong:,} invalid cells that count as wrong, which "
            "flatters every difference from it. With --invalid drop, a difference uses only the "
            "rows that are valid for both.",
            UserWarning,
        )
    return {"used": used, "invalid": tally.read - used, "wrong": wrong}

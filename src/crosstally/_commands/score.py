"""`score`: tally a log once, and give every figure from the tally."""

import uuid
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from crosstally._commands.inputs import Inputs
from crosstally._commands.plan import Plan
from crosstally._commands.questions import Questions
from crosstally._commands.unanswered import tally_unanswered
from crosstally._encoding.coded import Coded
from crosstally._encoding.labels import Mark, other_than
from crosstally._errors import InputError, InputWarning, shown, warn
from crosstally._kinds.kind import Extent
from crosstally._kinds.mismatches import check_cell_notes
from crosstally._results.evaluation import Evaluation
from crosstally._results.gates import apply_rules
from crosstally._results.groups import coarser_groups, rank_groups
from crosstally._results.outcome import Outcome
from crosstally._results.rows import Groups
from crosstally._running.runner import Pass, Runner
from crosstally._sources.fingerprints import fingerprints_of
from crosstally._tallies.account import rating_key
from crosstally._tallies.keys import Cells, Subject
from crosstally._tallies.log import LogCells


def tally_log(inputs: Inputs, plan: Plan, runner: Runner, *, is_saved: bool) -> LogCells:
    columns = [*plan.columns, *plan.row_filter.columns]
    join = inputs.join(columns, plan.kind.columns, plan.key_columns, plan.kind.rules, plan.weight)
    # Second ratings may be a file of their own, which has only some of the responses.
    if join and join.lookup.columns and join.lookup.columns.keys() <= {*plan.kind.seconds}:
        join = replace(join, allows_unmatched=True)
    run_column = plan.by[-1] if plan.has_runs else None
    work = Pass(plan.columns, plan.tally, LogCells.merge, plan.row_filter, join, (0, 1), run_column)
    tally, scan = runner.run(inputs.log, work, may_be_empty=is_saved)
    tally = LogCells.merge([tally])
    tally.named_runs = tuple(sorted({plan.key_rules.key(run.strip()) for run in scan.runs}))
    tally.account.skipped = scan.skipped
    if join:
        # Only a saved tally meets other joins, and needs to tell its table from theirs.
        table = join.lookup.fingerprint() if is_saved else ""
        is_used = join.lookup.rows_in_use(scan.partners)
        if plan.kind.truth in join.lookup.columns:
            tally.joins_truth = True
            if unanswered := tally_unanswered(join.lookup, ~is_used, plan, tally):
                tally = LogCells.merge([tally, *unanswered])
                tally.completed_joins, is_used = (table,), np.ones_like(is_used)
        tally.joined[table] = is_used
    tally.runs = (str(uuid.uuid4()),)
    if is_saved and inputs.log.origins:
        tally.inputs = tuple(x for part in inputs.log.parts for x in fingerprints_of(part))
    return tally


def answer(tally: LogCells, plan: Plan, questions: Questions, *, is_saved: bool) -> Outcome:
    kind, intervals = plan.kind, questions.intervals
    rows = account_for_rows(tally, plan)
    if not any(rows["used"][name] for name in kind.subjects):
        _refuse_if_no_truth(tally, plan, is_saved)
    check_cell_notes(kind.rules, tally.notes)
    groups, units, cells = _ranked(tally.cells, plan)
    _, parents = (
        coarser_groups(groups, plan.by) if plan.subgroups and groups.keys else (groups, None)
    )
    scored = kind.prepare(
        cells, Extent(groups.count, units, tally.notes, questions.threads, parents)
    )
    for prepared in scored.subjects:
        name, versus, part = prepared.subject
        assert versus or part or kind.keys or prepared.n.sum() == rows["used"][name], (
            "rows were lost after tallying"
        )
    metrics = questions.metrics_for(kind, scored)
    evaluation = Evaluation(scored.subjects, groups, scored.labels, metrics, intervals)
    subgroups = [name for name in plan.subgroups if name in groups.keys]
    sections = evaluation.sections(questions.mean_over, subgroups)
    sections = questions.classes.apply(sections, questions.rules)
    tables = scored.cross_tables
    if tables and parents is not None:
        tables = tables.pooled(parents)
    gates = apply_rules(questions.rules, sections)
    level = intervals.level if intervals else None
    return Outcome(
        tuple(groups.keys),
        sections,
        rows | dict(scored.rows),
        None,
        level,
        gates,
        tables,
        curves=scored.curves,
        seconds=kind.seconds,
        is_macro=questions.classes.is_macro,
    )


def _ranked(
    tallies: Mapping[Subject, Cells], plan: Plan
) -> tuple[Groups, int, dict[Subject, Cells]]:
    """The groups, the number of units, and the valid cells, keyed by positions among those."""
    by = (*plan.by, *plan.subgroups) if any(map(len, tallies.values())) else ()
    groups, positions = rank_groups(
        by, [(own.keys.groups, len(own)) for own in tallies.values()], plan.key_rules
    )
    ranked = {}
    for (subject, cells), group in zip(tallies.items(), positions, strict=True):
        own = zip(reversed(plan.kind.keys), reversed(cells.keys.groups), strict=False)
        axes = {f"key.{name}": key for name, key in own} | dict(cells.keys.axes)
        keys = cells.keys.with_group(group)._replace(axes=axes)
        ranked[subject] = cells.with_keys(keys).where(plan.kind.is_valid(cells))
    if not plan.unit:
        return groups, 0, ranked
    unit_keys = [
        ([own.keys.unit], len(own)) for own in ranked.values() if own.keys.unit is not None
    ]
    units, positions = rank_groups([plan.unit], unit_keys, plan.key_rules, [plan.unit])
    for (subject, cells), unit in zip(ranked.items(), positions, strict=True):
        ranked[subject] = cells.with_keys(cells.keys._replace(unit=Coded(unit)))
    return groups, max(units.count, 1), ranked


def _refuse_if_no_truth(tally: LogCells, plan: Plan, is_saved: bool) -> None:
    """A subject that never gave a valid answer is a result, but a log with no truth is not."""
    axes = (own.keys.axes for subject, own in tally.cells.items() if not subject.versus)
    truths = [own["truth"] for own in axes if "truth" in own]
    if any(other_than(truth, Mark.LEFT_OUT).any() for truth in truths):
        return
    cause = "its truth is missing or not in --labels" if truths else "it holds no number"
    if "level" in plan.options:
        cause = "it holds no rating"
    if plan.kind.truth and not truths:
        cause += ", or no valid truth"
    if tally.joined:
        cause += ", or it has no partner"
    rows = tally.account.read - tally.account.filtered
    message = f"Each of the {rows:,} rows is invalid: {cause}."
    if not is_saved:  # A shard may have nothing to add, and the day's merge still needs it.
        raise InputError(message)
    warn(message if rows else "The log has no data rows.", InputWarning)


def account_for_rows(tally: LogCells, plan: Plan) -> dict[str, Any]:
    kind = plan.kind
    names, is_filtered = (*kind.subjects, *kind.seconds), bool(plan.row_filter.conditions)
    rows = tally.account.as_dict(names, is_filtered=is_filtered)
    if blank := {name: tally.notes.blank[name] for name in names if name in tally.notes.blank}:
        rows["blank"] = blank
    if ratings := [name for name in kind.columns if rating_key(name) in tally.account.used]:
        rows["ratings"] = {x: tally.account.of_ratings(x, tally.notes.blank) for x in ratings}
    if kind.baseline:
        rows["baseline"] = tally.account.of_column(kind.baseline)
        if wrong := rows["baseline"]["wrong"]:
            warn(
                f"The baseline {shown(kind.baseline)} has {wrong:,} invalid cells that count as "
                "wrong, which flatters every difference from it. With --invalid drop, a difference "
                "uses only the rows that are valid for both.",
                InputWarning,
            )
    if (clipped := kind.clipped(tally.notes)) is not None:
        rows["clipped"] = clipped
    if tally.joined:
        rows["unused_joined"] = sum(int((~is_used).sum()) for is_used in tally.joined.values())
    return rows

"""Truths in a joined file for which the log has no row."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from crosstally._arrays import Mask
from crosstally._commands.plan import Plan
from crosstally._encoding.rules import WRONG
from crosstally._errors import InputError, listing
from crosstally._sources.join import Lookup
from crosstally._tallies.log import LogCells


def tally_unanswered(
    truths: Lookup, is_unanswered: Mask, plan: Plan, answered: LogCells
) -> list[LogCells]:
    """Treat them as rows with no prediction, as if the truth's file were the log."""
    rules = plan.kind.rules
    if rules.invalid == "drop" or not is_unanswered.any():
        return []
    columns = [*plan.columns, *plan.row_filter.columns]
    batch = plan.row_filter.apply(truths.batch_of(np.flatnonzero(is_unanswered), columns))
    if not batch.rows:
        return []
    if rules.invalid == "error":
        key = listing(batch.columns[name][0].as_py() for name in truths.on)
        advice = "Leave them out with --invalid drop"
        if WRONG not in rules.unavailable_flags:
            advice += ", or count them as wrong with --invalid wrong"
        raise InputError(
            f"{batch.rows:,} of the {truths.rows:,} truths in {truths.name} have no row in the "
            f"log, such as the one with the key {key}. {advice}."
        )
    if plan.weight is not None and plan.weight not in truths.columns:
        raise InputError(
            f"{batch.rows:,} truths in {truths.name} have no row in the log, and so no --weight. "
            "Put the weights beside the truths, or leave these out with --invalid drop."
        )
    batches = [batch]
    if (
        run_column := plan.run_column
    ) and run_column not in truths.columns:  # Every run lacks them.
        named = (cells.keys.groups[-1].compact().listed() for cells in answered.cells.values())
        batches = [
            replace(batch, columns={**batch.columns, run_column: pa.repeat(run, batch.rows)})
            for run in sorted(set(answered.named_runs).union(*named))
        ]
    tallies = [plan.tally(rows) for rows in batches]
    tallies[0].account.unanswered = batch.rows
    return tallies

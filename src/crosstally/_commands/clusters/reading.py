"""Run the two passes of `clusters` over a log, and check that both saw the same rows."""

import functools
import os
from typing import Any

from crosstally._commands.clusters.passes import KEPT_BYTES, Budget, Centres, FirstPass, SecondPass
from crosstally._commands.clusters.plan import ClusterPlan
from crosstally._commands.inputs import Inputs
from crosstally._encoding.notes import CellNotes
from crosstally._encoding.spelling import refuse_lookalikes
from crosstally._errors import InputError
from crosstally._kernels.pool import map_in_order
from crosstally._kinds.mismatches import check_cell_notes
from crosstally._running.runner import Pass, Runner
from crosstally._sources.parts import unwrapped
from crosstally._sources.sources import Source
from crosstally._sources.text.files import TextFile
from crosstally._tallies.running import add_up


class TwoPassReader:
    def __init__(self, inputs: Inputs, plan: ClusterPlan, runner: Runner) -> None:
        self._log, self._plan, self._runner = inputs.log, plan, runner
        self._stamps = _file_stamps(inputs.log)
        columns = [*plan.columns, *plan.row_filter.columns]
        self._join = inputs.join(columns, [*plan.features, *plan.assignments], plan.by, plan.rules)
        self._pass = functools.partial(
            Pass, plan.columns, row_filter=plan.row_filter, join=self._join
        )

    def first_pass(self) -> tuple[FirstPass, dict[str, Any]]:
        """The centroids and cross tables, and the row account."""
        plan, budget = self._plan, Budget() if self._may_keep_features() else None
        tally_batch = functools.partial(FirstPass.from_batch, plan, budget)
        work = self._pass(tally_batch, FirstPass.merge, span=(0, 0.5))
        first, scan = self._runner.run(self._log, work)
        first = FirstPass.merge([first])  # Joins the spellings of one id, even in a single batch.
        first.account.skipped = scan.skipped
        rows = first.account.as_dict(plan.assignments, is_filtered=bool(plan.row_filter.conditions))
        if self._join:
            rows["unused_joined"] = int((~self._join.lookup.rows_in_use(scan.partners)).sum())
        if not any(rows["used"].values()):
            raise InputError(f"None of the {rows['read']:,} rows of {self._log.name} is valid.")
        for name, sums in first.centroids.items():
            check_cell_notes(plan.rules, CellNotes(spellings=first.spellings[name]))
            if plan.rules.label_set.refuses_lookalikes:
                refuse_lookalikes(sums.clusters.tolist())
        return first, rows

    def second_pass(self, first: FirstPass, centres: Centres) -> SecondPass:
        """The distances to the centroids, from the kept features or from the log."""
        runner = self._runner
        if first.parsed:
            tally_rows = functools.partial(SecondPass.from_rows, self._plan, centres)
            parts = map_in_order(tally_rows, first.parsed, runner.threads)
            second = add_up(parts, SecondPass.merge)
            if runner.progress:
                runner.progress(1.0)
        else:
            tally_batch = functools.partial(SecondPass.from_batch, self._plan, centres)
            work = self._pass(tally_batch, SecondPass.merge, span=(0.5, 1))
            second, _ = runner.run(self._log, work)
        # Kept features match the files that were read, but those may have changed since.
        is_stale = first.parsed and _file_stamps(self._log) != self._stamps
        if second.digest != first.digest or is_stale:
            raise InputError(
                f"{self._log.name} changed between the two passes, which must see the same rows."
            )
        return second

    def _may_keep_features(self) -> bool:
        """Whether to keep parsed features in memory, to save parsing the text twice."""
        log = self._log
        is_text = isinstance(log.parts, list) and all(
            isinstance(unwrapped(part), TextFile) for part in log.parts
        )
        # Features seldom take less room than a third of their text, so a larger log would not fit.
        return is_text and self._runner.scheduler is None and (log.size or 0) <= 3 * KEPT_BYTES


def _file_stamps(log: Source) -> list[tuple[int, int, int]]:
    """The inode, size and modification time of each file."""
    statuses = (os.stat(path) for path in sorted(log.files) if os.path.exists(path))
    return [(status.st_ino, status.st_size, status.st_mtime_ns) for status in statuses]

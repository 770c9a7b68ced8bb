"""The `clusters` job: two passes over the log, the figures, and the selection."""

import functools
import os
from typing import Any

import numpy as np

from crosstally._commands.clusters.figures import Clustering, Crossing, section_of
from crosstally._commands.clusters.passes import KEPT_BYTES, Budget, Centres, FirstPass, SecondPass
from crosstally._commands.clusters.plan import CONFIRMED, ClusterPlan, ClusterQuestions
from crosstally._commands.clusters.scaling import Scaling
from crosstally._commands.clusters.selection import Procedure, confirmation
from crosstally._commands.inputs import Inputs
from crosstally._encoding.notes import CellNotes
from crosstally._encoding.spelling import refuse_lookalikes
from crosstally._errors import InputError
from crosstally._formulas.clustering import CALINSKI_HARABASZ
from crosstally._kernels.pool import map_in_order
from crosstally._kinds.mismatches import check_cell_notes
from crosstally._results.gates import apply_rules
from crosstally._results.groups import rank_groups
from crosstally._results.outcome import Outcome
from crosstally._running.runner import Pass, Runner
from crosstally._sources.sources import Source
from crosstally._sources.text.files import TextFile
from crosstally._tallies.keys import Cells
from crosstally._tallies.running import add_up


def judge_clusterings(
    inputs: Inputs, plan: ClusterPlan, procedure: Procedure, asked: ClusterQuestions, runner: Runner
) -> Outcome:
    source, stamps = inputs.log, _stamps(inputs.log)
    is_text = isinstance(source.parts, list) and all(map(_is_text, source.parts))
    # Features seldom take less room than a third of their text, so a larger log would not fit.
    keeps = is_text and runner.scheduler is None and (source.size or 0) <= 3 * KEPT_BYTES
    scored = [*plan.features, *plan.assignments]
    join = inputs.join([*plan.columns, *plan.row_filter.columns], scored, plan.by, plan.rules)
    read = functools.partial(Pass, plan.columns, row_filter=plan.row_filter, join=join)
    sums_of = functools.partial(FirstPass.from_batch, plan, Budget() if keeps else None)
    first, scan = runner.run(source, read(sums_of, FirstPass.merge, span=(0, 0.5)))
    first = FirstPass.merge([first])
    first.account.skipped = scan.skipped
    rows = first.account.as_dict(plan.assignments, is_filtered=bool(plan.row_filter.conditions))
    if join:
        rows["unused_joined"] = int((~join.lookup.rows_in_use(scan.partners)).sum())
    if not any(rows["used"].values()):
        raise InputError(f"None of the {rows['read']:,} rows of {source.name} is valid.")

    for name, sums in first.centroids.items():
        check_cell_notes(plan.rules, CellNotes(spellings=first.spellings[name]))
        if plan.rules.label_set.refuses_lookalikes:
            refuse_lookalikes(sums.clusters.tolist())

    tallies = [(sums.keys.groups, len(sums.sizes)) for sums in first.centroids.values()]
    others: list[Cells] = [*first.crossed.values(), first.features, first.groups]
    tallies += [(x.keys.groups, len(x)) for x in others]
    groups, positions = rank_groups(plan.by, tallies, plan.key_rules)
    group_of = dict(zip([*first.centroids, *first.crossed], positions, strict=False))
    train = procedure.training_group(groups)
    is_chosen = (positions[-2] == train) | (train is None)
    scaling = Scaling.from_cells(first.features, is_chosen, len(plan.features))
    centroids = first.centroids
    if plan.standardizes:
        whole_log = Scaling.from_cells(first.features, np.ones_like(is_chosen), len(plan.features))
        scaling.check_constants(plan.features, whole_log)
        centroids = {name: scaling.of_centroids(own) for name, own in centroids.items()}
    elif plan.standardizes is None:
        in_training = [
            sums.take(np.flatnonzero((group_of[name] == train) | (train is None)))
            for name, sums in centroids.items()
        ]
        scaling.check_scales(plan.features, in_training)
    columns = {
        x: Clustering.checked(x, own, group_of[x], groups, plan.noise)
        for x, own in centroids.items()
    }

    powers = (1, 2) if CALINSKI_HARABASZ in asked.metrics else (1,)
    centres = Centres(centroids, scaling if plan.standardizes else None, powers)
    if first.parsed:
        scatter = functools.partial(SecondPass.from_rows, plan, centres)
        second = add_up(map_in_order(scatter, first.parsed, runner.threads), SecondPass.merge)
        if runner.progress:
            runner.progress(1.0)
    else:
        scatter_of = functools.partial(SecondPass.from_batch, plan, centres)
        second, _ = runner.run(source, read(scatter_of, SecondPass.merge, span=(0.5, 1)))
    if second.digest != first.digest or (first.parsed and _stamps(source) != stamps):
        raise InputError(
            f"{source.name} changed between the two passes, which must see the same rows."
        )

    pairs = [Crossing(pair, cells, group_of[pair], groups) for pair, cells in first.crossed.items()]
    every = section_of(columns, second.scatter, pairs, groups, asked, runner.threads)
    selection = procedure.select(every, train, columns)
    if selection.subject is not None and train is not None:
        own = first.centroids[selection.subject]
        selection.clusters = columns[selection.subject].described(
            train, own, scaling, plan.features
        )
    section = every.with_blocks([b for x in asked.metrics for b in every.blocks if b.metric is x])
    gates = [
        confirmation(selection) if rule is CONFIRMED else apply_rules([rule], [section])[0]
        for rule in asked.rules
    ]
    level = asked.intervals.level if asked.intervals else None
    return Outcome(plan.by, [section], rows, selection, level, gates)


def _is_text(part: Any) -> bool:
    return _is_text(part.part) if hasattr(part, "part") else isinstance(part, TextFile)


def _stamps(source: Source) -> list[tuple[int, int, int]]:
    """Kept features are right for the file that was read, but that may no longer be the log."""
    found = (os.stat(path) for path in sorted(source.files) if os.path.exists(path))
    return [(x.st_ino, x.st_size, x.st_mtime_ns) for x in found]

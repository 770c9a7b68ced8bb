"""Choose which evaluations count, and by which metric."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from crosstally._errors import InputError
from crosstally._sources.harnesses.evaluation import Evaluation, Samples


@dataclass(frozen=True)
class Entry:
    """An evaluation, with its names in the leaderboard and the metric that it is read by."""

    evaluation: Evaluation
    run: str
    task: str
    metric: str = ""

    @property
    def rerun_key(self) -> tuple[str, str, str]:
        """Entries that share this are reruns or shards of each other."""
        return self.run, self.evaluation.model, self.task

    def read(self) -> Samples:
        """By its metric, or by the evaluation's main one if none is chosen."""
        return self.evaluation.read(self.metric or next(iter(self.evaluation.metrics), ""))


def text_column(texts: object) -> pa.Array:
    if isinstance(texts, pa.ChunkedArray):
        texts = texts.combine_chunks()
    column = texts if isinstance(texts, pa.Array) else pa.array(texts, pa.string())
    return column if column.type == pa.string() else column.cast(pa.string())


def metrics_named(evaluation: Evaluation, value: str | None) -> list[str]:
    """The metrics that `--value` may mean. It need not name a filter or a split."""
    return [x for x in evaluation.metrics if value in (None, x, x.partition(",")[0])]


def without_reruns(entries: Sequence[Entry]) -> tuple[list[Entry], list[Entry]]:
    """The latest evaluation of each run and task with its other shards, and those they replace."""
    of_cell = defaultdict(list)
    for entry in sorted(entries, key=lambda x: (x.evaluation.time, x.evaluation.path)):
        of_cell[entry.rerun_key].append(entry)
    kept: list[Entry] = []
    superseded: list[Entry] = []
    for *earlier, latest in of_cell.values():
        kept.append(latest)
        # The ids of all later evaluations, so that one which was itself replaced stays replaced.
        later_ids = _ids_in(latest) if earlier else set()
        for entry in reversed(earlier):
            ids = _ids_in(entry)
            is_shard = ids and later_ids and later_ids.isdisjoint(ids)
            (kept if is_shard else superseded).append(entry)
            later_ids |= ids
    return kept, superseded


def _ids_in(entry: Entry) -> set[str]:
    """Empty if the samples cannot be read, as those of a failed attempt often cannot.

    Such an evaluation is listed as superseded if it is not the latest, and is an error if it is.
    """
    try:
        samples = entry.read()
    except InputError:
        return set()
    # An unfinished rerun stands for all that it meant to run, and is no shard of the run before.
    planned = samples.absent_ids if samples.is_unfinished else ()
    return {*text_column(samples.ids).to_pylist(), *planned}


def with_metrics(entries: Iterable[Entry], value: str | None) -> list[Entry]:
    """Give each task one metric that all its runs have. Runs that share none are never paired.

    Each further metric then becomes a task of its own. An entry that lacks the metric which
    `value` names keeps the metric "".
    """
    chosen, of_task = [], defaultdict(list)
    for entry in entries:
        if metrics := metrics_named(entry.evaluation, value):
            of_task[entry.task].append((entry, metrics))
        else:
            chosen.append(entry)
    for task, remaining in of_task.items():
        is_first = True
        while remaining:
            metric = _most_shared([metrics for _, metrics in remaining])
            name = task if is_first else f"{task} ({metric})"
            chosen += [
                replace(x, task=name, metric=metric) for x, has in remaining if metric in has
            ]
            remaining, is_first = [(x, has) for x, has in remaining if metric not in has], False
    return chosen


def _most_shared(offered: Sequence[Sequence[str]]) -> str:
    """The metric that most evaluations have. Of several, the one that most have as their main."""
    holders = Counter(metric for metrics in offered for metric in metrics)
    mains = Counter(metrics[0] for metrics in offered)
    return max(holders, key=lambda metric: (holders[metric], mains[metric]))

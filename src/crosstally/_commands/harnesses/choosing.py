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
        of_cell[entry.run, entry.task].append(entry)
    kept, superseded = [], []
    for *earlier, latest in of_cell.values():
        kept.append(latest)
        ids = _ids_in(latest) if earlier else None
        for entry in reversed(earlier):
            other_ids = _ids_in(entry) if ids else None
            if ids and other_ids and ids.isdisjoint(other_ids):
                kept.append(entry)
                ids |= other_ids
            else:
                superseded.append(entry)
    return kept, superseded


def _ids_in(entry: Entry) -> set[str] | None:
    """None if the samples cannot be read. If they are needed, reading them again says why."""
    try:
        samples: Samples = entry.evaluation.read(next(iter(entry.evaluation.metrics), ""))
    except InputError:
        return None
    # An unfinished rerun stands for all that it meant to run, and is no shard of the run before.
    planned = samples.absent_ids if samples.is_unfinished else ()
    return {*text_column(samples.ids).to_pylist(), *planned}


def with_metrics(entries: Iterable[Entry], value: str | None) -> list[Entry]:
    """Give each task the first metric that all its runs have. It is "" where `value` is absent.

    Runs that share none are never paired: each further metric becomes a task of its own.
    """
    of_task = defaultdict(list)
    for entry in entries:
        of_task[entry.task].append(entry)
    chosen = []
    for task, members in of_task.items():
        offered = [metrics_named(entry.evaluation, value) for entry in members]
        mains = Counter(metrics[0] for metrics in offered if metrics)
        candidates = sorted(mains, key=lambda x: (-mains[x], x))
        candidates += [metric for metrics in offered for metric in metrics]
        shared = next((x for x in candidates if all(x in of for of in offered if of)), None)
        for entry, metrics in zip(members, offered, strict=True):
            if not metrics:
                chosen.append(entry)
            elif (metric := shared or candidates[0]) in metrics:
                chosen.append(replace(entry, metric=metric))
            else:
                chosen.append(replace(entry, task=f"{task} ({metrics[0]})", metric=metrics[0]))
    return chosen

"""lm-evaluation-harness: `results_TIME.json`, with a `samples_TASK_TIME.jsonl` for each task."""

import contextlib
import functools
import hashlib
import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from crosstally._arrays import Floats
from crosstally._errors import InputError
from crosstally._sources.files import File
from crosstally._sources.harnesses.evaluation import Evaluation, Samples, read_json
from crosstally._sources.text.json_lines import Tree, blocks_of
from crosstally._sources.text.lines import Lines

# An --output_path that ends in ".json" puts its own stem in place of "results".
_RESULTS_NAME = re.compile(r".*_(\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d(?:\.\d+)?)\.json")
_SAMPLES_NAME = re.compile(r"samples_(.+)_(\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d(?:\.\d+)?)\.jsonl")
_HASH_FIELDS = ("doc_hash", "prompt_hash", "target_hash")


@dataclass(frozen=True)
class _Task:
    """What a results file says of one task's samples."""

    samples_path: Path
    aggregates: Mapping[str, Any]  # By "metric,filter".
    filters: Sequence[str]  # In the order in which the harness applied them.
    size: int | None  # The number of rows for each filter.
    checksum: str | None


def evaluations(files: Sequence[Path]) -> list[Evaluation]:
    all_evaluations = []
    for path in files:
        if match := _RESULTS_NAME.fullmatch(path.name):
            all_evaluations += _evaluations_in(path, match[1])
    if all_evaluations:
        _refuse_lone_samples(files, all_evaluations)
    return all_evaluations


def _refuse_lone_samples(files: Sequence[Path], finished: Sequence[Evaluation]) -> None:
    """Samples with no results file are an evaluation that would be left out, unless replaced."""
    latest = {(x.path.parent, x.task): x.time for x in sorted(finished, key=lambda x: x.time)}
    with_results = {(x.path.parent, x.time) for x in finished}
    for path in files:
        if not (match := _SAMPLES_NAME.fullmatch(path.name)):
            continue
        task, time = match.groups()
        if (path.parent, time) not in with_results and time > latest.get((path.parent, task), ""):
            raise InputError(
                f"{path} has no results_{time}.json beside it, so its evaluation may not have "
                "finished. Restore that file, or move the samples out of the folder."
            )


def _evaluations_in(path: Path, time: str) -> list[Evaluation]:
    try:
        header = read_json(path)
    except InputError:
        # lighteval gives its results the same name, but has no samples beside them.
        if any(path.parent.glob(f"samples_*_{time}.jsonl")):
            raise
        return []
    if not (isinstance(header, dict) and "results" in header):
        return []
    if not (with_samples := header.get("configs") or header.get("n-samples")):
        return []
    try:
        # A group of tasks has results, but neither a config nor samples.
        tasks = [task for task in header["results"] if task in with_samples]
        return [_evaluation(path, time, header, task) for task in tasks]
    except (AttributeError, KeyError, TypeError, ValueError):
        raise InputError(
            f"{path} is damaged: its results or configs are not as lm-evaluation-harness writes "
            "them."
        ) from None


def _evaluation(path: Path, time: str, header: Mapping[str, Any], task: str) -> Evaluation:
    config = header.get("configs", {}).get(task, {})
    aggregates = {
        key: aggregate
        for key, aggregate in header["results"][task].items()
        if "," in key and "_stderr," not in key
    }
    if not aggregates:
        raise InputError(f"{path} has no metric for the task {task}.")
    pairs = [key.split(",", 1) for key in aggregates]
    names = _in_order([name for name, _ in pairs], config.get("metric_list"), "metric")
    filters = _in_order([name for _, name in pairs], config.get("filter_list"), "name")
    keys = [f"{name},{filter_name}" for name in names for filter_name in filters]
    metrics = [key for key in keys if key in aggregates]
    higher_is_better = header.get("higher_is_better", {}).get(task) or {}
    size = header.get("n-samples", {}).get(task, {}).get("effective")
    stored = _Task(
        path.with_name(f"samples_{task}_{time}.jsonl"),
        aggregates,
        filters,
        None if size is None else int(size),
        header.get("task_hashes", {}).get(task),
    )
    arguments = {
        "dataset_path": config.get("dataset_path"),
        "dataset_name": config.get("dataset_name"),
        "split": config.get("test_split") or config.get("validation_split"),
        "num_fewshot": header.get("n-shot", {}).get(task, config.get("num_fewshot")) or 0,
    }
    return Evaluation(
        path=path,
        model=str(header.get("model_name") or path.resolve().parent.name),
        task=task,
        time=time,
        metrics=metrics,
        read=functools.partial(_read, stored),
        arguments={name: value for name, value in arguments.items() if value is not None},
        lower_is_better=frozenset(
            key for key in metrics if higher_is_better.get(key.partition(",")[0]) is False
        ),
    )


def _in_order(names: Sequence[str], entries: Any, key: str) -> list[str]:
    """The distinct names, beginning with those that the config's entries list."""
    listed = [entry.get(key) for entry in entries or ()]
    return list(dict.fromkeys([*(name for name in listed if name in names), *names]))


def _read(task: _Task, metric: str) -> Samples:
    path = task.samples_path
    if not path.is_file():
        # The quotes keep the flag from being respelled as one of our keywords.
        raise InputError(
            f"{path} is missing. lm-evaluation-harness writes it with '--log_samples'."
        )
    name, filter_name = metric.split(",", 1)
    columns = _columns(path, ["doc_id", "doc_hash", "filter", name])
    _check_complete(task, sum(map(len, columns["doc_id"])))
    ids, questions = _texts(columns["doc_id"]), _texts(columns["doc_hash"])
    if ids.null_count:
        raise InputError(f"{path} is damaged: a row has no doc_id.")
    values = np.concatenate([_numbers(chunk) for chunk in columns[name]])
    if len(task.filters) > 1:
        rows = _rows_of_filter(task, filter_name, ids, _texts(columns["filter"]))
        ids, questions, values = ids.take(rows), questions.take(rows), values[rows]
    return Samples(
        ids,
        values,
        questions=None if questions.null_count == len(questions) else questions,
        stored_mean=_number(task.aggregates[metric]),
    )


def _check_complete(task: _Task, rows: int) -> None:
    path = task.samples_path
    if not rows:
        raise InputError(f"{path} has no rows: it is cut short.")
    if task.size is None or rows == task.size * len(task.filters):
        return
    # Some versions count the whole dataset even if --samples chose a part of it. The harness's
    # checksum of all rows then shows that none is lost.
    columns = [_texts(chunks).to_pylist() for chunks in _columns(path, _HASH_FIELDS).values()]
    hashes = "".join(text or "" for row in zip(*columns, strict=True) for text in row)
    if hashlib.sha256(hashes.encode()).hexdigest() != task.checksum:
        raise InputError(
            f"{path} has {rows:,} rows, but n-samples in its results file calls for "
            f"{task.size * len(task.filters):,}: it is cut short or was changed."
        )


def _rows_of_filter(task: _Task, filter_name: str, ids: Any, filters: Any) -> Any:
    """Older files do not name the filter. There, an id's n-th row is that of the n-th filter.

    Equal slices of the file would be wrong, since each process of a run adds all its filters.
    """
    if not filters.null_count:
        return np.flatnonzero([name == filter_name for name in filters.to_pylist()])
    wanted, counts, rows = task.filters.index(filter_name), Counter[str](), []
    for row, doc_id in enumerate(ids.to_pylist()):
        if counts[doc_id] == wanted:
            rows.append(row)
        counts[doc_id] += 1
    if set(counts.values()) != {len(task.filters)}:
        raise InputError(
            f"{task.samples_path} does not have one row for each doc_id and each of its "
            f"{len(task.filters)} filters: it is cut short or was changed."
        )
    return np.array(rows)


def _columns(path: Path, fields: Sequence[str]) -> dict[str, list[Any]]:
    """For each top-level field, an Arrow array for each block. An absent field is null."""
    paths = {field: (field,) for field in fields}
    columns: dict[str, list[Any]] = {field: [] for field in fields}
    with contextlib.closing(Lines(File(str(path), None, str(path)))) as lines:
        try:
            for block in blocks_of(lines, Tree(paths.values())):
                for batch in block.batches(paths, None):
                    for field, chunks in columns.items():
                        chunks.append(batch.columns[field])
        except InputError:  # Its message quotes the line, which may hold a secret.
            raise InputError(f"{path} is cut off or is not valid JSON Lines.") from None
    return columns


def _texts(chunks: Sequence[Any]) -> Any:
    return pa.concat_arrays([chunk.cast(pa.string()) for chunk in chunks])


def _numbers(cells: Any) -> Floats:
    if pa.types.is_dictionary(cells.type) or pa.types.is_string(cells.type):
        return np.array([_number(cell) for cell in cells.to_pylist()], np.float64)
    return np.asarray(cells.to_numpy(zero_copy_only=False), np.float64)


def _number(cell: Any) -> float:
    """The harness writes NumPy's Booleans and short floats as text, such as "True"."""
    text = str(cell).lower()
    if text in ("true", "false"):
        return float(text == "true")
    try:
        return float(text)
    except ValueError:  # Such as the pair of texts that BLEU keeps for each sample.
        return math.nan

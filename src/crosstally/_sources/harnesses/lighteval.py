"""lighteval's output.

Aggregates are in results/MODEL/results_TIME.json, and each task's samples are in
details/MODEL/TIME/details_TASK_TIME.parquet.
"""

import hashlib
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from crosstally._errors import InputError
from crosstally._sources.harnesses.evaluation import Evaluation, Samples, read_json
from crosstally._sources.harnesses.result_files import expecting_layout, has_leading_keys

DATASET_FIELDS = ("hf_repo", "hf_subset", "hf_revision", "evaluation_splits", "version")
NUMBER_TYPES = ("BOOLEAN", "INT32", "INT64", "FLOAT", "DOUBLE")


def evaluations(files: Sequence[Path]) -> list[Evaluation]:
    return [
        evaluation
        for path in files
        if path.match("results_*.json") and has_leading_keys(path, "config_general")
        for evaluation in _task_evaluations(path)
    ]


def _task_evaluations(path: Path) -> list[Evaluation]:
    header = read_json(path)
    time = path.stem.removeprefix("results_")
    task_evaluations = []
    with expecting_layout(path, "lighteval"):
        model = header["config_general"]["model_name"]
        folder = _details_folder(path, model, time)
        for task, aggregates in header["results"].items():
            if task == "all" or ":_average|" in task:
                continue
            # Older versions key a task's config without the number of shots.
            configs = header.get("config_tasks", {})
            config = configs.get(task) or configs.get(task.rpartition("|")[0], {})
            directions = _directions(config)
            means = {
                name: float(aggregates[name])
                for name in [*directions, *aggregates]
                if isinstance(aggregates.get(name), int | float) and not name.endswith("_stderr")
            }
            if not means:
                raise InputError(f"{path} holds no metric for the task {task}.")
            details = folder / f"details_{task}_{time}.parquet"
            has_several_splits = len(config.get("evaluation_splits") or ()) > 1
            task_evaluations.append(
                Evaluation(
                    path=path,
                    model=model,
                    task=task,
                    time=time,
                    metrics=list(means),
                    read=partial(_samples, path, details, means, has_several_splits),
                    arguments={
                        name: config[name]
                        for name in DATASET_FIELDS
                        if config.get(name) is not None
                    },
                    lower_is_better=frozenset(
                        name for name in means if directions.get(name) is False
                    ),
                )
            )
    return task_evaluations


def _directions(config: Mapping[str, Any]) -> dict[str, Any]:
    """Whether higher is better for each of a task's metrics, in the order of their declaration."""
    directions = {}
    for metric in config.get("metrics") or config.get("metric") or ():
        if not isinstance(metric, dict):
            continue
        names, higher = metric["metric_name"], metric.get("higher_is_better")
        for name in [names] if isinstance(names, str) else names:
            directions[name] = higher.get(name) if isinstance(higher, dict) else higher
    return directions


def _details_folder(path: Path, model: str, time: str) -> Path:
    """Search upwards, since a model's name may be several folders deep."""
    relative = Path("details", model.strip("/"), time)
    for parent in path.resolve().parents:
        if (parent / relative).is_dir():
            return parent / relative
    return relative


def _samples(
    path: Path, details: Path, means: Mapping[str, float], has_several_splits: bool, metric: str
) -> Samples:
    if not details.is_file():
        raise InputError(
            f"{path} has no samples: {details} is missing. "
            "lighteval writes them when it is run with '--save-details'."
        )
    try:
        with pq.ParquetFile(details) as file:
            types = {column.path: column.physical_type for column in file.schema}
            if "doc.id" not in types or "doc.query" not in types:
                raise InputError(
                    f"{details} lacks doc.id or doc.query, as the details of older versions of "
                    "lighteval do. Run the task again with a current version."
                )
            columns = ["doc.id", "doc.query"]
            # A corpus-level metric, such as BLEU, keeps its inputs here instead of a number.
            has_numbers = types.get(f"metric.{metric}") in NUMBER_TYPES
            if has_numbers:
                columns.append(f"metric.{metric}")
            table = file.read(columns=columns, use_threads=False).flatten()
        ids = table["doc.id"].cast(pa.string()).combine_chunks()
        questions = table["doc.query"].cast(pa.string()).combine_chunks()
    except (OSError, pa.ArrowException):
        raise InputError(f"{details} is cut off or is not valid Parquet.") from None
    if has_several_splits:
        # lighteval numbers each split from 0, and does not record a sample's split.
        ids = [
            f"{index}-{hashlib.sha256((query or '').encode()).hexdigest()[:12]}"
            for index, query in zip(ids.to_pylist(), questions.to_pylist(), strict=True)
        ]
    if has_numbers:
        values = np.array(table[f"metric.{metric}"].to_pylist(), dtype=float)
    else:
        values = np.full(table.num_rows, np.nan)
    return Samples(ids=ids, values=values, questions=questions, stored_mean=means[metric])

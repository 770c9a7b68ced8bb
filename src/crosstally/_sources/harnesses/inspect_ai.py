"""Inspect's logs: an `.eval` archive or a `.json` document for each evaluation."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import numpy as np

from crosstally._errors import InputError, shown
from crosstally._sources.harnesses.evaluation import Evaluation, Samples, read_json
from crosstally._sources.harnesses.inspect_logs import (
    Sample,
    archive_header,
    archive_samples,
    is_json_log,
    reporting_damage,
    samples_of,
)
from crosstally._sources.harnesses.inspect_scores import Reducer, reducer_named, to_number

_MEANS = ("accuracy", "mean")
_SPREADS = ("stderr", "bootstrap_stderr", "std", "bootstrap_std", "var")


class _Metric(NamedTuple):
    scorer: str
    key: str | None  # For a score that is a dict.
    reducer: str

    @property
    def name(self) -> str:
        name = self.scorer if self.key is None else f"{self.scorer}.{self.key}"
        return name if self.reducer == "mean" else f"{name},{self.reducer}"

    def score(self, sample: Sample) -> Any:
        score = sample.scores.get(self.scorer)
        if self.key is None:
            return score
        return score.get(self.key) if isinstance(score, dict) else None


def evaluations(files: Sequence[Path]) -> list[Evaluation]:
    logs = []
    for path in files:
        if path.suffix == ".eval" or (path.suffix == ".json" and is_json_log(path)):
            with reporting_damage(path):
                logs.append(_evaluation(path))
    return logs


def _evaluation(path: Path) -> Evaluation:
    load: Callable[[], list[Sample]]
    if path.suffix == ".eval":
        header = archive_header(path)
        load = partial(archive_samples, path, bool(header.get("invalidated")))
    else:
        header = read_json(path)
        # Keeping these few fields saves parsing the document twice.
        load = samples_of(header.get("samples") or []).copy
    spec = header["eval"]
    stopped_early = (header.get("results") or {}).get("early_stopping")
    planned_ids = None if stopped_early else (spec.get("dataset") or {}).get("sample_ids")
    log = _Log(
        path=path,
        load=load,
        stored_means=_stored_means(header, load),
        planned_ids=[str(sample_id) for sample_id in planned_ids or []],
        epochs=int((spec.get("config") or {}).get("epochs") or 1),
        is_unfinished=header.get("status") != "success",
    )
    time = _in_utc(spec["created"])
    return Evaluation(
        path=path,
        model=str(spec["model"]),
        task=str(spec["task"]),
        # Times are in whole seconds, so a retry can start at the same time as its failed attempt.
        time=time if log.is_unfinished else f"{time} success",
        metrics=[metric.name for metric in log.stored_means],
        read=log.read,
        arguments=_arguments(spec),
    )


def _in_utc(created: str) -> str:
    time = datetime.fromisoformat(created.replace("Z", "+00:00"))
    return time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC).isoformat()


def _arguments(spec: dict[str, Any]) -> dict[str, Any]:
    arguments = {key: x for key, x in (spec.get("task_args") or {}).items() if x is not None}
    dataset = spec.get("dataset") or {}
    location = (dataset.get("location") or "").partition("?")[0]
    path = PureWindowsPath(location)  # It takes either kind of slash.
    if location and not path.anchor and "://" not in location:
        source = path.as_posix()
    else:  # An absolute path or a server's address says more of the machine than of the data.
        source = dataset.get("name") or path.name
    if source and source not in arguments.values():
        arguments["dataset_source" if "dataset" in arguments else "dataset"] = source
    return arguments


def _stored_means(
    header: dict[str, Any], load: Callable[[], list[Sample]]
) -> dict[_Metric, float | None]:
    """Each metric, the main one first, with Inspect's aggregate if it stored one."""
    spec, results = header["eval"], header.get("results") or {}
    reducers = (spec.get("config") or {}).get("epochs_reducer") or ["mean"]
    # A log that did not finish has no results.
    entries = results.get("scores") or [
        {"name": scorer, "reducer": reducer}
        for scorer in _scorers(spec, load)
        for reducer in reducers
    ]
    if headline := results.get("headline"):
        wanted = (headline.get("scorer"), headline.get("score"), headline.get("reducer"))
        entries = sorted(
            entries, key=lambda x: (x.get("scorer"), x["name"], x.get("reducer")) != wanted
        )
    means: dict[_Metric, float | None] = {}
    for entry in entries:
        scorer, reducer = entry.get("scorer") or entry["name"], entry.get("reducer") or reducers[0]
        key = None if entry["name"] == scorer else entry["name"]
        aggregates = {
            name.rpartition("/")[2]: to_number(aggregate.get("value"))
            for name, aggregate in (entry.get("metrics") or {}).items()
        }
        # Without a mean, only the samples tell whether the scores are dicts.
        is_scalar = key is not None or any(name in aggregates for name in _MEANS)
        if not is_scalar and (keys := _score_keys(load(), scorer)):
            for key in keys:
                means.setdefault(_Metric(scorer, key, reducer), aggregates.get(key))
            continue
        # "all" is the overall value of a grouped metric. Any other is there to be checked too.
        names = [x for x in (*_MEANS, "all", *aggregates) if x in aggregates and x not in _SPREADS]
        metric = _Metric(scorer, key, reducer)
        if means.get(metric) is None:
            means[metric] = aggregates[names[0]] if names else None
    for metric in list(means):
        means.setdefault(metric._replace(reducer="mean"), None)
    return means


def _scorers(spec: dict[str, Any], load: Callable[[], list[Sample]]) -> list[str]:
    scored = dict.fromkeys(scorer for sample in load() for scorer in sample.scores)
    declared = [scorer["name"].rpartition("/")[2] for scorer in spec.get("scorers") or []]
    return list(scored) or declared or ["score"]


def _score_keys(samples: list[Sample], scorer: str) -> list[str]:
    scores = (sample.scores.get(scorer) for sample in samples)
    return list(next((score for score in scores if isinstance(score, dict)), {}))


@dataclass(frozen=True)
class _Log:
    path: Path
    load: Callable[[], list[Sample]]
    stored_means: dict[_Metric, float | None]
    planned_ids: list[str]
    epochs: int
    is_unfinished: bool

    def read(self, name: str) -> Samples:
        metric = next(metric for metric in self.stored_means if metric.name == name)
        if (reducer := reducer_named(metric.reducer)) is None:
            raise InputError(
                f"{self.path} combines its epochs with a reducer that is not a standard one. "
                f"Take their mean with --value {shown(metric._replace(reducer='mean').name)}."
            )
        with reporting_damage(self.path):
            samples = self.load()
        if not samples and not self.is_unfinished:
            raise InputError(f"{self.path} holds no samples. Run Inspect without --no-log-samples.")
        by_id = defaultdict(list)
        for sample in samples:
            by_id[sample.id].append(sample)

        values = [to_number(metric.score(x)) if x.is_valid else math.nan for x in samples]
        failed_ids = {x.id for x, value in zip(samples, values, strict=True) if math.isnan(value)}
        # Other programs write this format too, and some list row numbers in place of the ids.
        has_every_id = not self.is_unfinished and len(by_id) >= len(self.planned_ids)
        planned_ids = list(by_id) if has_every_id else self.planned_ids
        absent_ids = [
            sample_id
            for sample_id in planned_ids
            for _ in range(self.epochs - len(by_id.get(sample_id, ())))
        ]
        if metric.reducer != "mean":
            # A maximum or a vote over fewer epochs is another statistic, so such an id is invalid.
            incomplete = failed_ids.union(absent_ids)
            samples = [epochs[0] for epochs in by_id.values()]
            values = [
                math.nan if sample_id in incomplete else _reduced(epochs, metric, reducer)
                for sample_id, epochs in by_id.items()
            ]
            absent_ids = [sample_id for sample_id in planned_ids if sample_id not in by_id]

        stored_mean = self.stored_means[metric]
        if stored_mean is not None and any(map(math.isnan, values)):
            # Inspect's aggregate counts every score, even those of samples that are invalid here.
            reduced = np.array([_reduced(epochs, metric, reducer) for epochs in by_id.values()])
            reduced = reduced[~np.isnan(reduced)]
            if reduced.size and math.isclose(reduced.mean(), stored_mean, abs_tol=1e-9):
                stored_mean = None
        return Samples(
            ids=[sample.id for sample in samples],
            values=np.array(values, dtype=np.float64),
            questions=[sample.question for sample in samples],
            stored_mean=stored_mean,
            absent_ids=absent_ids,
            has_epochs=metric.reducer == "mean" and (self.epochs > 1 or len(by_id) < len(samples)),
            is_unfinished=self.is_unfinished,
        )


def _reduced(epochs: list[Sample], metric: _Metric, reducer: Reducer) -> float:
    scores = [score for score in map(metric.score, epochs) if not math.isnan(to_number(score))]
    return reducer(scores) if scores else math.nan

"""HELM's output: runs/SUITE/RUN/ holds run_spec.json, stats.json and per_instance_stats.json."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from crosstally._errors import InputError
from crosstally._sources.harnesses import helm_schema
from crosstally._sources.harnesses.evaluation import Evaluation, Samples, read_json
from crosstally._sources.harnesses.result_files import (
    expecting_layout,
    has_leading_keys,
    modification_time,
)

RUN_FILES = ("run_spec.json", "stats.json", "per_instance_stats.json")


def evaluations(files: Sequence[Path]) -> list[Evaluation]:
    # HELM links runs/latest to a suite, so two paths may lead to one run.
    folders = {path.parent.resolve(): path.parent for path in files if path.name in RUN_FILES}
    runs = [
        folder
        for folder in folders.values()
        if (folder / "run_spec.json").is_file()
        and has_leading_keys(folder / "run_spec.json", "scenario_spec")
    ]
    suites = {run: run.resolve().parent for run in runs}
    schemas = {suite: _suite_main_metrics(suite) for suite in set(suites.values())}
    return [_evaluation(run, schemas[suites[run]]) for run in runs]


def _suite_main_metrics(suite: Path) -> dict[str, str]:
    """The main metric of each group, from the schema that helm-summarize leaves in a suite."""
    path = suite / "schema.json"
    if not path.is_file():
        return {}
    with expecting_layout(path, "HELM"):
        return {
            group["name"]: f"{environment['main_name']},{environment.get('main_split', 'test')}"
            for group in read_json(path).get("run_groups", [])
            if "main_name" in (environment := group.get("environment", {}))
        }


def _evaluation(folder: Path, suite_metrics: Mapping[str, str]) -> Evaluation:
    spec_path, stats_path = folder / "run_spec.json", folder / "stats.json"
    means = _stored_means(stats_path)
    with expecting_layout(spec_path, "HELM"):
        spec = read_json(spec_path)
        model = spec["adapter_spec"]["model"]
        task = _task(spec["name"])
        metrics = _ordered_metrics(spec, list(means), suite_metrics)
    return Evaluation(
        path=stats_path,
        model=model,
        task=task,
        time=modification_time(stats_path if means else spec_path),
        metrics=metrics,
        read=partial(_samples, folder, means),
        lower_is_better=frozenset(
            metric for metric in metrics if metric.partition(",")[0] in helm_schema.LOWER_IS_BETTER
        ),
    )


def _task(run_name: str) -> str:
    scenario, _, arguments = run_name.partition(":")
    kept = ",".join(
        argument
        for argument in arguments.split(",")
        if not argument.startswith(("model=", "model_deployment="))
    )
    return f"{scenario}:{kept}" if kept else scenario


def _stored_means(path: Path) -> dict[str, float]:
    if not path.is_file():
        return {}
    sub_split_means = defaultdict(list)
    with expecting_layout(path, "HELM"):
        for stat in read_json(path):
            name = stat["name"]
            if name.get("split") and not name.get("perturbation") and stat["count"]:
                sub_split_means[f"{name['name']},{name['split']}"].append(float(stat["mean"]))
    # HELM's tables give each sub-split the same weight.
    return {metric: fmean(means) for metric, means in sub_split_means.items()}


def _ordered_metrics(
    spec: Mapping[str, Any], metrics: Sequence[str], suite_metrics: Mapping[str, str]
) -> list[str]:
    """The schema's main metric, then those that the run spec asks for, then all the others."""
    groups = spec.get("groups", [])
    main = [suite_metrics[group] for group in groups if group in suite_metrics]
    for group in [*groups, spec["name"].partition(":")[0]]:
        main += helm_schema.main_metrics(group)
    names = [metric.partition(",")[0] for metric in main]
    for metric_spec in spec.get("metric_specs", []):
        names += metric_spec.get("args", {}).get("names", [])

    def priority(metric: str) -> tuple[int, int, bool, bool]:
        name, _, split = metric.rpartition(",")
        return (
            main.index(metric) if metric in main else len(main),
            names.index(name) if name in names else len(names),
            name.startswith(helm_schema.BOOKKEEPING),
            split != "test",
        )

    # A run with no statistics is reported when it is read, since a later run may supersede it.
    return sorted(metrics, key=priority) or main or ["exact_match,test"]


def _samples(folder: Path, means: Mapping[str, float], metric: str) -> Samples:
    if not means:
        raise InputError(
            f"{folder / 'stats.json'} is missing or holds no metric, as after a dry run. "
            "Run helm-run again."
        )
    path = folder / "per_instance_stats.json"
    if not path.is_file():
        raise InputError(f"{path} is missing. helm-run writes it, and it holds the run's samples.")
    name, _, split = metric.rpartition(",")
    # An instance has one entry for each train trial and each class of metrics.
    trial_values: dict[tuple[str, int], float] = {}
    with expecting_layout(path, "HELM"):
        for entry in read_json(path):
            if entry.get("perturbation"):
                continue
            key = (str(entry["instance_id"]), entry["train_trial_index"])
            for stat in entry["stats"]:
                if stat["name"].get("split") != split or stat["name"].get("perturbation"):
                    continue
                trial_values.setdefault(key, np.nan)
                if stat["name"]["name"] == name and stat["count"]:
                    trial_values[key] = float(stat["mean"])
    ids = [instance for instance, _ in trial_values]
    trials = {trial for _, trial in trial_values}
    inputs = _inputs(folder, split)
    return Samples(
        ids=ids,
        values=np.array(list(trial_values.values()), dtype=float),
        questions=[inputs.get(instance) for instance in ids] if inputs else None,
        stored_mean=means[metric],
        absent_ids=[
            instance
            for instance in dict.fromkeys([*inputs, *ids])
            for trial in trials
            if (instance, trial) not in trial_values
        ],
        has_epochs=len(trials) > 1,
    )


def _inputs(folder: Path, split: str) -> dict[str, str | None]:
    """The input text of each unperturbed instance of a split, if the run's files hold it."""
    # helm-summarize writes instances.json, which is far smaller than the state from helm-run.
    summary, state = folder / "instances.json", folder / "scenario_state.json"
    path = summary if summary.is_file() else state
    if not path.is_file():
        return {}
    with expecting_layout(path, "HELM"):
        instances = read_json(path)
        if path == state:
            instances = [request["instance"] for request in instances["request_states"]]
        return {
            str(instance["id"]): instance["input"].get("text") or None
            for instance in instances
            if instance["split"] == split and not instance.get("perturbation")
        }

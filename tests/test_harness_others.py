"""The readers of lighteval, HELM and SWE-bench."""

import json
import os

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from crosstally._errors import InputError
from crosstally._sources.harnesses import helm, lighteval, swebench

KEY = "sk-planted-0123456789"
TIME = "2025-01-02T03-04-05.678"


def dump(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))
    return path


def files_in(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


def lighteval_run(root, splits=("test",), ids=("0", "1")):
    means = {"loss": 2.0, "bleu": 31.0, "pass@0.5": 0.5, "pass@0.5_stderr": 0.5}
    metrics = [
        {"metric_name": "pass@0.5", "higher_is_better": True},
        {"metric_name": ["loss"], "higher_is_better": {"loss": False}},
    ]
    header = {
        "config_general": {"model_name": "org/m", "model_config": {"api_key": KEY}},
        "results": {"quiz:a|0": means, "quiz:_average|0": means, "all": means},
        "config_tasks": {"quiz:a|0": {"metrics": metrics, "evaluation_splits": splits}},
    }
    details = root / "details/org/m" / TIME / f"details_quiz:a|0_{TIME}.parquet"
    details.parent.mkdir(parents=True)
    rows = [
        {"doc": {"id": id_, "query": f"q{n}"}, "metric": {"pass@0.5": n, "bleu": {"preds": "a"}}}
        for n, id_ in enumerate(ids)
    ]
    pq.write_table(pa.Table.from_pylist(rows), details)
    return dump(root / f"results/org/m/results_{TIME}.json", header), details


def stat(name, mean, split="test", **context):
    return {"name": {"name": name, "split": split, **context}, "count": 1, "mean": mean}


def helm_run(folder, scenario="quiz"):
    spec = {
        "name": f"{scenario}:model=org_m,topic=a,model_deployment=host_m",
        "scenario_spec": {"args": {"api_key": KEY}},
        "adapter_spec": {"model": "org/m"},
        "metric_specs": [{"args": {"names": ["exact_match", "quasi_exact_match"]}}],
        "groups": [scenario],
    }
    typos = {"perturbation": {"name": "typos"}}
    entries = [
        ("a", 0, stat("exact_match", 1), {}),
        ("a", 0, stat("num_tokens", 7), {}),
        ("a", 1, stat("exact_match", 0), {}),
        ("a", 1, stat("exact_match", 1, **typos), typos),
        ("b", 0, stat("num_tokens", 7), {}),
        ("c", 0, stat("exact_match", 1, "valid"), {}),
    ]
    dump(folder / "run_spec.json", spec)
    dump(
        folder / "per_instance_stats.json",
        [
            {"instance_id": id_, "train_trial_index": trial, "stats": [value], **context}
            for id_, trial, value, context in entries
        ],
    )
    instances = [
        {"id": "a", "split": "test", "input": {"text": "why"}},
        {"id": "a", "split": "test", "input": {"text": "whhy"}, **typos},
    ]
    dump(folder / "scenario_state.json", {"request_states": [{"instance": i} for i in instances]})
    stats = [
        stat("num_tokens", 7),
        stat("quasi_exact_match", 1, "valid"),
        stat("exact_match", 1, "valid"),
        stat("exact_match", 0.5),
        stat("exact_match", 1, **typos),
    ]
    return dump(folder / "stats.json", stats)


def swebench_report(path, **changes):
    outcomes = {"resolved": "a", "unresolved": "b", "empty_patch": "c", "error": "d"}
    report = {"total_instances": 5, "api_key": KEY, "incomplete_ids": ["e"]}
    for outcome, instance in outcomes.items():
        report |= {f"{outcome}_instances": 1, f"{outcome}_ids": [instance]}
    return dump(path, report | changes)


def test_lighteval_finds_the_details_of_one_results_file(tmp_path):
    (evaluation,) = lighteval.evaluations([lighteval_run(tmp_path)[0]])
    assert (evaluation.model, evaluation.task, evaluation.time) == ("org/m", "quiz:a|0", TIME)
    assert evaluation.metrics == ["pass@0.5", "loss", "bleu"]
    assert evaluation.lower_is_better == {"loss"}
    samples = evaluation.read("pass@0.5")
    assert samples.ids.to_pylist() == ["0", "1"]
    assert samples.questions.to_pylist() == ["q0", "q1"]
    assert samples.values.tolist() == [0, 1]
    assert KEY not in repr((evaluation, samples))
    corpus = evaluation.read("bleu")
    assert np.isnan(corpus.values).all()
    assert corpus.stored_mean == 31


def test_lighteval_tells_apart_the_ids_of_two_splits(tmp_path):
    path, _ = lighteval_run(tmp_path, splits=("dev", "test"), ids=("0", "0"))
    assert len(set(lighteval.evaluations([path])[0].read("pass@0.5").ids)) == 2


def test_lighteval_reports_bad_details_when_they_are_read(tmp_path):
    path, details = lighteval_run(tmp_path)
    details.write_bytes(details.read_bytes()[:-20])
    with pytest.raises(InputError, match="cut off"):
        lighteval.evaluations([path])[0].read("loss")
    details.unlink()
    (evaluation,) = lighteval.evaluations([path])
    with pytest.raises(InputError, match="--save-details"):
        evaluation.read("loss")


@pytest.mark.parametrize("name", helm.RUN_FILES)
def test_helm_reads_the_unperturbed_trials_of_one_split(tmp_path, name):
    helm_run(tmp_path / "run")
    (evaluation,) = helm.evaluations([tmp_path / "run" / name])
    assert (evaluation.model, evaluation.task) == ("org/m", "quiz:topic=a")
    assert evaluation.metrics[0] == "exact_match,test"
    samples = evaluation.read("exact_match,test")
    assert samples.ids == ["a", "a", "b"]
    np.testing.assert_array_equal(samples.values, [1, 0, np.nan])
    assert samples.questions == ["why", "why", None]
    assert (samples.stored_mean, samples.has_epochs, samples.absent_ids) == (0.5, True, ["b"])
    assert KEY not in repr((evaluation, samples))


def test_helm_takes_the_main_metric_from_the_schema(tmp_path):
    path = helm_run(tmp_path / "run", "boolq")
    assert helm.evaluations([path])[0].metrics[0] == "quasi_exact_match,valid"
    group = {"name": "boolq", "environment": {"main_name": "exact_match", "main_split": "valid"}}
    dump(tmp_path / "schema.json", {"run_groups": [group]})
    assert helm.evaluations([path])[0].metrics[0] == "exact_match,valid"


def test_helm_reports_an_unfinished_run_when_it_is_read(tmp_path):
    helm_run(tmp_path).unlink()
    (evaluation,) = helm.evaluations(files_in(tmp_path))
    with pytest.raises(InputError, match="missing or holds no metric"):
        evaluation.read(evaluation.metrics[0])


def test_helm_orders_suites_by_file_time(tmp_path):
    os.utime(helm_run(tmp_path / "v1/run"), (1000, 1000))
    os.utime(helm_run(tmp_path / "v2/run"), (999, 999))
    first, second = helm.evaluations(files_in(tmp_path))
    assert first.time > second.time


def test_swebench_gives_each_outcome_its_value(tmp_path):
    (evaluation,) = swebench.evaluations([swebench_report(tmp_path / "gpt-4.1.night.json")])
    assert (evaluation.model, evaluation.arguments) == ("gpt-4.1", {"instances": 5})
    samples = evaluation.read("resolved")
    assert (samples.ids, samples.absent_ids) == (list("abcd"), ["e"])
    np.testing.assert_array_equal(samples.values, [1, 0, 0, np.nan])
    assert KEY not in repr((evaluation, samples))


def test_swebench_finds_a_run_id_with_dots_in_the_logs(tmp_path):
    (tmp_path / "logs/run_evaluation/v1.2/m").mkdir(parents=True)
    assert swebench.evaluations([swebench_report(tmp_path / "m.v1.2.json")])[0].model == "m"


@pytest.mark.parametrize(
    "changes",
    [{"resolved_ids": []}, {"incomplete_ids": []}, {"error_ids": ["a"]}, {"error_instances": KEY}],
)
def test_swebench_checks_the_lists_against_the_counts(tmp_path, changes):
    (evaluation,) = swebench.evaluations([swebench_report(tmp_path / "m.r.json", **changes)])
    with pytest.raises(InputError, match=r"counts|damaged") as error:
        evaluation.read("resolved")
    assert KEY not in str(error.value)


@pytest.mark.parametrize("reader", [lighteval, helm, swebench])
def test_other_files_are_passed_over(tmp_path, reader):
    for name in ("results_1.json", "stats.json", "run_spec.json"):
        (tmp_path / name).write_text('{"results": ')
    assert reader.evaluations(files_in(tmp_path)) == []


@pytest.fixture
def reference(logs):
    return json.loads((logs.parent / "reference/harnesses.json").read_text())


@pytest.mark.parametrize(
    ("reader", "folder"),
    [(lighteval, "lighteval/results"), (lighteval, "lighteval/reordered"), (helm, "helm")],
)
def test_real_folders_give_the_stored_means(logs, reference, reader, folder):
    means = {}
    for evaluation in reader.evaluations(files_in(logs / "harnesses" / folder)):
        metric = evaluation.metrics[0]
        samples = evaluation.read(metric)
        assert samples.values.mean() == pytest.approx(samples.stored_mean)
        assert len(samples.questions) == len(samples.ids)
        assert not samples.absent_ids
        time = evaluation.time if reader is lighteval else None
        means[evaluation.model, evaluation.task, time, metric] = samples.values.mean()
    expected = {}
    for row in reference[folder]:
        metric = f"{row['metric']},{row['split']}" if "split" in row else row["metric"]
        expected[row["model"], row["task"], row.get("time"), metric] = row["mean"]
    assert means == pytest.approx(expected)


def test_real_swebench_reports(logs, reference):
    for row in reference["swebench"]:
        (evaluation,) = swebench.evaluations([logs / "harnesses/swebench" / row["file"]])
        samples = evaluation.read("resolved")
        assert (samples.values.sum(), len(samples.ids)) == (row["resolved"], row["submitted"])
        assert len(samples.absent_ids) == row["total"] - row["submitted"]

"""The reader of lm-evaluation-harness's output."""

import hashlib
import json

import numpy as np
import pytest

from crosstally._errors import InputError
from crosstally._sources.harnesses.lm_eval import evaluations

KEY = "sk-planted-0123456789"
TIME = "2025-01-02T03-04-05.678901"


def row(doc_id, **fields):
    hashes = {"doc_hash": f"q{doc_id}", "prompt_hash": "p", "target_hash": "t"}
    return {"arguments": KEY, "doc_id": doc_id, "doc": {"acc": 9}, **hashes, **fields}


def write_run(folder, rows, results=None, size=None, config=(), stem="results", **header):
    """Return the paths of the results and of the samples."""
    header = {
        "results": {
            "group": {"acc,none": 0.5},
            "quiz": {"alias": "quiz", **(results or {"acc,none": 0.5, "acc_stderr,none": 0.1})},
        },
        "configs": {
            "quiz": {
                "dataset_path": "data",
                "test_split": "test",
                "validation_split": "dev",
                "dataset_kwargs": {"token": KEY},
                "metadata": {"api_key": KEY},
                **dict(config),
            }
        },
        "n-shot": {"quiz": 5},
        "n-samples": {"quiz": {"original": 99, "effective": size or len(rows)}},
        "config": {"model_args": f"api_key={KEY}"},
        "model_name": "org/model",
        **header,
    }
    results_path = folder / f"{stem}_{TIME}.json"
    results_path.write_text(json.dumps(header))
    samples_path = folder / f"samples_quiz_{TIME}.jsonl"
    samples_path.write_text("".join(json.dumps(sample) + "\n" for sample in rows))
    return results_path, samples_path


def read(path, metric=None):
    (evaluation,) = evaluations([path])
    return evaluation.read(metric or evaluation.metrics[0])


@pytest.mark.parametrize("stem", ["results", "night"])
def test_a_task_is_read_without_its_group_or_secrets(tmp_path, stem):
    (evaluation,) = evaluations(write_run(tmp_path, [row(0, acc=1.0), row(1, acc=0.0)], stem=stem))
    assert (evaluation.model, evaluation.task, evaluation.time) == ("org/model", "quiz", TIME)
    assert evaluation.metrics == ["acc,none"]
    assert evaluation.arguments == {"dataset_path": "data", "split": "test", "num_fewshot": 5}
    samples = evaluation.read("acc,none")
    assert samples.ids.to_pylist() == ["0", "1"]
    assert samples.questions.to_pylist() == ["q0", "q1"]
    assert (samples.values.tolist(), samples.stored_mean) == ([1, 0], 0.5)
    assert KEY not in repr(evaluation) + repr(samples)


def test_the_config_gives_the_main_metric_and_filter(tmp_path):
    paths = write_run(
        tmp_path,
        [row(0)],
        {"acc,loose": 0, "acc,strict": 0, "wer,loose": 0, "wer,strict": 0},
        config={
            "metric_list": [{"metric": "wer"}, {"metric": "acc"}],
            "filter_list": [{"name": "strict"}, {"name": "loose"}],
        },
        higher_is_better={"quiz": {"wer": False, "acc": True}},
    )
    (evaluation,) = evaluations(paths)
    assert evaluation.metrics == ["wer,strict", "wer,loose", "acc,strict", "acc,loose"]
    assert evaluation.lower_is_better == {"wer,strict", "wer,loose"}


@pytest.mark.parametrize("names_filter", [True, False])
@pytest.mark.parametrize("processes", [[[0, 1, 2]], [[0, 2], [1]]])
def test_each_filter_has_its_own_rows(tmp_path, names_filter, processes):
    rows = [
        row(doc_id, acc=offset + doc_id, **({"filter": name} if names_filter else {}))
        for ids in processes
        for name, offset in [("a", 10), ("b", 20)]
        for doc_id in ids
    ]
    path, _ = write_run(tmp_path, rows, {"acc,a": 11, "acc,b": 21}, size=3)
    for metric, offset in [("acc,a", 10), ("acc,b", 20)]:
        samples = read(path, metric)
        values = dict(zip(samples.ids.to_pylist(), samples.values, strict=True))
        assert values == {"0": offset, "1": offset + 1, "2": offset + 2}


def test_unnamed_filters_need_a_row_for_each_id(tmp_path):
    rows = [row(doc_id, acc=1) for doc_id in (0, 1, 0, 0)]
    path, _ = write_run(tmp_path, rows, {"acc,a": 1, "acc,b": 1}, size=2)
    with pytest.raises(InputError, match="one row for each doc_id"):
        read(path)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([True, False], [1, 0]),
        ([True, None], [1, np.nan]),
        ([True, 0.5, 0], [1, 0.5, 0]),
        (["True", "False", "0.25"], [1, 0, 0.25]),
        ([np.nan, 1.0], [np.nan, 1]),
        ([None, None], [np.nan, np.nan]),
        ([[-3.5, 7], ["reference", KEY]], [np.nan, np.nan]),
    ],
)
def test_values(tmp_path, cells, expected):
    rows = [row(doc_id, **{"f0.5": cell}) for doc_id, cell in enumerate(cells)]
    path, _ = write_run(tmp_path, rows, {"f0.5,none": 0.5})
    np.testing.assert_array_equal(read(path).values, expected)


def test_blocks_may_differ_in_type(tmp_path):
    rows = [row(i, acc=1 if i < 5 else 0.5, resps="x" * 1_000_000) for i in range(6)]
    assert read(write_run(tmp_path, rows)[0]).values.tolist() == [1] * 5 + [0.5]


@pytest.mark.parametrize("kept", [0, 2])
def test_lost_rows_are_an_error_even_if_the_mean_matches(tmp_path, kept):
    path, _ = write_run(tmp_path, [row(0, acc=1), row(1, acc=0)][:kept], size=4)
    with pytest.raises(InputError, match="cut short"):
        read(path)


def test_the_checksum_vouches_for_a_chosen_subset(tmp_path):
    checksums = {"quiz": hashlib.sha256(b"q3ptq7pt").hexdigest()}
    path, _ = write_run(tmp_path, [row(3, acc=1), row(7, acc=0)], size=99, task_hashes=checksums)
    assert read(path).ids.to_pylist() == ["3", "7"]


@pytest.mark.parametrize("damaged", [0, 1])
def test_a_cut_file_is_named_and_not_quoted(tmp_path, damaged):
    paths = write_run(tmp_path, [row(0, acc=1), row(1, acc=0)])
    paths[damaged].write_text(paths[damaged].read_text()[:-9])
    with pytest.raises(InputError, match="cut off") as caught:
        read(paths[0])
    assert paths[damaged].name in str(caught.value)
    assert "sk-planted" not in str(caught.value)


def test_missing_samples_stop_only_the_reading(tmp_path):
    path, samples_path = write_run(tmp_path, [row(0, acc=1)])
    samples_path.unlink()
    (evaluation,) = evaluations([path])
    with pytest.raises(InputError, match="--log_samples"):
        evaluation.read("acc,none")


@pytest.mark.parametrize("text", ["{", "[]", '{"results": {}, "config_general": {}}'])
def test_other_files_are_passed_over(tmp_path, text):
    path = tmp_path / f"results_{TIME}.json"
    path.write_text(text)
    assert evaluations([path]) == []


@pytest.mark.parametrize("folder", ["lm_eval/thesis", "lm_eval/kt"])
def test_real_folders_give_the_stored_means(logs, folder):
    references = json.loads((logs.parent / "reference/harnesses.json").read_text())[folder]
    files = sorted((logs / "harnesses" / folder).rglob("*.json*"))
    by_key = {(each.model, each.task, each.time): each for each in evaluations(files)}
    assert set(by_key) == {(each["model"], each["task"], each["time"]) for each in references}
    for reference in references:
        evaluation = by_key[reference["model"], reference["task"], reference["time"]]
        samples = evaluation.read(f"{reference['metric']},{reference['filter']}")
        assert len(set(samples.ids.to_pylist())) == len(samples.values) == reference["n"]
        assert samples.values.mean() == pytest.approx(reference["mean"])
        assert samples.stored_mean == reference["mean"]

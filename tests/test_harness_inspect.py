"""The reader of Inspect's logs."""

import json
import zipfile
from math import nan

import numpy as np
import pytest

from crosstally._errors import InputError
from crosstally._sources.documents import EvalArchive
from crosstally._sources.files import File
from crosstally._sources.harnesses.inspect_ai import evaluations

KEY = "sk-planted-0123456789"


def sample(sample_id, value, epoch=1, **fields):
    scores = {"match": {"value": value}}
    return {"id": sample_id, "epoch": epoch, "input": f"q{sample_id}", "scores": scores, **fields}


def header(ids, mean=None, status="success", created="2026-01-01T12:00:00+00:00", **config):
    spec = {
        "created": created,
        "task": "quiz",
        "model": "m",
        "model_args": {"api_key": KEY},
        "dataset": {"name": "quiz", "location": f"https://{KEY}@host/quiz", "sample_ids": ids},
        "config": config,
    }
    score = {"name": "match", "scorer": "match", "metrics": {"accuracy": {"value": mean}}}
    results = None if mean is None else {"scores": [score]}
    return {"version": 2, "status": status, "eval": spec, "results": results}


def write(path, head, samples, summaries=None, chunked=False):
    if path.suffix == ".json":
        path.write_text(json.dumps({**head, "samples": samples}))
        return path
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("header.json", json.dumps(head))
        if summaries is not None:
            archive.writestr("summaries.json", json.dumps(summaries))
        for record in samples:
            stem = f"samples/{record['id']}_epoch_{record['epoch']}"
            archive.writestr(stem + ("/sample.json" if chunked else ".json"), json.dumps(record))
            if chunked:
                archive.writestr(f"{stem}/metadata.json", '{"topic": "law"}')
                archive.writestr(f"{stem}/events/0.json", "[1]")
    return path


def read(path):
    [evaluation] = evaluations([path])
    return evaluation.read(evaluation.metrics[0])


@pytest.mark.parametrize("name", ["a.eval", "a.json"])
def test_grades(tmp_path, name):
    grades = ["C", "P", "I", "N", "Yes", "false", "0.25", True, 2, "c", "inf", nan, [1]]
    samples = [sample(i, grade) for i, grade in enumerate(grades)]
    rows = read(write(tmp_path / name, header([], 0.5), samples))
    np.testing.assert_equal(rows.values, [1, 0.5, 0, 0, 1, 0, 0.25, 1, 2, 0, 0, nan, nan])
    assert rows.stored_mean == 0.5


@pytest.mark.parametrize(
    ("reducer", "expected"),
    [
        ("mean", [0.5, 1, 0, 1]),
        ("max", [1]),
        ("min", [0]),
        ("median", [0.75]),
        ("mode", [1]),
        ("majority", [nan]),
        ("at_least_3", [0]),
        ("pass_at_2", [5 / 6]),
        ("pass_k_2", [1 / 6]),
    ],
)
def test_reducers(tmp_path, reducer, expected):
    samples = [sample(1, grade, epoch) for epoch, grade in enumerate("PCIC", 1)]
    head = header([1], 0.5, epochs=4, epochs_reducer=[reducer])
    rows = read(write(tmp_path / "a.eval", head, samples))
    np.testing.assert_allclose(rows.values, expected)
    assert rows.has_epochs == (reducer == "mean")


def test_advice_for_a_custom_reducer_works(tmp_path):
    head = header([1], 0.5, epochs_reducer=["mine"])
    [evaluation] = evaluations([write(tmp_path / "a.eval", head, [sample(1, "C")])])
    with pytest.raises(InputError, match=r"mean with value=\W+match\W+$"):
        evaluation.read("match,mine")
    assert list(evaluation.read("match").values) == [1]


def test_scores_that_are_dicts(tmp_path):
    head, samples = header([1]), [sample(1, {"a": "C", "b": 0.25})]
    [without_results] = evaluations([write(tmp_path / "a.eval", head, samples)])
    assert without_results.metrics == ["match.a", "match.b"]
    score = {"name": "b", "scorer": "match", "metrics": {"mean": {"value": 0.25}}}
    rows = read(write(tmp_path / "b.eval", {**head, "results": {"scores": [score]}}, samples))
    assert (list(rows.values), rows.stored_mean) == ([0.25], 0.25)


def test_errored_and_invalidated_samples(tmp_path):
    summaries = [sample(1, "C"), sample(2, "I"), sample(3, None, error=KEY)]
    samples = [summaries[0], sample(2, "I", invalidation={"author": "x"}), summaries[2]]
    head = {**header([1, 2, 3], 0.5), "invalidated": True}
    rows = read(write(tmp_path / "a.eval", head, samples, summaries))
    np.testing.assert_equal(rows.values, [1, nan, nan])
    assert rows.stored_mean is None


@pytest.mark.parametrize(
    ("reducer", "values", "absent"), [("mean", [1], ["1", "2", "2"]), ("max", [nan], ["2"])]
)
def test_unfinished_log(tmp_path, reducer, values, absent):
    head = header([1, 2], status="error", epochs=2, epochs_reducer=[reducer])
    rows = read(write(tmp_path / "a.eval", head, [sample(1, "C")]))
    np.testing.assert_equal(rows.values, values)
    assert (rows.is_unfinished, rows.absent_ids) == (True, absent)


def test_eval_set_with_retries(tmp_path):
    write(tmp_path / "c.eval", header([1], None, "error", "2026-01-01T13:00:00+02:00"), [])
    write(tmp_path / "b.eval", header([1], None, "error"), [])
    write(tmp_path / "a.json", header([1], 1), [sample(1, "C")])
    (tmp_path / "logs.json").write_text(json.dumps({"a.json": header([1], 1)}))
    (tmp_path / "eval-set.json").write_text('{"eval_set_id": "x", "tasks": []}')
    (tmp_path / "other.json").write_text("{broken")
    logs = sorted(evaluations(sorted(tmp_path.iterdir())), key=lambda log: log.time)
    assert [log.path.name for log in logs] == ["c.eval", "b.eval", "a.json"]
    assert all(log.arguments == {"dataset": "quiz"} for log in logs)
    assert KEY not in repr(logs)


def test_question_is_the_same_in_summaries_and_samples(tmp_path):
    def asking(text, picture):
        return [sample(1, "C", input=[{"content": [{"type": "text", "text": text}, picture]}])]

    full = asking("x" * 6000, {"type": "image", "image": "data:"})
    thin = asking("x" * 5120 + "...\n(content truncated)", {"type": "text", "text": "(Image)"})
    questions = read(write(tmp_path / "a.eval", header([1], 1), full)).questions
    assert read(write(tmp_path / "b.eval", header([1], 1), full, thin)).questions == questions
    assert read(write(tmp_path / "c.eval", header([1], 1), [sample(1, 1)])).questions != questions


def test_chunked_samples(tmp_path):
    samples = [sample(1, "C"), sample("a/b", "P")]
    path = write(tmp_path / "a.eval", header([1, "a/b"], 0.75), samples, chunked=True)
    assert list(read(path).values) == [1, 0.5]
    archive = EvalArchive(File("a.eval", path.stat().st_size, str(path)), "error")
    records = archive._document([]).contents["samples"]
    assert records == [{**record, "metadata": {"topic": "law"}} for record in samples]


@pytest.mark.parametrize("name", ["a.eval", "a.json"])
def test_damaged_logs(tmp_path, name):
    path = write(tmp_path / name, header([1], 1), [])
    [evaluation] = evaluations([path])
    with pytest.raises(InputError, match="log_samples=False"):
        evaluation.read("match")
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match="cut off") as error:
        evaluations([path])
    assert KEY not in str(error.value)


@pytest.mark.parametrize("folder", ["inspect/civic", "inspect/civic_earlier", "inspect/epochs"])
def test_real_folders(logs, folder):
    reference = json.loads((logs.parent / "reference/harnesses.json").read_text())[folder]
    means = {}
    for log in evaluations(sorted((logs / "harnesses" / folder).iterdir())):
        rows = log.read(log.metrics[0])
        assert rows.values.mean() == pytest.approx(rows.stored_mean)
        assert not rows.absent_ids
        means[log.model, log.task, log.time.split()[0], log.metrics[0]] = rows.values.mean()
    expected = {(x["model"], x["task"], x["time"], x["metric"]): x["mean"] for x in reference}
    assert means == pytest.approx(expected)

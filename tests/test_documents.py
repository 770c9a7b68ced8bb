"""JSON documents, Inspect's archives, and columns from paths."""

import json
import zipfile
from unittest import mock

import pyarrow as pa
import pytest
from support import command, command_json, pick

import crosstally as ct

SAMPLES = [
    {"id": at, "output": {"time": 1}, "scores": {"match": {"value": grade}}}
    for at, grade in enumerate("CCI")
]
HEADER = {"status": "success", "eval": {"model": "tiny"}}
FLAGS = ("--value=scores.match.value", "--map=C=1,I=0", "--by=eval.model")


class Zstandard:
    """What `zipfile` asks of a compressor."""

    def compress(self, data):
        return pa.compress(data, "zstd", asbytes=True)

    def flush(self):
        return b""


def write_archive(path, method, header=HEADER):
    members = {f"samples/{x['id']}_epoch_1.json": x for x in SAMPLES} | {"header.json": header}
    zstandard = {"_check_compression": lambda _: None, "_get_compressor": lambda *_: Zstandard()}
    patched = zstandard if method == 93 else {"ZIP_STORED": 0}
    with mock.patch.multiple(zipfile, **patched), zipfile.ZipFile(path, "w", method) as archive:
        for name, contents in members.items():
            archive.writestr(name, json.dumps(contents))
    return path


@pytest.mark.parametrize("indent", [None, 2])
def test_documents(write, indent):
    document = json.dumps(HEADER | {"samples": SAMPLES}, indent=indent)
    output = command_json("score", write(document, "a.json"), *FLAGS, "--records=samples")
    assert pick(output["results"], "mean", group={"eval.model": "tiny"})["value"] == 2 / 3
    assert command_json("score", "-", *FLAGS, "--records=samples", stdin=document) == output
    assert "--records" in command("score", write(document, "a.json"), *FLAGS).stderr
    listed = write(
        json.dumps([x | {"eval": HEADER["eval"]} for x in SAMPLES], indent=indent), "b.json"
    )
    assert command_json("score", listed, *FLAGS) == output
    assert (
        "cut off"
        in command("score", write(document[:-9], "a.json"), *FLAGS, "--records=samples").stderr
    )


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, 93])
def test_archives(tmp_path, write, method):
    path = write_archive(tmp_path / "a.eval", method)
    document = write(json.dumps(HEADER | {"samples": SAMPLES}), "a.json")
    assert command_json("score", path, *FLAGS) == command_json(
        "score", document, *FLAGS, "--records=samples"
    )
    data = path.read_bytes()
    for damaged in (data[:-30], data[:70] + bytes([data[70] ^ 1]) + data[71:]):
        assert "damaged" in command("score", write(damaged, "b.eval"), *FLAGS).stderr
    repeated = command("compare", path, "--id=eval.model", *FLAGS[:2])
    assert "They differ in 'id'" in repeated.stderr
    stopped = write_archive(path, method, HEADER | {"status": "cancelled"})
    assert "status 'cancelled', so it may lack samples" in command("score", stopped, *FLAGS).stderr


def test_a_document_past_the_limit(write, monkeypatch):
    monkeypatch.setattr("crosstally._sources.text.files.LARGEST_DOCUMENT", 10)
    with pytest.raises(ct.InputError, match="limit of 256 MB for one JSON document"):
        ct.score(write(json.dumps(SAMPLES), "a.json"), value="id")


def test_names_in_a_path_are_columns(write, tmp_path):
    write("x,model\n1,own\n", "a.1/samples_math_7.csv")
    write("x,model\n0,own\n", "b/samples_code_8.csv")
    results = ct.score(
        f"{tmp_path}/**/{{model}}/samples_{{task}}_[0-9].csv",
        value="x",
        by="model,task",
        metrics="mean",
    )
    assert [list(row["group"].values()) for row in results.to_dicts()] == [
        ["a.1", "math"],
        ["b", "code"],
        [],
    ]

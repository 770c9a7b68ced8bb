"""The machine code that is built with the package."""

import os
import pty
import subprocess
import sys

import pytest
from support import ROOT, python

from crosstally._kernels import building, cache, loading, prebuilt

HOST = loading.host()
VARIANTS = prebuilt.variants(HOST.triple)
# Strided 16-bit labels are too rare to be built.
RARE_CALL = """
import sys, numpy as np, crosstally as ct
labels = np.arange(600, dtype=np.uint16)[::2] % 3
print(ct.kappa(np.repeat(labels, 2)[::2], labels), "numba" in sys.modules)
"""
EVERY_JOB = """
import sys, numpy as np, crosstally as ct
from crosstally._kernels import prebuilt
prebuilt.variant_for = lambda host: prebuilt.variants(host.triple)[int(sys.argv[1])]
random = np.random.default_rng(0)
ids = random.integers(0, 4, 9000)
print(ct.davies_bouldin(random.normal(size=(9000, 71)), ids), ct.kappa(ids, np.sort(ids)))
print(ct.metrics.roc_auc_score(ids % 2, random.random(9000)))
for log in sys.argv[2:]:
    print(ct.score(log, truth="human", predicted="engine", by="item").to_csv())
print("numba" in sys.modules)
"""


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CROSSTALLY_CACHE_DIR", str(tmp_path / "kernels"))
    for variable in filter(cache.is_setting, list(os.environ)):
        monkeypatch.delenv(variable)


def test_common_input_needs_no_compiler():
    """If a change fails this, `nox -s signatures` lists the signatures afresh."""
    command = [sys.executable, ROOT / "tests" / "common_inputs.py"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert set(done.stdout.splitlines()) <= set(building.COMMON_SIGNATURES.read_text().splitlines())
    assert (done.returncode, done.stderr) == (0, "")


def test_every_variant_gives_the_same_bits(write):
    if prebuilt.variant_for(HOST) != VARIANTS[0]:
        pytest.skip("this processor runs only the baseline")
    line = '{{"item": "a{}", "human": {}, "engine": {}}}\n'
    rows = "".join(line.format(x % 5, x % 3, x % 4) for x in range(99))
    logs = ROOT / "examples" / "synthetic_scores.csv", write(rows, "log.jsonl")
    [printed] = {python(EVERY_JOB, position, *logs) for position in range(len(VARIANTS))}
    assert printed.endswith("False")


def test_a_processor_that_lacks_any_feature_gets_the_baseline():
    vectorised, baseline = prebuilt.variants("x86_64-unknown-linux-gnu")
    assert prebuilt.variant_for(vectorised._replace(cpu="other")) == vectorised
    assert prebuilt.variant_for(baseline._replace(cpu="other")) == baseline
    for feature in vectorised.features.split(","):
        features = vectorised.features.replace(f"{feature}", f"-{feature[1:]}", 1)
        assert prebuilt.variant_for(vectorised._replace(features=features)) == baseline


def test_a_damaged_file_is_not_run(tmp_path, monkeypatch):
    kernel, signature = building.common_signatures()[0]
    name = cache.file_name(prebuilt.key_for(kernel, signature, VARIANTS[-1]))
    content = (prebuilt.FOLDER / name).read_bytes()
    monkeypatch.setattr(prebuilt, "FOLDER", tmp_path)
    (tmp_path / name).write_bytes(content)
    assert content.endswith(prebuilt.read(kernel, signature, VARIANTS[-1]))
    (tmp_path / name).write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    assert prebuilt.read(kernel, signature, VARIANTS[-1]) is None


def test_other_input_is_compiled_once_and_a_terminal_is_told():
    def run():
        reader, writer = pty.openpty()
        environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}  # That is for the user's own code.
        printed = subprocess.check_output(
            [sys.executable, "-c", RARE_CALL], stderr=writer, env=environment, text=True
        )
        os.write(writer, b".")
        said = os.read(reader, 1000).decode()
        os.close(reader), os.close(writer)
        return printed.split(), said.count("Compiling")

    assert run() == (["1.0", "True"], 1)
    assert run() == (["1.0", "False"], 0)

"""Threads, forks, memory and imports."""

import gc
import inspect
import os
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from support import ROOT, on_path, python

import crosstally as ct
from crosstally._kernels.pool import map_in_order, thread_count
from crosstally._sources.parts import Batch

LONG_CALL = """
import numpy as np, crosstally as ct
rows = np.arange(2_000_000) % 3
call = lambda: ct.accuracy(rows, rows, threads=2)
"""
SMALL_CALL = "import crosstally as ct, numpy as np; a = np.arange(2); print(ct.kappa(a, a))"


def test_many_threads_may_call_and_update_at_once():
    truth, shared = np.arange(60) % 3, ct.Confusion()

    def call(shift):
        shared.update(truth, truth + shift)
        return ct.accuracy(truth, truth + shift % 2)

    with on_path("threaded"), ThreadPoolExecutor(8) as callers:
        assert list(callers.map(call, range(40))) == [1, 0] * 20
    assert shared.total == 40 * 60


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_and_an_exit_handler_can_call():
    code = """
import atexit, os, signal
call()
if os.fork() == 0:
    signal.alarm(60)
    os._exit(7 * int(call()))
print(os.waitstatus_to_exitcode(os.wait()[1]))
atexit.register(lambda: print(call()))
"""
    assert python(LONG_CALL + code).split() == ["7", "1.0"]


def test_thread_count(monkeypatch):
    monkeypatch.delenv("CROSSTALLY_NUM_THREADS", raising=False)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 2, 4}, raising=False)
    assert thread_count(None) == 3
    monkeypatch.setenv("CROSSTALLY_NUM_THREADS", "5")
    assert (thread_count(None), thread_count(2)) == (5, 2)
    monkeypatch.setenv("CROSSTALLY_NUM_THREADS", "many")
    with pytest.raises(ct.InputError, match="CROSSTALLY_NUM_THREADS"):
        thread_count(None)


def test_work_runs_on_as_many_threads_as_were_asked_for():
    together = threading.Barrier(3, timeout=60)

    def work(_):
        together.wait()
        return threading.get_ident()

    assert len(set(map_in_order(work, range(12), 3))) == 3


@pytest.mark.parametrize("name", ["log.csv", "log.jsonl", "log.parquet"])
def test_a_batch_is_freed_without_the_garbage_collector(tmp_path, name):
    """Batches are large and few, so the collector would let gigabytes of them pile up."""
    frame = pd.DataFrame({"z": [0.0, 1, 5, 7], "a": [0, 0, 1, 1], "b": [1, 1, 0, 0]})
    frame.to_csv(tmp_path / "log.csv", index=False)
    frame.to_json(tmp_path / "log.jsonl", orient="records", lines=True)
    frame.to_parquet(tmp_path / "log.parquet")

    def run():
        ct.score(tmp_path / name, truth="a", predicted="b")
        ct.clusters(tmp_path / name, features="z", assignments=["a", "b"])

    def live_batches():
        return sum(type(found) is Batch for found in gc.get_objects())

    run()  # Compiling leaves cycles of its own.
    gc.collect()
    gc.disable()
    try:
        before = live_batches()
        run()
        assert live_batches() == before
    finally:
        gc.enable()


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a full device")
@pytest.mark.parametrize("full", ["stdout", "stderr"])
def test_a_full_disk_is_no_verdict(write, full):
    score = ["score", write("t,p\n1,1\n"), "--truth=t", "--predicted=p", "--format=csv"]
    for arguments in [score, ["--help"] if full == "stdout" else ["score"]]:
        with open("/dev/full", "w") as device:
            outputs = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, full: device}
            done = subprocess.run([sys.executable, "-m", "crosstally", *arguments], **outputs)
        assert (done.returncode, b"Traceback" in (done.stderr or b"")) == (2, False)


@pytest.mark.parametrize("module", ["argparse", "pyarrow"])
def test_ctrl_c_during_an_import(write, module):
    code = f"""
import signal, sys
class Interrupter:
    def find_spec(self, name, *_):
        if name == {module!r}:
            signal.raise_signal(signal.SIGINT)
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Interrupter())
from crosstally.__main__ import main
main()
"""
    arguments = ["score", write("t,p\n1,1\n"), "--truth=t", "--predicted=p"]
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True)
    assert (done.returncode, done.stderr) == (130, b"Interrupted.\n")


def test_arrays_import_no_optional_or_slow_library():
    unwanted = "{'pandas', 'polars', 'torch', 'pyarrow', 'rich', 'sklearn', 'scipy.optimize'}"
    printed = python(f"{SMALL_CALL}; import sys; print({unwanted} & set(sys.modules))")
    assert printed.split() == ["1.0", "set()"]


def test_logs_need_neither_pandas_nor_polars(write):
    code = """
import sys
class Absent:
    def find_spec(self, name, *_):
        if name in ("pandas", "polars", "torch"):
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Absent())
import crosstally as ct
print(ct.score(sys.argv[1], truth="a", predicted="b", by="a").to_arrow().num_rows > 0)
"""
    assert python(code, write("a,b\n1,1\n2,1\n")) == "True"


def test_a_command_imports_only_what_its_log_needs():
    code = """
import atexit, sys
atexit.register(lambda: print(*sys.modules))
from crosstally.__main__ import main
main()
"""
    log = ROOT / "examples" / "synthetic_scores.csv"
    imported = set(
        python(code, "score", log, "--truth=human", "--predicted=engine", "--by=item").split()
    )
    assert "crosstally._kinds.labels" in imported
    unwanted = {"numba", "pandas", "pyarrow.parquet", "rich", "scipy", "crosstally._kinds.runs"}
    unwanted.add("pyarrow.compute")
    assert imported & unwanted == set()


def test_help_does_not_import_numba():
    code = """
import atexit, sys
atexit.register(lambda: print("numba" in sys.modules))
from crosstally._cli.app import main
main()
"""
    printed = python(code, "score", "--help")
    assert "--truth" in printed
    assert printed.endswith("False")


def test_every_public_name_loads_and_has_a_docstring():
    assert all(getattr(ct, name).__doc__ for name in ct.__all__)
    for function in filter(inspect.isfunction, (getattr(ct, name) for name in ct.__all__)):
        documented = re.findall(r"^ *([\w, ]+) : ", function.__doc__, re.MULTILINE)
        assert set(", ".join(documented).split(", ")) == set(inspect.signature(function).parameters)


def test_work_that_would_stall_is_refused():
    ids = np.arange(200_000)
    with pytest.raises(ct.InputError, match=r"100,000 in assignments are past the limit of 50,000"):
        ct.davies_bouldin(ids[:, None], ids // 2)
    with pytest.raises(ct.InputError, match="490 groups of 100,000 declared labels"):
        ct.score(
            {"g": ids[:490], "t": ids[:490]}, truth="t", predicted="t", by="g", labels="0..99999"
        )


@pytest.mark.parametrize("shift", [0, -70_000, 2**62])
@pytest.mark.parametrize("rare", [0, 10**6])
def test_many_classes_need_only_their_margins(shift, rare):
    random = np.random.default_rng(0)
    truth = random.integers(0, 3000, 600_000)
    predicted = np.where(random.random(600_000) < 0.8, truth, truth[::-1])
    predicted[1] += rare
    tally = ct.Confusion().update(truth + shift, predicted + shift)
    assert ct.kappa(truth + shift, predicted + shift) == tally.kappa()
    found = ct.metrics.f1_score(truth + shift, predicted + shift, average=None)
    np.testing.assert_array_equal(found, tally.f1())

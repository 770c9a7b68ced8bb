"""Compiled kernels: their entry points, and the cache of their machine code."""

import json
import os
import pickle
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from support import big_endian, python, read_only, strided

import crosstally as ct
from crosstally._kernels import cache, compiling, counting, loading, prebuilt
from crosstally._kernels.jit import Kernel, kernel
from crosstally._kernels.signatures import signature_of

COMPILED = """
import sys, numpy as np
from crosstally._kernels import prebuilt
prebuilt.FOLDER /= "absent"
"""
HASH = """
from crosstally._kernels.lookup import hash_strings
print(hash_strings(np.array([0, 8]), np.arange(8, dtype=np.uint8))[0], "numba" in sys.modules)
"""
LARGE_TABLE = np.zeros(1 << 18)
OBJECT_FILES = {}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("CROSSTALLY_CACHE_DIR", str(tmp_path / "kernels"))
    monkeypatch.setattr(prebuilt, "FOLDER", tmp_path / "absent")
    return tmp_path / "kernels"


@pytest.fixture
def compilations(monkeypatch):
    """Counts compilations, and answers repeated ones from memory."""
    compile_object = compiling.compile_object

    def remembered(function, signature, target):
        if (key := (function, json.dumps(signature))) not in OBJECT_FILES:
            OBJECT_FILES[key] = compile_object(function, signature, target)
        return OBJECT_FILES[key]

    monkeypatch.setattr(compiling, "compile_object", spy := mock.Mock(side_effect=remembered))
    return spy


def total(weights):
    """Nine rows, counted as in a new process: no machine code is loaded yet."""
    totals = np.zeros(1, np.int64)
    assert kernel(counting._count_by.function)(np.zeros(9, np.int64), weights, totals)
    return totals[0]


def both_totals():
    return total(None), total(np.full(9, 5))


def test_each_signature_is_compiled_once(compilations, folder):
    assert both_totals() == both_totals() == (9, 45)
    assert compilations.call_count == len(list(folder.iterdir())) == 2
    assert os.name != "posix" or folder.stat().st_mode & 0o777 == 0o700


DAMAGE = {
    "zeroed": lambda content, _: content[:-1024] + bytes(512) + content[-512:],
    "all zeros": lambda content, _: bytes(len(content)),
    "one bit": lambda content, _: content[:-9] + bytes([content[-9] ^ 1]) + content[-8:],
    "truncated": lambda content, _: content[:-100],
    "empty": lambda *_: b"",
    "swapped": lambda _, other: other,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_compiled_again_and_replaced(compilations, folder, damage):
    both_totals()
    paths = list(folder.iterdir())
    first, second = (path.read_bytes() for path in paths)
    paths[0].write_bytes(DAMAGE[damage](first, second))
    paths[1].write_bytes(DAMAGE[damage](second, first))
    assert both_totals() == both_totals() == (9, 45)
    assert compilations.call_count == 4


def test_a_failed_write_leaves_nothing_behind(compilations, folder):
    assert total(None) == 9
    with mock.patch("os.replace", side_effect=OSError("no space left")):
        assert total(np.full(9, 5)) == 45
    assert len(list(folder.iterdir())) == 1
    assert both_totals() == (9, 45)
    assert compilations.call_count == 3


def test_writers_at_once_do_not_mix_signatures(folder):
    keys = [cache.key_for("kernel", [name], loading.host()) for name in ("none", "int")]

    def write_and_read(turn):
        key, code = keys[turn % 2], bytes([turn % 2]) * 100_000
        cache.write(key, code)
        return cache.read(key) == code

    with ThreadPoolExecutor(8) as writers:
        assert all(writers.map(write_and_read, range(64)))
    assert len(list(folder.iterdir())) == 2


def test_a_read_only_folder_is_read(compilations, folder):
    total(None)
    # Permissions would not stop root.
    refuse = mock.Mock(side_effect=PermissionError)
    with mock.patch.multiple(os, open=refuse, utime=refuse, unlink=refuse):
        assert both_totals() == (9, 45)
    assert (compilations.call_count, len(list(folder.iterdir()))) == (2, 1)


@pytest.mark.parametrize("home", [{"return_value": Path(__file__)}, {"side_effect": RuntimeError}])
def test_a_home_that_is_missing_or_cannot_be_written(compilations, monkeypatch, home):
    for name in ("CROSSTALLY_CACHE_DIR", "NUMBA_CACHE_DIR", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    with mock.patch.object(Path, "home", **home):
        assert both_totals() == (9, 45)


def test_the_choice_of_folder(compilations, monkeypatch, tmp_path):
    places = {
        "CROSSTALLY_CACHE_DIR": ".",
        "NUMBA_CACHE_DIR": "crosstally",
        "XDG_CACHE_HOME": "crosstally",
        "USERPROFILE" if os.name == "nt" else "HOME": ".cache/crosstally",
    }
    for name in places:
        monkeypatch.setenv(name, str(tmp_path / name))
    for name, inside in places.items():
        total(None)
        assert len(list((tmp_path / name / inside).iterdir())) == 1
        monkeypatch.delenv(name)


@pytest.mark.skipif(os.name != "posix", reason="needs permission bits")
def test_a_file_that_others_can_write_is_not_run(compilations, folder):
    total(None)
    next(folder.iterdir()).chmod(0o666)
    assert (total(None), total(None), compilations.call_count) == (9, 9, 2)


def test_only_our_files_that_are_long_unused_are_pruned(folder):
    used, unused, new = (cache.key_for(name, [], loading.host()) for name in "abc")
    cache.write(used, b"used")
    cache.write(unused, b"unused")
    (folder / "notes.txt").touch()
    for path in folder.iterdir():
        os.utime(path, (time.time() - 31 * 24 * 3600,) * 2)
    cache.read(used)
    cache._prune.cache_clear()
    cache.write(new, b"new")
    assert [cache.read(key) for key in (used, unused, new)] == [b"used", None, b"new"]
    assert (folder / "notes.txt").exists()


def test_another_processor_has_another_key():
    host = loading.host()
    targets = [host, *(host._replace(**{field: "other"}) for field in host._fields)]
    assert len({cache.key_for("kernel", [], target) for target in targets}) == 4


def test_a_change_to_instructions_alone(tmp_path):
    package = tmp_path / "crosstally"
    shutil.copytree(Path(ct.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    instructions = package / "_kernels" / "instructions.py"
    original, changed = instructions.read_text(), tmp_path / "changed.py"
    changed.write_text(
        original.replace('"uint64", _emit_word', '"uint64", lambda ir, *_: ir.IntType(64)(0)')
    )

    before, has_numba = python(COMPILED + HASH, env=environment).split()
    assert has_numba == "True"
    assert python(COMPILED + HASH, env=environment).split() == [before, "False"]
    # A process that imported the old source must not store its code as that of the new one.
    upgrade = "import shutil, crosstally._kernels.lookup; shutil.copy(*sys.argv[1:])"
    during = python(COMPILED + upgrade + HASH, changed, instructions, env=environment)
    assert during.split()[0] == before
    assert python(COMPILED + HASH, env=environment).split()[0] != before


def test_bounds_checks_are_not_bypassed_by_the_cache():
    code = """
from crosstally._kernels.ratings import add_looked_up
try:
    add_looked_up(np.arange(9)[:2], np.array([5]), np.zeros(1, np.int64))
except IndexError as error:
    print(error)
"""
    assert python(COMPILED + code, env=os.environ | {"NUMBA_BOUNDSCHECK": "0"}) == ""
    assert "add_looked_up" in python(COMPILED + code, env=os.environ | {"NUMBA_BOUNDSCHECK": "1"})


def test_every_kernel_is_among_the_files_that_the_cache_watches():
    package = Path(ct.__file__).parent
    declaring = {
        path.parent for path in package.rglob("*.py") if "@kernel\n" in path.read_text("utf-8")
    }
    assert declaring == {package / "_kernels"}


def test_an_entry_point_takes_only_its_own_signature():
    def first(values, options):
        return values[1] * options[0]

    ones = np.arange(1, 4)
    arguments = (ones, (2, None))
    code = compiling.compile_object(first, signature_of(arguments), loading.host())
    entry_point = loading.load(code)
    assert entry_point(*arguments) == entry_point(read_only(ones), (np.uint8(2), None)) == 4
    arrays = [ones.astype(other) for other in ("i4", "u8", "f8", "m8[s]")]
    arrays += [strided(ones), big_endian(ones), ones[None], [1, 2, 3], None]
    options = [(2.0, None), (True, None), (2, 0), (2,), (2, None, None), [2, None], 2]
    others = [(array, (2, None)) for array in arrays] + [(ones, other) for other in options]
    for other in [*others, (), (ones,), (*arguments, 1)]:
        assert entry_point(*other) is NotImplemented
    with pytest.raises(OverflowError):
        entry_point(ones, (2**63, None))


def test_results_keep_their_types():
    @kernel
    def echo(matrix, flag, number):
        return not flag, np.int8(-3), matrix[1, 0], (number, np.float32(0.5)), (flag, flag)

    matrix = np.array([[0, 2**64 - 1], [1, 2]], np.uint64).T
    expected = (False, -3, 2**64 - 1, (0.1, 0.5), (True, True))
    assert repr(echo(matrix, np.True_, 0.1)) == repr(expected)
    with pytest.raises(TypeError, match="cannot take an array of"):
        echo(big_endian(matrix), True, 0.1)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda values: np.zeros(len(values))[0], "NRT"),
        (lambda values: values, "returns nothing, a scalar"),
        (lambda values: LARGE_TABLE[values[0]], "needs Numba's runtime"),
        (lambda values: print(values[0]), "needs Numba's runtime"),
    ],
)
def test_a_kernel_that_needs_the_runtime_does_not_compile(folder, function, message):
    with pytest.raises(Exception, match=message):
        kernel(function)(np.arange(2))
    assert not folder.exists()


def test_a_kernel_releases_the_gil():
    @kernel
    def count_until_stopped(state, stop):
        # The arrays might overlap, so the flag is read again after each store.
        while not stop[0] and state[0] < 10**11:
            state[0] += 1

    state, stop = np.zeros(1, np.int64), np.zeros(1, np.int64)
    thread = threading.Thread(target=count_until_stopped, args=(state, stop))
    thread.start()
    while thread.is_alive() and not state[0]:
        time.sleep(0.001)
    stop[0] = 1
    thread.join()
    assert 0 < state[0] < 10**11


def test_a_kernel_is_pickled_by_name():
    assert isinstance(counting._count_by, Kernel)
    assert pickle.loads(pickle.dumps(counting._count_by)) is counting._count_by


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_fork_while_another_thread_compiles():
    code = """
import os, signal, threading, time
from crosstally._kernels.counting import count_by
signal.alarm(200)
threading.Thread(target=count_by, args=(np.arange(3), 3)).start()
while "numba" not in sys.modules:
    time.sleep(0.001)
if os.fork() == 0:
    signal.alarm(200)
    os._exit(count_by(np.zeros(7, np.int8), 1)[0])
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert python(COMPILED + code) == "7"

"""Output files never take the place of other files, and appear whole or not at all."""

import signal
import stat
import subprocess
import sys

import pytest
from support import command

import crosstally as ct

LOG = "id,old,new\n1,1,0\n2,0,1\n3,1,1\n"
FLAGS = ("--id", "id", "--value", "old,new", "--baseline", "old")
OUTPUTS = ("--save", "--html", "--changes")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("flag", OUTPUTS)
def test_a_refused_output_leaves_every_file_as_it_was(flag, write, tmp_path):
    log, other = write(LOG), write(LOG, "other.csv")
    rest = [x for name in OUTPUTS if name != flag for x in (name, tmp_path / name.strip("-"))]
    before = contents(tmp_path)
    for target in (other, log, rest[1], tmp_path / "no" / "folder"):
        assert command("compare", log, *FLAGS, *rest, flag, target).exit_code == 2
        assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("flag", "name"),
    [("--save", "out"), ("--html", "out")]
    + [("--changes", f"out.{ending}") for ending in ("csv", "json", "jsonl")],
)
def test_only_output_of_the_same_kind_is_replaced(flag, name, write, tmp_path):
    run, target = ("compare", write(LOG), *FLAGS), write("", name)
    target.chmod(0o600)
    for _ in range(2):
        assert command(*run, flag, target).exit_code == 0
        assert stat.S_IMODE(target.stat().st_mode) == 0o600
    for other in set(OUTPUTS) - {flag}:
        assert "so it is not replaced" in command(*run, other, target).stderr
    target.chmod(0o400)
    assert "write-protected" in command(*run, flag, target).stderr


def test_python_callers_replace_no_other_file(write):
    page = write("<!doctype html><title>Notes</title>", "notes.html")
    for save in (ct.score({"x": [1, 0]}, value="x").to_html, ct.Confusion().update([1], [1]).save):
        with pytest.raises(ct.InputError, match="so it is not replaced"):
            save(page)
    assert page.read_text().endswith("Notes</title>")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_during_a_save_leaves_no_draft(number, tmp_path):
    code = (
        "import os, signal; from crosstally._destinations import write_atomically\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"os.fsync = lambda _: signal.raise_signal({number:d})\n"
        f"write_atomically({str(tmp_path / 'out')!r}, b'data', 'tally')"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, timeout=240)
    assert (done.returncode, contents(tmp_path)) == (-number, {})

"""Measurements that need a process of their own."""

import json
import os
import subprocess
import sys
import tempfile
from typing import NamedTuple

# The kernel's own record of this process's peak, which no sampling can miss.
_PRELUDE = """
import json, sys, time
def megabytes(field):
    line = next(line for line in open("/proc/self/status") if line.startswith(field))
    return int(line.split()[1]) * 1024 / 1e6
def forget_peak():
    with open("/proc/self/clear_refs", "w") as file:
        file.write("5")
    return megabytes("VmRSS")
def peak():
    return megabytes("VmHWM")
def report(**values):
    print(json.dumps(values))
"""
_COMMAND = """
start = time.perf_counter()
from crosstally._cli.app import main
try:
    main()
except SystemExit as ended:
    assert not ended.code
report(seconds=time.perf_counter() - start, peak=peak())
"""
# A child's peak starts from its parent's size, so a small process must be the parent.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.executable, sys.argv[1:], os.environ), 0)
print(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Run(NamedTuple):
    output: str
    seconds: float
    peak: float  # In megabytes.


def run_python(*arguments):
    """A new Python, from its start to its exit, with an empty kernel cache."""
    command = [sys.executable, "-S", "-c", _LAUNCHER, sys.executable, *map(str, arguments)]
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"CROSSTALLY_CACHE_DIR": cache}
        printed = subprocess.check_output(command, env=environment, text=True)
    output, _, last_line = printed.rstrip().rpartition("\n")
    return Run(output, *map(float, last_line.split()))


def measure(code, *arguments, **options):
    """Run code that ends by calling `report`, and return what it reported."""
    return json.loads(_output(code, arguments, options).splitlines()[-1])


def measure_command(*arguments):
    """The `seconds`, imports included, and `peak` of a crosstally command, and its JSON."""
    output, _, found = _output(_COMMAND, [*arguments, "--format=json"], {}).rpartition(b"\n{")
    return json.loads(b"{" + found), json.loads(output)


def _output(code, arguments, options):
    command = [sys.executable, "-c", _PRELUDE + code, *map(str, arguments)]
    return subprocess.run(command, stdout=subprocess.PIPE, check=True, **options).stdout

"""Measurements that need a process of their own."""

import json
import subprocess
import sys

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

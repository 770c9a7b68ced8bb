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


def measure(code, *arguments, **options):
    """Run code that ends by calling `report`, and return what it reported."""
    command = [sys.executable, "-c", _PRELUDE + code, *map(str, arguments)]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=True, **options)
    return json.loads(done.stdout.splitlines()[-1])

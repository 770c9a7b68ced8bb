"""Compile the common signatures into the package: `python -m crosstally._kernels.building`.

The build of a wheel runs this. It keeps what is up to date, and deletes what is not.
"""

import importlib
import json
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from crosstally._kernels import cache, prebuilt
from crosstally._kernels.loading import Target, host
from crosstally._kernels.signatures import Signature

# A line has a kernel's module and name, and a signature in JSON. `nox -s signatures` writes it.
COMMON_SIGNATURES = Path(__file__).with_name("common_signatures.txt")
_MOST_WORKERS = 4  # For each variant. Each takes seconds and some 300 MB to start.


def common_signatures() -> list[tuple[str, Signature]]:
    lines = (line.split(" ", 1) for line in COMMON_SIGNATURES.read_text().splitlines())
    return [(f"{__package__}.{name}", json.loads(signature)) for name, signature in lines]


def build() -> None:
    # The package's code must not depend on settings that the builder happens to have.
    for variable in [x for x in os.environ if x.startswith("NUMBA_")]:
        del os.environ[variable]
    prebuilt.FOLDER.mkdir(exist_ok=True)
    variants, signatures = prebuilt.variants(host().triple), common_signatures()
    wanted = {_path(*entry, variant) for entry in signatures for variant in variants}
    for path in set(prebuilt.FOLDER.iterdir()) - wanted:
        path.unlink(missing_ok=True)

    # Numba compiles for one target in a process, so each variant has processes of its own.
    workers = min(max((os.cpu_count() or 1) // len(variants), 1), _MOST_WORKERS)
    missing = {
        variant: [entry for entry in signatures if prebuilt.read(*entry, variant) is None]
        for variant in variants
    }
    tasks = [
        (entries[first::workers], variant)
        for variant, entries in missing.items()
        for first in range(min(workers, len(entries)))
    ]
    if tasks:
        context = multiprocessing.get_context("spawn")
        with ProcessPoolExecutor(len(tasks), context, max_tasks_per_child=1) as pool:
            for future in [pool.submit(_compile, *task) for task in tasks]:
                future.result()


def _path(kernel: str, signature: Signature, variant: Target) -> Path:
    return prebuilt.FOLDER / cache.file_name(_key(kernel, signature, variant))


def _key(kernel: str, signature: Signature, variant: Target) -> bytes:
    if (key := prebuilt.key_for(kernel, signature, variant)) is None:
        raise OSError("the kernels' source cannot be read, or changed during the build")
    return key


def _compile(entries: list[tuple[str, Signature]], variant: Target) -> None:
    # A key includes the NUMBA_ variables, so the keys must be made before those are set.
    keys = [_key(*entry, variant) for entry in entries]
    os.environ.update(NUMBA_CPU_NAME=variant.cpu, NUMBA_CPU_FEATURES=variant.features)
    from crosstally._kernels.compiling import compile_object

    for (kernel, signature), key in zip(entries, keys, strict=True):
        module, _, name = kernel.rpartition(".")
        function = getattr(importlib.import_module(module), name).function
        code = compile_object(function, signature, variant)
        (prebuilt.FOLDER / cache.file_name(key)).write_bytes(cache.packed(key, code))


if __name__ == "__main__":
    build()

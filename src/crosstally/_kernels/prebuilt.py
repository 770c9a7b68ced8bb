"""Find the machine code that was built with the package, for the best variant that this CPU runs.

The files have the cache's format, so a damaged or outdated one is a miss. `building.py` makes them.
"""

import functools
from pathlib import Path

from crosstally._kernels import cache
from crosstally._kernels.loading import Target, host
from crosstally._kernels.signatures import Signature

FOLDER = Path(__file__).parent / "machine_code"
# What LLVM may use at the level x86-64-v3, which most processors since 2015 have.
_X86_VECTOR_FEATURES = (
    "+avx,+avx2,+bmi,+bmi2,+cx16,+f16c,+fma,+lzcnt,+movbe,+popcnt,+sahf,+sse3,+sse4.1,+sse4.2,"
    "+ssse3,+xsave"
)


def variants(triple: str) -> list[Target]:
    """The targets for an architecture, fastest first. The last runs on all its processors."""
    if triple.startswith("x86_64"):
        return [Target(triple, "x86-64-v3", _X86_VECTOR_FEATURES), Target(triple, "x86-64", "")]
    return [Target(triple, "generic", "")]  # On 64-bit ARM, that has vector instructions already.


@functools.cache
def variant_for(processor: Target) -> Target:
    available = set(processor.features.split(","))
    *vectorised, baseline = variants(processor.triple)
    return next((x for x in vectorised if available >= set(x.features.split(","))), baseline)


def key_for(kernel: str, signature: Signature, variant: Target) -> bytes | None:
    """None if the kernels' source has changed since it was imported."""
    # A wheel is for one system already, and the triple has a version that may not be the builder's.
    architecture = variant.triple.partition("-")[0]
    return cache.portable_key(kernel, signature, (architecture, variant.cpu))


def read(kernel: str, signature: Signature, variant: Target | None = None) -> bytes | None:
    if (key := key_for(kernel, signature, variant or variant_for(host()))) is None:
        return None
    try:
        return cache.unpacked(key, (FOLDER / cache.file_name(key)).read_bytes())
    except OSError:
        return None

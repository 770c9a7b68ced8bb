"""`sklearn.metrics.cluster`: our functions, and scikit-learn's own for every other name."""

import typing as _typing

from crosstally.metrics import _peer

_OURS = tuple(
    name
    for name, function in _peer.ours().items()
    if function.__module__.endswith(("_centroids", "_partitions", "_silhouette"))
)


def __getattr__(name: str) -> _typing.Any:
    return _peer.ours()[name] if name in _OURS else _peer.resolve("sklearn.metrics.cluster", name)

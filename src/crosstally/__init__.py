"""Fast, exact agreement and clustering metrics for arrays, streams and very large logs."""

import importlib as _importlib
import typing as _typing

from crosstally._errors import InputError, InputWarning, UndefinedMetricWarning
from crosstally._version import __version__ as __version__

if _typing.TYPE_CHECKING:
    from crosstally._api.agreement import (
        accuracy,
        balanced_accuracy,
        kappa,
        sensitivity,
        specificity,
    )
    from crosstally._api.clustering import Centroids, Scatter, davies_bouldin
    from crosstally._api.confusion import Confusion
    from crosstally._api.logs import clusters, compare, merge, raters, score
    from crosstally._api.matching import ClusterMatch, cluster_kappa
    from crosstally._api.ratings import fleiss_kappa, gwet_ac, krippendorff_alpha
    from crosstally._api.results import Results
    from crosstally._api.saved import LogTally, load

__all__ = [
    "Centroids",
    "ClusterMatch",
    "Confusion",
    "InputError",
    "InputWarning",
    "LogTally",
    "Results",
    "Scatter",
    "UndefinedMetricWarning",
    "accuracy",
    "balanced_accuracy",
    "cluster_kappa",
    "clusters",
    "compare",
    "davies_bouldin",
    "fleiss_kappa",
    "gwet_ac",
    "kappa",
    "krippendorff_alpha",
    "load",
    "merge",
    "raters",
    "score",
    "sensitivity",
    "specificity",
]

# Names load on first use, so that `--help` needs no Numba and `kappa` no pyarrow.
_NAMES_BY_MODULE = {
    "agreement": ("accuracy", "balanced_accuracy", "kappa", "sensitivity", "specificity"),
    "clustering": ("Centroids", "Scatter", "davies_bouldin"),
    "matching": ("ClusterMatch", "cluster_kappa"),
    "confusion": ("Confusion",),
    "logs": ("clusters", "compare", "merge", "raters", "score"),
    "ratings": ("fleiss_kappa", "gwet_ac", "krippendorff_alpha"),
    "saved": ("LogTally", "load"),
    "results": ("Results",),
}

if not _typing.TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name == "metrics":
            return _importlib.import_module(f"{__name__}.metrics")
        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                globals()[name] = getattr(
                    _importlib.import_module(f"{__name__}._api.{module}"), name
                )
                return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]

"""`sklearn.metrics.pairwise`. Every name is scikit-learn's own."""

import functools as _functools

from crosstally.metrics._peer import resolve as _resolve

__getattr__ = _functools.partial(_resolve, "sklearn.metrics.pairwise")

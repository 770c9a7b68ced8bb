"""The mutual information that two partitions share by chance."""

import numpy as np

from crosstally._arrays import Integers
from crosstally._kernels.jit import kernel

_NEGLIGIBLE = 1e-20


@kernel
def expected_information(
    sizes_a: Integers, times_a: Integers, sizes_b: Integers, times_b: Integers, n: float
) -> float:
    """The expected mutual information of two random partitions of `n` rows.

    `sizes_a` holds one partition's distinct cluster sizes, and `times_a` the number of clusters of
    each size. The overlap of two clusters is hypergeometric. Its probabilities come from their
    ratios, outwards from the mode until they are negligible, so no factorial is ever taken.
    """
    expected = 0.0
    for i in range(len(sizes_a)):
        for j in range(len(sizes_b)):
            a, b = float(sizes_a[i]), float(sizes_b[j])
            mode = np.floor((a + 1) * (b + 1) / (n + 2))
            mass = information = 0.0
            for step in (1, -1):
                overlap, odds = mode, 1.0
                while odds > _NEGLIGIBLE:
                    if step == 1 or overlap != mode:
                        mass += odds
                        if overlap:
                            information += odds * overlap * np.log(n * overlap / (a * b))
                    rest = n - a - b + overlap
                    if step == 1:
                        odds *= (a - overlap) * (b - overlap) / ((overlap + 1) * (rest + 1))
                    else:
                        odds *= overlap * rest / ((a - overlap + 1) * (b - overlap + 1))
                    overlap += step
            expected += times_a[i] * times_b[j] * information / mass
    return float(expected / n)

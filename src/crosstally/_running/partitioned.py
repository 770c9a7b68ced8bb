"""Tally Dask arrays and Series, a partition at a time."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

from crosstally._encoding.columns import library_of
from crosstally._errors import InputError
from crosstally._running.distributed import map_and_merge


def is_partitioned(*inputs: Any) -> bool:
    return any(hasattr(values, "__dask_graph__") for values in inputs)


def tally_partitions(
    work: Callable[..., Any], inputs: Sequence[Any], merge: Callable[[list[Any]], Any]
) -> Any:
    """Tally Dask arrays, Series or frames that have the same rows. An input may be None."""
    lead = next(values for values in inputs if is_partitioned(values))
    columns = [_partitions(values, lead) for values in inputs if values is not None]
    if len(set(map(len, columns))) > 1:
        raise InputError("The Dask inputs must be split into the same partitions of rows.")
    numbered = [(at, *parts) for at, parts in enumerate(zip(*columns, strict=True))]
    return map_and_merge(functools.partial(_on_partition, work), numbered, merge)


def _partitions(values: Any, lead: Any) -> list[Any]:
    """Split an input into the same partitions of rows as the Dask input `lead`."""
    row_chunks = getattr(lead, "chunks", [[math.nan]])[0]
    is_known = not math.isnan(sum(row_chunks))
    if not is_partitioned(values):
        if not is_known or len(values) != sum(row_chunks):
            raise InputError(
                "An input beside a Dask one must be Dask too, or have its known length."
            )
        ends = list(itertools.accumulate(row_chunks))
        rows = values.iloc if library_of(values) == "pandas" else values
        return [rows[end - size : end] for size, end in zip(row_chunks, ends, strict=True)]
    if hasattr(values, "chunks"):
        chunks: dict[int, Any] = dict.fromkeys(range(1, values.ndim), -1)
        if is_known and values.shape[0] == sum(row_chunks):
            chunks[0] = row_chunks
        return list(values.rechunk(chunks).to_delayed(optimize_graph=False).ravel())
    # Optimised one by one, two columns of a frame would each compute its partitions.
    return list(values.to_delayed(optimize_graph=False))


def _on_partition(work: Callable[..., Any], number: int, *parts: Any) -> Any:
    try:
        return work(*parts)
    except InputError as error:
        raise InputError(f"In partition {number}: {error}") from None

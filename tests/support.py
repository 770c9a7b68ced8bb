"""What several test files share."""

import contextlib
import io
import json
import math
import os
import subprocess
import sys
import types
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import strategies as st

import crosstally as ct
from crosstally._cli.app import main

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"

# Sizes at which a few rows reach what normally takes millions: many slices on the pool, several
# blocks and tiles, tables that must grow, and merges in mid-stream.
SMALL_SIZES = {
    "_running.arrays._SLICE_ROWS": 5,
    "_running.arrays._DIRECT_SLICE_BYTES": 56,
    "_results.rows._CHUNK_ROWS": 40,
    "_kernels.interning._FIRST_TABLE_BITS": 1,
    "_kernels.interning._GROWTH_BITS": 1,
    "_kernels.separation._TILE": 2,
    "_encoding.columns._FEW_OBJECTS": 1,
    "_encoding.cells._FEW_TEXTS": 0,
    "_sources.text.delimited._BLOCK_BYTES": 24,
    "_sources.text.delimited._HEAD_BYTES": 150,
    "_sources.text.json_lines._BLOCK_BYTES": 60,
    "_sources.text.json_lines._HEAD_BYTES": 60,
    "_commands.clusters.passes.KEPT_BYTES": 40,
    "_running.arrays._FEW_CLASSES": 2,
    "_sources.parquet._PIECE_ROWS": 4,
    "_sources.parts._LONGEST_BATCH": 3,
    "_tallies.running._MOST_WAITING": 3,
    "_tallies.moments._MANY_CELLS": 2,
    "_kinds.run_matrix._CELLS_AT_ONCE": 3,
    "_kinds.run_moments._VALUES_AT_ONCE": 8,
    "_results.exact._MANY_CASES": 1,
    "_kernels.numbering._MANY_CODES": 3,
    "_kernels.counting._MANY_PLACES": 3,
    "_kernels.ranking._TASK_ROWS": 3,
    "_results.delta_method._CELLS_AT_ONCE": 3,
    "_kernels.ranking._SHORT_SIDE": 0,
    "_kernels.losses._SLICE_VALUES": 1,
    "_kernels.distances._TILE": 4,
    "_kernels.distances._RUN": 3,
    "_kernels.distances._TASK_PAIRS": 1,
}
SPARSE_SIZES = {
    "_kernels.numbering._DENSE_PLACES_PER_ROW": 0,
    "_kernels.numbering._WIDEST_KEY": 4,
    "_kernels.counting.count_in_window": lambda *_: None,
    "_tallies.centroids._SPARE_PLACES": 0,
}
PATHS = {
    "usual": {},
    "threaded": SMALL_SIZES,
    "sparse": SMALL_SIZES | SPARSE_SIZES,
}
paths = st.sampled_from(list(PATHS))


@contextlib.contextmanager
def on_path(name):
    with contextlib.ExitStack() as stack:
        for target, size in PATHS[name].items():
            stack.enter_context(mock.patch(f"crosstally.{target}", size))
        stack.enter_context(mock.patch.dict(os.environ, CROSSTALLY_NUM_THREADS="3"))
        yield


def strided(values):
    return np.repeat(np.array(values), 2, axis=0)[::2]


def read_only(values):
    array = np.array(values)
    array.flags.writeable = False
    return array


def big_endian(values):
    array = np.array(values)
    return array.astype(array.dtype.newbyteorder(">"))


def chunked(values):
    array = pa.array([values[0], *values])[1:]
    return pa.chunked_array([array[:2], array[2:]])


CONTAINERS = {
    "list": list,
    "numpy": np.array,
    "objects": lambda values: np.array(values, object),
    "strided": strided,
    "read-only": read_only,
    "big-endian": big_endian,
    "pandas": lambda values: pd.Series(values, index=range(len(values), 0, -1)),
    "nullable": lambda values: pd.Series(values).convert_dtypes(),
    "categorical": lambda values: pd.Categorical(values, list(dict.fromkeys(values))),
    "polars": pl.Series,
    "arrow": chunked,
    "dictionary": lambda values: pa.array(values).dictionary_encode(),
}
containers = st.sampled_from(list(CONTAINERS)).map(CONTAINERS.get)


def assert_close(found, expected, tolerance=1e-12):
    """`expected` is None where the figure is undefined."""
    if expected is None:
        assert found is None or math.isnan(found)
    else:
        assert found == pytest.approx(float(expected), rel=tolerance, abs=tolerance)


@contextlib.contextmanager
def undefined_allowed():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ct.UndefinedMetricWarning)
        yield caught


def reference(name):
    path = SHARED / "reference" / name
    if not path.exists():
        pytest.skip("the reference figures are not beside this checkout")
    return json.loads(path.read_text())


def command(*arguments, stdin=None):
    """Run the command in this process."""
    sent = stdin.encode() if isinstance(stdin, str) else stdin or b""
    streams = {"stdout": io.StringIO(), "stderr": io.StringIO()}
    given = {
        "argv": ["crosstally", *map(str, arguments)],
        "stdin": io.TextIOWrapper(io.BytesIO(sent)),
    }
    with mock.patch.multiple(sys, **streams, **given), pytest.raises(SystemExit) as ended:
        main()
    printed = {name: stream.getvalue() for name, stream in streams.items()}
    return types.SimpleNamespace(exit_code=ended.value.code, **printed)


def command_json(*arguments, status=0, stdin=None):
    done = command(*arguments, "--format", "json", stdin=stdin)
    assert done.exit_code == status, done.stderr
    return json.loads(done.stdout)


def python(code, *arguments, **options):
    """Run code in a new process, and return what it prints."""
    arguments = [sys.executable, "-c", code, *map(str, arguments)]
    done = subprocess.run(arguments, capture_output=True, text=True, timeout=240, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def pick(rows, metric, **wanted):
    """The one result row that fits. Keys that are not given must be null."""
    rows = rows.to_dicts() if isinstance(rows, ct.Results) else rows
    wanted = {"metric": metric, "label": None, "summary": None, "versus": None} | wanted
    [row] = [row for row in rows if wanted.items() <= row.items()]
    return row


def assert_same_results(found, expected, tolerance=1e-10):
    """But for the order in which floats were added."""
    assert (found.rows, found.passed) == (expected.rows, expected.passed)
    for row, other in zip(found.to_dicts(), expected.to_dicts(), strict=True):
        for field in ("value", "low", "high"):
            assert_close(row.pop(field), other.pop(field), tolerance)
        assert row == other

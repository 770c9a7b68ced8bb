"""Synthetic logs with known answers, in a temporary folder."""

import atexit
import functools
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from racing import kappa_of, labels

MILLION = 1_000_000
FORMATS = {"csv": "CSV", "jsonl": "JSON Lines", "parquet": "Parquet"}
FOLDER = Path(tempfile.mkdtemp(prefix="crosstally-benchmark-"))
atexit.register(shutil.rmtree, FOLDER, ignore_errors=True)


@functools.lru_cache(1)
def responses(rows, groups, seed=0):
    """A table of five columns, and the counts of its groups, truth and predictions."""
    random = np.random.default_rng(seed + 1)
    human, model = labels(rows, 3, seed=seed)
    group = random.permutation(rows) % groups
    table = pa.table(
        {
            "id": np.arange(rows),
            "item": pa.array([f"item_{at}" for at in range(groups)]).take(group),
            "human": human,
            "model": model,
            "confidence": random.random(rows).round(3),
        }
    )
    return table, np.bincount(group * 9 + human * 3 + model, minlength=9 * groups).reshape(-1, 3, 3)


def answer_of(counts):
    """The mean of the groups' kappas, and the pooled kappa."""
    n = counts.sum(axis=(1, 2))
    chance = (counts.sum(axis=1) * counts.sum(axis=2)).sum(axis=1) / n**2
    kappas = (np.trace(counts, axis1=1, axis2=2) / n - chance) / (1 - chance)
    return kappas.mean(), kappa_of(counts.sum(axis=0))


def write_log(table, name, copies=1):
    """The table's rows, over and over, in the format that the name gives."""
    path = FOLDER / name
    if path.suffix == ".parquet":
        with pq.ParquetWriter(path, table.schema) as writer:
            for _ in range(copies):
                writer.write_table(table)
        return str(path)
    with open(path, "wb") as file:
        if path.suffix == ".csv":
            file.write(",".join(table.column_names).encode() + b"\n")
            sink = pa.BufferOutputStream()
            options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
            pyarrow.csv.write_csv(table, sink, options)
            text = sink.getvalue()
        else:
            text = table.to_pandas().to_json(orient="records", lines=True).encode()
        for _ in range(copies):
            file.write(text)
    return str(path)

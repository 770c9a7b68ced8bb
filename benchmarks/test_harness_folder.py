"""`compare` on a harness's folder with no flags, beside scripts that compute only the means."""

import json
import os

import numpy as np
from logfiles import FOLDER
from processes import run_python
from test_commands import beside_scripts

MODELS, TASKS, SAMPLES = 20, 50, 1000
TIME = "2025-01-01T10-00-00.000000"
SCRIPTS = {
    "DuckDB": """
import sys, duckdb
rows = f"read_ndjson('{sys.argv[1]}', columns={{acc: 'DOUBLE'}}, filename=true)"
print(sum(x for [x] in duckdb.sql(f"select avg(acc) from {rows} group by filename").fetchall()))
""",
    "Polars": """
import sys, polars as pl
rows = pl.scan_ndjson(sys.argv[1], schema={"acc": pl.Float64}, include_file_paths="file")
print(rows.group_by("file").mean().collect(engine="streaming")["acc"].sum())
""",
}


def write_folder():
    """As lm-evaluation-harness writes it. A model's tasks are links to one file, to save room."""
    random, tasks, means = np.random.default_rng(0), [f"task_{x}" for x in range(TASKS)], []
    text = 'the model said "x = 3" so\nthat is one of many longer answers. ' * 14
    for model in range(MODELS):
        (folder := FOLDER / "harness" / f"model-{model}").mkdir(parents=True)
        scores = (random.random(SAMPLES) < 0.4 + model / 50).astype(float)
        first, *others = (folder / f"samples_{task}_{TIME}.jsonl" for task in tasks)
        with open(first, "w") as file:
            for at, score in enumerate(scores):
                row = {"doc_id": at, "doc": {"question": text}, "arguments": [{"prompt": text}]}
                row |= {"resps": [[text]], "filter": "none", "doc_hash": f"{at:064x}", "acc": score}
                print(json.dumps(row), file=file)
        for path in others:
            os.link(first, path)
        header = {
            "results": {"acc,none": scores.mean()},
            "configs": {"metric_list": [{"metric": "acc"}]},
            "n-shot": 0,
            "n-samples": {"effective": SAMPLES},
        }
        results = {key: dict.fromkeys(tasks, entry) for key, entry in header.items()}
        results["model_name"] = folder.name
        (folder / f"results_{TIME}.json").write_text(json.dumps(results))
        means.append(scores.mean())
    return FOLDER / "harness", means


def test_folder(record):
    folder, means = write_folder()
    runs = {name: [] for name in ("crosstally", *SCRIPTS)}
    for _ in range(3):
        runs["crosstally"].append(run := run_python("-m", "crosstally", "compare", folder))
        assert all(f"{mean:.3f} [" in run.output for mean in means)
        for name, script in SCRIPTS.items():
            runs[name].append(run := run_python("-c", script, f"{folder}/*/samples_*.jsonl"))
            assert np.isclose(float(run.output.split()[-1]), TASKS * sum(means))
    record("harness", beside_scripts(runs))

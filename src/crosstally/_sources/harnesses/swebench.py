"""SWE-bench's reports, MODEL.RUN_ID.json, which list the instances by outcome."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from crosstally._errors import InputError
from crosstally._sources.harnesses.evaluation import Evaluation, Samples, read_json
from crosstally._sources.harnesses.result_files import (
    expecting_layout,
    has_leading_keys,
    modification_time,
)

OUTCOME_VALUES = {"resolved": 1.0, "unresolved": 0.0, "empty_patch": 0.0, "error": np.nan}


def evaluations(files: Sequence[Path]) -> list[Evaluation]:
    return [
        _evaluation(path)
        for path in files
        if path.suffix == ".json"
        and has_leading_keys(path, "total_instances", "resolved_instances")
    ]


def _evaluation(path: Path) -> Evaluation:
    with expecting_layout(path, "SWE-bench"):
        total = int(read_json(path)["total_instances"])
    return Evaluation(
        path=path,
        model=_model(path),
        task="swebench",
        time=modification_time(path),
        metrics=["resolved"],
        read=lambda metric: _samples(path),
        # A report does not name its dataset, but Lite, Verified and the full set differ in size.
        arguments={"instances": total},
    )


def _model(path: Path) -> str:
    """Both parts of the name may hold dots. The run's logs, if they were kept, settle the split."""
    parts = path.stem.split(".")
    for length in range(1, len(parts)):
        model, run_id = ".".join(parts[:length]), ".".join(parts[length:])
        if (path.parent / "logs" / "run_evaluation" / run_id / model).is_dir():
            return model
    return path.stem.rsplit(".", 1)[0]


def _samples(path: Path) -> Samples:
    report = read_json(path)
    ids: list[str] = []
    values: list[float] = []
    with expecting_layout(path, "SWE-bench"):
        for outcome, value in OUTCOME_VALUES.items():
            listed = [str(instance) for instance in report.get(f"{outcome}_ids", [])]
            count = int(report.get(f"{outcome}_instances", 0))
            if len(listed) != count:
                raise InputError(
                    f"{path} counts {count} in {outcome}_instances but lists {len(listed)} in "
                    f"{outcome}_ids. Run SWE-bench's evaluation again to write a whole report."
                )
            ids += listed
            values += [value] * count
        absent_ids = [str(instance) for instance in report.get("incomplete_ids", [])]
        total = int(report["total_instances"])
    n_listed, n_distinct = len(ids) + len(absent_ids), len({*ids, *absent_ids})
    if not n_listed == n_distinct == total:
        raise InputError(
            f"{path} counts {total} instances but lists {n_listed} outcomes for {n_distinct} "
            "instances. Run SWE-bench's evaluation again to write a whole report."
        )
    return Samples(ids=ids, values=np.array(values, dtype=float), absent_ids=absent_ids)

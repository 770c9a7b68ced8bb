"""Tally runs as `score` tallies groups, with the question and the run as further group keys."""

import contextlib
import os
import pathlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from crosstally._commands.inputs import Inputs
from crosstally._commands.options import names_in, one_name
from crosstally._commands.plan import Plan
from crosstally._encoding.keys import key_texts
from crosstally._encoding.rules import WRONG
from crosstally._errors import InputError, shown
from crosstally._sources.filter import Condition, RowFilter
from crosstally._sources.partitions import Partition
from crosstally._sources.sources import Source

# The column that names a run after its file.
FILE_RUN = "(run)"
_PACKINGS = (".gz", ".gzip", ".zst", ".zstd")
# Harnesses give these names to what tells a question's rows apart.
_USUAL_REASONS = ("filter", "epoch", "sample", "seed", "attempt", "model")


@dataclass(frozen=True)
class RunKeys:
    """Which of a tally's group keys are which, and how its values are read."""

    by: tuple[str, ...]
    id: tuple[str, ...]
    run: str | None  # None if each subject is a run.
    samples: bool
    best: str

    @property
    def keys(self) -> tuple[str, ...]:
        return (*self.by, *self.id, *filter(None, [self.run]))

    def options(self) -> dict[str, Any]:
        return {"id": list(self.id), "run": self.run, "samples": self.samples, "best": self.best}

    @classmethod
    def from_saved(cls, options: Mapping[str, Any]) -> "RunKeys":
        ids, run = tuple(options["id"]), options["run"]
        by = options["by"][: len(options["by"]) - len(ids) - (run is not None)]
        return cls(tuple(by), ids, run, options["samples"], options["best"])


def plan_comparison(options: Mapping[str, Any], inputs: Inputs) -> tuple[Plan, RunKeys]:
    """The plan of a tally with no baseline, since any run can be that afterwards."""
    if options["best"] not in ("high", "low"):
        raise InputError(f"--best must be 'high' or 'low', not {shown(options['best'])}.")
    plan = Plan.from_options({**options, "baseline": None, "weight": None}, inputs.column_names)
    if options["best"] == "low":  # A missing answer must not be offered the best value, 0.
        kind = replace(plan.kind, rules=replace(plan.kind.rules, lacks=(WRONG,)))  # type: ignore[type-var]
        plan = replace(plan, kind=kind)
    ids = names_in(options["id"], "--id", inputs.column_names, required=True)
    run = one_name(options["run"], "--run")
    if run is not None and len(plan.kind.subjects) > 1:
        raise InputError(
            "With --run, name one column to score. Several columns are runs themselves."
        )
    if run in (*ids, *plan.by) or set(ids) <= set(plan.by):
        raise InputError("--run, --id and --by must name different columns.")
    if run is None and len(plan.kind.subjects) == 1 and inputs.log.origins:
        run = FILE_RUN
        names = _run_names(inputs.log)
        parts = zip(inputs.log.parts, names, strict=True)
        inputs.log.parts = [Partition(part, {run: name}, is_named=True) for part, name in parts]
    ids = tuple(name for name in ids if name not in plan.by)
    samples = bool(options["samples"]) or options["pass_at"] is not None
    layout = RunKeys(plan.by, ids, run, samples, options["best"])
    identifiers = ids if run in (None, FILE_RUN) else (*ids, str(run))
    return replace(plan, by=layout.keys, has_runs=run is not None, identifiers=identifiers), layout


def _run_names(source: Source) -> list[str]:
    """For each part, the first name in its path that tells its run from the others."""
    paths = [source.paths[log] if len(source.paths) > 1 else file for log, file in source.origins]
    steps = {path: pathlib.PurePath(os.path.abspath(path)).parts for path in paths}
    for trims in (True, False):
        names = {
            path: [*own[:-1], _stem(own[-1]) if trims and not os.path.isdir(path) else own[-1]]
            for path, own in steps.items()
        }
        if len(names) == 1:
            return [names[path][-1] for path in paths]
        columns = [
            {path: own[min(at, len(own) - 1)] for path, own in names.items()}
            for at in range(max(map(len, names.values())))
        ]
        differing = [column for column in columns if len(set(column.values())) > 1]
        # No one name may tell them all apart, as with a/x, a/y and b/x.
        joined = (
            {path: "/".join(column[path] for column in differing[:count]) for path in names}
            for count in range(2, len(differing) + 1)
        )
        for found in (*differing, *joined):
            if len(set(found.values())) == len(names):
                return [found[path] for path in paths]
    raise InputError("The same log is given twice.")


def _stem(name: str) -> str:
    stem, extension = os.path.splitext(name)
    return os.path.splitext(stem)[0] if extension.lower() in _PACKINGS else stem


def column_that_differs(source: Source, plan: Plan, key: Mapping[str, str]) -> str | None:
    """Read the log again for the rows with this key, and name a column that tells them apart."""
    conditions = [Condition(name, "=", value) for name, value in key.items()]
    row_filter = RowFilter(
        (*conditions, *(x for x in plan.row_filter.conditions if x.column not in key)),
        True,
        plan.key_rules,
    )
    cells: dict[str, list[str]] = {}
    with contextlib.suppress(InputError):  # It is only a hint.
        for part in source.parts if isinstance(source.parts, list) and source.frame is None else ():
            names = list(dict.fromkeys([*row_filter.columns, *part.names(row_filter.columns)]))
            names = [
                name for name in names if name in row_filter.columns or name not in plan.columns
            ]
            for batch in (batch for piece in part.pieces(names) for batch in piece.batches()):
                rows = row_filter.apply(batch) if batch.rows else batch
                for name in rows.columns if rows.rows else ():
                    with contextlib.suppress(InputError):
                        cells.setdefault(name, []).extend(
                            key_texts(rows.columns[name], name).to_pylist()
                        )
                if any(len(set(texts)) > 1 for texts in cells.values()):
                    return _likeliest(cells)
    return None


def _likeliest(cells: Mapping[str, Sequence[str]]) -> str:
    def oddness(name: str) -> tuple[bool, int, int]:
        return (
            name.lower() not in _USUAL_REASONS,
            -len(set(cells[name])),
            sum(map(len, cells[name])),
        )

    return min((name for name in cells if len(set(cells[name])) > 1), key=oddness)

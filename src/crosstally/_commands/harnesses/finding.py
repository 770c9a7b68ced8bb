"""Find the evaluations in each LOG, and recognise the harness that wrote them."""

import glob
import importlib
import os
from collections.abc import Sequence
from pathlib import Path

from crosstally._errors import InputError, listing, shown
from crosstally._sources.harnesses.evaluation import Evaluation

# By the name that `--harness` takes, the module in `_sources.harnesses`.
_READERS = {
    "lm-eval": "lm_eval",
    "inspect": "inspect_ai",
    "lighteval": "lighteval",
    "helm": "helm",
    "swebench": "swebench",
}
_ALIASES = {"lmevaluationharness": "lmeval", "inspectai": "inspect"}
OTHER_LOGS = (
    "The harnesses that need no flags are lm-evaluation-harness, Inspect, lighteval, HELM and "
    "SWE-bench. For any other log, --id is needed: the columns that identify a question. Name its "
    "score with --value, or with --truth and --predicted, and its runs with --run."
)


def files_of(log: str) -> list[Path]:
    """The files of a folder at any depth, of a glob, or the one file that `log` names."""
    log = os.path.expanduser(log)
    roots = [log] if os.path.exists(log) else glob.glob(log, recursive=True)
    if not roots:
        raise InputError(f"There is no local file or folder {shown(log)}. {OTHER_LOGS}")
    files = {root for root in roots if not os.path.isdir(root)}
    for root in roots:
        for folder, subfolders, names in os.walk(root, onerror=_refuse_unreadable):
            subfolders[:] = [name for name in subfolders if not name.startswith(".")]
            files.update(os.path.join(folder, name) for name in names if not name.startswith("."))
    return sorted(map(Path, files))


def _refuse_unreadable(error: OSError) -> None:
    if not isinstance(error, NotADirectoryError):
        raise InputError(f"{error.filename} cannot be read: {error.strerror}.")


def find_evaluations(
    logs: Sequence[str], files: Sequence[Sequence[Path]], harness: str | None
) -> list[list[Evaluation]]:
    """The evaluations of each LOG, all from one harness. `files` are those of each LOG."""
    by_harness = {}
    for name in _READERS if harness is None else [_known_name(harness)]:
        reader = importlib.import_module(f"crosstally._sources.harnesses.{_READERS[name]}")
        if any(of_logs := [reader.evaluations(paths) for paths in files]):
            by_harness[name] = of_logs
    if len(by_harness) > 1:
        raise InputError(
            f"{listing(logs, 3)} holds the output of several harnesses. Choose one of "
            f"{', '.join(by_harness)} with --harness."
        )
    if not by_harness:
        name = harness or "a known harness"
        raise InputError(f"{listing(logs, 3)} is not the output of {name}. {OTHER_LOGS}")
    [(name, of_logs)] = by_harness.items()
    for log, evaluations in zip(logs, of_logs, strict=True):
        if not evaluations:
            raise InputError(f"{shown(log)} is not the output of {name}. {OTHER_LOGS}")
    return of_logs


def _known_name(harness: str) -> str:
    def plain(name: str) -> str:
        return "".join(filter(str.isalpha, name.lower()))

    wanted = _ALIASES.get(plain(str(harness)), plain(str(harness)))
    for name in _READERS:
        if plain(name) == wanted:
            return name
    raise InputError(f"--harness must be one of {', '.join(_READERS)}, not {shown(harness)}.")

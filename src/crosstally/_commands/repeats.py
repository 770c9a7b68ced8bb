"""Find what tells a question's repeated rows apart, as a hint in an error."""

import contextlib
from collections.abc import Iterator, Mapping

from crosstally._commands.plan import Plan
from crosstally._encoding.keys import key_texts
from crosstally._errors import InputError, shown
from crosstally._sources.filter import Condition, RowFilter
from crosstally._sources.parts import Part
from crosstally._sources.sources import Source

# The usual names of keys, likeliest first. Scores, responses and timings differ between repeats
# too, so no other column is read. That also keeps the search quick in a log of wide rows.
_KEY_NAMES = (
    *("filter", "epoch", "sample", "sample_id", "sample_idx", "sample_index", "seed", "attempt"),
    *("trial", "repeat", "repetition", "rollout", "run", "run_id", "model", "model_name"),
    *("checkpoint", "task", "task_name", "dataset", "subset", "subject", "split", "language", "id"),
)
_PARENTS = ("", "metadata.", "meta.", "config.", "eval.")
_CANDIDATES = tuple(parent + name for parent in _PARENTS for name in _KEY_NAMES)
_LONGEST_KEY = 100
_MOST_ROWS = 10_000


def repeats_hint(source: Source, plan: Plan, key: Mapping[str, str]) -> str | None:
    """Read the rows with this key again, and say in a sentence what tells them all apart."""
    if not isinstance(source.parts, list) or source.frame is not None:
        return None
    conditions = [Condition(name, "=", value) for name, value in key.items()]
    conditions += [x for x in plan.row_filter.conditions if x.column not in key]
    row_filter = RowFilter(tuple(conditions), True, plan.key_rules)
    files = [file for _, file in source.origins]
    rows: list[dict[str, str]] = []
    file_of_rows: list[str] = []
    try:
        for position, part in enumerate(source.parts):
            for row in _matching_rows(part, plan, row_filter):
                rows.append(row)
                file_of_rows.append(files[position] if len(files) == len(source.parts) else "")
                if len(rows) > _MOST_ROWS:
                    return None
    except InputError:  # It is only a hint.
        return None
    if len(rows) < 2:
        return None
    hints = [f"They differ in {shown(name)}." for name in _distinguishing(rows)[:1]]
    if _tell_apart(file_of_rows):
        first, second = file_of_rows[:2]
        hints.insert(0, f"They come from different files, such as {first} and {second}.")
    return " ".join(hints)


def _matching_rows(part: Part, plan: Plan, row_filter: RowFilter) -> Iterator[dict[str, str]]:
    """For each row that passes the filter, its cells in the columns that may be keys."""
    names = {name.lower(): name for name in part.names(row_filter.columns)}
    candidates = [names[x] for x in _CANDIDATES if x in names and names[x] not in plan.columns]
    for piece in part.pieces(list(dict.fromkeys([*row_filter.columns, *candidates]))):
        for batch in piece.batches():
            matching = row_filter.apply(batch) if batch.rows else batch
            cells = {}
            for name in candidates if matching.rows else ():
                with contextlib.suppress(InputError):  # A list is no key.
                    cells[name] = key_texts(matching.columns[name], name).to_pylist()
            for row in range(matching.rows):
                yield {name: x[row] for name, x in cells.items() if _is_key(x[row])}


def _is_key(text: str) -> bool:
    return len(text) <= _LONGEST_KEY and "\n" not in text and not text.startswith(("{", "["))


def _distinguishing(rows: list[dict[str, str]]) -> list[str]:
    return [name for name in rows[0] if _tell_apart([row.get(name, "") for row in rows])]


def _tell_apart(texts: list[str]) -> bool:
    return all(texts) and len(set(texts)) == len(texts)

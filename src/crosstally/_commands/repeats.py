"""Find the column that tells a question's repeated rows apart, as a hint in an error."""

import contextlib
from collections.abc import Mapping, Sequence

from crosstally._commands.plan import Plan
from crosstally._encoding.keys import key_texts
from crosstally._errors import InputError
from crosstally._sources.filter import Condition, RowFilter
from crosstally._sources.sources import Source

# Harnesses give these names to what tells a question's rows apart.
_USUAL_REASONS = ("filter", "epoch", "sample", "seed", "attempt", "model")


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

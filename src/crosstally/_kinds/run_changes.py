"""The table of the questions on which a run differs from the baseline."""

from collections.abc import Sequence

import numpy as np

from crosstally._encoding.coded import Coded, object_array
from crosstally._formulas.runs import differences
from crosstally._kinds.run_matrix import RunMatrix
from crosstally._results.outcome import Columns, Table


def changes_table(
    matrix: RunMatrix, baseline: int, ids: Sequence[str], best: str, precision: float
) -> Table:
    """Worst first. `baseline` is a row of the matrix, and `ids` are the `--id` columns."""
    values, alignment = matrix.values, matrix.alignment
    keys = {
        f"{'id' if name in ids else 'group'}.{name}": key
        for name, key in alignment.items.keys.items()
    }

    def columns() -> Columns:
        gaps = differences(values, values[baseline], precision)
        run, question = np.nonzero(abs(gaps) > 0)
        gains = gaps[run, question] if best == "high" else -gaps[run, question]
        # Equal changes come in the order of their runs and ids.
        order = np.lexsort([*(key.codes[question] for key in reversed(keys.values())), run, gains])
        run, question = run[order], question[order]
        names = object_array(alignment.sources)
        return {
            **{name: key[question] for name, key in keys.items()},
            "subject": Coded(run, names),
            "versus": Coded(np.full(len(run), baseline), names),
            "value": values[run, question],
            "baseline_value": values[baseline, question],
            "difference": gaps[run, question],
        }

    return Table(
        "changes",
        "Changes from the baseline, worst first",
        columns,
        keys=[*keys, "subject", "versus"],
        is_printed=True,
        file_option="changes",
    )

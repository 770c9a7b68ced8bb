"""The table of the cells of every confusion matrix."""

from collections.abc import Mapping, Sequence

import numpy as np

from crosstally._encoding.coded import Coded, object_array
from crosstally._encoding.labels import Mark
from crosstally._kinds.confusion_stats import ClassScale
from crosstally._results.groups import coarser_groups
from crosstally._results.outcome import Columns, Table
from crosstally._results.rows import Groups
from crosstally._tallies.counts import Counts

WRONG_LABEL = "(wrong)"  # Stands for the predictions that `--invalid wrong` counted.


def confusion_table(
    cells: Mapping[str, Counts], scale: ClassScale, finest: Groups, by: Sequence[str]
) -> Table:
    """A row for each cell that occurs. The codes of `truth` and `predicted` follow the classes."""

    def columns() -> Columns:
        groups, of_finest = coarser_groups(finest, by)
        parts = [x.regrouped(x.keys.with_group(of_finest[x.keys.group])) for x in cells.values()]
        group = np.concatenate([part.keys.group for part in parts])
        subject = np.repeat(np.arange(len(parts)), list(map(len, parts)))
        labels = [WRONG_LABEL if isinstance(x, Mark) else x for x in scale.labels.tolist()]
        classes = {
            axis: Coded(
                np.concatenate([x.keys.axes[axis].codes for x in parts]), object_array(labels)
            )
            for axis in ("truth", "predicted")
        }
        return {
            **{f"group.{name}": key[group] for name, key in groups.keys.items()},
            "subject": Coded(subject, object_array(list(cells))),
            **classes,
            "amount": np.concatenate([part.amounts for part in parts]),
        }

    keys = [*(f"group.{name}" for name in by), "subject", "truth", "predicted"]
    return Table("confusion", "Confusion matrices", columns, keys)

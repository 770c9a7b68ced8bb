"""Find and report missing ids, units, runs and raters.

Rows with a blank identifier have nothing in common, so they must not be treated as one item.
"""

import numpy as np

from crosstally._arrays import Mask
from crosstally._encoding import arrow_compute as pc
from crosstally._encoding.coded import Coded
from crosstally._encoding.columns import encode
from crosstally._encoding.keys import as_keys
from crosstally._errors import InputError
from crosstally._sources.parts import Batch, cell_place


def blank_rows(key: Coded) -> Mask:
    """Which rows have an empty key."""
    if key.values is not None and (is_blank := np.asarray(pc.equal(key.values, ""))).any():
        return is_blank[key.codes]
    return np.zeros(len(key), np.bool_)


def missing_identifier(batch: Batch, row: int, name: str, consequence: str) -> InputError:
    """The error for a cell that is blank, or a word such as NA."""
    [text] = as_keys(encode(batch.columns[name][row : row + 1]), name).tolist()
    other_way = ", or use --as-text if it is a real name" if text else ""
    return InputError(
        f"{cell_place(batch, row, name)} is missing, {consequence}. Leave such rows out with "
        f"--invalid drop{other_way}."
    )

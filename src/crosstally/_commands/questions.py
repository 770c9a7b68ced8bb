"""Check that an id means the same question in every run, as `--question` asks.

The hash of each row's question is one more key of the cells, so it is merged and saved with them.
The text itself reaches no tally and no message.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from crosstally._encoding import arrow_compute as pc
from crosstally._encoding.coded import Coded, text_buffers
from crosstally._encoding.keys import key_text, key_texts
from crosstally._errors import InputError, shown
from crosstally._kernels.lookup import hash_strings
from crosstally._kinds.identifiers import blank_rows
from crosstally._results.alignment import Alignment
from crosstally._tallies.log import LogCells

QUESTION_KEY = "(question)"  # The name of the hashes among a tally's keys.


def question_hashes(column: Any, name: str) -> Coded:
    """A 64-bit hash of each trimmed cell, as a key. A blank cell gives the empty key."""
    # An accent may be saved as part of its letter or after it, and is the same question either way.
    offsets, data = text_buffers(pc.utf8_normalize(_trimmed_texts(column, name), "NFD"))
    hashes = hash_strings(offsets, data).view(np.int64)
    hashes[offsets[1:] == offsets[:-1]] = 0
    distinct = Coded(hashes).compact()
    texts = pa.array(distinct.values).cast(pa.string())
    return Coded(distinct.codes, pc.if_else(distinct.values == 0, "", texts))


def _trimmed_texts(column: Any, name: str) -> Any:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if column.type in (pa.string(), pa.large_string()):
        return pc.utf8_trim_whitespace(column.fill_null(""))
    if pa.types.is_nested(column.type) or column.type in (pa.binary(), pa.large_binary()):
        # A question may be a list of chat messages, which other keys may not be.
        return pa.array([key_text(cell or None) for cell in column.to_pylist()], pa.string())
    return key_texts(column, name)


def refuse_different_questions(hashes: Coded, alignment: Alignment, column: str) -> None:
    """`hashes` has an entry for each cell of the alignment. Equal hashes share a code."""
    is_known = ~blank_rows(hashes)
    item, run, code = (x[is_known] for x in (alignment.item, alignment.source, hashes.codes))
    code_of_item = np.zeros(alignment.items.count, code.dtype)
    code_of_item[item] = code
    differing = np.unique(item[code_of_item[item] != code])
    if not len(differing):
        return
    is_example = item == differing[0]
    run, code = run[is_example], code[is_example]
    first = run.argmin()
    one, other = (shown(alignment.sources[x]) for x in (run[first], run[code != code[first]].min()))
    between = f"rows of the run {one}" if one == other else f"the runs {one} and {other}"
    count = "1 id differs" if len(differing) == 1 else f"{len(differing):,} ids differ"
    raise InputError(
        f"The question with {alignment.describe(int(differing[0]))} differs between {between}, "
        f"going by the column {shown(column)}. In all, {count}. Pairing by these ids would "
        "compare different questions. If the wording is meant to differ, add --question none."
    )


def without_questions(tally: LogCells) -> LogCells:
    """The tally as it would be without `--question`. Cells that only the hash parted are added."""
    at = tally.by.index(QUESTION_KEY)
    cells = {}
    for subject, part in tally.cells.items():
        groups = part.keys.groups
        cells[subject] = part.regrouped(part.keys._replace(groups=groups[:at] + groups[at + 1 :]))
    return replace(tally, by=tally.by[:at] + tally.by[at + 1 :], cells=cells)

"""Which spellings of a key are the same key, and which are no key at all.

Each check takes an Arrow array of distinct texts, so its cost does not grow with the rows.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from crosstally._arrays import Array, Mask
from crosstally._encoding import arrow_compute as pc
from crosstally._encoding.cells import MISSING
from crosstally._encoding.coded import Coded, coded_text, text_buffers
from crosstally._encoding.spelling import FOLDED_AWAY, folded_spelling
from crosstally._errors import listing, refuse_ambiguous, shown
from crosstally._options import CellOptions

_WHOLE_WITH_POINT = r"^(?:-?(0)|(-?[1-9][0-9]*))\.0+$"
CASE_ADVICE = "Treat them as the same with --ignore-case, or keep them apart with --as-text."


@dataclass(frozen=True)
class KeyRules:
    """By default 3.0 is 3, a word such as NA is no id, and `A` beside `a` is ambiguous."""

    as_text: bool = False
    ignore_case: bool = False

    @classmethod
    def from_options(cls, options: CellOptions) -> "KeyRules":
        return cls(bool(options.as_text), bool(options.ignore_case))

    def normalized(self, texts: Any) -> Any:
        """One spelling for each key. The same array is returned if no text can change."""
        if self.ignore_case:
            texts = folded_texts(texts)
        if self.as_text or not _has_full_stop(texts):
            return texts
        has_point = pc.and_(pc.ends_with(texts, "0"), pc.match_substring(texts, ".0"))
        if not pc.any(has_point).as_py():
            return texts
        whole = pc.replace_substring_regex(texts.filter(has_point), _WHOLE_WITH_POINT, r"\1\2")
        return pc.replace_with_mask(texts, has_point, whole)

    def key(self, text: str) -> str:
        """The key that an option names, such as a baseline run."""
        return str(self.normalized(pa.array([text]))[0].as_py())

    def are_missing(self, texts: Any) -> Mask:
        """Which texts cannot identify an item, a unit, a run or a rater."""
        words = [""] if self.as_text else list(MISSING)
        return np.asarray(pc.is_in(texts, pa.array(words, texts.type)))

    def check_spellings(self, keys: Coded, name: str) -> None:
        """Refuse distinct keys that --ignore-case would merge."""
        if self.as_text or self.ignore_case:
            return
        folded = folded_texts(keys.values)
        if folded.equals(keys.values):
            return
        spellings = coded_text(folded)
        if len(spellings.values) == len(folded):
            return
        # A file's dictionary may list a key whose rows were all filtered out.
        is_used = np.bincount(keys.codes, minlength=len(folded)) > 0
        repeated = np.flatnonzero(np.bincount(spellings.codes[is_used]) > 1)
        if len(repeated):
            alike = keys.values.filter(is_used & (spellings.codes == repeated[0])).to_pylist()
            refuse_ambiguous(
                f"Column {shown(name)} has values that differ only in {FOLDED_AWAY}, such as "
                f"{listing(sorted(alike))}. {CASE_ADVICE}"
            )


DEFAULT_KEY_RULES = KeyRules()


def folded_texts(texts: Any) -> Any:
    """`folded_spelling` of each text. For most texts that is their lower case."""
    data = text_bytes(texts)
    has_capitals = ((data >= ord("A")) & (data <= ord("Z"))).any()
    folded = pc.ascii_lower(texts) if has_capitals else texts
    is_printable_ascii = data.min(initial=255) >= ord(" ") and data.max(initial=0) <= ord("~")
    if is_printable_ascii and not _has_full_stop(texts):
        return folded
    is_special = pc.or_(pc.invert(pc.ascii_is_printable(texts)), pc.ends_with(texts, "."))
    special = [folded_spelling(text) for text in texts.filter(is_special).to_pylist()]
    return pc.replace_with_mask(folded, is_special, pa.array(special, texts.type))


def text_bytes(texts: Any) -> Array:
    offsets, data = text_buffers(texts)
    return data[offsets[0] : offsets[-1]]


def _has_full_stop(texts: Any) -> bool:
    return bool((text_bytes(texts) == ord(".")).any())
